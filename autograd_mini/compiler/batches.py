"""Compiled prediction and training over the rows of a data set."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import ops
from ..engine.arrays import objects, scalar
from ..engine.derivatives.gradients import pull_back
from ..engine.graph import numbers_of, topological_order
from ..engine.reals import Floats
from . import rules
from .assembler import assemble
from .program import Program
from .tape import ADAM, DESCEND, NOTHING, PREDICT, SGD, Tape
from .tracing import Trace, TraceError, trace

MAX_LANES = 256  # a larger batch goes through in several passes
_SECONDS_PER_CALL = 0.05  # Ctrl-C and the progress bar wait for the kernel to return
_MOST_COPIED = 2**19  # floats; a larger table of another type is converted a piece at a time
_recent: dict[Any, Any] = {}


def _remembered(key: Any, build: Callable[[], Any]) -> Any:
    """Tracing is redone at every call, so nothing goes stale; assembling need not be."""
    found = _recent.pop(key, None) or build()
    _recent[key] = found
    for old in list(_recent)[:-6]:
        _recent.pop(old, None)
    return found


def _lanes(batch: int) -> int:
    lanes = -(-min(batch, MAX_LANES) // 8) * 8
    # Rows that lie a large power of two apart would evict one another from the cache.
    return 1 if batch == 1 else lanes + 8 * (lanes % 64 == 0)


class _Runner:
    """A tape with its memory and data, run in stretches short enough to be interrupted."""

    def __init__(self, tape: Tape, found: Trace, X: Any, Y: Any = NOTHING) -> None:
        self.memory = tape.new_memory()
        self.memory[tape.externals] = numbers_of(found.externals)
        self.kernel = tape.runner(self.memory)
        flat = (rows.reshape(len(rows), -1) if rows.size else rows for rows in (X, Y))
        self.data = [np.ascontiguousarray(d, float) if d.size <= _MOST_COPIED else d for d in flat]
        self.ready = all(d.dtype == float and d.flags.c_contiguous for d in self.data)
        self.most = math.inf if self.ready else _MOST_COPIED / sum(d.shape[1] for d in self.data)
        self.rows_per_call = 2e6 / tape.size

    def stretch(self, batch: int) -> int:
        return max(int(min(self.rows_per_call, self.most) // batch), 1) * batch

    def __call__(self, rows: NDArray[np.intp], *arguments: Any) -> float:
        started, data = time.perf_counter(), self.data
        if not self.ready:
            data = [np.ascontiguousarray(d[rows] if d.size else d, float) for d in data]
            rows = np.arange(len(rows))
        total: float = self.kernel(*data, rows, *arguments)
        self.rows_per_call = len(rows) * _SECONDS_PER_CALL / (time.perf_counter() - started + 1e-7)
        return total


def _examples(*tables: Any) -> list[Any]:
    if any(isinstance(rows, list) for rows in tables):
        raise TraceError("cannot compile rows of different lengths: pad them, or use jit=False")
    return [rows[0] for rows in tables]


def _evaluate(found: Trace, outputs: list[Any], name: str, *tables: Any) -> Floats:
    """`outputs` for every row."""
    n, lanes = len(tables[0]), _lanes(min(len(tables[0]), 128))

    def build() -> Tape:
        program = Program(found)
        return assemble(program, program.absorb(outputs), lanes)

    runner = _Runner(_remembered((name, found.signature, lanes), build), found, *tables)
    out, start = np.empty((n, len(outputs))), 0
    while start < n:
        end = min(start + runner.stretch(lanes), n)
        runner(np.arange(start, end), out[start:end], PREDICT)
        start = end
    return out


def _not_finite(out: Floats) -> list[int]:
    return list(map(int, np.flatnonzero(~np.isfinite(out).all(axis=1))))


def predict_compiled(model: Any, X: Any, eager: Callable[[int], Floats]) -> Floats:
    """The model's output for each row; `eager(i)` gives the same for row i."""
    found = trace(lambda x: list(objects(model(x), "the model's output").flat), _examples(X), model)
    shape = eager(0).shape
    out = _evaluate(found, [*found.outputs, found.alarm], "predict", X)
    for i in _not_finite(out):
        out[i, :-1] = eager(i).ravel()
    return np.ascontiguousarray(out[:, :-1]).reshape(len(X), *shape)


class CompiledTraining:
    """Training steps in the kernel. Until `release`, the weights live in the kernel's memory."""

    def __init__(
        self, objective: Any, origin: Any, X: Any, Y: Any, optimizer: Any, batch: int, eager: Any
    ) -> None:
        """`eager(i)` is the eager loss on row i; it raises if the row is bad."""
        self.objective, self.origin, self.tables, self.eager = objective, origin, (X, Y), eager
        self.optimizer, self.batch = optimizer, batch
        self.found: Trace | None = None
        self.state: Floats | None = None  # after the last whole step, if ahead of the optimizer's
        self.signature: Any = None

    def _prepare(self) -> None:
        examples, objective = _examples(*self.tables), self.objective
        self.eager(0)
        found = trace(lambda x, y: [scalar(objective(x, y), "the loss")], examples, self.origin)
        self.eager(0)  # again, so that a model that keeps its inputs keeps no traced ones
        computed = topological_order(*(x for x in found.externals if x.op))
        if computed and not set(computed).isdisjoint(self.optimizer.params):
            raise TraceError(
                "cannot compile a loss that uses a Value computed from the weights before "
                "training: compute it inside the loss, or detach() it"
            )
        position = {x: i for i, x in enumerate(found.externals)}
        for p in self.optimizer.params:  # those that the loss ignores still decay and coast
            position.setdefault(p, len(position))
        found.externals = list(position)
        trainable = tuple(position[p] for p in self.optimizer.params)
        key = found.signature, trainable, _lanes(self.batch)
        self.tape, checks_rows = _remembered(key, lambda: _training_tape(found, *key[1:]))
        if checks_rows and found.signature != self.signature:
            for i in _not_finite(_evaluate(found, [found.alarm], "check", *self.tables)):
                self.eager(i)
        self.runner = _Runner(self.tape, found, *self.tables)
        self.addresses = self.tape.externals[list(trainable)]
        self.live = self.runner.memory[: 4 * self.tape.layout[5]].reshape(4, -1)
        self.found, self.signature = found, found.signature

    def _take_over(self) -> None:
        if self.found is None:
            self._prepare()
        optimizer, settings = self.optimizer, self.optimizer.settings()
        self.live[:] = 0
        self.live[0, self.addresses] = optimizer.weights()
        self.live[2:, self.addresses] = optimizer.moments
        plain = not any(settings[1:]) and self.batch <= MAX_LANES
        self.mode = ADAM if type(optimizer).rule is rules.adam else DESCEND if plain else SGD
        self.settings = np.array(settings)
        self.state, self.steps = self.live.copy(), optimizer.steps

    def run(self, rows: NDArray[np.intp]) -> tuple[int, float]:
        """Take whole steps on some of `rows`; return the count of rows used, and their loss.

        If the very next step meets something that is not finite, release, and use no rows.
        """
        if self.state is None:
            self._take_over()
        rows = rows[: self.runner.stretch(self.batch)]
        while True:
            total = self.runner(rows, NOTHING, self.mode, self.batch, self.steps, self.settings)
            steps = -(-len(rows) // self.batch)
            if math.isfinite(total):
                self.state, self.steps = self.live.copy(), self.steps + steps
                return len(rows), total
            self.live[:] = self.state
            if steps == 1:
                self.runner.rows_per_call = 1
                self.release()
                return 0, 0.0
            rows = rows[: steps // 2 * self.batch]

    def release(self, retrace: bool = False) -> None:
        """Hand the weights and moments back. With `retrace`, the model may change before `run`."""
        if self.state is not None:
            state = self.state[:, self.addresses]
            self.optimizer.restore(state[0], state[2:], self.steps)
        self.state = None
        if retrace:
            self.found = None


def _training_tape(found: Trace, trainable: tuple[int, ...], lanes: int) -> tuple[Tape, bool]:
    """The tape, and whether its checks read the data alone and so can be run beforehand."""
    (loss,), alarm, weights = found.outputs, found.alarm, [found.externals[i] for i in trainable]
    checked = [] if type(alarm) is float else topological_order(alarm)
    checks_rows = bool(checked) and set(found.externals).isdisjoint(checked)
    program, terms = Program(found), pull_back(loss, weights)
    gated: dict[Any, Any] = {}

    def behind(gate: Any, x: Any) -> Any:
        """x, or 0 if `where` chose otherwise. One node for each x, so that layers stay layers."""
        if (gate, id(x)) not in gated:
            gated[gate, id(x)] = ops.where(gate, x, 0.0)
        return gated[gate, id(x)]

    owners, upstreams, slopes = [], [], []
    for i, weight in zip(trainable, weights):
        for upstream, slope, gate, _ in terms[weight]:
            owners.append(program.externals[i])
            upstreams.append(upstream if gate is None else behind(gate, upstream))
            slopes.append(slope if gate is None else behind(gate, slope))
    output = program.absorb([loss + alarm if checked and not checks_rows else loss])
    products = list(zip(owners, program.absorb(upstreams), program.absorb(slopes)))
    steps = [program.externals[i] for i in trainable]
    return assemble(program, output, lanes, steps, products), checks_rows
