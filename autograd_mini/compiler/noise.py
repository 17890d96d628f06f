"""Dropout's random numbers, which a tape takes as inputs. They are drawn as eager code would."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..engine.reals import Floats
from .dataset import Dataset, Rows
from .machine import NOTHING

Draws = dict["np.random.Generator", int]  # how many numbers one call takes from each generator
States = dict["np.random.Generator", Any]


def states_of(generators: Iterable[np.random.Generator]) -> States:
    return {generator: generator.bit_generator.state for generator in generators}


def rewind(states: States) -> None:
    for generator, state in states.items():
        generator.bit_generator.state = state


def draw(draws: Draws) -> Floats:
    """The numbers for one call."""
    return np.concatenate([NOTHING, *(generator.random(n) for generator, n in draws.items())])


class Noise:
    """That of a data set."""

    def __init__(self, data: Dataset, draws: list[Draws]) -> None:
        """`draws` has an entry for each layout of row."""
        self.data, self.draws = data, draws
        self.generators = list(dict.fromkeys(generator for each in draws for generator in each))
        self._states: States = {}

    def draw(self, rows: Rows) -> Floats:
        """The numbers for `rows`. Each row's record is told where its own start."""
        if not self.generators:
            return NOTHING
        self._states, layouts = states_of(self.generators), self.data.layout_of[rows]
        sizes = np.array([sum(draws.values()) for draws in self.draws])[layouts]
        starts = self.data.records["noise"][rows] = np.cumsum(sizes) - sizes
        if len(self.generators) == 1:
            return self.generators[0].random(int(sizes.sum()))
        noise = np.empty(sizes.sum())
        for generator in self.generators:
            offsets, counts = np.array([_share(each, generator) for each in self.draws])[layouts].T
            shifts = np.repeat(starts + offsets - (np.cumsum(counts) - counts), counts)
            noise[np.arange(len(shifts)) + shifts] = generator.random(len(shifts))
        return noise

    def keep(self, rows: Rows) -> None:
        """Take back the last draw, but for its first `rows`."""
        rewind(self._states)
        self.draw(rows)


def _share(draws: Draws, generator: np.random.Generator) -> tuple[int, int]:
    """Where a generator's numbers start among a row's, and how many they are."""
    offset = 0
    for other, count in draws.items():
        if other is generator:
            return offset, count
        offset += count
    return offset, 0
