"""The terms of a gradient, and how they are added up."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

from .. import ops
from ..op import Op
from ..value import Value

_SHORT = 4  # a sum of up to this many terms is written out; a longer one is a dot


@dataclass(slots=True)
class Term:
    """One addend of a gradient: upstream × slope, each a Value or a float.

    `gate` is a 0/1 Value that says whether `where` chose the branch that the term comes through,
    or None. A closed gate drops the term, where a factor of 0 would let a NaN through.
    """

    upstream: Any
    slope: Any
    gate: Value | None = None
    from_dot: bool = False


def total(terms: list[Term]) -> Term:
    """The sum of `terms`, as one term with slope 1. Its gate is open if any of theirs is."""
    if len(terms) == 1:
        return Term(times(terms[0].upstream, terms[0].slope), 1.0, terms[0].gate)
    # What comes from dots is summed apart, so that a layer's transpose is a layer again.
    groups = defaultdict(list)
    for term in terms:
        groups[term.gate, term.from_dot].append(term)
    sums = [Term(_inner_product(group), 1.0, gate) for (gate, _), group in groups.items()]
    if len(sums) == 1:
        return sums[0]
    gates = dict.fromkeys(part.gate for part in sums)
    if len(gates) == 1:
        return Term(reduce(ops.add, [part.upstream for part in sums]), 1.0, terms[0].gate)
    any_open = None if None in gates else reduce(ops.maximum, gates)
    return Term(reduce(ops.add, map(through_gate, sums)), 1.0, any_open)


def through_gate(term: Term) -> Any:
    return term.upstream if term.gate is None else ops.where(term.gate, term.upstream, 0.0)


def _inner_product(terms: list[Term]) -> Any:
    upstreams, slopes = [term.upstream for term in terms], [term.slope for term in terms]
    if len(terms) > _SHORT:
        return ops.dot(*upstreams, *slopes)
    return reduce(add, map(times, upstreams, slopes))


def times(a: Any, b: Any) -> Any:
    """a·b, with no node for a factor of 1."""
    return a if type(b) is float and b == 1 else b if type(a) is float and a == 1 else a * b


class ListOp(Op):
    """An op that makes or reads a whole list, as a traced lookup does. It has rules of its own."""

    def pull_back(self, node: Value, terms: list[Term], gated: bool) -> Iterable[tuple[Any, Term]]:
        """A term for each operand, from those that have reached `node`.

        With `gated`, an item of a list that nothing has read is behind a closed gate.
        """
        raise NotImplementedError

    def push_forward(self, node: Value, tangents: Mapping[Any, Any]) -> Any:
        """The tangent of `node`, from those of its operands."""
        raise NotImplementedError
