"""What a tape could not repeat is refused."""

import math

import numpy as np
import pytest

import autograd_mini as ag

DICE = np.random.default_rng(0)


def swallowed(x):
    try:
        return x if x > 0 else -x
    except TypeError:
        return x


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x * x if x > 0 else -3 * x,
        lambda x: max(x, 0),
        lambda x: sorted([x, 1])[0],
        lambda x: x.data * x,
        lambda x: x.item(),
        lambda x: [1, 2, 3][x],
        lambda x: np.arange(3)[x],
        lambda x: ag.array([1, 2])[ag.array([1, 3]) > x],
        lambda x: (x * x).backward() or x.grad,
        lambda x: (x * x).slopes[0],
        lambda x: x * np.random.default_rng().random(),
        lambda x: ag.Value(np.random.default_rng().random()) * x,
        lambda x: x * (np.random.rand() > 1e-9),
        lambda x: x * (DICE.random() > 1e-9),
        swallowed,
    ],
)
def test_what_could_go_stale_is_refused_at_the_users_line(f):
    with pytest.raises(ag.TraceError, match=r"ag\.where or ag\.maximum.*detach") as error:
        ag.jit(f)(2)
    assert f'test_refusals.py", line {f.__code__.co_firstlineno + 2 * (f is swallowed)}' in str(
        error.value
    )


def test_a_primitive_is_refused_by_name():
    with pytest.raises(ag.TraceError, match="primitive 'exp'"):
        ag.jit(ag.primitive("exp", math.sin, lambda y, x: y))(1)


@pytest.mark.parametrize("make", [ag.Value, lambda number: ag.array([number])])
def test_writing_data_is_refused(make):
    w = make(1.0)

    def f(x):
        w.data = 5
        return w * x

    with pytest.raises(ag.TraceError, match=r"writing \.data"):
        ag.jit(f)(2)
    assert w.data == 1


def test_weights_that_take_turns_are_refused():
    pair = [ag.Value(1), ag.Value(2)]

    def f(x):
        pair.reverse()
        return pair[0] * x + pair[1]

    with pytest.raises(ag.TraceError):
        ag.jit(f)(2)
