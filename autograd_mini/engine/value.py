"""`Value` and the backward pass: the whole of reverse-mode autodiff.

Each op computes its result and, at the same moment, its slopes: the derivative of the result by
each operand. `backward` then applies the chain rule, from the last node to the first.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from itertools import count
from math import inf
from operator import mul
from threading import RLock
from typing import TYPE_CHECKING, Any, NoReturn

# An operator is a row of the op table, and a row's partials run on Values: each needs the other.
from . import graph, numpy_bridge, ops
from .reals import NO_GRADIENT, REAL, to_float

if TYPE_CHECKING:
    from .op import Op

# The compiler sets this while it records a function, to hear of every number leaving the graph.
observer: ContextVar[Any] = ContextVar("observer", default=None)
clock = count(1)  # dates leaves, for ag.grad, and numbers the sorts
_sorting = RLock()
_allocate = object.__new__
_PLAIN = (float, int)


class Value:
    """A float that remembers how it was computed.

    >>> x = Value(3)
    >>> y = 2 * x * x + 1
    >>> y.backward()
    >>> y.data, x.grad
    (19.0, 12.0)

    A leaf, made by `Value(number)`, has `op` None. Any other node has its `operands` and one of
    its `slopes` for each. Plain numbers are constants: they get no node and no gradient.
    """

    # Operands _a and _b have slopes _da and _db. Keeping them in the node, not in tuples, spares
    # the cycle collector most of its work. Three stand-ins below the class cover the other cases.
    __slots__ = ("_a", "_b", "_born", "_da", "_data", "_db", "_sorted", "grad", "label", "op")
    _a: Any
    _b: Any
    _da: Any
    _db: Any

    def __init__(self, data: Any, label: str | None = None) -> None:
        self._data: float = data if type(data) is float else to_float(data, "data")
        self.grad = NO_GRADIENT
        self.label = label
        self.op: Op | None = None
        self._born = next(clock)
        self._sorted = inf  # a leaf has nothing to wait for

    def backward(self) -> None:
        """Add d(self)/d(leaf) to each leaf's `grad`, and set the `grad` of the nodes between."""
        self._tell("backward()")
        if self._data != self._data:
            warnings.warn(f"backward() from a NaN: {graph.blame(self)}", RuntimeWarning, 2)
        propagate(self, sort([self]))

    # Reading the graph

    @property
    def operands(self) -> tuple[Any, ...]:
        """What the op was applied to, in order: Values, and floats for constants."""
        if self.op is None:
            return ()
        a, b = self._a, self._b
        if a is MANY:
            return tuple(self._da[0])
        if b is NO_OPERAND:
            return (a,)
        return self._da if a is CONSTANT else a, self._db if b is CONSTANT else b

    @property
    def slopes(self) -> tuple[float, ...]:
        """d(self)/d(operand) as it was when the node was made; `NO_GRADIENT` where none flows."""
        self._tell(".slopes")
        if self.op is None:
            return ()
        a, b = self._a, self._b
        if a is MANY:
            operands, slopes = self._da
            return (*slopes, *[NO_GRADIENT] * (len(operands) - len(slopes)))
        if b is NO_OPERAND:
            return (self._da,)
        return (
            NO_GRADIENT if a is CONSTANT else self._da,
            NO_GRADIENT if b is CONSTANT else self._db,
        )

    # Arithmetic. The busiest ops repeat their rows of the table here, for speed.

    def __add__(self, other: Any) -> Any:
        if type(other) is Value:
            return new_node(ops.add, self._data + other._data, self, 1.0, other, 1.0)
        if isinstance(other, _PLAIN):
            return new_node(ops.add, self._data + (b := float(other)), self, 1.0, CONSTANT, b)
        return _operate(ops.add, self, other)

    def __radd__(self, other: Any) -> Any:
        if isinstance(other, _PLAIN):
            return new_node(ops.add, (a := float(other)) + self._data, CONSTANT, a, self, 1.0)
        return _operate(ops.add, other, self)

    def __sub__(self, other: Any) -> Any:
        if type(other) is Value:
            return new_node(ops.sub, self._data - other._data, self, 1.0, other, -1.0)
        if isinstance(other, _PLAIN):
            return new_node(ops.sub, self._data - (b := float(other)), self, 1.0, CONSTANT, b)
        return _operate(ops.sub, self, other)

    def __rsub__(self, other: Any) -> Any:
        if isinstance(other, _PLAIN):
            return new_node(ops.sub, (a := float(other)) - self._data, CONSTANT, a, self, -1.0)
        return _operate(ops.sub, other, self)

    def __mul__(self, other: Any) -> Any:
        if type(other) is Value:
            return new_node(ops.mul, self._data * other._data, self, other._data, other, self._data)
        if isinstance(other, _PLAIN):
            return new_node(ops.mul, self._data * (b := float(other)), self, b, CONSTANT, b)
        return _operate(ops.mul, self, other)

    def __rmul__(self, other: Any) -> Any:
        if isinstance(other, _PLAIN):
            return new_node(ops.mul, (a := float(other)) * self._data, CONSTANT, a, self, a)
        return _operate(ops.mul, other, self)

    def __pow__(self, other: Any) -> Any:
        if isinstance(other, _PLAIN) and other == 2:
            x = self._data
            return new_node(ops.pow, x * x, self, 2 * x, CONSTANT, 2.0)
        return _operate(ops.pow, self, other)

    def __rpow__(self, other: Any) -> Any:
        return _operate(ops.pow, other, self)

    def __truediv__(self, other: Any) -> Any:
        if type(other) is Value and (b := other._data):
            return new_node(ops.div, (y := self._data / b), self, 1 / b, other, -y / b)
        if isinstance(other, _PLAIN) and (b := float(other)):
            return new_node(ops.div, self._data / b, self, 1 / b, CONSTANT, b)
        return _operate(ops.div, self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return _operate(ops.div, other, self)

    def __neg__(self) -> Any:
        return ops.neg(self)

    def __pos__(self) -> Any:
        return ops.pos(self)

    def __abs__(self) -> Any:
        return ops.abs(self)

    if TYPE_CHECKING:  # the table's rows become methods: x.tanh()

        def __getattr__(self, op_name: str) -> Callable[..., Value]: ...

    # A comparison is an op too: it gives 0 or 1, and has no slope.

    def __lt__(self, other: Any) -> Any:
        return _operate(ops.lt, self, other)

    def __le__(self, other: Any) -> Any:
        return _operate(ops.le, self, other)

    def __gt__(self, other: Any) -> Any:
        return _operate(ops.gt, self, other)

    def __ge__(self, other: Any) -> Any:
        return _operate(ops.ge, self, other)

    def __eq__(self, other: Any) -> Any:
        return _operate(ops.eq, self, self._unambiguous(other))

    def __ne__(self, other: Any) -> Any:
        return _operate(ops.ne, self, self._unambiguous(other))

    __hash__ = object.__hash__

    def _unambiguous(self, other: Any) -> Any:
        if isinstance(other, Value) and other is not self:
            raise TypeError(
                "== between two Values could mean two things: compare a.data == b.data for the "
                "numbers, use `is` for the nodes, and use sets, not lists, for `in`"
            )
        return other

    # Leaving the graph

    @property
    def data(self) -> float:
        """The number. Writing it changes no gradient of the graphs already built."""
        self._tell(".data")
        return self._data

    @data.setter
    def data(self, number: Any) -> None:
        self._tell("writing .data")
        self._data = to_float(number, "data")

    def item(self) -> float:
        """The number, as `data` gives it."""
        return self.data

    def detach(self) -> Value:
        """A new leaf with the same number, through which no gradient flows back."""
        tracer = observer.get()
        return Value(self._data, self.label) if tracer is None else tracer.detach(self)

    def __bool__(self) -> bool:
        self._tell("branching on a Value (if, while, max, min, sorted, a mask)")
        return self._data != 0

    def __float__(self) -> NoReturn:
        raise TypeError(
            "float() of a Value would lose its gradient: use the ag function (ag.exp(v), not "
            "math.exp(v)), or v.data for the bare number (from ag.grad, ask for detach=True)"
        )

    def __index__(self) -> NoReturn:
        self._tell("using a Value as an index or a count")
        raise TypeError("a Value is not an integer: use int(v.data), which has no gradient")

    def _tell(self, what: str) -> None:
        if (tracer := observer.get()) is not None:
            tracer.escape(what)

    def __repr__(self) -> str:
        label = "" if self.label is None else f", label={self.label!r}"
        return f"Value(data={self._data!r}, grad={self.grad!r}{label})"

    def __format__(self, spec: str) -> str:
        return format(self._data, spec) if spec else repr(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.op is not None:
            raise TypeError("only a leaf can be pickled or copied: detach() this Value first")
        state = {} if self.grad is NO_GRADIENT else {"grad": self.grad}
        return Value, (self.data, self.label), (None, state)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return numpy_bridge.run_ufunc(ufunc, method, inputs, **options)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return numpy_bridge.run_function(function, args, options)


# Stand-ins for operands. They are leaves, so that the two loops need not ask what they hold.
CONSTANT = Value(0)  # the constant itself is in the slope's place
NO_OPERAND = Value(0)
MANY = Value(0)  # _da is (operands, slopes), and _db lists the operands that are inner nodes


def propagate(y: Value, order: list[Value]) -> None:
    """The backward pass: the chain rule, written once. `order` is `sort([y])`."""
    for node in order:
        node.grad = NO_GRADIENT
    y.grad += 1.0
    for node in reversed(order):  # so a node's grad is complete before it is passed on
        upstream = node.grad
        if upstream is NO_GRADIENT:
            continue
        if node._a is not MANY:
            node._a.grad += node._da * upstream
            node._b.grad += node._db * upstream
            continue
        for operand, slope in zip(*node._da):
            if slope is not NO_GRADIENT:
                operand.grad += slope * upstream


def sort(roots: Sequence[Value], given: Iterable[Value] = ()) -> list[Value]:
    """The inner nodes that `roots` are built from, each after its operands.

    A depth-first search on a stack of its own, so that no graph is too deep for it. It does not
    look behind the nodes in `given`.
    """
    order, checked = [], None
    with _sorting:  # all threads share the marks
        now = float(next(clock))  # a node with an earlier mark is not yet in the order
        for node in given:
            node._sorted = max(node._sorted, now)
        stack: list[Any] = [None, *_unsorted(roots, now)]
        node = stack.pop()
        while node is not None:
            if node._a._sorted < now:
                stack.append(node)
                node = node._a
            elif node._b._sorted < now:
                stack.append(node)
                node = node._b
            elif node._a is MANY and node._db is not checked:
                checked = node._db  # a layer's units share this list
                stack += node, *_unsorted(checked, now)
                node = stack.pop()
            else:
                if node._sorted < now:  # it may have been on the stack twice
                    node._sorted = now
                    order.append(node)
                node = stack.pop()
    return order


def _unsorted(nodes: Sequence[Value], now: float) -> list[Any]:
    return [node for node in reversed(nodes) if node._sorted < now]


def new_node(op: Op, data: float, a: Any, da: Any, b: Any, db: Any) -> Value:
    """The result `data` of `op`, with operands a and b and their slopes."""
    node = _allocate(Value)
    node._data = data
    node.grad = NO_GRADIENT
    node.label = None
    node.op = op
    node._a = a
    node._da = da
    node._b = b
    node._db = db
    node._sorted = 0.0
    return node


def _operate(op: Op, a: Any, b: Any) -> Any:
    other = b if isinstance(a, Value) else a
    known = isinstance(other, (Value, REAL, list, tuple)) or hasattr(other, "__array__")
    return op(a, b) if known else NotImplemented


def dots(rows: list[list[Any]], xs: list[Any]) -> list[Any]:
    """One `dot` node for each row, all with the same `xs`: the net inputs of a layer."""
    n, values = len(xs), [x for x in xs if type(x) is not float]
    try:
        weights = [w._data for row in rows for w in row if w.op is None]
    except AttributeError:
        weights = []
    # The shortcut is for rows of leaves, and for constants that come last and so need no slope.
    if not 0 < len(weights) == n * len(rows) or float in map(type, xs[: len(values)]):
        return [ops.dot(*row, *xs) for row in rows]
    x_data, inner = [x._data for x in values] + xs[len(values) :], [x for x in values if x.op]
    nodes, live = [], len(values)
    for row, start in zip(rows, range(0, len(weights), n)):
        total = sum(map(mul, weights[start : start + n], x_data), 0.0)
        edges = row + xs, x_data + weights[start : start + live]
        nodes.append(new_node(ops.dot, total, MANY, edges, MANY, inner))
    return nodes
