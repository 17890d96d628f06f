"""The models whose files are kept in tests/stored, and the script that writes those files.

`python tests/checkpoints.py tests/stored/format_N` writes them with whichever release is installed.
"""

import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import autograd_mini as ag
from autograd_mini import nn, optim

X = np.array([[0.5, -1.0], [1.5, 0.25], [-0.75, 2.0], [0.0, 1.0]])
Y = np.eye(2)[[0, 1, 1, 0]]


def cube(x):
    return x**3 / 9


def cube_slope(y, x):
    return x**2 / 3


@dataclass
class Settings:
    gain: float = 0.5


class Own(nn.Module):
    def __init__(self, rng):
        self.scale, self.offsets = ag.Value(0.7, "scale"), ag.array([0.1, -0.2])
        self.blocks = {"in": nn.Linear(2, 3, rng=rng, activation=ag.Value.tanh)}
        self.heads = [nn.Neuron(3, rng=rng), nn.Sequential(nn.Neuron(3, rng=rng + 1), ag.relu)]
        self.mask, self.settings, self.width = np.array([1.0, 0.0, 1.0]), Settings(), 3

    def forward(self, x):
        h = self.blocks["in"](x) * self.mask * self.settings.gain
        return self.scale * ag.array([head(h) for head in self.heads]) + self.offsets

    def loss(self, x, t):
        return nn.mse_loss(self(x), t)


class Cubic(nn.MLP):
    def __init__(self, rng):
        super().__init__([2, 2, 2], ag.primitive("cube", cube, cube_slope), rng=rng)

    loss = Own.loss


class Running(nn.Module):
    """It keeps a running mean of its inputs, a counter, and its last output."""

    def __init__(self, rng):
        self.layer, self.mean, self.count = nn.Linear(2, 2, rng=rng), None, 0

    def forward(self, x):
        self.count += 1
        self.mean = x if self.mean is None else self.mean + (x - self.mean) / self.count
        y = self.layer(x - self.mean)
        self.last = y.data.copy()
        return y

    loss = Own.loss


class Gains:
    def __init__(self, rng):
        self.each = [ag.Value(x) for x in np.random.default_rng(rng).normal(size=2)]

    def __call__(self, x):
        self.out = ag.array(self.each) * x
        return self.out


class Tallying(nn.Module):
    """Its weights lie in a plain object, and its state makes no array."""

    def __init__(self, rng):
        self.gains, self.counts, self.last = Gains(rng), {}, None

    def forward(self, x):
        sign = bool(x[0] > 0)
        self.counts[sign] = self.counts.get(sign, 0) + 1
        shift = 0 if self.last is None else self.last[0] * self.last[1]["sum"]
        self.last = x, {"sum": x.sum()}
        return self.gains(x + shift) / self.counts[sign]

    loss = Own.loss


MODELS = {
    "squared_error": lambda rng: ag.SquaredErrorNetwork([2, 3, 2], ag.tanh, rng=rng),
    "sigmoid_softmax": lambda rng: ag.SigmoidSoftmaxNetwork([2, 3, 2], rng=rng),
    "own_module": Own,
    "primitive": Cubic,
}
OPTIMIZERS = {
    "sgd": lambda params: optim.SGD(params, 0.05, momentum=0.9, weight_decay=0.01),
    "adam": lambda params: optim.Adam(params, 0.02, betas=(0.8, 0.99), eps=1e-6),
}


def train(model, optimizer, X=X, **options):
    return ag.fit(model, X, Y, optimizer=optimizer, epochs=3, batch_size=2, rng=0, **options)


def outputs(model):
    return np.array([model(x).data for x in X])


def write_odds_and_ends(folder):
    """A model that keeps numbers read from its weights, a derivative and a compiled function."""
    model = Own(0)
    model.best, model.slope, model.fast = model.offsets.data, ag.grad(cube), ag.jit(cube)
    (folder / "odds_and_ends.pickle").write_bytes(pickle.dumps(model))


def write_running(folder):
    """A run that is stored as a pickle and as state_dicts, and the losses with which it goes on."""
    model = Running(0)
    adam = OPTIMIZERS["adam"](model.parameters())
    train(model, adam, X=pd.DataFrame(X, columns=["a", "b"]))
    (folder / "running.pickle").write_bytes(pickle.dumps((model, adam)))
    if hasattr(adam, "state_dict"):  # from format 2
        np.savez(folder / "running.npz", **model.state_dict())
        np.savez(folder / "running_adam.npz", **adam.state_dict())
    np.save(folder / "running_losses.npy", train(model, adam).loss)


def write_tallying(folder):
    model = Tallying(0)
    train(model, OPTIMIZERS["sgd"](model.parameters()))
    (folder / "tallying.pickle").write_bytes(pickle.dumps(model))
    np.savez(folder / "tallying.npz", **model.state_dict())
    np.save(folder / "tallying_outputs.npy", outputs(model))


def write(folder):
    write_tallying(folder)
    write_odds_and_ends(folder)
    write_running(folder)
    expected = {}
    for name, make in MODELS.items():
        for rule, make_optimizer in OPTIMIZERS.items():
            model = make(0)
            optimizer = make_optimizer(model.parameters())
            history = train(model, optimizer)
            (folder / f"{name}_{rule}.pickle").write_bytes(
                pickle.dumps((model, optimizer, history))
            )
            expected[f"{name}_{rule}_losses"] = train(model, optimizer).loss
            expected[f"{name}_{rule}_weights"] = [p.data for p in model.parameters()]
        np.savez(folder / f"{name}.npz", **model.state_dict())
        expected[f"{name}_outputs"] = outputs(model)
    np.savez(folder / "expected.npz", **expected)


if __name__ == "__main__":
    import checkpoints  # so that the pickles name this module, and not __main__

    Path(sys.argv[1]).mkdir(parents=True)
    checkpoints.write(Path(sys.argv[1]))
