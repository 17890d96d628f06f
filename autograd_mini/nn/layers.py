"""Layers. Each takes one observation and returns an `ag.array`."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.arrays import Array, array, objects, pack, result, scalar, vector
from ..engine.arrays.array import check_size
from ..engine.dots import dots
from ..engine.observer import observer
from ..engine.op import Op
from ..engine.reals import show, to_count, to_float
from ..engine.value import Value
from .calls import reseed_clone
from .module import Module
from .writes import current

Activation = Callable[[Any], Any] | None


class ParameterName(str):
    """The label of a layer's weight, by which drawings tell parameters from inputs."""

    __slots__ = ()


class Linear(Module):
    """A fully connected layer: `activation(weight @ x + bias)`. It returns an `ag.array`.

    Parameters
    ----------
    n_inputs, n_outputs : int
        The widths of the input and of the output.
    bias : bool, default True
        Whether each unit has a bias.
    rng : int or numpy.random.Generator, optional
        The seed for the first weights. They are uniform with variance 1 / n_inputs, and the biases
        with a third of that.
    activation : callable or list, optional
        A function of one Value, such as `ag.tanh`, or a list with one for each unit.

    Attributes
    ----------
    weight : ag.array of shape (n_outputs, n_inputs)
    bias : ag.array of shape (n_outputs,), or None

    Examples
    --------
    >>> layer = ag.nn.Linear(2, 1)
    >>> layer.weight, layer.bias = [[1, 2]], [0.5]
    >>> layer([3, 4])
    ag.array([11.5])
    """

    def __init__(
        self,
        n_inputs: int,
        n_outputs: int,
        bias: bool = True,
        rng: Any = None,
        activation: Any = None,
    ) -> None:
        shape = to_count(n_outputs, "n_outputs"), to_count(n_inputs, "n_inputs")
        check_size(shape[0] * shape[1], f"a layer of {n_inputs:,} × {n_outputs:,} weights")
        self.activations = _per_unit(activation, n_outputs)
        rng, spread = np.random.default_rng(rng), 1 / math.sqrt(n_inputs)
        self.weight = array(rng.uniform(-1, 1, shape) * spread * math.sqrt(3))
        self.bias = array(rng.uniform(-1, 1, n_outputs) * spread) if bias else None
        self.name_nodes("w[{0},{1}]", "b[{0}]", "net[{0}]", "out[{0}]")

    def _attributes(self) -> dict[str, Any]:
        """As in PyTorch, a missing bias is not stored. An activation is, if it has weights."""
        found = super()._attributes()
        units = enumerate(found.get("activations", ()))
        found["activations"] = {j: g for j, g in units if not isinstance(g, Op | None)} or None
        return {k: x for k, x in found.items() if x is not None or k not in ("bias", "activations")}

    def name_nodes(self, weight: str, bias: str, net: str, output: str) -> None:
        """Set the labels. In each pattern, {0} is the unit's index and {1} its input's."""
        for pattern, group in (weight, self.weight), (bias, self.bias):
            for index, parameter in np.ndenumerate(group) if group is not None else ():
                parameter.label = ParameterName(pattern.format(*index))
        self._labels = [(net.format(j), output.format(j)) for j in range(len(self.weight))]

    def forward(self, x: Any) -> Array:
        return pack(self.units(x)[1])

    def units(self, x: Any) -> tuple[list[Value], list[Value]]:
        """Each unit's net input, which is one `dot` node, and each unit's output."""
        inputs, rows = vector(x, "x"), self.weight.tolist()
        if len(inputs) != len(rows[0]):
            raise ValueError(f"this layer takes {len(rows[0])} inputs, but x has {len(inputs)}")
        if self.bias is not None:  # a bias is a weight from a unit whose output is 1
            inputs.append(1.0)
            for row, bias in zip(rows, self.bias.tolist(), strict=True):
                row.append(bias)
        nets = _as_values(dots(rows, inputs))
        outputs = _as_values([x if g is None else g(x) for g, x in zip(self.activations, nets)])
        for net, output, (net_label, label) in zip(nets, outputs, self._labels, strict=True):
            net.label = net_label
            if output.label is None:
                output.label = label
        return nets, outputs

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.weight.shape[1]}, {self.weight.shape[0]})"


def _as_values(items: list[Any]) -> list[Value]:
    if {Value}.issuperset(map(type, items)):
        return items
    return list(array([scalar(item, "a unit's output") for item in items]))


def _per_unit(activation: Any, width: int) -> list[Activation]:
    each = list(activation) if isinstance(activation, list | tuple) else [activation] * width
    if len(each) != width:
        raise ValueError(f"activation lists {len(each)} functions for a layer of {width} units")
    for g in each:
        if g is not None and not callable(g):
            raise TypeError(f"activation must be a function such as ag.tanh, not {show(g)}")
    return each


class Neuron(Linear):
    """A single unit: `activation(weight · x + bias)`. It returns a Value.

    Parameters
    ----------
    n_inputs : int
        The width of the input.
    activation : callable or None, default ag.tanh
        A function of one Value.
    bias : bool, default True
        Whether the unit has a bias.
    rng : int or numpy.random.Generator, optional
        The seed for the first weights.

    Examples
    --------
    >>> neuron = ag.nn.Neuron(2, ag.relu)
    >>> neuron.weight, neuron.bias = [[1, 2]], [0.5]
    >>> neuron([3, 4]).data
    11.5
    """

    def __init__(
        self, n_inputs: int, activation: Activation = ops.tanh, bias: bool = True, rng: Any = None
    ) -> None:
        super().__init__(n_inputs, 1, bias, rng, activation)
        self.name_nodes("w[{1}]", "b", "net", "out")

    def forward(self, x: Any) -> Any:
        return self.units(x)[1][0]


class Embedding(Module):
    """A lookup table with a trainable vector for each token.

    Call it on a token's number for that token's vector, or on several numbers for one each.

    Parameters
    ----------
    count : int
        How many tokens there are. They are numbered from 0.
    width : int
        The length of each vector.
    rng : int or numpy.random.Generator, optional
        The seed for the first weights, which are standard normal.

    Examples
    --------
    >>> ag.nn.Embedding(27, 4, rng=0)([3, 1, 3]).shape
    (3, 4)
    """

    def __init__(self, count: int, width: int, rng: Any = None) -> None:
        shape = to_count(count, "count"), to_count(width, "width")
        check_size(shape[0] * shape[1], f"a table of {count:,} × {width:,} weights")
        self.weight = array(np.random.default_rng(rng).normal(size=shape))
        for (i, j), parameter in np.ndenumerate(self.weight):
            parameter.label = ParameterName(f"E[{i},{j}]")

    def forward(self, x: Any) -> Array:
        count = len(self.weight)
        tokens = np.asarray(x) if np.size(x) else np.zeros(np.shape(x), int)  # [] would be floats
        is_traced = tokens.dtype == object and observer.get() is not None
        if tokens.dtype.kind not in "iu" and not is_traced:
            raise TypeError(f"an Embedding takes integers, not {show(x)}: use .astype(int)")
        for token in tokens.ravel().tolist():
            if not 0 <= token < count:
                raise IndexError(f"a token must be from 0 to {count - 1}, not {token:g}")
        rows: Array = self.weight[tokens]
        return rows

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self.weight.shape}"


class Dropout(Module):
    """A layer that zeroes inputs at random in training mode, and does nothing in evaluation mode.

    Parameters
    ----------
    p : float, default 0.5
        The probability of zeroing each input. The rest are scaled by 1 / (1 − p).
    rng : int or numpy.random.Generator, optional
        The seed for the choices. Copies of one Dropout in the same model choose independently.

    Examples
    --------
    >>> dropout = ag.nn.Dropout(0.5, rng=0)
    >>> dropout(ag.array([1, 1, 1])), dropout.eval()(ag.array([1, 1, 1]))
    (ag.array([2., 0., 0.]), ag.array([1., 1., 1.]))
    """

    _unstored = Module._unstored | {"p", "rng"}
    _traced_generators = ("rng",)

    def __init__(self, p: float = 0.5, rng: Any = None) -> None:
        if isinstance(rng, bool):  # PyTorch has `inplace` here
            raise TypeError(f"rng must be a seed or a Generator, not {rng}")
        self.p, self.rng = p, np.random.default_rng(rng)
        self._probability()

    def _probability(self) -> float:
        if not 0 <= (p := to_float(self.p, "p")) <= 1:
            raise ValueError(f"p must be from 0 to 1, not {self.p}")
        return p

    def forward(self, x: Any) -> Any:
        p, inputs = self._probability(), objects(x, "x")
        if not self.training or p == 0:
            return result(inputs.ravel().tolist(), inputs.shape)
        tracer, scale = observer.get(), 1 / (1 - p) if p < 1 else 0.0
        if tracer is None and (running := current.get()):  # for one that the model does not hold
            reseed_clone(self.rng, running.rng_states)
        draws = tracer.uniform(self.rng, inputs.size) if tracer else self.rng.random(inputs.size)
        kept = [v * ((u >= p) * scale) for v, u in zip(inputs.flat, draws.tolist())]
        return result(kept, inputs.shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.p})"


class Sequential(Module):
    """A model that applies its layers one after the other.

    Parameters
    ----------
    *layers : Module or callable
        Modules and plain functions, each of one argument.

    Examples
    --------
    >>> model = ag.nn.Sequential(ag.nn.Linear(2, 3), ag.relu, ag.nn.Linear(3, 1))
    >>> model([0.5, -1]).shape
    (1,)
    """

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        for layer in layers:
            if not callable(layer):
                raise TypeError(f"each layer must be a module or function, not {show(layer)}")
        self.layers = list(layers)

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x


class MLP(Module):
    """A multilayer perceptron: `Linear` layers, with an activation function after each.

    Parameters
    ----------
    sizes : list of int
        The width of the input, then that of each layer.
    activation : callable, list or None, default ag.tanh
        The hidden units' function of one Value, or a list with one for each unit. For hidden
        layers that differ, give one such list for each layer.
    output_activation : callable or list, optional
        The same for the last layer, which is linear by default.
    bias : bool, default True
        Whether each unit has a bias.
    rng : int or numpy.random.Generator, optional
        The seed for the first weights.

    Examples
    --------
    >>> model = ag.nn.MLP([2, 3, 1], rng=0)
    >>> list(model.state_dict())
    ['layers.0.weight', 'layers.0.bias', 'layers.1.weight', 'layers.1.bias']
    """

    _unstored = Module._unstored | {"sizes"}

    def __init__(
        self,
        sizes: Any,
        activation: Any = ops.tanh,
        output_activation: Any = None,
        bias: bool = True,
        rng: Any = None,
    ) -> None:
        if np.ndim(sizes) != 1 or len(sizes) < 2:
            raise ValueError(f"sizes must list the input width and each layer's, not {show(sizes)}")
        self.sizes = tuple(to_count(size, "each of sizes") for size in sizes)
        check_size(sum(m * n for m, n in pairwise(self.sizes)), "this network")
        hidden = [activation] * (len(sizes) - 2)
        if isinstance(activation, list | tuple) and all(np.ndim(g) for g in activation):
            if len(activation) != len(hidden):
                raise ValueError(f"activation has {len(activation)} lists for {len(hidden)} layers")
            hidden = list(activation)
        rng = np.random.default_rng(rng)
        self.layers = [
            Linear(n_inputs, n_outputs, bias, rng, g)
            for (n_inputs, n_outputs), g in zip(pairwise(self.sizes), [*hidden, output_activation])
        ]
        for n, layer in enumerate(self.layers):
            layer.name_nodes(*self._patterns(n))

    def _patterns(self, n: int) -> list[str]:
        n += 1
        return [f"w{n}[{{0}},{{1}}]", f"b{n}[{{0}}]", f"net{n}[{{0}}]", f"out{n}[{{0}}]"]

    def forward(self, x: Any) -> Array:
        *_, (_, outputs) = self.units(x)
        return pack(outputs)

    def units(self, x: Any) -> Iterator[tuple[list[Value], list[Value]]]:
        """The net inputs and the outputs of each layer in turn."""
        for layer in self.layers:
            nets, x = layer.units(x)
            yield nets, x

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.sizes)})"
