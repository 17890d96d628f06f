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

    @cache
    def fixedness(vector: int) -> int:
        """2 for weights and constants, which make the best rows; 1 for inputs; else 0."""
        kinds = {step.op for step in map(steps.__getitem__, steps[vector].operands)}
        return (kinds <= {EXTERNAL, CONSTANT}) + (kinds <= {EXTERNAL, CONSTANT, INPUT})

    def fitness(row: int, vector: int) -> tuple[bool, int, int]:
        return not has_lanes(row), fixedness(row), sharing[vector]

    def is_layer(row: int, vector: int) -> bool:
        size = sharing[vector] * len(steps[vector].operands)
        least = _SMALLEST_MATRIX if fixedness(row) else _SMALLEST_COMPUTED
        return not has_lanes(row) and (has_lanes(vector) or (sharing[vector] > 1 and size >= least))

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
        if op is ops.mul and has_lanes(step) and operands[1] not in steps.numbers:
            weight, x = sorted(operands, key=has_lanes)
            if not has_lanes(weight):  # a matrix of one column
                return steps.shared(LAYER, (steps.vector([weight]), steps.vector([x])))
        return None

    return program.rewritten(better)


def _chain(steps: Steps, total: int, *terms: int) -> int:
    for term in terms:
        total = apply(steps, ops.add, total, term)
    return total
