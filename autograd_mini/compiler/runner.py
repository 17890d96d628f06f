"""`Runner`: a function's tapes on a data set, in stretches short enough to be interrupted."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..engine.reals import Floats
from ..engine.slots import data_of
from .audit import FIRST_AUDITS, MISMATCH, MOST_INTEGERS, agree
from .budget import SHARE
from .cache import EagerCall, Entry, TapeCache
from .dataset import Dataset, Rows
from .machine import NOTHING, new_memory
from .noise import Noise, rewind, states_of
from .records import EVALUATE, GRADIENT
from .staleness.snapshot import Snapshot

MAX_LANES = 256  # a larger batch goes through in several passes
_SECONDS_PER_CALL = 0.05  # Ctrl-C and the progress bar wait for the kernel to return
_GOLDEN = 0.618033988749895  # its multiples spread evenly round a circle


class Outcome(NamedTuple):
    done: int  # rows, in whole batches
    total: float  # not finite if something computed was not
    missed: int  # the row that had no tape, or -1


def lanes_for(batch: int, data: Dataset) -> int:
    """How many rows a tape should take at a time. Only rows of one layout can go together."""
    together = batch * data.largest_share
    if together < (2 if len(data.layouts) == 1 else 6):
        return 1
    lanes = -(-min(int(together), MAX_LANES) // 8) * 8
    # Rows that lie a large power of two apart would evict one another from the cache.
    return lanes + 8 * (lanes % 64 == 0)


class Runner:
    def __init__(
        self, cache: TapeCache, data: Dataset, lanes: int, numbers: Callable[[Any], Floats]
    ) -> None:
        """`numbers` turns an eager result into a tape's: the outputs, or the loss and gradient."""
        self.cache, self.data, self.lanes, self.numbers = cache, data, lanes, numbers
        self.rows_per_call = 0.0
        self.noise = Noise(data, [])
        self._machine: object = None
        self.last_missed = -1
        self._rows_audited = 0
        self._is_funded = self._has_new_tapes = False

    def prepare(self) -> bool:
        """Catch up with whatever eager code has done. Return whether there are tapes."""
        if not self.cache.is_fresh():
            return False
        machine = self.cache.machine
        if machine is not self._machine:
            self._route()
        machine.read_externals()
        machine.set(table=self.data.records, n_table=len(self.data.records), check_inputs=False)
        return True

    def _route(self) -> None:
        """Give each row a first tape to try."""
        data, cache = self.data, self.cache
        newest = [cache.siblings.get(layouts, [None])[-1] for layouts in data.layouts]
        numbers = np.array([-1 if entry is None else entry.number for entry in newest])
        data.records["tape"], data.records["is_checked"] = numbers[data.layout_of], False
        self.noise = Noise(data, [{} if entry is None else entry.draws for entry in newest])
        self.rows_per_call = self.rows_per_call or 2e6 / cache.machine.tapes[0].size
        self._machine, self._has_new_tapes = cache.machine, True
        if not self._is_funded:  # these rows are sure to come, so they can pay for tapes now
            cache.budget.balance += SHARE * cache.eager_seconds * len(data.records)
            self._is_funded = True

    def reload(self) -> None:
        """Read the data afresh, since the user may have changed them."""
        self.data, self._machine = Dataset(*self.data.sources), None

    def has_tape(self, row: int) -> bool:
        return self.data.layouts_of(row) in self.cache.siblings

    def compile(self, row: int, eager: Callable[[int], Any], before: Snapshot) -> tuple[Any, bool]:
        """The eager result on a row, and whether that row now has a tape."""
        cache, is_new_layout = self.cache, not self.has_tape(row)
        call = EagerCall(partial(eager, row), before)
        if (entry := cache.add(call, self.data.examples(row), self.lanes)) is None:
            return call.result, False
        self._route()
        after = states_of(call.states)
        rewind(call.states)
        found = self._evaluate(row)
        rewind(after)
        if found is not None and not self._compare(row, found, call.result):
            return call.result, False
        if is_new_layout:  # tapes that differ only in a row's length share their audits
            entry.audited = cache.entries[0].audited
        return call.result, True

    # Audits

    @property
    def audit_is_due(self) -> bool:
        return self._has_new_tapes or self.cache.audits.seconds > self.cache.audits.due

    def audit(self, eager: Callable[[int], Any]) -> None:
        """Compare rows from all over the data with their eager results.

        These calls are extra ones. But a row that passes a tape's guards has no effects.
        """
        cache = self.cache
        is_due, self._has_new_tapes = cache.audits.seconds > cache.audits.due, False
        if self._has_users_code():  # which may single out one class
            for row in self.data.row_of_each_label(MOST_INTEGERS):
                found = (
                    self._evaluate(row) if cache.coverage.is_new([self._inputs(row)[-1]]) else None
                )
                if found is not None and not self._audit_row(row, found, eager):
                    return
        for _ in range(2 * FIRST_AUDITS):
            if not (is_due or any(len(entry.audited) < FIRST_AUDITS for entry in cache.entries)):
                return
            self._rows_audited += 1
            row = int(self._rows_audited * _GOLDEN % 1 * len(self.data.records))
            inputs = self._inputs(row)
            is_wanted = is_due or any(entry.wants_audit(inputs) for entry in cache.entries)
            if not is_wanted or (found := self._evaluate(row)) is None:
                continue
            if is_due or self._entry(row).wants_audit(inputs):
                if not self._audit_row(row, found, eager):
                    return
                is_due = False

    def _audit_row(self, row: int, found: Floats, eager: Callable[[int], Any]) -> bool:
        states, started = states_of(self.noise.generators), time.perf_counter()
        result = eager(row)
        rewind(states)
        agrees = self._compare(row, found, result)
        self.cache.note_audit(time.perf_counter() - started)
        return agrees

    def _has_users_code(self) -> bool:
        return bool(self.cache.snapshot and self.cache.snapshot.dependencies.codes)

    def _entry(self, row: int) -> Entry:
        """That of the tape which this row has last passed."""
        return self.cache.entries[int(self.data.records["tape"][row])]

    def _inputs(self, row: int) -> Floats:
        return np.concatenate([example.numbers for example in self.data.examples(row)])

    def _compare(self, row: int, found: Floats, result: Any) -> bool:
        cache = self.cache
        if not cache.function.weights or self._has_users_code():
            right = self.numbers(result)
        else:  # the library's own code has one gradient, on Values or on numbers
            found, right = found[:1], np.array([result.data])
        if not agree(found, right, cache.machine.memory):
            cache.refuse_all(MISMATCH)
            return False
        self._entry(row).note_audit(self._inputs(row))
        return True

    def _evaluate(self, row: int) -> Floats | None:
        """What the tapes give for one row, if it is finite. Nothing moves."""
        if not self.prepare():
            return None
        machine, weights, rows = self.cache.machine, self.cache.function.weights, np.array([row])
        (addresses, size), out = machine.tapes[0].weights, np.zeros(machine.width)
        machine.memory[:size] = 0
        machine.memory[addresses], gradient = data_of(weights), new_memory(size + 8)
        machine.set(mode=GRADIENT if weights else EVALUATE, batch=1, n_weights=size, state=gradient)
        done, total, _ = self._run(rows, out)
        self.noise.keep(rows[:0])
        if not done:
            return None
        width = len(machine.tapes[self._entry(row).number].outputs)
        found = np.append(total, gradient[addresses]) if weights else out[:width]
        return found if np.isfinite(found).all() else None

    # Running

    def stretch(self, batch: int) -> int:
        """How many rows to give the kernel next."""
        return max(int(min(self.rows_per_call, self.data.most_rows) // batch), 1) * batch

    def run(self, rows: Rows, out: Floats = NOTHING) -> Outcome:
        """Do the machine's job. Then call `keep`, with the count of rows whose results stand."""
        started = time.perf_counter()
        outcome = self._run(rows, out)
        seconds, done = time.perf_counter() - started, outcome.done
        self.cache.audits.seconds += seconds
        self.last_missed = outcome.missed
        # Each row's lr and noise are made beforehand, in vain if the kernel stops early.
        most = 8 * max(self.rows_per_call, done) if done == len(rows) else 2 * done + 1
        self.rows_per_call = min(done * _SECONDS_PER_CALL / (seconds + 1e-7), most) or 1
        return outcome

    def _run(self, rows: Rows, out: Floats) -> Outcome:
        machine = self.cache.machine
        X, Y = self.data.flat(rows)
        machine.set(Y=Y, rows=rows, n_rows=len(rows))
        total = machine.run(X, self.noise.draw(rows), out.ravel())
        return Outcome(machine.get("done"), total, machine.get("missed"))

    def keep(self, rows: Rows, count: int) -> None:
        """Leave the generators as eager code would after just the first `count` of `rows`."""
        self.cache.budget.balance += self.cache.eager_seconds * count
        if count < len(rows):
            self.noise.keep(rows[:count])
