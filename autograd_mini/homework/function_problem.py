"""The sheet of a function of scalars: its numbers, its key, and its calculation by hand."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.arrays import floats, vector
from ..engine.graph import adjoints
from ..engine.op import Op
from ..engine.reals import ieee
from ..engine.value import Value
from ..viz.common.formula import plain
from ..viz.common.neurons import SQUASHING
from ..viz.drawings.figure import activation_name
from .attempt import Attempt, Slip
from .content import Content
from .function_content import chain_rule, function_content, node_definition
from .function_graph import FunctionGraph
from .interval import Interval, stacked
from .problem import FROM_OUTPUT, SATURATED, Numbers, out_of_range
from .slips import Edge, graph_slips, more_graph_slips

_CHOOSING = ops.maximum, ops.minimum, ops.max, ops.min
_INPUTS = (-4, -3, -2.5, -2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5)


class FunctionProblem:
    def __init__(self, f: Callable[..., Any]) -> None:
        kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
        every = inspect.signature(f).parameters.values()
        self.parameters = [p.name for p in every if p.kind in kinds and p.default is p.empty]
        if not self.parameters:
            raise TypeError("the function must name its inputs, as in lambda a, b: a * b + a")
        self.choices: list[Sequence[float]] = [_INPUTS] * len(self.parameters)
        self.gradients = [f"d_{name}" for name in self.parameters]
        self._graph_at = lru_cache(4)(partial(FunctionGraph, f, self.parameters))

    def _graph(self, given: Numbers) -> FunctionGraph:
        return self._graph_at(tuple(given.values()))

    def given(self, drawn: Sequence[float]) -> Numbers:
        return dict(zip(self.parameters, map(float, drawn)))

    def at(self, x: Any) -> Numbers:
        """The inputs, from a list in their order or from a dict."""
        if hasattr(x, "keys") and set(x.keys()) == set(self.parameters):  # a Series, too
            x = [x[name] for name in self.parameters]
        if isinstance(x, Mapping) or len(numbers := vector(x, "x")) != len(self.parameters):
            raise ValueError(f"x must give a number for each of {', '.join(self.parameters)}")
        return self.given(floats(numbers, "x").tolist())

    def key(self, given: Numbers) -> Numbers:
        graph = self._graph(given)
        grads = adjoints(graph.order[-1])
        key = {graph.name[node]: node.data for node in graph.inner}
        key |= {f"d_{graph.name[node]}": grads.get(node, 0.0) for node in graph.unknown}
        if len(key | given) < len(given) + len(graph.inner) + len(graph.unknown):
            raise ValueError("two of this function's answers have one name: rename its parameters")
        return key

    def parts(self, given: Numbers) -> dict[str, str]:
        graph = self._graph(given)
        parts = {graph.name[node]: "forward" for node in graph.inner}
        return parts | {
            f"d_{graph.name[x]}": "errors" if x.op else "gradients" for x in graph.unknown
        }

    def slips_to_separate(self, given: Numbers) -> list[Slip]:
        return list(graph_slips(self._graph(given).order))

    def slips(self, given: Numbers) -> list[Slip]:
        return [*self.slips_to_separate(given), *more_graph_slips(self._graph(given).order)]

    def penalty(self, given: Numbers, answers: Numbers) -> float:
        inner = self._graph(given).inner
        slopes = [node.slopes[0] for node in inner if node.op in SQUASHING]
        ties = sum(node.op in _CHOOSING and max(node.slopes) == 0.5 for node in inner)
        in_answers = out_of_range(list(answers.values()), 0.02, 200)
        return in_answers + out_of_range(slopes, SATURATED, 200) + ties

    @np.errstate(all="ignore")
    def work(self, given: Numbers, attempt: Attempt) -> dict[str, Interval]:
        graph = self._graph(given)
        edges = attempt.forward(partial(_forward, graph, attempt))
        grads = {graph.order[-1]: attempt.step("seed", Interval(np.float64(1), 0.0))}
        for x in graph.unknown:
            shares = []
            for node, position in graph.edges[x]:
                edge = edges[node, position]
                local = attempt.rounded(attempt.step("local", edge.local, edge))
                shares.append(attempt.rounded(attempt.step("share", grads[node] * local, edge)))
            total = stacked(shares)
            if shares:  # an input may go unused
                total = attempt.step("shares", total, graph.place[x])
            grads[x] = attempt.write(f"d_{graph.name[x]}", total.sum())
        return attempt.expected

    def rule(self, given: Numbers, name: str) -> str:
        graph = self._graph(given)
        rules = {graph.name[node]: plain(node_definition(graph, node)) for node in graph.inner}
        rules |= {f"d_{graph.name[x]}": plain(chain_rule(graph, x)) for x in graph.unknown}
        return rules[name]

    def content(self, given: Numbers, asks_update: bool) -> Content:
        return function_content(self._graph(given))


def _forward(graph: FunctionGraph, attempt: Attempt) -> dict[tuple[Value, int], Edge]:
    """Write down each node's value, and return each edge with its local slope."""
    values = {x: attempt.step("givens", attempt.given(x.data)) for x in graph.inputs}
    operands = {}
    for node in graph.inner:
        each = [Interval(x, 0.0) if type(x) is float else values[x] for x in node.operands]
        operands[node] = stacked(each)
        result = operands[node].apply(partial(_value, node.op))
        result.error += attempt.rounding * len(each) * (len(each) > 2)  # for each of its terms
        result = attempt.step("logarithm", result) if node.op is ops.log else result
        values[node] = attempt.write(graph.name[node], result)
    return {
        (node, i): _edge(node, i, graph.place[node], operands[node], values[node], attempt)
        for into in graph.edges.values()
        for node, i in into
    }


def _value(op: Any, xs: tuple[float, ...]) -> float:
    return ieee(op.forward, xs)


@lru_cache(1024)
def _slope(op: Op, position: int, xs: tuple[float, ...]) -> float:
    slope: float = op(*map(Value, xs)).slopes[position]
    return slope


def _edge(
    node: Value, position: int, place: int, operands: Interval, result: Interval, attempt: Attempt
) -> Edge:
    slope = partial(_slope, node.op, position)
    local = operands.apply(slope)
    local.error *= 2  # a slope such as −a / b² takes a student more than one step
    if rule := len(node.operands) == 1 and FROM_OUTPUT.get(activation_name(node.op)):
        local = attempt.either(result.elementwise(rule), local)
    elif (name := str(node.op)) in ("exp", "sqrt"):
        local = attempt.either(
            result if name == "exp" else result.elementwise(lambda y: 0.5 / y), local
        )

    def slope_at_output() -> Interval:
        others = [operands[i] for i in range(1, len(node.operands))]
        return stacked([result, *others]).apply(slope)

    def short_form_at_input() -> Interval:
        return operands[0].elementwise(rule) if rule else local

    return Edge(place, position, local, slope_at_output, short_form_at_input)
