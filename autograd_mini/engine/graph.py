"""Reading a graph: its order, its numbers, and what went wrong in it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .reals import show
from .slots import node_of, number_of, operands_of, slopes_of
from .value import NO_GRADIENT, Value, propagate, sort


def topological_order(*roots: Value, given: Iterable[Value] = ()) -> list[Value]:
    """List the nodes of a graph, each after its operands. `backward` goes in the reverse order.

    Parameters
    ----------
    *roots : Value
        The results whose graph is wanted.
    given : iterable of Value, optional
        Nodes to treat as leaves: the search does not look behind them.

    Returns
    -------
    list of Value
        The ops in the order in which they ran, and each leaf just before its first use.

    Examples
    --------
    >>> x = ag.Value(2, "x")
    >>> [str(node.op or node.label) for node in ag.topological_order(x * x + 1)]
    ['x', 'mul', 'add']
    """
    for root in roots:
        if not isinstance(root, Value):
            raise TypeError(f"expected a Value, not {show(root)}")
    order: dict[Value, None] = {}
    for node in sort(roots, given):
        for operand in operands_of(node):
            if type(operand) is not float:
                order[operand] = None
        order[node] = None
    return list(order | dict.fromkeys(roots))


def copy_graph(roots: Iterable[Value]) -> dict[Value, Value]:
    """A private copy of each node, with the same slopes, on which to write gradients."""
    copies: dict[Any, Value] = {}
    for node in topological_order(*roots):
        if node.op is None:
            copies[node] = Value(0.0)
        else:
            operands = [x if type(x) is float else copies[x] for x in operands_of(node)]
            copies[node] = node_of(node.op, 0.0, operands, slopes_of(node))
    return copies


def adjoints(y: Value) -> dict[Value, float]:
    """dy/d(node) for each node that a gradient reaches. It writes no `grad`."""
    copies = copy_graph([y])
    propagate(copies[y], [copy for copy in copies.values() if copy.op])
    return {node: copy.grad for node, copy in copies.items() if copy.grad is not NO_GRADIENT}


class BackwardStep(NamedTuple):
    """`node` passes `upstream` on, and the gradient of its operand number `position` changes."""

    node: Value
    position: int
    upstream: float
    before: float
    after: float


def backward_steps(y: Value) -> Iterator[BackwardStep]:
    """The backward pass from `y`, an edge at a time. It writes no `grad`."""
    grads, totals = adjoints(y), defaultdict[Value, float](float)
    for node in filter(grads.__contains__, reversed(sort([y]))):
        for position, (x, slope) in enumerate(zip(operands_of(node), slopes_of(node))):
            if slope is not NO_GRADIENT:
                before, totals[x] = totals[x], totals[x] + slope * grads[node]
                yield BackwardStep(node, position, grads[node], before, totals[x])


def is_stale(node: Value) -> bool:
    """Whether an operand has been written since `node` was made from it."""
    if node.op is None:
        return False
    again = node.op(*operands_of(node))
    then, now = ((number_of(x), *slopes_of(x)) for x in (node, again))
    return then != now and any(a != b and (a == a or b == b) for a, b in zip(then, now))


def require_fresh(node: Value) -> None:
    """Higher derivatives read a node's operands again, so those must not have moved."""
    if is_stale(node):
        raise ValueError(
            f"an operand of {describe(node)} was written after that node was made: "
            "run the forward pass again"
        )


def describe(node: Value) -> str:
    """A node with its operands' numbers, such as `log(-1)`."""
    label = "" if node.label is None else f"{node.label} = "
    if node.op is None:
        return f"the leaf {label}{node:.6g}"
    numbers = [f"{x:.6g}" for x in node.operands]
    if len(numbers) > 6:
        odd = [text for text in numbers[3:] if text in ("nan", "inf", "-inf")]
        numbers = [*numbers[:3], "…", *odd[:3]]
    return f"{label}{node.op}({', '.join(numbers)})"


def culprit(y: Value) -> Value:
    """The node that first made the NaN, or the infinity, that `y` holds."""
    is_bad = math.isnan if math.isnan(number_of(y)) else math.isinf
    while True:
        sources = (x for x, slope in zip(y.operands, y.slopes) if slope is not NO_GRADIENT)
        source = next((x for x in sources if is_bad(number_of(x))), None)
        if source is None:
            return y
        y = source


def blame(y: Value) -> str:
    """A clause that names the origin of a result that is not finite."""
    node = culprit(y)
    return f"the first {node:g} came from {describe(node)}"
