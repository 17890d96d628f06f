"""From a program to a tape: steps that do the same to neighbouring operands become one loop."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..engine import ops
from .layers import LAYER, find_layers
from .memory import Layout, runs
from .outer import Term, emit_products, outer_products
from .program import Program
from .scalars import ARITHMETIC, emit_scalars, fuse
from .tape import DOT, ELEMENTWISE, FOLDS, MATMUL, Tape

_SHORTEST_LOOP = 4


def assemble(
    program: Program,
    outputs: Sequence[int],
    lanes: int = 1,
    trainable: Sequence[int] = (),
    terms: Sequence[Term] = (),
) -> Tape:
    """A tape for `outputs` that also adds `terms` to the `trainable` externals' gradients."""
    factors = list(dict.fromkeys(step for term in terms for step in term[1:]))
    roots = find_layers(program, [*outputs, *factors], batched=lanes > 1)
    outputs, new = roots[: len(outputs)], dict(zip(factors, roots[len(outputs) :]))
    layout = Layout(program, lanes)
    trainable_size = layout.place_externals(program.uses(roots), trainable)
    products = outer_products(layout, [(w, new[u], new[s]) for w, u, s in terms])
    uses = program.uses([*outputs, *(x for p in products for x in (*p.upstreams, *p.slopes))])
    inputs = [0, 0, 0, 0]
    for i, steps in enumerate(program.inputs):
        if any(uses[step] for step in steps):
            layout.place(steps, lanes, then_one=True)
            inputs[2 * i : 2 * i + 2] = layout.address[steps[0]], len(steps)
    _emit_steps(layout, uses)
    results = [layout.block((x,), lanes, copy=x in program.externals) for x in outputs]
    emit_products(layout, products)
    layout.listed(results)
    return Tape(
        np.array(layout.code, np.int32).reshape(-1, 8),
        np.array(layout.index, np.uint32),
        np.array([lanes, *inputs, trainable_size, len(results)], np.int64),
        layout.size + 8,  # a vector may start at the last float
        (np.fromiter(layout.constants, np.intp), np.fromiter(layout.constants.values(), float)),
        np.array([layout.address[step] for step in program.externals], np.intp),
    )


def _groups(program: Program, uses: list[int]) -> list[list[int]]:
    """Steps that apply one op to the same groups. They cannot depend on one another."""
    group_of = list(program.ops)  # a leaf's group is its kind
    groups: dict[Any, tuple[int, list[int]]] = {}
    for step, (op, operands) in enumerate(zip(program.ops, program.operands)):
        if uses[step] and operands:
            sources = map(group_of.__getitem__, operands)
            shape = tuple(sources) if op in ELEMENTWISE else frozenset(sources)
            vector = ops.halves(operands)[1] if op is LAYER else len(operands)
            group_of[step], members = groups.setdefault((op, shape, vector), (len(groups), []))
            members.append(step)
    return [members for _, members in groups.values()]


def _emit_steps(layout: Layout, uses: list[int]) -> None:
    program = layout.program
    groups = _groups(program, uses)
    vectors = (ops.halves(program.operands[g[0]])[1] for g in groups if program.ops[g[0]] is LAYER)
    layer_inputs = {frozenset(vector) for vector in vectors}
    singly: set[int] = set()  # steps that go one by one
    loops, padded = {}, set()
    for i, steps in enumerate(groups):
        op, width = program.ops[steps[0]], layout.width(steps[0])
        steps.sort(key=lambda step: [layout.address.get(x, 0) for x in program.operands[step][:3]])
        then_one = op is not LAYER and frozenset([*steps, program.one]) in layer_inputs
        layout.place(steps, width, then_one)
        if width == 1 and (op is LAYER or (len(steps) > 2 and not then_one)):
            layout.size += -len(steps) % 4  # whole vectors are faster than a loop's odd end
            padded.add(steps[-1])
        if op in ELEMENTWISE:
            loops[i] = list(runs(steps, partial(_follows, layout)))
            if width == 1 and len(steps) < _SHORTEST_LOOP * len(loops[i]):
                loops[i] = [steps]
                singly.update(steps if op in ARITHMETIC else ())
    entries = fuse(program, singly, uses)
    for i, steps in enumerate(groups):
        if steps[0] in singly:
            emit_scalars(layout, [entries[step] for step in steps if step in entries])
        elif i in loops:
            for loop in loops[i]:
                _emit_loop(layout, loop, pad=len(loops[i]) == 1 and loop[-1] in padded)
        elif program.ops[steps[0]] is LAYER:
            _emit_matmul(layout, steps)
        else:
            _emit_reduction(layout, steps)


def _follows(layout: Layout, before: int, step: int) -> bool:
    """Whether one loop can run both steps: each operand lies right after the last one."""
    width, program, address = layout.width(step), layout.program, layout.address
    return all(
        (width == 1 and x == last)
        or (width <= 32 and x in program.numbers)  # constants are laid out to fit, if short
        or (layout.width(x) == width and address.get(x, -1) == address.get(last, -1) + width)
        for last, x in zip(program.operands[before], program.operands[step])
    )


def _emit_loop(layout: Layout, steps: Sequence[int], pad: bool) -> None:
    """A formula on n floats each at a, b and c."""
    program, width = layout.program, layout.width(steps[0])
    columns = zip(*(program.operands[step] for step in steps))
    operands = [layout.block(column, width) for column in columns]
    n = len(steps) * width + pad * (-len(steps) % 4)
    layout.emit(ELEMENTWISE[program.ops[steps[0]]], n, layout.address[steps[0]], *operands)


def _emit_reduction(layout: Layout, steps: Sequence[int]) -> None:
    """n folds of k addresses each, or n dots of k pairs of addresses each, listed at a."""
    program, width = layout.program, layout.width(steps[0])
    op, listed = program.ops[steps[0]], []
    for step in steps:
        operands = program.operands[step]
        if op is ops.sum:
            operands += (program.one,) * len(operands)
        if op not in FOLDS:
            operands = tuple(x for pair in zip(*ops.halves(operands)) for x in pair)
        listed += [layout.scalar(x) if width == 1 else layout.block((x,), width) for x in operands]
    code, k = (FOLDS[op], len(operands)) if op in FOLDS else (DOT, len(operands) // 2)
    layout.emit(code, len(steps), layout.address[steps[0]], layout.listed(listed), k=k, lanes=width)


def _emit_matmul(layout: Layout, steps: Sequence[int]) -> None:
    """An n×k matrix at a, times the vector at b. Rows lie c apart; or, if c < 0, columns -c."""
    program, address = layout.program, layout.address
    table = np.array([program.operands[step] for step in steps])
    n, k, width = len(steps), table.shape[1] // 2, layout.width(steps[0])
    places = [np.inf if x in program.numbers else address[x] for x in table[0, k:].tolist()]
    order = np.argsort(places, kind="stable")  # the backward pass lists them last to first
    rows, vector = table[:, order].tolist(), tuple(table[0, k + order].tolist())
    grid = np.array([[address.get(x, -1) for x in row] for row in rows])
    matrix, stride = int(grid[0, 0]), 0
    for sign, lines in (-1, grid.T), (1, grid):
        gap = lines[1, 0] - matrix if len(lines) > 1 else lines.size
        expected = matrix + gap * np.arange(len(lines))[:, None] + np.arange(lines.shape[1])
        if matrix >= 0 and gap >= lines.shape[1] and (lines == expected).all():
            stride = sign * int(gap)
    if not stride:
        matrix, stride = layout.block(tuple(x for row in rows for x in row), 1), k
    source = layout.block(vector, width)
    layout.emit(MATMUL, n, address[steps[0]], matrix, source, stride, k=k, lanes=width)
