"""Scalar reverse-mode autodiff that you can read, draw, prove and compile.

>>> import autograd_mini as ag
>>> x = ag.Value(2)
>>> (x * x + 3 * x).backward()
>>> x.grad
7.0
"""

from . import engine, nn
from .compiler.jit import jit
from .compiler.tracing.tracer import TraceError
from .engine import *  # noqa: F403
from .homework.classroom.assignment import assignment
from .homework.sheet import worksheet
from .nn import optim
from .nn.training import fit
from .textbook.closed_forms import closed_form
from .textbook.datasets import load_iris
from .textbook.networks import SigmoidSoftmaxNetwork, SquaredErrorNetwork
from .textbook.proof import prove
from .textbook.symbols import to_sympy
from .textbook.verification import verify
from .viz.drawings.graph import draw
from .viz.drawings.network import draw_network
from .viz.explanations.diagnosis import diagnose
from .viz.explanations.explanation import explain
from .viz.film.film import watch
from .viz.lesson.on_graph import walkthrough
from .viz.lesson.on_network import walkthrough_network

__version__ = "0.5.0"
__all__ = [
    "SigmoidSoftmaxNetwork", "SquaredErrorNetwork", "TraceError", "assignment", "closed_form",
    "diagnose", "draw", "draw_network", "explain", "fit", "jit", "load_iris", "nn", "optim",
    "prove", "to_sympy", "verify", "walkthrough", "walkthrough_network", "watch", "worksheet",
]  # fmt: skip
__all__ += engine.__all__
