"""`walkthrough_network`: backpropagation on the network figure, in the textbook's symbols."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...nn.layers import MLP
from ...textbook.passes import Loss, Model, Pass, Weights, learning_rate
from ..canvas import INK, MUTED, largest_finite, tint
from ..figure import Figure
from ..formula import Answer, Formula, Piece, formula
from ..network import draw_network
from ..scene import (
    BACKWARD,
    FORWARD,
    Label,
    Point,
    Scene,
    Shape,
    arrow,
    between,
    close_up,
    moved,
    straight,
)
from ..words import number
from .matrices import error_form, forward_form, gradient_form
from .walkthrough import Step, Walkthrough
from .working import Equation, Working

_MOST_NEIGHBOURS = 8  # in a close-up


def walkthrough_network(
    net: MLP, x: Any, t: Any, lr: float | None = None, loss: Loss | None = None
) -> Walkthrough:
    """Step through backpropagation on one observation, and with `lr` through the update too.

    `loss` is as in `draw_network`. The network is left as it was.

    >>> net = ag.SquaredErrorNetwork([1, 1], bias=False)
    >>> net.w_jk = 0
    >>> ag.walkthrough_network(net, x=[2], t=[1]).steps[3]
    The error term of output unit 0
       e_k = (t_k − z_k) σ′(x_k),   where σ′(x_k) = z_k (1 − z_k)
       e_k[0] = (1 − 0.5) × 0.5 × (1 − 0.5) = 0.125
    """
    model, lr = Model(net, loss), learning_rate(lr)
    lesson = _Lesson(model, model.run(x, t))
    layers = range(len(net.layers))
    for n in layers:
        lesson.forward(n)
    lesson.loss()
    for n in reversed(layers):
        lesson.backward(n)
    for n in reversed(layers):
        lesson.gradients(n)
    if lr is not None:
        weights = model.stepped(lesson.done, lr)
        lesson.update(lr, weights)
        lesson.new_loss(model.run_with(weights, x, t))
    return Walkthrough(lesson.steps, draw_network(net, x, t, loss), lambda: lesson.scene)


def _secret(x: float) -> Answer:
    """A number on the figure, which a quiz hides during the step that finds it."""
    return Answer("", x, number(x, 3))


def _lines(*equations: Equation, note: str = "", digits: int = 3) -> list[Formula]:
    rules = ",   ".join(dict.fromkeys(equation.rule for equation in equations))
    return [formula(rules + f",   where {note}" * bool(note)), *(e.line(digits) for e in equations)]


class _Lesson:
    """Each method writes some steps, and changes the scene to match."""

    def __init__(self, model: Model, done: Pass) -> None:
        self.done, self.work = done, Working(model, done)
        self.figure, self.scene = Figure(model, split=True), Scene()
        self.steps: list[Step] = []
        self.units: dict[tuple[int, int], list[Label]] = {}  # by column and index, as last drawn
        figure = self.figure
        self.scene.put("given", *figure.headings(), *figure.targets(done.t.tolist()))
        for n, layer in enumerate(done.layers):
            self.scene.put(("weights", n), *figure.weights(n, layer.weight, layer.bias))
            for j in figure.shown(n + 1):
                self.put_unit(n + 1, j)
        for i in figure.shown(0):
            self.put_unit(0, i, number(done.layers[0].input[i], 3))
            self.scene.put(("input", i), figure.input_name(i))
        self.scene.end_step(self.scene.shapes(), [])

    def put_unit(self, column: int, j: int, *numbers: Piece | None) -> None:
        self.units[column, j] = self.figure.unit(column, j, *numbers)
        self.scene.put((column, j), *self.units[column, j])

    def add(self, step: Step, lit: Sequence[Shape], near: list[Shape]) -> None:
        self.steps.append(step)
        self.scene.flash(*lit)
        self.scene.end_step([*lit, *self._notes_near(lit)], near)

    def _notes_near(self, lit: Iterable[Shape]) -> list[Shape]:
        """Room for the bias above each lit unit, and for its error term below."""
        frames = [x for x in lit if isinstance(x, Label) and x.size]
        return [replace(x, size=(x.size[0], 94)) for x in frames if x.size]

    def ring(self, column: int, units: Iterable[int], colour: str) -> list[Shape]:
        return [self.figure.frame(column, j, colour, 3.5) for j in units]

    def flow(self, n: int, pairs: Iterable[tuple[int, int]], colour: str) -> list[Shape]:
        """Arrows along some of layer n's weights, with rings round the units at their ends."""
        pairs, shapes = list(pairs), list[Shape]()
        for j, i in pairs:
            ends = self.figure.ends(n, j, i)[:: 1 if colour == FORWARD else -1]
            shapes.append(arrow(straight(*ends), colour, 4 if len(pairs) < 7 else 2, True))
        units, sources = ({pair[side] for pair in pairs} for side in (0, 1))
        if not self.figure.is_numbered(n) and 1 in (len(units), len(sources)):
            for j, i in pairs:  # the numbers go where the fan is wide
                at = between(*self.figure.ends(n, j, i), 0.25 if len(units) == 1 else 0.75)
                text = number(self.done.layers[n].weight[j, i], 3)
                shapes.append(Label(at, [[text]], fill="#ffffff"))
        return shapes + self.ring(n + 1, units, colour) + self.ring(n, sources, colour)

    def chip(self, name: str, x: float) -> Label:
        """A neighbour in a close-up."""
        return Label((0, 0), [formula(f"{name} = {number(x, 3)}")], fill="#f1f3f6")

    def fan_in(self, n: int, j: int, texts: dict[int, Formula], colour: str) -> list[Shape]:
        name, inputs = self.work.letters[n].input, self.done.layers[n].input
        others = [(self.chip(f"{name}[{i}]", inputs[i]), text) for i, text in texts.items()]
        return close_up(self.named_unit(n + 1, j), others[:_MOST_NEIGHBOURS], True, colour)

    def column(self, column: int) -> list[Shape]:
        """A close-up of a layer's first units, for a step that is about them all."""
        first = self.figure.shown(column)[:3]
        pitch = 54 + 20 * (len(self.units[column, 0]) > 4)  # more, with error terms
        return [
            label
            for row, j in enumerate(first)
            for label in moved(self.named_unit(column, j, (-118, 0)), (0, row * pitch))
        ]

    def named_unit(self, column: int, j: int, offset: Point = (0, -32)) -> list[Label]:
        """A unit that is to be seen away from its column's heading."""
        the = self.work.letters[column - 1]
        names = formula(f"{the.net}[{j}] | {the.output}[{j}]")
        name = Label(self.figure.place(column, j, *offset), [names], colour=MUTED)
        return [*self.units[column, j], name]

    def title(self, n: int, j: int | None = None) -> str:
        role = self.figure.role(n + 1)
        which = f" {n + 1}" if role == "hidden" and len(self.done.layers) > 2 else ""
        if j is None:
            return f"hidden layer{which}" if which else f"the {role} layer"
        return f"{role} unit {j}" + f" of layer{which}" * bool(which)

    def forward(self, n: int) -> None:
        work, layer, figure = self.work, self.done.layers[n], self.figure
        units, sources = figure.shown(n + 1), figure.shown(n)
        for j in units:
            is_logit = work.is_softmax(n)
            equations = [work.net(n, j)] if is_logit else [work.net(n, j), work.output(n, j)]
            output = None if is_logit else _secret(layer.output[j])
            self.put_unit(n + 1, j, output, _secret(layer.net[j]))
            what = "logit" if is_logit else "net input and output"
            step = Step("forward", [f"The {what} of {self.title(n, j)}"], _lines(*equations))
            weights: dict[int, Formula] = {i: [number(layer.weight[j, i], 3)] for i in sources}
            lit = self.flow(n, [(j, i) for i in sources], FORWARD)
            self.add(step, lit, self.fan_in(n, j, weights, FORWARD))
        for j in units:
            found = _secret if work.is_softmax(n) else lambda x: number(x, 3)
            self.put_unit(n + 1, j, found(layer.output[j]), number(layer.net[j], 3))
        if work.is_softmax(n):
            lines = _lines(*(work.output(n, j) for j in units[:3]))
            step = Step("forward", ["Softmax turns the logits into probabilities"], lines)
            self.add(step, self.ring(n + 1, units, FORWARD), self.column(n + 1))
        lines = forward_form(work, n, figure.activation(n))
        step = Step("forward", [f"All of {self.title(n)} at once, in matrix form"], lines)
        self.add(step, self.flow(n, figure.pairs(n), FORWARD), self.column(n + 1))

    def put_loss(self, text: Formula) -> Label:
        last = len(self.done.layers)
        bottom = self.figure.place(last, self.figure.shown(last)[-1])
        at = bottom[0] + 130, bottom[1] + 40
        self.scene.put("loss", badge := Label(at, [text], fill="#f1f3f6", stroke=INK))
        return badge

    def loss(self) -> None:
        equation, last = self.work.loss(), len(self.done.layers)
        answer = equation.answer(number(equation.value))
        badge = self.put_loss([*formula(f"{equation.left} = "), answer])
        title = "The log-likelihood, which training raises" if equation.left == "ℓ" else "The loss"
        lit = [*self.ring(last, self.figure.shown(last), FORWARD), badge]
        self.add(Step("forward", [title], _lines(equation, digits=4)), lit, self.column(last))

    def backward(self, n: int) -> None:
        work, layer, figure = self.work, self.done.layers[n], self.figure
        largest = largest_finite(e for each in self.done.layers for e in each.error)
        uppers = figure.shown(n + 2) if n < work.last else []
        for j in figure.shown(n + 1):
            pill = figure.error(n, j, _secret(layer.error[j]), tint(layer.error[j], largest, 0.1))
            self.scene.put(("error", n, j), pill)
            self.units[n + 1, j] = [*self.units[n + 1, j], pill]
            if uppers:
                above, name = self.done.layers[n + 1], work.letters[n + 1].error
                lit = self.flow(n + 1, [(k, j) for k in uppers], BACKWARD)
                others: list[tuple[Label, Formula]] = [
                    (self.chip(f"{name}[{k}]", above.error[k]), [number(above.weight[k, j], 3)])
                    for k in uppers[:_MOST_NEIGHBOURS]
                ]
                title = f"The errors flow back along the weights, to {self.title(n, j)}"
            else:
                lit, title = (
                    self.ring(n + 1, [j], BACKWARD),
                    f"The error term of {self.title(n, j)}",
                )
                has_target = len(self.done.t) == len(layer.output)
                others = [(self.chip(f"t[{j}]", self.done.t[j]), [])] if has_target else []
            step = Step("backward", [title], _lines(work.error(n, j), note=work.slope_note(n, j)))
            self.add(step, lit, close_up(self.named_unit(n + 1, j), others, False, BACKWARD))
        lines = error_form(work, n, figure.activation(n))
        step = Step("backward", [f"The error terms of {self.title(n)}, in matrix form"], lines)
        lit = self.flow(n + 1, figure.pairs(n + 1), BACKWARD) if uppers else []
        self.add(step, lit or self.ring(n + 1, figure.shown(n + 1), BACKWARD), self.column(n + 1))

    def example(self, n: int) -> tuple[int, int]:
        """The weight to work through: the one with the steepest gradient."""
        return max(self.figure.pairs(n), key=lambda pair: abs(self.done.layers[n].d_weight[pair]))

    def gradients(self, n: int) -> None:
        work, layer, figure = self.work, self.done.layers[n], self.figure
        (unit, source), the = self.example(n), work.letters[n]
        top = f"∂{work.convention.objective}/∂"
        largest = largest_finite(g for each in self.done.layers for g in each.d_weight.flat)
        shade = partial(tint, largest=largest, least=0.1, most=0.35)
        shapes: list[Shape] = [figure.weight_heading(n, top + the.weight)]
        for j, i in figure.pairs(n):
            shapes.append(replace(figure.wire(n, j, i, layer.weight[j, i]), colour="#c5cad4"))
            if figure.is_numbered(n) or (j, i) == (unit, source):
                gradient = layer.d_weight[j, i]
                shapes.append(figure.on_wire(n, j, i, _secret(gradient), shade(gradient)))
        for j in figure.shown(n + 1) if layer.d_bias is not None else ():
            gradient = work.gradient_of(n, j, None)
            text = [
                *formula(f"{top}{the.bias}[{j}] = "),
                _secret(gradient),
            ]
            shapes.append(figure.above(n, j, text, shade(gradient)))
        self.scene.put(("weights", n), *shapes)

        equations = [work.gradient(n, unit, source)]
        equations += [work.gradient(n, unit, None)] if layer.bias is not None else []
        rules, *worked = _lines(*equations)
        side_by_side = [*worked[0], *([",   ", *worked[1]] if worked[1:] else [])]
        title = f"Gradients into {self.title(n)}: the unit’s error term times the weight’s input"
        near = self.fan_in(n, unit, {source: [_secret(equations[0].value)]}, BACKWARD)
        step = Step("backward", [title], [rules, side_by_side])
        self.add(step, self.flow(n, [(unit, source)], BACKWARD), near)
        title = f"All the gradients into {self.title(n)}: an outer product"
        lit = [
            *self.ring(n, figure.shown(n), BACKWARD),
            *self.ring(n + 1, figure.shown(n + 1), BACKWARD),
        ]
        self.add(Step("backward", [title], gradient_form(work, n)), lit, near)

    def update(self, lr: float, weights: Weights) -> None:
        figure, lit, equations = self.figure, list[Shape](), []
        for n, (weight, bias) in enumerate(weights):
            wires = [figure.wire(n, j, i, weight[j, i]) for j, i in figure.pairs(n)]
            shapes: list[Shape] = [
                *wires,
                figure.weight_heading(n, f"new {figure.letters[n].weight}"),
            ]
            for j, i in figure.pairs(n) if figure.is_numbered(n) else [self.example(n)]:
                shapes.append(figure.on_wire(n, j, i, _secret(weight[j, i]), "#dff3ea"))
            if bias is not None:
                shapes += [figure.bias(n, j, bias[j]) for j in figure.shown(n + 1)]
            self.scene.put(("weights", n), *shapes)
            lit += wires
            j, i = self.example(n)
            equations.append(self.work.update(n, j, i, lr, weight[j, i]))
        title = formula(f"Every weight moves at once, with η = {number(lr)}")
        step = Step("update", title, _lines(*equations[::-1][:2], digits=4))
        frames = [figure.frame(column, j) for column, j in self.units]
        near = self.fan_in(n, j, {i: ["new ", _secret(weight[j, i])]}, FORWARD)
        self.add(step, frames, near)

    def new_loss(self, after: Pass) -> None:
        last, equation = len(after.layers), Working(self.work.model, after).loss()
        for n, layer in enumerate(after.layers):
            for j in self.figure.shown(n + 1):
                self.put_unit(n + 1, j, number(layer.output[j], 3), number(layer.net[j], 3))
                self.scene.put(("error", n, j))
        equation = equation._replace(left=f"new {equation.left}")
        answer = equation.answer(number(equation.value))
        badge = self.put_loss([*formula(f"{equation.left} = "), answer])
        gain = self.work.convention.objective_sign * (self.done.objective - after.objective)
        verdict = (
            "The step has helped." if gain > 0
            else "Nothing has changed." if gain == 0
            else "The step was too long: try a smaller η."
        )  # fmt: skip
        before = f"Before, {self.work.convention.objective} = {number(self.done.objective)}. "
        lines = [*_lines(equation, digits=4), formula(before + verdict)]
        lit = [*self.ring(last, self.figure.shown(last), FORWARD), badge]
        step = Step("update", ["The forward pass again, with the new weights"], lines)
        self.add(step, lit, self.column(last))
