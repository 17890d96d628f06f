"""A network's pass and its update, with a node for every number."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...engine import ops, vectors
from ...engine.arrays import pack
from ...engine.derivatives.gradients import gradients
from ...engine.graph import topological_order
from ...engine.value import Value
from ...textbook.passes import LayerPass, Model, Pass
from ..common.numbers import value_of
from ..common.patterns import count_uses
from .live import MOST_WEIGHTS, Guard, NotLive, observed, replay, require_evaluable


@dataclass
class NetworkGraph:
    """In a recording the nodes are constants, and `reason` says why."""

    computed: Pass
    rate: Value
    reason: str = ""
    guards: list[Guard] = field(default_factory=list)
    reused: Collection[Value] = ()  # weights that the loss reads in a second place
    has_live_targets: bool = False
    updated: dict[Value, Value] = field(default_factory=dict)  # each weight that is not frozen

    def new_weights(self, n: int) -> tuple[Any, Any]:
        """Layer n's weights and biases after the update."""
        layer = self.computed.layers[n]
        weight, bias = (
            _each(lambda w: self.updated.get(w, w), x) for x in (layer.weight, layer.bias)
        )
        return weight, bias

    def after(self, model: Model, x: Any, t: Any) -> Pass:
        """The pass at the new weights."""
        if not self.reason:
            copies = replay(_nodes_of(self.computed), self.updated)
            return _mapped(copies.__getitem__, self.computed)
        layers = map(self.new_weights, range(len(self.computed.layers)))
        weights: Any = [[_each(lambda w: w.data, each) for each in layer] for layer in layers]
        return _mapped(Value, model.run_with(weights, x, t))


def network_graph(
    model: Model, x: Any, t: Any, lr: float, frozen: Collection[Value]
) -> NetworkGraph:
    numbers = model.run(x, t)
    try:
        graph = _live_graph(model, numbers, t, Value(lr))
    except NotLive as reason:
        graph = NetworkGraph(_mapped(Value, numbers), Value(lr), str(reason))
    move = ops.sub if model.convention.objective_sign > 0 else ops.add
    for own, layer in zip(model.net.layers, graph.computed.layers):
        groups: list[Any] = [(own.weight, layer.weight, layer.d_weight)]
        groups += [] if own.bias is None else [(own.bias, layer.bias, layer.d_bias)]
        for group in groups:
            for original, weight, gradient in zip(*(each.flat for each in group)):
                if original not in frozen:
                    graph.updated.setdefault(weight, move(weight, graph.rate * gradient))
    return graph


def _each(function: Callable[[Any], Any], items: Any) -> Any:
    """`function` of each item of a list or an array, as a plain array of objects; or None."""
    if items is None:
        return None
    flat = np.ravel(items).tolist() if isinstance(items, np.ndarray) else items
    shape = items.shape if isinstance(items, np.ndarray) else len(items)
    return np.fromiter(map(function, flat), object, len(flat)).reshape(shape)


def _mapped(function: Callable[[Any], Any], computed: Pass) -> Pass:
    layers = [LayerPass._make(_each(function, part) for part in layer) for layer in computed.layers]
    return Pass(_each(function, computed.t), function(computed.objective), layers)


def _nodes_of(computed: Pass) -> list[Any]:
    arrays = [
        computed.t,
        *(part for layer in computed.layers for part in layer if part is not None),
    ]
    return [computed.objective, *(node for each in arrays for node in each.flat)]


def _live_graph(model: Model, numbers: Pass, t: Any, rate: Value) -> NetworkGraph:
    weights = model.net.parameters()
    if len(weights) > MOST_WEIGHTS:
        raise NotLive(f"it has {len(weights):,} weights, and the limit is {MOST_WEIGHTS:,}")
    inputs, targets = ([Value(x) for x in xs] for xs in (numbers.layers[0].input, numbers.t))
    units, _ = observed(lambda: list(model.net.units(inputs)), [])
    outputs = pack(units[-1][1])
    loss, guards = None, list[Guard]()
    if len(targets) == len(outputs):
        given = pack(targets, np.shape(t)) if np.size(t) == len(targets) else pack(targets)
        with suppress(NotLive):  # a user's loss may need plain targets, as to index with
            loss, guards = observed(lambda: model.loss_of(outputs, given), targets)
    has_live_targets = loss is not None
    if loss is None:
        loss, _ = observed(lambda: model.loss_of(outputs, t), [])
    inner = [node for layer in units for nodes in layer for node in nodes]
    require_evaluable(order := topological_order(loss, *inner))

    # The lesson keeps a copy, which stays as it is when the network goes on to learn.
    copies = replay([loss, *inputs, *targets, *weights, *inner, *(guard.test for guard in guards)])
    computed = _both_passes(model, inputs, targets, units, loss, copies.__getitem__)
    if not np.isclose(value_of(computed.objective), numbers.objective, 1e-6, 1e-12, equal_nan=True):
        raise NotLive("the loss gives another number each time that it is called")
    uses = count_uses(order)
    guards = [guard._replace(test=copies[guard.test]) for guard in guards]
    reused = {copies[w] for w in weights if uses[w] > 1}
    return NetworkGraph(computed, rate, "", guards, reused, has_live_targets)


def _both_passes(
    model: Model,
    inputs: list[Value],
    targets: list[Value],
    units: list[tuple[list[Value], list[Value]]],
    loss: Value,
    copy: Callable[[Value], Value],
) -> Pass:
    """`Model.run`, but on the copies of these nodes, and with each gradient as a node."""
    signs, loss = model.convention, copy(loss)

    def slopes(sign: int, nodes: Any) -> Any:
        if nodes is None:
            return None
        found = gradients(loss, list(nodes.flat))
        return _each(lambda slope: sign * slope, list(found)).reshape(nodes.shape)

    layers, below = [], _each(copy, inputs)
    for own, unit in zip(model.net.layers, units):
        weight, bias, net, output = (_each(copy, x) for x in (own.weight, own.bias, *unit))
        layers.append(
            LayerPass(
                input=below,
                weight=weight,
                bias=bias,
                net=net,
                output=output,
                slope=_each(lambda pair: gradients(*pair), list(zip(output, net))),
                upstream=slopes(signs.error_sign, output),
                error=slopes(signs.error_sign, net),
                d_weight=slopes(signs.objective_sign, weight),
                d_bias=slopes(signs.objective_sign, bias),
            )
        )
        below = output
    if model.is_softmax:
        p = vectors.softmax(vectors.shifted(list(layers[-1].net)))  # so that exp cannot overflow
        layers[-1] = layers[-1]._replace(output=_each(lambda x: x, list(p)))
    objective: Any = signs.objective_sign * loss
    return Pass(_each(copy, targets), objective, layers)
