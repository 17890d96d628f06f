"""A node's private slots, read and written in bulk and unseen by the compiler's observer.

Only value.py, op.py and this file know how a node is laid out.
"""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from .value import NO_GRADIENT, Value, new_node

number_of = attrgetter("_data")
_OTHER = {float, type(None)}  # what a slot may hold in place of a Value
birth_of = attrgetter("_born")


def node_of(
    op: Any, data: float, operands: Sequence[Any], slopes: Sequence[float], inner: Any = None
) -> Value:
    """A node with any number of operands. Constants that come last may go without a slope.

    `inner` is the set of the operands that are inner nodes, if the caller has it at hand.
    """
    if len(operands) == len(slopes) == 2:
        return new_node(op, data, operands[0], slopes[0], operands[1], slopes[1])
    node = new_node(op, data, None, NO_GRADIENT, None, NO_GRADIENT)
    if inner is None:
        inner = {x for x in operands if type(x) is Value and x.op is not None}
    node._many = operands, slopes, inner
    return node


def operands_of(node: Value) -> tuple[Any, ...]:
    """What the op was applied to, in order: Values, and floats for constants."""
    if node.op is None:
        return ()
    if node._many:
        return tuple(node._many[0])
    return (node._a,) if node._b is None else (node._a, node._b)


def nth_operand(node: Value, n: int) -> Any:
    """`operands_of(node)[n]`, without a copy of them all."""
    return (node._many[0] if node._many else operands_of(node))[n]


def slopes_of(node: Value) -> tuple[float, ...]:
    """d(node)/d(operand) as it was when the node was made; `NO_GRADIENT` where none flows."""
    if node.op is None:
        return ()
    if node._many:
        operands, slopes, _ = node._many
        return (*slopes, *[NO_GRADIENT] * (len(operands) - len(slopes)))
    return (node._da,) if node._b is None else (node._da, node._db)


def edges_of(node: Value) -> Iterable[tuple[Any, float]]:
    """An inner node's (operand, slope) pairs, among them all whose slope is not `NO_GRADIENT`."""
    if node._many:
        return zip(node._many[0], node._many[1])
    return (node._a, node._da), (node._b, node._db)


def leaves_under(order: list[Value]) -> list[Value]:
    """The leaves that these inner nodes read, with repeats."""
    leaves = [x for node in order if type(x := node._a) not in _OTHER and x.op is None]
    leaves += [x for node in order if type(x := node._b) not in _OTHER and x.op is None]
    for many in [node._many[0] for node in order if node._many]:
        leaves += [x for x in many if type(x) is not float and x.op is None]
    return leaves


def numbers_of(items: Iterable[Any]) -> list[float]:
    """The data of Values and float constants."""
    return [x if type(x) is float else x._data for x in items]


def data_of(values: Iterable[Value]) -> list[float]:
    """The same for Values alone, twice as fast."""
    return [x._data for x in values]


def data_of_leaves(values: Iterable[Value]) -> list[float]:
    """The same, leaving out inner nodes."""
    return [x._data for x in values if x.op is None]


def assign(leaves: Sequence[Value], numbers: list[float]) -> None:
    """Write floats into many leaves, several times as fast as setting each `data`."""
    for leaf, number in zip(leaves, numbers, strict=True):
        leaf._data = number
