"""Where plain numbers act otherwise than a tape's floats, even after a thousand ordinary calls."""

import math

import numpy as np
import pandas as pd
import pytest
from comparing import agrees, compare, trains_alike

import autograd_mini as ag
from autograd_mini import nn, optim

RAMP = np.arange(1.0, 7)
MANY = range(1, 1001)


def test_a_gap():
    calls = [(np.array([x, 3.0]),) for x in [*MANY, math.nan, math.inf, 1]]
    assert agrees(lambda x: np.nansum(x) / pd.notna(x).sum(), calls) == 1
    assert agrees(lambda x: 1.0 * (x[0] > 0), calls[1000:]) == 1


def capped(divide):
    def f(a, b):
        try:
            return min(divide(a, b), 100)
        except ZeroDivisionError:
            return 0

    return f


@pytest.mark.parametrize(
    "divide",
    [
        lambda a, b: a / b,
        lambda a, b: a // b,
        lambda a, b: a * b**-1,
        lambda a, b: ag.where(b > 0, a + 1 % b, 200),
        lambda a, b: a / ag.grad(lambda v: v * v / 2)(b),
    ],
)
@pytest.mark.parametrize("kind", [int, float])
def test_a_division_of_plain_numbers_by_zero(divide, kind):
    agrees(capped(divide), [(300 + x, kind(1)) for x in MANY] + [(3, kind(0))] * 2)


def test_a_division_of_values_by_zero_stays_on_the_tape(kernel_only):
    assert agrees(ag.grad(lambda x: ag.where(x > 0, 1 / x, x)), zip([1.0, 0.0, 2.0])) == 1


def test_a_division_by_zero_in_a_loss():
    def loss(z, t):
        return z[0] * capped(lambda a, b: a / b)(300, ag.relu(t))

    def make():
        return (model := nn.Linear(1, 1, rng=0)), optim.SGD(model.parameters(), 1e-5)

    trains_alike(make, np.ones(1001), [1.0] * 1000 + [0.0], None, loss=loss, shuffle=False)


def half_in(make):
    def f(k):
        y = make(k)
        y[0] = k[0] + 0.5 * k[1]
        return y

    return f


@pytest.mark.parametrize(
    "make",
    [
        np.zeros_like,
        np.copy,
        lambda k: np.full_like(k, 7),
        lambda k: 2 * k + 1,
        lambda k: np.concatenate([[0], k]),
        lambda k: np.argsort(k / 2, stable=True),
        lambda k: (k / 2).astype(int),
        lambda k: np.zeros(2, int),
    ],
)
def test_a_write_to_an_integer_array(make):
    agrees(half_in(make), [(np.array([x, 0]),) for x in MANY] + [(np.array([1, 1]),)], ...)


@pytest.mark.parametrize(
    ("f", "ordinary", "odd"),
    [
        (lambda n: n % 7, 10, 2**60 + 3),
        (lambda n: n // 3, 10, 10**400),
        (lambda n: n * 2654435761 * 40503 % 1009, 1, 9991),
        (lambda n: n * n + 1 - n * n, 1, 2**30),
        (lambda n: n * n, np.array([1]), np.array([2**40])),
        (lambda n: n - 128, np.uint8([200]), np.uint8([3])),
        (lambda n: n @ n, np.int8([1, 2]), np.int8([100, 100])),
        (lambda n: 2**n, 1, -1),
        (lambda x: int(x) > 0, 1.0, math.inf),
        (lambda x: np.arctan2(x.astype(int), -1), np.array([1.5]), np.array([-0.5])),
        (lambda x: (x[0] > 0) + (x[1] > 0), np.array([1.0, -99]), np.array([1.0, 1])),
    ],
)
def test_integers_and_truths(f, ordinary, odd):
    assert agrees(f, [(ordinary + x % 9,) for x in MANY] + [(odd,), (ordinary,)], ...) > 0


@pytest.mark.parametrize(
    "code",
    [
        "(x > 1000) is True",
        "{'1001': 7}.get(str(x), 1)",
        "WEIGHT_OF.get(x, 1)",
        "{1001: 7}.get(x, 1)",
        "{0.5: 7}.get(abs(x - 1001.5), 1)",
        "{1001: 2 * x + 1}.get(x, 1)",
        "{-1: 7}.get(1000 - x, 1)",
        "FROZEN.get(x, 1)",
        "{k: 7 for k in (0.25, 0.5)}.get(abs(x - 1001.5), 1)",
        "dict(zip([0.5], [7])).get(abs(x - 1001.5), 1)",
        "x in {1001, 1002}",
        "x in CHOSEN",
        "len({x, 1001})",
        "len(set([x, 1001]))",
        "len(dict.fromkeys([x, 1001]))",
    ],
)
def test_text_and_identity(code):
    names = {"WEIGHT_OF": {1001: 3}, "CHOSEN": {1001}, "FROZEN": frozendict({1001: 3})}
    f = eval(f"lambda x: {code}", names)
    agrees(f, zip([*MANY, 1001]), "runs eagerly")


@pytest.mark.parametrize(
    ("code", "ordinary", "odd"),
    [
        ("{x.argmax(): x.max()}", lambda i: np.array([i, 0.0]), np.array([0.0, 1])),
        ("x[1].get(x[0], 1.0)", lambda i: (i, {-3: 10.0}), (-3, {-3: 10.0})),
        ("SERIES.get(x, 1.0)", int, -3),
        ("dict(zip([70], [5.0])).get(x, 1.0)", lambda i: i % 10, 70),
        ("len({k: 1 for k in x})", lambda i: [i % 9, 10], [10, 10]),
        ("(x > 0.1).sum()", lambda i: np.float32([i, 1]), np.float32([0.1, 1])),
        ("1 * pd.isna(np.log(x)).sum()", lambda i: np.array([i, 1.0]), np.array([-1.0, 1])),
        ("filled(np.array([x[0], 0]), x[1])", lambda i: (i, 1.0), (1, 0.5)),
        ("filled(np.where(x > 1, 1, 0), x[0])", lambda i: np.ones(2) * i, np.ones(2) / 2),
    ],
)
def test_other_ways_to_single_out_an_input(code, ordinary, odd):
    def filled(y, x):
        y[1] = x
        return y.sum()

    names = {"SERIES": pd.Series({-3: 5.0}), "np": np, "pd": pd, "filled": filled}
    agrees(eval(f"lambda x: {code}", names), zip([*map(ordinary, MANY), odd]), ...)


@pytest.mark.parametrize("weight", ["dict(zip([1], [5])).get(y, 1)", "{'1': 5}.get(str(y), 1)"])
def test_a_rare_label_as_a_key_in_a_loss(weight):
    loss = eval(f"lambda z, y: {weight} * nn.cross_entropy(z, y)")

    def make():
        return (model := nn.Linear(1, 2, rng=0)), optim.SGD(model.parameters(), 0.01)

    trains_alike(make, np.ones(1001), [0] * 999 + [1, 0], "eagerly", loss=loss, shuffle=False)


def test_a_dict_that_is_only_indexed_compiles(kernel_only):
    layers = {1: 2.0, 2: 3.0}
    agrees(lambda x: layers[1] * x + layers[2], zip([1.0, 2.0]))


def test_a_write_to_a_table_after_a_row_was_looked_up():
    def f(X):
        X = X.copy()
        best = X[np.argmin(X[:, 0])]
        X[1:] += 1
        return best.sum()

    calls = [(np.array([[x, 1.0], [2, 3]]),) for x in [*(-n for n in MANY), 5]]
    agrees(f, calls, r"looks up a row.*X\[np.argmin")


def scaled_column(x, i):
    table = np.outer(x, x)
    table[:, i] *= x[0]
    return table


def added_to_row(x, i):
    table = np.outer(x, x)
    table[i] += x
    return table


def smoothed(x, i):
    target = np.eye(2)[i]
    target += x
    return target


@pytest.mark.parametrize("f", [scaled_column, added_to_row, smoothed])
def test_a_write_at_an_index(f):
    agrees(f, [(np.ones(2), 0), (RAMP[2:4], 0), (RAMP[2:4], 1)], "runs eagerly")


def test_a_write_to_one_element_takes_one_tape(kernel_only):
    def f(x, i):
        x = x.copy()
        x[i] += 1
        return x

    assert agrees(f, [(RAMP, i) for i in range(-6, 6)]) == 1


def test_a_write_through_a_row_runs_eagerly():
    def f(x, i):
        table = np.zeros((2, 2)) * x
        table[i][0] += x
        return table

    agrees(f, [(0.0, 0), (3.0, 1)], r"looks up a row.*table\[i\]\[0\]")


def test_an_index_error_that_is_caught(kernel_only):
    def f(i):
        try:
            return ag.array(RAMP)[i].detach() * 1
        except IndexError:
            return -1

    compiled = ag.jit(f)
    assert [compiled(i) for i in (9, 2, 9, -7)] == [-1, 3, -1, -1]


@pytest.mark.parametrize(
    "f",
    [
        lambda x, i: np.log(ag.relu(x))[i],
        lambda x, i: np.sqrt((x[1] - x) ** 2)[i],
        lambda x, i: ag.where(x > 0, np.sqrt(x)[0 * i + np.arange(3)], x).sum(),
    ],
)
@pytest.mark.parametrize("derivative", [ag.grad, ag.hessian])
def test_an_infinite_slope_that_no_lookup_reads(f, derivative, kernel_only):
    assert agrees(derivative(f), [(np.array([1.0, -1, 2]), i) for i in (0, 2, 0)]) == 1


@pytest.mark.parametrize("batch", [1, 16])
def test_training_on_the_log_of_a_masked_softmax(batch):
    def loss(z, y):
        return -np.log(ag.softmax(z + np.array([0, 0, -np.inf])))[y]

    X, Y = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20) % 2
    compare(nn.Linear(2, 3, rng=0), X, Y, lambda params: optim.Adam(params, 0.01), loss, batch)
