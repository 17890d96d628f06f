"""Files written by earlier releases open whole."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from checkpoints import MODELS, OPTIMIZERS, Running, Tallying, outputs, train

import autograd_mini as ag

FORMATS = sorted((Path(__file__).parent / "stored").iterdir())


def since(number):
    return pytest.mark.parametrize("folder", FORMATS[number - 1 :], ids=lambda folder: folder.name)


def arrays(path):
    with np.load(path) as file:
        return dict(file)


@since(1)
@pytest.mark.parametrize("name", MODELS)
def test_a_state_dict_gives_the_same_outputs(folder, name):
    model = MODELS[name](7)
    model.load_state_dict(arrays(folder / f"{name}.npz"))
    right = arrays(folder / "expected.npz")[f"{name}_outputs"]
    np.testing.assert_allclose(outputs(model), right, rtol=1e-14)


@since(1)
@pytest.mark.parametrize("jit", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("rule", OPTIMIZERS)
@pytest.mark.parametrize("name", MODELS)
def test_a_checkpoint_resumes_with_the_same_numbers(folder, name, rule, jit):
    model, optimizer, history = pickle.loads((folder / f"{name}_{rule}.pickle").read_bytes())
    right = arrays(folder / "expected.npz")
    assert len(history.loss) == 3
    losses = train(model, optimizer, jit=jit).loss
    np.testing.assert_allclose(losses, right[f"{name}_{rule}_losses"], 1e-12)
    weights = [p.data for p in model.parameters()]
    np.testing.assert_allclose(weights, right[f"{name}_{rule}_weights"], 1e-12)


@since(1)
def test_a_running_mean_and_a_counter_resume(folder):
    runs = [pickle.loads((folder / "running.pickle").read_bytes())]
    sources = []
    if (folder / "running.npz").exists():  # format 1 stored such numbers by pickle alone
        sources.append([arrays(folder / name) for name in ("running.npz", "running_adam.npz")])
        sources.append([part.state_dict() for part in runs[0]])
    for model_state, adam_state in sources:
        model = Running(7)
        adam = ag.optim.Adam(model.parameters())
        model.load_state_dict(model_state)
        adam.load_state_dict(adam_state)
        runs.append((model, adam))
    for model, adam in runs:
        losses = train(model, adam).loss
        np.testing.assert_allclose(losses, np.load(folder / "running_losses.npy"), 1e-12)
        assert model.count == 24 and len(model.parameters()) == 6


@since(4)
def test_state_that_makes_no_array_resumes(folder):
    fresh = Tallying(7)
    fresh.load_state_dict(arrays(folder / "tallying.npz"))
    for model in fresh, pickle.loads((folder / "tallying.pickle").read_bytes()):
        np.testing.assert_allclose(outputs(model), np.load(folder / "tallying_outputs.npy"), 1e-14)


@since(1)
@pytest.mark.slow
def test_whatever_else_a_model_kept_opens_too(folder):
    model = pickle.loads((folder / "odds_and_ends.pickle").read_bytes())
    for _ in range(2):
        assert model.best.tolist() == [0.1, -0.2] and model.slope(3) == 3 == model.fast(3)
        model = pickle.loads(pickle.dumps(model))
