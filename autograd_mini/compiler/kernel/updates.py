"""Compiling an update rule, which has machine code of its own: a tape would take a pass per op."""

from functools import cache
from typing import Any

from numba import cfunc, types

from .building import cached, define

_FLOATS = types.CPointer(types.float64)


@cache
def compiled(source: str) -> Any:
    """A C function from the source of `update(w, state, size, settings)`."""
    signature = types.void(_FLOATS, _FLOATS, types.int64, _FLOATS)
    return cached(cfunc, signature, define("update", source), source)
