"""Arithmetic that fits no loop: lists of a·b + c·d·e, which the kernel runs without a branch."""

from typing import NamedTuple

from ...engine import ops
from ..steps import Steps

ARITHMETIC = (ops.add, ops.sub, ops.mul)


class Entry(NamedTuple):
    """result = a·b + c·d·e, all of them steps."""

    result: int
    a: int
    b: int
    c: int
    d: int
    e: int


def fuse(steps: Steps, singles: list[int], uses: list[int]) -> dict[int, Entry]:
    """An entry for each of `singles`, but for the products that fit into their only user's.

    The operations and their order are the eager code's, so the bits are the same.
    """
    one, minus_one, minus_zero = steps.one, steps.constant(-1.0), steps.constant(-0.0)
    entries, absorbed, is_single = {}, set(), set(singles).__contains__

    def factors(step: int, most: int) -> list[int]:
        """`step` as up to `most` factors."""
        if most > 1 and uses[step] == 1 and is_single(step) and steps[step].op is ops.mul:
            absorbed.add(step)
            return opened(step, most)
        return [step]

    def opened(product: int, most: int) -> list[int]:
        """The kernel multiplies from the left, so only one operand can be opened further."""
        a, b = steps[product].operands
        of_a = factors(a, most - 1)
        return [*of_a, b] if len(of_a) > 1 else [*factors(b, most - 1), a]

    for step in reversed(singles):  # users first
        if step in absorbed:
            continue
        op, (a, b) = steps[step]
        if op is ops.mul:  # adding -0.0 changes nothing, not even the sign of a zero
            short, long = [minus_zero], opened(step, 3)
        elif op is ops.sub:
            short, long = factors(a, 2), [*factors(b, 2), minus_one]
        elif len(of_b := factors(b, 3)) == 3:
            short, long = factors(a, 2), of_b
        else:
            short, long = of_b, factors(a, 3)
        short, long = [*short, one], [*long, one, one]
        entries[step] = Entry(step, short[0], short[1], long[0], long[1], long[2])
    return entries
