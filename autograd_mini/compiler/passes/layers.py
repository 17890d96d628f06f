"""Finding layers: dots that share a vector are a matrix product."""

from collections import Counter
from functools import cache

from ...engine import ops
from ..program import Program, Renumber
from ..steps import CONSTANT, EXTERNAL, INPUT, LAYER, Steps
from .simplify import apply, reapply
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
        kinds = {steps[x].op for x in steps[vector].operands}
        return (kinds <= {EXTERNAL, CONSTANT}) + (kinds <= {EXTERNAL, CONSTANT, INPUT})

    def is_layer(row: int, vector: int) -> bool:
        size = sharing[vector] * len(steps[vector].operands)
        least = _SMALLEST_MATRIX if fixedness(row) else _SMALLEST_COMPUTED
        return not has_lanes(row) and (has_lanes(vector) or (sharing[vector] > 1 and size >= least))

    def rewrite_dot(a: int, b: int, new: Renumber) -> int:
        row, vector = max(
            (a, b), (b, a), key=lambda x: (not has_lanes(x[0]), fixedness(x[0]), sharing[x[1]])
        )
        if is_layer(row, vector):
            return steps.shared(LAYER, new((row, vector)))
        if len(steps[a].operands) > SHORT or min(sharing[a], sharing[b]) > 1:
            return steps.shared(ops.dot, new((a, b)))
        pairs = zip(new(steps[a].operands), new(steps[b].operands))
        return _chain(steps, *[apply(steps, ops.mul, *pair) for pair in pairs])

    def rewrite(step: int, new: Renumber) -> int:
        op, operands = steps[step]
        if op is ops.dot:
            return rewrite_dot(operands[0], operands[1], new)
        if op is ops.sum and len(operands) <= SHORT:
            return _chain(steps, *new(operands))
        if op is ops.mul and has_lanes(step) and operands[1] not in steps.numbers:
            weight, x = sorted(new(operands), key=has_lanes)
            if not has_lanes(weight):  # a matrix of one column
                return steps.shared(LAYER, (steps.vector([weight]), steps.vector([x])))
        return reapply(steps, step, new)

    return program.rewritten(rewrite)


def _chain(steps: Steps, total: int, *terms: int) -> int:
    for term in terms:
        total = apply(steps, ops.add, total, term)
    return total
