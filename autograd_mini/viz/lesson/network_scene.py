"""The picture of a network's walkthrough: what each step adds to the figure, and lights up."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from ...textbook.passes import Model, Pass
from ..common.canvas import INK, MUTED, PANEL, WHITE
from ..common.formula import Formula, Notation, Piece
from ..common.numbers import Number, Scalar
from ..common.scene import (
    BACKWARD,
    FORWARD,
    Label,
    Point,
    Scene,
    Shape,
    Tint,
    arrow,
    between,
    largest_of,
    straight,
    width_of,
)
from ..drawings.figure import Figure
from .close_up import close_up, moved
from .network_graph import NetworkGraph
from .working import entry

_FADED, _NEW = "#c5cad4", "#dff3ea"  # a wire under its gradient, and a weight that has moved


class NetworkScene:
    """Each public method draws one step. n is a layer, j a unit of it, and i one of its inputs."""

    def __init__(self, model: Model, computed: Pass, notation: Notation) -> None:
        self.computed, self.convention, self.letters = (
            computed,
            model.convention,
            model.convention.letters,
        )
        self.figure = figure = Figure(model, split=True, notation=notation)
        shown = [
            (layer, pair) for n, layer in enumerate(computed.layers) for pair in figure.pairs(n)
        ]
        figure.largest = largest_of(layer.weight[pair] for layer, pair in shown)
        self._largest_gradient = largest_of(layer.d_weight[pair] for layer, pair in shown)
        self._largest_error = largest_of(e for layer in computed.layers for e in layer.error)
        self.scene, self.last = Scene(), len(computed.layers)  # the last column
        self._units: dict[tuple[int, int], list[Label]] = {}  # by column and index, as last drawn
        self.scene.put("given", *figure.headings(), *figure.targets(computed.t.tolist()))
        for n, layer in enumerate(computed.layers):
            self.scene.put(("weights", n), *figure.weights(n, layer.weight, layer.bias))
            for j in figure.shown(n + 1):
                self._put_unit(n + 1, j)
        for i in figure.shown(0):
            self._put_unit(0, i, self.figure.number(computed.layers[0].input[i]))
            self.scene.put(("input", i), figure.input_name(i))
        self.scene.end_step(self.scene.shapes(), self._weighted(0, 0, MUTED))

    def _result(self, x: Scalar, before: Scalar | None = None) -> Number:
        return self.figure.number(x, before=before, is_result=True)

    def _neighbour(self, name: str, x: Scalar) -> Label:
        """A unit or a target, small, in a close-up."""
        text = [*self.figure.formula(f"{name} = "), self.figure.number(x)]
        return Label((0, 0), [text], (width_of(text) + 14, 26), fill=PANEL)

    def unit(self, n: int, j: int, has_output: bool) -> None:
        layer, sources = self.computed.layers[n], self.figure.shown(n)
        output = self._result(layer.output[j]) if has_output else None
        self._put_unit(n + 1, j, output, self._result(layer.net[j]))
        self._end(self._flow(n, [(j, i) for i in sources], FORWARD), self._weighted(n, j, FORWARD))

    def softmax(self) -> None:
        layer = self.computed.layers[-1]
        for j in self.figure.shown(self.last):
            self._put_unit(
                self.last, j, self._result(layer.output[j]), self.figure.number(layer.net[j])
            )
        self._end(self._rings(self.last, FORWARD), self._column(self.last))

    def layer(self, n: int) -> None:
        self._end(self._flow(n, self.figure.pairs(n), FORWARD), self._column(n + 1))

    def loss(self, name: str, loss: Scalar, before: Scalar | None = None) -> None:
        figure, digits = self.figure, self.figure.notation.loss_digits
        right = figure.size(self.last)[0] - 2 + 5 * (digits - 4)
        at = figure.place(self.last, figure.shown(self.last)[-1], right, 40)
        answer = Number(loss, digits, before=before, is_result=True)
        badge = Label(at, [[*self.figure.formula(f"{name} = "), answer]], fill=PANEL, stroke=INK)
        self.scene.put("loss", badge)
        self._end([*self._rings(self.last, FORWARD), badge], self._column(self.last))

    def error(self, n: int, j: int) -> None:
        error = self._result(self.computed.layers[n].error[j])
        label = self.figure.error(n, j, error, self._largest_error)
        self.scene.put(("error", n, j), label)
        self._units[n + 1, j] = [*self._units[n + 1, j], label]
        others: list[tuple[Label, Formula]] = []
        unseen = 0
        if n + 1 == self.last:
            highlights = self._rings(n + 1, BACKWARD, [j])
            if len(self.computed.t) == self.figure.sizes[-1]:
                others.append((self._neighbour(f"t[{j}]", self.computed.t[j]), []))
        else:
            above, uppers = self.computed.layers[n + 1], self.figure.shown(n + 2)
            highlights = self._flow(n + 1, [(k, j) for k in uppers], BACKWARD)
            unseen = len(above.error) - len(uppers)
            for k in uppers:
                neighbour = self._neighbour(f"{self.letters[n + 1].error}[{k}]", above.error[k])
                others.append((neighbour, [self.figure.number(above.weight[k, j])]))
        self._end(highlights, close_up(self._named_unit(n + 1, j), others, False, BACKWARD, unseen))

    def errors(self, n: int) -> None:
        if n + 1 == self.last:
            self._end(self._rings(n + 1, BACKWARD), self._column(n + 1))
        else:
            self._end(self._flow(n + 1, self.figure.pairs(n + 1), BACKWARD), self._column(n + 1))

    def gradient(self, n: int, example: tuple[int, int]) -> None:
        """The gradients take the place of layer n's weights, and one is worked through."""
        layer, the, figure = self.computed.layers[n], self.letters[n], self.figure
        top = f"∂{self.convention.objective}/∂"
        shade = partial(Tint, largest=self._largest_gradient, least=0.1, most=0.35)
        shapes: list[Shape] = [figure.weight_heading(n, top + the.weight)]
        for j, i in figure.pairs(n):
            shapes.append(replace(figure.wire(n, j, i, layer.weight[j, i]), colour=_FADED))
        for pair in figure.pairs(n) if figure.is_numbered(n) else [example]:
            shapes.append(
                figure.on_wire(n, *pair, self._result(g := layer.d_weight[pair]), shade(g))
            )
        if layer.d_bias is not None:
            for j in figure.shown(n + 1):
                text = [
                    *self.figure.formula(f"{top}{the.bias}[{j}] = "),
                    self._result(layer.d_bias[j]),
                ]
                shapes.append(figure.above(n, j, text, shade(layer.d_bias[j])))
        self.scene.put(("weights", n), *shapes)
        j, i = example
        near = self._fan_in(n, j, {i: [self._result(layer.d_weight[j, i])]}, BACKWARD)
        self._end(self._flow(n, [example], BACKWARD), near)

    def gradients(self, n: int) -> None:
        highlights = self._rings(n, BACKWARD) + self._rings(n + 1, BACKWARD)
        self._end(highlights, self.scene.views[-1].close_up)

    def update(self, graph: NetworkGraph, examples: list[tuple[int, int, int | None]]) -> None:
        """What has moved stands out. `examples` are the weights that are worked through."""
        figure = self.figure
        for n, layer in enumerate(self.computed.layers):
            weight, bias = graph.new_weights(n)
            shapes: list[Shape] = [figure.wire(n, j, i, weight[j, i]) for j, i in figure.pairs(n)]
            has_moved = any(w in graph.updated for w in layer.weight.flat)
            shapes.append(figure.weight_heading(n, "new " * has_moved + self.letters[n].weight))
            for j, i in figure.pairs(n):
                if figure.is_numbered(n) or (n, j, i) in examples:
                    is_new = layer.weight[j, i] in graph.updated
                    x = figure.number(weight[j, i], before=layer.weight[j, i], is_result=is_new)
                    shapes.append(figure.on_wire(n, j, i, x, _NEW if is_new else WHITE))
            for j in [] if layer.bias is None else figure.shown(n + 1):
                if (old := entry(layer.weight, layer.bias, j, None)) in graph.updated:
                    name = figure.formula(f"new {self.letters[n].bias}[{j}] = ")
                    shapes.append(figure.above(n, j, [*name, self._result(bias[j], old)], _NEW))
                else:
                    shapes.append(figure.bias(n, j, old))
            self.scene.put(("weights", n), *shapes)
        n, j, source = examples[0]
        old = entry(self.computed.layers[n].weight, self.computed.layers[n].bias, j, source)
        new: Formula = ["new ", self._result(graph.updated[old], old)]
        near = self._fan_in(n, j, {} if source is None else {source: new}, FORWARD)
        self._end([figure.frame(*unit) for unit in self._units], near)

    def new_loss(self, after: Pass, name: str) -> None:
        for n, layer in enumerate(after.layers):
            for j in self.figure.shown(n + 1):
                self._put_unit(
                    n + 1, j, self.figure.number(layer.output[j]), self.figure.number(layer.net[j])
                )
                self.scene.put(("error", n, j))
        self.loss(name, after.objective, self.computed.objective)

    def _put_unit(self, column: int, j: int, *numbers: Piece | None) -> None:
        self._units[column, j] = self.figure.unit(column, j, *numbers)
        self.scene.put((column, j), *self._units[column, j])

    def _end(self, highlights: Sequence[Shape], near: list[Shape]) -> None:
        """The step's focus is its highlights, with room for the notes above and below each unit."""
        self.scene.highlight(*highlights)
        room = [
            replace(x, size=(x.size[0], 94)) for x in highlights if isinstance(x, Label) and x.size
        ]
        self.scene.end_step([*highlights, *room], near)

    def _rings(self, column: int, colour: str, units: Iterable[int] = ()) -> list[Shape]:
        return [
            self.figure.frame(column, j, colour, 3.5) for j in units or self.figure.shown(column)
        ]

    def _flow(self, n: int, pairs: list[tuple[int, int]], colour: str) -> list[Shape]:
        """Arrows along some of layer n's weights, with rings round the units at their ends."""
        shapes: list[Shape] = []
        units, sources = ({pair[side] for pair in pairs} for side in (0, 1))
        is_fan = 1 in (len(units), len(sources)) and len(pairs) > 1
        for j, i in pairs:
            ends = self.figure.ends(n, j, i)
            points = straight(*(ends if colour == FORWARD else ends[::-1]))
            shapes.append(arrow(points, colour, 4 if len(pairs) < 7 else 2, flowing=True))
            if is_fan and not self.figure.is_numbered(n):  # its numbers go where it is wide
                at = between(*ends, 0.25 if len(units) == 1 else 0.75)
                weight = self.computed.layers[n].weight[j, i]
                shapes.append(Label(at, [[self.figure.number(weight)]], fill=WHITE))
        return shapes + self._rings(n + 1, colour, units) + self._rings(n, colour, sources)

    # Close-ups

    def _fan_in(
        self, n: int, j: int, texts: dict[int, Formula], colour: str, unseen: int = 0
    ) -> list[Shape]:
        name, inputs = self.letters[n].input, self.computed.layers[n].input
        others = [(self._neighbour(f"{name}[{i}]", inputs[i]), text) for i, text in texts.items()]
        return close_up(self._named_unit(n + 1, j), others, True, colour, unseen)

    def _weighted(self, n: int, j: int, colour: str) -> list[Shape]:
        """A unit with its inputs, their weights, and its bias."""
        layer, sources = self.computed.layers[n], self.figure.shown(n)
        weights: dict[int, Formula] = {i: [self.figure.number(layer.weight[j, i])] for i in sources}
        shapes = self._fan_in(n, j, weights, colour, unseen=len(layer.input) - len(sources))
        if layer.bias is not None:
            shapes += moved([self.figure.bias(n, j, layer.bias[j])], (0, 34))
        return shapes

    def _column(self, column: int) -> list[Shape]:
        """A layer's first units, for a step that is about them all."""
        has_errors = len(self._units[column, 0]) > len(self.figure.unit(column, 0))
        pitch = 74 if has_errors else 54
        return [
            label
            for row, j in enumerate(self.figure.shown(column)[:3])
            for label in moved(self._named_unit(column, j, (-118, 0)), (0, row * pitch))
        ]

    def _named_unit(self, column: int, j: int, offset: Point = (0, -32)) -> list[Label]:
        """A unit that is to be seen away from its column's heading."""
        the = self.letters[column - 1]
        names = self.figure.formula(f"{the.net}[{j}] | {the.output}[{j}]")
        name = Label(self.figure.place(column, j, *offset), [names], colour=MUTED)
        return [*self._units[column, j], name]
