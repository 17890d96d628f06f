"""`Op`: one row of the op table, and how calling it makes a node."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from typing import Any, ClassVar

from .reals import REAL, ieee, show
from .slots import node_of, numbers_of
from .value import NO_GRADIENT, Value, new_node

Formula = Callable[..., Any]
TABLE: dict[str, Op] = {}
_NUMBER, _CONSTANTS, _SCALARS = (float, int), {float}, {Value, float}
_OUT_OF_RANGE = (ArithmeticError, ValueError)  # what Python raises where IEEE gives inf or NaN


class Op:
    """A differentiable function of scalars: a name, a forward function, a partial per input.

    Call it on Values to get a node, on numbers to get a number, or on arrays of either. A partial
    is `f(y, *inputs)`, or None if no gradient flows to that input.
    """

    on_arrays: ClassVar[Callable[[Op, Sequence[Any]], Any]]  # the arrays package supplies this
    __slots__ = ("__call__", "__dict__")  # each op has a call of its own, made by `prepare`
    __call__: Any

    def __init__(self, name: str, forward: Formula, *partials: Formula | None) -> None:
        self.name = name
        self.forward = forward
        self.partials = partials
        self.defaults: tuple[float, ...] = ()
        self.prepare(lambda formula: formula)

    def prepare(self, on_floats: Callable[[Any], Any]) -> None:
        """Make the call. `on_floats(formula)` gives a formula's fastest form for plain floats."""
        self.float_forward = on_floats(self.forward)
        self.float_partials = [on_floats(partial or _no_slope) for partial in self.partials]
        self.__call__ = self.new_apply()

    def new_apply(self) -> Formula:
        """A plain function that applies this op, by the fast path for its number of inputs."""
        if len(self.partials) == 1:
            return unary(self, self.apply_checked)
        if len(self.partials) == 2:
            return binary(self, self.apply_checked)
        return several(self, self.apply_checked)

    def apply_checked(self, *inputs: Any) -> Any:
        """The op on any inputs, in range or not."""
        if self.partials and len(inputs) != len(self.partials):
            raise TypeError(f"{self} takes {len(self.partials)} input(s), not {len(inputs)}")
        if not _SCALARS.issuperset(map(type, inputs)):
            if not all(isinstance(x, (Value, REAL)) for x in inputs):
                return Op.on_arrays(self, inputs)
            inputs = tuple([x if isinstance(x, Value) else float(x) for x in inputs])
        data, wanted = numbers_of(inputs), [type(x) is not float for x in inputs]
        y = ieee(self.forward, data)
        if True not in wanted:
            return y
        return node_of(self, y, inputs, self.slopes((y, *data), wanted, ieee))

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

    @property
    def __signature__(self) -> Signature:
        """What `help` and notebooks show: the inputs, as a partial names them."""
        formula = next(filter(None, self.partials), None)
        if formula is None:
            return Signature([Parameter("inputs", Parameter.VAR_POSITIONAL)])
        names = list(signature(formula).parameters)[1:]
        defaults = dict(zip(reversed(names), reversed(self.defaults)))
        kind, empty = Parameter.POSITIONAL_ONLY, Parameter.empty
        return Signature([Parameter(x, kind, default=defaults.get(x, empty)) for x in names])

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        if self.builtin:
            return _look_up, (self.name,)
        return Op, (self.name, self.forward, *self.partials)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Format 1 stored a primitive's attributes."""
        Op.__init__(self, state["name"], state["forward"], *state["partials"])


class Reduction(Op):
    """An op on any number of inputs. One function, `gradient(y, *inputs)`, lists its partials."""

    def __init__(self, name: str, forward: Formula, gradient: Formula) -> None:
        self.gradient = gradient
        super().__init__(name, forward)

    def prepare(self, on_floats: Callable[[Any], Any]) -> None:
        self.float_gradient = on_floats(self.gradient)
        super().prepare(on_floats)

    def new_apply(self) -> Formula:
        return many(self, self.apply_checked)

    def slopes(self, at: Sequence[Any], wanted: Sequence[bool], run: Formula) -> list[Any]:
        return [s if want else NO_GRADIENT for s, want in zip(self.gradient(*at), wanted)]


def _no_slope(y: float, a: float, b: float = 0.0, c: float = 0.0) -> float:
    return NO_GRADIENT


def _look_up(name: str) -> Op:
    return TABLE[name]


# The fast paths. They take Values and plain numbers in range, and leave the rest to `otherwise`.


def unary(op: Op, otherwise: Formula) -> Formula:
    forward, (partial,) = op.float_forward, op.float_partials

    def apply(x: Any, /) -> Any:
        try:
            if type(x) is Value:
                slope = partial(y := forward(x._data), x._data)
                if type(y) is type(slope) is float:
                    return new_node(op, y, x, slope, None, NO_GRADIENT)
            elif type(x) is float and type(y := forward(x)) is float:
                return y
        except _OUT_OF_RANGE:
            pass
        return otherwise(x)

    apply.__qualname__ = op.name
    return apply


def binary(op: Op, otherwise: Formula) -> Formula:
    forward, (by_a, by_b) = op.float_forward, op.float_partials
    (default,), swapped = op.defaults or (...,), constant_first(op, otherwise)

    def apply(a: Any, b: Any = default, /) -> Any:
        try:
            if type(a) is Value and type(b) is Value:
                y = forward(u := a._data, v := b._data)
                da, db = by_a(y, u, v), by_b(y, u, v)
            elif type(a) is Value and isinstance(b, _NUMBER):
                y = forward(u := a._data, b := float(b))
                da, db = by_a(y, u, b), NO_GRADIENT
            else:
                y = da = db = None
            if type(y) is float and type(da) is float and type(db) is float:
                return new_node(op, y, a, da, b, db)
        except _OUT_OF_RANGE:
            pass
        if type(b) is Value:
            return swapped(b, a)
        return otherwise(a) if b is ... else otherwise(a, b)

    apply.__qualname__ = op.name
    return apply


def constant_first(op: Op, otherwise: Formula) -> Formula:
    """`2 * x`, which Python hands to x with the operands swapped."""
    forward, by_b = op.float_forward, op.float_partials[1]

    def apply(b: Value, a: Any, /) -> Any:
        try:
            if isinstance(a, _NUMBER):
                db = by_b(y := forward(a := float(a), b._data), a, b._data)
                if type(y) is type(db) is float:
                    return new_node(op, y, a, NO_GRADIENT, b, db)
        except _OUT_OF_RANGE:
            pass
        return otherwise(a, b)

    return apply


def several(op: Op, otherwise: Formula) -> Formula:
    forward, partials = op.float_forward, op.float_partials

    def apply(*inputs: Any) -> Any:
        kinds = set(map(type, inputs))
        try:
            if Value in kinds and kinds <= _SCALARS and len(inputs) == len(partials):
                y = forward(*(data := numbers_of(inputs)))
                pairs = zip(inputs, partials)
                slopes = [NO_GRADIENT if type(x) is float else f(y, *data) for x, f in pairs]
                if type(y) is float and _CONSTANTS.issuperset(map(type, slopes)):
                    return node_of(op, y, inputs, slopes)
        except _OUT_OF_RANGE:
            pass
        return otherwise(*inputs)

    return apply


def many(op: Reduction, otherwise: Formula) -> Formula:
    forward, gradient = op.float_forward, op.float_gradient

    def apply(*inputs: Any) -> Any:
        kinds = set(map(type, inputs))
        try:
            if kinds <= _CONSTANTS:
                return forward(*inputs)
            if kinds <= _SCALARS:
                y = forward(*(data := numbers_of(inputs)))
                slopes = gradient(y, *data)
                if float in kinds:
                    slopes = [
                        NO_GRADIENT if type(x) is float else s for x, s in zip(inputs, slopes)
                    ]
                return node_of(op, y, inputs, slopes)
        except _OUT_OF_RANGE:
            pass
        return otherwise(*inputs)

    return apply


def primitive(name: str, forward: Formula, *partials: Formula) -> Op:
    """Define a differentiable function of your own, from its value and its partial derivatives.

    Parameters
    ----------
    name : str
        What drawings and messages call it.
    forward : callable
        `forward(*inputs)` computes the result from floats.
    *partials : callable
        One for each input. `partial(y, *inputs)` is the derivative by that input, where `y` is the
        result. If they use only operators and `ag` functions, higher derivatives work too.

    Returns
    -------
    callable
        An op that takes Values, numbers or arrays, as `ag.exp` does.

    Examples
    --------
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
