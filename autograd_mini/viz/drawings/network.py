"""`draw_network`: the textbook's figure."""

from typing import Any

from ...engine.arrays import floats, vector
from ...nn.layers import MLP
from ...textbook.passes import Loss, Model
from ..common.canvas import Drawing, cell, largest_finite, legend, markup, tint
from ..common.formula import USUAL, Notation, plain
from ..common.labels import number, plural
from ..common.scene import Shape
from .figure import Figure
from .scene_to_dot import to_graphviz


def draw_network(net: MLP, x: Any = None, t: Any = None, loss: Loss | None = None) -> Drawing:
    """Draw an MLP: its weights; given `x`, each unit's numbers; given `t` too, its error term.

    Parameters
    ----------
    net : nn.MLP
        A textbook network is drawn in its own symbols. Any other is written with net inputs z,
        outputs a and δ = ∂L/∂z.
    x : array_like, optional
        One observation's inputs.
    t : array_like or int, optional
        Its target, or the index of its class.
    loss : callable, optional
        `loss(outputs, t)`. Any network but a textbook one needs it for the error terms.

    Returns
    -------
    Drawing
        It shows in a notebook, prints as text, and has `save(path)`.

    Examples
    --------
    >>> net = ag.SquaredErrorNetwork([1, 1], bias=False)
    >>> net.w_jk = 0
    >>> ag.draw_network(net, x=[2], t=[1])
    input (1 unit) 2
    output (1 unit, σ) 0.5
    e_k[0] = 0.125
    E = 0.125
    """
    model = Model(net, loss)
    if (t is not None and x is None) or (loss is not None and t is None):
        raise ValueError("t needs x as well, and loss needs both")
    return network_drawing(model, x, t)


def network_drawing(model: Model, x: Any, t: Any, notation: Notation = USUAL) -> Drawing:
    figure = Figure(model, x is not None, down=106 if x is not None else 108, notation=notation)
    shapes, lines, lead = figure.headings(), [], ""
    for n, (weight, bias) in enumerate(model.weights()):
        shapes += figure.weights(n, weight, bias)

    numbers = [] if x is None else [(floats(vector(x, "x"), "x"),) * 2, *model.forward(x)]
    for column, size in enumerate(figure.sizes):
        kind = f", {figure.activation(column - 1) or 'linear'}" if column else ""
        lines.append(f"{figure.role(column)} ({plural(size, 'unit')}{kind})")
        for j in figure.shown(column):
            texts = [figure.number(each[j]) for each in numbers[column][::-1]] if numbers else []
            shapes += figure.unit(column, j, *texts)
            shapes += [figure.input_name(j)] if texts and column == 0 else []
            lines[-1] += f" {texts[0].printed()}" if texts else ""

    if t is not None:
        computed = model.run(x, t)
        shapes += figure.targets(computed.t.tolist())
        largest = largest_finite(e for layer in computed.layers for e in layer.error)
        for n, (names, layer) in enumerate(zip(model.convention.names, computed.layers)):
            for j in figure.shown(n + 1):
                shapes.append(figure.error(n, j, error := figure.number(layer.error[j]), largest))
                lines.append(f"{names.error}[{j}] = {error.printed()}")
        objective = plain(figure.formula(model.convention.objective))
        lines.append(f"{objective} = {number(computed.objective, notation.loss_digits)}")
        lead = cell(f"<b>{markup(lines[-1])}</b>      ", size=16)
    return Drawing(_with_legend(shapes, lead, figure.split), "\n".join(lines))


def _with_legend(shapes: list[Shape], lead: str, split: bool) -> Any:
    note = "thicker lines are larger weights" + "; a unit shows net input | output" * split
    graph = to_graphviz(shapes)
    keys = [("positive", tint(1, 1)), ("negative", tint(-1, 1))]
    graph.attr(label=legend(keys, note, lead), labelloc="b")
    return graph
