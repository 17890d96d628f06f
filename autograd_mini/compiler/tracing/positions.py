"""NumPy's functions that give positions, counts and truths, or that take them, while tracing."""

import operator
from collections.abc import Callable
from functools import partial
from inspect import signature
from itertools import pairwise
from typing import Any

import numpy as np

from ...engine import ops
from ...engine.arrays import Array, Mask, along, array, objects, vector
from ...engine.arrays.broadcasting import each_line, elementwise
from ...engine.arrays.dispatch import given_options, replace_each
from ...engine.arrays.functions import ON_NUMBERS
from ...engine.op import Op
from ...engine.slots import numbers_of
from ...engine.value import Value
from .ordering import first_best, has_nan, numpys_argsort, pin_order, stable_sort

_TRACED = Value | Array | Mask
_ARRANGING = {np.sort, np.argsort, np.take, np.take_along_axis}


def run(function: Any, args: Any, options: dict[str, Any]) -> Any:
    """On one tape if that can be, or else by guards."""
    outputs = _in_graph(function, args, given_options(options))
    if function not in ON_NUMBERS:
        return outputs
    if outputs is NotImplemented:
        return _by_guards(function, args, options)
    if function in _TESTS or function in _NONZERO:
        return outputs
    return _ints(outputs) if not isinstance(outputs, _TRACED) else outputs


def _ints(items: Any) -> Any:
    """Plain integers, with a guard for each that was a Value."""
    whole = [int(x) if type(x) is float else operator.index(x) for x in _flat(items)]
    return np.array(whole, int).reshape(np.shape(items))[()]


def _flat(items: Any) -> list[Any]:
    return list(objects(items, "the input").flat)


def _in_graph(function: Any, args: Any, options: dict[str, Any]) -> Any:
    try:
        signature(FUNCTIONS[function]).bind(*args, **options)
    except KeyError, TypeError:
        return NotImplemented
    if function in _ARRANGING and args and _is_bool(args[0]):  # which must stay a mask
        return NotImplemented
    if function in _ORDERING and has_nan(_inputs(args, options)):
        return NotImplemented
    return FUNCTIONS[function](*args, **options)


def _is_bool(items: Any) -> bool:
    return getattr(items, "dtype", None) == np.bool_


def _inputs(args: Any, options: dict[str, Any]) -> list[Any]:
    given = [x for x in (*args, *options.values()) if not isinstance(x, str | None)]
    return [item for x in given for item in _flat(x)]


def _by_guards(function: Any, args: Any, options: dict[str, Any]) -> Any:
    """NumPy's own answer, which depends only on how the numbers compare."""
    if options.get("out") is not None:
        raise TypeError(f"np.{function.__name__} cannot be traced with out=")
    pin_order(_inputs(args, options))
    args, options = replace_each(_TRACED, _numbers, (args, options))
    return function(*args, **options)


def _numbers(items: Any) -> Any:
    dtype = bool if isinstance(items, Mask) else float
    return np.array(numbers_of(_flat(items)), dtype).reshape(np.shape(items))


def _best(beats: Op, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return along(partial(first_best, beats), a, axis, keepdims)


def _sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return _each_line(lambda line: stable_sort(line)[0], a, axis)


def _argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    if stable or kind in ("stable", "mergesort"):
        return _each_line(lambda line: stable_sort(line)[1], a, axis)
    return _each_line(partial(numpys_argsort, kind), a, axis)


def _each_line(function: Callable[[list[Any]], list[Any]], a: Any, axis: Any) -> Any:
    return each_line(function, _flat(a), -1) if axis is None else each_line(function, a, axis)


def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    knots, is_before = vector(a, "a"), {"left": ops.lt, "right": ops.le}[side]
    if ops.sum(*(ops.gt(p, q) for p, q in pairwise(knots))):
        return NotImplemented
    return elementwise(lambda x: ops.sum(*(is_before(k, x) for k in knots)), [v], "searchsorted")


def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    return _searchsorted(bins, x, "left" if right else "right")


def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return along(ops.sum, ops.ne(a, 0.0), axis, keepdims)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b = array(a)[()], array(b)[()]
    is_close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | ops.eq(a, b)
    return is_close | (np.isnan(a) & np.isnan(b)) if equal_nan else is_close


def _isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: Any = 0) -> Any:
    matches = _count_nonzero(np.equal.outer(array(element), _flat(test_elements)), -1)
    return (ops.eq if invert else ops.ne)(matches, 0.0)


def _take(a: Any, indices: Any, axis: Any = None) -> Any:
    indices = indices.astype(int) if _is_bool(indices) else indices
    key = (*[slice(None)] * ((axis or 0) % max(np.ndim(a), 1)), indices)
    return (array(a).ravel() if axis is None else array(a))[key]


def _take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    if axis is None:
        return _take(arr, indices)
    key: list[Any] = list(np.indices(np.shape(arr), sparse=True))
    key[axis] = indices
    return array(arr)[tuple(key)]


def _delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    return np.delete(arr, _ints(obj), axis) if isinstance(obj, Value | Array) else NotImplemented


def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    if np.min(x := array(x)) < 0:
        raise ValueError("np.bincount takes no negative numbers")
    length = operator.index(ops.maximum(np.max(x) + 1, minlength))
    return np.equal.outer(np.arange(length), x) @ (np.ones(len(x)) if weights is None else weights)


_ORDERING: dict[Any, Callable[..., Any]] = {  # a guard keeps NaN from these
    np.argmax: partial(_best, ops.gt), np.nanargmax: partial(_best, ops.gt),
    np.argmin: partial(_best, ops.lt), np.nanargmin: partial(_best, ops.lt),
    np.sort: _sort, np.argsort: _argsort, np.searchsorted: _searchsorted, np.digitize: _digitize,
}  # fmt: skip
_TESTS: dict[Any, Callable[..., Any]] = {
    np.isclose: _isclose, np.isin: _isin,
    np.allclose: lambda *args, **options: np.all(_isclose(*args, **options)),
    np.array_equal: lambda a, b: np.shape(a) == np.shape(b) and np.all(ops.eq(a, b)),
}  # fmt: skip
# The shape of their result varies, so each element gets a guard.
_NONZERO = {
    f: lambda a, f=f: f(np.asarray(ops.ne(a, 0.0), bool))
    for f in (np.nonzero, np.flatnonzero, np.argwhere)
}
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **_ORDERING, **_TESTS, **_NONZERO, np.count_nonzero: _count_nonzero,
    np.take: _take, np.take_along_axis: _take_along_axis, np.bincount: _bincount,
    np.delete: _delete,
}  # fmt: skip
