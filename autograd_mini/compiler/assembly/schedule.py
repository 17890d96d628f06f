"""Sorting steps into groups, each of which one instruction can compute."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ..program import Program
from ..steps import LAYER, VECTOR, Ids, Steps
from ..tape import ELEMENTWISE


class Group(NamedTuple):
    """Steps with one op, none of which depends on another."""

    stage: int  # how many weight matrices lie on the longest path to it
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
    stages = [0] * len(steps)
    for step in live:
        op, operands = steps[step]
        sources = tuple(map(source.__getitem__, operands))
        stage = stages[step] = max(map(stages.__getitem__, operands)) if matrices else 0
        if op is VECTOR:
            source[step] = frozenset(sources)
            continue
        if op in ELEMENTWISE:
            key: Hashable = op, sources, steps.varies[step]
        elif op is not LAYER:
            key = op, frozenset(sources), steps.varies[step]
        elif step in matrices:
            stage = stages[step] = stage + 1
            key = op, matrices[step], stage
        else:
            key = op, sources, operands[1]
        number = source[step] = numbers.setdefault(key, len(groups))
        if number == len(groups):
            groups.append(Group(stage, step in matrices, []))
        groups[number].members.append(step)
    groups.sort(key=lambda group: (group.stage, not group.is_weight_layer))
    return [group.members for group in groups]


def _weight_matrices(steps: Steps, live: list[int]) -> dict[int, frozenset[int]]:
    """For each layer step whose row holds only leaves, all such rows that meet its vector."""
    is_given: dict[int, bool] = {}
    by_vector = defaultdict(list)
    for step in live:
        if steps[step].op is LAYER:
            row, vector = steps[step].operands
            if row not in is_given:
                is_given[row] = not any(steps[x].operands for x in steps[row].operands)
            if is_given[row]:
                by_vector[vector].append(step)
    matrices: dict[int, frozenset[int]] = {}
    distinct: dict[frozenset[int], frozenset[int]] = {}  # so that equal ones compare at once
    for members in by_vector.values():
        rows = frozenset(steps[step].operands[0] for step in members)
        matrices |= dict.fromkeys(members, distinct.setdefault(rows, rows))
    return matrices


def split_checks(program: Program, results: Ids) -> tuple[list[int], list[int]]:
    """The steps that `results` need, and the further ones that the guards do."""
    steps = program.steps
    needed = steps.uses(results)
    checked = steps.uses(program.guards) if program.guards else []
    first = [step for step, count in enumerate(needed) if count and steps[step].operands]
    rest = [step for step, count in enumerate(checked) if count and steps[step].operands]
    return first, [step for step in rest if not needed[step] or steps[step].op is VECTOR]
