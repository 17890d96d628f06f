"""`Op`: one row of the op table, and how calling it makes a node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import arrays, value
from .reals import NO_GRADIENT, REAL, ieee, show

Formula = Callable[..., Any]
TABLE: dict[str, Op] = {}


class Op:
    """A differentiable function of scalars: a name, a forward function, a partial per input.

    Call it on Values to get a node, on numbers to get a number, or on arrays of either. A partial
    is `f(y, *inputs)`, or None if no gradient flows to that input.
    """

    def __init__(self, name: str, forward: Formula, *partials: Formula | None) -> None:
        self.name = name
        self.forward = forward
        self.partials = partials
        self.defaults: tuple[float, ...] = ()
        self._unary = len(partials) == 1

    def __call__(self, *inputs: Any) -> Any:
        if self._unary and len(inputs) == 1:  # the common case, when nothing is out of the ordinary
            x, partial = inputs[0], self.partials[0]
            try:
                if type(x) is float:
                    if type(y := self.forward(x)) is float:
                        return y
                elif type(x) is value.Value and partial:
                    slope = partial(y := self.forward(x._data), x._data)
                    if type(y) is type(slope) is float:
                        return value.new_node(self, y, x, slope, value.NO_OPERAND, 0.0)
            except (ArithmeticError, ValueError):
                pass
        if self.partials and len(inputs) != len(self.partials):
            inputs += self.defaults
            if len(inputs) != len(self.partials):
                came = len(inputs) - len(self.defaults)
                raise TypeError(f"{self} takes {len(self.partials)} input(s), not {came}")
        operands: list[Any] = []
        data, wanted = [], []
        for x in inputs:
            if is_value := isinstance(x, value.Value):
                data.append(x._data)
            elif isinstance(x, REAL):
                data.append(x := float(x))
            else:
                return arrays.elementwise(self, inputs, self.name)
            operands.append(x)
            wanted.append(is_value)
        y = ieee(self.forward, data)
        if True not in wanted:
            return y
        slopes = self.slopes((y, *data), wanted, ieee)
        if len(self.partials) == 2 and None not in self.partials:
            a, da = (operands[0], slopes[0]) if wanted[0] else (value.CONSTANT, data[0])
            b, db = (operands[1], slopes[1]) if wanted[1] else (value.CONSTANT, data[1])
            return value.new_node(self, y, a, da, b, db)
        inner = [x for x in operands if type(x) is not float and x.op]
        return value.new_node(self, y, value.MANY, (operands, slopes), value.MANY, inner)

    def slopes(self, at: Sequence[Any], wanted: Sequence[bool], run: Formula) -> list[Any]:
        """The wanted partials at `(y, *inputs)`, each evaluated by `run(partial, at)`."""
        return [
            run(partial, at) if want and partial else NO_GRADIENT
            for partial, want in zip(self.partials, wanted)
        ]

    @property
    def builtin(self) -> bool:
        """False for a user's primitive, even one that borrows a name from the table."""
        return TABLE.get(self.name) is self

    def __repr__(self) -> str:
        return self.name

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (_look_up, (self.name,)) if self.builtin else super().__reduce_ex__(protocol)


class Reduction(Op):
    """An op on any number of inputs. One function, `gradient(y, *inputs)`, lists its partials."""

    def __init__(self, name: str, forward: Formula, gradient: Formula) -> None:
        super().__init__(name, forward)
        self.gradient = gradient

    def slopes(self, at: Sequence[Any], wanted: Sequence[bool], run: Formula) -> list[Any]:
        return [s if want else NO_GRADIENT for s, want in zip(self.gradient(*at), wanted)]


def _look_up(name: str) -> Op:
    return TABLE[name]


def primitive(name: str, forward: Formula, *partials: Formula) -> Op:
    """Make an op of your own from its forward function and one partial, `f(y, *inputs)`, per input.

    Partials written with operators and `ag` functions give higher derivatives too.

    >>> cube = ag.primitive("cube", lambda x: x**3, lambda y, x: 3 * x**2)
    >>> x = ag.Value(2)
    >>> cube(x).backward()
    >>> x.grad
    12.0
    """
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, not {show(name)}")
    if not partials or not all(map(callable, (forward, *partials))):
        raise TypeError("primitive needs a forward function and a partial f(y, *inputs) per input")
    return Op(name, forward, *partials)
