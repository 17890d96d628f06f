"""Every row of the op table against mpmath, and the conventions at kinks and outside domains."""

import math
import operator
from itertools import combinations_with_replacement, product

import mpmath as mp
import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini.engine import ops
from autograd_mini.engine.graph import is_stale
from autograd_mini.engine.op import TABLE

nan, inf, TINY = math.nan, math.inf, 4.248354255291589e-18  # the last is exp(−40)
REFERENCE = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv,
    "pow": mp.power, "neg": operator.neg, "pos": operator.pos, "abs": abs,
    "sech2": lambda x: mp.sech(x) ** 2, "softplus": lambda x: mp.log1p(mp.exp(x)),
    "relu": lambda x: max(x, 0), "leaky_relu": lambda x, leak: x if x > 0 else leak * x,
    "step": lambda a, b: mp.mpf(a > b), "maximum": max, "minimum": min, "max": max, "min": min,
    "clip": lambda x, lo, hi: min(max(x, lo), hi), "where": lambda c, a, b: a if c else b,
    "sum": lambda *xs: mp.fsum(xs), "mean": lambda *xs: mp.fsum(xs) / len(xs),
    "dot": lambda a, b, c, d: a * c + b * d,
    "summ1": lambda *xs: mp.fsum(xs) - 1, "lgamma": lambda x: mp.log(abs(mp.gamma(x))),
    "digamma": lambda x: mp.psi(0, x),
    "mod": lambda a, b: a - b * mp.floor(a / b), "floordiv": lambda a, b: mp.floor(a / b),
    "logsumexp": lambda *xs: mp.log(mp.fsum(map(mp.exp, xs))),
    **{name: lambda a, b, name=name: mp.mpf(getattr(operator, name)(a, b))
       for name in ("lt", "le", "gt", "ge", "eq", "ne")},
}  # fmt: skip
WITHOUT_SLOPE = {"stop": operator.pos, "shift": max}


def points(op):
    grid = np.random.default_rng(0).uniform(-3, 3, (6, len(op.partials) or 4))
    if op.name in ("log", "log1p", "sqrt", "pow"):
        grid[:, 0] = abs(grid[:, 0])
    return grid.tolist()


@pytest.mark.parametrize("name", sorted(TABLE.keys() - WITHOUT_SLOPE.keys() - {"polygamma"}))
def test_value_and_three_derivatives_match_mpmath(name):
    op, exact = TABLE[name], REFERENCE.get(name) or getattr(mp, name)
    for point in points(op):
        xs = list(ag.array(point))
        y = op(*xs)
        y.backward()
        with mp.workdps(40):
            assert y.data == op(*point) == pytest.approx(float(exact(*map(mp.mpf, point))), 1e-14)
            for order in 1, 2, 3:
                for path in combinations_with_replacement(range(len(xs)), order):
                    right = float(mp.diff(exact, point, [path.count(i) for i in range(len(xs))]))
                    found = y
                    for i in path:
                        found = ag.gradients(found, xs[i])
                    assert found.data == pytest.approx(right, rel=1e-11, abs=1e-13), (point, path)
                    if order == 1:
                        assert xs[path[0]].grad == pytest.approx(right, rel=1e-13, abs=1e-25)


@pytest.mark.parametrize("x", [1e-9, 0.3, 2.0, 11.5, 4e3, 1e12, -1e-9, -0.4, -7.3, -1000.25])
def test_lgamma_to_the_eighth_derivative(x):
    slope = ag.lgamma
    for n in range(8):
        slope = ag.grad(slope)
        with mp.workdps(60):
            assert slope(x) == pytest.approx(float(mp.psi(n, x)), rel=1e-13, abs=0)
    assert ag.lgamma(0) == ag.lgamma(-3) == ag.lgamma(1e308) == inf


@pytest.mark.parametrize("name", WITHOUT_SLOPE)
def test_rows_without_a_slope(name):
    xs = ag.array(points(TABLE[name])[0])
    y = TABLE[name](*xs)
    y.backward()
    assert y.data == (max(xs.data) if name == "shift" else xs[0].data)
    assert not xs.grad.any()


ODD = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -2.5, 1e-200, 1e200, 800.0, -800.0, inf, -inf, nan]


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow"])
def test_inlined_operators_equal_their_rows(name):
    for a, b in product(ODD, ODD):
        for left, right in (ag.Value(a), ag.Value(b)), (a, ag.Value(b)), (ag.Value(a), b):
            fast, row = (
                getattr(operator, name)(left, right),
                TABLE[name.removeprefix("true")](left, right),
            )
            np.testing.assert_array_equal([fast.data, *fast.slopes], [row.data, *row.slopes])
            assert not is_stale(fast)


def test_no_square_is_mistaken_for_stale():
    assert not any(is_stale(x**2) for x in ag.array(np.random.default_rng(0).normal(size=20_000)))


@pytest.mark.parametrize(
    ("op", "twin"),
    [(ag.atan, np.arctan), (ag.atan2, np.arctan2), (ops.div, np.divide), (ag.clip, np.clip)]
    + [(op, getattr(np, op.name)) for op in TABLE.values() if op.name in
       ("pow", "exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "tanh", "hypot",
        "maximum", "minimum", "sign", "abs")],
)  # fmt: skip
def test_arithmetic_is_ieee_as_in_numpy(op, twin):
    for point in product(ODD, repeat=len(op.partials)):
        with np.errstate(all="ignore"):
            right = twin(*map(np.float64, point))
        y = op(*ag.array(point))
        if op is not ops.pow or point[1] != 0.5:  # NumPy takes a square root there
            np.testing.assert_allclose(y.data, right, rtol=1e-14, err_msg=str(point))
        assert all(type(slope) is float for slope in y.slopes)


@pytest.mark.parametrize(
    ("f", "point", "value", "slopes"),
    [
        (lambda x: 10 - x, [3], 7, [-1]),
        (lambda x: 6 / x, [3], 2, [-2 / 3]),
        (lambda x: 2**x, [3], 8, [5.545177444479562]),
        (lambda x: x**0, [0], 1, [0]),
        (lambda x, y: x**y, [0, 2], 0, [0, 0]),
        (lambda x: x**2, [-3], 9, [-6]),
        (lambda x: x**3, [-2], -8, [12]),
        (lambda x: x**0.5, [-4], nan, [nan]),
        (lambda a, b: a / b, [1e-200, 1e-200], 1, [1e200, -1e200]),
        (lambda x: 1 / x, [0], inf, [-inf]),
        (lambda x: x / 0, [1], inf, [inf]),
        (ag.tanh, [400], 1, [0]),
        (ag.sigmoid, [-800], 0, [0]),
        (ag.exp, [710], inf, [inf]),
        (ag.tanh, [25], 1, [7.714999391855671e-22]),
        (ag.sigmoid, [45], 1, [2.8625185805493937e-20]),
        (lambda *z: ag.nn.cross_entropy(z, 1), [800, 0], 800, [1, -1]),
        (lambda *z: ag.nn.cross_entropy(z, 1), [1e16, 1e16], math.log(2), [0.5, -0.5]),
        (lambda *z: ag.nn.cross_entropy(z, [0, 1, 0]), [-inf, 0, 0], math.log(2), [0, -0.5, 0.5]),
        (lambda *z: ag.logsumexp(z), [1e16, 1e16], 1e16, [0.5, 0.5]),
        (lambda *z: ag.logsumexp(z), [0, -40], TINY, [1, TINY]),
        (lambda *z: ag.log_softmax(z)[1], [5, -35], -40, [-1, 1]),
        (lambda *z: ag.nn.cross_entropy(z, 0), [5, -35], TINY, [-TINY, TINY]),
        (lambda z: ag.nn.binary_cross_entropy_with_logits(z, 1), [40], TINY, [-TINY]),
        (
            lambda *t: ag.nn.cross_entropy([0, math.log(3)], t),
            [1, 0],
            math.log(4),
            [math.log(4), math.log(4 / 3)],
        ),
        (
            lambda *t: ag.nn.cross_entropy([1e16, 1e16], t),
            [0.5, 0.5],
            math.log(2),
            [math.log(2)] * 2,
        ),
        (
            lambda t: ag.nn.binary_cross_entropy_with_logits(2, t),
            [1],
            math.log1p(math.exp(-2)),
            [-2],
        ),
        (lambda *z: ag.softmax(z)[0], [-800, -800], 0.5, [0.25, -0.25]),
        (np.arcsinh, [0], 0, [1]),
        (np.arcsinh, [-1e200], -math.asinh(1e200), [1e-200]),
        (lambda *z: ag.logsumexp(z), [-inf, 3], 3, [0, 1]),
        (lambda *z: ag.softmax(z)[0], [1e16, 1e16], 0.5, [0.25, -0.25]),
        (lambda x: ag.where(x > 1, ag.sqrt(x), 3 * x), [-4], -12, [3]),
        (lambda x: ag.where(x > 1, 1.0, ag.where(x < 0, x, ag.log(x))), [-4], -4, [1]),
        (lambda x: 0 * ag.sqrt(x), [0], 0, [nan]),
        (ag.relu, [nan], nan, [nan]),
        (ag.leaky_relu, [nan], nan, [nan]),
        (lambda x: ag.maximum(0, x), [nan], nan, [nan]),
        (ag.log, [-1], nan, [nan]),
        (ag.log1p, [-2], nan, [nan]),
        (ag.softplus, [0], math.log(2), [0.5]),
        (ag.relu, [0], 0, [0]),
        (abs, [0], 0, [0]),
        (ag.hypot, [0, 0], 0, [0, 0]),
        (ag.maximum, [2, 2], 2, [0.5, 0.5]),
        (ag.minimum, [2, 2], 2, [0.5, 0.5]),
        (lambda x: ag.clip(x, 0, 1), [0], 0, [1]),
        (lambda x: ag.clip(x, 0, 1), [1], 1, [1]),
        (lambda x: x.leaky_relu(0.2), [-1], -0.2, [0.2]),
        (
            lambda a, b: ag.log(a) + a * b - ag.sin(b),
            [2, 5],
            11.652071455223084,
            [5.5, 1.7163378145367738],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:backward")
def test_hard_cases_in_both_backward_passes(f, point, value, slopes):
    xs = ag.array(point)
    y = f(*xs)
    y.backward()
    np.testing.assert_allclose([y.data, *xs.grad], [value, *slopes], rtol=1e-14)
    np.testing.assert_allclose(ag.gradients(y, xs).data, slopes, rtol=1e-14)


def test_reductions_make_one_node():
    xs = ag.array(np.arange(50))
    for y in (
        ag.sum(xs),
        ag.mean(xs),
        ag.logsumexp(xs),
        ag.dot(xs, np.ones(50)),
        xs @ xs,
        np.sum(xs),
    ):
        assert len(ag.topological_order(y)) == 51


def test_dot_with_constants_anywhere():
    a, b = ag.Value(2), ag.Value(3)
    y = ag.dot([a, 5, b], [7, b, a * 1]) + ag.dot([a, b], [11, a]) + ag.dot([a, b], [b, 13])
    y.backward()
    assert (y.data, a.grad, b.grad) == (35 + 28 + 45, 7 + 3 + 11 + 3 + 3, 5 + 2 + 2 + 2 + 13)


def test_numbers_and_arrays_give_their_like():
    assert type(ag.exp(np.float32(0))) is float
    assert ag.relu([[-1, 2]]).tolist() == [[0, 2]]
    assert ag.maximum(ag.array([1, 5]), [3, 3]).data.tolist() == [3, 5]
    assert ag.sum(ag.array([[1, 2], [3, 4]]), axis=0).data.tolist() == [4, 6]
    assert ag.sum(x * 2 for x in ag.array([1, 2])).data == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ag.exp("1"), "real number"),
        (lambda: ag.atan2(ag.Value(1)), "takes 2"),
        (lambda: ag.mean([]), "empty"),
        (lambda: ag.dot([1, 2], [1, 2, 3]), "2 and 3"),
        (lambda: ag.softmax(ag.Value(1)), "all the logits"),
        (lambda: ag.primitive("f", math.sin), "partial"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_primitive_is_ieee_too():
    root = ag.primitive("root", lambda x: x**0.5, lambda y, x: 0.5 / y)
    assert math.isnan(root(ag.Value(-1)).data)
    assert root(ag.Value(0)).slopes == (inf,)
