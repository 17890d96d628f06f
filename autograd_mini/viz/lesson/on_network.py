"""`walkthrough_network`: backpropagation on the network figure, in the textbook's symbols."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...engine.derivatives.gradients import gradients
from ...engine.value import Value
from ...nn.layers import MLP
from ...nn.losses import cross_entropy
from ...textbook.passes import Loss, Model, Pass, learning_rate
from ..common.formula import BySign, Formula, Notation, formula, joined
from ..common.labels import plural
from ..common.numbers import Number, value_of
from ..drawings.network import network_drawing
from .live import USUAL_RATE, Leaf, Live
from .matrices import error_form, forward_form, gradient_form
from .network_graph import NetworkGraph, network_graph
from .network_scene import NetworkScene
from .options import frozen_weights, network_notation
from .step import Step
from .walkthrough import Walkthrough
from .working import Equation, Working, entry


def walkthrough_network(
    net: MLP,
    x: Any,
    t: Any,
    lr: float | None = None,
    loss: Loss | None = None,
    *,
    frozen: Any = (),
    precision: int | None = None,
    first_index: int = 0,
    symbols: Mapping[str, str] | None = None,
) -> Walkthrough:
    """Step through backpropagation on one observation, in a page where any number can be changed.

    Parameters
    ----------
    net : nn.MLP
        A textbook network or any other MLP. It is left as it was.
    x : array_like
        The observation's inputs.
    t : array_like or int
        Its target, or the index of its class.
    lr : float, optional
        The learning rate η. With it, the last two steps are the update and the new loss.
    loss : callable, optional
        `loss(outputs, t)`. Any network but a textbook one needs it.
    frozen : list, optional
        Weights that the update leaves alone: single ones, arrays such as `net.b_j`, or layers.
    precision : int, optional
        Significant digits: by default 3, and 4 for the loss. A worked line shows more where a
        calculator needs them.
    first_index : int, default 0
        The number of each layer's first unit.
    symbols : dict, optional
        Other letters for ours, as in `{"e": "δ", "E": "C"}`.

    Returns
    -------
    Walkthrough
        It plays in a notebook, prints as text, and has `steps` and `save(path)`.

    Examples
    --------
    >>> net = ag.SquaredErrorNetwork([1, 1], bias=False)
    >>> net.w_jk = 0
    >>> ag.walkthrough_network(net, x=[2], t=[1]).steps[3]
    The error term of output unit 0
       e_k = (t_k − z_k) σ′(x_k),   where σ′(x_k) = z_k (1 − z_k)
       e_k[0] = (1 − 0.5) × 0.5 × (1 − 0.5) = 0.125
    """
    model, lr = Model(net, loss), learning_rate(lr)
    notation = network_notation(model, precision, first_index, symbols)
    graph = network_graph(model, x, t, lr or USUAL_RATE, frozen_weights(net, frozen))
    lesson, layers = _Lesson(model, graph, notation), range(len(net.layers))
    steps = [step for n in layers for step in lesson.forward(n)]
    steps.append(lesson.loss())
    steps += [step for n in reversed(layers) for step in lesson.backward(n)]
    steps += [step for n in reversed(layers) for step in lesson.gradients(n)]
    if lr is not None:
        steps += lesson.update(), lesson.new_loss(graph.after(model, x, t))
    still = network_drawing(model, x, t, notation)
    sizes = [plural(size, f"{lesson.figure.role(n)} unit") for n, size in enumerate(net.sizes)]
    subject = f"A network with {', '.join(sizes[:-1])} and {sizes[-1]}"
    return Walkthrough(
        steps, subject, graph.reason or lesson.live(), still, lambda: lesson.picture.scene
    )


class _Lesson:
    """Each method writes some steps, and draws each one on the figure."""

    def __init__(self, model: Model, graph: NetworkGraph, notation: Notation) -> None:
        self.graph, self.notation = graph, notation
        self.work = Working(model, graph.computed, None, notation, graph.reused)
        self.picture = NetworkScene(model, graph.computed, notation)
        self.figure = self.picture.figure

    def steepest(self, n: int, pairs: list[tuple[int, int]]) -> tuple[int, int]:
        """The weight of layer n to work through."""
        return max(pairs, key=lambda pair: abs(value_of(self.work.gradient_of(n, *pair))))

    def lines(self, *equations: Equation, note: str = "", digits: int = 0) -> list[Formula]:
        """The formulas, and then each with its numbers put in."""
        rules = ",   ".join(dict.fromkeys(equation.rule for equation in equations))
        rules += f",   where {note}" * bool(note)
        return [formula(rules, self.notation), *(e.line(self.notation, digits) for e in equations)]

    def side_by_side(self, *equations: Equation, digits: int = 0) -> list[Formula]:
        rules, *worked = self.lines(*equations, digits=digits)
        return [rules, joined(worked, ",   ")]

    def place(self, n: int, j: int | None = None) -> str:
        """Layer n in words, or its unit j."""
        role = self.figure.role(n + 1)
        is_one_of_many = role == "hidden" and self.work.last > 1
        if j is None:
            return f"hidden layer {n + 1}" if is_one_of_many else f"the {role} layer"
        return (
            f"{role} unit {j + self.notation.first_index}" + f" of layer {n + 1}" * is_one_of_many
        )

    def forward(self, n: int) -> Iterator[Step]:
        work, units = self.work, self.figure.shown(n + 1)
        for j in units:
            self.picture.unit(n, j, has_output=not work.is_softmax(n))
            if work.is_softmax(n):
                title, lines = "The logit", self.lines(work.net(n, j))
            else:
                title = "The net input and output"
                lines = self.lines(work.net(n, j), work.output(n, j))
            yield Step("forward", [f"{title} of {self.place(n, j)}"], lines)
        if work.is_softmax(n):
            self.picture.softmax()
            lines = self.lines(*(work.output(n, j) for j in units[:3]))
            yield Step("forward", ["Softmax turns the logits into probabilities"], lines)
        self.picture.layer(n)
        lines = forward_form(work, n, self.figure.activation(n))
        yield Step("forward", [f"All of {self.place(n)} at once, in matrix form"], lines)

    def loss(self) -> Step:
        equation = self.work.loss()
        self.picture.loss(equation.left, equation.result)
        title = "The log-likelihood, which training raises" if equation.left == "ℓ" else "The loss"
        return Step("forward", [title], self.lines(equation, digits=self.notation.loss_digits))

    def backward(self, n: int) -> Iterator[Step]:
        work = self.work
        lead = (
            "The errors flow back along the weights, to" if n < work.last else "The error term of"
        )
        for j in self.figure.shown(n + 1):
            self.picture.error(n, j)
            lines = self.lines(work.error(n, j), note=work.slope_note(n, j))
            yield Step("backward", [f"{lead} {self.place(n, j)}"], lines)
        self.picture.errors(n)
        lines = error_form(work, n, self.figure.activation(n))
        yield Step("backward", [f"The error terms of {self.place(n)}, in matrix form"], lines)

    def gradients(self, n: int) -> Iterator[Step]:
        j, i = self.steepest(n, self.figure.pairs(n))
        # The bias comes first, since the working for the weight would give its answer away.
        sources = [i] if self.work.computed.layers[n].bias is None else [None, i]
        lines = self.side_by_side(*(self.work.gradient(n, j, source) for source in sources))
        self.picture.gradient(n, (j, i))
        title = f"Gradients into {self.place(n)}: the unit’s error term times the weight’s input"
        yield Step("backward", [title], lines)
        self.picture.gradients(n)
        title = f"All the gradients into {self.place(n)}: an outer product"
        yield Step("backward", [title], gradient_form(self.work, n))

    def moving_examples(self, n: int) -> list[tuple[int, int, int | None]]:
        """A weight and a bias of layer n that are not frozen, of one unit if that can be."""
        layer, updated = self.work.computed.layers[n], self.graph.updated
        pairs = [pair for pair in self.figure.pairs(n) if layer.weight[pair] in updated]
        weights = [self.steepest(n, pairs)] if pairs else []
        units = [j for j, _ in weights] + self.figure.shown(n + 1)
        biased = [j for j in units if layer.bias is not None and layer.bias[j] in updated]
        return [*((n, j, i) for j, i in weights), *((n, j, None) for j in biased[:1])]

    def update(self) -> Step:
        graph, layers = self.graph, range(self.work.last, -1, -1)
        examples = [each for each in map(self.moving_examples, layers) if each]
        if not examples:
            raise ValueError("frozen leaves no weight in the figure for the update to move")
        lines = []
        for each in examples[:2]:
            equations = [
                self.work.update(n, j, i, graph.rate, entry(*graph.new_weights(n), j, i))
                for n, j, i in each
            ]
            lines += self.side_by_side(*equations, digits=self.notation.loss_digits)
        self.picture.update(graph, [example for each in examples for example in each])
        are_all = all(w in graph.updated for _, _, _, w in self.weights())
        title = f"Every weight {'' if are_all else 'that is not frozen '}moves at once, with "
        rate = Number(graph.rate, max(self.notation.digits, 6))
        return Step("update", [title, *formula("η = ", self.notation), rate], lines)

    def new_loss(self, after: Pass) -> Step:
        convention, notation = self.work.convention, self.notation
        before: Any = self.work.computed.objective
        equation = Working(self.work.model, after, None, notation).loss()
        equation = equation._replace(left=f"new {convention.objective}", before=before)
        self.picture.new_loss(after, equation.left)
        verdicts = (
            "The step has helped.",
            "Nothing has changed.",
            f"The step has not helped: try a smaller {notation.symbols.get('η', 'η')}.",
        )
        comparison: Formula = [
            *formula(f"Before, {convention.objective} = ", notation),
            Number(before, notation.loss_digits, before=after.objective),
            ". ",
            BySign(convention.objective_sign * (before - after.objective), verdicts),
        ]
        lines = [*self.lines(equation, digits=notation.loss_digits), comparison]
        return Step("update", ["The forward pass again, with the new weights"], lines)

    def weights(self) -> Iterator[tuple[int, int, int | None, Value]]:
        """Each weight and bias, after its layer, unit and input."""
        for n, layer in enumerate(self.work.computed.layers):
            biases = [] if layer.bias is None else [(j, None) for j in range(len(layer.bias))]
            for j, i in [*np.ndindex(layer.weight.shape), *biases]:
                yield n, j, i, entry(layer.weight, layer.bias, j, i)

    def live(self) -> Live:
        work, graph, name = self.work, self.graph, self.figure.formula
        computed: Any = work.computed

        def data(letter: str, nodes: Any, kind: str) -> list[Leaf]:
            pairs = enumerate(zip(nodes, gradients(computed.objective, list(nodes))))
            return [Leaf(x, name(f"{letter}[{i}]"), kind, slope) for i, (x, slope) in pairs]

        weights: dict[Value, Leaf] = {}  # a tied weight is listed once
        for n, j, i, w in self.weights():
            leaf = Leaf(w, name(work.weight_name(n, j, i)), "weight", work.gradient_of(n, j, i))
            weights.setdefault(
                w, leaf._replace(updated=graph.updated.get(w), learns=w in graph.updated)
            )
        leaves = [
            *weights.values(),
            *data(work.letters[0].input, computed.layers[0].input, "input"),
        ]
        leaves += data("t", computed.t, "target") if graph.has_live_targets else []
        leaves.append(Leaf(graph.rate, name("η"), "rate"))
        return Live(
            name(work.convention.objective),
            computed.objective,
            work.convention.objective_sign,
            leaves,
            graph.guards,
            has_distribution=work.model.is_softmax or work.model.loss is cross_entropy,
        )
