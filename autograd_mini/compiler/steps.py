"""Steps: a graph as numbered records, on which the passes work."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from ..engine import ops
from ..engine.op import Op

Ids = tuple[int, ...]


def pick(table: Any, keys: Sequence[Any]) -> tuple[Any, ...]:
    """`table[key]` for each of one or more keys, in half the time of a loop."""
    return itemgetter(*keys)(table) if len(keys) > 1 else (table[keys[0]],)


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
BIN = Kind("bin")  # (place, positions, addends, length): the sum of the addends for that place
# Additions to the weights' gradients.
ADD_ONE = Kind("add one")  # (weight, upstream, slope)
ADD_ROW = Kind("add row")  # (vector of weights, upstream, vector of slopes)
ADD_AT = Kind("add at")  # (vector of weights, upstream, position)


class Step(NamedTuple):
    op: Op | Kind
    operands: Ids = ()


Improver = Callable[[int], Step | None]
_CONSTANT = Step(CONSTANT)
_new = tuple.__new__  # Step(op, operands), in half the time


class Steps(list[Step]):
    """A table of steps. A step's id is its place here."""

    def __init__(self) -> None:
        self.varies: list[bool] = []  # with the inputs, and so from row to row of a batch
        self.numbers: dict[int, float] = {}  # of the constants
        self.order: list[int] = []  # the steps that are not leaves, each after its operands
        self.first_factor: dict[int, int] = {}  # by which each activation's slope was multiplied
        self._constants: dict[float | str, int] = {}
        self._known: dict[tuple[Op | Kind, Ids], int] = {}
        self.one = self.constant(1.0)

    def leaves(self, kind: Kind, count: int) -> range:
        self += [Step(kind)] * count
        self.varies += [kind is INPUT] * count
        return range(len(self) - count, len(self))

    def constant(self, number: float) -> int:
        key = number if number and number == number else number.hex()  # -0.0 is not 0.0
        step = self._constants.setdefault(key, len(self))
        if step == len(self):
            self.append(_CONSTANT)
            self.varies.append(False)
            self.numbers[step] = number
        return step

    def shared(self, op: Op | Kind, operands: Ids) -> int:
        """The step for `op(*operands)`, made only once."""
        record, new, varies = _new(Step, (op, operands)), len(self), self.varies
        if (step := self._known.setdefault(record, new)) == new:
            self.append(record)
            self.order.append(step)
            if len(operands) > 2:
                varies.append(True in pick(varies, operands))
            else:
                varies.append(varies[operands[0]] or varies[operands[-1]])
        return step

    def vector(self, items: Iterable[int]) -> int:
        return self.shared(VECTOR, tuple(items))

    def columns(self, group: Sequence[int]) -> Iterator[Ids]:
        """The first operand of each step in `group`, then the second, and so on."""
        return zip(*[step.operands for step in pick(self, group)])

    def uses(self, roots: Iterable[int]) -> list[int]:
        """How often `roots`, and the steps that they need, read each step."""
        counts = [0] * len(self)
        for root in roots:
            counts[root] += 1
        for step in filter(counts.__getitem__, reversed(self.order)):
            for operand in self[step].operands:
                counts[operand] += 1
        return counts

    def used(self, uses: list[int]) -> list[int]:
        """The steps with any uses, in order."""
        return list(filter(uses.__getitem__, self.order))

    def record(self, step: int) -> Step:
        """What another step must be, to have this one's value."""
        return self[step] if self[step].operands else Step(ops.pos, (step,))

    def rewrite(self, live: list[int], chosen: Container[int], better: Improver) -> None:
        """Keep only `live`. Each `chosen` one becomes `better(step)`, unless that is None.

        A step keeps its id and its value, so those that read it need no change.
        """
        self.order, self._known = [], {}  # `better` must share nothing that comes later
        for step in live:
            if step in chosen:
                self[step] = better(step) or self[step]
            elif self[step].op is VECTOR:
                self._known[self[step]] = step
            self.order.append(step)
