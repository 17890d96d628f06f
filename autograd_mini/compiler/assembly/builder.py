"""A tape in the making: where each step lives, and the instructions so far."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, repeat
from operator import eq

import numpy as np

from ...engine import ops
from ..program import Program
from ..steps import LAYER, Ids, pick
from ..tape import COPY, ELEMENTWISE, SPANS, Instruction, Weights

MAX_FLOATS = 2**31 - 1
_SHORTEST_SPAN = 4


def runs[T](items: Sequence[T], follows: Callable[[T, T], bool]) -> Iterator[Sequence[T]]:
    """The longest stretches in which each item follows the one before."""
    start = 0
    for i in range(1, len(items) + 1):
        if i == len(items) or not follows(items[i - 1], items[i]):
            yield items[start:i]
            start = i


class TapeBuilder:
    def __init__(self, program: Program, lanes: int) -> None:
        self.program, self.steps, self.lanes = program, program.steps, lanes
        self.address: dict[int, int] = {}
        self.size = 0
        self.constants: dict[int, float] = {}  # by address
        self.code: list[Instruction] = []
        self.index: list[int] = []
        self.sealed = 0  # the instructions before this one belong to a finished section
        self._blocks: dict[tuple[Ids, int], int] = {}
        self._columns: dict[tuple[int, int], int] = {}

    def width(self, step: int) -> int:
        return self.lanes if self.steps.varies[step] else 1

    def widths(self, steps: Ids) -> set[int]:
        return {self.lanes if v else 1 for v in set(pick(self.steps.varies, steps))}

    # Instructions

    def listed(self, numbers: Sequence[int]) -> int:
        """Store a list for an instruction, and return where it starts."""
        self.index += numbers
        return len(self.index) - len(numbers)

    def listed_column(self, addresses: list[int], width: int) -> int:
        """A list to index by position: its length, whether it has lanes, and its addresses."""
        return self.listed([len(addresses), width > 1, *addresses])

    def _emit_spans(self, spans: list[list[int]]) -> None:
        """n spans, listed at a. They join the last instruction if they can."""
        n, start = len(spans), self.listed([x for span in spans for x in span])
        last = self.code[-1] if len(self.code) > self.sealed else None
        if last and last.code == SPANS and last.a + 4 * last.n == start:
            n, start = last.n + n, self.code.pop().a
        self.code.append(Instruction(SPANS, n, 0, start))

    def end_section(self) -> int:
        self.sealed = len(self.code)
        return self.sealed

    # Places

    def allocate(self, length: int) -> int:
        start = self.size + (-self.size % 4 if length > 2 else 0)  # aligned for vector loads
        self.size = start + length
        if self.size > MAX_FLOATS:
            raise ValueError(f"this tape needs over {MAX_FLOATS} floats: use a smaller batch")
        return start

    def place(self, steps: Sequence[int], width: int, then_one: bool = False) -> None:
        """Give `steps` consecutive rows. A 1 after them makes a layer's input, with its bias."""
        start = self.allocate((len(steps) + then_one) * width)
        end = start + len(steps) * width
        self.address.update(zip(steps, range(start, end, width)))
        if then_one:
            self.constants.update(dict.fromkeys(range(end, end + width), 1.0))
            self._blocks[(*steps, self.steps.one), width] = start

    def place_weights(self, settled: Weights | None) -> Weights:
        """Put the weights first: where they are `settled` for another tape, or else as suits."""
        if settled is None:
            self.place_externals(self.program.weights)
            addresses = np.fromiter(map(self.address.get, self.program.weights), np.intp)
            settled = Weights(addresses, self.size + -self.size % 8)
        self.address.update(zip(self.program.weights, settled.addresses.tolist()))
        self.size = settled.size
        return settled

    def place_externals(self, externals: Iterable[int]) -> None:
        """Each matrix in one piece, and then the rest."""
        steps, waiting, matrices = self.steps, set(externals), defaultdict(list)
        for step in self.program.live if waiting else ():
            if steps[step].op is LAYER:
                row, vector = steps[step].operands
                matrices[vector].append(row)
        for row in dict.fromkeys(row for rows in matrices.values() for row in rows):
            weights = steps[row].operands
            if waiting.issuperset(weights) and len(set(weights)) == len(weights) > 1:
                self.place(sorted(weights), 1)
                waiting.difference_update(weights)
        self.place(sorted(waiting), 1)

    # Operands

    def scalar(self, step: int) -> int:
        """The address of a step. A constant gets one when it is first asked for."""
        if step not in self.address:
            self.address[step] = self.allocate(1)
            self.constants[self.address[step]] = self.steps.numbers[step]
        return self.address[step]

    def each(self, steps: Sequence[int], width: int) -> list[int]:
        """For each of `steps`, the address of a row of `width` floats."""
        if width > 1:
            return [self.block((step,), width) for step in steps]
        address = self.address
        return [address[step] if step in address else self.scalar(step) for step in steps]

    def column(self, vector: int, width: int = 1) -> int:
        """Where the index lists a vector's elements, as `listed_column` does."""
        if (vector, width) not in self._columns:
            elements = self.each(self.steps[vector].operands, width)
            self._columns[vector, width] = self.listed_column(elements, width)
        return self._columns[vector, width]

    def block(self, steps: Ids, width: int, copy: bool = False) -> int:
        """The address of `steps` as consecutive rows, after copying them there if need be."""
        numbers, known = self.steps.numbers, self._blocks.get((steps, width))
        if known is not None:
            return known
        first = self.address.get(steps[0], -1)
        in_place = map(eq, map(self.address.get, steps), count(first, width))
        in_a_row = all(in_place) and self.widths(steps) == {width}
        if in_a_row and not copy:
            return first
        start = self._blocks[steps, width] = self.allocate(len(steps) * width)
        n_constants = sum(map(numbers.__contains__, steps))
        if n_constants == len(steps) or (width == 1 and n_constants > 0.9 * len(steps)):
            self._fill(steps, width, start)
        elif in_a_row:
            self.code.append(Instruction(ELEMENTWISE[ops.pos], len(steps) * width, start, first))
        else:
            self._gather(steps, width, start)
        return start

    def _fill(self, steps: Ids, width: int, to: int) -> None:
        """For constants, as in a table of data. The few other steps among them go singly."""
        numbers = self.steps.numbers
        spread = np.repeat(list(map(numbers.get, steps, repeat(0.0))), width).tolist()
        self.constants.update(enumerate(spread, to))
        for i in [i for i, step in enumerate(steps) if step not in numbers]:
            self.code.append(Instruction(ELEMENTWISE[ops.pos], 1, to + i, self.address[steps[i]]))

    def _gather(self, steps: Ids, width: int, to: int) -> None:
        self.size += 3 * (width == 1)  # spans are written in fours
        sources = self.each(steps, 1)
        spans = _spans(sources, to) if width == 1 else []
        if 0 < len(spans) * _SHORTEST_SPAN <= len(steps):
            self._emit_spans(spans)
            return
        # Each source is an address, and whether it has lanes or is to be spread over them.
        pairs = [n for step, at in zip(steps, sources) for n in (at, self.width(step) > 1)]
        self.code.append(Instruction(COPY, len(steps), to, self.listed(pairs), lanes=width))


def _spans(sources: list[int], to: int) -> list[list[int]]:
    """[to, source, length, stride] for each stretch of neighbours (stride 1) or of repeats (0)."""
    spans: list[list[int]] = []
    first = length = stride = -1
    for i, source in enumerate(sources):
        if length == 1 and source - first in (0, 1):
            stride = spans[-1][3] = source - first
        if length > 0 and source == first + length * stride:
            length = spans[-1][2] = length + 1
        else:
            first, length, stride = source, 1, 0
            spans.append([to + i, first, length, stride])
    return spans
