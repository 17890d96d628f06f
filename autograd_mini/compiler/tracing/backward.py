"""The weights' gradients, as additions for a tape to make.

The engine's own backward pass gives the gradient at each dot, lookup or lone weight. A dot then
adds to a whole row of weights at once, which spares a term for each use of each weight.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ...engine import ops
from ...engine.derivatives.gradients import pull_back
from ...engine.derivatives.terms import Term, total
from ...engine.slots import operands_of
from ...engine.value import Value, sort
from ..steps import ADD_AT, ADD_ONE, ADD_ROW, Ids, Kind
from .graph import Graph
from .lists import COLUMN, ELEMENT


class _Addition(NamedTuple):
    """A step of that kind, before its operands have steps. A tuple stands for a vector."""

    kind: Kind
    target: Any
    upstream: Any
    factor: Any


def additions(graph: Graph, weights: Sequence[Value], loss: Any) -> Ids:
    """The steps that add d(loss)/d(weight) to each weight's gradient. `loss` is in the graph."""
    wanted = list(_additions(loss, set(weights), [x for x in graph.externals if x.op]))
    factors = {addition.factor for addition in wanted if type(addition.factor) is tuple}
    singles = (x for addition in wanted for x in addition[2:] if type(x) is not tuple)
    graph.include(chain(singles, *factors))

    def step_of(x: Any) -> int:
        return graph.vector(x) if type(x) is tuple else graph[x]

    return tuple(
        graph.steps.shared(kind, (step_of(target), graph[upstream], step_of(factor)))
        for kind, target, upstream, factor in wanted
    )


def _additions(loss: Any, weights: set[Value], given: list[Value]) -> Iterator[_Addition]:
    nodes = sort([loss], given) if type(loss) is not float else []
    # A table of leaves has nothing behind it, so the backward pass can stop at each lookup.
    tables = {x for x in nodes if x.op is COLUMN and _are_leaves(operands_of(x))}
    lookups = [x for x in nodes if x.op is ELEMENT and operands_of(x)[1] in tables]
    trained = {x for x in tables if not weights.isdisjoint(operands_of(x))}
    reads = [x for x in lookups if operands_of(x)[1] in trained]
    dots = [x for x in nodes if x.op is ops.dot and not weights.isdisjoint(operands_of(x))]
    others = (x for x in nodes if x.op not in (ops.dot, ELEMENT) and x not in tables)
    lone = dict.fromkeys(filter(weights.__contains__, chain([loss], *map(operands_of, others))))
    terms, gated = pull_back(loss, [*lone, *reads, *dots], [*lookups, *given]), _Gated()

    for weight in lone:
        for term in (term for term in terms[weight] if not term.from_dot):
            yield _Addition(ADD_ONE, weight, gated(term, term.upstream), gated(term, term.slope))
    for node in filter(terms.get, reads):
        whole, (position, column, *_) = total(terms[node]), operands_of(node)
        yield _Addition(ADD_AT, column, gated(whole, whole.upstream), position)
    for node in filter(terms.get, dots):
        whole, (a, b) = total(terms[node]), ops.halves(operands_of(node))
        for row, slopes in (a, b), (b, a):
            if weights.isdisjoint(row):
                continue
            if not weights.issuperset(row):  # w.detach() has w's step, but must gain nothing
                row = tuple(x if x in weights else 1.0 for x in row)
            if whole.gate is not None:
                slopes = tuple(gated(whole, x) for x in slopes)
            yield _Addition(ADD_ROW, row, gated(whole, whole.upstream), slopes)


def _are_leaves(items: tuple[Any, ...]) -> bool:
    return all(type(x) is float or x.op is None for x in items)


class _Gated(dict[tuple[Value, int], tuple[Any, Any]]):
    """x, or 0 if `where` chose another branch. One node for each x, so that layers stay layers."""

    def __call__(self, term: Term, x: Any) -> Any:
        if term.gate is None:
            return x
        if (term.gate, id(x)) not in self:
            self[term.gate, id(x)] = ops.where(term.gate, x, 0.0), x  # x is kept, for its id's sake
        return self[term.gate, id(x)][0]
