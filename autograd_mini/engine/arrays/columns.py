"""pandas' extension dtype for Values, by which pandas knows that such a column holds numbers."""

import operator
from collections.abc import Callable, Sequence
from functools import partialmethod
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take
from pandas.api.indexers import check_array_indexer

from ..logic import is_truth
from ..observer import observer
from ..slots import numbers_of
from .array import Array, array
from .mask import Mask
from .reading import floats, holds_values, is_pandas, objects

_REDUCTIONS = ("sum", "mean", "prod", "std", "var", "min", "max", "median", "any", "all")


class ValueDtype(ExtensionDtype):  # type: ignore[misc]
    """Its `type` is what the Values stand for, so that `select_dtypes("float")` keeps them."""

    name, type, na_value, _is_numeric = "Value", np.float64, np.nan, True

    @classmethod
    def construct_array_type(cls) -> Any:
        return ValueColumn

    def _get_common_dtype(self, dtypes: list[Any]) -> Any:
        return self if all(map(pd.api.types.is_numeric_dtype, dtypes)) else None


class ValueColumn(ExtensionArray):  # type: ignore[misc]
    """The `cells` are Values and floats. A missing number is a plain NaN."""

    dtype = ValueDtype()

    def __init__(self, cells: Any) -> None:
        self.cells = cells

    @classmethod
    def _from_sequence(cls, items: Any, *, dtype: Any = None, copy: bool = False) -> ValueColumn:
        cells = _cells(items)
        for i, number in enumerate(numbers_of(cells)):
            if number != number and cells[i] != cells[i]:  # the second test tells a tracer
                cells[i] = number
        return cls(cells)

    @classmethod
    def _concat_same_type(cls, columns: Sequence[ValueColumn]) -> ValueColumn:
        return cls(np.concatenate([column.cells for column in columns]))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.cells, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, key: Any) -> Any:
        part = self.cells[check_array_indexer(self, key)]
        return ValueColumn(part) if isinstance(part, np.ndarray) else part

    def __setitem__(self, key: Any, items: Any) -> None:
        self.cells[check_array_indexer(self, key)] = _cells(items)[()]

    @property
    def nbytes(self) -> int:
        return int(self.cells.nbytes)

    def isna(self) -> Any:
        return pd.isna(self.cells)

    def copy(self) -> ValueColumn:
        return ValueColumn(self.cells.copy())

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Any:
        fill = _cells(fill_value).item()
        return ValueColumn(take(self.cells, indices, allow_fill=allow_fill, fill_value=fill))

    def _values_for_argsort(self) -> Any:
        return floats(self.cells, "the table")

    def duplicated(self, keep: Any = "first") -> Any:
        return pd.Index(self._values_for_argsort()).duplicated(keep)

    def unique(self) -> Any:
        return self[~self.duplicated()]

    def factorize(self, use_na_sentinel: bool = True) -> Any:
        codes, _ = pd.factorize(self._values_for_argsort(), use_na_sentinel=use_na_sentinel)
        return codes, self.unique().dropna() if use_na_sentinel else self.unique()

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        if (dtype := pd.api.types.pandas_dtype(dtype)) == np.float64 or dtype.kind in "iu":
            return as_column(numbers_in(self).astype(np.dtype(dtype.type)))
        return super().astype(dtype, copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(map(is_pandas, inputs)):
            return NotImplemented
        return as_column(getattr(ufunc, method)(*map(numbers_in, inputs), **options))

    def _operate(self, function: Callable[..., Any], order: int, *others: Any) -> Any:
        if any(map(is_pandas, others)):
            return NotImplemented
        with np.errstate(all="ignore"):
            return as_column(function(*map(numbers_in, (self, *others)[::order])))

    def _reduce(
        self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any
    ) -> Any:
        if name in ("argmax", "argmin"):
            return np.array([getattr(self, name)(skipna)])
        if name not in _REDUCTIONS:
            self._refuse(name)
        known = self[~self.isna()] if skipna else self
        ddof = {"ddof": options.get("ddof", 1)} if name in ("std", "var") else {}
        fewest = options.get("min_count", ddof.get("ddof", 0) + (name not in ("any", "all")))
        total = getattr(np, name)(array(known.cells), **ddof) if len(known) >= fewest else np.nan
        return self._from_sequence([total]) if keepdims else total

    def _accumulate(self, name: str, *, skipna: bool = True, **options: Any) -> ValueColumn:
        ufuncs = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
        totals, known = self.copy(), ~self.isna() if skipna else slice(None)
        totals[known] = ufuncs[name.removeprefix("cum")].accumulate(array(self.cells[known]))
        return self._from_sequence(totals)

    def _groupby_op(
        self, *, how: str, ngroups: int, ids: Any, min_count: int, **options: Any
    ) -> Any:
        """This also serves a DataFrame's reductions along axis 1."""
        if how in ("first", "last"):
            raise NotImplementedError  # pandas then picks the cells itself
        options |= {"min_count": min_count} if how in ("sum", "prod") else {}
        order = np.argsort(ids, kind="stable")
        _, *groups = np.split(order, np.searchsorted(ids[order], range(ngroups)))  # −1 is no group
        totals = self._from_sequence([self[rows]._reduce(how, **options) for rows in groups])
        return totals.cells.astype(bool) if how in ("any", "all") else totals

    def _refuse(self, name: str, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(f"pandas' {name} cannot take Values: write it in NumPy, on ag.array(table)")


# These would tell Values apart by identity, or have no slope.
for _name in "_mode", "_values_for_factorize", "interpolate", "isin", "round", "value_counts":
    setattr(ValueColumn, _name, partialmethod(ValueColumn._refuse, _name.lstrip("_")))
for _name in (
    "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor",
    "lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "abs", "invert",
):  # fmt: skip
    _function = getattr(operator, f"__{_name}__")
    setattr(ValueColumn, f"__{_name}__", partialmethod(ValueColumn._operate, _function, 1))
    setattr(ValueColumn, f"__r{_name}__", partialmethod(ValueColumn._operate, _function, -1))


def _cells(items: Any) -> Any:
    """A new object array of Values and floats, with NaN for None and pd.NA."""
    grid = np.array(items.nodes if isinstance(items, Mask) else items, object)
    return objects(np.where(pd.isna(grid), np.nan, grid), "the table")


def as_column(items: Any) -> Any:
    """A vector of Values as a ValueColumn; anything else as pandas already knows it."""
    if isinstance(items, Mask) and observer.get() is None:
        return np.asarray(items)  # pandas can select with plain bools only
    is_vector = isinstance(items, Array | Mask) and items.ndim == 1
    return ValueColumn._from_sequence(items) if is_vector else items


def numbers_in(item: Any) -> Any:
    """A table or a column without its labels: an Array or a Mask if it holds Values."""
    if type(item) in (list, tuple):
        return type(item)(map(numbers_in, item))
    if not (is_pandas(item) or isinstance(item, ExtensionArray)):
        return item
    if (plain := np.asarray(item)).dtype != object:
        return plain
    if not holds_values(cells := _cells(plain)):
        return cells.astype(float)
    return Mask(cells) if all(map(is_truth, cells.flat)) else array(cells)
