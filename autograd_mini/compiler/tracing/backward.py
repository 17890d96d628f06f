"""The weights' gradients, as additions for a tape to make.

The engine's own backward pass gives the gradient at each dot, lookup or lone weight. A dot then
adds to a whole row of weights at once, which spares a term for each use of each weight.
"""

from functools import cache
from typing import Any, NamedTuple

from ...engine import ops
from ...engine.derivatives.gradients import Term, pull_back, total
from ...engine.slots import operands_of
from ...engine.value import Value
from ..steps import ADD_AT, ADD_ONE, ADD_ROW, Ids, Kind
from .graph import Graph
from .lookups import COLUMN, ELEMENT


class _Addition(NamedTuple):
    kind: Kind
    target: int
    upstream: Any  # a Value or a float
    factor: Any  # the same; or a step, if it is in the graph already; or a list, for a vector


def additions(graph: Graph, loss: Any) -> Ids:
    """The steps that add d(loss)/d(weight) to each weight's gradient. `loss` is in the graph."""
    steps, nodes = graph.steps, [x for x in graph if x.op is not None and x not in graph.externals]

    @cache
    def has_weights(vector: int) -> bool:
        return any(map(graph.weights.__contains__, steps[vector].operands))

    def reads_weights(node: Value) -> bool:
        return any(map(has_weights, steps[graph[node]].operands[node.op is ELEMENT :]))

    lookups = [node for node in nodes if node.op is ELEMENT]
    bulk = [node for node in nodes if node.op in (ops.dot, ELEMENT) and reads_weights(node)]
    others = (node for node in nodes if node.op not in (ops.dot, COLUMN))
    read_singly = [loss, *(x for node in others for x in operands_of(node))]
    lone = dict.fromkeys(x for x in read_singly if graph.get(x, 0) in graph.weights)
    terms = pull_back(loss, [*lone, *bulk], given=[*lookups, *graph.externals])

    gated = _Gated()
    found = [
        _Addition(ADD_ONE, graph[weight], gated(term, term.upstream), gated(term, term.slope))
        for weight in lone
        for term in terms[weight]
        if not term.from_dot
    ]
    for node in (node for node in bulk if terms[node]):
        whole = total(terms[node])
        upstream, (a, b) = gated(whole, whole.upstream), steps[graph[node]].operands
        if node.op is ELEMENT:
            found.append(_Addition(ADD_AT, b, upstream, a))
            continue
        for side, (row, other) in enumerate([(a, b), (b, a)]):
            if has_weights(row):
                slopes = ops.halves(operands_of(node))[1 - side] if whole.gate is not None else ()
                found.append(
                    _Addition(ADD_ROW, row, upstream, [gated(whole, x) for x in slopes] or other)
                )
    return _add_all(graph, found)


class _Gated(dict[tuple[Any, int], tuple[Any, Any]]):
    """x, or 0 if `where` chose another branch. One node for each x, so that layers stay layers."""

    def __call__(self, term: Term, x: Any) -> Any:
        if term.gate is None:
            return x
        if (term.gate, id(x)) not in self:
            self[term.gate, id(x)] = ops.where(term.gate, x, 0.0), x  # x is kept, for its id's sake
        return self[term.gate, id(x)][0]


def _add_all(graph: Graph, found: list[_Addition]) -> Ids:
    factors = [x.factor if type(x.factor) is list else [x.factor] for x in found]
    graph.add([x.upstream for x in found] + [x for f in factors for x in f if type(x) is not int])

    def step_of(factor: Any) -> int:
        if type(factor) is list:
            return graph.steps.vector(map(graph.__getitem__, factor))
        return factor if type(factor) is int else graph[factor]

    return tuple(
        graph.steps.new(kind, (target, graph[upstream], step_of(factor)))
        for kind, target, upstream, factor in found
    )
