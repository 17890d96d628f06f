"""Scalar reverse-mode autodiff that you can read, draw, prove and compile.

>>> import autograd_mini as ag
>>> x = ag.Value(2)
>>> (x * x + 3 * x).backward()
>>> x.grad
7.0
"""

from . import nn
from .compiler.jit import jit
from .compiler.tracing import TraceError
from .engine.arrays import array
from .engine.gradcheck import gradcheck
from .engine.gradients import gradients
from .engine.graph import topological_order
from .engine.op import primitive
from .engine.ops import (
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
from .engine.reals import NO_GRADIENT
from .engine.transforms import grad, hessian, jacobian, value_and_grad
from .engine.value import Value
from .engine.vectors import dot, log_softmax, logsumexp, mean, softmax, sum
from .nn import optim
from .nn.training import fit
from .textbook.closed_forms import closed_form
from .textbook.datasets import load_iris
from .textbook.networks import SigmoidSoftmaxNetwork, SquaredErrorNetwork
from .textbook.proof import prove
from .textbook.symbols import to_sympy
from .textbook.verification import verify
from .viz.diagnosis import diagnose
from .viz.drawing import draw
from .viz.explanation import explain
from .viz.network import draw_network
from .viz.walkthrough import walkthrough

__all__ = [
    "NO_GRADIENT", "SigmoidSoftmaxNetwork", "SquaredErrorNetwork", "TraceError", "Value", "array",
    "atan", "atan2", "clip", "closed_form", "cos", "diagnose", "dot", "draw", "draw_network", "erf",
    "exp", "explain", "expm1", "fit", "grad", "gradcheck", "gradients", "hessian", "hypot",
    "jacobian", "jit", "leaky_relu", "load_iris", "log", "log1p", "log_softmax", "logsumexp",
    "maximum", "mean", "minimum", "nn", "optim", "primitive", "prove", "relu", "sigmoid", "sin",
    "softmax", "softplus", "sqrt", "sum", "tan", "tanh", "to_sympy", "topological_order",
    "value_and_grad", "verify", "walkthrough", "where",
]  # fmt: skip
