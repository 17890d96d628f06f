"""What keeps a network from learning, though every gradient in it is right."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ...engine import ops
from ...engine.graph import describe
from ...engine.slots import numbers_of
from ...engine.value import Value
from ..common.labels import Names, listing, number, plural
from ..common.neurons import SQUASHING, Neuron
from ..common.patterns import identity

SATURATED = 0.01  # a slope below this
ENOUGH_INPUTS = 8  # to call a ReLU dead; on any one input, about half of them are off
STEEP = 1e4  # a ratio between the error terms of the first layer and the last
HUGE = 1e10  # a gradient


def name_of(node: Value, named: Names) -> str:
    return named(node) or describe(node)


def names_of(nodes: Sequence[Value], named: Names) -> str:
    return listing([name_of(node, named) for node in nodes])


def call_of(node: Value, named: Names) -> str:
    variable = "" if node.label is not None or not named(node) else f"{named(node)} = "
    operands = [named(x) for x in node.operands if type(x) is not float and named(x)]
    return variable + describe(node) + (f", from {listing(operands)}" if operands else "")


def saturated(order: list[Value], named: Names) -> Iterator[str]:
    for op in ops.sigmoid, ops.tanh:
        units = [node for node in order if node.op is op]
        if flat := sorted((x for x in units if x.slopes[0] < SATURATED), key=lambda x: x.slopes):
            yield (
                f"Saturated: {len(flat):,} of {plural(len(units), f'{op} output')}, so little "
                f"gradient gets through. The flattest is {call_of(flat[0], named)}, with slope "
                f"{number(flat[0].slopes[0], 2)}. Scale the inputs, or start with smaller weights."
            )


def dead(order: list[Value], neurons: dict[Value, Neuron], named: Names) -> Iterator[str]:
    units = defaultdict(list)  # over a batch, one unit is many nodes with the same weights
    for node in order:
        if node.op is ops.relu:
            units[frozenset(neurons[node].weights if node in neurons else [node])].append(node)
    tried = [nodes for nodes in units.values() if len(nodes) >= ENOUGH_INPUTS]
    if off := [nodes[0] for nodes in tried if all(x.data == 0 for x in nodes)]:
        yield (
            f"Dead: {len(off):,} of {plural(len(units), 'ReLU unit')} "
            f"({names_of(off, named)}). They give 0 on every input in this graph, and pass no "
            "gradient back. If that holds on all the data, lower lr or use leaky_relu."
        )


def _errors_by_layer(
    order: list[Value], neurons: dict[Value, Neuron], grads: dict[Value, float]
) -> list[float]:
    """The largest error term in each layer. Weights that are used again count as one layer."""
    depth: dict[Value, int] = {}
    layer_of: dict[Value, int] = {}
    sizes: dict[int, float] = defaultdict(float)
    for node in order:
        depth[node] = max([depth[x] for x in node.operands if type(x) is not float], default=0)
        if node in neurons or node.op in SQUASHING:
            depth[node] += 1
            unit = neurons.get(node)
            key, net = (unit.weights[0], unit.net) if unit else (node, node.operands[0])
            layer = layer_of.setdefault(key, depth[node])
            sizes[layer] = max(sizes[layer], abs(grads.get(net, 0.0)))
    return [sizes[layer] for layer in sorted(sizes)]


def vanishing_or_exploding(
    order: list[Value], neurons: dict[Value, Neuron], grads: dict[Value, float], named: Names
) -> Iterator[str]:
    sizes = _errors_by_layer(order, neurons, grads)
    steepest = max((x for x in order if x.op is None), key=lambda x: abs(grads.get(x, 0.0)))
    first, last = (sizes[0], sizes[-1]) if len(sizes) > 3 else (0.0, 0.0)
    trend = (
        f"from {number(last, 2)} in the last of {len(sizes):,} layers to {number(first, 2)} in the "
        "first"
    )
    if 0 < first < last / STEEP:
        yield (
            f"Vanishing gradient: the error terms shrink {trend}, which will barely learn. Use "
            "tanh or ReLU in place of sigmoids, larger starting weights, or fewer layers."
        )
    if 0 < last < first / STEEP:
        yield f"Exploding gradient: the error terms grow {trend}. Start with smaller weights."
    elif abs(grads.get(steepest, 0.0)) > HUGE:
        yield (
            f"Exploding gradient: that of {name_of(steepest, named)} is "
            f"{number(grads[steepest], 2)}, so any usual step will overshoot. Scale the data or "
            "the weights down, or clip the gradient."
        )


def symmetric_units(
    neurons: dict[Value, Neuron], grads: dict[Value, float], named: Names
) -> Iterator[str]:
    feeding = {x for unit in neurons.values() for x in unit.inputs if type(x) is not float}
    hidden = {unit.weights[0]: unit for unit in neurons.values() if unit.output in feeding}
    groups = defaultdict(list)
    for unit in reversed(hidden.values()):
        state = tuple(f"{w.data + 0:.9g} {grads.get(w, 0.0) + 0:.9g}" for w in unit.weights)
        groups[identity(unit.inputs), unit.output.op, state].append(unit.output)
    if twins := [x for group in groups.values() if len(group) > 1 for x in group]:
        yield (
            f"Alike: {len(twins):,} of {plural(len(hidden), 'hidden unit')} "
            f"({names_of(twins, named)}) have the same weights and gradients as another, so "
            "training will never tell them apart. Start from random weights."
        )


def _is_softmax(logits: Sequence[Any]) -> bool:
    are_shares = all(getattr(x, "op", None) in (ops.div, ops.exp) for x in logits)
    numbers = numbers_of(logits) if are_shares else []
    return len(numbers) > 1 and min(numbers) >= 0 and math.isclose(sum(numbers), 1)


def _exponent(power: Value) -> Any:
    """The s of exp(s), or of exp(s − shift)."""
    s = power.operands[0]
    return s.operands[0] if s.op is ops.sub else s


def softmax_twice(order: list[Value]) -> Iterator[str]:
    logits = [node.operands for node in order if node.op is ops.logsumexp]
    for total in order:
        is_sum = total.op in (ops.sum, ops.add)
        if is_sum and all(getattr(x, "op", None) is ops.exp for x in total.operands):
            logits.append(tuple(map(_exponent, total.operands)))
    if any(map(_is_softmax, logits)):
        yield (
            "Softmax twice: probabilities are used as logits, so the loss cannot get near 0. "
            "cross_entropy applies softmax itself: give it the logits."
        )
