"""Plain numbers: what counts as one, IEEE arithmetic on them, and words for messages."""

import math
import numbers
import reprlib
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .value import NO_GRADIENT as NO_GRADIENT

Floats = NDArray[np.float64]
REAL = (float, int, np.floating, np.integer, np.bool_, numbers.Real, Decimal)

_NUMPY_TWINS: dict[Any, Any] = {
    getattr(math, name): getattr(np, name)
    for name in ("exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "hypot")
} | {math.lgamma: lambda x: math.inf}  # it raises at its poles, and on overflow


def to_float(number: Any, name: str = "data") -> float:
    """`number` as a Python float, or a TypeError that names the argument."""
    if isinstance(number, np.ndarray) and number.ndim == 0:
        number = number.item()
    if not isinstance(number, REAL):
        hint = " (ag.array takes several)" if isinstance(number, list | tuple | np.ndarray) else ""
        raise TypeError(f"{name} must be a real number{hint}, not {show(number)}")
    return float(number)


def to_count(number: Any, name: str, least: int = 1) -> int:
    """`number` as an int of at least `least`, or an error that names the argument."""
    if isinstance(number, bool) or not isinstance(number, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {show(number)}")
    if int(number) < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return int(number)


def show(thing: Any) -> str:
    """A short description of a bad argument, for an error message."""
    return "None" if thing is None else f"{type(thing).__name__} {reprlib.repr(thing)}"


def ieee(function: Callable[..., Any], inputs: Sequence[float]) -> float:
    """`function(*inputs)`, with inf or NaN where Python would raise or turn complex."""
    try:
        result = function(*inputs)
        if type(result) is float:
            return result
        if not isinstance(result, complex):
            return to_float(result, "the result of an op's forward function or partial")
    except ArithmeticError, ValueError:
        pass
    try:
        with np.errstate(all="ignore"):
            return to_float(_NUMPY_TWINS.get(function, function)(*map(np.float64, inputs)), "y")
    except ArithmeticError, ValueError:
        return math.nan
