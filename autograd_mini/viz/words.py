"""Names for nodes, and numbers, ops and rules as text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.arrays import scalar
from ..engine.derivatives.gradients import on_values
from ..engine.reals import show
from ..engine.value import Value
from ..nn.layers import ParameterName
from ..nn.module import Module
from .canvas import shortened

# Each operator's sign, and how tightly it binds.
_INFIX = {
    **{op: (f" {sign} ", 0) for op, sign in zip(ops.COMPARISONS, "<≤>≥=≠")},
    ops.add: (" + ", 1), ops.sum: (" + ", 1), ops.sub: (" − ", 1),
    ops.mul: ("·", 2), ops.div: (" / ", 2), ops.pow: ("^", 4),
}  # fmt: skip
_SYMBOLS = {ops.add: "+", ops.mul: "×", ops.neg: "−", ops.sum: "Σ", ops.sigmoid: "σ"}
_ATOM = 5
_MARKS = "①②③"
_SYMMETRIC = ops.add, ops.mul, ops.hypot, ops.maximum, ops.minimum, ops.eq, ops.ne


def root(value: Any) -> Value:
    """The Value that a picture or explanation is about."""
    if isinstance(value, Module) or not isinstance(found := scalar(value, "value"), Value):
        raise TypeError(f"value must be a Value, such as a loss, not {show(value)}")
    return found


def number(x: float, precision: int = 4) -> str:
    if math.isnan(x):
        return "NaN"
    mantissa, _, exponent = f"{x + 0.0:.{precision}g}".partition("e")
    if exponent and 0 < int(exponent) < 6:
        mantissa, exponent = f"{x:.0f}", ""
    return (mantissa + (f"e{int(exponent)}" if exponent else "")).replace("-", "−")


def plural(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(names: Sequence[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def stem(name: str) -> str:
    """A name less its index: w[2,0] becomes w."""
    return name.rpartition("[")[0] if name.endswith("]") and "[" in name else name


def symbol(op: Any) -> str:
    return _SYMBOLS.get(op, _INFIX[op][0].strip() if op in _INFIX else op.name)


def caption(node: Value, names: "Names") -> tuple[str, dict[int, str]]:
    """A node's op, with its operands if their order matters; and the marks for their edges."""
    op, operands = node.op, node.operands
    if op is None or op in _SYMMETRIC or not 1 < len(op.partials) <= len(_MARKS):
        return symbol(op), {}
    terms = [number(x, 3) if type(x) is float else names(x) for x in operands]
    unclear = [
        i for i, term in enumerate(terms) if not 0 < len(term) <= 10 or terms.count(term) > 1
    ]
    marks = dict(zip(unclear, _MARKS)) if len(unclear) > 1 else {}
    return definition(
        node, [marks.get(i, "(·)") if i in unclear else t for i, t in enumerate(terms)]
    ), marks


class Names:
    """A node's label, or else the name that it has in `variables`, such as `locals()`."""

    def __init__(self, variables: Mapping[str, Any] | None) -> None:
        if not isinstance(variables, Mapping | None):
            raise TypeError(f"names must be a dict, such as locals(), not {show(variables)}")
        self.found: dict[Value, str] = {}
        self.parameters: set[Value] = set()
        visible = [(str(k), v) for k, v in (variables or {}).items() if not str(k).startswith("_")]
        for name, item in sorted(visible, key=lambda pair: not isinstance(pair[1], Value)):
            for path, group in item.named_weights().items() if isinstance(item, Module) else ():
                self._enter(f"{name}.{path}", group)
                self.parameters.update(group.flat)
            self._enter(name, item)

    def _enter(self, name: str, item: Any, depth: int = 0) -> None:
        if isinstance(item, Value):
            self.found.setdefault(item, name)
        elif isinstance(item, np.ndarray) and item.dtype == object:
            for index, x in np.ndenumerate(item):
                self._enter(name + (str(list(index)).replace(" ", "") if index else ""), x, 2)
        elif isinstance(item, list | tuple) and depth < 2:
            for i, x in enumerate(item):
                self._enter(f"{name}[{i}]", x, depth + 1)

    def __call__(self, node: Value) -> str:
        return shortened(str(node.label or self.found.get(node, "")))

    def is_parameter(self, node: Value) -> bool:
        return isinstance(node.label, ParameterName) or node in self.parameters

    def invent(self, nodes: Iterable[Value]) -> dict[Value, str]:
        """A name for each node: v1, v2 and so on for those that have none."""
        named = {node: self(node) for node in nodes}
        taken = set(named.values())
        spare = (f"v{i}" for i in range(1, 2 * len(named) + 2) if f"v{i}" not in taken)
        return {node: name or next(spare) for node, name in named.items()}


def definition(node: Value, terms: Sequence[str]) -> str:
    """The node's op applied to `terms`, which stand for its operands: `a·b`."""
    return _write(node.op, [_atom(term) for term in terms])[0]


def local_rules(node: Value, name: str, terms: Sequence[str]) -> list[str]:
    """The formula of each of the node's slopes, read from the op table by running it on Values."""
    assert node.op is not None
    result = Value(node.data, name)
    inputs = [
        x if type(x) is float else Value(x.data, term) for x, term in zip(node.operands, terms)
    ]
    try:
        slopes = node.op.slopes(
            (result, *inputs), [type(x) is not float for x in inputs], on_values
        )
    except TypeError:  # a primitive whose partials run on floats alone
        return [f"{node.op}′({', '.join(terms)})"] * len(terms)
    formulas = [_formula(slope)[0] for slope in slopes]
    if node.op in (ops.sigmoid, ops.tanh):  # the textbook writes these two in terms of the result
        return [formulas[0].replace(definition(node, terms), name)]
    return formulas


def _atom(text: str) -> tuple[str, int]:
    return text, 1 if text.startswith("−") else _ATOM


def _formula(item: Any) -> tuple[str, int]:
    """The text of a partial's small graph, less what only guards against overflow and NaN."""
    if type(item) is float or item.op is None:
        return _atom(number(item) if type(item) is float else item.label or number(item.data))
    op, (first, *rest) = item.op, item.operands
    if op is ops.where and type(first) is float:
        return _formula(rest[first == 0])
    if op is ops.where and first.op is ops.ne and first.operands[0] is first.operands[1]:
        return _formula(rest[1])
    if op is ops.sub and getattr(rest[0], "op", None) is ops.shift:
        return _formula(first)
    if op is ops.sigmoid and first.op is ops.neg:
        return f"1 − σ({_formula(first.operands[0])[0]})", 1
    if op is ops.sech2:
        return f"1 − tanh({_formula(first)[0]})²", 1
    return _write(op, [_formula(x) for x in item.operands])


def _write(op: Any, parts: list[tuple[str, int]]) -> tuple[str, int]:
    if op is ops.dot:
        products = [
            a if b[0] == "1" else _write(ops.mul, [a, b]) for a, b in zip(*ops.halves(parts))
        ]
        return _write(ops.sum, products)
    if op is ops.pow and parts[1][0] == "1":
        return parts[0]
    if len(parts) > 5:
        parts = [*parts[:3], ("…", _ATOM), parts[-1]]
    if op is ops.neg:
        return "−" + (parts[0][0] if parts[0][1] > 1 else f"({parts[0][0]})"), 2
    if op not in _INFIX:
        return f"{_SYMBOLS.get(op, op.name)}({', '.join(text for text, _ in parts)})", _ATOM
    sign, level = _INFIX[op]
    loose = level + (op in (ops.sub, ops.div, ops.pow))  # a − (b − c) needs its brackets
    needs = [level + (op is ops.pow), *[loose] * (len(parts) - 1)]
    texts = [text if binds >= need else f"({text})" for (text, binds), need in zip(parts, needs)]
    return f"{texts[0]}²" if sign == "^" and texts[1] == "2" else sign.join(texts), level
