"""`Recording`: one call of a function on Values."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...engine import ops
from ...engine.arrays import array
from ...engine.graph import topological_order
from ...engine.reals import Floats
from ...engine.value import Value
from ..program import Program
from ..steps import Ids
from .backward import additions
from .forms import Block, Form, builder, flatten
from .graph import Graph
from .tracer import TraceError, Tracer


class Example(NamedTuple):
    """One argument to trace with."""

    form: Form
    numbers: Floats


class Recording:
    def __init__(
        self,
        f: Callable[..., Any],
        examples: Sequence[Example],
        weights: Sequence[Value] = (),
        may_seed: bool = False,
    ) -> None:
        self.tracer = tracer = Tracer()
        self.weights = weights
        tables = [array(example.numbers) for example in examples]
        self._inputs = [table.tolist() for table in tables]
        with tracer.observing():
            arguments = [builder(e.form, _as_values)(table) for e, table in zip(examples, tables)]
            with tracer.refusing_entropy() if may_seed else nullcontext():
                result = f(*arguments)
            self.result, self.outputs = flatten(result)
        self.draws = tracer.draws()

    @cached_property
    def graph(self) -> Graph:
        tracer = self.tracer
        noise = [x for numbers in tracer.noise.values() for x in numbers]
        x, y, *_ = *self._inputs, list[Value]()
        graph = Graph(tracer.start, [x, y, noise], self.weights)
        with tracer.observing():  # a primitive's forward function is the user's code
            graph.add([*self.outputs, *tracer.guards])
            graph.add(tracer.guards)
        return graph

    def signature(self) -> Hashable:
        """Equal for two recordings that compute the same from their inputs and externals."""
        graph = self.graph
        constants = np.array(list(graph.steps.numbers.values())).tobytes()
        ops_in_order = tuple(node.op for node in graph)
        roots = [tuple(map(graph.__getitem__, x)) for x in (self.outputs, self.tracer.guards)]
        return tuple(graph.steps), ops_in_order, constants, graph.inputs, graph.weights, *roots

    def program(self) -> Program:
        """With weights, the one output is a loss, and the program also finds its gradient."""
        graph, gradient = self.graph, self._additions() if self.weights else ()
        guards = graph.add(self.tracer.guards) if self.tracer.guards else ()
        outputs, externals = tuple(map(graph.__getitem__, self.outputs)), graph.externals.values()
        return Program(
            graph.steps, graph.inputs, graph.weights, tuple(externals), outputs, guards, gradient
        )

    def _additions(self) -> Ids:
        behind = topological_order(*(x for x in self.graph.externals if x.op))
        if behind and not set(behind).isdisjoint(self.weights):
            raise TraceError(
                "cannot compile a loss that uses a Value computed from the weights before "
                "training: compute it inside the loss, or detach() it"
            )
        with self.tracer.observing():
            return additions(self.graph, self.outputs[0])


def _as_values(block: Block, part: Any) -> Any:
    values = np.ndarray.copy(part).reshape(block.shape)[()]  # the same Values, in a new array
    return ops.ne(values, 0.0) if block.kind == "b" else values
