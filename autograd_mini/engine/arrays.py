"""Arrays of Values, and turning whatever users pass into them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence, ValuesView
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from . import graph, numpy_bridge, ops, value
from .reals import Floats, to_float


class Array(np.ndarray[Any, np.dtype[Any]]):
    """An object array of Values on which NumPy's functions build the graph. See `ag.array`."""

    @property  # type: ignore[override]
    def data(self) -> Floats:
        """The numbers. Write them as a whole, with `a.data = numbers` or `a.data -= step`."""
        return _read(self, "data")

    @data.setter
    def data(self, numbers: Any) -> None:
        numbers = floats(numbers, "data")
        if numbers.ndim and numbers.shape != self.shape:
            raise ValueError(f"data must have shape {self.shape}, not {numbers.shape}")
        for item, number in zip(self.flat, np.broadcast_to(numbers, self.shape).flat):
            item.data = number

    @property
    def grad(self) -> Floats:
        """The gradients, as a copy."""
        return _read(self, "grad")

    def backward(self) -> None:
        """`backward()` on the only element."""
        scalar(self, "the array of backward()").backward()

    def __getitem__(self, key: Any) -> Any:
        return np.ndarray.__getitem__(self, key if type(key) is int else _index(key))

    def __setitem__(self, key: Any, items: Any) -> None:
        items = objects(items, "the new elements")
        if self.flags.writeable:
            items = array(items)
            np.ndarray.__setitem__(self, _index(key), items if items.ndim else items.item())
        elif all(type(x) is float for x in items.flat):  # a Module has locked it: keep its leaves
            array(self[key]).data = items
        else:
            raise TypeError(
                "this would replace a model's weights with new nodes, which nothing trains: "
                "to move them, write w.data -= step"
            )

    def __contains__(self, item: Any) -> bool:
        return item in list(self.flat)

    # Ordering goes by the numbers, so NaNs go where NumPy puts them.

    def argmax(self, *args: Any, **options: Any) -> Any:
        return floats(self, "a").argmax(*args, **options)

    def argmin(self, *args: Any, **options: Any) -> Any:
        return floats(self, "a").argmin(*args, **options)

    def argsort(self, *args: Any, **options: Any) -> Any:
        return floats(self, "a").argsort(*args, **options)

    def sort(self, axis: Any = -1, *args: Any, **options: Any) -> None:
        self[...] = np.take_along_axis(self, self.argsort(axis, *args, **options), axis)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist()) if self.ndim == 1 else super().__iter__()

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        return np.dot(self, other)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return numpy_bridge.run_ufunc(ufunc, method, inputs, **options)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return numpy_bridge.run_function(function, args, options)

    def __repr__(self) -> str:
        numbers = np.reshape(graph.numbers_of(objects(self, "array").flat), self.shape)
        return f"ag.array({np.array2string(numbers, separator=', ', prefix='ag.array(')})"

    __str__ = __repr__


def array(items: Any) -> Array:
    """An array of Values: numbers become new leaves, and Values stay themselves.

    >>> x = ag.array([1, 2])
    >>> np.sum(x * x).backward()
    >>> x.grad
    array([2., 4.])
    """
    found = objects(items, "items")
    return pack([value.Value(x) if type(x) is float else x for x in found.flat], found.shape)


def pack(items: Sequence[Any], shape: tuple[int, ...] = (-1,)) -> Array:
    """Values as an Array, unchecked."""
    return np.fromiter(items, object, len(items)).reshape(shape).view(Array)


def objects(items: Any, name: str) -> NDArray[Any]:
    """Any array-like as a plain object array of Values and Python floats."""
    if isinstance(items, np.ma.MaskedArray):
        items = np.ma.filled(items.astype(float), np.nan)
    if isinstance(items, np.ndarray) and items.dtype.kind in "biuf":
        return np.asarray(items, float).astype(object)
    found = np.asarray(
        list(items) if isinstance(items, Iterator | ValuesView) else items, dtype=object
    )
    if {value.Value, float}.issuperset(map(type, found.flat)):
        return found
    name = f"each element of {name}" if found.ndim else name
    clean = [x if isinstance(x, value.Value) else to_float(x, name) for x in found.flat]
    return np.asarray(pack(clean, found.shape))


def vector(items: Any, name: str) -> list[Any]:
    """A number, list, row or column as a flat list of Values and Python floats."""
    if type(items) is list and {value.Value, float}.issuperset(map(type, items)):
        return items.copy()
    found = objects(items, name)
    if found.ndim > 1 and found.size != max(found.shape):
        raise ValueError(f"{name} must be one vector, not an array of shape {found.shape}")
    return list(found.flat)


def scalar(item: Any, name: str) -> Any:
    """A Value or float, from one or from an array of one."""
    found = objects(item, name)
    if found.size != 1:
        raise ValueError(f"{name} must be one number, not shape {found.shape}: sum or average it")
    return found.item()


def floats(items: Any, name: str) -> Floats:
    """The numbers in any array-like, Values included, as a new float array."""
    found = objects(items, name)
    numbers = [x if type(x) is float else x.data for x in found.flat]
    return np.array(numbers, float).reshape(found.shape)


class _Snapshot(np.ndarray[Any, np.dtype[np.float64]]):
    """A copy that refuses writes, which would be lost; `a.data -= step` works by assignment."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            out = options.pop("out")[0]
            options["out"] = np.asarray(out) if out.flags.writeable else None
        inputs = tuple(np.asarray(x) if isinstance(x, _Snapshot) else x for x in inputs)
        return getattr(ufunc, method)(*inputs, **options)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _read(items: Array, field: str) -> Floats:
    numbers = np.array([getattr(x, field) for x in array(items).flat], float)
    numbers.flags.writeable = False
    return numbers.reshape(items.shape).view(_Snapshot)


def _index(key: Any) -> Any:
    if type(key) is tuple:
        return tuple(map(_index, key))
    if not isinstance(key, Array):
        return key
    if all(x.op in ops.COMPARISONS for x in key.flat):
        return np.asarray(key).astype(bool)
    return [operator.index(x) for x in key.flat]


def result(items: Sequence[Any], shape: tuple[int, ...]) -> Any:
    """A scalar for shape (), an Array if any item is a Value, otherwise a float array."""
    if shape == ():
        return items[0]
    if all(type(x) is float for x in items):
        return np.array(items, float).reshape(shape)
    return array(pack(items, shape)) if float in map(type, items) else pack(items, shape)


def elementwise(function: Callable[..., Any], inputs: Sequence[Any], name: str) -> Any:
    """`function` of scalars, broadcast over array-likes."""
    grids = np.broadcast_arrays(*(objects(x, f"the input of {name}") for x in inputs))
    return result(list(map(function, *(grid.flat for grid in grids))), grids[0].shape)


def along(function: Callable[..., Any], items: Any, axis: Any, keepdims: bool = False) -> Any:
    """`function(*line)` for each line of `items` along `axis`; None means every axis."""
    grid = objects(items, f"the input of {function}")
    axes = normalize_axis_tuple(range(grid.ndim) if axis is None else axis, grid.ndim)
    length = math.prod(grid.shape[i] for i in axes)
    if length == 0 and function is not ops.sum:
        raise ValueError(f"{function} needs at least one number, but its input is empty")
    shape = [1 if i in axes else n for i, n in enumerate(grid.shape) if keepdims or i not in axes]
    lines = np.moveaxis(grid, axes, range(-len(axes), 0)).reshape(math.prod(shape), length)
    return result([function(*line) for line in lines.tolist()], tuple(shape))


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
    columns = [value.dots(rows, column) for column in np.atleast_2d(b.T).tolist()]
    return result([x for row in zip(*columns) for x in row], a.shape[:-1] + b.shape[1:])
