"""What a tape could not repeat is refused, and everything is left as it was."""

import itertools
import math
import pickle
import random
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import nn, optim
from autograd_mini.compiler.tracing.snapshot import Snapshot


def swallowed(x):
    try:
        return x.data
    except TypeError:
        return x


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x.data * x,
        lambda x: x.item(),
        lambda x: float(f"{x:.1f}"),
        lambda x: (x * x).backward() or x.grad,
        lambda x: (x * x).slopes[0],
        lambda x: math.gamma(x),
        lambda x: np.abs(np.fft.fft(x * np.ones(2))),
        lambda x: x & 1,
        lambda x: x * (np.random.default_rng().random() > 1e-9),
        lambda x: x * (np.random.RandomState().rand() > 1e-9),
        lambda x: x * (random.Random().random() > 1e-9),
        swallowed,
    ],
)
def test_leaving_the_graph_is_refused_at_the_users_line(f):
    line = f.__code__.co_firstlineno + 2 * (f is swallowed)
    with pytest.raises(ag.TraceError, match=f'test_refusals.py", line {line}'):
        ag.jit(f)(2)


def test_a_result_that_could_hide_values_is_refused():
    with pytest.raises(ag.TraceError, match="must return numbers and arrays"):
        ag.jit(lambda x: SimpleNamespace(y=2 * x))(1)


def test_a_primitive_on_floats_is_refused_by_name():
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


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, random.Random])
@pytest.mark.parametrize(
    "hide",
    [
        lambda rng: lambda: rng.random(),
        lambda rng: lambda rng=rng: rng.random(),
        lambda rng: rng.random,
        lambda rng: partial(lambda box: box[0]["rng"].random(), ({"rng": rng},)),
        lambda rng: (lambda cfg: lambda: cfg.rng.random())(SimpleNamespace(rng=rng)),
        lambda rng: np.random.rand,
        lambda rng: lambda: random.random(),
    ],
)
def test_a_generator_is_found_wherever_it_is(make, hide):
    draw = hide(rng := make(0))
    before = pickle.dumps((rng, np.random.get_state(), random.getstate()))
    with pytest.raises(ag.TraceError, match=r"draws from.*nn\.Dropout"):
        ag.jit(lambda x: x * (draw() > 1e-9))(2)
    assert pickle.dumps((rng, np.random.get_state(), random.getstate())) == before


def test_a_seeded_generator_that_is_made_on_the_spot_is_a_constant(kernel_only):
    f = ag.jit(lambda x: x * np.random.default_rng(0).random())
    assert f(1) == f(2) / 2 == np.random.default_rng(0).random()


class Stateful(nn.Module):
    def __init__(self, change):
        self.w, self.change = ag.Value(1), change
        self.n, self.mean, self.log, self.counts = 0, 0.0, [], np.zeros(1)
        self.pair, self.ticks = [ag.Value(1), ag.Value(2)], itertools.count()

    def forward(self, x):
        return self.w * x * self.change(self, x)


def count(self, x):
    self.n += 1
    return self.n > 20


def count_in_place(self, x):
    self.counts += 1
    return self.counts[0] > 20


def average(self, x):
    self.mean = 0.9 * self.mean + 0.1 * (self.w * x).detach()
    return self.mean


def remember(self, x):
    last, self.mean = self.mean, x
    return last


def take_turns(self, x):
    self.pair.reverse()
    return self.pair[0] + 2 * self.pair[1]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (count, "model.n"), (count_in_place, "model.counts"), (average, "model.mean"),
        (remember, "model.mean"), (take_turns, "model.pair"),
        (lambda self, x: self.log.append(1) or len(self.log) > 20, "model.log"),
        (lambda self, x: next(self.ticks) > 20, "model.ticks"),
    ],
)  # fmt: skip
def test_state_that_the_function_changes_is_named(change, name):
    model = Stateful(change)
    sgd, before, pair = optim.SGD([model.w], 0.1), model.state_dict(), list(model.pair)
    with pytest.raises(ag.TraceError, match=f"changes {name} from call to call"):
        ag.fit(model, [1, 2], [1, 2], optimizer=sgd, loss=nn.mse_loss, jit=True)
    with pytest.raises(ag.TraceError, match=name):
        model.predict([1, 2], jit=True)
    np.testing.assert_equal(model.state_dict(), before)
    assert (model.n, model.log, next(model.ticks)) == (0, [], 0) and model.pair[0] is pair[0]


def first_of(items):
    for item in items:
        return item


@pytest.mark.parametrize(
    "hide",
    [
        lambda ticks: lambda: first_of(ticks),
        lambda ticks: lambda: sum(itertools.islice(ticks, 1)),
        lambda ticks: lambda box=[ticks]: dict(zip("k", box[0]))["k"],
        lambda ticks: partial(first_of, ticks),
        lambda ticks: (lambda cfg: lambda: first_of(cfg.ticks))(SimpleNamespace(ticks=ticks)),
    ],
)
def test_an_iterator_is_refused_before_anything_is_drawn(hide):
    draw = hide(ticks := (n // 5 for n in itertools.count()))
    with pytest.raises(ag.TraceError, match="from call to call"):
        ag.jit(lambda x: x * draw())(2)
    assert list(itertools.islice(ticks, 6)) == [0, 0, 0, 0, 0, 1]


def test_an_iterator_that_no_code_mentions_is_no_obstacle(kernel_only):
    cfg = SimpleNamespace(k=3, unused=itertools.count())
    assert ag.jit(lambda x: sum(cfg.k * x for _ in range(2)))(2) == 12


def test_a_global_counter_and_an_optimizers_step_are_refused():
    w, names = ag.Value(1), {"__name__": "script", "n": 0}
    sgd, w.grad = optim.SGD([w], 0.1), 1.0
    exec("def f(x):\n global n\n n += 1\n return x * (n > 20)", names)
    for f in names["f"], lambda x: sgd.step() or w * x:
        with pytest.raises(ag.TraceError, match="from call to call"):
            ag.jit(f)(2)
    assert (names["n"], w.data, sgd.steps) == (0, 1, 0)


class Decaying(optim.SGD):
    def zero_grad(self):
        self.lr *= 0.5


class Stepping(optim.SGD):
    def step(self):
        pass


def with_rule(rule):
    return type("Own", (optim.Optimizer,), {"rule": rule, "calls": 0})


def counting(self, w, g, moments, lr, t):
    self.calls += 1
    return w - lr * g * (self.calls > 20), moments


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Decaying, "own zero_grad"),
        (Stepping, "own step"),
        (with_rule(lambda _, w, g, m, lr, t: (w - g / np.linalg.norm(g), m)), "on its own"),
        (with_rule(lambda _, w, g, m, lr, t: (w - g / len(g), m)), "on its own"),
        (with_rule(lambda _, w, g, m, lr, t: (w - (g if t > 5 else 0), m)), "np.where"),
        (with_rule(lambda self, w, g, m, lr, t: (w - g * self.steps, m)), "use its arguments"),
        (with_rule(counting), "optimizer.calls"),
    ],
)
def test_optimizers_that_are_more_than_a_rule(kind, message):
    model = nn.Linear(2, 1)
    before, optimizer = model.state_dict(), kind(model.parameters(), 0.1)
    with pytest.raises(ag.TraceError, match=message):
        ag.fit(model, [[1, 2]], [1], optimizer=optimizer, loss=nn.mse_loss, jit=True)
    np.testing.assert_equal(model.state_dict(), before)


def test_losses_that_read_what_training_changes():
    model = nn.Linear(1, 1)
    w, sgd, leaf = model.bias[0], optim.SGD(model.parameters(), 0.1), ag.Value(1)
    outside = w * 2  # the same tape, with a leaf in its place, must not excuse this
    ag.fit(model, [1], [1], optimizer=sgd, loss=lambda z, t: z + leaf, jit=True)
    for loss, message in [
        (lambda z, t: z + outside, "before training"),
        (lambda z, t: z * min(sgd.steps, 9), r"optimizer\.steps"),
        (lambda z, t: z * w.grad, r"\.grad"),
    ]:
        with pytest.raises(ag.TraceError, match=message):
            ag.fit(model, [1, 2], [1, 2], optimizer=sgd, loss=loss, jit=True)


def test_an_interrupt_while_things_are_put_back():
    class Interrupted(dict):
        def clear(self):
            super().clear()
            if interrupts:
                raise interrupts.pop()

    interrupts, settings = [], Interrupted(lr=1)
    before = Snapshot({"settings": settings})
    settings["lr"] = 2
    interrupts.append(KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        before.restore()
    assert settings == {"lr": 1}
