"""`watch`: a training run as a page that plays and scrubs."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...engine.arrays import floats, pack
from ...engine.graph import adjoints
from ...engine.reals import Floats
from ...nn.data import check_pairing, observations, row_of
from ...nn.layers import MLP
from ...nn.losses import binary_cross_entropy_with_logits, cross_entropy
from ...nn.training import History
from ...textbook.networks import TextbookNetwork
from ...textbook.passes import Loss, Model, Weights, value_and_slope
from ..common.canvas import checked_path
from ..common.formula import formula, html
from ..common.labels import number, plural
from ..common.pages import in_notebook, page, shape_data
from ..common.scene import Label, bounds
from ..drawings.figure import Figure
from ..drawings.network import draw_network

MOST_FRAMES, MOST_POINTS, MOST_ROWS = 128, 500, 32  # rows are those that give the error terms
_MOST_WEIGHTS = 200_000  # weights in all the frames together
_SAMPLES = np.sinh(np.linspace(-12, 12, 1601))  # where the page is told each activation's value


class Frame(NamedTuple):
    epoch: int
    loss: float | None  # the epoch's mean, as `fit` reports it
    weights: Weights


def watch(net: MLP, X: Any, Y: Any, loss: Loss | None = None) -> Film:
    """A film of `net` learning X and Y: pass it to `fit` as `on_epoch`, then `save` it.

    Parameters
    ----------
    net : nn.MLP
        The network that `fit` will train.
    X, Y : array_like
        The rows to plot, and on which to measure the error terms.
    loss : callable, optional
        `loss(outputs, t)`, for the error terms. By default it is the loss that `fit` uses.

    Returns
    -------
    Film
        It plays in a notebook, and has `frames` and `save(path)`.

    Examples
    --------
    >>> net, X, Y = ag.SquaredErrorNetwork([1, 2, 1], rng=0), [0, 1], [1, 0]
    >>> film = ag.watch(net, X, Y)
    >>> sgd = ag.optim.SGD(net.parameters(), lr=1)
    >>> history = ag.fit(net, X, Y, optimizer=sgd, epochs=300, on_epoch=film)
    >>> film
    Film(300 epochs in 76 frames)
    """
    check_pairing(X, Y)
    return Film(Model(net, loss), observations(X, "X"), observations(Y, "Y"))


def _table(rows: Any, name: str) -> Floats:
    table = floats(rows, name)
    return table.reshape(len(table), -1)


def _sample(count: int, most: int) -> list[int]:
    """The indices of at most `most` rows, scattered but the same each time."""
    return sorted(np.random.default_rng(0).permutation(count)[:most].tolist())


def _rounded(numbers: Any) -> list[float | None]:
    return [float(f"{x:.5g}") if math.isfinite(x) else None for x in np.ravel(numbers).tolist()]


def _figure_shown(figure: Figure) -> dict[str, Any]:
    notes, units, frames = figure.gaps(), [], []
    for column in range(len(figure.sizes)):
        name = figure.output_name(column)
        heading = formula(f"{figure.role(column)}  {name}")
        notes.append(Label((column * figure.across, figure.top + 24), [heading]))
        for j in figure.shown(column):
            frames.append(figure.frame(column, j))
            unit = {"column": column, "index": j, "at": frames[-1].at}
            units.append(unit | {"name": html(formula(f"{name}[{j}]"))})
    layers = range(len(figure.letters))
    return {
        "bounds": bounds([*notes, *frames]),
        "notes": list(map(shape_data, notes)),
        "units": units,
        "wires": [figure.ends(n, *pair) for n in layers for pair in figure.pairs(n)],
    }


class Film:
    """The `frames` of a run, evenly spaced from its start to its latest epoch."""

    def __init__(self, model: Model, X: Any, Y: Any) -> None:
        if len(X) != len(Y):
            raise ValueError(f"X has {len(X)} rows, but Y has {len(Y)}")
        self.model, self.X, self.Y = model, _table(X, "X"), _table(Y, "Y")
        self._targets = [row_of(Y, i) for i in range(len(Y))]  # as `fit` hands them to a loss
        model.units(self.X[0])  # which checks its width
        self._size = len(model.net.parameters())
        self._most, self._stride = min(max(_MOST_WEIGHTS // self._size, 16), MOST_FRAMES), 1
        self.frames = [Frame(0, None, model.weights())]
        self._has_own_loss = model.loss is not None
        if self._has_own_loss:
            self._check_targets()

    def _check_targets(self) -> None:
        self.model.run(self.X[0], self._targets[0])

    def _knows_loss(self) -> bool:
        return self.model.loss is not None or isinstance(self.model.net, TextbookNetwork)

    def __call__(self, history: History) -> None:
        """Take a frame. When there are too many, every other one goes."""
        net, trained = self.model.net, history.model
        if trained is net and not self._has_own_loss:
            self.model = Model(net, history.loss_function)
        elif trained is not None and set(net.parameters()).isdisjoint(trained.parameters()):
            raise ValueError(
                f"this film watches {net}, but fit is training another network, {trained}: "
                "make a film of that one, with ag.watch"
            )
        epoch = self.frames[-1].epoch + 1
        if epoch == 1 and self._knows_loss():
            self._check_targets()
        if len(self.frames) >= self._most:
            self._stride *= 2
        self.frames = [frame for frame in self.frames if frame.epoch % self._stride == 0]
        self.frames.append(Frame(epoch, history.loss[-1], self.model.weights()))

    def _error_sizes(self, model: Model, rows: list[int]) -> Floats:
        """The root mean square of each layer's error terms."""
        squares = np.zeros(len(model.net.layers))
        for i in rows:
            units = list(model.net.units(self.X[i]))
            grads = adjoints(model.loss_of(pack(units[-1][1]), self._targets[i]))
            errors = [[grads.get(net, 0.0) for net in nets] for nets, _ in units]
            squares += [math.fsum(e * e for e in layer) / len(layer) for layer in errors]
        return np.sqrt(squares / len(rows))

    def _data_shown(self, model: Model) -> dict[str, Any]:
        """The points to plot, and what the page needs to run the network itself."""
        outputs, width = model.net.sizes[-1], self.Y.shape[1]
        is_one_hot = width > 1 and np.isin(self.Y, (0, 1)).all() and (self.Y.sum(axis=1) == 1).all()
        is_softmax = model.is_softmax or model.loss is cross_entropy
        is_classes = outputs > 1 and (is_one_hot or is_softmax or width == 1)
        targets = self.Y.argmax(axis=1) if is_classes and width > 1 else self.Y[:, 0]
        is_logit = model.loss is binary_cross_entropy_with_logits
        rows, layers = _sample(len(self.X), MOST_POINTS), model.net.layers
        distinct = list(dict.fromkeys(g for layer in layers for g in layer.activations))
        return {
            "X": [_rounded(x) for x in self.X[rows]],
            "Y": _rounded(targets[rows]),
            "outputs": outputs,
            "isClasses": bool(is_classes),
            "link": "softmax" if is_softmax else "sigmoid" if is_logit else None,
            "tables": [
                _rounded([value_and_slope(g, x)[0] for x in _SAMPLES.tolist()]) for g in distinct
            ],
            "activations": [list(map(distinct.index, layer.activations)) for layer in layers],
        }

    def _frame_shown(
        self, frame: Frame, model: Model, figure: Figure, rows: list[int]
    ) -> dict[str, Any]:
        layers = [(w, np.zeros(len(w)) if b is None else b) for w, b in frame.weights]
        wires = [weight[pair] for n, (weight, _) in enumerate(layers) for pair in figure.pairs(n)]
        return {
            "epoch": frame.epoch,
            "loss": frame.loss if frame.loss is None or math.isfinite(frame.loss) else None,
            "errors": _rounded(self._error_sizes(model.with_weights(frame.weights), rows))
            if rows
            else [],
            "wires": _rounded(wires),
            "layers": [list(map(_rounded, layer)) for layer in layers if self.X.shape[1] <= 2],
        }

    @property
    def html(self) -> str:
        """The page, which needs no network."""
        model = self.model
        figure = Figure(model, split=False, across=220, down=64)
        rows = _sample(len(self.X), min(max(4000 // self._size, 4), MOST_ROWS))
        note = f"root mean square over {plural(len(rows), 'row')}"
        if not self._knows_loss():
            rows, note = [], "these need a loss: train with fit, or give watch loss="
        data = {
            "frames": [self._frame_shown(frame, model, figure, rows) for frame in self.frames],
            "errorNames": [html(formula(the.error)) for the in model.convention.letters if rows],
            "subject": self._subject(),
            "errorNote": note,
            "data": self._data_shown(model) if self.X.shape[1] <= 2 else None,
        }
        return page(Path(__file__).parent / "page" / "film.html", data | _figure_shown(figure))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to an .html file, and return its path."""
        target = checked_path(path, (".html",))
        target.write_text(self.html, encoding="utf-8")
        return target

    def _subject(self) -> str:
        return f"A {'-'.join(map(str, self.model.net.sizes))} network as it learns"

    def __repr__(self) -> str:
        epochs, frames = plural(self.frames[-1].epoch, "epoch"), plural(len(self.frames), "frame")
        return f"Film({epochs} in {frames})"

    def _repr_html_(self) -> str:
        still = draw_network(self.model.with_weights(self.frames[-1].weights).net)
        some = self.frames[: 0 : -max(len(self.frames) // 10, 1)][::-1]
        lines = [f"epoch {frame.epoch}: loss {number(frame.loss or 0.0)}" for frame in some]
        return in_notebook(self.html, still, self._subject(), lines)
