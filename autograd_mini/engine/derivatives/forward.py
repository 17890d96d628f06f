"""Forward mode: derivatives that travel with the values, in the graph's own order."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..reals import Floats
from ..slots import edges_of, operands_of
from ..value import NO_GRADIENT, Value, sort
from .gradients import own_node, slopes_as_values
from .terms import ListOp, times

_MOST_FLOATS = 2**25  # held at once by a sweep that carries many directions


def sweep(order: list[Value], tangents: dict[Any, Any], spent: Any = None) -> None:
    """The chain rule, forwards: a node's tangent is the sum of slope × tangent over its operands.

    `tangents` holds the inputs', as floats or as arrays of them, and gains those of `order`.
    `spent[node]` lists the tangents that can be forgotten after that node.
    """
    for node in order:
        total = None
        for operand, slope in edges_of(node):
            if slope is not NO_GRADIENT and (term := tangents.get(operand)) is not None:
                term = term if slope == 1 else term * slope
                total = term if total is None else total + term
        if total is not None:
            tangents[node] = total
        for operand in spent.get(node, ()) if spent else ():
            tangents.pop(operand, None)


def push_forward(ys: Sequence[Any], xs: Sequence[Value], direction: Sequence[float]) -> list[float]:
    """J·direction, as floats. An input that does not move brings no 0·inf with it."""
    tangents = {x: v for x, v in zip(xs, direction) if v}
    sweep(_between(ys, xs), tangents)
    return [0.0 if type(y) is float else tangents.get(y, 0.0) for y in ys]


def push_forward_as_values(
    ys: Sequence[Any], xs: Sequence[Value], direction: Sequence[Any]
) -> list[Value]:
    """The same as new nodes, which can be differentiated again."""
    tangents: dict[Any, Any] = {x: v for x, v in zip(xs, direction) if type(v) is not float or v}
    for node in _between(ys, xs):
        wanted = [type(x) is not float and x in tangents for x in operands_of(node)]
        if True in wanted and isinstance(node.op, ListOp):
            tangents[node] = node.op.push_forward(node, tangents)
        elif True in wanted and (edges := slopes_as_values(node, wanted)):
            if node.op is ops.where:  # the other branch's tangent may be NaN
                terms = [ops.where(slope, tangents[x], 0.0) for x, slope in edges]
            else:
                terms = [times(tangents[x], slope) for x, slope in edges]
            tangents[node] = ops.sum(*terms) if len(terms) > 1 else terms[0]
    return [own_node(0.0 if type(y) is float else tangents.get(y, 0.0)) for y in ys]


class _Sparse:
    """Tangents in many directions, of which only those in `moving` are more than an exact 0.

    Plain arrays are quicker, but an infinite slope would turn their zeros into NaN.
    """

    def __init__(self, numbers: Floats, moving: Any) -> None:
        self.numbers, self.moving = numbers, moving

    def __mul__(self, slope: float) -> _Sparse:
        product = self.numbers * slope
        return _Sparse(
            product if math.isfinite(slope) else np.where(self.moving, product, 0), self.moving
        )

    def __add__(self, other: _Sparse) -> _Sparse:
        return _Sparse(self.numbers + other.numbers, self.moving | other.moving)


@np.errstate(all="ignore")
def forward_jacobian(ys: Sequence[Any], xs: Sequence[Value]) -> Floats:
    """dy/dx for each y and x, by sweeps that carry as many directions as memory allows."""
    order, matrix = _between(ys, xs), np.zeros((len(ys), len(xs)))
    spent: dict[Value, list[Value]] = {}
    held = len(order) + len(xs)
    if held * len(xs) > _MOST_FLOATS // 8:
        spent, held = _lifetimes(order, ys, xs)
    width = max(_MOST_FLOATS // max(held, 1), 1)
    for start in range(0, len(xs), width):
        inputs = xs[start : start + width]
        block, zero = matrix[:, start : start + width], np.zeros(len(inputs))
        tangents: dict[Any, Any] = dict(zip(inputs, np.eye(len(inputs))))
        sweep(order, tangents, spent)
        block[...] = [zero if type(y) is float else tangents.get(y, zero) for y in ys] or 0
        if np.isnan(block).any():
            tangents = {x: _Sparse(v, v != 0) for x, v in zip(inputs, np.eye(len(inputs)))}
            sweep(order, tangents, spent)
            for row, y in zip(block, ys):
                row[:] = tangents[y].numbers if type(y) is not float and y in tangents else 0
    return matrix


def _between(ys: Sequence[Any], xs: Sequence[Value]) -> list[Value]:
    return sort([y for y in ys if type(y) is not float], given=xs)


def _lifetimes(
    order: list[Value], ys: Sequence[Any], xs: Sequence[Value]
) -> tuple[dict[Value, list[Value]], int]:
    """For each node, the operands that it is the last to use; and the most that are ever held."""
    last_user = {
        x: node for node in order for x, slope in edges_of(node) if slope is not NO_GRADIENT
    }
    outputs = {y for y in ys if type(y) is not float}
    spent: dict[Value, list[Value]] = {node: [] for node in order}
    for operand, node in last_user.items():
        if operand.op and operand not in outputs:
            spent[node].append(operand)
    held = np.cumsum([len(xs), *(1 - len(spent[node]) for node in order)])
    return spent, int(held.max())
