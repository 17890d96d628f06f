"""Stand-ins for what never asks a Value: `math.exp`, `float`, `int`, and indexing a float array.

For the length of one recording, they take the originals' places wherever the function can reach
those. On anything but Values, each does what its original does.
"""

import math
import sys
import threading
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
from ....engine.slots import birth_of, number_of
from ....engine.value import Value
from ..code import is_library
from ..watches import MISSING, Slot, Watch, slots_in
from .rounding import astype, trunc


@contextmanager
def standing_in(watches: list[Watch]) -> Iterator[None]:
    swaps: list[tuple[Slot, Any]] = []
    for slot in slots_in(watches):
        new = _BUILTINS.get(slot.path, MISSING) if slot.saved is MISSING else _stand_in(slot.saved)
        if new is not slot.saved and slot.holds():  # two paths may lead to one place
            swaps.append((slot, new))
            slot.write(new)
    try:
        yield
    finally:
        for slot, new in swaps:
            if slot.read() is new:
                slot.restore()


def _stand_in(item: Any) -> Any:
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

    __getitem__: Any = Array.__getitem__

    def __array_wrap__(self, items: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return items[()] if return_scalar else _stand_in(items)


def _math(formula: Callable[..., Any], original: Callable[..., Any], *inputs: Any) -> Any:
    if Value not in map(type, inputs):
        return original(*inputs)
    observer.get().expect_plain()
    y = formula(*inputs)
    if not abs(y) < math.inf:  # a guard, since the original may raise
        original(*(number_of(x) if type(x) is Value else x for x in inputs))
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

    def __getattr__(cls, name: str) -> Any:
        return np.dtype(cls.original) if name == "dtype" else getattr(cls.original, name)


_BUILTINS = {
    kind.__name__: _Builtin(kind.__name__, (), {"original": kind, "formula": formula})
    for kind, formula in [(int, trunc), (float, ops.pos)]
}
_SPELLED = {"asin": "arcsin", "acos": "arccos", "asinh": "arcsinh", "acosh": "arccosh"}
_FORMULAS = UFUNCS | {name: UFUNCS[twin] for name, twin in _SPELLED.items()}
_FORMULAS |= {"log": lambda x, base=None: ops.log(x) / (1.0 if base is None else ops.log(base))}
_FORMULAS |= {"atanh": UFUNCS["arctanh"], "trunc": trunc}
_OF_MATH = _FORMULAS.keys() & vars(math).keys() - {"remainder", "fmax", "fmin"}  # not like NumPy's
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): partial(_math, _FORMULAS[name]) for name in _OF_MATH},
    **dict.fromkeys([np.eye, np.identity, np.arange], _table),
    **dict.fromkeys([np.zeros, np.ones, np.empty, np.full], _blank),
    **dict.fromkeys([np.array, np.asarray], _convert),
}


_hashing: list[None] = []  # an entry for each recording that needs `_hash`
_hashing_lock = threading.Lock()


@contextmanager
def hashing_numbers() -> Iterator[None]:
    """A Value is a key by identity, and so `label in {1, 2}` would be false for every label."""
    with _hashing_lock:
        _hashing.append(None)
        Value.__hash__ = _hash  # type: ignore[method-assign]
    try:
        yield
    finally:
        with _hashing_lock:
            _hashing.pop()
            if not _hashing:
                del Value.__hash__  # object's own is much faster


def _hash(self: Value) -> int:
    is_users = not is_library(sys._getframe(1).f_globals.get("__name__"))
    tracer = observer.get() if is_users else None
    if tracer and birth_of(self) > tracer.start and (tracer.is_input(self) or self % 1 == 0):
        bool(self == number_of(self))  # a guard
        return hash(number_of(self))
    return object.__hash__(self)
