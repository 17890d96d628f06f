"""The op table. Each op's mathematics stands here, once: name, forward function, partials.

A forward function takes floats. A partial takes the result `y` and the inputs, and holds only
ops, comparisons and `where`, never `if`. So it runs on floats for the backward pass, and on
Values for higher derivatives, SymPy, the walkthrough's formulas and the compiler.
"""

import builtins
import math
import operator
import sys
from functools import reduce
from types import FunctionType
from typing import Any

from . import special
from .op import TABLE, Formula, Op, Reduction
from .value import NO_GRADIENT
from .value import Value as Value  # stored pickles find `Value.tanh` here


def row(name: str, forward: Formula, *partials: Formula | None, doc: str | None = None) -> Op:
    """Enter an op in the table. One with a `doc` is public, and becomes a method of Value too."""
    op = TABLE[name] = Op(name, forward, *partials)
    op.__doc__ = doc
    return op


def long_row(name: str, forward: Formula, gradient: Formula) -> Op:
    op = TABLE[name] = Reduction(name, forward, gradient)
    op.__doc__ = None
    return op


def _defined(y: Any, slope: Any) -> Any:
    """NaN where the result is NaN, for slopes whose formula would hide that."""
    return where(y != y, y, slope)


def _shifted_exps(xs: tuple[Any, ...]) -> tuple[Any, list[Any]]:
    top = shift(*xs)
    return top, [exp(x - top) for x in xs]


def _logsumexp(*xs: Any) -> Any:
    top, exps = _shifted_exps(xs)
    return top + log1p(summ1(*exps))  # the largest is 1, and would swallow a small rest


def _shares(parts: list[Any]) -> list[Any]:
    total = sum(*parts)
    return [div(part, total) for part in parts]


def halves(inputs: Any) -> tuple[Any, Any]:
    """The two vectors of a `dot`, whose operands are one after the other."""
    return inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]


# Rows refer to rows further down, whose type the checker does not know yet.
# mypy: disable-error-code=has-type
# fmt: off
add = row("add", operator.add,     lambda y, a, b: 1.0,   lambda y, a, b: 1.0)
sub = row("sub", operator.sub,     lambda y, a, b: 1.0,   lambda y, a, b: -1.0)
mul = row("mul", operator.mul,     lambda y, a, b: b,     lambda y, a, b: a)
div = row("div", operator.truediv, lambda y, a, b: 1 / b, lambda y, a, b: -y / b)
pow = row("pow", lambda a, b: a * a if b == 2.0 else a**b,  # libm's square can be a bit off
          # b·a^(b−1) and y·log a, arranged to give 0, not 0·inf, at a = 0
          lambda y, a, b: b * a ** where(b == 0.0, b - (a != 0.0), b - 1.0),
          lambda y, a, b: y * log(where(a == 0.0, 1.0, a)))
neg = row("neg", operator.neg, lambda y, x: -1.0)
pos = row("pos", operator.pos, lambda y, x: 1.0)
abs = row("abs", math.fabs,    lambda y, x: sign(x))
mod = row("mod", operator.mod, lambda y, a, b: _defined(y, 1.0), lambda y, a, b: -floordiv(a, b))

exp   = row("exp",   math.exp,   lambda y, x: y,                        doc="e to the power x.")
expm1 = row("expm1", math.expm1, lambda y, x: exp(x),                   doc="exp(x) − 1, near 0.")
log   = row("log",   math.log,   lambda y, x: _defined(y, 1 / x),       doc="Natural logarithm.")
log1p = row("log1p", math.log1p, lambda y, x: _defined(y, 1 / (1 + x)), doc="log(1 + x), near 0.")
sqrt  = row("sqrt",  math.sqrt,  lambda y, x: 0.5 / y,                  doc="Square root.")
sin   = row("sin",   math.sin,   lambda y, x: cos(x),                   doc="Sine, in radians.")
cos   = row("cos",   math.cos,   lambda y, x: -sin(x),                  doc="Cosine, in radians.")
tan   = row("tan",   math.tan,   lambda y, x: 1 + y * y,                doc="Tangent, in radians.")
atan  = row("atan",  math.atan,  lambda y, x: 1 / (1 + x * x),          doc="Inverse tangent.")
erf   = row("erf",   math.erf,   lambda y, x: 2 / math.sqrt(math.pi) * exp(-x * x),
            doc="The error function.")
erfc  = row("erfc",  math.erfc,  lambda y, x: -2 / math.sqrt(math.pi) * exp(-x * x),
            doc="1 − erf(x), exact in the tail.")
atan2 = row("atan2", math.atan2,
            lambda y, a, b: div(div(b, hypot(a, b)), hypot(a, b)),
            lambda y, a, b: div(div(-a, hypot(a, b)), hypot(a, b)),
            doc="atan2(y, x): the angle of the point (x, y).")
hypot = row("hypot", math.hypot,
            lambda y, a, b: where(y == 0, 0.0, div(a, y)),
            lambda y, a, b: where(y == 0, 0.0, div(b, y)),
            doc="hypot(a, b) = sqrt(a² + b²), with slopes 0 at the origin.")
lgamma    = row("lgamma",    math.lgamma,       lambda y, x: digamma(x), doc="log |Γ(x)|.")
digamma   = row("digamma",   special.digamma,   lambda y, x: polygamma(1.0, x))
polygamma = row("polygamma", special.polygamma, None, lambda y, n, x: polygamma(n + 1, x))

# The textbook's 1 − y² and y(1 − y) round to 0 once y rounds to 1. These equal forms do not.
tanh     = row("tanh",    math.tanh,       lambda y, x: sech2(x),        doc="Hyperbolic tangent.")
sech2    = row("sech2",   special.sech2,   lambda y, x: -2 * y * tanh(x))
sigmoid  = row("sigmoid", special.sigmoid, lambda y, x: y * sigmoid(-x), doc="1 / (1 + exp(−x)).")
softplus = row("softplus", lambda x: (x if x > 0 else 0.0) + math.log1p(math.exp(-math.fabs(x))),
               lambda y, x: sigmoid(x), doc="log(1 + exp(x)), without overflow.")
relu     = row("relu", lambda x: 0.0 if x <= 0 else x,
               lambda y, x: sign(y), doc="max(x, 0), with slope 0 at 0.")
leaky_relu = row("leaky_relu", lambda x, leak: x if x > 0.0 else leak * x,
                 lambda y, x, leak: _defined(y, where(x > 0.0, 1.0, leak)),
                 lambda y, x, leak: where(x > 0.0, 0.0, x),
                 doc="leaky_relu(x, leak=0.01, /): x if x > 0, else leak·x.")
leaky_relu.defaults = (0.01,)

maximum = row("maximum", lambda a, b: a if a > b or a != a else b,
              lambda y, a, b: step(a, b), lambda y, a, b: step(b, a),
              doc="The larger of a and b. A tie splits the gradient evenly.")
minimum = row("minimum", lambda a, b: a if a < b or a != a else b,
              lambda y, a, b: step(b, a), lambda y, a, b: step(a, b),
              doc="The smaller of a and b. A tie splits the gradient evenly.")
clip    = row("clip", special.clip,
              lambda y, x, lo, hi: _defined(y, ge(x, lo) * le(x, hi)),
              lambda y, x, lo, hi: _defined(y, lt(x, lo) * le(lo, hi)),
              lambda y, x, lo, hi: _defined(y, gt(maximum(x, lo), hi)),
              doc="clip(x, lo, hi, /): x held between the bounds, with slope 1 at them.")
where   = row("where", lambda test, a, b: a if test else b, None,
              lambda y, test, a, b: where(test, 1.0, NO_GRADIENT),
              lambda y, test, a, b: where(test, NO_GRADIENT, 1.0),
              doc="where(test, a, b): a if test, else b. The other gets no gradient at all.")

lt   = row("lt", lambda a, b: 1.0 if a < b else 0.0,  None, None)
le   = row("le", lambda a, b: 1.0 if a <= b else 0.0, None, None)
gt   = row("gt", lambda a, b: 1.0 if a > b else 0.0,  None, None)
ge   = row("ge", lambda a, b: 1.0 if a >= b else 0.0, None, None)
eq   = row("eq", lambda a, b: 1.0 if a == b else 0.0, None, None)
ne   = row("ne", lambda a, b: 1.0 if a != b else 0.0, None, None)
COMPARISONS = (lt, le, gt, ge, eq, ne)
sign = row("sign", lambda x: 1.0 if x > 0 else -1.0 if x < 0 else x, None)
step = row("step", lambda a, b: 1.0 if a > b else 0.0 if a < b else 0.5 if a == b else math.nan,
           None, None)
floor    = row("floor", lambda x: x // 1 if x - x == 0 else x, None)
floordiv = row("floordiv", operator.floordiv, None, None)
stop = row("stop", operator.pos, None)  # what detach() leaves in a traced graph

# Ops on any number of inputs. But for sum, summ1, dot and shift, which the compiler knows, the
# forward functions are written in ops as well, and the compiler unfolds them.
sum  = long_row("sum",  lambda *xs: builtins.sum(xs, 0.0), lambda y, *xs: [1.0] * len(xs))
mean = long_row("mean", lambda *xs: sum(*xs) / len(xs),    lambda y, *xs: [1 / len(xs)] * len(xs))
dot  = long_row("dot",  lambda *xs: builtins.sum(map(operator.mul, *halves(xs)), 0.0),
                lambda y, *xs: halves(xs)[1] + halves(xs)[0])
max  = long_row("max",  lambda *xs: reduce(maximum, xs),
                lambda y, *xs: _shares([ge(x, y) for x in xs]))
min  = long_row("min",  lambda *xs: reduce(minimum, xs),
                lambda y, *xs: _shares([le(x, y) for x in xs]))
summ1 = long_row("summ1", lambda *xs: math.fsum((*xs, -1.0)), lambda y, *xs: [1.0] * len(xs))
logsumexp = long_row("logsumexp", _logsumexp, lambda y, *xs: _shares(_shifted_exps(xs)[1]))
# What a softmax subtracts to keep exp in range. Any finite number would do, so it has no slope.
shift = long_row("shift", lambda *xs: builtins.min(builtins.max(-LARGEST, *xs), LARGEST),
                 lambda y, *xs: [NO_GRADIENT] * len(xs))
LARGEST = sys.float_info.max
# fmt: on


def _prepare_for_floats() -> None:
    """Give each row a second copy of its formulas, in which `exp` is `math.exp`, and so on.

    The backward pass needs slopes on floats alone, and these skip every op's checks.
    """
    names: dict[str, Any] = {}

    def on_floats(item: Any) -> Any:
        if isinstance(item, Op):
            return on_floats(item.forward)
        written_here = isinstance(item, FunctionType) and item.__globals__ is globals()
        return FunctionType(item.__code__, names) if written_here else item

    names.update({name: on_floats(item) for name, item in globals().items()})
    for op in TABLE.values():
        op.prepare(on_floats)


_prepare_for_floats()
