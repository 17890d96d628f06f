"""A tape in the making: where each step lives, and the instructions so far."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..engine import ops
from .layers import LAYER
from .program import Ids, Program
from .tape import COPY, ELEMENTWISE

MAX_FLOATS = 2**31 - 1


def runs(items: Sequence[Any], follows: Callable[[Any, Any], bool]) -> Iterator[Sequence[Any]]:
    """The longest stretches in which each item follows the one before."""
    start = 0
    for i in range(1, len(items) + 1):
        if i == len(items) or not follows(items[i - 1], items[i]):
            yield items[start:i]
            start = i


class Layout:
    def __init__(self, program: Program, lanes: int) -> None:
        self.program, self.lanes = program, lanes
        self.address: dict[int, int] = {}
        self.size = 0
        self.constants: dict[int, float] = {}  # by address
        self.code: list[list[int]] = []
        self.index: list[int] = []
        self._blocks: dict[tuple[Ids, int], int] = {}

    def width(self, step: int) -> int:
        return self.lanes if self.program.varies[step] else 1

    def widths(self, steps: Iterable[int]) -> set[int]:
        return {self.lanes if v else 1 for v in set(map(self.program.varies.__getitem__, steps))}

    def emit(self, code: int, n: int, to: int, *operands: int, k: int = 0, lanes: int = 1) -> None:
        self.code.append([code, n, to, *operands, *[0] * (3 - len(operands)), k, lanes])

    def listed(self, addresses: list[int]) -> int:
        """Store a list for an instruction, and return where it starts."""
        self.index += addresses
        return len(self.index) - len(addresses)

    def allocate(self, count: int) -> int:
        start = self.size + (-self.size % 4 if count > 2 else 0)  # aligned for vector loads
        self.size = start + count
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
            self._blocks[(*steps, self.program.one), width] = start

    def place_externals(self, uses: list[int], trainable: Sequence[int]) -> int:
        """Trainable weights first, each matrix in one piece, and return the room that they take.

        Three times as much follows, for their gradients and the optimizer's two moments.
        """
        program, matrices, size = self.program, defaultdict(list), 0
        for step, op in enumerate(program.ops):
            if op is LAYER and uses[step]:
                row, vector = ops.halves(program.operands[step])
                matrices[vector].append(row)
        for waiting in set(trainable), set(program.externals).difference(trainable):
            for rows in matrices.values():
                for row in rows:
                    if waiting.issuperset(row) and len(set(row)) == len(row) > 1:
                        self.place(row, 1)
                        waiting.difference_update(row)
            self.place(sorted(waiting), 1)
            if trainable and not size:
                size = self.size + -self.size % 8
                self.size = 4 * size
        return size

    def block(self, steps: Ids, width: int, copy: bool = False) -> int:
        """The address of `steps` as consecutive rows, after copying them there if need be."""
        numbers, known = self.program.numbers, self._blocks.get((steps, width))
        if known is not None:
            return known
        first = self.address.get(steps[0], -1)
        expected = list(range(first, first + len(steps) * width, width))
        in_a_row = list(map(self.address.get, steps)) == expected and self.widths(steps) == {width}
        if in_a_row and not copy:
            return first
        start = self._blocks[steps, width] = self.allocate(len(steps) * width)
        if all(step in numbers for step in steps):
            for i, step in enumerate(steps):
                row = range(start + i * width, start + (i + 1) * width)
                self.constants.update(dict.fromkeys(row, numbers[step]))
        elif in_a_row:
            self.emit(ELEMENTWISE[ops.pos], len(steps) * width, start, first)
        else:  # each source is an address, and whether it has lanes or is to be spread over them
            sources = [n for x in steps for n in (self.scalar(x), self.width(x) > 1)]
            self.emit(COPY, len(steps), start, self.listed(sources), lanes=width)
        return start

    def scalar(self, step: int) -> int:
        """The address of a step. A constant gets one when it is first asked for."""
        if step not in self.address:
            self.address[step] = self.block((step,), 1)
        return self.address[step]
