"""Recognising neurons in a graph, whether a layer made them or the user wrote w1*x1 + w2*x2 + b."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..engine import ops
from ..engine.value import Value


@dataclass
class Neuron:
    output: Value
    net: Value
    inputs: tuple[Any, ...]  # Values and constants, one for each weight but the bias
    weights: tuple[Value, ...]
    parts: list[Value]  # its inner nodes


def find_neurons(order: list[Value], is_parameter: Callable[[Value], bool]) -> dict[Value, Neuron]:
    """Each neuron, by its output."""
    uses = Counter(x for node in order for x in node.operands if type(x) is not float)
    leaves = {node for node in order if node.op is None}
    activation = {
        node.operands[0]: node
        for node in order
        if node.op is ops.leaky_relu or (node.op and len(node.op.partials) == 1)
        if node.op is not ops.neg and uses[node.operands[0]] == 1
    }

    def of_dot(net: Value) -> Any:
        a, b = ops.halves(net.operands)
        for weights, inputs in (
            ((b, a), (a, b)) if b[0] in leaves and is_parameter(b[0]) else ((a, b), (b, a))
        ):
            if leaves.issuperset(weights):
                has_bias = len(inputs) > 1 and type(inputs[-1]) is float and inputs[-1] == 1
                return inputs[: len(inputs) - has_bias], weights, [net]
        return None

    def of_sum(net: Value) -> Any:
        stack: list[Any] = [net]
        parts, pairs, biases = [], [], []
        while stack:
            node = stack.pop()
            if type(node) is float or node in leaves:
                biases += [] if type(node) is float else [node]
            elif node is not net and uses[node] > 1:
                return None
            elif node.op in (ops.add, ops.sum):
                parts.append(node)
                stack += reversed(node.operands)
            elif node.op is ops.mul and (options := [x for x in node.operands if x in leaves]):
                weight = max(options, key=lambda x: (is_parameter(x), -uses[x]))
                parts.append(node)
                pairs.append((node.operands[node.operands[0] is weight], weight))
            else:
                return None
        if len(pairs) < (1 if net in activation else 2) or len(biases) > 1:
            return None
        return tuple(x for x, _ in pairs), (*(w for _, w in pairs), *biases), parts

    neurons = {}
    summed = {x for n in order if n.op in (ops.add, ops.sum) for x in n.operands if uses[x] == 1}
    for net in order:
        found = None
        if net.op is ops.dot:
            found = of_dot(net)
        elif net.op in (ops.add, ops.sum) and net not in summed:
            found = of_sum(net)
        if found:
            inputs, weights, parts = found
            output = activation.get(net, net)
            neurons[output] = Neuron(
                output, net, inputs, weights, [*dict.fromkeys([*parts, output])]
            )
    return neurons
