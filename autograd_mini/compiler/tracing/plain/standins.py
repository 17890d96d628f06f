"""Stand-ins for what never asks a Value: `math.exp`, `float`, `int`, and indexing a float array.

For the length of one recording, they take the originals' places wherever the function can reach
those. On anything but Values, each does what its original does, and other threads get no new ones.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ....engine import ops
from ....engine.arrays import Array, array
from ....engine.arrays.ufuncs import UFUNCS
from ....engine.observer import observer
from ....engine.slots import number_of
from ....engine.value import Value
from ..reach import Reach
from ..watches import MISSING, Slot, slots_in
from .rounding import as_int, astype, trunc


@contextmanager
def standing_in(reach: Reach) -> Iterator[None]:
    builtins = (
        {} if reach.words & {"type", "__class__"} else _BUILTINS
    )  # `type(1) is int` must hold
    swaps: list[tuple[Slot, Any]] = []
    for slot in slots_in(reach.watches):
        new = builtins.get(slot.path, MISSING) if slot.saved is MISSING else _stand_in(slot.saved)
        if new is not slot.saved and slot.holds():  # two paths may lead to one place
            swaps.append((slot, new))
            slot.write(new)
    try:
        with forgetting(reach.caches):
            yield
    finally:
        for slot, new in swaps:
            if slot.read() is new:
                slot.restore()


@contextmanager
def forgetting(caches: list[Any]) -> Iterator[None]:
    """No snapshot can put back what `functools.cache` holds, so one that takes more is emptied."""
    misses = [cache.cache_info().misses for cache in caches]
    try:
        yield
    finally:
        for cache, count in zip(caches, misses):
            if cache.cache_info().misses != count:
                cache.cache_clear()


def _stand_in(item: Any) -> Any:
    if observer.get() is None:
        return item
    if item is math or item is np:
        return _Module(item)
    if isinstance(item, BuiltinFunctionType | FunctionType) and item in _FUNCTIONS:
        return partial(_FUNCTIONS[item], item)
    return item.view(_Table) if type(item) is np.ndarray and item.dtype.kind in "fi" else item


class _Module(ModuleType):
    def __init__(self, module: ModuleType) -> None:
        super().__init__(module.__name__)
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _stand_in(getattr(self._module, name))


class _Table(np.ndarray[Any, np.dtype[Any]]):
    """An array of plain numbers, in which Values can look things up."""

    def __getitem__(self: Any, key: Any) -> Any:
        return Array.__getitem__(self, key) if observer.get() else np.asarray(self)[key]

    def __array_wrap__(self, items: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return items[()] if return_scalar else _stand_in(items)


def _math(formula: Callable[..., Any], original: Callable[..., Any], *inputs: Any) -> Any:
    if Value not in map(type, inputs):
        return original(*inputs)
    tracer, y = observer.get(), formula(*inputs)
    tracer.expect_plain()
    if math.isfinite(number_of(y)):  # where it is not, the original may raise
        tracer.guards.append(abs(y) < math.inf)
    else:
        original(*(tracer.fix(x) if type(x) is Value else x for x in inputs))
    return y


def _table(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
    return _stand_in(original(*args, **options))


def _blank(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Room for numbers, which are Values now."""
    blank = original(*args, **options)
    return array(blank) if blank.dtype == float and observer.get() else blank


def _convert(original: Callable[..., Any], items: Any, dtype: Any = None, **options: Any) -> Any:
    grid, tracer = original(items, **options), observer.get()
    if grid.dtype != object or dtype is object or tracer is None:
        return _table(original, items, dtype, **options)
    if dtype is None:
        return grid.view(Array) if all(map(tracer.is_input, grid.flat)) else grid
    tracer.expect_plain()
    return astype(grid, dtype)


class _Builtin(type):
    """The class of a stand-in for `int` or `float`, which also serve as types."""

    original: type
    formula: Callable[[Value], Any]

    def __call__(cls, *args: Any, **options: Any) -> Any:
        if list(map(type, args)) != [Value] or observer.get() is None:
            return cls.original(*args, **options)
        observer.get().expect_plain()
        return cls.formula(args[0])

    def __instancecheck__(cls, item: Any) -> bool:
        return isinstance(item, cls.original)

    def __subclasscheck__(cls, kind: type) -> bool:
        return issubclass(kind, cls.original)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.original

    def __hash__(cls) -> int:
        return hash(cls.original)

    def __getattr__(cls, name: str) -> Any:
        return np.dtype(cls.original) if name == "dtype" else getattr(cls.original, name)


_BUILTINS = {
    kind.__name__: _Builtin(kind.__name__, (), {"original": kind, "formula": formula})
    for kind, formula in [(int, as_int), (float, ops.pos)]
}
_SPELLED = {"asin": "arcsin", "acos": "arccos", "asinh": "arcsinh", "acosh": "arccosh"}
_FORMULAS = UFUNCS | {name: UFUNCS[twin] for name, twin in _SPELLED.items()}
_FORMULAS |= {"log": lambda x, base=None: ops.log(x) / (1.0 if base is None else ops.log(base))}
_FORMULAS |= {"atanh": UFUNCS["arctanh"], "trunc": trunc}
_OF_MATH = _FORMULAS.keys() & vars(math).keys() - {"remainder", "fmax", "fmin"}  # not like NumPy's
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): partial(_math, _FORMULAS[name]) for name in _OF_MATH},
    **dict.fromkeys([np.eye, np.identity, np.arange, np.linspace], _table),
    **dict.fromkeys([np.zeros, np.ones, np.empty, np.full], _blank),
    **dict.fromkeys([np.array, np.asarray], _convert),
}
