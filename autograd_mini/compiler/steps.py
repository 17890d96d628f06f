"""Steps: a graph as numbered records, on which the passes work."""

from collections.abc import Iterable
from typing import NamedTuple

from ..engine.op import Op

Ids = tuple[int, ...]


class Kind:
    """What a step does, where no row of the op table says it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


# Leaves. An external is a Value from before the trace, such as a weight.
CONSTANT, INPUT, EXTERNAL = Kind("constant"), Kind("input"), Kind("external")
# A list of steps. The operands of a dot are two of these, so a layer lists its input only once.
VECTOR = Kind("vector")
LAYER = Kind("layer")  # (row, vector): a dot, as one row of a matrix product
LOOKUP = Kind("lookup")  # (position, vector): one element
UNFOLDED = Kind("unfolded")  # (result, *operands): an op, written out in simpler ones
# Additions to the weights' gradients.
ADD_ONE = Kind("add one")  # (weight, upstream, slope)
ADD_ROW = Kind("add row")  # (vector of weights, upstream, vector of slopes)
ADD_AT = Kind("add at")  # (vector of weights, upstream, position)


class Step(NamedTuple):
    op: Op | Kind
    operands: Ids = ()


class Steps(list[Step]):
    """A table that only grows. A step's id is its place here, which is after its operands'."""

    def __init__(self) -> None:
        self.varies: list[bool] = []  # with the inputs, and so from row to row of a batch
        self.numbers: dict[int, float] = {}  # of the constants
        self._known: dict[object, int] = {}
        self.one = self.constant(1.0)

    def leaves(self, kind: Kind, count: int) -> range:
        self += [Step(kind)] * count
        self.varies += [kind is INPUT] * count
        return range(len(self) - count, len(self))

    def constant(self, number: float) -> int:
        key = number if number and number == number else number.hex()  # -0.0 is not 0.0
        if (step := self._known.get(key)) is None:
            step = self._known[key] = self.leaves(CONSTANT, 1)[0]
            self.numbers[step] = number
        return step

    def new(self, op: Op | Kind, operands: Ids) -> int:
        """A step of its own, even if there is an equal one."""
        self.append(Step(op, operands))
        self.varies.append(True in map(self.varies.__getitem__, operands))
        return len(self) - 1

    def shared(self, op: Op | Kind, operands: Ids) -> int:
        """The step for `op(*operands)`, made only once."""
        step = self._known.setdefault((op, operands), len(self))
        return self.new(op, operands) if step == len(self) else step

    def vector(self, items: Iterable[int]) -> int:
        return self.shared(VECTOR, tuple(items))

    def uses(self, roots: Iterable[int]) -> list[int]:
        """How often `roots`, and the steps that they need, read each step."""
        counts = [0] * len(self)
        for root in roots:
            counts[root] += 1
        for count, (_, operands) in zip(reversed(counts), reversed(self)):
            if count:
                for operand in operands:
                    counts[operand] += 1
        return counts
