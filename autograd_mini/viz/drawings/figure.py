"""The network figure: where each unit and weight goes, and how it looks."""

from itertools import product
from typing import Any

import numpy as np

from ...engine import ops
from ...nn.layers import Activation
from ...textbook.passes import Model, value_and_slope
from ..common.canvas import INK, LINE, MUTED, PANEL, WHITE, largest_finite
from ..common.formula import USUAL, Formula, Notation, Piece, formula
from ..common.numbers import Number, Scalar
from ..common.scene import Label, Line, Point, Shape, Thickness, Tint, between, straight, width_of

MOST_UNITS, MOST_NUMBERED = 10, 12  # drawn in a layer; weights with numbers between two layers
_DIGIT = 9  # the width of one
_GAP = None  # among a wide layer's units


def activation_name(g: Activation) -> str:
    """An activation as a formula names it. The name σ, tanh or ReLU promises that one's slope."""
    if g is None:
        return ""
    name = str(getattr(g, "name", getattr(g, "__name__", "g")))
    name = {"sigmoid": "σ", "relu": "ReLU", "<lambda>": "g"}.get(name, name)
    usual = {"σ": ops.sigmoid, "tanh": ops.tanh, "ReLU": ops.relu}.get(name, g)
    pairs = ((value_and_slope(g, x), value_and_slope(usual, x)) for x in (-2, 0.3, 9))
    return name if usual is g or all(np.allclose(*pair) for pair in pairs) else "g"


def generic(name: str, indices: str) -> str:
    """A typical element of an array: h_j of h, and w_ij of w_ij."""
    return name if "_" in name else f"{name}_{indices}"


class Figure:
    """Column 0 holds the inputs, and column n + 1 the units of layer n.

    A `split` unit has its net input on the left and its output on the right.
    """

    def __init__(
        self,
        model: Model,
        split: bool,
        across: float = 0,
        down: float = 101,
        notation: Notation = USUAL,
    ) -> None:
        self.model, self.split, self.down, self.notation = model, split, down, notation
        self._wider = _DIGIT * max(notation.digits - 3, 0)  # for each number
        self.sizes, self.letters = model.net.sizes, model.convention.letters
        self.across = across or (360 if len(self.sizes) <= 3 else 310) + 3 * self._wider
        self.slots: list[list[int | None]] = [
            [*range(n)] if n <= MOST_UNITS else [0, 1, 2, _GAP, n - 3, n - 2, n - 1]
            for n in self.sizes
        ]
        self.top = -(max(map(len, self.slots)) - 1) / 2 * down - (60 if split else 70)
        weights = [weight for weight, _ in model.weights()]
        self.largest: Scalar = max(largest_finite(each.flat) for each in weights)
        self._label_positions = [self._label_position(n) for n in range(len(weights))]

    def formula(self, text: str) -> list[Piece]:
        return formula(text, self.notation)

    def number(self, x: Scalar, **options: Any) -> Number:
        return Number(x, self.notation.digits, **options)

    def shown(self, column: int) -> list[int]:
        return [j for j in self.slots[column] if j is not None]

    def pairs(self, n: int) -> list[tuple[int, int]]:
        """The weights of layer n that are drawn, as (unit, source)."""
        return list(product(self.shown(n + 1), self.shown(n)))

    def is_numbered(self, n: int) -> bool:
        return self.sizes[n] * self.sizes[n + 1] <= MOST_NUMBERED

    def place(self, column: int, j: int | None, dx: float = 0, dy: float = 0) -> Point:
        row = self.slots[column].index(j) - (len(self.slots[column]) - 1) / 2
        return column * self.across + dx, row * self.down + dy

    def size(self, column: int) -> Point:
        if column and self.split:
            return 132.0 + 2 * self._wider, 36.0
        return 54.0 + self._wider, 54.0

    def ends(self, n: int, j: int, i: int) -> tuple[Point, Point]:
        """Where the weight from source i to unit j of layer n starts and ends."""
        return self.place(n, i, self.size(n)[0] / 2), self.place(n + 1, j, -self.size(n + 1)[0] / 2)

    def _label_position(self, n: int) -> float:
        """The share of the way along at which the lines are furthest apart, for their numbers."""
        heights = np.array([[end[1] for end in self.ends(n, *pair)] for pair in self.pairs(n)])

        def room(share: float) -> int:
            return round(float(np.diff(np.sort(heights @ (1 - share, share))).min(initial=30)))

        return max((0.22, 0.78, 0.26, 0.74, 0.3, 0.7, 0.18, 0.82), key=room)

    def activation(self, n: int) -> str:
        """What layer n applies: a name, g if its units differ, or nothing."""
        if self.model.is_softmax and n == len(self.letters) - 1:
            return "softmax"
        names = set(map(activation_name, self.model.net.layers[n].activations))
        return names.pop() if len(names) == 1 else "g"

    def output_name(self, column: int) -> str:
        return self.letters[column - 1].output if column else self.letters[0].input

    def role(self, column: int) -> str:
        return "input" if column == 0 else "output" if column == len(self.letters) else "hidden"

    def headings(self) -> list[Shape]:
        """Each column's role and formula, and the gaps in wide layers."""
        shapes = self.gaps()
        for column in range(len(self.sizes)):
            text = self.formula(f"{self.role(column)}  {self.output_name(column)}")
            if column:
                net, g = self.formula(self.letters[column - 1].net), self.activation(column - 1)
                text += [*self.formula(f" = {g}("), *net, ")"] if g else [" = ", *net]
            shapes.append(Label((column * self.across, self.top), [text], colour=MUTED))
        return shapes

    def gaps(self) -> list[Shape]:
        return [
            Label(self.place(n, _GAP), [["⋮"], [f"{size - len(self.shown(n))} more"]], colour=MUTED)
            for n, size in enumerate(self.sizes)
            if _GAP in self.slots[n]
        ]

    def weight_heading(self, n: int, text: str = "") -> Label:
        at = between(*self.ends(n, 0, 0), 0.5)[0], self.top
        return Label(at, [self.formula(text or self.letters[n].weight)])

    def frame(self, column: int, j: int, stroke: str = INK, thickness: float = 1.4) -> Label:
        size = self.size(column)
        return Label(self.place(column, j), (), size, INK, None, stroke, thickness, size[1] / 2)

    def unit(
        self, column: int, j: int, output: Piece | None = None, net: Piece | None = None
    ) -> list[Label]:
        """A unit, in which a number that is not known yet shows as its name."""

        def half(dx: float, known: Piece | None, name: str) -> Label:
            text = self.formula(f"{name}[{j}]") if known is None else [known]
            colour = MUTED if known is None else INK
            return Label(
                self.place(column, j, dx),
                [text],
                colour=colour,
                room=size[0] / 2 - 2 if dx else size[0],
            )

        at, size = self.place(column, j), self.size(column)
        body = Label(at, (), size, INK, WHITE if column else PANEL, INK, 1.4, size[1] / 2)
        if not (column and self.split):
            return [body, half(0, output, self.output_name(column))]
        return [
            body,
            Label(at, (), (1, size[1] - 2), fill=LINE, radius=0),
            half(-size[0] / 4 + 1, net, self.letters[column - 1].net),
            half(size[0] / 4 - 1, output, self.output_name(column)),
        ]

    def beside(self, column: int, j: int, text: Formula) -> Label:
        """A note to the left of an input, or to the right of an output."""
        dx = self.size(column)[0] / 2 + width_of(text) / 2 + 8
        return Label(self.place(column, j, dx if column else -dx), [text])

    def input_name(self, i: int) -> Label:
        return self.beside(0, i, self.formula(f"{self.output_name(0)}[{i}]"))

    def targets(self, t: list[Any]) -> list[Shape]:
        """None, if the loss takes something other than one target for each output."""
        last = len(self.letters)
        units = self.shown(last) if len(t) == self.sizes[-1] else []
        return [
            self.beside(last, j, [*self.formula(f"t[{j}] = "), self.number(t[j])]) for j in units
        ]

    def wire(self, n: int, j: int, i: int, weight: Scalar) -> Line:
        thickness = Thickness(weight, self.largest, 0.7, 5.2 if self.is_numbered(n) else 3.5)
        return Line(straight(*self.ends(n, j, i)), Tint(weight, self.largest, 0.25, 1), thickness)

    def on_wire(self, n: int, j: int, i: int, text: Piece, fill: str | Tint = WHITE) -> Label:
        return Label(between(*self.ends(n, j, i), self._label_positions[n]), [[text]], fill=fill)

    def above(self, n: int, j: int, text: Formula, fill: str | Tint | None = None) -> Label:
        at = self.place(n + 1, j, dy=-self.size(n + 1)[1] / 2 - 14)
        return Label(at, [text], colour=INK if fill else MUTED, fill=fill)

    def bias(self, n: int, j: int, bias: Scalar, digits: int = 0) -> Label:
        name = self.formula(f"{self.letters[n].bias}[{j}] = ")
        return self.above(n, j, [*name, Number(bias, digits or self.notation.digits)])

    def error(self, n: int, j: int, error: Number, largest: Scalar) -> Label:
        at = self.place(n + 1, j, dy=self.size(n + 1)[1] / 2 + 16)
        line = [*self.formula(f"{self.letters[n].error}[{j}] = "), error]
        return Label(at, [line], fill=Tint(error.source, largest, 0.1, 0.62))

    def weights(self, n: int, weight: Any, bias: Any) -> list[Shape]:
        """Layer n's wires, with their numbers and the biases if there is room."""
        shapes: list[Shape] = [self.wire(n, j, i, weight[j, i]) for j, i in self.pairs(n)]
        if self.is_numbered(n):
            shapes += [self.on_wire(n, j, i, self.number(weight[j, i])) for j, i in self.pairs(n)]
        if bias is not None:
            shapes += [self.bias(n, j, bias[j]) for j in self.shown(n + 1)]
        return [*shapes, self.weight_heading(n)]
