"""`walkthrough`: the forward and the backward pass, a step at a time."""

import base64
import json
import os
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..engine.graph import is_stale, numbers_of, topological_order
from ..engine.reals import NO_GRADIENT
from ..engine.value import Value
from .boxes import Box, boxes
from .canvas import Drawing, checked_path, new_graph, printable
from .drawing import draw
from .layout import in_graphviz
from .words import Names, definition, local_rules, number, root


@dataclass(frozen=True)
class Step:
    """One step. In the backward pass, `operand`'s gradient goes from `before` to `after`."""

    phase: str  # "forward", "seed" or "backward"
    node: Value
    rule: str  # in symbols
    working: str  # the right-hand side in numbers; in the backward pass, the local slope's formula
    after: float  # the value, or the gradient
    operand: Value | None = None
    position: int = 0  # among the node's operands
    upstream: float = 0.0
    local: float = 0.0
    contribution: float = 0.0
    before: float = 0.0

    def __str__(self) -> str:
        if self.phase != "backward":
            return " = ".join(filter(None, [self.rule, self.working, number(self.after)]))
        product = f"{number(self.upstream)} × {number(self.local)} = {number(self.contribution)}"
        change = f"{number(self.before)} → {number(self.after)}"
        return f"{self.rule}, with {self.working}: {product}, so {change}"


@dataclass(frozen=True, repr=False)
class Walkthrough:
    """The `steps`, and `html`: a page that plays them, and needs no network."""

    steps: list[Step]
    boxes: list[Box]
    still: Drawing

    @cached_property
    def html(self) -> str:
        return _template("walkthrough.html").replace("{data}", _page_data(self.boxes, self.steps))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to an .html file, and return its path."""
        target = checked_path(path, (".html",))
        target.write_text(self.html, encoding="utf-8")
        return target

    def __repr__(self) -> str:
        return "\n".join(f"{i}. {step}" for i, step in enumerate(self.steps, 1))

    def _repr_html_(self) -> str:
        picture, size = self.still._repr_png_()
        return _template("notebook.html").format(
            picture=base64.b64encode(picture).decode(),
            width=size["width"],
            steps="".join(f"<li>{escape(str(step))}</li>" for step in self.steps),
            page=base64.b64encode(self.html.encode()).decode(),
        )


def walkthrough(value: Any, names: Mapping[str, Any] | None = None) -> Walkthrough:
    """Step through the forward and backward pass of `value`'s graph. It writes no `grad`.

    >>> x = ag.Value(3)
    >>> y = x * x
    >>> ag.walkthrough(y, names=locals())
    1. y = x·x = 3·3 = 9
    2. ∂y/∂y = 1
    3. ∂y/∂x += ∂y/∂y × ∂y/∂x, with ∂y/∂x = x: 1 × 3 = 3, so 0 → 3
    4. ∂y/∂x += ∂y/∂y × ∂y/∂x, with ∂y/∂x = x: 1 × 3 = 3, so 3 → 6
    """
    order, named = topological_order(root(value)), Names(names)
    named.found.setdefault(order[-1], "result")
    name = named.found = named.invent(order)
    found, steps = boxes(order, named, {}, {order[-1]}), list(_steps(order, name))
    rules = {
        step.node: step.rule[len(name[step.node]) + 1 :]
        for step in steps
        if step.phase == "forward"
    }
    for box in found:
        if len(rule := rules.get(box.shown[0], box.op)) <= 14:
            box.op = rule
    return Walkthrough(steps, found, draw(value, names))


def _template(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _steps(order: list[Value], name: dict[Value, str]) -> Iterator[Step]:
    def terms(node: Value) -> list[str]:
        return [number(x) if type(x) is float else name[x] for x in node.operands]

    y, inner = order[-1], [node for node in order if node.op]
    for node in inner:
        working = definition(node, list(map(number, numbers_of(node.operands))))
        working = "(an operand has changed since)" if is_stale(node) else working
        yield Step(
            "forward", node, f"{name[node]} = {definition(node, terms(node))}", working, node.data
        )
    top, grads = f"∂{name[y]}", {y: 1.0}
    yield Step("seed", y, f"{top}/{top}", "", 1.0)
    for node in reversed(inner):
        if node not in grads:
            continue
        formulas = local_rules(node, name[node], terms(node))
        for i, (x, slope) in enumerate(zip(node.operands, node.slopes)):
            if slope is not NO_GRADIENT:
                before, flow = grads.get(x, 0.0), slope * grads[node]
                grads[x], local = before + flow, f"∂{name[node]}/∂{name[x]}"
                rule = f"{top}/∂{name[x]} += {top}/∂{name[node]} × {local}"
                numbers = grads[node], slope, flow, before
                yield Step(
                    "backward", node, rule, f"{local} = {formulas[i]}", grads[x], x, i, *numbers
                )


def _page_data(found: list[Box], steps: list[Step]) -> str:
    """The layout and the steps as JSON. Graphviz places the boxes; the page draws them."""
    ids = {box: i for i, box in enumerate(found)}
    graph = new_graph(rankdir="LR", nodesep="0.2", ranksep="0.25", nslimit="4")
    edges: list[dict[str, Any]] = []
    nodes, edge_ids = [], {}
    for box, i in ids.items():
        value = number(box.shown[0].data)
        name, op = printable(box.name), printable(box.op)
        title = f"{name} {op}".strip()
        wide = sum(unicodedata.east_asian_width(c) in "WF" or c in "①②③" for c in title)
        w, h = (
            (8 * len(value) + 10, 24)
            if not box.nodes
            else (max(8.6 * (len(title) + wide) + 12, 112), 68)
        )
        graph.node(str(i), "", shape="box", fixedsize="true", width=str(w / 72), height=str(h / 72))
        nodes.append(
            {
                "kind": box.kind if box.nodes else "constant",
                "name": name,
                "op": op,
                "value": value,
                "w": w,
                "h": h,
            }
        )
        for edge in box.edges:
            local = "" if edge.slope is NO_GRADIENT else number(edge.slope or 0.0)
            edge_ids[box.shown[0], edge.position] = len(edges)
            graph.edge(str(ids[edge.source]), str(i), f"{edge.mark} {local} ", id=str(len(edges)))
            edges.append({"to": i, "from": ids[edge.source], "mark": edge.mark, "local": local})
    with in_graphviz(graph.source) as placed:
        placed.layout(prog="dot")
        bounds = placed.graph_attr["bb"]
        for i, node in enumerate(nodes):
            node["at"] = placed.get_node(i).attr["pos"]
        for line in placed.edges(keys=False):
            edges[int(line.attr["id"])] |= {"path": line.attr["pos"], "at": line.attr["lp"]}

    node_ids = {box.shown[0]: i for box, i in ids.items()}
    script = []
    for step in steps:
        entry: dict[str, Any] = {"phase": step.phase, "node": node_ids[step.node]}
        entry |= {key: printable(getattr(step, key)) for key in ("rule", "working")}
        numbers = "after", "upstream", "local", "contribution", "before"
        entry |= {key: number(getattr(step, key)) for key in numbers}
        script.append(
            entry
            | {"edge": edge_ids[step.node, step.position] if step.phase == "backward" else None}
        )
    data = {"box": bounds, "nodes": nodes, "edges": edges, "steps": script}
    return json.dumps(data).replace("<", "\\u003c")
