"""What a model holds is trained and stored, or refused. What a call creates is neither."""

import copy
import logging
import pickle
import re
import threading
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import autograd_mini as ag
from autograd_mini import Value, nn, optim
from autograd_mini.nn import holdings

X, Y = np.array([[0.0, 1], [1, 0], [1, 2]]), np.array([1.0, 2, 0])


def train(model, optimizer=None, **options):
    optimizer = optimizer or optim.SGD(model.parameters(), 0.05)
    return ag.fit(model, X, Y, optimizer=optimizer, loss=nn.mse_loss, rng=0, **options)


def reloaded(model, fresh, tmp_path):
    np.savez(tmp_path / "state.npz", **model.state_dict())
    with np.load(tmp_path / "state.npz") as state:
        fresh.load_state_dict(state)
    return fresh


class Line(nn.Module):
    def __init__(self, **attributes):
        self.w, self.b = ag.array([0.5, -0.5]), Value(0.1)
        for name, item in attributes.items():
            setattr(self, name, item)

    def forward(self, x):
        return self.w @ x + self.b


def test_a_number_assigned_to_a_weight_goes_into_it():
    model = Line()
    b, sgd = model.b, optim.SGD(model.parameters(), 0.1)
    model.b = 5.0
    assert model.b is b and model.state_dict()["b"] == 5
    with pytest.raises(TypeError, match=r"w\.data -= step"):
        model.b -= 1
    with pytest.raises(TypeError, match=r"w\.data -= step"):
        model.w = model.w - np.ones(2)
    train(model, sgd)
    assert model.b is b and b.data < 5


@pytest.mark.parametrize("jit", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "slip",
    [
        "model.layers[0].weight = ag.array(np.zeros((2, 2)))",
        "model.layers[1] = nn.Linear(2, 1)",
        "model.layers[1] = spare",
        "model.layers.append(nn.Linear(1, 1))",
    ],
)
def test_weights_that_the_optimizer_never_saw_are_refused(slip, jit):
    model, spare = nn.MLP([2, 2, 1], rng=0), nn.Linear(2, 1)
    sgd = optim.SGD(model.parameters(), 0.1)
    exec(slip, globals() | {"model": model, "spare": spare})
    before = model.state_dict()
    with pytest.raises(ValueError, match="make the optimizer again"):
        train(model, sgd, jit=jit)
    np.testing.assert_equal(model.state_dict(), before)
    train(model, jit=jit)


def test_a_layer_replaced_between_epochs_is_refused():
    model = nn.MLP([2, 2, 1], rng=0)
    with pytest.raises(ValueError, match="make the optimizer again"):
        train(model, epochs=2, on_epoch=lambda _: model.layers.append(nn.Linear(1, 1)))


def test_freezing_and_weights_outside_the_model_still_work():
    model, scale = nn.MLP([2, 2, 1], rng=0), Value(1)
    pair = copy.deepcopy((optim.SGD([*model.layers[1].parameters(), scale], 0.1), scale, model))
    sgd, scale, model = pair
    first = model.layers[0].weight.data.copy()
    ag.fit(model, X, Y, optimizer=sgd, loss=lambda z, t: nn.mse_loss(z * scale, t))
    assert (model.layers[0].weight.data == first).all() and scale.data != 1


def test_a_weight_computed_from_another_is_refused_if_the_loss_uses_it():
    model = Line()
    model.b = model.w[0] * model.w[1]
    with pytest.raises(ValueError, match="b was computed from the weights before training"):
        train(model)


@dataclass(frozen=True)
class Frozen:
    layer: nn.Linear
    gain: float


@dataclass(slots=True)
class Slotted:
    layer: nn.Linear
    gain: float


class Plain:
    def __init__(self, layer, gain):
        self.layer, self.gain = layer, gain


@pytest.mark.parametrize("record", [Frozen, Slotted, Plain, SimpleNamespace])
def test_a_layer_inside_a_record_is_trained_and_stored(record, tmp_path):
    class Model(Line):
        def forward(self, x):
            return self.parts.layer(x) * self.parts.gain + self.b

    model = Model(parts=record(layer=nn.Linear(2, 1, rng=0), gain=0.5))
    before, older_file = model.state_dict(), Line().state_dict()
    train(model)
    assert (model.parts.layer.weight.data != before["parts.layer.weight"]).all()
    twin = reloaded(model, Model(parts=record(layer=nn.Linear(2, 1), gain=3.0)), tmp_path)
    assert (twin.predict(X) == model.predict(X)).all()
    with pytest.warns(RuntimeWarning, match="lacks 2 weights, such as parts.layer.weight"):
        twin.load_state_dict(older_file)
    with pytest.raises(ValueError, match=r"missing \['parts.layer.bias"):
        twin.load_state_dict({k: v for k, v in before.items() if k != "parts.layer.bias"})


@pytest.mark.parametrize("snapshot", [lambda w: w.copy(), np.copy, copy.copy, copy.deepcopy])
def test_a_copy_of_the_weights_stays_put(snapshot):
    model = Line()
    best, leaves = snapshot(model.w), model.parameters()
    train(model)
    assert best.data.tolist() == [0.5, -0.5] != model.w.data.tolist()
    model.w[:] = best.data
    model.w = model.w.copy()
    model.other = model.w.copy()
    assert model.w.data.tolist() == [0.5, -0.5] and len({*leaves, *model.parameters()}) == 5


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.random(2), lambda rng: rng.random(2) > 0.5, lambda rng: rng.random(),
        lambda rng: rng.integers(9, size=2), lambda rng: rng.random(2).tolist(),
        lambda rng: tuple(rng.random(2).tolist()), lambda rng: np.float32(rng.random()),
        lambda rng: pd.Series(rng.random(2)),
    ],
)  # fmt: skip
def test_fixed_numbers_are_stored_but_not_trained(make, tmp_path):
    class Masked(Line):
        def forward(self, x):
            return super().forward(x * np.asarray(self.nest["in"][0]) * np.asarray(self.mask))

    def model(seed):
        rng = np.random.default_rng(seed)
        return Masked(mask=make(rng), nest={"in": (make(rng), "text")})

    first, second = model(1), model(2)
    mine = second.mask
    assert len(first.parameters()) == 3 and (first.predict(X) != second.predict(X)).any()
    assert (reloaded(first, second, tmp_path).predict(X) == first.predict(X)).all()
    assert type(second.mask) is type(first.mask) and np.all(mine == model(2).mask)
    assert np.asarray(second.mask).dtype == np.asarray(first.mask).dtype


class Centred(Line):
    def forward(self, x):
        if self.learning:
            self.count += 1
            self.mean = x if self.mean is None else self.mean + (x - self.mean) / self.count
        return super().forward(x - self.mean)


@pytest.mark.parametrize("start", [None, 0.0, np.zeros(2)])
def test_a_running_mean_is_stored(start, tmp_path):
    model = Centred(mean=start, count=0, learning=True)
    train(model)
    model.learning = False
    twin = reloaded(model, Centred(mean=start, count=0, learning=True), tmp_path)
    np.testing.assert_allclose(twin.mean, X.mean(axis=0))
    assert (twin.predict(X) == model.predict(X)).all() and twin.count == 3


def test_a_bad_row_also_restores_a_running_mean():
    model = Centred(mean=np.zeros(2), count=0, learning=True)
    with pytest.raises(ValueError, match="row 1"):
        ag.fit(model, X, [[1], [1, 2], [1]], optimizer=optim.SGD(model.parameters(), 0.1),
               loss=nn.mse_loss, shuffle=False)  # fmt: skip
    assert not model.mean.any() and model.count == 0


def test_restoring_the_best_weights_keeps_a_log_and_does_not_nest():
    model = Line(losses=[], best=None)
    for loss in 3.0, 2.0:
        model.best = model.state_dict()
        model.losses.append(loss)
    model.load_state_dict(model.best)
    assert model.losses == [3, 2] and list(model.best) == ["w", "b", "losses"]


class Keeping(Line):
    def forward(self, x):
        y = super().forward(x)
        self.x, self.y, self.h, self.copy = x, y, y.detach(), ag.array(x)
        self.cache["x"] = x
        self.states.append((y, y.detach()))
        self.log += [1.0]
        self.more += [y.detach()]
        return y


def test_what_forward_keeps_is_neither_trained_nor_stored():
    model, mine = Keeping(x=None, cache={"x": None}, states=[], log=[], more=[]), ag.array([7, 8])
    keys = list(model.state_dict())
    for _ in range(2):
        model(mine)
        assert model.x is mine and len(model.parameters()) == 3
    model.predict(X)
    train(model)
    mine[0] = Value(9)  # it has not been locked
    assert mine.data.tolist() == [9, 8] and list(model.state_dict()) == keys
    twin = pickle.loads(pickle.dumps(model))
    assert len(twin.parameters()) == 3 and twin.y.data == model.y.data and len(twin.states) == 8
    assert model.states[0][0].op is not None and list(twin.state_dict()) == keys
    Keeping(x=None, cache={"x": None}, states=[], log=[], more=[]).load_state_dict(
        model.state_dict()
    )
    model.load_state_dict(model.state_dict() | {"x": [1, 2], "states.0.1": 1})  # as in format 1


def test_a_state_that_is_carried_over_is_stored_but_not_trained(tmp_path):
    class Stateful(Line):
        def forward(self, x):
            y = super().forward(x) + self.h[0]
            self.h = ag.array([y]).detach()
            return y

    model = Stateful(h=ag.array([0]))
    train(model)
    twin = reloaded(model, Stateful(h=ag.array([0])), tmp_path)
    assert len(model.parameters()) == 3 and (twin.predict(X) == model.predict(X)).all()


class Lazy(Line):
    def forward(self, x):
        if not hasattr(self, "gain"):
            self.gain = Value(1)
        return self.gain * super().forward(x)


class LazyTable(Line):
    def forward(self, x):
        return self.table.setdefault(x[0] > 0, Value(1)) * super().forward(x)


class LazyLayer(Line):
    def forward(self, x):
        if getattr(self, "layer", None) is None:
            self.layer = nn.Linear(len(x), 1, rng=0)
        return self.layer(x) + self.b


@pytest.mark.parametrize("use", [partial(train, epochs=2), lambda model: [model(x) for x in X]])
@pytest.mark.parametrize(
    "make", [Lazy, lambda: LazyTable(table={}), LazyLayer, partial(LazyLayer, layer=None)]
)
def test_weights_made_by_a_call_are_refused(make, use):
    with pytest.raises(TypeError, match="make weights in __init__"):
        use(make())


@pytest.mark.parametrize("make", [Lazy, LazyLayer])
def test_forward_makes_no_weights_when_it_is_run_directly(make):
    with pytest.raises(TypeError, match=r"make weights in __init__.*model\(x\)"):
        make().forward(X[0])


def test_what_is_assigned_from_outside_counts_even_after_a_call():
    model = Lazy()
    model(X[0])
    model.gain, model.seen = Value(2), 7
    train(model)
    assert model.gain.data != 2 and list(model.state_dict()) == ["w", "b", "gain", "seen"]


def test_weights_beside_what_a_call_changes_stay_weights():
    class Counting(Line):
        def forward(self, x):
            self.parts["calls"] += 1
            self.parts["x"], self.current = x, self.parts["layer"]
            return self.parts["gain"] * self.current(x)

    model = Counting(parts={"calls": 0, "gain": Value(1), "layer": nn.Linear(2, 1)})
    weights, keys = set(model.parameters()), list(model.state_dict())
    train(model)
    assert set(model.parameters()) == weights and model.state_dict()["parts.calls"] == 3
    for twin in model, copy.deepcopy(model):
        assert list(twin.state_dict()) == keys and len(twin.parameters()) == 7


class Nesting(Line):
    def forward(self, x):
        self.window.append(float(x[1]))
        y = super().forward(x) - np.mean(self.window)
        self.notes.x, self.mask, self.table = x, self.w > 0, y * pd.Series(x)
        self.logs["outputs"].append(y.detach())
        return y


def test_calls_that_write_deep_inside_change_no_key(tmp_path):
    def make():
        return Nesting(window=deque(maxlen=3), notes=SimpleNamespace(), logs={"outputs": []})

    model = make()
    train(model)
    assert list(model.state_dict()) == list(make().state_dict()) and len(model.parameters()) == 3
    twins = reloaded(model, make(), tmp_path), pickle.loads(pickle.dumps(model))
    outputs = model.predict(X)
    assert all((twin.predict(X) == outputs).all() for twin in twins)
    model.load_state_dict({"w": [0, 0], "b": 0, "window.0": 7.0, "window.1": 8.0})  # format 2
    assert model.window == deque([7, 8]) and model.window.maxlen == 3


def test_a_bad_row_also_restores_a_window():
    model = Nesting(window=deque([5.0], 3), notes=SimpleNamespace(), logs={"outputs": []})
    with pytest.raises(ValueError, match="row 1"):
        ag.fit(model, X, [[1], [1, 2], [1]], optimizer=optim.SGD(model.parameters(), 0.1),
               loss=nn.mse_loss, shuffle=False)  # fmt: skip
    assert model.window == deque([5]) and model.logs == {"outputs": []}


def test_a_models_own_loss_is_a_call():
    class Scored(Line):
        def loss(self, x, y):
            self.error = (self(x) - y).data
            return (self(x) - y) ** 2

    model = Scored()
    ag.fit(model, X, Y, optimizer=optim.SGD(model.parameters(), 0.1))
    assert list(model.state_dict()) == ["w", "b"]


def test_forward_is_not_wrapped_and_sees_its_attributes():
    def forward(self, x):
        self.last, before = x, dict(vars(self))
        return before

    kind = type("Looking", (Line,), {"forward": forward})
    model = kind()
    model(X[0])
    assert kind.forward is forward and "last" in model(X[1])


def test_an_activation_may_have_weights():
    layer = nn.Linear(2, 1, bias=False, activation=nn.Neuron(1))
    assert list(layer.state_dict()) == ["activations.0.weight", "activations.0.bias", "weight"]


def test_a_frozendict_is_trained_and_stored(tmp_path):
    def make(k):
        line, parts = (
            "self.parts['log'].append(self.b.detach())",
            {"k": k, "log": [], "v": Value(k)},
        )
        return Masking(line=line, gains=[1], parts=frozendict(parts))

    train(model := make(1))
    twin = reloaded(model, make(2), tmp_path)
    assert repr(twin.parts) == repr(model.parts) and len(twin.parameters()) == 4


def test_ints_bools_and_none_are_stored(tmp_path):
    twin = reloaded(
        Line(n=3, on=True, shape=(2, 5), cap=None),
        Line(n=0, on=False, shape=(0, 0), cap=1.5),
        tmp_path,
    )
    assert repr((twin.n, twin.on, twin.shape, twin.cap)) == "(3, True, (2, 5), None)"


def test_settings_that_cannot_be_written_load_if_they_agree():
    model = Line(settings=MappingProxyType({"width": 1000, "on": True, "cap": None}), scales=[5])
    model.load_state_dict(model.state_dict() | Line(scales=None).state_dict())
    assert model.scales is None


@pytest.mark.parametrize("stored", [[1, 2], [5, 5, 1, 1], 5.0])
def test_a_list_of_another_length_does_not_load(stored):
    model = Line(scales=[5, 5, 5])
    with pytest.raises(ValueError, match=r"scales.*not \(3,\)"):
        model.load_state_dict(Line(scales=stored).state_dict())
    model.load_state_dict(Line(scales=[1, 2, 3]).state_dict())
    assert model.scales == [1, 2, 3]


@pytest.mark.parametrize("names", [["a", "b"], [0, 1]])
def test_the_columns_are_stored(names, tmp_path):
    model, frame = Line(), pd.DataFrame(X, columns=names)
    ag.fit(model, frame, Y, optimizer=optim.SGD(model.parameters(), 0.1), loss=nn.mse_loss)
    twin = reloaded(model, Line(), tmp_path)
    assert (twin.predict(frame) == model.predict(frame)).all()
    with pytest.raises(ValueError, match=re.escape(f"write X[{names}]")):
        twin.predict(frame[names[::-1]])


@pytest.mark.parametrize(
    "make",
    [
        lambda: Keeping(cache={}, states=[], log=[], more=[]),
        lambda: Masking(line="self.s['b'].append(self.b * 2)", s=defaultdict(list), gains=[1]),
    ],
)
def test_work_does_not_grow_with_what_is_kept(make, monkeypatch):
    model, visits, kind_of = make(), [], holdings.kind_of
    monkeypatch.setattr(holdings, "kind_of", lambda item: visits.append(1) or kind_of(item))
    counts = []
    for _ in range(2):
        model.predict(np.ones((100, 2)))
        visits.clear()
        model(X[0])
        model.zero_grad()
        counts.append(len(visits))
    assert counts[0] == counts[1] < 100


@pytest.mark.parametrize(
    "call",
    [lambda: nn.MLP([150528, 256, 10]), lambda: nn.MLP([1000] * 50),
     lambda: nn.Linear(10**6, 10**6), lambda: ag.array(np.broadcast_to(0.0, (10**9,)))],
)  # fmt: skip
def test_an_absurd_size_is_refused(call):
    with pytest.raises(ValueError, match="limit is 5,000,000"):
        call()


def test_a_fixed_array_of_another_shape_does_not_load():
    model = Line(mask=np.ones(2))
    with pytest.raises(ValueError, match=r"\(3,\), not \(2,\)"):
        model.load_state_dict(model.state_dict() | {"w": [9, 9], "mask": np.ones(3)})
    assert model.w.data.tolist() == [0.5, -0.5]


def test_a_copied_models_weights_are_locked_at_once():
    twin = copy.deepcopy(Line())
    with pytest.raises(TypeError, match=r"w\.data -= step"):
        twin.w[0] -= 1
    with pytest.raises(ValueError, match=r"w\.data -= step"):
        np.put(twin.w, 0, 1)


def test_what_a_call_creates_is_not_stored_but_loads_from_format_2():
    class Remembering(Line):
        def forward(self, x):
            self.mean = (self.mean + x) / 2 if hasattr(self, "mean") else x
            return super().forward(x - self.mean)

    model = Remembering()
    model.predict(X)
    assert list(model.state_dict()) == ["w", "b"]
    model.load_state_dict(model.state_dict() | {"mean": np.array([7.0, 8])})
    assert model.mean.tolist() == [7, 8]


@pytest.mark.parametrize(
    ("start", "step"),
    [
        ([0.0, 0.0], lambda h, x, y: [ag.tanh(h[1] + y).detach(), h[0] + x[0]]),
        (None, lambda h, x, y: (x, x * 2)),
        ([], lambda h, x, y: [*h[-1:], x]),
        (deque(maxlen=2), lambda h, x, y: deque([*h, x], 2)),
    ],
)
def test_state_in_a_list_or_tuple_is_stored(start, step, tmp_path):
    class Carrying(Line):
        def forward(self, x):
            self.h = step(self.h, x, self.b)
            return super().forward(x)

    model = Carrying(h=copy.copy(start))
    for x in X:
        model(x)
    saved, numbers = model.state_dict(), ag.array(list(model.h)).data.tolist()
    twin = reloaded(model, Carrying(h=copy.copy(start)), tmp_path)
    assert ag.array(list(twin.h)).data.tolist() == numbers
    assert start is None or type(twin.h) is type(start)
    model(X[0])
    kinds = list(map(type, model.h))
    model.load_state_dict(saved)
    assert ag.array(list(model.h)).data.tolist() == numbers and list(map(type, model.h)) == kinds


class Tallying(Line):
    def forward(self, x):
        self.parts["calls"] += 1
        return self.parts["gain"] * super().forward(x)


@pytest.mark.parametrize("calls_between", [0, 1])
def test_weights_may_be_added_and_replaced_where_calls_write(calls_between):
    model = Tallying(parts={"calls": 0, "gain": Value(1)})
    model(X[0])
    model.parts |= {"head": nn.Linear(1, 1), "gain": (gain := Value(2)), "offset": 0}
    for _ in range(calls_between):
        model(X[0])
    train(model)
    assert len(model.parameters()) == 6 and gain.data != 2
    assert list(model.state_dict())[2:] == [
        f"parts.{key}" for key in ("calls", "gain", "head.weight", "head.bias", "offset")
    ]


def test_a_log_that_only_training_writes_holds_no_weights():
    class Logging(Line):
        def forward(self, x):
            if self.training:
                self.logs["b"].append(self.b.detach())
            return super().forward(x)

    model = Logging(logs={"b": []})
    model.predict(X)
    train(model)
    assert len(model.parameters()) == 3 and list(model.state_dict()) == ["w", "b", "logs.b"]


def test_a_plain_object_may_keep_its_layers_in_a_list():
    model = Line(block=Plain([ag.relu, nn.Linear(2, 1)], 0.5))
    model.sgd = optim.SGD(model.parameters(), 0.1)
    assert len(model.sgd.params) == 6
    assert list(model.state_dict())[2:] == [
        "block.layer.1.weight",
        "block.layer.1.bias",
        "block.gain",
    ]


@pytest.mark.parametrize("use", [nn.Module.named_weights, nn.Module.state_dict])
def test_two_weights_cannot_share_a_path(use):
    with pytest.raises(ValueError, match=r"both table\.1"):
        use(Line(table={1: Value(1), "1": Value(2)}))


@pytest.mark.parametrize(
    "item", [[3, 0.5, True], [2**70 + 1], pd.DataFrame({"n": [1], "share": [0.5]})]
)
def test_numbers_that_already_agree_stay_as_they_are(item, tmp_path):
    assert reloaded(Line(item=item), Line(item=item), tmp_path).item is item


def test_a_shared_array_stays_shared_if_it_was_saved_so():
    zeros = np.zeros(2)
    model = Line(a=zeros, c=zeros, d=zeros)
    model.load_state_dict(Line(a=np.ones(2), c=np.ones(2), d=-np.ones(2)).state_dict())
    assert model.a is model.c and (model.a.tolist(), model.d.tolist()) == ([1, 1], [-1, -1])


def test_nothing_is_loaded_if_a_place_cannot_be_written():
    model = Line(gain=1.0, settings=MappingProxyType({"rate": 1.0}))
    with pytest.raises(TypeError):
        model.load_state_dict(Line(gain=2.0, settings={"rate": 2.0}).state_dict())
    assert model.gain == 1


def test_a_call_may_remember_another_model():
    class Student(Line):
        def forward(self, x, teacher):
            self.teacher = teacher
            return super().forward(x) - teacher(x)

    model = Student()
    model(X[0], Line())
    assert len(model.parameters()) == 3 and list(model.state_dict()) == ["w", "b"]


def test_a_call_may_point_at_a_frozen_weight():
    class Pointing(Line):
        def forward(self, x):
            self.current = self.b
            return self.w @ x + self.current

    model = Pointing(current=None)
    train(model, optim.SGD([model.w], 0.05))
    assert model.b.data == 0.1 and model.w.data[0] != 0.5


def test_weights_that_a_call_reorders_stay_weights():
    class Turns(nn.Module):
        def __init__(self):
            self.pair = [ag.Value(1), ag.Value(2)]

        def forward(self, x):
            self.pair.reverse()
            return self.pair[0] * x

    model = Turns()
    before = set(model.parameters())
    assert model(1.0).data == 2 and set(model.parameters()) == before


class PlainNeuron:
    """As in micrograd, but with no base class."""

    def __init__(self, rng):
        self.w = [Value(x) for x in rng.normal(size=2)]

    def __call__(self, x):
        return ag.dot(self.w, x)


class PlainLayer:
    __slots__ = ("neurons",)

    def __init__(self, rng):
        self.neurons = [PlainNeuron(rng) for _ in range(2)]

    def __call__(self, x):
        return ag.sum([neuron(x) for neuron in self.neurons])


def test_weights_count_at_any_depth_in_plain_objects(tmp_path):
    def make(seed):
        return nn.Sequential(PlainLayer(np.random.default_rng(seed)), nn.Linear(1, 1, rng=0))

    model, before = make(0), make(0).state_dict()
    train(model)
    assert len(model.parameters()) == 6
    assert all((numbers != before[key]).all() for key, numbers in model.state_dict().items())
    assert (reloaded(model, make(1), tmp_path).predict(X) == model.predict(X)).all()
    with pytest.warns(RuntimeWarning, match="lacks 4 weights"):  # as format 3 did
        model.load_state_dict({k: x for k, x in before.items() if "neurons" not in k})
    with pytest.raises(ValueError, match=r"missing \['layers.0.neurons.1.w.0"):
        model.load_state_dict({k: x for k, x in before.items() if "neurons.1" not in k})


def test_linked_plain_objects_count_once():
    neurons = [PlainNeuron(np.random.default_rng(0)) for _ in range(30)]
    for neuron in neurons:
        neuron.others = neurons[:]
    model = Line(first=neurons[0], again=neurons[0])
    state = model.state_dict()
    assert len(model.parameters()) == 63 and len(state) == 62
    model.load_state_dict(state | {"again.w.0": state["first.w.0"]})  # as format 3 had it


def test_the_search_stops_at_other_packages_objects():
    logger, handler = logging.Logger("of the model"), logging.NullHandler()
    handler.session = {"another model": Line()}
    logger.addHandler(handler)
    model = Line(
        logger=logger, rng=np.random.default_rng(), lock=threading.Lock(), np=np, kind=Line
    )
    assert list(model.state_dict()) == ["w", "b"]


class Masking(Line):
    def forward(self, x):
        exec(self.line)
        return super().forward(x) * self.gains[0]


@pytest.mark.parametrize(
    "line",
    [
        "self.w = self.w * [1, 0]",
        "self.w = self.w / np.linalg.norm(self.w)",
        "self.b *= 2",
        "self.w = self.w * self.b",
    ],
)
def test_a_call_cannot_replace_a_weight_by_a_function_of_itself(line):
    model = Masking(line=line, gains=[Value(1)])
    with pytest.raises(TypeError, match="use a local variable"):
        model(X[0])
    assert len(model.parameters()) == 4


def test_fit_refuses_a_weight_in_a_list_that_a_call_buries_in_new_nodes():
    model = Masking(line="self.gains[0] = self.gains[0] * 2", gains=[Value(1)])
    for _ in range(2):
        with pytest.raises(TypeError, match="use a local variable"):
            train(model)


def test_a_recurrent_state_may_start_as_values():
    model = Masking(line="self.h = ag.tanh(self.h * self.b)", h=ag.array([1, 2]), gains=[1])
    model(X[0]), model(X[0])
    np.testing.assert_allclose(model.state_dict()["h"], np.tanh(np.tanh([0.1, 0.2]) * 0.1))
    train(Masking(line=model.line, h=ag.array([1, 2]), gains=[1]))


@pytest.mark.parametrize("start", [np.zeros(2), [0.0, 0.0]])
def test_state_of_the_wrong_shape_does_not_load_after_a_call(start):
    model = Centred(mean=start, count=0, learning=True)
    model(X[0])
    with pytest.raises(ValueError, match=r"\(3,\), not \(2,\)"):
        model.load_state_dict(model.state_dict() | {"mean": np.ones(3)})


@pytest.mark.parametrize("start", [None, np.zeros((0, 2)), np.zeros((1, 2))])
def test_state_that_calls_resize_loads_in_any_shape(start):
    line = "self.seen = np.vstack([x] if self.seen is None else [self.seen, x])"
    model = Masking(line=line, seen=start, gains=[1])
    model(X[0])
    earlier = model.state_dict()
    model(X[1])
    model.load_state_dict(earlier)
    np.testing.assert_equal(model.seen, earlier["seen"])


@pytest.mark.parametrize(
    ("start", "line"),
    [
        (None, "self.s = {'mean': x / 3, 'n': 1, 'unit': 'µm', 'gap': None, 'cap': np.inf}"),
        (None, "self.s = [x, (x[:1] * self.b, [self.b * 2])]"),
        ([], "self.s.append({'x': x > 0})"),
        (None, "self.s = SimpleNamespace(h=x, n=1)"),
        (None, "self.s = [frozendict(n=1)]"),
        ({}, "self.s[int(x[0]), 'a'] = deque([x[1].item()], 3)"),
        (defaultdict(float), "self.s[int(x[0])] += x[1].item()"),
    ],
)
def test_state_that_makes_no_array_is_stored(start, line, tmp_path):
    model, twin = (Masking(line=line, s=copy.copy(start), gains=[1]) for _ in range(2))
    keys = list(model.state_dict())
    model.predict(X)
    assert list(model.state_dict()) == keys and len(model.parameters()) == 3
    assert repr(reloaded(model, twin, tmp_path).s) == repr(model.s) != repr(start)


def test_a_bad_row_also_restores_a_dict():
    model = Masking(line="self.s[x[0]] = 1", s={}, gains=[1])
    with pytest.raises(ValueError, match="row 1"):
        ag.fit(model, X, [[1], [1, 2], [1]], optimizer=optim.SGD(model.parameters(), 0.1),
               loss=nn.mse_loss, shuffle=False)  # fmt: skip
    assert model.s == {}


class Dense:
    """As in makemore: a plain class that keeps its input, its output and a running mean."""

    def __init__(self, seed):
        self.w, self.mean = ag.array(np.random.default_rng(seed).normal(size=(2, 2))), np.zeros(2)

    def __call__(self, x):
        self.x, self.out = ag.array(x), self.w @ x
        self.mean = 0.9 * self.mean + 0.1 * self.out.data
        return self.out


def test_a_list_of_plain_layers_with_state_can_be_edited_stored_and_copied(tmp_path):
    model = nn.Sequential(Dense(0), Dense(1), np.sum)
    train(model)
    model.layers.insert(1, ag.tanh)
    model.layers[2:3] = [Dense(2), model.layers[2]]
    train(model)
    fresh = nn.Sequential(Dense(3), ag.tanh, Dense(2), Dense(5), np.sum)
    assert (model.layers[2].w.data != fresh.layers[2].w.data).all()
    for twin in reloaded(model, fresh, tmp_path), copy.deepcopy(model), copy.copy(model):
        np.testing.assert_equal(twin.state_dict(), model.state_dict())
        assert len(twin.parameters()) == 12 and len(twin.state_dict()) == 6
        assert twin.layers[0].mean.all()


def test_a_list_that_calls_write_to_may_be_shifted_from_outside():
    model = Masking(line="self.gains.append(self.b.detach())", gains=[gain := Value(1)])
    model.predict(X)
    model.gains.insert(0, other := Value(2))
    del model.gains[2]
    model.predict(X)
    assert model.parameters()[3:] == [other, gain]


@pytest.mark.parametrize("when", ["not self.training", "x[1] == 2"])
def test_a_rare_write_deep_inside_is_seen(when):
    line = f"if {when}: self.maps['a'].append(self.b.detach())"
    model = Masking(line=line, gains=[1], maps={"a": []})
    keys = list(model.state_dict())
    train(model), model.predict(X)
    assert model.maps["a"] and len(model.parameters()) == 3 and list(model.state_dict()) == keys


def test_a_call_may_list_the_weights_and_use_a_childs_methods():
    child = Keeping(cache={}, states=[], log=[], more=[])
    line = "self.child.forward(x); self.count = len(self.parameters())"
    model = Masking(line=line, gains=[1], child=child)
    model.predict(X)
    assert model.count == len(model.parameters()) == 6 and len(child.parameters()) == 3


def test_a_long_container_is_watched_for_what_calls_add():
    model = Masking(line="self.gains.append(self.b.detach())", gains=list(ag.array(np.ones(300))))
    model.predict(X)
    model.gains.append(Value(1))
    assert len(model.parameters()) == 304


@pytest.mark.parametrize(
    ("start", "line"), [(None, "self.s = ag.array(x), ag.array(x)"), ([], "self.s += [(3, 0.5)]")]
)
def test_state_keeps_its_types_and_is_no_weight_after_loading(start, line, tmp_path):
    model, twin = (Masking(line=line, s=copy.copy(start), gains=[1]) for _ in range(2))
    model(X[0])
    assert repr(reloaded(model, twin, tmp_path).s) == repr(model.s)
    assert len(twin.parameters()) == 3 and list(twin.state_dict()) == list(model.state_dict())


class Meter:
    def __init__(self, values):
        self.values, self.count = values, 1


def test_helpers_that_a_model_keeps_are_no_part_of_it():
    model = Line()
    model.own_optimizer, model.meter = Meter(model.parameters()), Meter([Value(3)])
    model.fast = ag.jit(abs)
    model.history = train(other := Line())
    assert model.history.model is other and list(model.state_dict()) == ["w", "b"]
    model.load_state_dict(model.state_dict() | {"history.loss": [1.0]})  # format 3


def test_a_pair_of_states_is_restored_into_the_model_that_made_it():
    line = "self.s = (self.b * x).detach(), (self.s[0] + self.s[1] + x).detach()"
    model = Masking(line=line, s=(np.zeros(2), ag.array([0, 0]).detach()), gains=[1])
    model(X[1])
    saved = model.state_dict()
    model(X[2])
    model.load_state_dict(saved)
    np.testing.assert_equal(model.state_dict(), saved)


@pytest.mark.parametrize(
    ("start", "line"), [(None, "self.s = x, x[:1]"), (Counter(), "self.s[int(x[0])] += 1")]
)
def test_state_is_reset_by_a_file_from_before_any_call(start, line):
    model = Masking(line=line, s=copy.copy(start), gains=[1])
    saved = model.state_dict()
    model(X[0])
    model.load_state_dict(saved)
    assert repr(model.s) == repr(start)


def test_state_of_two_shapes_loads_in_turn():
    model = Line(s=None)
    for n in 2, 3:
        model.load_state_dict(Line(s=np.ones(n)).state_dict())
        assert len(model.s) == n


def test_layers_may_be_run_by_hand_after_training():
    model = nn.Sequential(Dense(0), Dense(1), np.sum)
    train(model)
    keys = list(model.state_dict())
    model.forward(X[0])
    twin = copy.deepcopy(model)
    assert list(twin.state_dict()) == keys and len(twin.parameters()) == 8


def test_a_number_in_a_copied_layer_may_become_a_weight():
    model = nn.Sequential(Dense(0), np.sum)
    model.layers[0].gain = 0.5
    model(X[0])
    twin = pickle.loads(pickle.dumps(model))
    twin.layers[0].gain = Value(1)
    assert len(twin.parameters()) == 5


@pytest.mark.parametrize("rows", [3, 300])
def test_a_log_stays_one_place_whoever_edits_it(rows, tmp_path):
    model, twin = (Masking(line="self.s.append(x)", s=[], gains=[1]) for _ in range(2))
    model.predict(np.ones((rows, 2)))
    model.s.pop(0)
    model(X[0])
    model.s.append({"epoch": 1})
    np.testing.assert_equal(reloaded(model, twin, tmp_path).s, model.s)
    model.s.append(nn.Linear(1, 1))
    assert len(model.parameters()) == 5


def test_a_copy_never_splits_what_two_modules_share():
    model = nn.Sequential(dense := Dense(0), nn.Sequential(dense), np.sum)
    model(X[0])
    with pytest.raises(TypeError, match="two modules share a Dense"):
        copy.deepcopy(model)
    dense.x, dense.out = None, dense.out.detach()
    twin = copy.deepcopy(model)
    assert twin.layers[0] is twin.layers[1].layers[0]


@pytest.mark.parametrize("start", [[], [np.zeros(2)], deque([np.zeros(2)], 3)])
def test_a_cache_of_arrays_is_one_place(start, tmp_path):
    model, twin = (Masking(line="self.s.append(x)", s=copy.copy(start), gains=[1]) for _ in "ab")
    model.predict(X)
    model.s = copy.copy(model.s)
    model.predict(-X)
    assert repr(reloaded(model, twin, tmp_path).s) == repr(model.s)


def test_a_list_of_arrays_loads_from_format_3_and_keeps_its_later_items():
    model = Line(s=[np.zeros(2), np.zeros(2)])
    model.load_state_dict({"w": [0, 0], "b": 0, "s.0": X[0], "s.1": X[1]})
    saved = model.state_dict()
    model.s.append(X[2])
    model.load_state_dict(saved)
    np.testing.assert_equal(model.s, list(X))


def test_state_that_a_bad_row_restores_is_no_weight():
    model = Masking(line="self.s = ag.array(x)", s=None, gains=[1])
    model(X[2])
    with pytest.raises(ValueError, match="row 1"):
        ag.fit(model, X, [[1], [1, 2], [1]], optimizer=optim.SGD(model.parameters(), 0.1),
               loss=nn.mse_loss, shuffle=False)  # fmt: skip
    assert model.s.data.tolist() == [1, 2] and len(model.parameters()) == 3


def test_a_call_may_keep_a_container_that_holds_itself():
    model = Masking(line="self.s = {'x': x}; self.s['parent'] = self.s", gains=[1])
    assert model.predict(X).shape == (3,) and len(model.parameters()) == 3
