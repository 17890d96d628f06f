"""Sorting steps into groups, each of which one instruction can compute."""

from collections import defaultdict
from collections.abc import Hashable
from functools import reduce
from operator import or_

from ..steps import BIN, LAYER, VECTOR, Steps, pick
from ..tape import ELEMENTWISE

_MOST_SWEEPS = 4


def schedule(steps: Steps, live: list[int], merge_positions: bool) -> list[list[int]]:
    """`live` in groups, in an order in which they can run. Other steps count as known.

    Steps go together if they apply one op to the same groups. With `merge_positions`, so do all
    the products of one weight matrix at one stage, as at each position of a sequence.
    """
    matrices = _weight_matrices(steps, live) if merge_positions else {}
    stages, varies = _stages(steps, live, matrices), steps.varies
    groups: dict[Hashable, list[int]] = {}
    source: list[Hashable] = [step.op for step in steps]  # a group's first step, or a leaf's kind
    for step in live:
        op, operands = steps[step]
        key: Hashable
        if op in ELEMENTWISE:
            key = ELEMENTWISE[op], varies[step], pick(source, operands)
        elif op is VECTOR:
            source[step] = frozenset(pick(source, operands))
            continue
        elif op is BIN:
            key = op, operands[1:]
        elif op is not LAYER:
            key = op, varies[step], frozenset(pick(source, operands))
        elif step in matrices:
            key = op, matrices[step], stages[step]
        else:
            key = op, source[operands[0]], operands[1]
        group = groups.setdefault(key, [])
        group.append(step)
        source[step] = group[0]
    if not matrices:
        return list(groups.values())
    return sorted(groups.values(), key=lambda group: (stages[group[0]], group[0] not in matrices))


def _stages(steps: Steps, live: list[int], matrices: dict[int, int]) -> list[int]:
    """For each step, a stage that is later than those of the weight layers behind it.

    A matrix that never meets its own results, such as an RNN's output layer, is made to wait
    until all its positions are ready.
    """
    stages, earliest = [0] * len(steps), dict.fromkeys(matrices.values(), 0)
    recurrent: set[int] | None = None
    for _ in range(_MOST_SWEEPS if matrices else 0):
        for step in live:
            stage = max(pick(stages, steps[step].operands))
            stages[step] = max(stage + 1, earliest[matrices[step]]) if step in matrices else stage
        found = defaultdict(set)
        for step, matrix in matrices.items():
            found[matrix].add(stages[step])
        spread = {matrix for matrix in found if len(found[matrix]) > 1}
        if spread and recurrent is None:
            recurrent = _recurrent(steps, live, matrices)
        if not (waiting := spread.difference(recurrent or ())):
            break
        earliest |= {matrix: max(found[matrix]) for matrix in waiting}
    return stages


def _recurrent(steps: Steps, live: list[int], matrices: dict[int, int]) -> set[int]:
    behind, recurrent = [0] * len(steps), set()  # a bit for each matrix
    for step in live:
        behind[step] = reduce(or_, pick(behind, steps[step].operands))
        if (matrix := matrices.get(step)) is not None:
            if behind[step] >> matrix & 1:
                recurrent.add(matrix)
            behind[step] |= 1 << matrix
    return recurrent


def _weight_matrices(steps: Steps, live: list[int]) -> dict[int, int]:
    """For each layer step whose row holds only leaves, a number for the matrix that it is in."""
    is_given: dict[int, bool] = {}
    by_vector = defaultdict(list)
    for step in live:
        if steps[step].op is LAYER:
            row, vector = steps[step].operands
            if row not in is_given:
                is_given[row] = not any(steps[x].operands for x in steps[row].operands)
            if is_given[row]:
                by_vector[vector].append(step)
    matrices: dict[int, int] = {}
    numbers: dict[frozenset[int], int] = {}
    for members in by_vector.values():
        rows = frozenset(steps[step].operands[0] for step in members)
        matrices |= dict.fromkeys(members, numbers.setdefault(rows, len(numbers)))
    return matrices if len(numbers) < len(by_vector) else {}  # else there is nothing to merge
