"""The public ops: their docstrings, and the types that editors show. Each is a method too."""

from typing import Any, Protocol, overload

from . import ops
from .arrays import Array
from .op import Op
from .value import Value

# A Value is no float, but the checker cannot rule out a class that is both.
# mypy: disable-error-code=overload-overlap
Scalar = Value | float
DOCUMENTED: list[Op] = []


class Unary(Protocol):
    @overload
    def __call__(self, x: Value, /) -> Value: ...
    @overload
    def __call__(self, x: float, /) -> float: ...
    @overload
    def __call__(self, x: Array, /) -> Array: ...
    @overload
    def __call__(self, x: Any, /) -> Any: ...


class Binary(Protocol):
    @overload
    def __call__(self, a: float, b: float, /) -> float: ...
    @overload
    def __call__(self, a: Scalar, b: Scalar, /) -> Value: ...
    @overload
    def __call__(self, a: Any, b: Any, /) -> Any: ...


class LeakyRelu(Protocol):
    @overload
    def __call__(self, x: float, leak: float = 0.01, /) -> float: ...
    @overload
    def __call__(self, x: Scalar, leak: Scalar = 0.01, /) -> Value: ...
    @overload
    def __call__(self, x: Any, leak: Any = 0.01, /) -> Any: ...


class Ternary(Protocol):
    @overload
    def __call__(self, a: float, b: float, c: float, /) -> float: ...
    @overload
    def __call__(self, a: Scalar, b: Scalar, c: Scalar, /) -> Value: ...
    @overload
    def __call__(self, a: Any, b: Any, c: Any, /) -> Any: ...


def _document(op: Op, summary: str, example: str, result: str, **inputs: str) -> Any:
    """Give `op` its docstring. `inputs` describes the parameters that need a word of their own."""
    parameters = "".join(
        f"{name} : Value, number or array-like\n    {inputs.get(name, 'The input.')}\n"
        for name in op.__signature__.parameters
    )
    op.__doc__ = (
        f"{summary}\n\nParameters\n----------\n{parameters}\nReturns\n-------\n"
        "Value, float or array\n    A Value if any input is one, and otherwise a float. Arrays are "
        "taken element by\n    element, and broadcast as in NumPy.\n\n"
        f"Examples\n--------\n>>> print(f'{{ag.{op}({example}):.6g}}')\n{result}\n"
    )
    DOCUMENTED.append(op)
    return op


# fmt: off
exp: Unary = _document(ops.exp, "The exponential, e to the power x.", "1", "2.71828")
expm1: Unary = _document(ops.expm1, "exp(x) − 1, accurate for small x.", "1e-20", "1e-20")
log: Unary = _document(ops.log, "The natural logarithm. It is NaN below 0.", "10", "2.30259")
log1p: Unary = _document(ops.log1p, "log(1 + x), accurate for small x.", "1e-20", "1e-20")
sqrt: Unary = _document(ops.sqrt, "The square root. It is NaN below 0.", "2", "1.41421")
sin: Unary = _document(ops.sin, "The sine of an angle in radians.", "np.pi / 6", "0.5")
cos: Unary = _document(ops.cos, "The cosine of an angle in radians.", "np.pi / 3", "0.5")
tan: Unary = _document(ops.tan, "The tangent of an angle in radians.", "np.pi / 4", "1")
atan: Unary = _document(ops.atan, "The inverse tangent, in radians.", "1", "0.785398")
erf: Unary = _document(ops.erf, "The error function.", "1", "0.842701")
erfc: Unary = _document(ops.erfc, "1 − erf(x), accurate for large x.", "10", "2.08849e-45")
lgamma: Unary = _document(ops.lgamma, "The log-gamma function, log |Γ(x)|.", "3", "0.693147")
tanh: Unary = _document(ops.tanh, "The hyperbolic tangent.", "1", "0.761594")
sigmoid: Unary = _document(ops.sigmoid, "The logistic function, 1 / (1 + exp(−x)).", "0", "0.5")
softplus: Unary = _document(ops.softplus, "log(1 + exp(x)), without overflow.", "1000", "1000")
relu: Unary = _document(ops.relu, "The rectifier, max(x, 0). Its slope at 0 is 0.", "-2", "0")
leaky_relu: LeakyRelu = _document(
    ops.leaky_relu, "The leaky rectifier: x if x > 0, else leak · x.", "-2, 0.1", "-0.2",
    leak="The slope at and below 0; 0.01 by default.")
atan2: Binary = _document(
    ops.atan2, "The angle of the point (b, a), from −π to π.", "1, -1", "2.35619",
    a="The y coordinate.", b="The x coordinate.")
hypot: Binary = _document(
    ops.hypot, "sqrt(a² + b²), without overflow. Its slopes at the origin are 0.", "3, 4", "5",
    a="One side of a right triangle.", b="The other side.")
maximum: Binary = _document(
    ops.maximum, "The larger of a and b. A tie splits the gradient evenly.", "2, 5", "5",
    a="One input.", b="The other input.")
minimum: Binary = _document(
    ops.minimum, "The smaller of a and b. A tie splits the gradient evenly.", "2, 5", "2",
    a="One input.", b="The other input.")
clip: Ternary = _document(
    ops.clip, "x, limited to the range from lo to hi. Its slope at a bound is 1.", "7, 0, 1", "1",
    lo="The lower bound.", hi="The upper bound.")
where: Ternary = _document(
    ops.where, "a if test, else b. The other gets no gradient, even if it is NaN.", "0, 2, 5", "5",
    test="The condition, such as x > 0.", a="The result if it holds.", b="The result if not.")
# fmt: on
