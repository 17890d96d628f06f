"""Laying out a program, a group at a time."""

from collections.abc import Iterable, Sequence
from itertools import chain, count, islice, pairwise, repeat
from operator import add
from typing import NamedTuple

import numpy as np

from ...engine import ops
from ..program import Program
from ..steps import ADD_AT, LAYER, VECTOR, Ids
from ..tape import (
    ELEMENTWISE,
    SCALARS,
    SCATTER,
    Addresses,
    Instruction,
    Sections,
    Tape,
    Weights,
)
from .listed import emit_listed, in_fours
from .memory import Layout
from .outer import frozen_block, outer_instructions, outer_products
from .products import by_vector_and_row, emit_products
from .scalars import ARITHMETIC, Entry, fuse
from .schedule import schedule

_SHORTEST_SPAN = 4  # on average; arithmetic on shorter stretches goes singly
_SHORTEST_LOOP = 48  # shorter stretches are copied together, and run as one loop
_MOST_SPREAD = 40  # lanes; more would crowd the cache


def assemble(program: Program, lanes: int = 1, weights: Weights | None = None) -> Tape:
    """A tape for `lanes` rows at a time. To share another tape's weights, pass their places."""
    steps, layout = program.steps, Layout(program, lanes)
    weights = layout.place_weights(weights)
    layout.place_externals(program.externals)

    products = outer_products(layout)
    scatters = [steps[step].operands for step in program.additions if steps[step].op is ADD_AT]
    factors = chain(*(p.upstreams + p.slopes for p in products), *scatters)
    results = (*program.outputs, *factors)
    needed, checked = steps.uses(results), steps.uses(program.guards)
    uses = list(map(add, needed, checked))
    for_results = steps.used(needed)
    for_guards = [x for x in steps.used(checked) if not needed[x] or steps[x].op is VECTOR]

    inputs = [_place_input(layout, table, uses) for table in program.inputs]
    _emit_steps(layout, for_results, uses)
    outputs = [frozen_block(layout, (step,), lanes) for step in program.outputs]
    additions = outer_instructions(layout, products) + _scatter_instructions(layout, scatters)
    end_of_results = layout.end_section()
    _emit_steps(layout, for_guards, uses)
    guards = layout.each(program.guards, lanes)
    code = layout.code + additions

    moving = chain(program.weights, program.externals, program.inputs[-1])  # the last is noise
    return Tape(
        code=np.array(code, np.int32).reshape(-1, len(Instruction._fields)),
        index=np.array(layout.index, np.uint32),
        sections=Sections(end_of_results, len(layout.code), len(code)),
        lanes=lanes,
        size=layout.size + 8,  # a vector may start at the last float
        inputs=inputs,
        weights=weights,
        externals=_addresses(layout.address[step] for step in program.externals),
        constants=_addresses(layout.constants),
        numbers=np.fromiter(layout.constants.values(), float),
        outputs=_addresses(outputs),
        guards=_addresses(guards),
        guards_read_data_only=not any(map(checked.__getitem__, moving)),
    )


def _addresses(addresses: Iterable[int]) -> Addresses:
    return np.fromiter(addresses, np.intp)


def _place_input(layout: Layout, steps: range, uses: list[int]) -> tuple[int, int]:
    if not any(uses[step] for step in steps):
        return 0, 0
    layout.place(steps, layout.lanes, then_one=True)
    return layout.address[steps[0]], len(steps)


def _emit_steps(layout: Layout, live: list[int], uses: list[int]) -> None:
    """Place every group first: only then is it known which steps go singly, and can be fused."""
    steps = layout.steps
    groups = schedule(steps, live, merge_positions=layout.lanes == 1)
    vectors = {steps[step].operands[1] for step in live if steps[step].op is LAYER}
    layer_inputs = {frozenset(steps[vector].operands) for vector in vectors}
    plans: list[_Plan] = []
    for group in groups:
        if (plan := _place(layout, group, layer_inputs)) is not None:
            plans.append(plan)
        elif plans and plans[-1].goes_singly:
            plans[-1].group.extend(group)
        else:
            plans.append(_Plan(group, goes_singly=True))
    entries = fuse(steps, [step for plan in plans if plan.goes_singly for step in plan.group], uses)
    for group, goes_singly, loops, is_padded in plans:
        if goes_singly:
            _emit_scalars(layout, [entries[step] for step in group if step in entries])
        elif loops:
            for loop in loops:
                _emit_loop(layout, loop, pad=is_padded and len(loops) == 1)
        elif steps[group[0]].op is LAYER:
            emit_products(layout, group)
        else:
            emit_listed(layout, group)


class _Plan(NamedTuple):
    group: list[int]
    goes_singly: bool = False
    loops: Sequence[list[int]] = ()  # for a formula
    is_padded: bool = False  # with room after it for a whole vector, which is faster than a part


def _place(layout: Layout, group: list[int], layer_inputs: set[frozenset[int]]) -> _Plan | None:
    """Give the group its addresses. It has no plan if it is arithmetic that goes singly."""
    steps, op, width = layout.steps, layout.steps[group[0]].op, layout.width(group[0])
    may_go_singly = width == 1 and op in ARITHMETIC
    if may_go_singly and len(group) < _SHORTEST_SPAN:
        for step in group:
            layout.address[step] = layout.allocate(1)
        return None
    if op is LAYER:
        group[:] = by_vector_and_row(layout, group)
    elif op is not ops.dot:
        group[:] = _by_operands(layout, group)
    elif width == 1:
        group[:] = in_fours(layout, group) or group
    then_one = op is not LAYER and frozenset([*group, steps.one]) in layer_inputs
    layout.place(group, width, then_one)
    is_padded = width == 1 and (op is LAYER or (len(group) > 2 and not then_one))
    if is_padded:
        layout.size += 3 if op is LAYER else -len(group) % 4
    if op not in ELEMENTWISE:
        return _Plan(group)
    stretches = _stretches(layout, group)
    length = len(group) / len(stretches)
    if may_go_singly and length < _SHORTEST_SPAN:
        return None
    loops = stretches if width > 1 or length >= _SHORTEST_LOOP else [group]
    return _Plan(group, False, loops, is_padded)


def _emit_scalars(layout: Layout, entries: list[Entry]) -> None:
    """n entries of six addresses, listed at a."""
    if entries:
        start = layout.listed(layout.each(list(chain(*entries)), 1))
        layout.code.append(Instruction(SCALARS, len(entries), 0, start))


def _by_operands(layout: Layout, group: Sequence[int]) -> list[int]:
    """The steps, in the order in which their operands lie in memory. A repeated one counts last."""
    columns = sorted(islice(layout.steps.columns(group), 3), key=lambda x: len(set(x)) < len(x))
    places = [map(layout.address.get, column, repeat(0)) for column in columns]
    return [group[row[-1]] for row in sorted(zip(*places, count()))]


def _stretches(layout: Layout, group: list[int]) -> list[list[int]]:
    """The group, cut wherever an operand does not lie right after the last step's."""
    if len(group) == 1:
        return [group]
    steps, width = layout.steps, layout.width(group[0])
    is_cut = np.zeros(len(group) - 1, bool)
    for column in layout.steps.columns(group):
        widths = layout.widths(column)
        if all(map(steps.numbers.__contains__, column)) or (widths == {1} and width > 1):
            is_cut |= width > _MOST_SPREAD  # otherwise they are spread over the lanes together
        elif widths != {width}:
            is_cut[:] = True
        else:
            gaps = np.diff(np.fromiter(map(layout.address.get, column, repeat(-9)), np.intp))
            is_cut |= (gaps != width) & ((gaps != 0) | (width > 1))
    cuts = [0, *(np.flatnonzero(is_cut) + 1).tolist(), len(group)]
    return [group[start:end] for start, end in pairwise(cuts)]


def _emit_loop(layout: Layout, loop: Sequence[int], pad: bool) -> None:
    """A formula on n floats each at a, b and c."""
    steps, width = layout.steps, layout.width(loop[0])
    operands = [layout.block(column, width) for column in layout.steps.columns(loop)]
    n = len(loop) * width + pad * (-len(loop) % 4)
    code = ELEMENTWISE[steps[loop[0]].op]
    layout.code.append(Instruction(code, n, layout.address[loop[0]], *operands))


def _scatter_instructions(layout: Layout, scatters: list[Ids]) -> list[Instruction]:
    """n lookups, listed at a as for GATHER, each followed by the address of its upstream."""
    listed, lanes = [], layout.lanes
    for column, upstream, position in scatters:
        listed += [frozen_block(layout, (position,), lanes), layout.column(column)]
        listed.append(frozen_block(layout, (upstream,), lanes))
    start = layout.listed(listed)
    return [Instruction(SCATTER, len(scatters), 0, start, lanes=lanes)] if scatters else []
