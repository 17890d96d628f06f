"""Where a traced integer could act otherwise than a plain one."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from comparing import compare

import autograd_mini as ag
from autograd_mini import nn, optim
from autograd_mini.compiler.tracing import ways

RAMP = np.arange(1.0, 7)


def agrees(f, calls):
    compiled = ag.jit(f)
    for arguments in calls:
        np.testing.assert_allclose(compiled(*arguments), f(*arguments), rtol=1e-13)
    return repr(compiled).count("for shapes")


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


@pytest.mark.parametrize(("f", "tapes"), [(scaled_column, 2), (added_to_row, 1), (smoothed, 1)])
def test_a_write_at_an_index(f, tapes, kernel_only):
    assert agrees(f, [(np.ones(2), 0), (RAMP[2:4], 0), (RAMP[2:4], 1)]) == tapes


def test_a_write_through_a_row_runs_eagerly():
    def f(x, i):
        table = np.zeros((2, 2))
        table[i][0] += x
        return table

    with pytest.warns(RuntimeWarning, match=r"(?s)through a row.*table\[i\]\[0\]"):
        agrees(f, [(0.0, 0), (3.0, 1)])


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
    assert agrees(derivative(f), [(np.array([1.0, -1, 2]), i) for i in (0, 2)]) == 1


@pytest.mark.parametrize("batch", [1, 16])
def test_training_on_the_log_of_a_masked_softmax(batch):
    def loss(z, y):
        return -np.log(ag.softmax(z + np.array([0, 0, -np.inf])))[y]

    X, Y = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20) % 2
    compare(nn.Linear(2, 3, rng=0), X, Y, lambda params: optim.Adam(params, 0.01), loss, batch)


def test_a_computed_fraction_is_a_key(kernel_only):
    agrees(lambda x: {0.5: 7}.get(abs(x), 1), [(0.3,), (-0.5,)])


def test_an_integer_is_finite_and_never_minus_zero():
    agrees(lambda x: np.arctan2(int(x), -1), [(1.5,), (-0.5,)])
    compiled = ag.jit(lambda x: int(x) > 0)
    assert compiled(1.5)
    with pytest.raises(OverflowError):
        compiled(math.inf)


def test_a_count_brings_in_no_stand_ins(monkeypatch, kernel_only):
    monkeypatch.setattr(ways, "standing_in", lambda _: pytest.fail("they cost time, to no end"))
    agrees(lambda x, n: sum(x[:n]) * len(range(n)), [(RAMP, 2), (RAMP, 3)])


def test_another_thread_gets_plain_results_and_keeps_its_tapes():
    def slow(x):
        return math.sin(RAMP[int(x)] * np.e) + (time.sleep(0.1) or 0)

    compiled = ag.jit(lambda x: x * RAMP)
    compiled(1.0)
    (call,) = compiled._calls.values()
    machine = call.family.machine
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(ag.jit(slow), 1.5)
        while type(RAMP).__name__ == "ndarray":
            assert not job.done()
            time.sleep(0.001)
        results = np.array([1.0]), np.eye(2), 2 * RAMP, RAMP[1:]
        assert {type(x) for x in results} == {np.ndarray}
        assert issubclass(bool, int) and type(len(results)) in {int}
        compiled(2.0)
    assert call.family.machine is machine


@pytest.mark.parametrize("divide", [lambda n: n % 7, lambda n: n // 3])
def test_an_argument_that_a_float_has_rounded_is_not_divided(divide):
    f = ag.jit(divide)
    assert f(10) == divide(10)
    with pytest.warns(RuntimeWarning), pytest.raises(ag.TraceError, match=r"2\*\*53"):
        f(2**60 + 3)
    assert f(11) == divide(11)


@pytest.mark.parametrize("kind", [int, np.atleast_1d])
def test_a_hash_that_outgrows_a_float_runs_eagerly(kind):
    def hashed(n):
        return n * 2654435761 * 40503 % 1009

    f = ag.jit(hashed)
    assert f(kind(1)) == hashed(kind(1))
    with pytest.warns(RuntimeWarning, match=r"2\*\*53"):
        assert f(kind(9991)) == hashed(kind(9991))
