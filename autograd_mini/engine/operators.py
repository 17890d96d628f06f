"""Joins the op table to `Value`: its other operators, methods such as `x.tanh()`, and its edges."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import ops, value
from .observer import tell
from .op import TABLE, Formula, Op, binary, constant_first
from .reals import REAL, show, to_float
from .slots import number_of, operands_of, slopes_of
from .value import Value


def _with_others(op: Op, a: Any, b: Any) -> Any:
    """`op(a, b)` for any number or array. Anything else may have an operator of its own."""
    other = b if isinstance(a, Value) else a
    known = isinstance(other, (Value, REAL, list, tuple)) or hasattr(other, "__array__")
    return op.apply_carefully(a, b) if known else NotImplemented


def _method(op: Op) -> Formula:
    method = op.new_apply()
    method.__doc__, method.__name__ = op.__doc__, op.name
    method.__module__, method.__qualname__ = ops.__name__, f"Value.{op.name}"  # so that it pickles
    vars(method).update(name=op.name, builtin=True, __signature__=op.__signature__)
    return method


def is_truth(item: Any) -> bool:
    """Whether `item` is the result of a comparison, or the constant 0 or 1."""
    return item.op in ops.COMPARISONS if isinstance(item, Value) else item in (0, 1)


def logical(name: str, formula: Callable[..., Any]) -> Formula:
    """An operator on truths. On other numbers it would work on bits, which floats do not have."""

    def apply(*inputs: Any) -> Any:
        if not all(isinstance(x, (Value, REAL)) for x in inputs):
            return NotImplemented
        for x in inputs:
            if not is_truth(x):
                raise TypeError(
                    f"{name} takes comparisons, as in (x > 0) & (x < 1), not {show(x)}. "
                    "For a remainder, write x % 2"
                )
        return formula(*inputs)

    return apply


LOGIC = {
    "and": logical("&", lambda a, b: ops.gt(ops.mul(a, b), 0)),
    "or": logical("|", lambda a, b: ops.gt(ops.add(a, b), 0)),
    "xor": logical("^", ops.ne),
    "invert": logical("~", lambda a: ops.eq(a, 0)),
}


def _slopes(self: Value) -> tuple[float, ...]:
    """d(self)/d(operand) as it was when the node was made; `NO_GRADIENT` where none flows."""
    tell(".slopes")
    return slopes_of(self)


def _repr(self: Value) -> str:
    label = "" if self.label is None else f", label={self.label!r}"
    return f"Value(data={number_of(self)!r}, grad={self.grad!r}{label})"


def _format(self: Value, spec: str) -> str:
    if not spec:
        return repr(self)
    tell("formatting a Value as a number")
    return format(number_of(self), spec)


def complete_value() -> None:
    """Add all this to the class. value.pyi declares the same for editors."""
    value.ADD, value.MUL = ops.add, ops.mul
    value.to_float, value.with_others = to_float, _with_others
    members: dict[str, Any] = {name: _method(op) for name, op in TABLE.items() if op.__doc__}
    members |= {"operands": property(operands_of), "slopes": property(_slopes)}
    members |= {"__repr__": _repr, "__format__": _format}
    for op in ops.neg, ops.pos, ops.abs:
        members[f"__{op}__"] = op.new_apply()
    for op in ops.sub, ops.div, ops.floordiv, ops.mod, ops.pow, *ops.COMPARISONS:
        name, otherwise = "truediv" if op is ops.div else op.name, partial(_with_others, op)
        members[f"__{name}__"] = binary(op, otherwise)
        if op not in ops.COMPARISONS:
            members[f"__r{name}__"] = constant_first(op, otherwise)
    for name, apply in LOGIC.items():
        members[f"__{name}__"] = apply
    members |= {f"__r{name}__": LOGIC[name] for name in ("and", "or", "xor")}
    for name, member in members.items():
        setattr(Value, name, member)
