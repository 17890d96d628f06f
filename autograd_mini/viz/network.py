"""`draw_network`: the textbook's figure."""

from itertools import product
from typing import Any

import numpy as np

from ..engine.arrays import floats, vector
from ..engine.reals import show
from ..engine.vectors import softmax
from ..nn.layers import MLP
from ..textbook.networks import SigmoidSoftmaxNetwork, TextbookNetwork
from .canvas import (
    ALARM,
    INK,
    LINE,
    MUTED,
    Drawing,
    cell,
    largest_finite,
    legend,
    markup,
    new_graph,
    table,
    tint,
)
from .words import number, plural

_ACROSS = 340  # points between layers
_MOST_NUMBERED = 12  # weights between two layers


def draw_network(net: MLP, x: Any = None, t: Any = None) -> Drawing:
    """Draw an MLP: its weights; given `x`, each unit's output; given `t` too, its error term.

    The error terms are those of `net.terms`, so `t` needs a textbook network.
    """
    if not isinstance(net, MLP):
        raise TypeError(f"net must be an nn.MLP or a textbook network, not {show(net)}")
    if t is not None and (x is None or not isinstance(net, TextbookNetwork)):
        raise ValueError("t needs x as well, and a SquaredErrorNetwork or SigmoidSoftmaxNetwork")
    figure, lead = _Figure(net), ""
    outputs: list[Any] = [None] * len(net.sizes)
    if x is not None:
        outputs = [floats(z, "x") for z in (vector(x, "x"), *(z for _, z in net.units(x)))]
        outputs[-1] = (
            softmax(outputs[-1]) if isinstance(net, SigmoidSoftmaxNetwork) else outputs[-1]
        )
    for n, z in enumerate(outputs):
        figure.units(n, z)
    for n in range(len(net.layers)):
        figure.weights(n)
    if t is not None and isinstance(net, TextbookNetwork):
        figure.errors(terms := net.terms(x, t))
        name = net.objective[0]
        figure.lines.append(f"{name.replace('l', 'ℓ')} = {number(terms[name])}")
        lead = cell(f"<b>{figure.lines[-1]}</b>      ", size=15)
    keys = [("positive", tint(1, 1)), ("negative", tint(-1, 1))]
    figure.graph.attr(label=legend(keys, "thicker lines are larger weights", lead), labelloc="b")
    return Drawing(figure.graph, "\n".join(figure.lines))


class _Figure:
    def __init__(self, net: Any) -> None:
        self.net, self.notation = net, getattr(net, "notation", None)
        self.graph = new_graph("neato", layout="neato", inputscale="72", outputorder="edgesfirst")
        self.graph.node_attr |= {"shape": "plain"}
        self.lines: list[str] = []
        # The units to draw. None is the gap in a wide layer.
        self.slots: list[list[Any]] = [
            [*range(n)] if n <= 10 else [0, 1, 2, None, n - 3, n - 2, n - 1] for n in net.sizes
        ]
        tallest = max(map(len, self.slots))
        self.down = 128 if tallest <= 6 else 102
        self.top = (tallest - 1) / 2 * self.down + 84
        self.matrices = [floats(layer.weight, "weight") for layer in net.layers]

    def shown(self, n: int) -> list[int]:
        return [j for j in self.slots[n] if j is not None]

    def place(self, n: int, j: int | None) -> Any:
        row = (len(self.slots[n]) - 1) / 2 - self.slots[n].index(j)
        return np.array([n * _ACROSS, row * self.down])

    def put(self, position: Any, *cells: str, padding: int = 3) -> None:
        pos = f"{position[0]:.1f},{position[1]:.1f}!"
        self.graph.node(f"text{len(self.graph.body)}", table(list(cells), padding), pos=pos)

    def units(self, n: int, outputs: Any) -> None:
        width = self.net.sizes[n]
        role = "input" if n == 0 else "output" if n == len(self.matrices) else "hidden"
        name = self.notation and (self.notation[n - 1].output if n else self.notation[0].input)
        detail = plural(width, "unit") + (f", {self.activation(n)}" if n else "")
        heading = f"<b>{role}</b>" + (f"  {_subscript(name)}" if name else "")
        self.put((n * _ACROSS, self.top), cell(heading, size=17), cell(markup(detail), MUTED))
        if None in self.slots[n]:
            more = f"{width - len(self.shown(n))} more"
            self.put(self.place(n, None), cell("⋮", size=26), cell(more, MUTED))
        texts = {j: "" if outputs is None else number(outputs[j], 3) for j in self.shown(n)}
        self.lines.append(f"{role} ({detail}) {' '.join(texts.values())}".strip())
        for j, text in texts.items():
            colour = ALARM if text.endswith(("NaN", "inf")) else INK
            self.graph.node(
                f"u{n}_{j}", text or " ", pos="{:.1f},{:.1f}!".format(*self.place(n, j)),
                shape="circle", style="filled", fixedsize="shape", width="0.82", penwidth="1.5",
                fillcolor="white" if n else "#f1f3f6", color=colour, fontcolor=colour,
                fontsize="15" if len(text) < 7 else "12",
            )  # fmt: skip

    def activation(self, n: int) -> str:
        if n == len(self.matrices) and isinstance(self.net, SigmoidSoftmaxNetwork):
            return "softmax"
        each = self.net.layers[n - 1].activations
        names = {getattr(g, "name", getattr(g, "__name__", "g")) if g else "linear" for g in each}
        return names.pop().replace("<lambda>", "g") if len(names) == 1 else "mixed"

    def weights(self, n: int) -> None:
        matrix, bias = self.matrices[n], self.net.layers[n].bias
        largest = max(largest_finite(each.flat) for each in self.matrices) or 1
        numbered = matrix.size <= _MOST_NUMBERED
        if self.notation:
            name = _subscript(self.notation[n].weight)
            self.put(((n + 0.5) * _ACROSS, self.top - 10), cell(name, size=17))
        pairs = list(product(self.shown(n), self.shown(n + 1)))
        ends = np.array([(self.place(n, i)[1], self.place(n + 1, j)[1]) for i, j in pairs])

        def room(share: float) -> Any:
            return np.diff(np.sort(ends @ (1 - share, share))).min(initial=30)

        # The numbers go at the share of the way along where the lines are furthest apart.
        share = max((0.22, 0.78, 0.26, 0.74, 0.3, 0.7), key=room)
        for i, j in pairs:
            w = matrix[j, i]
            thickness = 0.6 + (4.5 if numbered else 2.6) * min(1, abs(w) / largest)
            look = {"color": tint(w, largest, 0.25, 1) if w else LINE, "arrowhead": "none"}
            self.graph.edge(f"u{n}_{i}", f"u{n + 1}_{j}", penwidth=f"{thickness:.2f}", **look)
            if numbered:
                position = (1 - share) * self.place(n, i) + share * self.place(n + 1, j)
                self.put(position, cell(number(w, 2), size=13, bgcolor="white"), padding=1)
        if bias is None or not numbered or max(matrix.shape) > 6:
            return
        for j in self.shown(n + 1):
            text = f"bias {number(floats(bias, 'bias')[j], 2)}"
            self.put(self.place(n + 1, j) + np.array([0, 40]), cell(text, MUTED, 13), padding=1)

    def errors(self, terms: Any) -> None:
        names = [layer.error for layer in self.net.notation]
        largest = largest_finite(e for name in names for e in terms[name])
        for n, name in enumerate(names, 1):
            for j in self.shown(n):
                shade, text = tint(terms[name][j], largest, 0.1), number(terms[name][j], 3)
                pill = cell(
                    f"{_subscript(name)} = {text}",
                    "white" if shade == ALARM else INK,
                    bgcolor=shade,
                )
                self.put(self.place(n, j) - np.array([0, 44]), pill, padding=4)
                self.lines.append(f"{name}[{j}] = {text}")
        for j in self.shown(n):
            target = cell(f"t = {number(terms.t[j], 3)}", MUTED)
            self.put(self.place(n, j) + np.array([72, 0]), target)


def _subscript(name: str) -> str:
    base, _, index = name.replace("delta", "δ").replace("Delta", "Δ").partition("_")
    return f"<i>{base}</i>" + (f"<sub>{index}</sub>" if index else "")
