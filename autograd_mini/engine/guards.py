"""The ways out of the graph: each one works, or says what to write, or tells the compiler.

These are methods of `Value`. They stand here to keep value.py to the mathematics.
"""

import dis
import math
import sys
import warnings
from contextvars import ContextVar
from types import FrameType
from typing import Any, NoReturn

from . import ops
from .foreign import blame_library
from .graph import blame
from .observer import observer, tell
from .op import Formula
from .slots import birth_of, number_of, numbers_of, operands_of
from .value import NO_GRADIENT, Value

# The births of the leaves by which `ag.grad` and its relatives are differentiating right now.
variables: ContextVar[tuple[range, ...]] = ContextVar("variables", default=())
_plain_data: Any = vars(Value)["data"]
_plain_backward = Value.backward
_ORDERED_BLINDLY = "NaN, compared"  # the label of a comparison that must not decide anything


def _read_data(self: Value) -> float:
    tell(".data")
    return number_of(self)  # type: ignore[no-any-return]


def _write_data(self: Value, number: Any) -> None:
    tell("writing .data")
    _plain_data.fset(self, number)


def item(self: Value) -> Any:
    """The number, as `data` gives it."""
    tracer = observer.get()
    return ops.stop(self) if tracer is not None and tracer.is_data(self) else self.data


def detach(self: Value) -> Any:
    """A new leaf with the same number, through which no gradient flows back."""
    tracer = observer.get()
    return Value(number_of(self), self.label) if tracer is None else tracer.detach(self)


def backward(self: Value) -> None:
    tell("backward()")
    if math.isnan(number_of(self)):
        warnings.warn(f"backward() from a NaN: {blame(self)}", RuntimeWarning, 2)
    _plain_backward(self)


backward.__doc__ = _plain_backward.__doc__


def instruction(frame: FrameType) -> str:
    """What the Python code that led here is doing, such as "STORE_SUBSCR" for a[i] = v."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]]


def _module_of_caller() -> str:
    return str(sys._getframe(2).f_globals.get("__name__"))


def _equality(compare: Formula) -> Formula:
    def guarded(self: Value, other: Any) -> Any:
        is_ambiguous = isinstance(other, Value) and other is not self
        if not is_ambiguous or _module_of_caller().startswith(("numpy", "pandas")):  # numbers
            return compare(self, other)
        if (tracer := observer.get()) is None:
            blame_library(sys._getframe(1))
            raise TypeError(
                "== between two Values could mean two things: write a - b == 0 for the numbers, "
                "use `is` for the nodes, and use sets, not lists, for `in`"
            )
        tracer.expect_plain()  # as in np.argmax(z) == label
        return compare(self, other)

    return guarded


def _ordering(compare: Formula) -> Formula:
    """NumPy's maximum, clip and sort on a plain object array would drop a NaN, or misplace it."""

    def guarded(self: Value, other: Any) -> Any:
        truth = compare(self, other)
        if type(truth) is Value and not number_of(truth):
            a, b = number_of(self), number_of(other) if type(other) is Value else other
            if (a != a or b != b) and "CALL" in instruction(sys._getframe(1)):
                truth.label = _ORDERED_BLINDLY
        return truth

    return guarded


def _bool(self: Value) -> bool:
    if (tracer := observer.get()) is not None:
        tracer.branch(self)
    # Each of SciPy's distributions first checks its support, and fails out of our sight later on.
    if _module_of_caller() == "scipy.stats._distn_infrastructure":
        blame_library(sys._getframe(1))
    if self.label is _ORDERED_BLINDLY:
        raise ValueError(
            f"max, min, sorted and NumPy's plain object arrays cannot order a NaN Value, as in "
            f"{numbers_of(operands_of(self))}: write ag.array([a, b]), not np.array([a, b])"
        )
    return bool(number_of(self))


def _float(self: Value) -> NoReturn:
    blame_library(sys._getframe(1))
    if instruction(sys._getframe(1)) in ("STORE_SUBSCR", "STORE_SLICE"):
        raise TypeError(
            "a float array cannot hold a Value: start from np.zeros_like(x), where x is an array "
            "of Values, or from ag.array(np.zeros(n))"
        )
    raise TypeError(
        "float() of a Value would lose its gradient. Write ag.exp(v), not math.exp(v), and "
        "ag.array(vs), not a float array. Only to print or plot it, take v.data (from ag.grad, ask "
        "for detach=True)"
    )


def _index(self: Value) -> int:
    if (tracer := observer.get()) is not None:
        return int(tracer.integer(self, sys._getframe(1)))
    raise TypeError("a Value is not an integer: use int(v.data), which has no gradient")


def _reduce(self: Value) -> tuple[Any, ...]:
    if self.op is not None:
        raise TypeError(
            "only a leaf can be pickled or copied: detach() this Value first, or write +v or "
            "array.copy() for a copy that passes its gradient on"
        )
    state = {} if self.grad is NO_GRADIENT else {"grad": self.grad}
    return Value, (self.data, self.label), (None, state)


def _copy(self: Value, memo: Any = None) -> Any:
    """A new leaf; but inside `ag.grad`, a copy of the argument passes its gradient on."""
    born = birth_of(self)
    if any(born in births or (self.op and born > births.start) for births in variables.get()):
        return ops.pos(self)
    twin = Value(*_reduce(self)[1])
    twin.grad = self.grad
    return twin


def guard_value() -> None:
    """Add all this to the class, around the operators that it has by now."""
    members = {
        "data": property(_read_data, _write_data, doc=_plain_data.__doc__),
        "item": item, "detach": detach, "backward": backward,
        "__bool__": _bool, "__float__": _float, "__index__": _index,
        "__reduce__": _reduce, "__copy__": _copy, "__deepcopy__": _copy,
    }  # fmt: skip
    for op in ops.COMPARISONS:
        guard = _equality if op in (ops.eq, ops.ne) else _ordering
        members[f"__{op}__"] = guard(getattr(Value, f"__{op}__"))
    for name, member in members.items():
        setattr(Value, name, member)
