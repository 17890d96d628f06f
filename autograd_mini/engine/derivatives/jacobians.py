"""Derivatives of an existing graph as float arrays, each by its quickest route."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..graph import adjoints, shadow
from ..reals import Floats
from ..slots import leaves_under, operands_of
from ..value import NO_GRADIENT, Value, propagate, sort
from .forward import forward_jacobian
from .gradients import derivatives, slopes_as_values

_MOST_FLOATS = 2**24  # in the two matrices whose product is a Hessian


def private_gradient(y: Value, xs: Sequence[Value], order: list[Value]) -> list[float]:
    """dy/dx by the ordinary backward pass, undone afterwards. Nobody else may use this graph."""
    for x in xs:
        x.grad = NO_GRADIENT
    propagate(y, order)
    gradient = [x.grad for x in xs]
    for node in [y, *order, *leaves_under(order)]:
        node.grad = NO_GRADIENT
    return gradient


def jacobian_of(ys: Sequence[Any], xs: Sequence[Value]) -> Floats:
    """Forwards if there are many outputs; otherwise a backward pass for each."""
    if len(ys) > 3 + len(xs) / 500:  # a step forwards costs as much as that many backwards
        return forward_jacobian(ys, xs)
    twins = shadow([*xs, *(y for y in ys if type(y) is not float)])
    inputs, matrix = [twins[x] for x in xs], np.zeros((len(ys), len(xs)))
    for row, y in zip(matrix, ys):
        if type(y) is not float:
            row[:] = private_gradient(twins[y], inputs, sort([twins[y]]))
    return matrix


def hessian_of(y: Any, xs: Sequence[Value]) -> Floats:
    """The sum, over all edges, of upstream × ∇operand ⊗ ∇slope."""
    upstreams, operands, slopes = [], [], []
    for node, upstream in adjoints(y).items() if isinstance(y, Value) else ():
        if node.op in (None, ops.add, ops.sub, ops.sum):  # their slopes are constants
            continue
        for x, slope in slopes_as_values(node, [type(x) is not float for x in operands_of(node)]):
            if type(slope) is not float:
                upstreams.append(upstream)
                operands.append(x)
                slopes.append(slope)
    if 2 * len(slopes) * len(xs) <= _MOST_FLOATS and np.isfinite(upstreams).all():
        rows = forward_jacobian(operands + slopes, xs)
        if np.isfinite(rows).all():  # or 0·inf in the product would spread NaN
            return (rows[: len(slopes)].T * upstreams) @ rows[len(slopes) :]
    return jacobian_of(derivatives(y, xs, given=xs), xs)
