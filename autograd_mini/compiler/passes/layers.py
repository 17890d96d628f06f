"""Finding layers: dots that share a vector are a matrix product."""

from collections import Counter
from functools import cache

from ...engine import ops
from ..program import Program
from ..simplify import apply
from ..steps import CONSTANT, EXTERNAL, INPUT, LAYER, Steps
from .sums import SHORT

_SMALLEST_MATRIX = 8  # entries
_SMALLEST_COMPUTED = 100  # as in attention, where a matrix must first be gathered


def find_layers(program: Program, batched: bool) -> Program:
    """Mark the dots that are rows of a matrix product, and spell out the short ones that remain."""
    steps = program.steps
    dots = [steps[step].operands for step in program.live if steps[step].op is ops.dot]
    sharing = Counter(half for halves in dots for half in halves)

    def has_lanes(step: int) -> bool:
        return batched and steps.varies[step]

    scaled = _scaled(program) if batched else {}
    scalings = Counter(x for _, x in scaled.values())

    @cache
    def fixedness(vector: int) -> int:
        """2 for weights and constants, which make the best rows; 1 for inputs; else 0."""
        kinds = {step.op for step in map(steps.__getitem__, steps[vector].operands)}
        return (kinds <= {EXTERNAL, CONSTANT}) + (kinds <= {EXTERNAL, CONSTANT, INPUT})

    def fitness(row: int, vector: int) -> tuple[bool, int, int]:
        return not has_lanes(row), fixedness(row), sharing[vector]

    def is_layer(row: int, vector: int) -> bool:
        count, length = sharing[vector], len(steps[vector].operands)
        if has_lanes(row) or has_lanes(vector):
            return not has_lanes(row) and (count > 1 or length > SHORT)
        least = _SMALLEST_MATRIX if fixedness(row) else _SMALLEST_COMPUTED
        return count > 1 and count * length >= least

    def better_dot(a: int, b: int) -> int | None:
        row, vector = (a, b) if fitness(a, b) >= fitness(b, a) else (b, a)
        if is_layer(row, vector):
            return steps.shared(LAYER, (row, vector))
        if len(steps[a].operands) > SHORT or min(sharing[a], sharing[b]) > 1:
            return None
        pairs = zip(steps[a].operands, steps[b].operands)
        return _chain(steps, *[apply(steps, ops.mul, *pair) for pair in pairs])

    def better(step: int) -> int | None:
        op, operands = steps[step]
        if op is ops.dot:
            return better_dot(*operands)
        if op is ops.sum and len(operands) <= SHORT:
            return _chain(steps, *operands)
        if step in scaled and scalings[scaled[step][1]] > 1:  # a matrix of one column
            return steps.shared(LAYER, tuple(steps.vector([x]) for x in scaled[step]))
        return None

    return program.rewritten(better)


def _scaled(program: Program) -> dict[int, list[int]]:
    """[w, x] for each product of an x that varies and a w, such as a weight, that does not."""
    steps, found = program.steps, {}
    for step in program.live:
        if steps[step].op is ops.mul and steps.varies[step]:
            w, _ = pair = sorted(steps[step].operands, key=steps.varies.__getitem__)
            if not steps.varies[w] and w not in steps.numbers:
                found[step] = pair
    return found


def _chain(steps: Steps, total: int, *terms: int) -> int:
    for term in terms:
        total = apply(steps, ops.add, total, term)
    return total
