"""NumPy's ufuncs and functions, sent to the op table. What has no counterpart there raises."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache, partialmethod, reduce
from itertools import accumulate
from typing import Any

import numpy as np

from . import arrays, op, ops, value


@cache
def _ufuncs() -> dict[str, Callable[..., Any]]:
    """Each ufunc's name, with its counterpart on scalars."""

    def both(a: Any, b: Any) -> Any:
        return ops.gt(ops.ne(a, 0) * ops.ne(b, 0), 0)

    def either(a: Any, b: Any) -> Any:
        return ops.gt(ops.ne(a, 0) + ops.ne(b, 0), 0)

    def cosine(sine: Any) -> Any:
        return ops.sqrt((1 - sine) * (1 + sine))

    # fmt: off
    return {
        **op.TABLE,
        "add": operator.add, "subtract": operator.sub, "multiply": operator.mul,  # the inlined ones
        "divide": ops.div, "power": ops.pow, "float_power": ops.pow,
        "negative": ops.neg, "positive": ops.pos, "absolute": ops.abs,
        "fabs": ops.abs, "arctan": ops.atan, "arctan2": ops.atan2, "expit": ops.sigmoid,
        "less": ops.lt, "less_equal": ops.le, "greater": ops.gt, "greater_equal": ops.ge,
        "equal": ops.eq, "not_equal": ops.ne,
        "logical_and": both, "bitwise_and": both, "logical_or": either, "bitwise_or": either,
        "logical_not": lambda x: x == 0, "invert": lambda x: x == 0,
        "isnan": lambda x: x != x, "isfinite": lambda x: abs(x) < math.inf,
        "isinf": lambda x: abs(x) == math.inf, "conjugate": lambda x: x, "real": lambda x: x,
        "square": lambda x: x**2, "reciprocal": lambda x: 1 / x, "exp2": lambda x: 2**x,
        "log2": lambda x: ops.log(x) / math.log(2), "log10": lambda x: ops.log(x) / math.log(10),
        "deg2rad": lambda x: x * (math.pi / 180), "rad2deg": lambda x: x * (180 / math.pi),
        "sinh": lambda x: (ops.expm1(x) - ops.expm1(-x)) / 2,
        "cosh": lambda x: (ops.exp(x) + ops.exp(-x)) / 2,
        "arcsin": lambda x: ops.atan2(x, cosine(x)), "arccos": lambda x: ops.atan2(cosine(x), x),
        "arctanh": lambda x: (ops.log1p(x) - ops.log1p(-x)) / 2, "logaddexp": ops.logsumexp,
    }
    # fmt: on


def add_numpy_methods() -> None:
    """On a plain object array, np.arctan(a) calls each element's method of that name."""
    for name in "arcsin arccos arctan arctan2 sinh cosh arctanh log2 log10 conjugate".split():  # noqa: SIM905
        setattr(value.Value, name, partialmethod(_ufuncs()[name]))
    for name in "and", "or":  # (x > 0) & (x < 1), as on arrays
        setattr(value.Value, f"__{name}__", partialmethod(_ufuncs()[f"logical_{name}"]))


def run_ufunc(ufunc: Any, method: str, inputs: Any, out: Any = None, **options: Any) -> Any:
    """The body of `__array_ufunc__`."""
    name = ufunc.__name__
    function = arrays.matmul if name == "matmul" else _ufuncs().get(name)
    if function and method == "__call__" and out is None and not options:
        scalars = [float(x) if isinstance(x, float) else x for x in inputs]
        if {value.Value, float}.issuperset(map(type, scalars)):  # such as X[i, j] * w
            return function(*scalars)
    axis, keepdims = options.pop("axis", 0), options.pop("keepdims", False)
    options.pop("dtype", None)
    if options.get("where") is True:
        del options["where"]
    odd = options.keys() - {"casting", "subok"}
    if function is None or odd or method in ("at", "reduceat"):
        call = name + ("" if method == "__call__" else f".{method}")
        call += "".join(f" with {option}=" for option in odd)
        raise TypeError(f"np.{call} cannot take Values: use ag's ops, or pass .data (no gradient)")

    if name == "matmul":
        found = function(*inputs)
    elif method == "reduce":
        whole = {"add": ops.sum, "maximum": ops.max, "minimum": ops.min, "logaddexp": ops.logsumexp}
        start = [] if ufunc.identity is None else [float(ufunc.identity)]
        fold = whole.get(name, lambda *line: reduce(function, [*start, *line]))
        found = arrays.along(fold, inputs[0], axis, keepdims)
    elif method == "accumulate":
        grid = arrays.objects(inputs[0], name)
        found = np.apply_along_axis(lambda x: arrays.pack([*accumulate(x, function)]), axis, grid)
    elif method == "outer":
        a, b = (arrays.objects(x, name) for x in inputs)
        found = arrays.elementwise(function, (a.reshape(a.shape + (1,) * b.ndim), b), name)
    else:
        found = arrays.elementwise(function, inputs, name)

    if out is None:
        return found
    if out[0].dtype != object:
        raise TypeError("a float array cannot hold Values: write a = a + b, or start from ag.array")
    out[0][...] = found
    return out[0]


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    lo = next(x for x in (a_min, min, -math.inf) if x is not None)
    return ops.clip(a, lo, next(x for x in (a_max, max, math.inf) if x is not None))


def _where(test: Any, *branches: Any) -> Any:
    return ops.where(test, *branches) if branches else np.asarray(test).astype(bool).nonzero()


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord in (None, "fro"):
        ord = 2
    elif ord == 0 or (np.ndim(x) > 1 and not isinstance(axis, int)):
        raise TypeError(f"np.linalg.norm of Values has no ord={ord!r} here: give one axis")
    if abs(ord) == math.inf:
        return arrays.along(ops.max if ord > 0 else ops.min, abs(x), axis, keepdims)
    if ord == 2:
        squares = arrays.along(lambda *line: ops.dot(*line, *line), x, axis, keepdims)
        return ops.where(squares == 0, 0.0, ops.sqrt(squares))  # slope 0 at the origin, like abs
    return arrays.along(ops.sum, abs(x) ** ord, axis, keepdims) ** (1 / ord)


def _dot(a: Any, b: Any, out: None = None) -> Any:
    if out is not None:
        raise TypeError("np.dot of Values takes no out=: assign its result")
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return ops.mul(a, b)
    return arrays.matmul(a, b) if np.ndim(b) <= 2 else np.tensordot(a, b, (-1, -2))


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.clip: _clip,
    np.where: _where,
    np.linalg.norm: _norm,
    np.dot: _dot,
}


_BLIND_TO_NAN = {np.median, np.percentile, np.quantile, np.nan_to_num}  # in object arrays


def run_function(function: Any, args: Any, options: Any) -> Any:
    """The body of `__array_function__`: ours, or NumPy's own code with its result kept an Array."""
    if function in _FUNCTIONS:
        return _FUNCTIONS[function](*args, **options)
    if function in _BLIND_TO_NAN and np.isnan(arrays.floats(args[0], "a")).any():
        raise ValueError(f"np.{function.__name__} cannot handle a NaN among Values: use np.where")
    found = function._implementation(*args, **options)
    if not isinstance(found, np.ndarray) or found.dtype != object or function is np.empty_like:
        return found
    if all(isinstance(x, value.Value) for x in found.flat):
        return found.view(arrays.Array)  # a view stays a view
    return arrays.array(found)
