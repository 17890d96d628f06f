"""Sorting steps into groups, each of which one instruction can compute."""

from collections import defaultdict
from collections.abc import Hashable
from functools import reduce
from operator import or_
from typing import NamedTuple

from ..steps import LAYER, VECTOR, Steps
from ..tape import ELEMENTWISE

_MOST_SWEEPS = 4


class Group(NamedTuple):
    """Steps with one op, none of which depends on another."""

    stage: int
    is_weight_layer: bool
    members: list[int]


def schedule(steps: Steps, live: list[int], merge_positions: bool) -> list[list[int]]:
    """`live` in groups, in an order in which they can run. Other steps count as known.

    Steps go together if they apply one op to the same groups. With `merge_positions`, so do all
    the products of one weight matrix at one stage, as at each position of a sequence.
    """
    matrices = _weight_matrices(steps, live) if merge_positions else {}
    groups: list[Group] = []
    numbers: dict[Hashable, int] = {}
    source: list[Hashable] = [step.op for step in steps]  # a group's number, or a leaf's kind
    stages = _stages(steps, live, matrices)
    for step in live:
        op, operands = steps[step]
        sources = tuple(map(source.__getitem__, operands))
        if op is VECTOR:
            source[step] = frozenset(sources)
            continue
        if op in ELEMENTWISE:
            key: Hashable = op, sources, steps.varies[step]
        elif op is not LAYER:
            key = op, frozenset(sources), steps.varies[step]
        elif step in matrices:
            key = op, matrices[step], stages[step]
        else:
            key = op, sources, operands[1]
        number = source[step] = numbers.setdefault(key, len(groups))
        if number == len(groups):
            groups.append(Group(stages[step], step in matrices, []))
        groups[number].members.append(step)
    groups.sort(key=lambda group: (group.stage, not group.is_weight_layer))
    return [group.members for group in groups]


def _stages(steps: Steps, live: list[int], matrices: dict[int, int]) -> list[int]:
    """For each step, a stage that is later than those of the weight layers behind it.

    A matrix that never meets its own results, such as an RNN's output layer, is made to wait
    until all its positions are ready.
    """
    stages, earliest = [0] * len(steps), dict.fromkeys(matrices.values(), 0)
    recurrent: set[int] | None = None
    for _ in range(_MOST_SWEEPS if matrices else 0):
        for step in live:
            stage = max(map(stages.__getitem__, steps[step].operands))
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
        behind[step] = reduce(or_, map(behind.__getitem__, steps[step].operands))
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
