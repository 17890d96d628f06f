"""`fit`, eager and compiled alike."""

import pickle
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from processes import python

import autograd_mini as ag
from autograd_mini import nn, optim

X = np.array([[0.0, 1], [1, 0], [1, 1], [2, 0], [0, 3]])
LABELS = np.array([0, 1, 2, 1, 0])


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.slow)], ids=["eager", "jit"])
def fit(request):
    return partial(ag.fit, jit=request.param)


def network():
    net = ag.SigmoidSoftmaxNetwork([2, 3, 3], rng=0)
    return net, optim.SGD(net.parameters(), 0.1, momentum=0.5)


def test_it_descends_the_batch_mean_with_a_short_last_batch(fit):
    model = nn.Linear(2, 1, bias=False, rng=0)
    w, losses = model.weight.data[0].copy(), []
    for rows in slice(0, 3), slice(3, 5):
        errors = X[rows] @ w - LABELS[rows]
        losses += list(errors**2)
        w -= 0.1 * 2 * errors @ X[rows] / len(errors)
    sgd = optim.SGD(model.parameters(), 0.1)
    history = fit(model, X, LABELS, optimizer=sgd, loss=nn.mse_loss, batch_size=3, shuffle=False)
    np.testing.assert_allclose([*model.weight.data[0], *history.loss], [*w, np.mean(losses)])


@pytest.mark.parametrize(
    ("inputs", "labels"),
    [
        (X.tolist(), LABELS[:, None]),
        (np.uint8(X), np.float32(LABELS)),
        (np.asfortranarray(X), np.eye(3, dtype=bool)[LABELS]),
        (pd.DataFrame(X, index=[9, 7, 5, 3, 1]).convert_dtypes(), pd.Series(LABELS, list("abcde"))),
        (np.float32(X), pd.get_dummies(LABELS)),
    ],
)
def test_data_as_users_bring_it(fit, inputs, labels):
    losses = []
    for data in (X, LABELS), (inputs, labels):
        net, sgd = network()
        losses.append(fit(net, *data, optimizer=sgd, epochs=2, rng=0).loss)
    np.testing.assert_allclose(*losses, rtol=1e-13)


def spoiled(rows, last):
    return [*np.asarray(rows).tolist()[:-1], last]


@pytest.mark.parametrize(
    ("inputs", "labels", "message"),
    [
        (np.ones((5, 3)), LABELS, "2 inputs, but x has 3"),
        (X, np.eye(4)[LABELS], "4 entries.*3 classes"),
        (X, LABELS[:4], "5 rows, but Y has 4"),
        ([], [], "X is empty"),
        (X, None, "Y must be"),
        (spoiled(X, [1, np.nan]), LABELS, "row 4 of X holds nan"),
        (spoiled(X, [1, None]), LABELS, "row 4 of X holds None"),
        (spoiled(X, [1, "3"]), LABELS, "row 4 of X holds the text '3'"),
        (np.ma.masked_equal(X, 3), LABELS, "row 4 of X"),
        (X, spoiled(LABELS, -1), "row 4.*0 to 2, not -1"),
        (X, spoiled(LABELS, 0.5), "row 4.*not 0.5"),
        (X, spoiled(LABELS, 3), r"row 4.*np\.unique"),
        (X, list("abcab"), r"np\.unique"),
        (X, spoiled(np.eye(3)[LABELS], [1, 1, 0]), "row 4.*sum to 1"),
        (X, spoiled(np.eye(3)[LABELS], [2, -1, 0]), "row 4.*non-negative"),
    ],
)
def test_bad_data_changes_nothing(fit, inputs, labels, message):
    net, sgd = network()
    before = net.state_dict()
    with pytest.raises((TypeError, ValueError), match=message):
        fit(net, inputs, labels, optimizer=sgd, shuffle=False)
    np.testing.assert_equal(net.state_dict(), before)
    assert sgd.steps == 0 and not sgd.moments.any()


@pytest.mark.filterwarnings("ignore:.*eagerly:RuntimeWarning")
def test_bad_arguments(fit):
    net, sgd = network()
    with pytest.raises(ValueError, match="earlier model"):
        fit(network()[0], X, LABELS, optimizer=sgd)
    with pytest.raises(ValueError, match="batch_size"):
        fit(net, X, LABELS, optimizer=sgd, batch_size=0)
    with pytest.raises(ValueError, match="one number"):
        fit(net, X, LABELS, optimizer=sgd, loss=lambda z, t: z - t)
    with pytest.raises(TypeError, match=r"\.data"):
        fit(net, X, LABELS, optimizer=sgd, loss=lambda z, t: z.data.sum() ** 2)
    model = nn.Linear(2, 1)
    with pytest.raises(TypeError, match="loss must be"):
        fit(model, X, LABELS, optimizer=optim.SGD(model.parameters(), 1))


def test_frozen_weights_stay_and_gather_no_gradient(fit):
    net = network()[0]
    W, V = net.W.data, net.V.data
    fit(net, X, LABELS, optimizer=optim.SGD(net.layers[1].parameters(), 0.1))
    assert (net.W.data == W).all() and (net.V.data != V).all() and not net.W.grad.any()


@pytest.mark.slow
def test_divergence_names_the_step_and_keeps_finite_weights():
    found = []
    for jit in False, True:
        model = nn.Linear(2, 1, rng=0)
        sgd = optim.SGD(model.parameters(), 50)
        with pytest.raises(FloatingPointError, match=r"diverged at step \d of epoch \d+") as error:
            ag.fit(model, X, LABELS, optimizer=sgd, loss=nn.mse_loss, epochs=99, rng=0, jit=jit)
        found.append((str(error.value).partition(":")[0], sgd.steps, sgd.weights()))
        assert np.isfinite(sgd.weights()).all() and abs(sgd.weights()).max() > 1e100
    assert found[0][:2] == found[1][:2]
    np.testing.assert_allclose(found[0][2], found[1][2], rtol=1e-9)


def test_on_epoch_sees_the_weights_steers_and_stops(fit):
    net, seen = network()[0], []
    sgd = optim.SGD(net.parameters(), 0.1)

    def on_epoch(history):
        seen.append(net.a.data[0])
        sgd.lr = 0.1 if len(history.loss) == 1 else 0
        return len(history.loss) == 3

    assert len(fit(net, X, LABELS, optimizer=sgd, epochs=9, on_epoch=on_epoch).loss) == 3
    assert seen[0] != seen[1] == seen[2]


def test_training_mode_comes_back_after_on_epoch(fit):
    model = nn.Sequential(nn.Linear(1, 1, rng=0), nn.Dropout(1))
    sgd = optim.SGD(model.parameters(), 0.1)
    options = {"loss": nn.mse_loss, "epochs": 3, "on_epoch": lambda history: model.eval()}
    assert fit(model, [1], [2], optimizer=sgd, **options).loss == [4, 4, 4] and model.training


def test_the_history_knows_its_model_but_does_not_store_it():
    (net, sgd), loss = network(), lambda z, t: z[0]
    history = ag.fit(net, X, LABELS, optimizer=sgd, loss=loss)
    assert history.model is net and history.loss_function is loss
    twin = pickle.loads(pickle.dumps(history))
    assert twin == history and twin.model is twin.loss_function is None


def test_jit_is_a_bool_or_strict():
    net, sgd = network()
    for call in partial(net.predict, X), partial(ag.fit, net, X, LABELS, optimizer=sgd):
        with pytest.raises(ValueError, match='True, False or "strict"'):
            call(jit="no")


@pytest.mark.slow
def test_integer_and_ragged_rows_reach_a_users_model_as_they_are():
    class Bag(nn.Module):
        def __init__(self):
            self.table = list(ag.array(np.zeros(3)))

        def forward(self, tokens):
            return ag.sum([self.table[token] for token in tokens])

    for rows in [[0], [1, 2], [0, 1]], np.array([[0, 0], [1, 2], [0, 1]]):
        model = Bag()
        sgd = optim.SGD(model.parameters(), 0.1)
        ag.fit(model, rows, [1, 2, 3], optimizer=sgd, loss=nn.mse_loss, epochs=300, rng=0)
        np.testing.assert_allclose(model.predict(rows), [1, 2, 3], atol=1e-3)


@pytest.mark.slow
def test_progress_bar_and_plot(fit, capsys):
    from matplotlib.figure import Figure

    net, sgd = network()
    history = fit(net, X, LABELS, optimizer=sgd, epochs=2)
    assert "rows" not in capsys.readouterr().err
    fit(net, X, LABELS, optimizer=sgd, progress=True)
    assert "100%" in capsys.readouterr().err
    assert list(history.plot(Figure().gca()).lines[0].get_ydata()) == history.loss


def test_each_epoch_takes_the_rows_in_a_new_order(fit):
    model, rng = nn.Linear(2, 1, bias=False, rng=0), np.random.default_rng(5)
    w = model.weight.data[0].copy()
    for i in [*rng.permutation(5), *rng.permutation(5)]:
        w -= 0.05 * 2 * (X[i] @ w - LABELS[i]) * X[i]
    sgd = optim.SGD(model.parameters(), 0.05)
    fit(model, X, LABELS, optimizer=sgd, loss=nn.mse_loss, epochs=2, rng=5)
    np.testing.assert_allclose(model.weight.data[0], w)


def test_momentum_that_is_paused_keeps_its_buffer(fit):
    model = nn.Linear(1, 1, bias=False)
    model.weight.data, sgd = 0, optim.SGD(model.parameters(), 1)
    for sgd.momentum in 0.9, 0, 0.9:
        fit(model, [1], [0], optimizer=sgd, loss=lambda z, t: z[0])
    assert model.weight.data.item() == pytest.approx(-(1 + 1 + 1.9))


def test_labels_that_pandas_would_pair_otherwise_are_refused(fit):
    (net, sgd), frame = network(), pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ValueError, match=r"Y\.loc\[X\.index\]"):
        fit(net, frame, pd.Series(LABELS)[::-1], optimizer=sgd)
    fit(net, frame, pd.Series(LABELS), optimizer=sgd)
    for call in net.predict, net.predict_proba, lambda X: fit(net, X, LABELS, optimizer=sgd):
        with pytest.raises(ValueError, match=r"write X\[\['a', 'b'\]\]"):
            call(frame[["b", "a"]])
    assert (net.predict(frame) == net.predict(X)).all()


def test_the_users_own_error_is_not_called_divergence(fit):
    def fail(*_):
        raise FloatingPointError("mine")

    net, sgd = network()
    for options in {"on_epoch": fail}, {"loss": fail}:
        with pytest.raises(FloatingPointError, match=r"^mine$"):
            fit(net, X, LABELS, optimizer=sgd, **options)


SHORT_FIT = """
import multiprocessing, sys, autograd_mini as ag
net = ag.SquaredErrorNetwork([1, 1])
sgd = ag.optim.SGD(net.parameters(), 0.1)
"""


@pytest.mark.slow
def test_a_bar_leaves_multiprocessing_alone():
    fits = "[ag.fit(net, [1], [1], optimizer=sgd, progress=p) for p in (False, None, True)]\n"
    done = python("-c", SHORT_FIT + fits + "multiprocessing.set_start_method('spawn')")
    assert done.returncode == 0, done.stderr


def test_nothing_is_red_in_a_notebook(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    net, sgd = network()
    ag.fit(net, X, LABELS, optimizer=sgd)
    assert capsys.readouterr() == ("", "")
    ag.fit(net, X, LABELS, optimizer=sgd, progress=True)
    out, err = capsys.readouterr()
    assert "100%" in out and not err
