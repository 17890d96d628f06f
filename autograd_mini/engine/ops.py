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


def define_op(name: str, forward: Formula, *partials: Formula | None) -> Op:
    """Enter an op in the table, with a partial derivative for each input; None if it has none."""
    return TABLE.setdefault(name, Op(name, forward, *partials))


def define_reduction(name: str, forward: Formula, gradient: Formula) -> Op:
    """Enter an op on any number of inputs. `gradient` lists all its partial derivatives."""
    return TABLE.setdefault(name, Reduction(name, forward, gradient))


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
add = define_op("add", operator.add,     lambda y, a, b: 1.0,   lambda y, a, b: 1.0)
sub = define_op("sub", operator.sub,     lambda y, a, b: 1.0,   lambda y, a, b: -1.0)
mul = define_op("mul", operator.mul,     lambda y, a, b: b,     lambda y, a, b: a)
div = define_op("div", operator.truediv, lambda y, a, b: 1 / b, lambda y, a, b: -y / b)
pow = define_op("pow", lambda a, b: a * a if b == 2.0 else a**b,  # libm's square can be a bit off
                # b·a^(b−1) and y·log a, arranged to give 0, not 0·inf, at a = 0
                lambda y, a, b: b * a ** where(b == 0.0, b - (a != 0.0), b - 1.0),
                lambda y, a, b: y * log(where(a == 0.0, 1.0, a)))
mod = define_op("mod", operator.mod,
                lambda y, a, b: _defined(y, 1.0), lambda y, a, b: -floordiv(a, b))
neg = define_op("neg", operator.neg, lambda y, x: -1.0)
pos = define_op("pos", operator.pos, lambda y, x: 1.0)
abs = define_op("abs", math.fabs,    lambda y, x: sign(x))

exp   = define_op("exp",   math.exp,   lambda y, x: y)
expm1 = define_op("expm1", math.expm1, lambda y, x: exp(x))
log   = define_op("log",   math.log,   lambda y, x: _defined(y, 1 / x))
log1p = define_op("log1p", math.log1p, lambda y, x: _defined(y, 1 / (1 + x)))
sqrt  = define_op("sqrt",  math.sqrt,  lambda y, x: 0.5 / y)
sin   = define_op("sin",   math.sin,   lambda y, x: cos(x))
cos   = define_op("cos",   math.cos,   lambda y, x: -sin(x))
tan   = define_op("tan",   math.tan,   lambda y, x: 1 + y * y)
atan  = define_op("atan",  math.atan,  lambda y, x: 1 / (1 + x * x))
erf   = define_op("erf",   math.erf,   lambda y, x: 2 / math.sqrt(math.pi) * exp(-x * x))
erfc  = define_op("erfc",  math.erfc,  lambda y, x: -2 / math.sqrt(math.pi) * exp(-x * x))
atan2 = define_op("atan2", math.atan2,
                  lambda y, a, b: div(div(b, hypot(a, b)), hypot(a, b)),
                  lambda y, a, b: div(div(-a, hypot(a, b)), hypot(a, b)))
hypot = define_op("hypot", math.hypot,
                  lambda y, a, b: where(y == 0, 0.0, div(a, y)),
                  lambda y, a, b: where(y == 0, 0.0, div(b, y)))
lgamma    = define_op("lgamma",    math.lgamma,       lambda y, x: digamma(x))
digamma   = define_op("digamma",   special.digamma,   lambda y, x: polygamma(1.0, x))
polygamma = define_op("polygamma", special.polygamma, None, lambda y, n, x: polygamma(n + 1, x))

# The textbook's 1 − y² and y(1 − y) round to 0 once y rounds to 1. These equal forms do not.
tanh     = define_op("tanh",    math.tanh,       lambda y, x: sech2(x))
sech2    = define_op("sech2",   special.sech2,   lambda y, x: -2 * y * tanh(x))
sigmoid  = define_op("sigmoid", special.sigmoid, lambda y, x: y * sigmoid(-x))
softplus = define_op("softplus",
                     lambda x: (x if x > 0 else 0.0) + math.log1p(math.exp(-math.fabs(x))),
                     lambda y, x: sigmoid(x))
relu     = define_op("relu", lambda x: 0.0 if x <= 0 else x, lambda y, x: sign(y))
leaky_relu = define_op("leaky_relu", lambda x, leak: x if x > 0.0 else leak * x,
                       lambda y, x, leak: _defined(y, where(x > 0.0, 1.0, leak)),
                       lambda y, x, leak: where(x > 0.0, 0.0, x))
leaky_relu.defaults = (0.01,)

maximum = define_op("maximum", lambda a, b: a if a > b or a != a else b,
                    lambda y, a, b: step(a, b), lambda y, a, b: step(b, a))
minimum = define_op("minimum", lambda a, b: a if a < b or a != a else b,
                    lambda y, a, b: step(b, a), lambda y, a, b: step(a, b))
clip    = define_op("clip", special.clip,
                    lambda y, x, lo, hi: _defined(y, ge(x, lo) * le(x, hi)),
                    lambda y, x, lo, hi: _defined(y, lt(x, lo) * le(lo, hi)),
                    lambda y, x, lo, hi: _defined(y, gt(maximum(x, lo), hi)))
where   = define_op("where", lambda test, a, b: a if test else b, None,
                    lambda y, test, a, b: where(test, 1.0, NO_GRADIENT),
                    lambda y, test, a, b: where(test, NO_GRADIENT, 1.0))

lt = define_op("lt", lambda a, b: 1.0 if a < b else 0.0,  None, None)
le = define_op("le", lambda a, b: 1.0 if a <= b else 0.0, None, None)
gt = define_op("gt", lambda a, b: 1.0 if a > b else 0.0,  None, None)
ge = define_op("ge", lambda a, b: 1.0 if a >= b else 0.0, None, None)
eq = define_op("eq", lambda a, b: 1.0 if a == b else 0.0, None, None)
ne = define_op("ne", lambda a, b: 1.0 if a != b else 0.0, None, None)
COMPARISONS = (lt, le, gt, ge, eq, ne)
sign = define_op("sign", lambda x: 1.0 if x > 0 else -1.0 if x < 0 else x, None)
step = define_op("step",
                 lambda a, b: 1.0 if a > b else 0.0 if a < b else 0.5 if a == b else math.nan,
                 None, None)
floor    = define_op("floor", lambda x: x // 1 if x - x == 0 else x, None)
floordiv = define_op("floordiv", operator.floordiv, None, None)
stop     = define_op("stop", operator.pos, None)  # what detach() leaves in a traced graph

# The compiler knows sum, summ1, dot and shift. The others' forward functions are written in ops as
# well, so that it can inline them.
sum   = define_reduction("sum", lambda *xs: builtins.sum(xs, 0.0), lambda y, *xs: [1.0] * len(xs))
mean  = define_reduction("mean", lambda *xs: sum(*xs) / len(xs),
                         lambda y, *xs: [1 / len(xs)] * len(xs))
dot   = define_reduction("dot", lambda *xs: math.sumprod(*halves(xs)) + 0.0,
                         lambda y, *xs: halves(xs)[1] + halves(xs)[0])
max   = define_reduction("max", lambda *xs: reduce(maximum, xs),
                         lambda y, *xs: _shares([ge(x, y) for x in xs]))
min   = define_reduction("min", lambda *xs: reduce(minimum, xs),
                         lambda y, *xs: _shares([le(x, y) for x in xs]))
summ1 = define_reduction("summ1", lambda *xs: math.fsum((*xs, -1.0)),  # the sum minus 1, exactly
                         lambda y, *xs: [1.0] * len(xs))
logsumexp = define_reduction("logsumexp", _logsumexp, lambda y, *xs: _shares(_shifted_exps(xs)[1]))
# What a softmax subtracts to keep exp in range. Any finite number would do, so it has no slope.
shift = define_reduction("shift", lambda *xs: builtins.min(builtins.max(-LARGEST, *xs), LARGEST),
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
