"""`Recording`: one call of a function on Values."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from operator import is_
from typing import Any

import numpy as np

from ...engine import ops
from ...engine.arrays import array
from ...engine.derivatives.nests import Block, Layout, builder, flatten_values
from ...engine.graph import topological_order
from ...engine.slots import birth_of, number_of
from ...engine.value import Value, sort
from ..layouts import Example, flatten, items_of, labelled
from ..program import Program
from ..staleness.snapshot import Snapshot
from ..steps import Ids
from .backward import additions
from .fingerprint import Fingerprint, fingerprint
from .graph import Graph
from .preconditions import preconditions
from .tracer import TraceError, Tracer


class Recording:
    def __init__(
        self,
        f: Callable[..., Any],
        examples: Sequence[Example],
        tracer: Tracer,
        before: Snapshot,
        weights: Sequence[Value] = (),
    ) -> None:
        """Trace `f`, or raise TraceError. `before` is what it could reach, before any call."""
        self.tracer, self.weights = tracer, weights
        tracer.reserve(sum(example.numbers.size for example in examples))
        tables = [array(example.numbers) for example in examples]
        self._inputs = [table.tolist() for table in tables]
        tracer.inputs.update(*self._inputs)
        if weights:  # then the inputs are rows of a data set
            tracer.data = tracer.inputs
        try:
            self.result, self.outputs = tracer.observe(partial(self._call, f, examples, tables))
            effect = before.side_effect()
        except TraceError as error:
            before.take_out(self._is_traced)
            if not before.holds():  # as between a push and a pop
                left = f"The trace stopped halfway, and has left {before.stale_path()} changed"
                raise TraceError(f"{error}\n{left}") from error
            raise
        finally:
            before.take_out(self._is_traced)
        if effect:
            raise TraceError(effect)
        if line := tracer.lookups.written_view():
            raise TraceError(
                f"it looks up a row, and then writes to that row or to its table:\n{line}\n"
                "Write np.take(table, i, axis=0), which makes a copy"
            )
        self._nodes = self._made_for([*self.outputs, *tracer.guards, *tracer.risky])
        conditions = preconditions(tracer, self._nodes, before.dependencies.words)
        self._nodes += self._made_for(conditions, self._nodes) if conditions else []
        tracer.guards += conditions
        # Why this very input must run eagerly, if it must
        self.unmet = next((text for x, text in conditions.items() if not number_of(x)), "")

    def _call(
        self, f: Callable[..., Any], examples: Sequence[Example], tables: list[Any]
    ) -> tuple[Layout, list[Any]]:
        arguments = [builder(x.layout, self._argument)(t) for x, t in zip(examples, tables)]
        layout, items = flatten(arguments, flags_are_static=True)
        result, outputs = flatten(f(*arguments))
        new_layout, new_items = flatten(arguments, flags_are_static=True)
        if new_layout != layout or not all(map(is_, items_of(new_items), items_of(items))):
            raise TraceError(
                "it changes a list, dict or table among its arguments, which a tape would not. "
                "Return a new one instead"
            )
        return result, items_of(outputs)

    def _argument(self, block: Block, part: Any) -> Any:
        values = np.ndarray.copy(part).reshape(block.shape)  # the same Values, in a new array
        values.flags.writeable = False
        dtype = np.dtype(block.type)
        if dtype.kind in "iu":
            kind = np.dtype(object) if block.type is int else dtype
            self.tracer.integers.update(dict.fromkeys(values.flat, kind))
        if dtype.kind == "f" and dtype.itemsize < 8:
            self.tracer.epsilon = max(self.tracer.epsilon, float(np.finfo(dtype).eps))
        argument = values[()] if type(block.type) is type else values
        if dtype.kind == "b":
            argument = ops.ne(argument, 0.0)
            getattr(argument, "nodes", values).flags.writeable = False
        return labelled(block, argument)

    def _is_traced(self, item: Any) -> bool:
        """Whether `item` holds a Value that was computed from this trace's inputs."""
        values = [x for x in flatten_values(item, "item")[0] if type(x) is Value]
        return not self.tracer.inputs.isdisjoint(topological_order(*values))

    def _made_for(self, roots: Iterable[Any], known: Iterable[Value] = ()) -> list[Value]:
        """The inner nodes that the trace has made for `roots`, in order."""
        nodes = sort((x for x in roots if type(x) is not float), known)
        return [node for node in nodes if birth_of(node) > self.tracer.start]

    @cached_property
    def fingerprint(self) -> Fingerprint:
        leaves, roots = [*self._tables(), self.weights], [self.outputs, self.tracer.guards]
        return fingerprint(self.tracer.start, leaves, self._nodes, roots)

    def _tables(self) -> list[list[Value]]:
        """The inputs: from X, from Y, and from random generators."""
        x, y, *_ = *self._inputs, list[Value]()
        return [x, y, [u for numbers in self.tracer.noise.values() for u in numbers]]

    def program(self, externals: Sequence[Value] = ()) -> tuple[Program, list[Value]]:
        """The program, and its externals, which start with those given.

        With weights, the one output is a loss, and the program also finds its gradient.
        """
        graph = Graph(self.tracer.start, self._tables(), self.weights, externals)

        def number_the_steps() -> tuple[Ids, Ids, Ids]:
            graph.include_in_order(self._nodes)
            outputs = graph.add(self.outputs)
            gradient = additions(graph, self.weights, self.outputs[0]) if self.weights else ()
            guards: Ids = ()
            while len(guards) < len(self.tracer.guards):
                guards = graph.add(self.tracer.guards[:])
            return outputs, tuple(dict.fromkeys(guards)), gradient

        # A primitive's formulas are the user's code, and run now. The limit was on the trace alone.
        self.tracer.max_nodes *= 10
        outputs, guards, gradient = self.tracer.observe(number_the_steps)
        steps, others = graph.steps, tuple(graph.externals.values())
        program = Program(steps, graph.inputs, graph.weights, others, outputs, guards, gradient)
        return program, list(graph.externals)

    def check_externals(self, externals: Iterable[Value]) -> None:
        behind = topological_order(*(x for x in externals if x.op))
        if behind and not set(behind).isdisjoint(self.weights):
            raise TraceError(
                "it uses a Value that was computed from the weights before training. Compute it "
                "inside the loss, or detach() it"
            )
