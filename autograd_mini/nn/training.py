"""`fit`: the training loop."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.batches import CompiledTraining
from ..compiler.tracing import TraceError
from ..engine.arrays import scalar
from ..engine.extras import require
from ..engine.graph import blame
from ..engine.reals import show, to_count
from ..engine.value import Value
from .data import naming_row, observations, row_of
from .module import Module
from .optim import SGD, Adam, Optimizer


@dataclass(repr=False)
class History:
    """What `fit` returns. `loss` holds each epoch's mean loss, taken as the weights moved."""

    loss: list[float] = field(default_factory=list)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the learning curve with Matplotlib, and return its axes."""
        ax = ax or require("matplotlib.pyplot", "notebooks").gca()
        ax.plot(range(1, len(self.loss) + 1), self.loss, **style)
        ax.set(xlabel="epoch", ylabel="mean loss")
        return ax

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
    jit: bool = False,
    progress: bool | None = None,
) -> History:
    """Descend the batch mean of `loss(model(x), y)`, or of `model.loss(x, y)`, over X and Y.

    `on_epoch(history)` runs after each epoch, and stops the training by returning True. `jit`
    compiles the step. `progress` forces the bar on or off; by default, long runs show one in a
    terminal or notebook. A bad row leaves the model and the optimizer as they were. Divergence
    raises FloatingPointError and leaves the last finite weights.

    >>> model = ag.nn.Linear(1, 1, rng=0)
    >>> sgd = ag.optim.SGD(model.parameters(), lr=0.1)
    >>> history = ag.fit(model, [0, 1, 2], [1, 3, 5], optimizer=sgd, loss=ag.nn.mse_loss, epochs=99)
    >>> model.predict([10]).round(2)
    array([[21.]])
    """
    from tqdm import tqdm

    objective = _objective(model, loss, optimizer)
    X, Y = observations(X, "X"), observations(Y, "Y")
    if len(X) != len(Y):
        raise ValueError(f"X has {len(X)} rows, but Y has {len(Y)}")
    epochs = to_count(epochs, "epochs", least=0)
    batch_size = min(to_count(batch_size, "batch_size"), len(X))
    if on_epoch is not None and not callable(on_epoch):
        raise TypeError(f"on_epoch must be a function of the history, not {show(on_epoch)}")
    rng, history, order = np.random.default_rng(rng), History(), np.arange(len(X))
    before = optimizer.weights(), optimizer.moments, optimizer.steps
    watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    bar = tqdm(
        total=epochs * len(X),
        unit=" rows",
        unit_scale=True,
        delay=0 if progress else 2,
        leave=bool(progress),
        disable=not (watched if progress is None else progress),
    )

    loss_types: set[type] = set()  # some rows may give a plain number, as max(0, v) does

    def row_loss(i: int) -> Value:
        with naming_row(i):
            found = scalar(objective(row_of(X, i), row_of(Y, i)), "the loss")
        loss_types.add(type(found))
        return Value(found) if type(found) is float else found

    def eager_step(rows: NDArray[np.intp]) -> float:
        """Take one step, and return the sum of its rows' losses."""
        optimizer.zero_grad()
        total = 0.0
        for i in rows.tolist():
            found = row_loss(i)
            if not math.isfinite(found.data):
                raise FloatingPointError(f"the loss on row {i} is {found:g}: {blame(found)}")
            (found * (1 / len(rows))).backward()
            total += found.data
        optimizer.step()
        return total

    compiled = None
    if jit:
        kind = type(optimizer)
        if kind.step is not Optimizer.step or kind.rule not in (SGD.rule, Adam.rule):
            raise TraceError("cannot compile an optimizer's own step(): use SGD, Adam or jit=False")
        compiled = CompiledTraining(objective, model, X, Y, optimizer, batch_size, row_loss)
    start = 0
    try:
        for _ in range(epochs):
            order = rng.permutation(len(X)) if shuffle else order
            start, total = 0, 0.0
            while start < len(X):
                done, subtotal = compiled.run(order[start:]) if compiled else (0, 0.0)
                if not done:  # not compiled, or the kernel met something that is not finite
                    rows = order[start : start + batch_size]
                    done, subtotal = len(rows), eager_step(rows)
                start, total = start + done, total + subtotal
                bar.update(done)
            if total and loss_types == {float} and not compiled:
                raise TypeError("the loss is a plain number, with no gradient: did it use .data?")
            history.loss.append(total / len(X))
            if not bar.disable:
                bar.set_postfix_str(f"loss {history.loss[-1]:.4g}", refresh=False)
            if on_epoch is not None:
                if compiled:
                    compiled.release(retrace=True)
                stop = on_epoch(history)
                if isinstance(stop, bool | np.bool_ | Value) and stop:
                    break
    except FloatingPointError as error:
        step, epoch = start // batch_size + 1, len(history.loss) + 1
        raise FloatingPointError(
            f"training diverged at step {step} of epoch {epoch}: {error}. "
            "The last finite weights are kept; try a smaller lr, or scale the data"
        ) from None
    except Exception:
        if not history.loss:  # the first epoch meets every row, and so every bad one
            compiled = None
            optimizer.restore(*before)
        raise
    finally:
        if compiled:
            compiled.release()
        bar.close()
        model.zero_grad()
        optimizer.zero_grad()
    return history


def _objective(model: Any, loss: Any, optimizer: Any) -> Callable[[Any, Any], Any]:
    if not isinstance(model, Module):
        raise TypeError(f"model must be an nn.Module, not {show(model)}")
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be an optim.SGD or optim.Adam, not {show(optimizer)}")
    if set(optimizer.params).isdisjoint(model.parameters()):
        raise ValueError(
            "optimizer holds none of this model's parameters; was it made for an earlier model? "
            "Make a new one from model.parameters()"
        )
    if callable(loss):
        return lambda x, y: loss(model(x), y)
    if loss is None and hasattr(model, "loss"):
        return model.loss  # type: ignore[no-any-return]
    raise TypeError(f"loss must be a function such as nn.mse_loss, not {show(loss)}")
