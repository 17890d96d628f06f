"""A traced graph as numbered steps, with constants folded and equal steps shared."""

from collections.abc import Sequence
from typing import Any

from ..engine import ops
from ..engine.graph import numbers_of
from ..engine.op import Reduction
from ..engine.reals import ieee
from ..engine.value import Value, sort
from .tape import FOLDS, GROWTH, SIGMOID, TAIL, TANH, TIMES_SECH2, TIMES_SIGMOID_SLOPE, TIMES_SIGN
from .tracing import Trace, TraceError

CONSTANT, INPUT, EXTERNAL = "constant", "input", "external"
Ids = tuple[int, ...]


class Program:
    """Step i applies `ops[i]` to the steps `operands[i]`. The three names above mark leaves."""

    def __init__(self, trace: Trace) -> None:
        self.ops: list[Any] = []
        self.operands: list[Ids] = []
        self.varies: list[bool] = []  # with the inputs, and so from row to row of a batch
        self.numbers: dict[int, float] = {}
        self._steps: dict[Any, int] = {}
        self._ids: dict[Value, int] = {}
        self.inputs = [self._leaves(INPUT, group) for group in trace.inputs]
        self.externals = self._leaves(EXTERNAL, trace.externals)
        self.one = self.constant(1.0)

    def _leaves(self, kind: str, values: list[Value]) -> range:
        ids = range(len(self.ops), len(self.ops) + len(values))
        self.ops += [kind] * len(ids)
        self.operands += [()] * len(ids)
        self.varies += [kind is INPUT] * len(ids)
        self._ids.update(zip(values, ids))
        return ids

    def constant(self, number: float) -> int:
        step = self._intern(number.hex(), CONSTANT, ())
        self.numbers[step] = number
        return step

    def _intern(self, key: Any, op: Any, operands: Ids) -> int:
        step = self._steps.setdefault(key, len(self.ops))
        if step == len(self.ops):
            self.ops.append(op)
            self.operands.append(operands)
            self.varies.append(any(map(self.varies.__getitem__, operands)))
        return step

    def absorb(self, roots: Sequence[Any], given: Any = None) -> list[int]:
        """Add the steps that compute `roots`, which are Values or floats, and return theirs."""
        values = [x for x in roots if type(x) is not float]
        for node in sort(values, self._ids if given is None else given):
            op, operands = node.op, node.operands
            assert op is not None
            if not op.builtin:
                raise TraceError(
                    f"cannot compile the primitive {op.name!r}: write it with ag's ops"
                )
            if isinstance(op, Reduction) and op not in (ops.sum, ops.dot, *FOLDS):
                known = [x for x in operands if type(x) is not float]
                (self._ids[node],) = self.absorb([op.forward(*operands)], known)
            else:
                self._ids[node] = self.apply(op, *self._look_up(operands))
        return self._look_up(roots)

    def _look_up(self, items: Sequence[Any]) -> list[int]:
        ids = self._ids
        return [ids[x] if x in ids else self.constant(*numbers_of([x])) for x in items]

    def apply(self, op: Any, *operands: int) -> int:
        """The step for `op(*operands)`. No rule here may hide a NaN, as 0·x → 0 would."""
        numbers = self.numbers
        if all(x in numbers for x in operands):
            forward = getattr(op, "forward", ops.dot.forward)
            return self.constant(ieee(forward, [numbers[x] for x in operands]))
        a, b = operands[0], operands[-1]
        if op in (ops.pos, ops.stop) or (op is ops.sum and len(operands) == 1):
            return a
        if op is ops.neg:
            return self.apply(ops.mul, a, self.constant(-1.0))
        if op is ops.where and a in numbers:
            return operands[1] if numbers[a] != 0 else b
        if op is ops.pow and numbers.get(b) in (1, 2, 3, 4):
            lower = self.one if b == self.one else self.apply(op, a, self.constant(numbers[b] - 1))
            return self.apply(ops.mul, lower, a)
        if op in (ops.add, ops.mul):  # a constant goes last; otherwise a·b is b·a
            a, b = operands = tuple(sorted(operands, key=lambda x: (x in numbers, x)))
        if op in (ops.mul, ops.div) and b == self.one:
            return a
        if op is ops.mul and b in numbers and self.ops[a] is ops.mul:
            x, c = self.operands[a]
            if c in numbers and not {0.5, 1, 2}.isdisjoint((abs(numbers[b]), abs(numbers[c]))):
                return self.apply(op, x, self.constant(numbers[b] * numbers[c]))
        shortcut = self._shortcut(op, a, b)
        return self._intern((op, operands), op, operands) if shortcut is None else shortcut

    def _shortcut(self, op: Any, a: int, b: int) -> int | None:
        """The same numbers in fewer passes and exponentials; tape.py has the formulas."""
        if op is ops.sigmoid:
            bare = self._negated(a)
            return self.apply(SIGMOID, a, self.apply(TAIL, a if bare is None else bare))
        if op is ops.tanh:
            return self.apply(TANH, a, self.apply(GROWTH, a))
        if op is ops.sech2:
            return self.apply(TIMES_SECH2, self.one, self.apply(GROWTH, a))
        for x, y in ((a, b), (b, a)) if op is ops.mul and b not in self.numbers else ():
            kind, inner = self.ops[y], self.operands[y]
            if kind is ops.sign:
                return self.apply(TIMES_SIGN, x, *inner)
            if kind in (TIMES_SIGMOID_SLOPE, TIMES_SECH2) and inner[0] == self.one:
                return self.apply(kind, x, inner[1])
            if kind is SIGMOID is self.ops[x] and self.operands[x][0] == self._negated(inner[0]):
                return self.apply(TIMES_SIGMOID_SLOPE, self.one, inner[1])
        return None

    def _negated(self, step: int) -> int | None:
        """The step of which this one is the negative, if it is written so."""
        is_negation = self.ops[step] is ops.mul and self.numbers.get(self.operands[step][1]) == -1
        return self.operands[step][0] if is_negation else None

    def uses(self, roots: Sequence[int]) -> list[int]:
        """How often `roots`, and the steps that they need, read each step."""
        counts = [0] * len(self.ops)
        for root in roots:
            counts[root] += 1
        for step in reversed(range(len(counts))):
            if counts[step]:
                for operand in self.operands[step]:
                    counts[operand] += 1
        return counts
