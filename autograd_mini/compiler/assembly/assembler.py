"""Laying out a program, a group at a time."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

import numpy as np

from ...engine import ops
from ...engine.op import Op
from ..program import Program
from ..steps import ADD_AT, LAYER, LOOKUP, Ids, Kind
from ..tape import (
    DOT,
    ELEMENTWISE,
    FOLDS,
    GATHER,
    MATMUL,
    SCALARS,
    SCATTER,
    Addresses,
    Instruction,
    Sections,
    Tape,
    Weights,
)
from .memory import Layout, runs
from .outer import frozen_block, outer_instructions, outer_products
from .scalars import ARITHMETIC, fuse
from .schedule import schedule, split_checks

_SHORTEST_LOOP = 4
_LISTED: dict[Op | Kind, int] = {ops.dot: DOT, LOOKUP: GATHER, **FOLDS}


def assemble(program: Program, lanes: int = 1, weights: Weights | None = None) -> Tape:
    """A tape for `lanes` rows at a time. To share another tape's weights, pass their places."""
    steps, layout = program.steps, Layout(program, lanes)
    weights = layout.place_weights(weights)
    layout.place_externals(program.externals)
    inputs = [_place_input(layout, table) for table in program.inputs]

    products = outer_products(layout)
    scatters = [steps[step].operands for step in program.additions if steps[step].op is ADD_AT]
    factors = chain(*(p.upstreams + p.slopes for p in products), *scatters)
    results = (*program.outputs, *factors)
    uses = steps.uses(results + program.guards)
    for_results, for_guards = split_checks(program, results)

    _emit_steps(layout, for_results, uses)
    outputs = [frozen_block(layout, (step,), lanes) for step in program.outputs]
    additions = outer_instructions(layout, products) + _scatter_instructions(layout, scatters)
    end_of_results = layout.end_section()
    _emit_steps(layout, for_guards, uses)
    guards = layout.each(program.guards, lanes)
    code = layout.code + additions

    checked = steps.uses(program.guards) if guards else [0] * len(steps)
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


def _place_input(layout: Layout, steps: range) -> tuple[int, int]:
    if not any(layout.program.uses[step] for step in steps):
        return 0, 0
    layout.place(steps, layout.lanes, then_one=True)
    return layout.address[steps[0]], len(steps)


def _emit_steps(layout: Layout, live: list[int], uses: list[int]) -> None:
    """Place every group first: only then is it known which steps go singly, and can be fused."""
    steps = layout.steps
    groups = schedule(steps, live, merge_positions=layout.lanes == 1)
    vectors = {steps[step].operands[1] for step in live if steps[step].op is LAYER}
    layer_inputs = {frozenset(steps[vector].operands) for vector in vectors}
    singles: set[int] = set()
    padded = set()
    for group in groups:
        op, width = steps[group[0]].op, layout.width(group[0])
        if len(group) > 1:
            group.sort(key=partial(_layer_order if op is LAYER else _operand_order, layout))
        then_one = op is not LAYER and frozenset([*group, steps.one]) in layer_inputs
        layout.place(group, width, then_one)
        if width == 1 and (op is LAYER or (len(group) > 2 and not then_one)):
            layout.size += 3 if op is LAYER else -len(group) % 4  # room for whole vectors
            padded.add(group[0])
        if width == 1 and op in ARITHMETIC and (len(group) < 4 or not _loops(layout, group)):
            singles.update(group)

    entries = fuse(steps, singles, uses)
    for group in groups:
        op = steps[group[0]].op
        if group[0] in singles:
            if fused := [x for step in group for x in entries.get(step, ())]:
                layout.emit_entries(SCALARS, len(fused) // 6, layout.each(fused, 1))
        elif op in ELEMENTWISE:
            loops = _loops(layout, group) or [group]
            for loop in loops:
                _emit_loop(layout, loop, pad=len(loops) == 1 and group[0] in padded)
        elif op is LAYER:
            _emit_matmul(layout, group)
        else:
            _emit_listed(layout, group)


def _operand_order(layout: Layout, step: int) -> list[int]:
    return [layout.address.get(x, 0) for x in layout.steps[step].operands[:3]]


def _layer_order(layout: Layout, step: int) -> tuple[object, ...]:
    """By vector, and then by row, each as it lies in memory."""
    row, vector = layout.steps[step].operands
    return _operand_order(layout, vector), vector, _operand_order(layout, row), row


def _loops(layout: Layout, group: list[int]) -> list[Sequence[int]]:
    """The stretches whose operands lie in a row; or none, if those would be too short to pay."""
    loops = list(runs(group, partial(_follows, layout)))
    return loops if layout.width(group[0]) > 1 or len(group) >= _SHORTEST_LOOP * len(loops) else []


def _follows(layout: Layout, before: int, step: int) -> bool:
    """Whether one loop can run both steps: each operand lies right after the last one."""
    width, steps, address = layout.width(step), layout.steps, layout.address
    for last, x in zip(steps[before].operands, steps[step].operands):
        is_next = address.get(x, -1) == address.get(last, -1) + width and layout.width(x) == width
        is_spread = (width == 1 and x == last) or (width <= 32 and x in steps.numbers)
        if not (is_next or is_spread):
            return False
    return True


def _emit_loop(layout: Layout, loop: Sequence[int], pad: bool) -> None:
    """A formula on n floats each at a, b and c."""
    steps, width = layout.steps, layout.width(loop[0])
    columns = zip(*(steps[step].operands for step in loop))
    operands = [layout.block(column, width) for column in columns]
    n = len(loop) * width + pad * (-len(loop) % 4)
    code = ELEMENTWISE[steps[loop[0]].op]
    layout.code.append(Instruction(code, n, layout.address[loop[0]], *operands))


def _emit_listed(layout: Layout, group: list[int]) -> None:
    """n folds, dots or lookups, listed at a.

    A fold is a count and that many addresses, and a dot a count and that many pairs. A lookup is
    the address of its position, and where its column is listed.
    """
    steps, width = layout.steps, layout.width(group[0])
    op, listed, longest = steps[group[0]].op, [], 0
    for step in group:
        operands = steps[step].operands
        if op is LOOKUP:
            listed += [layout.block(operands[:1], width), layout.column(operands[1])]
            continue
        count = len(operands)
        if op is ops.dot:
            pairs = list(zip(*(steps[vector].operands for vector in operands)))
            count, operands = len(pairs), tuple(chain(*pairs))
        listed += [count, *layout.each(operands, width)]
        longest = max(longest, count)
    to, start = layout.address[group[0]], layout.listed(listed)
    layout.code.append(Instruction(_LISTED[op], len(group), to, start, k=longest, lanes=width))


def _emit_matmul(layout: Layout, group: list[int]) -> None:
    """An n×k matrix at a, times some vectors. At b: their count, then their addresses.

    The matrix's rows lie c apart; or, if c < 0, its columns lie -c apart.
    """
    steps, address, width = layout.steps, layout.address, layout.width(group[0])
    vectors = dict.fromkeys(steps[step].operands[1] for step in group)
    rows = [steps[steps[step].operands[0]].operands for step in group[: len(group) // len(vectors)]]
    inputs = np.array([steps[vector].operands for vector in vectors])
    places = [np.inf if x in steps.numbers else address[x] for x in inputs[0].tolist()]
    order = np.argsort(places, kind="stable")  # the backward pass lists them last to first
    matrix, stride = _matrix(layout, np.array(rows)[:, order].tolist())
    sources = [layout.block(tuple(vector), width) for vector in inputs[:, order].tolist()]
    listed, to = layout.listed([len(sources), *sources]), address[group[0]]
    layout.code.append(
        Instruction(MATMUL, len(rows), to, matrix, listed, stride, len(order), width)
    )


def _matrix(layout: Layout, rows: list[list[int]]) -> tuple[int, int]:
    """Its address and its stride, after copying it if it lies neither by rows nor by columns."""
    grid = np.array([[layout.address.get(x, -1) for x in row] for row in rows])
    first = int(grid[0, 0])
    for sign, lines in (1, grid), (-1, grid.T):
        gap = lines[1, 0] - first if len(lines) > 1 else lines.size
        expected = first + gap * np.arange(len(lines))[:, None] + np.arange(lines.shape[1])
        if first >= 0 and gap >= lines.shape[1] and (lines == expected).all():
            return first, sign * int(gap)
    return layout.block(tuple(chain(*rows)), 1), len(rows[0])


def _scatter_instructions(layout: Layout, scatters: list[Ids]) -> list[Instruction]:
    """n lookups, listed at a as for GATHER, each followed by the address of its upstream."""
    listed, lanes = [], layout.lanes
    for column, upstream, position in scatters:
        listed += [frozen_block(layout, (position,), lanes), layout.column(column)]
        listed.append(frozen_block(layout, (upstream,), lanes))
    start = layout.listed(listed)
    return [Instruction(SCATTER, len(scatters), 0, start, lanes=lanes)] if scatters else []
