"""`fit` and `predict` in the kernel. Eager code takes over wherever that stops."""

import copy
import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..compiler.budget import Budget
from ..compiler.dataset import Dataset, Rows
from ..compiler.family import Family
from ..compiler.machine import new_memory
from ..compiler.records import DESCEND, EVALUATE, UPDATE, WINDOW
from ..compiler.runner import MAX_LANES, Runner, lanes_for
from ..compiler.tracing.forms import Block
from ..compiler.tracing.snapshot import Snapshot
from ..compiler.tracing.trace import Function
from ..compiler.tracing.tracer import TraceError
from ..compiler.update import Update, trace_update
from ..engine.arrays import objects
from ..engine.reals import Floats
from .data import check_one_shape
from .objective import Objective
from .optim import Optimizer

Shelf = dict[Hashable, Family]  # a model's own, so that its tapes go when it does
_SHELF_SIZE = 4


def _family(shelf: Shelf, key: Hashable, function: Function, name: str) -> Family:
    """The tapes from an earlier call like this one, or none yet. Each call has its own budget."""
    known = shelf.pop(key, None)
    family = shelf[key] = known or Family(function, Budget(name))
    family.start_over(Budget(name))
    while len(shelf) > _SHELF_SIZE:
        del shelf[next(iter(shelf))]
    return family


class _Pause:
    """While the kernel keeps stopping, eager code gets ever longer turns: each handover costs."""

    def __init__(self) -> None:
        self.left, self._length = 0, 0

    def begin(self) -> None:
        self.left, self._length = self._length, 2 * self._length + 1

    def note_progress(self, steps: int) -> None:
        if steps > 8:
            self._length = 0

    def is_on(self) -> bool:
        self.left -= 1
        return self.left >= 0


def predict_compiled(model: Any, shelf: Shelf, X: Any, eager: Callable[[int], Floats]) -> Floats:
    """The model's output for each row; `eager(i)` gives the same for row i."""
    data = Dataset(X)
    lanes = lanes_for(min(len(X), 128), data)
    function = Function(lambda x: objects(model(x), "the model's output"), {"model": model})
    prediction = _Prediction(Runner(_family(shelf, lanes, function, "predict"), data, lanes), eager)
    return prediction.of(np.arange(len(X)))


class _Prediction:
    def __init__(self, runner: Runner, eager: Callable[[int], Floats]) -> None:
        self.runner, self.eager = runner, eager
        self.shapes: set[tuple[int, ...]] = set()
        self.pause, self.tried = _Pause(), -1

    def of(self, rows: Rows) -> Floats:
        parts, start = [], 0
        while start < len(rows):
            part = self._in_kernel(rows[start:]) if not self.pause.is_on() else None
            parts.append(self._eagerly(int(rows[start])) if part is None else part)
            start += len(parts[-1])
        return np.concatenate([part for part in parts if len(part)])

    def _eagerly(self, row: int) -> Floats:
        self.runner.family.budget.calls += 1
        return self._checked(self.eager(row)[None])

    def _checked(self, outputs: Floats) -> Floats:
        self.shapes.add(outputs.shape[1:])
        check_one_shape(self.shapes)
        return outputs

    def _in_kernel(self, rows: Rows) -> Floats | None:
        """The outputs of some first rows, perhaps of none; or None, if it is eager code's turn."""
        runner, family = self.runner, self.runner.family
        runner.prepare()
        results = [v.result for forms in runner.data.forms for v in family.variants.get(forms, ())]
        shapes = {result.shape for result in results if isinstance(result, Block)}
        if len(shapes) > 1:  # which is an error only if the rows at hand go both ways
            return None
        missed = int(rows[0])
        if shapes:
            shape, rows = shapes.pop(), rows[: runner.stretch(runner.lanes)]
            out = np.empty((len(rows), math.prod(shape)))
            batch = 1 if runner.lanes == 1 else WINDOW
            family.machine.set(mode=EVALUATE, batch=batch, width=out.shape[1])
            done, total, missed = runner.run(rows, out)
            if (
                math.isnan(total) and runner.draws_numbers
            ):  # eager code must go on from this very row
                done, missed = int(np.isfinite(out[:done]).all(axis=1).argmin()), -1
            runner.keep(rows, done)
            self.pause.note_progress(done)
            outputs = self._checked(out[:done].reshape(done, *shape))
            for i in (
                np.flatnonzero(~np.isfinite(out[:done]).all(axis=1)) if math.isnan(total) else ()
            ):
                outputs[i] = self._eagerly(int(rows[i]))[0]
            if done:
                return outputs
        if missed not in (-1, self.tried) and runner.compile_for(missed, self.eager):
            self.tried = missed
            return np.empty(0)
        self.pause.begin()
        return None


class CompiledSteps:
    """Training steps in the kernel. Until `release`, the weights live in the kernel's memory."""

    def __init__(
        self, objective: Objective, shelf: Shelf, X: Any, Y: Any, optimizer: Optimizer, batch: int
    ) -> None:
        _refuse_own_steps(optimizer)
        self.optimizer, self.batch = optimizer, batch
        data, weights = Dataset(X, Y), list(optimizer.params)
        lanes = lanes_for(batch, data)
        self.roots = {"model": objective.model, "loss": objective.loss, "method": "loss"}
        key = id(objective.loss), lanes, tuple(map(id, weights))  # the family keeps these alive
        self.family = _family(shelf, key, Function(objective, self.roots, weights), "fit")
        self.runner = Runner(self.family, data, lanes)
        self.pause = _Pause()
        self.saved: Floats | None = None  # weights and moments, if ahead of the optimizer's own

    def without_a_trace(self, check: Callable[[], Any]) -> None:
        """Run eager code that is only a check, and undo whatever it changes."""
        snapshot = Snapshot(self.roots)
        reach = snapshot.reach
        reads_steps = id(self.optimizer) in reach.seen and reach.words & {"steps", "moments"}
        if reach.reads_grad or reads_steps:
            name = "optimizer.steps" if reads_steps else ".grad"
            raise TraceError(
                f"cannot compile a loss that reads {name}, which changes with each step: change "
                "what it needs in on_epoch, or use jit=False"
            )
        try:
            if not reach.iterators:  # which could not be put back
                check()
        finally:
            snapshot.restore()

    def run(self, rows: Rows, eager: Callable[[int], Any]) -> tuple[int, float]:
        """Take whole steps on some of `rows`; return the count of rows used, and their loss.

        No rows means that the next step is eager code's. `eager(i)` is the loss on row i.
        """
        tried = set()
        while not self.pause.is_on():
            done, total, missed = self._try(rows) if self._take_over() else (0, 0.0, int(rows[0]))
            self.pause.note_progress(done // self.batch)
            if done:
                return done, total
            self.release()
            if missed < 0 or missed in tried or not self.runner.compile_for(missed, eager):
                self.pause.begin()
                break
            tried.add(missed)
        self.family.budget.calls += self.batch
        return 0, 0.0

    def _take_over(self) -> bool:
        """Move the weights and moments into the kernel's memory, if there is a tape to run."""
        if self.saved is not None:
            return True
        self.runner.prepare()
        optimizer, machine = self.optimizer, self.family.machine
        if not machine.tapes:
            return False
        optimizer.check_settings()
        update, (self.addresses, size) = _traced_rule(optimizer), machine.tapes[0].weights
        self.state = new_memory((1 + len(optimizer.moments)) * size + 8)
        self.weights, self.gradient = machine.memory[:size], self.state[:size]
        self.moments = self.state[size:-8].reshape(-1, size)
        machine.set(batch=self.batch, n_weights=size, state=self.state, mode=DESCEND)
        if not (update.is_descent and self._is_one_pass()):
            machine.set(mode=UPDATE, update=update.address(), settings=update.settings)
            machine.set(needs_norm=update.needs_norm)
        self.saved = np.vstack([optimizer.weights(), optimizer.moments])
        self.steps = optimizer.steps
        self._load(self.saved)
        return True

    def _is_one_pass(self) -> bool:
        """Whether a batch is done with the weights before it finds any of its gradient."""
        is_uniform = len(self.family.machine.tapes) == len(self.runner.data.forms) == 1
        return self.batch == 1 or (is_uniform and self.batch <= min(self.runner.lanes, MAX_LANES))

    def _load(self, saved: Floats) -> None:
        self.weights[:] = self.state[:] = 0
        self.weights[self.addresses], self.moments[:, self.addresses] = saved[0], saved[1:]

    def _try(self, rows: Rows) -> tuple[int, float, int]:
        """Run a stretch. What is not finite stays so, so it is enough to look at the end."""
        assert self.saved is not None
        rows = rows[: self.runner.stretch(self.batch)]
        while True:
            steps = -(-len(rows) // self.batch)
            self.family.machine.set(steps=self.steps, rates=self._rates(steps))
            done, total, missed = self.runner.run(rows)
            self.gradient[:] = 0  # of a batch that was broken off
            now = np.concatenate([self.weights[None], self.moments]).take(self.addresses, 1)
            if math.isfinite(total) and np.isfinite(now).all():
                self.runner.keep(rows, done)
                self.saved, self.steps = now, self.steps + -(-done // self.batch)
                return done, total, missed
            self.runner.keep(rows, 0)
            self._load(self.saved)
            if steps == 1:
                self.runner.rows_per_call = 1
                return 0, 0.0, -1
            rows = rows[: steps // 2 * self.batch]

    def _rates(self, count: int) -> Floats:
        optimizer = self.optimizer
        if not callable(optimizer.lr):
            return np.full(count, optimizer.rate(self.steps))
        return np.fromiter(map(optimizer.rate, range(self.steps, self.steps + count)), float, count)

    def release(self) -> None:
        """Hand the weights and moments back. After that, anything may change before `run`."""
        if self.saved is not None:
            self.optimizer.restore(self.saved[0], self.saved[1:], self.steps)
        self.saved = None


def _refuse_own_steps(optimizer: Optimizer) -> None:
    for name in "step", "zero_grad":
        if getattr(getattr(optimizer, name), "__func__", None) is not getattr(Optimizer, name):
            raise TraceError(
                f"cannot compile an optimizer's own {name}(): put the arithmetic in its rule(), "
                "give lr as a function of the step, or use jit=False"
            )


def _traced_rule(optimizer: Optimizer) -> Update:
    twin = copy.copy(optimizer)
    del twin.params, twin.moments, twin.steps  # a rule that read these would keep today's
    try:
        return trace_update(twin.move, twin, len(optimizer.moments), len(optimizer.params))
    except AttributeError as error:
        raise TraceError(
            f"cannot compile this optimizer's rule ({error}): use its arguments w, moments and t"
        ) from error
