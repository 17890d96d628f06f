"""Arithmetic as it is written on the board, built together with the node that computes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby

from ...engine import ops
from ...engine.op import Op
from ...engine.value import Value
from ..common.formula import Answer, Formula, Piece, Worked, joined
from ..common.numbers import Number, Scalar

_MOST_TERMS = 5  # of a sum that is written out
Slip = tuple[Formula, Value]  # a mistake in words, and the number that it gives


@dataclass(frozen=True, eq=False)
class Term:
    pieces: Formula
    node: Value
    name: Formula = ()  # by which a quiz can say that it was left out
    slips: Sequence[Slip] = ()

    def named(self, name: Formula) -> Term:
        return replace(self, name=name)

    def within(self, before: str, after: str, node: Value) -> Term:
        """The same numbers inside some more text, which makes `node` of them."""
        return Term([before, *self.pieces, after], node)

    def bracketed(self) -> Term:
        return replace(self, pieces=["(", *self.pieces, ")"])


def operand(x: Scalar) -> Term:
    node = x if isinstance(x, Value) else Value(x)
    return Term([Number(node)], node)


def literal(text: str, x: float) -> Term:
    return Term([text], Value(x), [text])


def listed(parts: Sequence[Formula], between: str) -> list[Piece]:
    """The parts in a row, with ⋯ for the middle of a long one."""
    return joined(parts if len(parts) <= _MOST_TERMS else [*parts[:3], ["⋯"], parts[-1]], between)


def _combined(terms: Sequence[Term], op: Op, pieces: Formula, noun: str) -> Term:
    nodes, slips = [term.node for term in terms], list[Slip]()
    for n, term in enumerate(terms):
        others = nodes[:n] + nodes[n + 1 :] if term.name or term.slips else []
        if term.name and others:
            slips.append(([f"The {noun} ", *term.name, " is left out."], reduce(op, others)))
        slips += [(words, reduce(op, others, wrong)) for words, wrong in term.slips]
    whole = ops.sum(*nodes) if op is ops.add else reduce(op, nodes)
    return Term(pieces, whole, (), slips)


def product(*factors: Term) -> Term:
    return _combined(factors, ops.mul, joined((x.pieces for x in factors), " × "), "factor")


def total(terms: Sequence[Term]) -> Term:
    return _combined(terms, ops.add, listed([term.pieces for term in terms], " + "), "term")


def difference(a: Term, b: Term) -> Term:
    return Term([*a.pieces, " − ", *b.pieces], a.node - b.node)


def quotient(a: Term, b: Term) -> Term:
    slips: list[Slip] = [(["The division by ", *b.name, " is left out."], a.node)] if b.name else []
    return Term([*a.pieces, " / ", *b.pieces], a.node / b.node, (), slips)


def negated(term: Term) -> Term:
    return Term(["−", *term.pieces], -term.node, (), [(words, -x) for words, x in term.slips])


def squared(term: Term) -> Term:
    return term.within("", "²", term.node**2)


def with_roles(pieces: Formula) -> list[Piece]:
    """Tell each number what it stands beside, so that a negative one can get its brackets."""
    merged: list[Piece] = []
    for is_text, run in groupby(filter(None, pieces), lambda piece: isinstance(piece, str)):
        parts = list(run)
        merged += ["".join(map(str, parts))] if is_text else parts
    for n, piece in enumerate(merged):
        if isinstance(piece, Number):
            sides = merged[n - 1 : n], merged[n + 1 : n + 2]
            before, after = ("".join(x for x in side if isinstance(x, str)) for side in sides)
            if after.startswith(tuple("^⁰¹²³⁴⁵⁶⁷⁸⁹⁻")):
                merged[n] = replace(piece, role="base")
            elif before.endswith(" + "):
                merged[n - 1 : n + 1] = before[:-3], replace(piece, role="addend")
            elif before.rstrip().endswith(tuple("×·−/^")):
                merged[n] = replace(piece, role="factor")
    return merged


def worked_line(
    name: str, left: Formula, term: Term | None, result: Number, digits: int
) -> Formula:
    """`left = term = result`. Where a term is elided, no calculator can check it."""
    if term is None:
        return [*left, " = ", Answer(name, left, result)]
    is_whole = not any("⋯" in x or "…" in x for x in term.pieces if isinstance(x, str))
    checks = [(result, term.node)] if is_whole else []
    working = Worked([" = ", *with_roles(term.pieces), " = "], checks, digits)
    return [*left, working, Answer(name, left, result, term.slips)]
