"""`fit`: the training loop."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.noise import rewind, states_of
from ..engine.arrays import Array
from ..engine.extras import require
from ..engine.graph import blame
from ..engine.reals import show, to_count
from ..engine.value import Value, clock
from .calls import call, in_mode
from .compiled import CompiledSteps
from .data import check_columns, check_pairing, columns_of, naming_row, observations, row_of
from .holdings import entries
from .lost_weights import refuse_untrained
from .module import Jit, Module, check_jit, generators
from .objective import Objective
from .optim import Divergence, Optimizer
from .parts import look_up, replaced
from .progress import Progress
from .stored_forms import refill


@dataclass(repr=False)
class History:
    """The record of a training run, which `fit` returns and passes to `on_epoch`.

    Attributes
    ----------
    loss : list of float
        Each epoch's mean loss, measured while the weights moved.
    model : Module
        The model that `fit` was given. A pickle leaves it out.
    loss_function : callable or None
        The `loss` that `fit` was given; None if it used `model.loss`. A pickle leaves it out.
    """

    _unstored = ("loss", "model", "loss_function")  # by a model that keeps its history
    loss: list[float] = field(default_factory=list)
    model: Module | None = field(default=None, compare=False)
    loss_function: Callable[[Any, Any], Any] | None = field(default=None, compare=False)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the learning curve on Matplotlib's `ax`, with `style` as for its `plot`."""
        ax = ax or require("matplotlib.pyplot", "notebooks").gca()
        ax.plot(range(1, len(self.loss) + 1), self.loss, **style)
        ax.set(xlabel="epoch", ylabel="mean loss")
        return ax

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None, "loss_function": None}

    def __repr__(self) -> str:
        span = f", loss {self.loss[0]:.4g} → {self.loss[-1]:.4g}" if self.loss else ""
        return f"History({len(self.loss)} epochs{span})"


def fit(
    model: Module,
    X: Any,
    Y: Any,
    *,
    optimizer: Optimizer,
    loss: Callable[[Any, Any], Any] | None = None,
    epochs: int = 1,
    batch_size: int = 1,
    shuffle: bool = True,
    rng: Any = None,
    on_epoch: Callable[[History], Any] | None = None,
    jit: Jit = False,
    progress: bool | None = None,
) -> History:
    """Train a model by minibatch gradient descent.

    Each step averages the loss over a batch of rows, backpropagates, and calls the optimizer. The
    model is in training mode meanwhile, and gets its own mode back afterwards.

    Parameters
    ----------
    model : nn.Module
        The model, which takes one row of `X` at a time.
    X, Y : array-like
        The inputs and the targets, with one row for each example: lists, NumPy arrays or pandas
        objects. The rows may differ in length.
    optimizer : optim.Optimizer
        Such as `ag.optim.SGD(model.parameters(), lr=0.1)`. Only its parameters are trained.
    loss : callable, optional
        `loss(model(x), y)` gives the loss on one row, as `ag.nn.mse_loss` does. By default,
        `model.loss(x, y)` is used.
    epochs : int, default 1
        How many times to go through all the rows.
    batch_size : int, default 1
        How many rows each step averages over. The last batch of an epoch may be smaller.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new random order, or in the order given.
    rng : int or numpy.random.Generator, optional
        The seed for shuffling.
    on_epoch : callable, optional
        `on_epoch(history)` is called after each epoch, and stops the training by returning True.
    jit : bool or "strict", default False
        Whether to compile the step, which is much faster and gives the same result. What cannot be
        compiled runs uncompiled, with a warning; with "strict", it raises `ag.TraceError`.
    progress : bool, optional
        Whether to show a progress bar. By default, a run of over 2 s shows one in a terminal or
        notebook.

    Returns
    -------
    History
        Its `loss` lists each epoch's mean loss, and its `plot()` draws them.

    Raises
    ------
    ValueError, TypeError
        For a bad row, which the message names. The model and the optimizer stay as they were.
    FloatingPointError
        If the training diverges. The model keeps its last finite weights.

    Examples
    --------
    >>> model = ag.nn.Linear(1, 1, rng=0)
    >>> sgd = ag.optim.SGD(model.parameters(), lr=0.1)
    >>> history = ag.fit(model, [0, 1, 2], [1, 3, 5], optimizer=sgd, loss=ag.nn.mse_loss, epochs=99)
    >>> model.predict([10]).round(2)
    array([[21.]])
    """
    objective = _objective(model, loss, optimizer)
    check_jit(jit)
    check_pairing(X, Y)
    columns = dict(model._columns)
    for name, table in ("X", X), ("Y", Y):
        check_columns(table, columns.get(name), name)
        if names := columns_of(table):
            columns[name] = names
    X, Y = observations(X, "X"), observations(Y, "Y")
    if len(X) != len(Y):
        raise ValueError(f"X has {len(X)} rows, but Y has {len(Y)}")
    epochs = to_count(epochs, "epochs", least=0)
    batch_size = min(to_count(batch_size, "batch_size"), len(X))
    if on_epoch is not None and not callable(on_epoch):
        raise TypeError(f"on_epoch must be a function of the history, not {show(on_epoch)}")

    rng, history = np.random.default_rng(rng), History([], model, loss)
    trainer = _Trainer(objective, X, Y, optimizer, batch_size, jit)
    bar = Progress(epochs * len(X), progress)
    with in_mode(model, training=True), closing(trainer), closing(bar):
        for epoch in range(1, epochs + 1):
            order = rng.permutation(len(X)) if shuffle else np.arange(len(X))
            history.loss.append(trainer.epoch(epoch, order, bar.advance))
            bar.note = f"loss {history.loss[-1]:.4g}"
            if columns != model._columns:
                vars(model)["_columns"] = columns
            if on_epoch is not None:
                trainer.hand_back()
                stop = on_epoch(history)
                if isinstance(stop, bool | np.bool_ | Value) and stop:
                    break
                Module.train(model)  # in case on_epoch called eval()
    return history


class _Trainer:
    """Takes the steps: in the kernel if it may, and eagerly wherever the kernel stops."""

    def __init__(
        self, objective: Objective, X: Any, Y: Any, optimizer: Optimizer, batch: int, jit: Jit
    ) -> None:
        self.model, self.objective, self.X, self.Y = objective.model, objective, X, Y
        self.optimizer, self.batch = optimizer, batch
        self.is_checked = False
        self.has_gradient = False  # some rows may give a plain number, as max(0, v) does
        self.compiled = None
        if jit:
            cache, strict = self.model._compiled, jit == "strict"
            self.compiled = CompiledSteps(objective, cache, X, Y, optimizer, batch, strict)

    def epoch(self, number: int, order: NDArray[np.intp], advance: Callable[[int], None]) -> float:
        """Go through the rows in `order`, and return their mean loss."""
        undo = self._checkpoint() if number == 1 else None  # any bad row shows in the first epoch
        start, total = 0, 0.0
        try:
            while start < len(order):
                done, subtotal = self._steps(order[start:])
                start, total = start + done, total + subtotal
                advance(done)
            if total and not self.has_gradient:
                raise TypeError("the loss is a plain number, with no gradient: did it use .data?")
        except Divergence as error:
            raise FloatingPointError(
                f"training diverged at step {start // self.batch + 1} of epoch {number}: {error}. "
                "The last finite weights are kept; try a smaller lr, or scale the data"
            ) from None
        except Exception:
            if undo:
                call(self.model, undo)
            raise
        return total / len(order)

    def _steps(self, rows: NDArray[np.intp]) -> tuple[int, float]:
        """Take one or more steps. Return the count of rows used, and the sum of their losses."""
        if self.compiled:
            done, total = self.compiled.run(rows, self.loss)
            if done:
                self.has_gradient |= self.compiled.has_gradient
                return done, total
        batch, total = rows[: self.batch].tolist(), 0.0
        ready = self.compiled.losses if self.compiled else []  # of rows that it just ran eagerly
        if not ready:
            self.optimizer.zero_grad()
        for n, i in enumerate(batch):
            loss = ready[n] if n < len(ready) else self.loss(i)
            if not math.isfinite(loss.data):
                raise Divergence(f"the loss on row {i} is {loss:g}: {blame(loss)}")
            (loss * (1 / len(batch))).backward()
            total += loss.data
        self.optimizer.step()
        return len(batch), total

    def loss(self, i: int) -> Value:
        started = next(clock)
        with naming_row(i):
            loss = self.objective(row_of(self.X, i), row_of(self.Y, i))
        if type(loss) is float:
            return Value(loss)
        if not self.is_checked:
            refuse_untrained(self.model, self.optimizer, loss, started)
        self.has_gradient = self.is_checked = True
        return loss  # type: ignore[no-any-return]

    def _checkpoint(self) -> Callable[[], None]:
        """A function that puts the model and the optimizer back as they are now."""
        optimizer = self.optimizer
        before = optimizer.weights(), optimizer.moments, optimizer.steps
        found = [entry for entry in entries(self.model) if entry.kind != "ignored"]
        mutable = (x.item for x in found if isinstance(x.item, np.ndarray | list | deque | dict))
        copies = [(x, x.copy()) for x in mutable if not isinstance(x, Array)]
        rng_states = states_of(generators(found))

        def undo() -> None:
            self.compiled = None
            optimizer.restore(*before)
            rewind(rng_states)
            for item, numbers in copies:
                if not isinstance(item, np.ndarray):
                    refill(item, numbers)
                elif item.flags.writeable:
                    item[...] = numbers
            for entry in found:
                if look_up(self.model, entry.keys) is not entry.item:
                    replaced(self.model, entry.keys, entry.item)

        return undo

    def hand_back(self) -> None:
        """Bring the model up to date, for the user to look at or change."""
        self.is_checked = False
        if self.compiled:
            self.compiled.release()

    def close(self) -> None:
        self.hand_back()
        if self.compiled:
            self.compiled.close()
        self.model.zero_grad()
        self.optimizer.zero_grad()


def _objective(model: Any, loss: Any, optimizer: Any) -> Objective:
    if not isinstance(model, Module):
        raise TypeError(f"model must be an nn.Module, not {show(model)}")
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be one of ag.optim's, not {show(optimizer)}")
    if set(optimizer.params).isdisjoint(model.parameters()):
        raise ValueError(
            "optimizer holds none of this model's parameters; was it made for an earlier model, "
            "or before its weights were replaced? Make a new one from model.parameters()"
        )
    if callable(loss):
        return Objective(model, loss)
    if loss is None and hasattr(model, "loss"):
        return Objective(model, None)
    raise TypeError(f"loss must be a function such as nn.mse_loss, not {show(loss)}")
