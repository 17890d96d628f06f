"""Finding layers: dots that share a vector are a matrix product."""

from collections import Counter
from typing import NamedTuple

from ...engine import ops
from ..program import Program
from ..simplify import apply
from ..steps import CONSTANT, EXTERNAL, INPUT, LAYER, Step, Steps, pick
from .sums import SHORT

_SMALLEST_MATRIX = 8  # entries
_SMALLEST_COMPUTED = 100  # as in attention, where a matrix must first be gathered


def find_layers(program: Program, batched: bool) -> Program:
    """Mark the dots that are rows of a matrix product, and spell out the short ones that remain."""
    steps, chosen = program.steps, program.with_op(ops.dot, ops.sum)
    sharing = Counter(
        x for step in chosen if steps[step].op is ops.dot for x in steps[step].operands
    )
    fitness = {vector: _fitness(steps, vector, batched, count) for vector, count in sharing.items()}
    scaled = _scaled(program) if batched else {}

    def is_layer(row: int, vector: int) -> bool:
        count, length = sharing[vector], len(steps[vector].operands)
        if not fitness[vector].is_uniform:
            return fitness[row].is_uniform and (count > 1 or length > SHORT)
        least = _SMALLEST_MATRIX if fitness[row].fixedness else _SMALLEST_COMPUTED
        return count > 1 and count * length >= least

    def better_dot(a: int, b: int) -> Step | None:
        row, vector = (a, b) if fitness[a] >= fitness[b] else (b, a)
        if is_layer(row, vector):
            return Step(LAYER, (row, vector))
        is_in_a_pattern = (min if batched else max)(sharing[a], sharing[b]) > 1
        if len(steps[a].operands) > SHORT or is_in_a_pattern:
            return None
        pairs = zip(steps[a].operands, steps[b].operands)
        return _chain(steps, *[apply(steps, ops.mul, *pair) for pair in pairs])

    def better(step: int) -> Step | None:
        op, operands = steps[step]
        if op is ops.dot:
            return better_dot(*operands)
        if op is ops.sum:
            return _chain(steps, *operands) if len(operands) <= SHORT else None
        return Step(LAYER, tuple(steps.vector([x]) for x in scaled[step]))  # of one column

    return program.rewritten({*chosen, *scaled}, better)


class _Fitness(NamedTuple):
    """How well a vector would serve as a row of a matrix. The first field counts most."""

    is_uniform: bool  # the same for every observation of a batch
    fixedness: int  # 2 for weights and constants; 1 for inputs; 0 if it is computed
    rarity: int  # a row is in fewer dots than the vector that it meets


def _fitness(steps: Steps, vector: int, batched: bool, dots: int) -> _Fitness:
    kinds = {step.op for step in pick(steps, steps[vector].operands)}
    fixedness = (kinds <= {EXTERNAL, CONSTANT}) + (kinds <= {EXTERNAL, CONSTANT, INPUT})
    return _Fitness(not (batched and steps.varies[vector]), fixedness, -dots)


def _scaled(program: Program) -> dict[int, list[int]]:
    """[w, x] for each product of an x that varies with one of several w's that do not."""
    steps, pairs = program.steps, {}
    for step in filter(steps.varies.__getitem__, program.with_op(ops.mul)):
        w, _ = pair = sorted(steps[step].operands, key=steps.varies.__getitem__)
        if not steps.varies[w] and w not in steps.numbers:
            pairs[step] = pair
    counts = Counter(x for _, x in pairs.values())
    return {step: pair for step, pair in pairs.items() if counts[pair[1]] > 1}


def _chain(steps: Steps, total: int, *terms: int) -> Step:
    for term in terms:
        total = apply(steps, ops.add, total, term)
    return steps.record(total)
