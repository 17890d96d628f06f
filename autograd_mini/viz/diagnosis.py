"""`diagnose`: the usual reasons for a wrong or missing gradient, in plain sentences."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from ..engine import ops
from ..engine.graph import adjoints, describe, is_stale, numbers_of, topological_order
from ..engine.reals import NO_GRADIENT
from ..engine.value import Value
from .neurons import find_neurons
from .words import Names, listing, number, plural, root

SATURATED = 0.01  # a slope below this


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The `findings`, one sentence or two each. `ok` if there are none."""

    findings: list[str]

    @property
    def ok(self) -> bool:
        return not self.findings

    def __repr__(self) -> str:
        return "\n".join(self.findings) or "Nothing looks wrong in this graph."

    def _repr_html_(self) -> str:
        # The classes keep MathJax from reading a label's dollar signs as mathematics.
        lines = "".join(f"<p>{escape(line)}</p>" for line in self.findings or [repr(self)])
        return f'<div class="tex2jax_ignore mathjax_ignore">{lines}</div>'


def diagnose(value: Any, names: Mapping[str, Any] | None = None) -> Diagnosis:
    """Look through a graph for NaNs, saturated and dead units, and stale gradients and weights.

    >>> x = ag.Value(-1)
    >>> ag.diagnose(2 * ag.log(x))
    The forward pass first gives NaN at log(-1).
    """
    y, named = root(value), Names(names)
    order, grads = topological_order(y), adjoints(y)
    faults = list(_forward(order, named)) or list(_backward(order, grads, named))
    return Diagnosis(
        [
            *(faults or _overflow(order, grads, named)),
            *_saturated(order, named),
            *_dead(order, named),
            *_left_over(order, grads, named),
            *_changed(order, named),
        ]
    )


def _name(node: Value, named: Names) -> str:
    return named(node) or describe(node)


def _names(nodes: list[Value], named: Names) -> str:
    return listing([_name(node, named) for node in nodes])


def _call(node: Value, named: Names) -> str:
    variable = "" if node.label is not None or not named(node) else f"{named(node)} = "
    operands = [named(x) for x in node.operands if type(x) is not float and named(x)]
    return variable + describe(node) + (f", from {listing(operands)}" if operands else "")


def _forward(order: list[Value], named: Names) -> Iterator[str]:
    needed = {order[-1]}
    for node in reversed(order):  # what happens in a branch that `where` did not choose is no fault
        if node in needed:
            operands = list(node.operands)
            if node.op is ops.where:
                del operands[2 if numbers_of(operands)[0] != 0 else 1]
            needed.update(x for x in operands if type(x) is not float)
    for is_bad in math.isinf, math.isnan:
        for node in order:
            if node in needed and is_bad(node.data):
                sources = numbers_of(node.operands) if node.op else [node.data]
                is_mask = node.data == -math.inf and any(map(math.isinf, sources))  # on a logit
                if not (is_mask and math.isfinite(order[-1].data)):
                    place = _call(node, named)
                    yield f"The forward pass first gives {number(node.data)} at {place}."
                    break


def _backward(order: list[Value], grads: dict[Value, float], named: Names) -> Iterator[str]:
    for node in reversed(order):
        for x, slope in zip(node.operands, node.slopes) if node in grads else ():
            if slope is not NO_GRADIENT and not math.isfinite(flow := slope * grads[node]):
                yield (
                    f"The backward pass first gives {number(flow)} at {_call(node, named)}: "
                    f"upstream {number(grads[node])} × local {number(slope)}, "
                    f"on the way to {_name(x, named)}."
                )
                return


def _overflow(order: list[Value], grads: dict[Value, float], named: Names) -> list[str]:
    sums = [x for x in reversed(order) if not math.isfinite(grads.get(x, 0))]
    return [f"The gradient of {_name(x, named)} overflows as its shares add up." for x in sums[:1]]


def _saturated(order: list[Value], named: Names) -> Iterator[str]:
    for op in ops.sigmoid, ops.tanh:
        units = [node for node in order if node.op is op]
        if flat := sorted((x for x in units if x.slopes[0] < SATURATED), key=lambda x: x.slopes):
            yield (
                f"Saturated: {len(flat):,} of {plural(len(units), f'{op} output')}, so little "
                f"gradient gets through. The flattest is {_call(flat[0], named)}, with slope "
                f"{number(flat[0].slopes[0], 2)}. Scale the inputs, or start with smaller weights."
            )


def _dead(order: list[Value], named: Names) -> Iterator[str]:
    relus = [node for node in order if node.op is ops.relu]
    neurons = find_neurons(order, named.is_parameter) if relus else {}
    units = defaultdict(list)  # over a batch, one unit is many nodes with the same weights
    for node in relus:
        units[frozenset(neurons[node].weights if node in neurons else [node])].append(node)
    if dead := [nodes[0] for nodes in units.values() if all(x.data == 0 for x in nodes)]:
        yield (
            f"Dead: {len(dead):,} of {plural(len(units), 'ReLU unit')} "
            f"({_names(dead, named)}). They give 0 on every input in this graph, and pass no "
            "gradient back. If that holds on all the data, lower lr or use leaky_relu."
        )


def _is_round(rate: float) -> bool:
    """Whether a person might have typed this as a learning rate."""
    return 0 < rate <= 1 and math.isclose(rate, float(f"{rate:.2g}"))


def _left_over(order: list[Value], grads: dict[Value, float], named: Names) -> Iterator[str]:
    has_run = order[-1].grad is not NO_GRADIENT

    def is_own(x: Value) -> bool:
        own = grads.get(x, 0.0)
        return has_run and (math.isclose(x.grad, own) or (math.isnan(x.grad) and math.isnan(own)))

    old = [x for x in order if x.op is None and x.grad != 0 and not is_own(x)]
    if old:
        yield (
            f"Gradient left over from an earlier pass, in {_names(old, named)}: "
            f"{_name(old[0], named)} holds {number(old[0].grad)}, where this graph gives "
            f"{number(grads.get(old[0], 0.0))}. backward() adds, so call zero_grad() before it."
        )
    suspects = set(old)
    for node in (node for node in order if node.op in (ops.sub, ops.add)):
        (x, step), sign = node.operands, 1 if node.op is ops.sub else -1
        if x in suspects and type(step) is float and _is_round(sign * step / x.grad):
            yield (
                f"{_name(x, named)} enters as {describe(node)}. If that was "
                "`p -= step`, it made a new node and moved no weight: write `p.data -= step`."
            )
            return


def _changed(order: list[Value], named: Names) -> Iterator[str]:
    if stale := [node for node in order if is_stale(node)]:
        leaves = [*dict.fromkeys(x for x in stale[0].operands if type(x) is not float and not x.op)]
        who = _names(leaves, named) if leaves else "a node's data"
        yield (
            f"Changed since the forward pass: {'one or more of ' * (len(leaves) > 1)}{who}. The "
            f"graph keeps the old values and slopes ({plural(len(stale), 'node')} out of date), so "
            "run the forward pass again after each update."
        )
