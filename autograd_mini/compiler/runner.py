"""`Runner`: a family's tapes on a data set, in stretches short enough to be interrupted."""

from __future__ import annotations  # so that np.random loads only when it is used

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..engine.reals import Floats
from .dataset import Dataset, Rows
from .family import Family
from .machine import NOTHING

MAX_LANES = 256  # a larger batch goes through in several passes
_SECONDS_PER_CALL = 0.05  # Ctrl-C and the progress bar wait for the kernel to return


class Outcome(NamedTuple):
    done: int  # rows, in whole batches
    total: float  # not finite if something computed was not
    missed: int  # the row that had no tape, or -1


def lanes_for(batch: int, data: Dataset) -> int:
    """How many rows a tape should take at a time. Only rows of one form can go together."""
    together = batch * data.largest_share
    if together < (2 if len(data.forms) == 1 else 6):
        return 1
    lanes = -(-min(int(together), MAX_LANES) // 8) * 8
    # Rows that lie a large power of two apart would evict one another from the cache.
    return lanes + 8 * (lanes % 64 == 0)


class Runner:
    def __init__(self, family: Family, data: Dataset, lanes: int) -> None:
        self.family, self.data, self.lanes = family, data, lanes
        self.rows_per_call = 0.0
        self._states: dict[np.random.Generator, Any] = {}
        self._machine: object = None

    def prepare(self) -> None:
        """Catch up with whatever eager code has done since the last run."""
        self.family.refresh()
        machine = self.family.machine
        if machine is not self._machine:
            self._machine = machine
            self._route()
        machine.read_externals()
        machine.set(table=self.data.records, n_table=len(self.data.records))

    def _route(self) -> None:
        """Give each row a first tape to try, and note how many random numbers it takes."""
        data, tapes = self.data, self.family.machine.tapes
        newest = [self.family.variants.get(forms, [None])[-1] for forms in data.forms]
        numbers = np.array([-1 if variant is None else variant.number for variant in newest])
        data.records["tape"], data.records["is_checked"] = numbers[data.form_of], False
        self._draws = [{} if variant is None else variant.draws for variant in newest]
        self._generators = list(dict.fromkeys(g for draws in self._draws for g in draws))
        self.rows_per_call = self.rows_per_call or (2e6 / tapes[0].size if tapes else 0)

    def compile_for(self, row: int, eager: Callable[[int], Any]) -> bool:
        """Try to make a tape for this row. `eager(row)` is the function's plain result on it."""
        variant = self.family.add(self.data.examples(row), lambda _: eager(row), self.lanes)
        if variant is not None:
            self._route()
        return variant is not None

    @property
    def draws_numbers(self) -> bool:
        return bool(self._generators)

    def stretch(self, batch: int) -> int:
        """How many rows to give the kernel next."""
        return max(int(min(self.rows_per_call, self.data.most_rows) // batch), 1) * batch

    def run(self, rows: Rows, out: Floats = NOTHING) -> Outcome:
        """Do the machine's job. Then call `keep`, with the count of rows whose results stand."""
        machine, started = self.family.machine, time.perf_counter()
        self._states = {generator: generator.bit_generator.state for generator in self._generators}
        X, Y = self.data.flat(rows)
        machine.set(Y=Y, rows=rows, n_rows=len(rows))
        total = machine.run(X, self._noise(rows), out.ravel())
        done, missed = machine.get("done"), machine.get("missed")
        in_time = done * _SECONDS_PER_CALL / (time.perf_counter() - started + 1e-7)
        # Each row's lr and noise are made beforehand, in vain if the kernel stops early.
        most = 8 * max(self.rows_per_call, done) if done == len(rows) else 2 * done + 1
        self.rows_per_call = min(in_time, most) or 1
        return Outcome(done, total, missed)

    def keep(self, rows: Rows, count: int) -> None:
        """Leave the generators as eager code would after just the first `count` of `rows`."""
        self.family.budget.compiled_calls += count
        if count < len(rows):
            for generator, state in self._states.items():
                generator.bit_generator.state = state
            self._noise(rows[:count])

    def _noise(self, rows: Rows) -> Floats:
        """The random numbers of `rows`, drawn in the order of eager code."""
        if not self._generators:
            return NOTHING
        forms = self.data.form_of[rows]
        sizes = np.array([sum(draws.values()) for draws in self._draws])[forms]
        starts = self.data.records["noise"][rows] = np.cumsum(sizes) - sizes
        if len(self._generators) == 1:
            return self._generators[0].random(int(sizes.sum()))
        noise = np.empty(sizes.sum())
        for generator in self._generators:
            offsets, counts = np.array([_share(draws, generator) for draws in self._draws])[forms].T
            shifts = np.repeat(starts + offsets - (np.cumsum(counts) - counts), counts)
            noise[np.arange(len(shifts)) + shifts] = generator.random(len(shifts))
        return noise


def _share(
    draws: dict[np.random.Generator, int], generator: np.random.Generator
) -> tuple[int, int]:
    """Where a generator's numbers start among a row's, and how many they are."""
    offset = 0
    for other, count in draws.items():
        if other is generator:
            return offset, count
        offset += count
    return offset, 0
