import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import autograd_mini as ag
from autograd_mini import Value, nn


def test_mlp_is_matrix_algebra_on_its_state():
    model = nn.MLP([3, 4, 2], [ag.tanh, ag.relu, None, lambda v: v * v], ag.sigmoid, rng=1)
    w1, b1, w2, b2 = model.state_dict().values()
    x = np.array([0.5, -1, 2])
    u = w1 @ x + b1
    right = 1 / (1 + np.exp(-(w2 @ [np.tanh(u[0]), max(u[1], 0), u[2], u[3] ** 2] + b2)))
    for form in (
        x,
        list(x),
        tuple(x),
        x[:, None],
        np.float32(x),
        pd.Series(x, list("abc")),
        ag.array(x),
    ):
        np.testing.assert_allclose(model(form).data, right, rtol=1e-14)
    assert [p.data for p in model.parameters()] == [*w1.flat, *b1, *w2.flat, *b2]


def test_the_stored_format(tmp_path):
    stored = {
        "layers.0.weight": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], "layers.0.bias": [0.0, 1.0, 0.0],
        "layers.1.weight": [[1.0, 0.0, -1.0]], "layers.1.bias": [0.5],
    }  # fmt: skip
    np.savez(tmp_path / "weights.npz", **stored)
    for model in nn.MLP([2, 3, 1], None), ag.SquaredErrorNetwork([2, 3, 1], None, None):
        with np.load(tmp_path / "weights.npz") as state:
            model.load_state_dict(state)
        assert model([1, 1]).data.tolist() == [-7.5]
        assert {key: value.tolist() for key, value in model.state_dict().items()} == stored
    assert list(nn.Neuron(2).state_dict()) == ["weight", "bias"]
    assert list(nn.Sequential(nn.Linear(1, 1, bias=False)).state_dict()) == ["layers.0.weight"]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"layers.1.bias": None}, r"missing \['layers.1.bias"), ({"x": 1}, r"unexpected \['x"),
     ({"layers.1.weight": np.ones((3, 1))}, r"\(3, 1\), not \(1, 3\)"),
     ({"layers.1.bias": [np.nan]}, "NaN"), ({"layers.1.bias": ["a"]}, "real number")],
)  # fmt: skip
def test_a_bad_state_changes_nothing(change, message):
    model = nn.MLP([2, 3, 1], rng=0)
    before, state = model.state_dict(), nn.MLP([2, 3, 1], rng=1).state_dict() | change
    with pytest.raises((TypeError, ValueError), match=message):
        model.load_state_dict({key: value for key, value in state.items() if value is not None})
    np.testing.assert_equal(model.state_dict(), before)


def test_parameters_are_found_everywhere_and_once():
    class Bag(nn.Module):
        def __init__(self):
            self.a = Value(1)
            self.more = [self.a, {"b": (Value(2),)}, ag.array([3, 4]), nn.Linear(1, 1)]
            self.more[-1].parent = self
            self.cached, self.text = self.a * 2, "words"

    bag = Bag()
    assert [p.data for p in bag.parameters()][:4] == [1, 2, 3, 4] and len(bag.parameters()) == 6
    assert list(bag.state_dict()) == [
        "a",
        "more.0",
        "more.1.b.0",
        "more.2",
        "more.3.weight",
        "more.3.bias",
    ]
    with pytest.raises(ValueError, match="tied"):
        bag.load_state_dict(bag.state_dict() | {"a": 5})
    with pytest.raises(TypeError, match="set"):
        bag.lost = {Value(1)}


@pytest.mark.parametrize(
    "clone", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_weights_stay_the_same_values_however_they_are_written(clone):
    net = clone(ag.SquaredErrorNetwork([2, 2, 1], Value.tanh))
    layer, before = net.layers[1], list(map(id, net.parameters()))
    layer.weight = np.array([[1.0, 2.0]])
    net.w_jk[0, 0] = 3
    net.w_jk.data -= np.ones((2, 1))
    layer.weight.data *= 2
    for slip in "net.w_jk += 1", "net.w_jk[0, 0] += 1", "layer.weight *= 2":
        with pytest.raises(TypeError, match=r"w\.data -= step"):
            exec(slip)
    assert layer.weight.data.tolist() == [[4, 2]] and list(map(id, net.parameters())) == before
    assert ag.verify(net, ag.array([1, 2]), ag.array([1])).ok


def test_a_computed_weight_is_refused():
    layer = nn.Linear(2, 1)
    layer.scale = ag.array([1, 2]) * 0.01
    with pytest.raises(TypeError, match="scale is the result of an op"):
        layer.parameters()


def test_layers_add_and_chain():
    Wx, Wh = nn.Linear(2, 1, rng=0), nn.Linear(1, 1, rng=1)
    assert (Wx([1, 2]) + Wh(0.5)).shape == (1,)
    chain = nn.Sequential(Wx, ag.tanh, Wh)
    assert chain([1, 2]).data == Wh(np.tanh(Wx([1, 2]).data)).data
    assert isinstance(nn.Neuron(2)([1, 2]), Value)


def test_weights_are_seeded_and_scaled_by_fan_in():
    weights = nn.Linear(400, 20, rng=0).weight.data
    assert weights.std() == pytest.approx(1 / 20, rel=0.03)
    assert (weights == nn.Linear(400, 20, rng=np.random.default_rng(0)).weight.data).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.Linear(3, 1)([1, 2]), "3 inputs, but x has 2"),
        (lambda: nn.Linear(3, 1)([1, 2, 3, 4]), "3 inputs, but x has 4"),
        (lambda: nn.Linear(4, 1)(np.ones((2, 2))), "one vector"),
        (lambda: nn.MLP([3]), "sizes"),
        (lambda: nn.Dropout(0.5, True), "seed"),
        (lambda: nn.MLP([3, 0, 1]), "at least 1"),
        (lambda: nn.MLP([3, 2, 1], "relu"), "function"),
        (lambda: nn.MLP([3, 2, 1], [ag.relu]), "1 functions for a layer of 2"),
        (lambda: nn.MLP([1, 2], output_activation=ag.softmax)([1]), "all the logits"),
        (lambda: nn.MLP([2, 1]).predict([[1, 2], [1, np.nan]]), "row 1"),
        (lambda: nn.mse_loss(ag.array([1, 2]), 1), "width 1.*width 2"),
        (lambda: nn.binary_cross_entropy_with_logits(Value(0), -1), "between 0 and 1"),
        (lambda: nn.binary_cross_entropy_with_logits(Value(0), 2), "between 0 and 1"),
        (lambda: nn.mse_loss(pd.Series([1, 2]), pd.Series([1, 2])[::-1]), "target.loc"),
        (lambda: nn.Sequential(nn.Linear(1, 2), logsumexp).predict([1]), r"ag\.logsumexp"),
        (lambda: nn.cross_entropy([1, 2], "cat"), r"np\.unique"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_losses():
    z, t = np.array([0.5, -1, 2]), np.array([0.2, 0.0, 0.8])
    p, q = np.exp(z) / np.exp(z).sum(), 1 / (1 + np.exp(-z))
    assert nn.mse_loss(z, t[:, None]) == pytest.approx(np.mean((z - t) ** 2))
    assert nn.cross_entropy(z, np.float32(t)) == pytest.approx(-t @ np.log(p))
    assert nn.cross_entropy(z, [2]) == nn.cross_entropy(z, 2.0) == pytest.approx(-np.log(p[2]))
    binary = nn.binary_cross_entropy_with_logits
    assert binary(z, t) == pytest.approx(-np.mean(t * np.log(q) + (1 - t) * np.log(1 - q)))
    assert nn.cross_entropy(ag.array([-np.inf, 1, 1]), Value(1)).data == np.log(2)
    assert binary(Value(np.inf), 1).data == binary(Value(-np.inf), Value(0)).data == 0
    assert ag.value_and_grad(binary)(-800.0, 1) == (800, -1)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_model_and_its_optimizer_are_copied_together(clone):
    net = ag.SquaredErrorNetwork([2, 2, 1], ag.tanh, rng=0)
    pairs = [(net, ag.optim.Adam(net.parameters(), 0.1))]
    ag.fit(net, [[1, 2]], [1], optimizer=pairs[0][1])
    pairs.append(clone(pairs[0]))
    for model, optimizer in pairs:
        ag.fit(model, [[1, 0]], [0], optimizer=optimizer)
    np.testing.assert_equal(pairs[1][0].state_dict(), net.state_dict())
    assert pairs[1][0].layers[0].activations[0] is ag.tanh and pairs[1][1].steps == 2


def test_an_embedding_gives_rows_of_its_weight():
    table = nn.Embedding(4, 2, rng=0)
    assert (table(2).data == table.weight.data[2]).all() and table([]).shape == (0, 2)
    np.sum(table(np.uint8([[1, 3], [1, 1]]))).backward()
    assert table.weight.grad[:, 0].tolist() == [0, 3, 0, 1]
    for bad in 4, -1, [0, 4], 1.0, True, "a", ag.Value(1):
        with pytest.raises((IndexError, TypeError), match=r"from 0 to 3|integers"):
            table(bad)


def test_dropout_keeps_the_mean_and_follows_the_mode():
    dropout, x = nn.Dropout(0.25, rng=0), ag.array(np.ones(4000))
    y = dropout(x)
    np.sum(y).backward()
    assert set(y.data) == {0, 4 / 3} and (x.grad == y.data).all()
    assert y.data.mean() == pytest.approx(1, abs=0.03) and (dropout(x).data != y.data).any()
    assert (dropout.eval()(x).data == 1).all() and not dropout.state_dict()
    with pytest.raises(ValueError, match="from 0 to 1"):
        nn.Dropout(1.5)


@pytest.mark.parametrize("seed", [None, 0])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_cloned_dropouts_are_independent_and_a_copied_model_resumes_alike(clone, seed):
    block = nn.Sequential(nn.Dropout(rng=seed))
    model, ones = nn.Sequential(block), np.ones(2000)
    model.layers += [clone(block), clone(block)]
    for _ in range(2):
        twin = clone(model)
        found = model(ones)
        assert found.mean() < 1.5 and (twin(ones) == found).all()  # 4 if they drop alike


def with_clones_in_closures():
    one = nn.Dropout(rng=0)
    other = copy.deepcopy(one)
    return nn.Sequential(nn.Linear(1, 200, rng=0), lambda h: one(h), lambda h: other(h))


def test_cloned_dropouts_in_closures_are_independent():
    assert np.mean(with_clones_in_closures()(1.0).data != 0) == pytest.approx(1 / 4, abs=0.1)


@pytest.mark.slow
def test_cloned_dropouts_in_closures_compile():
    def losses(jit):
        model = with_clones_in_closures()
        options = {"optimizer": ag.optim.SGD(model.parameters(), 0.1), "loss": nn.mse_loss}
        return ag.fit(model, [1, 2], np.ones((2, 200)), epochs=9, rng=0, jit=jit, **options).loss

    np.testing.assert_allclose(losses("strict"), losses(False))
    model, compiled = with_clones_in_closures(), ag.jit(with_clones_in_closures(), strict=True)
    for x in range(9):
        np.testing.assert_allclose(compiled(x + 0.5), model(x + 0.5).data)


@pytest.mark.parametrize("jit", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_dropout_in_a_closure_follows_the_model(jit):
    first, dropout = nn.Linear(1, 4, rng=0), nn.Dropout(1)
    model = nn.Sequential(first, lambda h: dropout(h))
    np.testing.assert_allclose(model.predict([1, 2], jit=jit), first.predict([1, 2]))
    assert model.eval()(1).data.all() and not model.train()(1).data.any() and dropout.training


def test_a_dropout_that_the_model_holds_may_be_left_on():
    dropout = nn.Dropout(1)
    model = nn.Sequential(nn.Sequential(lambda h: dropout(h)))
    model.dropout = dropout
    model.eval().dropout.train()
    assert model(1.0) == 0


@pytest.mark.parametrize("jit", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_fit_trains_and_predict_evaluates_and_both_leave_the_mode(jit):
    model = nn.Sequential(nn.Linear(1, 1, rng=0), dropout := nn.Dropout(1))
    sgd = ag.optim.SGD(model.parameters(), 0.1)
    assert model.eval() is model and not dropout.training
    assert ag.fit(model, [1], [2], optimizer=sgd, loss=nn.mse_loss, jit=jit).loss == [4]
    assert not dropout.training
    dropout.train()
    assert model.predict([1], jit=jit) != 0 and dropout.training and not model.training
    assert list(model.state_dict()) == ["layers.0.weight", "layers.0.bias"]
