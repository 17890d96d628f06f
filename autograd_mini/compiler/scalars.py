"""Arithmetic that fits no loop: lists of a·b + c·d·e, which the kernel runs without a branch."""

from ..engine import ops
from .memory import Layout
from .program import Program
from .tape import SCALARS

ARITHMETIC = (ops.add, ops.sub, ops.mul)


def fuse(program: Program, steps: set[int], uses: list[int]) -> dict[int, list[int]]:
    """[step, a, b, c, d, e] for each of `steps`, but for products that fit into their one user.

    The operations and their order are the eager code's, so the bits are the same.
    """
    one, minus_one, minus_zero = program.one, program.constant(-1.0), program.constant(-0.0)
    entries, taken = {}, set()

    def factors(step: int, room: int) -> list[int]:
        if room > 1 and step in steps and uses[step] == 1 and program.ops[step] is ops.mul:
            taken.add(step)
            return product(step, room)
        return [step]

    def product(step: int, room: int) -> list[int]:
        a, b = program.operands[step]
        first = factors(a, room - 1)
        return [*first, b] if len(first) > 1 else [*factors(b, room - 1), a]

    for step in sorted(steps, reverse=True):
        if step in taken:
            continue
        op, (a, b) = program.ops[step], program.operands[step]
        if op is ops.mul:
            left, right = [minus_zero], product(step, 3)
        elif op is ops.sub:
            left, right = factors(a, 2), [*factors(b, 2), minus_one]
        else:
            right = factors(b, 3)
            left, right = sorted((factors(a, 2 if len(right) > 2 else 3), right), key=len)
        entries[step] = [step, *[*left, one][:2], *[*right, one, one][:3]]
    return entries


def emit_scalars(layout: Layout, entries: list[list[int]]) -> None:
    """n entries of six addresses, listed at a."""
    start = layout.listed([layout.scalar(step) for entry in entries for step in entry])
    if layout.code and layout.code[-1][0] == SCALARS:
        layout.code[-1][1] += len(entries)
    elif entries:
        layout.emit(SCALARS, len(entries), 0, start)
