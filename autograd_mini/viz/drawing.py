"""`draw`: the computation graph as a picture."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..engine.graph import culprit, data_of, is_stale, topological_order
from ..engine.reals import NO_GRADIENT, to_count
from ..engine.value import Value
from .boxes import Box, Edge, columns, neighbourhood
from .canvas import (
    ALARM,
    FAINT,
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
from .folding import LEVELS, WIDEST, fold
from .words import Names, number, root

_LOOKS = {
    "input": {"style": "filled", "fillcolor": "#f1f3f6", "color": LINE},
    "parameter": {
        "style": "filled",
        "fillcolor": "#e3f3ea",
        "color": "#2e8b62",
        "peripheries": "2",
    },
    "constant": {"shape": "plain"},
    "result": {"style": "rounded,filled", "fillcolor": "white", "color": MUTED},
    "fold": {"style": "rounded,dashed,filled", "fillcolor": "#fafbfc", "color": MUTED},
}


def draw(
    value: Any,
    names: Mapping[str, Any] | None = None,
    *,
    level: str = "auto",
    around: Value | None = None,
    radius: int = 2,
    direction: str | None = None,
    precision: int = 3,
    highlight: Collection[Value] = (),
) -> Drawing:
    """Draw the graph of `value`, or of several, with gradients if `backward` has run.

    `names=locals()` names unlabelled nodes after your variables. `level` is "scalar", "neuron",
    "layer", or "auto" to fold as far as it takes to stay legible. `around` shows only what lies
    within `radius` edges of one node. `direction` is "LR", "TB", "RL" or "BT"; `precision` counts
    significant digits. If `highlight` lists nodes, all others are dimmed.

    >>> x = ag.Value(3, "x")
    >>> y = x * x
    >>> y.backward()
    >>> ag.draw(y, names=locals())
    x: 3, grad 6
    y ×: 9, grad 1
    """
    items = value if isinstance(value, list | tuple) else [value]
    if not (roots := [root(x) for item in items for x in np.ravel(item)]):
        raise ValueError("value must be a Value or several, but it is empty")
    if level not in ("auto", *LEVELS):
        raise ValueError(f"level must be 'auto' or one of {LEVELS}, not {level!r}")
    if direction not in (None, "LR", "TB", "RL", "BT"):
        raise ValueError(f"direction must be 'LR', 'TB', 'RL' or 'BT', not {direction!r}")
    order, named, lit = topological_order(*roots), Names(names), set(highlight)
    painter = _Painter(roots, named, to_count(precision, "precision"), lit)
    if around is None:
        faults = [culprit(x) for x in roots if not math.isfinite(x.data)]
        ends = [x for x in lit if x.op is None][:4]
        found = fold(order, named, level, {*roots, *faults[:2], *ends})
    elif root(around) in set(order):
        roots = [root(around)]
        found = neighbourhood(order, named, roots[0], to_count(radius, "radius"))
    else:
        raise ValueError("around must be a node of this graph")
    is_deep = -min(columns(found).values()) >= WIDEST
    return painter.paint(found, set(roots), direction or ("TB" if is_deep else "LR"))


class _Painter:
    def __init__(self, roots: list[Value], names: Names, precision: int, lit: set[Value]) -> None:
        self.names, self.precision, self.lit = names, precision, lit
        # Until a backward pass has reached a root, any grad below it is left over from another.
        inner = [node for node in roots if node.op] or roots
        self.has_grads = any(node.grad is not NO_GRADIENT for node in inner)
        self.largest = 0.0

    def grads(self, nodes: list[Value]) -> list[float]:
        return [x.grad for x in nodes if x.grad is not NO_GRADIENT] if self.has_grads else []

    def is_dim(self, box: Box) -> bool:
        return bool(self.lit) and self.lit.isdisjoint(box.nodes)

    def paint(self, found: list[Box], roots: set[Value], direction: str) -> Drawing:
        effort = "0.3" if len(found) > 100 else "2"
        graph = new_graph(
            rankdir=direction, nodesep="0.25", ranksep="0.3", nslimit="4", mclimit=effort
        )
        graph.node_attr |= {"shape": "box", "margin": "0.06", "width": "0.3"}
        graph.edge_attr |= {"arrowsize": "0.7"}
        self.largest = largest_finite(g for box in found for g in self.grads(box.shown))
        ids, lines = {box: f"n{i}" for i, box in enumerate(found)}, []
        for box in found:
            label, line = self.label(box)
            look = _LOOKS[box.kind] | {"penwidth": "1.1" if roots.isdisjoint(box.shown) else "2.4"}
            if not all(map(math.isfinite, data_of(box.shown))):
                look |= {"color": ALARM, "penwidth": "3"}
            if self.is_dim(box):
                look |= {"color": FAINT, "fillcolor": "white"}
            graph.node(ids[box], label, **look)
            lines += [line] if box.kind != "constant" else []
            bundles = {}  # several edges from a box of many nodes are drawn as one
            for i, edge in enumerate(box.edges):
                is_single = len(edge.source.shown) == 1
                bundles[i if is_single else edge.source] = edge if is_single else Edge(edge.source)
            for edge in bundles.values():
                look = self.edge_look(edge, box)
                if box.neuron and direction == "LR":  # it arrives at its weight's row
                    ports = {"tailport": "e", "headport": f"w{edge.position}:w"}
                    look |= ports | {"label": "", "minlen": "3"}
                graph.edge(ids[edge.source], ids[box], **look)
        graph.attr(label=self.legend(found), labelloc="b")
        return Drawing(graph, "\n".join(lines))

    def figures(
        self, nodes: list[Value], dim: bool, prefix: str = "grad "
    ) -> list[tuple[str, str]]:
        """The nodes' values and then their gradients, each as text and as a table cell."""
        found = []
        for is_grad, numbers in enumerate([data_of(nodes), self.grads(nodes)]):
            if numbers:
                extreme = max(numbers, key=lambda x: math.inf if math.isnan(x) else abs(x))
                ends = [extreme] if math.isnan(extreme) else [min(numbers), max(numbers)]
                text = prefix * is_grad + " … ".join(
                    dict.fromkeys(number(x, self.precision) for x in ends)
                )
                fill = tint(extreme, self.largest, 0.1) if is_grad and extreme and not dim else None
                if math.isfinite(extreme):
                    found.append((text, cell(text, LINE if dim else INK, bgcolor=fill)))
                else:
                    found.append((text, cell(text, "white", bgcolor=ALARM)))
        return found

    def label(self, box: Box) -> tuple[str, str]:
        """The box's contents, as a Graphviz table and as a line of text."""
        dim = self.is_dim(box)
        ink, muted = (LINE, LINE) if dim else (INK, MUTED)
        span = 2 + self.has_grads if box.neuron else None
        title = [f"<b>{markup(box.name)}</b>"] if box.name else []
        title += [f'<font color="{muted}">{markup(box.op)}</font>'] if box.op else []
        rows = [cell("  ".join(title), ink, colspan=span)] if title else []
        rows += [cell(markup(box.note), muted, 13)] if box.note else []
        figures = self.figures(box.shown, dim)
        facts = [box.note] * bool(box.note) + [text for text, _ in figures]
        if neuron := box.neuron:
            headings = [" ", "value", "grad"][:span]
            rows.append("".join(cell(h, muted, 13, width=66 * (h != " ")) for h in headings))
            fields = [
                (self.names(w) or "wb"[i >= len(neuron.inputs)], w)
                for i, w in enumerate(neuron.weights)
            ]
            fields += [("net", neuron.net)] * (neuron.net is not neuron.output) + [
                ("out", neuron.output)
            ]
            for i, (name, node) in enumerate(fields):
                fill = _LOOKS["parameter"]["fillcolor"] if node.op is None and not dim else None
                first = cell(markup(name), ink, align="left", bgcolor=fill, port=f"w{i}")
                rows.append(first + "".join(each for _, each in self.figures([node], dim, "")))
        else:
            rows += [each for _, each in figures]
        if any(map(is_stale, box.nodes)):
            facts.append("operand changed since")
            rows.append(cell(f"<b>{facts[-1]}</b>", ALARM, 13, colspan=span))
        return table(rows, 2), f"{f'{box.name} {box.op}'.strip() or box.kind}: {', '.join(facts)}"

    def edge_look(self, edge: Edge, box: Box) -> dict[str, str]:
        dim = self.is_dim(box) or self.is_dim(edge.source)
        look = {"color": FAINT if dim else LINE}
        if edge.slope is None:
            return look | {"penwidth": "2.2"}
        text = (
            edge.mark
            if edge.slope is NO_GRADIENT
            else f"{edge.mark} {number(edge.slope, self.precision)}"
        )
        if text:
            look["label"] = table([cell(text.strip(), LINE if dim else INK, 13)])
        if edge.slope is NO_GRADIENT:
            return look | {"style": "dashed" if edge.source.nodes else "solid"}
        if self.lit:
            return look if dim else look | {"color": INK, "penwidth": "2.6"}
        for upstream in self.grads([box.neuron.net] if box.neuron else box.shown):
            if flow := edge.slope * upstream:
                share = min(1, abs(flow) / (self.largest or 1))
                look |= {
                    "color": tint(flow, self.largest, 0.5, 1),
                    "penwidth": f"{1 + 2 * share**0.5:.2f}",
                }
        return look

    def legend(self, found: list[Box]) -> str:
        kinds = {box.kind for box in found} | {"parameter" for box in found if box.neuron}
        keys: list[tuple[str, str]] = [
            (kind, _LOOKS[kind]["fillcolor"]) for kind in ("input", "parameter") if kind in kinds
        ]
        if self.has_grads:
            keys += [("grad &gt; 0", tint(1, 1)), ("grad &lt; 0", tint(-1, 1))]
        labelled = any(edge.slope is not None for box in found for edge in box.edges)
        return legend(keys, "on edges: local derivatives" if labelled else " ")
