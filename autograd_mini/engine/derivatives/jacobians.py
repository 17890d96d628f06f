"""Derivatives of an existing graph as float arrays, each by its quickest route."""

from typing import Any

import numpy as np

from .. import ops
from ..graph import adjoints, require_fresh
from ..reals import NO_GRADIENT, Floats
from ..value import MANY, Value, propagate, sort
from .gradients import derivatives, on_values

_MOST_FLOATS = 2**24  # in a forward sweep, which keeps a whole gradient for each node


def private_gradient(y: Value, order: list[Value], leaves: list[Value], xs: list[Value]) -> Floats:
    """dy/dx by the ordinary backward pass, undone afterwards. Nobody else may hold these leaves."""
    for leaf in xs:
        leaf.grad = NO_GRADIENT
    propagate(y, order)
    found = np.array([x.grad for x in xs])
    for node in order + leaves + [y]:
        node.grad = NO_GRADIENT
    return found


def jacobian_of(ys: list[Any], xs: list[Value]) -> Floats:
    """One forward sweep if there are many outputs; otherwise a backward pass for each."""
    if len(ys) > 3 and (swept := _forward_sweep(ys, xs)) is not None:
        return swept
    return _by_rows(ys, xs)


def hessian_of(y: Any, xs: list[Value], check: bool) -> Floats:
    """The sum, over all edges, of upstream × ∇operand ⊗ ∇slope. `check` looks for moved weights."""
    upstreams, operands, slopes = [], [], []
    for node, upstream in adjoints(y).items() if isinstance(y, Value) else ():
        if node.op in (None, ops.add, ops.sub, ops.sum):  # their slopes are constants
            continue
        if check:
            require_fresh(node)
        assert node.op is not None
        inputs = node.operands
        wanted = [type(x) is not float for x in inputs]
        for x, slope in zip(inputs, node.op.slopes((node, *inputs), wanted, on_values)):
            if type(slope) is not float:
                upstreams.append(upstream)
                operands.append(x)
                slopes.append(slope)
    rows = _forward_sweep(operands + slopes, xs)
    if rows is None or not np.isfinite(upstreams).all():
        return _by_rows(derivatives(y, xs, given=xs), xs)
    found: Floats = (rows[: len(slopes)].T * upstreams) @ rows[len(slopes) :]
    return found


def _by_rows(ys: list[Any], xs: list[Value]) -> Floats:
    columns = {x: i for i, x in enumerate(xs)}
    matrix = np.zeros((len(ys), len(xs)))
    for row, y in zip(matrix, ys):
        found = {} if type(y) is float else adjoints(y)
        for x in found.keys() & columns.keys():
            row[columns[x]] = found[x]
    return matrix


@np.errstate(all="ignore")
def _forward_sweep(ys: list[Any], xs: list[Value]) -> Floats | None:
    """The Jacobian, or None if it is too large or not finite: 0·inf would spread along its rows."""
    order = sort([y for y in ys if type(y) is not float], given=xs)
    if (len(order) + len(xs) + len(ys)) * len(xs) > _MOST_FLOATS:
        return None
    zero = np.zeros(len(xs))
    tangent = dict(zip(xs, np.eye(len(xs))))
    for node in order:
        edges: Any = (
            zip(*node._da) if node._a is MANY else ((node._a, node._da), (node._b, node._db))
        )
        total = None
        for x, slope in edges:
            if slope is not NO_GRADIENT and (term := tangent.get(x)) is not None:
                term = term if slope == 1 else term * slope
                total = term if total is None else total + term
        if total is not None:
            tangent[node] = total
    matrix = np.array([tangent.get(y, zero) for y in ys]).reshape(len(ys), len(xs))
    return matrix if np.isfinite(matrix).all() else None
