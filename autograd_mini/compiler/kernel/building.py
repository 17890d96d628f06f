"""Compiling with Numba: the formulas' names, and keeping machine code on disk."""

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from numba import config
from numba.core.caching import FunctionCache

from ...engine import ops, special
from ...engine.op import TABLE
from .. import formulas, records, tape
from . import simd

_FILES = [Path(str(module.__file__)) for module in (ops, special, formulas, records, tape)]
_SOURCES = b"".join(map(Path.read_bytes, _FILES + sorted(Path(__file__).parent.glob("*.py"))))


def _names() -> dict[str, Any]:
    """What the formulas mention. An op's name stands for its row's own forward function."""
    fast_math = ModuleType("fast_math")
    vars(fast_math).update(vars(math), exp=simd.exp, __name__="fast_math")
    names = {"__name__": __name__, "growth": simd.growth, "copysign": math.copysign}
    for name, op in TABLE.items():
        f: Any = simd.exp if op.forward is math.exp else op.forward
        if op in formulas.FORMULAS and isinstance(f, FunctionType):
            f = simd.inline(FunctionType(f.__code__, f.__globals__ | {"math": fast_math}))
        names[name] = f
    return names | {"fma": simd.fma, "at": simd.at}


_NAMES = _names()


def define(name: str, source: str) -> Any:
    """The Python function `name`, from `source` that uses the formulas."""
    namespace = dict(_NAMES)
    exec(compile(source, __file__, "exec"), namespace)  # Numba keeps only what names a real file
    return namespace[name]


def cached(compiler: Callable[..., Any], signature: Any, function: Any, source: str = "") -> Any:
    """`function` compiled, and kept on disk if there is anywhere to write."""
    # Numba's cache watches one file only. It is named after the function, so rename the function
    # whenever anything else that goes into it changes.
    function.__qualname__ += hashlib.sha256(_SOURCES + source.encode()).hexdigest()[:16]
    compile_it = partial(compiler, signature, error_model="numpy")
    try:
        return compile_it(cache=True)(function)
    except OSError, RuntimeError:  # there is no room, or no place
        pass
    except Exception:  # a damaged file can fail in any way, and is replaced
        with suppress(Exception):
            FunctionCache(function).flush()
            return compile_it(cache=True)(function)
    return compile_it()(function)


def is_disabled() -> bool:
    return bool(config.DISABLE_JIT)
