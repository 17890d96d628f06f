"""Making a step: constants are folded, equal steps are shared, and shortcuts are taken.

No rule here may hide a NaN or an overflow, as 0·x → 0 and (2·x)·0.5 → x would.
"""

from ..engine import ops
from ..engine.op import Op
from ..engine.reals import ieee
from .formulas import GROWTH, SIGMOID, TAIL, TANH, TIMES_SECH2, TIMES_SIGMOID_SLOPE, TIMES_SIGN
from .steps import Kind, Steps, pick

_SLOPES = {ops.sign, TIMES_SIGMOID_SLOPE, TIMES_SECH2, SIGMOID}


def apply(steps: Steps, op: Op | Kind, *operands: int) -> int:
    """The simplest step for `op(*operands)`."""
    numbers, a, b = steps.numbers, operands[0], operands[-1]
    if a in numbers and b in numbers and isinstance(op, Op) and numbers.keys() >= set(operands):
        return steps.constant(ieee(op.forward, pick(numbers, operands)))
    if op is ops.mul or op is ops.add:
        # A constant goes last. Otherwise the younger does, so that a·b and b·a are one step.
        if a in numbers or (b < a and b not in numbers):
            a, b = b, a
        return _product(steps, a, b) if op is ops.mul else steps.shared(op, (a, b))
    if op in (ops.pos, ops.stop) or (op is ops.sum and len(operands) == 1):
        return a
    if op is ops.div and b == steps.one:
        return a
    if op is ops.div and b not in numbers and (positive := _negated(steps, a)):
        return apply(steps, op, positive, apply(steps, ops.neg, b))  # many may share that −b
    if op is ops.neg:
        return _product(steps, a, steps.constant(-1.0))
    if op is ops.where and a in numbers:
        return operands[1] if numbers[a] != 0 else b
    if op is ops.pow and numbers.get(b) in (1, 2, 3, 4):
        power = a
        for _ in range(int(numbers[b]) - 1):
            power = apply(steps, ops.mul, power, a)
        return power
    shortcut = _activation(steps, op, a)
    return steps.shared(op, operands) if shortcut is None else shortcut


def _product(steps: Steps, a: int, b: int) -> int:
    numbers = steps.numbers
    if b == steps.one:
        return a
    op, inner = steps[a]
    if b not in numbers:
        has_slope = op in _SLOPES or steps[b].op in _SLOPES
        fused = has_slope and (_times_slope(steps, a, b) or _times_slope(steps, b, a))
        return fused or steps.shared(ops.mul, (a, b))
    if op is ops.mul and inner[1] in numbers and -1 in (numbers[b], numbers[inner[1]]):
        return _product(steps, inner[0], steps.constant(numbers[b] * numbers[inner[1]]))
    return steps.shared(ops.mul, (a, b))


def _activation(steps: Steps, op: Op | Kind, x: int) -> int | None:
    """An activation by way of the one exp that also gives its slope."""
    if op is ops.sigmoid:
        return steps.shared(SIGMOID, (x, steps.shared(TAIL, (_negated(steps, x) or x,))))
    if op is ops.tanh:
        return steps.shared(TANH, (x, steps.shared(GROWTH, (x,))))
    if op is ops.sech2:
        return steps.shared(TIMES_SECH2, (steps.one, steps.shared(GROWTH, (x,))))
    return None


def _times_slope(steps: Steps, x: int, slope: int) -> int | None:
    """x times an activation's slope, in one pass."""
    op, inner = steps[slope]
    if op is ops.sign:
        return steps.shared(TIMES_SIGN, (x, *inner))
    is_slope = op in (TIMES_SIGMOID_SLOPE, TIMES_SECH2) and inner[0] == steps.one
    if is_slope and steps.first_factor.setdefault(slope, x) == x:  # others share one computed slope
        return steps.shared(op, (x, inner[1]))
    if op is SIGMOID is steps[x].op and steps[x].operands[0] == _negated(steps, inner[0]):
        return steps.shared(TIMES_SIGMOID_SLOPE, (steps.one, inner[1]))  # σ(z)·σ(−z)
    return None


def _negated(steps: Steps, step: int) -> int | None:
    """The step of which this one is the negative, if it is written so."""
    op, operands = steps[step]
    return operands[0] if op is ops.mul and steps.numbers.get(operands[1]) == -1 else None
