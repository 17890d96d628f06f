"""The public ops, with the types that editors show: a Value for a Value, a float for a number."""

from typing import Any, Protocol, overload

from . import ops
from .arrays import Array
from .value import Value

# A Value is no float, but the checker cannot rule out a class that is both.
# mypy: disable-error-code=overload-overlap
Scalar = Value | float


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


class Clip(Protocol):
    @overload
    def __call__(self, x: float, lo: float, hi: float, /) -> float: ...
    @overload
    def __call__(self, x: Scalar, lo: Scalar, hi: Scalar, /) -> Value: ...
    @overload
    def __call__(self, x: Any, lo: Any, hi: Any, /) -> Any: ...


class Where(Protocol):
    @overload
    def __call__(self, test: float, a: float, b: float, /) -> float: ...
    @overload
    def __call__(self, test: Scalar, a: Scalar, b: Scalar, /) -> Value: ...
    @overload
    def __call__(self, test: Any, a: Any, b: Any, /) -> Any: ...


atan: Unary = ops.atan
cos: Unary = ops.cos
erf: Unary = ops.erf
erfc: Unary = ops.erfc
exp: Unary = ops.exp
expm1: Unary = ops.expm1
lgamma: Unary = ops.lgamma
log: Unary = ops.log
log1p: Unary = ops.log1p
relu: Unary = ops.relu
sigmoid: Unary = ops.sigmoid
sin: Unary = ops.sin
softplus: Unary = ops.softplus
sqrt: Unary = ops.sqrt
tan: Unary = ops.tan
tanh: Unary = ops.tanh
atan2: Binary = ops.atan2
hypot: Binary = ops.hypot
maximum: Binary = ops.maximum
minimum: Binary = ops.minimum
leaky_relu: LeakyRelu = ops.leaky_relu
clip: Clip = ops.clip
where: Where = ops.where
