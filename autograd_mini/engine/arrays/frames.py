"""pandas objects that hold Values. They keep their labels, so pandas code keeps its meaning."""

import operator
from collections.abc import Callable, Sequence
from functools import partialmethod
from typing import Any

import numpy as np
import pandas as pd

from ..observer import observer
from ..operators import is_truth
from ..slots import numbers_of
from ..value import Value
from .array import Array, array
from .mask import Mask
from .reading import objects, pandas_priority


class _OfValues:
    """What both classes replace in pandas: arithmetic, and the reductions that need floats."""

    __pandas_priority__ = property(pandas_priority)

    @property
    def _constructor(self) -> Any:
        return type(self)

    @property
    def data(self) -> Any:
        return array(_numbers(self)).data

    @property
    def grad(self) -> Any:
        return array(_numbers(self)).grad

    def detach(self: Any) -> Any:
        return labelled(array(_numbers(self)).detach(), self.axes)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options:
            return keeping_labels(ufunc, inputs)
        return getattr(ufunc, method)(*map(_unlabelled, inputs), **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function.__name__ in (*_REDUCTIONS, "cumsum", "cumprod", "clip"):  # they call the method
            return np.empty(0).__array_function__(function, (np.ndarray,), args, options)
        return function(*_unlabelled(args), **{k: _unlabelled(v) for k, v in options.items()})

    def _operate(self, function: Callable[..., Any], order: int, *others: Any) -> Any:
        return keeping_labels(function, (self, *others)[::order])

    def _reduce_values(
        self: Any, name: str, axis: Any = 0, skipna: bool = True, **options: Any
    ) -> Any:
        options.pop("numeric_only", None)  # Values are numbers
        options = {key: item for key, item in options.items() if item is not None}
        if name in ("std", "var"):
            options.setdefault("ddof", 1)
        axis = {"index": 0, "columns": 1}.get(axis, axis)
        has_gaps = skipna and self.isna().to_numpy().any()
        values, reduction = _numbers(self), getattr(np, f"nan{name}" if has_gaps else name)
        totals = reduction(values, axis, **options)
        return labelled(totals, [self.axes[1 - axis]]) if np.ndim(totals) else totals

    def __invert__(self) -> Any:
        return keeping_labels(operator.invert, (self,))

    def clip(self, lower: Any = None, upper: Any = None, out: None = None) -> Any:
        return keeping_labels(np.clip, (self, lower, upper))

    def _refuse(self, name: str, *args: Any, **options: Any) -> None:
        raise TypeError(f"pandas' {name} cannot take Values: write it in NumPy, on ag.array(table)")

    def dot(self, other: Any) -> Any:
        return keeping_labels(np.matmul, (self, other))


_REDUCTIONS = ("sum", "mean", "prod", "std", "var", "min", "max", "median")
for _name in _REDUCTIONS:
    setattr(_OfValues, _name, partialmethod(_OfValues._reduce_values, _name))
# These would tell Values apart by identity, or pass over them as if they were text.
for _name in (
    "describe", "drop_duplicates", "duplicated", "factorize", "isin", "merge", "mode", "nunique",
    "replace", "round", "select_dtypes", "unique", "value_counts",
):  # fmt: skip
    setattr(_OfValues, _name, partialmethod(_OfValues._refuse, _name))
for _name in "add sub mul truediv floordiv mod pow matmul lt le gt ge eq ne and or xor".split():  # noqa: SIM905
    _function = np.matmul if _name == "matmul" else getattr(operator, f"__{_name}__")
    setattr(_OfValues, f"__{_name}__", partialmethod(_OfValues._operate, _function, 1))
    setattr(_OfValues, f"__r{_name}__", partialmethod(_OfValues._operate, _function, -1))


class ValueSeries(_OfValues, pd.Series):  # type: ignore[misc]
    @property
    def _constructor_expanddim(self) -> Any:
        return ValueFrame


class ValueFrame(_OfValues, pd.DataFrame):  # type: ignore[misc]
    @property
    def _constructor_sliced(self) -> Any:
        return ValueSeries


def labelled(items: Any, axes: Sequence[Any]) -> Any:
    """An array as a Series or a DataFrame with these axes."""
    if isinstance(items, Mask):  # pandas can select with plain bools only
        items = items.nodes if observer.get() else np.asarray(items)
    if items.dtype != object:
        return (pd.Series, pd.DataFrame)[len(axes) - 1](items, *axes)
    cells = np.array(items)
    for i, number in enumerate(numbers_of(cells.flat)):
        if number != number and cells.flat[i] != cells.flat[i]:  # the second test tells a tracer
            cells.flat[i] = number  # pandas takes only a plain NaN for a gap
    return (ValueSeries, ValueFrame)[len(axes) - 1](cells, *axes, dtype=object)


def _unlabelled(item: Any) -> Any:
    if type(item) in (list, tuple):
        return type(item)(map(_unlabelled, item))
    if not isinstance(item, pd.Series | pd.DataFrame):
        return item
    numbers = _numbers(item)
    is_mask = isinstance(numbers, Array) and all(map(is_truth, numbers.flat))
    return Mask(numbers) if is_mask else numbers


def _numbers(table: Any) -> Any:
    """An Array if `table` holds Values, and otherwise plain numbers. A gap is NaN."""
    if (plain := table.to_numpy()).dtype != object:
        return plain
    grid = objects(np.where(pd.isna(plain), np.nan, plain), "the table")
    return array(grid) if any(isinstance(x, Value) for x in grid.flat) else grid.astype(float)


def keeping_labels(function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
    """`function` of arrays, on inputs that are first aligned as pandas aligns them."""
    if function is np.matmul:
        return _matmul(*inputs)
    tables = [x for x in inputs if isinstance(x, pd.Series | pd.DataFrame)]
    joined = max(tables, key=np.ndim)
    for table in tables:  # a Series meets a DataFrame along its columns
        joined = joined.align(table, axis=None if table.ndim == joined.ndim else 1)[0]

    def aligned(item: Any) -> Any:
        if isinstance(item, pd.Series | pd.DataFrame):
            for axis, labels in enumerate(joined.axes[-item.ndim :]):
                item = item if item.axes[axis].equals(labels) else item.reindex(labels, axis=axis)
        return _unlabelled(item)

    return labelled(function(*map(aligned, inputs)), joined.axes)


def _matmul(a: Any, b: Any) -> Any:
    left, right = (getattr(x, "axes", None) for x in (a, b))
    if left and right and not left[-1].equals(right[0]):
        if set(left[-1]) != set(right[0]):
            raise ValueError("matrices are not aligned")
        b = b.reindex(left[-1])
    product = np.matmul(_unlabelled(a), _unlabelled(b))
    if not np.ndim(product) or (not left and np.ndim(b) == 1) or (not right and np.ndim(a) == 1):
        return product
    rows = left[:-1] if left else [None] * (np.ndim(a) - 1)
    return labelled(product, [*rows, *(right[1:] if right else [None] * (np.ndim(b) - 1))])
