"""`Value` and the backward pass: the whole of reverse-mode autodiff. This file runs on its own.

An op computes its result and, at the same moment, its slopes: the derivative of the result by each
operand. `backward` then applies the chain rule, from the last node to the first.
"""

from collections.abc import Iterable
from itertools import count
from operator import attrgetter
from typing import Any

# A zero that `is` tells apart: no gradient flows here. It is never multiplied, as 0 × inf is NaN.
NO_GRADIENT = float("0")
clock = count()  # numbers the nodes in the order in which they are made
_NUMBER = (float, int)
_blank = object.__new__


class Value:
    """A float that remembers how it was computed. Plain numbers are constants: they get no node.

    Parameters
    ----------
    data : float
        The number. A new Value is a leaf of the graph: an input or a weight.
    label : str, optional
        Its name in drawings and messages.

    Examples
    --------
    >>> x = Value(3)
    >>> (x * x + x * 2).backward()
    >>> x.grad
    8.0
    """

    __slots__ = ("_a", "_b", "_born", "_da", "_data", "_db", "_many", "grad", "label", "op")
    _a: Any  # the first operand, a Value or a constant
    _da: float  # its slope: d(self)/d(a)
    _b: Any  # the second operand, or None
    _db: float
    _many: Any  # for over two operands: all of them, their slopes, and the set of the inner ones

    def __init__(self, data: Any, label: str | None = None) -> None:
        self._data: float = data if type(data) is float else to_float(data)
        self.grad = NO_GRADIENT
        self.label = label
        self.op: Any = None
        self._born = next(clock)

    @property
    def data(self) -> float:
        """The number. Writing it changes no gradient of the graphs already built."""
        tell(".data")
        return self._data

    @data.setter
    def data(self, number: Any) -> None:
        tell("writing .data")
        self._data = to_float(number)

    def __add__(self, other: Any) -> Any:
        if type(other) is Value:
            return new_node(ADD, self._data + other._data, self, 1.0, other, 1.0)
        if isinstance(other, _NUMBER):
            return new_node(ADD, self._data + (c := float(other)), self, 1.0, c, NO_GRADIENT)
        return with_others(ADD, self, other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is Value:
            return new_node(MUL, self._data * other._data, self, other._data, other, self._data)
        if isinstance(other, _NUMBER):
            return new_node(MUL, self._data * (c := float(other)), self, c, c, NO_GRADIENT)
        return with_others(MUL, self, other)

    def __radd__(self, other: Any) -> Any:
        if isinstance(other, _NUMBER):
            return new_node(ADD, (c := float(other)) + self._data, c, NO_GRADIENT, self, 1.0)
        return with_others(ADD, other, self)

    def __rmul__(self, other: Any) -> Any:
        if isinstance(other, _NUMBER):
            return new_node(MUL, (c := float(other)) * self._data, c, NO_GRADIENT, self, c)
        return with_others(MUL, other, self)

    def backward(self) -> None:
        """Add d(self)/d(leaf) to each leaf's `grad`, and set the `grad` of the nodes between."""
        tell("backward()")
        if self._data != self._data:
            warn_of_nan(self)
        propagate(self, sort([self]))


def new_node(op: Any, data: float, a: Any, da: float, b: Any, db: float) -> Value:
    """An inner node: the result `data` of `op`, with its operands and their slopes."""
    node = _blank(Value)
    node._data = data
    node.grad = NO_GRADIENT
    node.label = None
    node.op = op
    node._born = next(clock)
    node._a = a
    node._da = da
    node._b = b
    node._db = db
    node._many = None
    return node


def propagate(y: Value, order: list[Value]) -> None:
    """The chain rule. Each operand's gradient gains slope × upstream from every node that uses it.

    `order` is `sort([y])`. Going through it backwards, a node's own gradient is complete before
    it is passed on.
    """
    for node in order:
        node.grad = NO_GRADIENT
    y.grad += 1.0
    for node in reversed(order):
        upstream = node.grad
        if upstream is NO_GRADIENT:
            continue
        if node._da is not NO_GRADIENT:
            node._a.grad += node._da * upstream
        if node._db is not NO_GRADIENT:
            node._b.grad += node._db * upstream
        if node._many:
            operands, slopes, _ = node._many
            for operand, slope in zip(operands, slopes):
                if slope is not NO_GRADIENT:
                    operand.grad += slope * upstream


def sort(roots: Iterable[Value], given: Iterable[Value] = ()) -> list[Value]:
    """The inner nodes that `roots` are built from, each after its operands. It stops at `given`."""
    seen = set(given)
    found = list({root for root in roots if root.op is not None} - seen)
    seen.update(found)
    for node in found:  # which grows as we go: recursion would fail on a deep graph
        if type(a := node._a) is Value and a.op is not None and a not in seen:
            seen.add(a)
            found.append(a)
        if type(b := node._b) is Value and b.op is not None and b not in seen:
            seen.add(b)
            found.append(b)
        if node._many and not node._many[2] <= seen:
            found += (others := node._many[2] - seen)
            seen |= others
    found.sort(key=attrgetter("_born"))  # a node is made after its operands
    return found


# Stand-ins, so that this file runs alone. operators.py replaces them, and adds the other operators.
ADD, MUL = "add", "mul"  # rows of the op table
to_float: Any = float  # a stricter one, with clearer errors
with_others: Any = lambda op, a, b: NotImplemented  # arithmetic with arrays
tell: Any = lambda what: None  # lets the compiler know that a number leaves the graph
warn_of_nan: Any = lambda y: None  # names the op that made the NaN
