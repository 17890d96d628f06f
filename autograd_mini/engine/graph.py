"""Reading a graph: its order, its numbers, and what went wrong in it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from . import value
from .reals import NO_GRADIENT, ieee, show

if TYPE_CHECKING:
    from .value import Value


def topological_order(*roots: Value, given: Iterable[Value] = ()) -> list[Value]:
    """Every Value that `roots` are built from, each after its operands; `backward` goes in reverse.

    The search does not look behind the nodes in `given`.

    >>> x = ag.Value(2, "x")
    >>> [str(node.op or node.label) for node in ag.topological_order(x * x + 1)]
    ['x', 'mul', 'add']
    """
    for root in roots:
        if not isinstance(root, value.Value):
            raise TypeError(f"expected a Value, not {show(root)}")
    order: dict[Value, None] = {}
    for node in value.sort(roots, given):
        for operand in node.operands:
            if type(operand) is not float:
                order[operand] = None
        order[node] = None
    return list(order | dict.fromkeys(roots))


def leaves_under(order: list[Value]) -> list[Value]:
    """The leaves that the sorted inner nodes read, with repeats; quicker than the whole order."""
    many, constant, absent = value.MANY, value.CONSTANT, value.NO_OPERAND
    found = [x for node in order if (x := node._a).op is None and x is not constant]
    if any(x is many for x in found):
        found += [
            x for node in order if node._a is many for x in node._da[0] if type(x) is not float
        ]
    found += [x for node in order if (x := node._b).op is None and x is not constant]
    return [x for x in found if x.op is None and x is not many and x is not absent]


def adjoints(y: Value) -> dict[Value, float]:
    """dy/d(node) for each node that a gradient reaches: a backward pass that writes no `grad`."""
    found = {y: 1.0}
    for node in reversed(value.sort([y])):
        if (upstream := found.get(node)) is not None:
            for operand, slope in zip(node.operands, node.slopes):
                if slope is not NO_GRADIENT:
                    found[operand] = found.get(operand, 0.0) + slope * upstream
    return found


def numbers_of(items: Iterable[Any]) -> list[float]:
    """The data of Values and float constants, unseen by the compiler's observer."""
    return [x if type(x) is float else x._data for x in items]


def data_of(values: Iterable[Value]) -> list[float]:
    """The same for Values alone, twice as fast."""
    return [x._data for x in values]


def assign(leaves: Sequence[Value], numbers: list[float]) -> None:
    """Write floats into many leaves, several times as fast as setting each `data`."""
    for leaf, number in zip(leaves, numbers, strict=True):
        leaf._data = number


def is_stale(node: Value) -> bool:
    """Whether an operand has been written since `node` was made from it."""
    if node.op is None:
        return False
    data = numbers_of(node.operands)
    y = ieee(node.op.forward, data)
    wanted = [type(x) is not float for x in node.operands]
    token = value.observer.set(None)  # a check, not a use: nothing here reaches a result
    then, now = (node._data, *node.slopes), (y, *node.op.slopes((y, *data), wanted, ieee))
    value.observer.reset(token)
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
    is_bad = math.isnan if math.isnan(y._data) else math.isinf
    while True:
        sources = (x for x, slope in zip(y.operands, y.slopes) if slope is not NO_GRADIENT)
        source = next((x for x in sources if is_bad(x._data)), None)
        if source is None:
            return y
        y = source


def blame(y: Value) -> str:
    """A clause that names the origin of a result that is not finite."""
    node = culprit(y)
    return f"the first {node:g} came from {describe(node)}"
