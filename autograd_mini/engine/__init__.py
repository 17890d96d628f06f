"""`Value`, the op table, the backward pass, and derivatives of functions. Start at value.py."""

from . import ops  # noqa: F401  # isort: skip
from .arrays import array
from .derivatives.gradcheck import gradcheck
from .derivatives.gradients import gradients
from .derivatives.transforms import grad, hessian, jacobian, value_and_grad
from .graph import topological_order
from .numpy_bridge import add_numpy_methods
from .op import primitive
from .ops import (
    atan,
    atan2,
    clip,
    cos,
    erf,
    exp,
    expm1,
    hypot,
    leaky_relu,
    log,
    log1p,
    maximum,
    minimum,
    relu,
    sigmoid,
    sin,
    softplus,
    sqrt,
    tan,
    tanh,
    where,
)
from .reals import NO_GRADIENT
from .value import Value
from .vectors import dot, log_softmax, logsumexp, mean, softmax, sum

add_numpy_methods()

__all__ = [
    "NO_GRADIENT", "Value", "array", "atan", "atan2", "clip", "cos", "dot", "erf", "exp", "expm1",
    "grad", "gradcheck", "gradients", "hessian", "hypot", "jacobian", "leaky_relu", "log", "log1p",
    "log_softmax", "logsumexp", "maximum", "mean", "minimum", "primitive", "relu", "sigmoid", "sin",
    "softmax", "softplus", "sqrt", "sum", "tan", "tanh", "topological_order", "value_and_grad",
    "where",
]  # fmt: skip
