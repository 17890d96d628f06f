"""Functions of scalars, spread over arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import ops
from ..dots import dots
from .array import array, result
from .reading import line_of, objects


def elementwise(function: Callable[..., Any], inputs: Sequence[Any], name: str) -> Any:
    """`function` of scalars, broadcast over array-likes."""
    grids = [objects(x, f"the input of {name}") for x in inputs]
    together = np.broadcast(*grids)
    return result(list(map(function, *together.iters)), together.shape)


def along(function: Callable[..., Any], items: Any, axis: Any, keepdims: bool = False) -> Any:
    """`function(*line)` for each line of `items` along `axis`; None means every axis."""
    if axis in (None, 0, -1) and not keepdims and (line := line_of(items)):
        return function(*line)
    grid = objects(items, f"the input of {function}")
    axes = normalize_axis_tuple(range(grid.ndim) if axis is None else axis, grid.ndim)
    length = math.prod(grid.shape[i] for i in axes)
    if length == 0 and function in (ops.mean, ops.max, ops.min, ops.logsumexp):
        raise ValueError(f"{function} needs at least one number, but its input is empty")
    shape = [1 if i in axes else n for i, n in enumerate(grid.shape) if keepdims or i not in axes]
    lines = np.moveaxis(grid, axes, range(-len(axes), 0)).reshape(math.prod(shape), length)
    return result([function(*line) for line in lines.tolist()], tuple(shape))


def each_line(function: Callable[[list[Any]], list[Any]], items: Any, axis: int) -> Any:
    """`items`, with each line along `axis` replaced by `function(line)`, which is as long."""
    if axis in (0, -1) and (line := line_of(items)):
        return result(function(line), (len(line),))
    grid = np.moveaxis(objects(items, "the input"), axis, -1)
    lines = grid.reshape(-1, grid.shape[-1]).tolist() if grid.size else []
    outputs = result([x for line in lines for x in function(line)], grid.shape)
    return np.moveaxis(outputs, -1, axis)


def matmul(a: Any, b: Any) -> Any:
    """`a @ b`, with one `dot` node for each element of the result."""
    a, b = objects(a, "the left side of @"), objects(b, "the right side of @")
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"cannot multiply shapes {a.shape} and {b.shape}")
    if a.ndim > 2 or b.ndim > 2:
        left, right = (["(n)", "(m,n)"][a.ndim > 1], ["(n)", "(n,k)"][b.ndim > 1])
        axes = ",".join(["m"] * (a.ndim > 1) + ["k"] * (b.ndim > 1))
        return array(np.vectorize(matmul, "O", signature=f"{left},{right}->({axes})")(a, b))
    rows = np.atleast_2d(a).tolist()
    columns = [dots(rows, column) for column in np.atleast_2d(b.T).tolist()]
    return result([x for row in zip(*columns) for x in row], a.shape[:-1] + b.shape[1:])
