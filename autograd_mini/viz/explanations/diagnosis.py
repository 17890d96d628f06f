"""`diagnose`: the usual reasons for a wrong or missing gradient, in plain sentences."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from ...engine import ops
from ...engine.graph import adjoints, describe, is_stale, topological_order
from ...engine.reals import NO_GRADIENT
from ...engine.slots import numbers_of
from ...engine.value import Value
from ..common.labels import Names, number, plural, root
from ..common.neurons import find_neurons
from . import training_problems
from .training_problems import call_of, name_of, names_of


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The `findings`, one sentence or two each. `ok` if there are none."""

    findings: list[str]

    @property
    def ok(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n".join(self.findings) or "Nothing looks wrong in this graph."

    def _repr_html_(self) -> str:
        # The classes keep MathJax from reading a label's dollar signs as mathematics.
        lines = "".join(f"<p>{escape(line)}</p>" for line in self.findings or [repr(self)])
        return f'<div class="tex2jax_ignore mathjax_ignore">{lines}</div>'


def diagnose(value: Any, names: Mapping[str, Any] | None = None) -> Diagnosis:
    """Look through a graph for NaNs, units that cannot learn, and slips in the training loop.

    Parameters
    ----------
    value : Value
        The graph's output, such as a loss. Call this between `backward()` and the optimizer's step.
    names : dict, optional
        Names for the nodes that have no label, such as `locals()`.

    Returns
    -------
    Diagnosis
        Its `findings` are sentences. It is true, and `ok`, if there are none.

    Examples
    --------
    >>> x = ag.Value(-1)
    >>> ag.diagnose(2 * ag.log(x))
    The forward pass first gives NaN at log(-1).
    """
    order = topological_order(root(value))
    grads, named = adjoints(order[-1]), Names(names, order)
    neurons = find_neurons(order, named.is_parameter)
    # Each of these would only follow from the one before it.
    too_large_or_small = (
        list(_forward(order, named))
        or list(_backward(order, grads, named))
        or list(_overflow(order, grads, named))
        or list(training_problems.vanishing_or_exploding(order, neurons, grads, named))
    )
    return Diagnosis(
        [
            *too_large_or_small,
            *training_problems.saturated(order, named),
            *training_problems.dead(order, neurons, named),
            *training_problems.symmetric_units(neurons, grads, named),
            *training_problems.softmax_twice(order),
            *_left_over(order, grads, named),
            *_changed(order, named),
        ]
    )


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
                    place = call_of(node, named)
                    yield f"The forward pass first gives {number(node.data)} at {place}."
                    break


def _backward(order: list[Value], grads: dict[Value, float], named: Names) -> Iterator[str]:
    for node in reversed(order):
        for x, slope in zip(node.operands, node.slopes) if node in grads else ():
            if slope is not NO_GRADIENT and not math.isfinite(flow := slope * grads[node]):
                yield (
                    f"The backward pass first gives {number(flow)} at {call_of(node, named)}: "
                    f"upstream {number(grads[node])} × local {number(slope)}, "
                    f"on the way to {name_of(x, named)}."
                )
                return


def _overflow(order: list[Value], grads: dict[Value, float], named: Names) -> Iterator[str]:
    for node in reversed(order):
        if not math.isfinite(grads.get(node, 0.0)):
            yield f"The gradient of {name_of(node, named)} overflows as its shares add up."
            return


def _is_round(rate: float) -> bool:
    """Whether a person might have typed this as a learning rate."""
    return 0 < rate <= 1 and math.isclose(rate, float(f"{rate:.2g}"))


def _left_over(order: list[Value], grads: dict[Value, float], named: Names) -> Iterator[str]:
    has_run = order[-1].grad is not NO_GRADIENT

    def is_own(x: Value) -> bool:
        own = grads.get(x, 0.0)
        return has_run and (math.isclose(x.grad, own) or (math.isnan(x.grad) and math.isnan(own)))

    old = [x for x in order if x.op is None and x.grad != 0 and not is_own(x)]
    if old and has_run:  # until then, zero_grad() may be yet to come
        yield (
            f"Gradient left over from an earlier pass, in {names_of(old, named)}: "
            f"{name_of(old[0], named)} holds {number(old[0].grad)}, where this graph gives "
            f"{number(grads.get(old[0], 0.0))}. backward() adds, so call zero_grad() before it, "
            "unless you mean to add up a batch."
        )
    suspects = set(old)
    for node in (node for node in order if node.op in (ops.sub, ops.add)):
        (x, step), sign = node.operands, 1 if node.op is ops.sub else -1
        if x in suspects and type(step) is float and _is_round(sign * step / x.grad):
            yield (
                f"{name_of(x, named)} enters as {describe(node)}. If that was "
                "`p -= step`, it made a new node and moved no weight: write `p.data -= step`."
            )
            return


def _changed(order: list[Value], named: Names) -> Iterator[str]:
    if stale := [node for node in order if is_stale(node)]:
        leaves = [*dict.fromkeys(x for x in stale[0].operands if type(x) is not float and not x.op)]
        who = names_of(leaves, named) if leaves else "a node's data"
        advice = "run the forward pass again before any backward()."
        if order[-1].grad is not NO_GRADIENT:  # a sound loop looks the same just after its step
            advice += " If your loop does that, nothing is wrong: diagnose before the step."
        yield (
            f"Changed since the forward pass: {'one or more of ' * (len(leaves) > 1)}{who}. The "
            f"graph keeps the old values and slopes ({plural(len(stale), 'node')} out of date), so "
            + advice
        )
