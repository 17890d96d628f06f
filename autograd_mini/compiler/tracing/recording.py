"""`Recording`: one call of a function on Values."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...engine import ops
from ...engine.arrays import array
from ...engine.derivatives.nests import Block, Layout, builder
from ...engine.graph import topological_order
from ...engine.reals import Floats
from ...engine.slots import operands_of
from ...engine.value import Value, sort
from ..program import Program
from ..steps import Ids
from .backward import additions
from .forms import EXACT_BELOW, integers_in, read_result
from .graph import Graph
from .signature import Signature, signature
from .tracer import TraceError, Tracer


class Example(NamedTuple):
    """One argument to trace with."""

    form: Layout
    numbers: Floats


class Recording:
    def __init__(
        self,
        f: Callable[..., Any],
        examples: Sequence[Example],
        weights: Sequence[Value] = (),
        as_ints: bool = False,
    ) -> None:
        self.tracer = tracer = Tracer(as_ints)
        self.weights = weights
        tables = [array(example.numbers) for example in examples]
        self._inputs = [table.tolist() for table in tables]
        if weights:  # then the inputs are rows of a data set
            tracer.data.update(*self._inputs)
        with tracer.observing():
            arguments = [builder(e.form, _as_values)(table) for e, table in zip(examples, tables)]
            self.result, self.outputs = read_result(f(*arguments))
            has_integers = any(integers_in(*example) for example in examples)
            self.divides_huge = has_integers and self._divides_huge()
        tracer.uses_integers |= self.divides_huge
        self.draws = tracer.draws()

    def _divides_huge(self) -> bool:
        """Whether % or // meets an integer that a float has rounded. Asking sets guards."""
        nodes = sort(x for x in self.outputs + self.tracer.guards if type(x) is not float)
        divisions = [x for x in nodes if x.op in (ops.mod, ops.floordiv)]
        return any(abs(operands_of(node)[0]) >= EXACT_BELOW for node in divisions)

    @cached_property
    def signature(self) -> Signature:
        tracer = self.tracer
        return signature(
            tracer.start, [*self._tables(), self.weights], [self.outputs, tracer.guards]
        )

    def _tables(self) -> list[list[Value]]:
        """The inputs: from X, from Y, and from random generators."""
        x, y, *_ = *self._inputs, list[Value]()
        return [x, y, [u for numbers in self.tracer.noise.values() for u in numbers]]

    def program(self, externals: Sequence[Value] = ()) -> tuple[Program, list[Value]]:
        """The program, and its externals, which start with those given.

        With weights, the one output is a loss, and the program also finds its gradient.
        """
        graph = Graph(self.tracer.start, self._tables(), self.weights, externals)
        with self.tracer.observing():  # a primitive's formulas are the user's code, and run now
            outputs = graph.add(self.outputs)
            gradient = additions(graph, self.weights, self.outputs[0]) if self.weights else ()
            guards: Ids = ()
            while len(guards) < len(self.tracer.guards):
                guards = graph.add(self.tracer.guards[:])
        steps, others = graph.steps, tuple(graph.externals.values())
        guards = tuple(dict.fromkeys(guards))
        program = Program(steps, graph.inputs, graph.weights, others, outputs, guards, gradient)
        return program, list(graph.externals)

    def check_externals(self, externals: Iterable[Value]) -> None:
        behind = topological_order(*(x for x in externals if x.op))
        if behind and not set(behind).isdisjoint(self.weights):
            raise TraceError(
                "cannot compile a loss that uses a Value computed from the weights before "
                "training: compute it inside the loss, or detach() it"
            )


def _as_values(block: Block, part: Any) -> Any:
    values = np.ndarray.copy(part).reshape(block.shape)[()]  # the same Values, in a new array
    return block.labelled(ops.ne(values, 0.0) if block.type is np.bool_ else values)
