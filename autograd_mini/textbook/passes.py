"""One observation's forward and backward pass through any MLP, read off the engine's graph."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..engine import vectors
from ..engine.arrays import floats, pack, scalar, vector
from ..engine.derivatives.forward import push_forward
from ..engine.graph import adjoints
from ..engine.reals import Floats, show, to_float
from ..engine.value import Value
from ..nn.layers import MLP, Activation, Linear
from ..nn.losses import cross_entropy, distribution
from .conventions import (
    Convention,
    common_convention,
    sigmoid_softmax_convention,
    squared_error_convention,
)
from .networks import SigmoidSoftmaxNetwork, SquaredErrorNetwork, TextbookNetwork

Loss = Callable[[Any, Any], Any]
Weights = list[tuple[Floats, Floats | None]]  # each layer's matrix and biases


class LayerPass(NamedTuple):
    """One layer's numbers, in the convention's signs. A matrix has a row for each unit."""

    input: Floats
    weight: Floats
    bias: Floats | None
    net: Floats
    output: Floats
    slope: Floats  # g′(net)
    upstream: Floats  # the error term, before that slope multiplies it
    error: Floats
    d_weight: Floats
    d_bias: Floats | None


@dataclass(frozen=True)
class Pass:
    """The numbers of one forward and backward pass."""

    t: Floats
    objective: float
    layers: list[LayerPass]


class Model:
    """An MLP, with its loss and the convention that it is written in."""

    def __init__(self, net: MLP, loss: Loss | None) -> None:
        if not isinstance(net, MLP):
            raise TypeError(f"net must be an nn.MLP or a textbook network, not {show(net)}")
        if loss is not None and not callable(loss):
            raise TypeError(f"loss must be a function such as nn.mse_loss, not {show(loss)}")
        shapes = [layer.weight.shape[::-1] for layer in net.layers if isinstance(layer, Linear)]
        if len(shapes) != len(net.layers) or shapes != list(pairwise(net.sizes)):
            raise ValueError(
                f"the layers of {net} have been changed, and no longer have those sizes: make an "
                "MLP of the new sizes, or use ag.draw or ag.walkthrough on its loss"
            )
        self.net, self.loss, depth = net, loss, len(net.layers)
        self.is_squared_error = loss is None and isinstance(net, SquaredErrorNetwork)
        is_textbook_softmax = loss is None and isinstance(net, SigmoidSoftmaxNetwork)
        self.is_softmax = is_textbook_softmax or (
            loss is cross_entropy and not any(net.layers[-1].activations)
        )
        self.convention: Convention = (
            squared_error_convention(depth) if self.is_squared_error
            else sigmoid_softmax_convention(depth) if is_textbook_softmax
            else common_convention(depth, self.is_softmax)
        )  # fmt: skip

    def weights(self) -> Weights:
        return [(floats(layer.weight, "weight"), _bias_of(layer)) for layer in self.net.layers]

    def with_weights(self, weights: Weights) -> Model:
        """The same model on a copy of the network, with each layer's weight and bias replaced."""
        net = copy.deepcopy(self.net)
        _write(net, weights)
        return Model(net, self.loss)

    def run_with(self, weights: Weights, x: Any, t: Any) -> Pass:
        """A pass at other weights. They go into the network for a moment, as a loss may read it."""
        own = self.weights()
        try:
            _write(self.net, weights)
            return self.run(x, t)
        finally:
            _write(self.net, own)

    def loss_of(self, outputs: Any, t: Any) -> Value:
        if self.loss is not None:
            total = scalar(self.loss(outputs, t), "the loss")
        elif isinstance(self.net, TextbookNetwork):
            total = self.net._loss(outputs, t)
        else:
            raise TypeError("this network has no loss of its own: pass one, as in loss=nn.mse_loss")
        if not isinstance(total, Value):
            raise TypeError("the loss is a plain number, with no gradient: did it use .data?")
        return total

    def units(self, x: Any) -> list[tuple[list[Value], list[Value]]]:
        """Each layer's net inputs and outputs."""
        units = list(self.net.units(floats(vector(x, "x"), "x")))
        through_layers, own = floats(units[-1][1], "outputs"), floats(self.net(x), "outputs")
        if not np.array_equal(through_layers, own.ravel(), equal_nan=True):
            raise ValueError(
                "this network's forward() does more than run its layers, so the figure would be "
                "wrong: use ag.draw or ag.walkthrough on its loss"
            )
        return units

    def forward(self, x: Any) -> list[tuple[Floats, Floats]]:
        """Each layer's net inputs and outputs as numbers. A softmax's output is p."""
        return self._numbers(self.units(x))

    def _numbers(self, units: list[tuple[list[Value], list[Value]]]) -> list[tuple[Floats, Floats]]:
        numbers = [(floats(nets, "nets"), floats(outputs, "outputs")) for nets, outputs in units]
        if self.is_softmax:
            logits, _ = numbers[-1]
            numbers[-1] = logits, vectors.softmax(logits)
        return numbers

    def run(self, x: Any, t: Any) -> Pass:
        """Both passes. It writes no `grad`."""
        units, signs = self.units(x), self.convention
        loss = self.loss_of(pack(units[-1][1]), t)
        if self.loss is None and isinstance(self.net, TextbookNetwork):
            self.net.require_textbook_loss(x, t, loss)
        grads = adjoints(loss)

        def read(nodes: Any, sign: int) -> Floats:
            return sign * np.reshape([grads.get(x, 0.0) for x in np.ravel(nodes)], np.shape(nodes))

        layers, below = [], floats(vector(x, "x"), "x")
        each = zip(self.net.layers, units, self._numbers(units))
        for layer, (nets, outputs), (net, output) in each:
            slopes = [value_and_slope(g, x_j.data)[1] for g, x_j in zip(layer.activations, nets)]
            layers.append(
                LayerPass(
                    input=below,
                    weight=floats(layer.weight, "weight"),
                    bias=_bias_of(layer),
                    net=net,
                    output=output,
                    slope=np.array(slopes),
                    upstream=read(pack(outputs), signs.error_sign),
                    error=read(pack(nets), signs.error_sign),
                    d_weight=read(layer.weight, signs.objective_sign),
                    d_bias=None if layer.bias is None else read(layer.bias, signs.objective_sign),
                )
            )
            below = output
        is_class = self.is_softmax or self.loss is cross_entropy
        target = distribution(t, len(below)) if is_class else np.ravel(t)
        return Pass(floats(target, "t"), signs.objective_sign * loss.data, layers)

    def updated_weights(self, before: Pass, lr: float) -> Weights:
        """Each layer's weight and bias after one step of gradient descent on the loss."""
        rate = self.convention.objective_sign * lr
        moved: Weights = []
        for layer in before.layers:
            bias, d_bias = layer.bias, layer.d_bias
            new_bias = None if bias is None or d_bias is None else bias - rate * d_bias
            moved.append((layer.weight - rate * layer.d_weight, new_bias))
        return moved


def _bias_of(layer: Linear) -> Floats | None:
    return None if layer.bias is None else floats(layer.bias, "bias")


def _write(net: MLP, weights: Weights) -> None:
    for layer, (weight, bias) in zip(net.layers, weights, strict=True):
        layer.weight.data = weight
        if layer.bias is not None and bias is not None:
            layer.bias.data = bias


def value_and_slope(g: Activation, x: float) -> tuple[float, float]:
    """g(x) and g′(x), by the engine."""
    if g is None:
        return x, 1.0
    leaf = Value(x)
    if not isinstance(y := scalar(g(leaf), "a unit's output"), Value):
        return y, 0.0
    return y.data, y.slopes[0] if y.op is g else push_forward([y], [leaf], [1.0])[0]


def learning_rate(lr: Any) -> float | None:
    """`lr` as a positive float, or None for no update."""
    if lr is None:
        return None
    if not 0 < (rate := to_float(lr, "lr")) < np.inf:
        raise ValueError(f"lr must be a positive number, or None for no update, not {rate}")
    return rate
