"""The picture of a graph's walkthrough. Graphviz places the boxes; each step fills one in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...engine.value import Value
from ..common.canvas import FAINT, INK, LINE, MUTED, PANEL, PARAMETER, WHITE, new_graph, wrapped
from ..common.formula import Formula, Piece, label, plain
from ..common.labels import number
from ..common.layout import in_graphviz
from ..common.numbers import Number, Scalar
from ..common.op_formulas import symbol
from ..common.scene import (
    BACKWARD,
    FORWARD,
    Label,
    Point,
    Scene,
    Shape,
    Tint,
    arrow,
    largest_of,
    width_of,
)
from ..drawings.boxes import Box, Edge
from .close_up import close_up, is_legible
from .step import Step

_ROW, _NARROWEST = 22, 128  # the height of a line in a box, and the width that its numbers need
_MOST_OPERANDS = 3  # boxes in a close-up
_FILLS = {"input": PANEL, "parameter": PARAMETER, "result": WHITE}


@dataclass(frozen=True, repr=False, kw_only=True)
class GraphStep(Step):
    """In the backward pass, `operand`'s gradient goes from `before` to `after`."""

    node: Value
    after: float  # the value, or the gradient
    operand: Value | None = None
    position: int = 0  # among the node's operands
    upstream: float = 0.0
    local: float = 0.0
    before: float = 0.0
    is_final: bool = True  # no more will be added to `after`
    gradient: Scalar = 0.0  # `after` as a node of the lesson's graph
    slope: Scalar = 0.0  # and `local`


class _Route(NamedTuple):
    points: list[Point]
    label_at: Point


class Diagram:
    """Where the boxes and edges of a graph lie, and the shapes that show them."""

    def __init__(
        self, boxes: Sequence[Box], steps: Sequence[GraphStep], rows: int = 2, digits: int = 4
    ) -> None:
        """Each box has room for `rows` numbers under its title."""
        self.boxes, self.digits = boxes, digits
        self.narrowest = _NARROWEST + 9 * max(digits - 4, 0)
        rules = {step.node: step.lines[0] for step in steps if step.phase == "forward"}
        self.titles = {box: _title(box, rules.get(box.shown[0]), digits) for box in boxes}
        self.sizes = {box: self._size(box, rows) for box in boxes}
        self.places: dict[Box, Point] = {}
        self.routes: dict[tuple[Box, int], _Route] = {}
        self._lay_out(is_labelled=rows > 0)

    def _size(self, box: Box, rows: int) -> Point:
        width = max(map(width_of, self.titles[box])) + 14
        if not box.nodes:
            return width, _ROW + 4
        return max(width, self.narrowest if rows else 44), _ROW * (
            len(self.titles[box]) + rows
        ) + 10

    def _lay_out(self, is_labelled: bool) -> None:
        graph = new_graph(rankdir="LR", nodesep="0.2", ranksep="0.4", nslimit="4")
        graph.node_attr |= {"shape": "box", "fixedsize": "true"}
        ids = {box: str(i) for i, box in enumerate(self.boxes)}
        edges = [(box, edge) for box in self.boxes for edge in box.edges]
        for box, (width, height) in self.sizes.items():
            graph.node(ids[box], "", width=str(width / 72), height=str(height / 72))
        for n, (box, edge) in enumerate(edges):
            room = f" {plain(_role(edge))}0.{'0' * self.digits} " if is_labelled else " "
            graph.edge(ids[edge.source], ids[box], room, id=str(n), dir="none", fontsize="16")

        def point(text: str) -> Point:
            x, y = map(float, text.split(","))
            return x, -y

        with in_graphviz(graph.source) as placed:
            placed.layout(prog="dot")
            self.places = {box: point(placed.get_node(i).attr["pos"]) for box, i in ids.items()}
            for line in placed.edges(keys=False):
                box, edge = edges[int(line.attr["id"])]
                points = [point(each) for each in line.attr["pos"].split()]
                self.routes[box, edge.position] = _Route(points, point(line.attr["lp"]))

    def body(self, box: Box, *numbers: Formula) -> Label:
        at, size, lines = self.places[box], self.sizes[box], [*self.titles[box], *numbers]
        if not box.nodes:
            return Label(at, lines, size, MUTED)
        radius = 10 if box.kind == "result" else 0
        return Label(at, lines, size, INK, _FILLS[box.kind], MUTED, radius=radius)

    def wires(self) -> list[Shape]:
        return [arrow(route.points, LINE, 1.3) for route in self.routes.values()]


def _role(edge: Edge) -> Formula:
    return [label(edge.role), " = "] if edge.role else []


def _title(box: Box, rule: Formula | None, digits: int) -> list[Formula]:
    if not box.nodes:
        return [
            [*([label(box.name), " = "] if box.name else []), number(box.shown[0].data, digits)]
        ]
    if rule and width_of(rule) <= 150:
        return [rule]
    *first, last = wrapped(box.name)
    op = f": {box.op if len(box.op) < 16 else symbol(box.shown[0].op)}"[:20] if rule else ""
    return [*([line] for line in first), [label(last), op]]


def _cut(name: str) -> Piece:
    """A name that fits the narrowest box. Its end stays, since an index is often there."""
    end = "" if name.endswith("…") else name[-3:]
    shorter = [name, *(f"{name[:n]}…{end}" for n in range(12, 0, -1))]
    return next(x for x in map(label, shorter) if width_of([x]) <= _NARROWEST - 24)


def graph_scene(
    boxes: Sequence[Box], steps: Sequence[GraphStep], copies: Mapping[Value, Value], digits: int
) -> Scene:
    """`copies` has, for each node in the boxes, the one whose number is shown."""
    largest = largest_of(step.gradient for step in steps if step.phase != "forward")
    picture = _GraphScene(Diagram(boxes, steps, digits=digits), copies, largest)
    for step in steps:
        (picture.forward if step.phase == "forward" else picture.backward)(step)
    return picture.scene


class _GraphScene:
    def __init__(self, diagram: Diagram, copies: Mapping[Value, Value], largest: Scalar) -> None:
        self.diagram, self.copies, self.largest, self.scene = diagram, copies, largest, Scene()
        self.box_of = {box.shown[0]: box for box in diagram.boxes}
        self.drawn: dict[Box, Label] = {}
        self.scene.put("wires", *diagram.wires())
        for box in diagram.boxes:
            if box.kind == "result":
                self.put(box, replace(diagram.body(box, [" "], [" "]), colour=MUTED, stroke=FAINT))
            else:
                self.put(box, self.valued(box))
        first = next(box for box in diagram.boxes if box.nodes)
        self.scene.end_step([self.drawn[first]], self.near(first, [], FORWARD))

    def put(self, box: Box, body: Label) -> None:
        self.drawn[box] = body
        self.scene.put(box, body)

    def result(self, x: Scalar) -> Number:
        return Number(x, self.diagram.digits, is_result=True)

    def value(self, box: Box, is_new: bool = False) -> Number:
        x = box.shown[0]
        return Number(self.copies.get(x, x), self.diagram.digits, is_result=is_new)

    def valued(self, box: Box, gradient: Formula = (" ",), is_new: bool = False) -> Label:
        rows = [[self.value(box, is_new)], gradient] if box.nodes else []
        return self.diagram.body(box, *rows)

    def one_line(self, box: Box) -> Label:
        name = [_cut(box.name), " = "] if box.name else []
        return Label((0, 0), [[*name, self.value(box)]], fill=PANEL)

    def ring(self, box: Box, colour: str) -> Label:
        return replace(self.drawn[box], lines=(), fill=None, stroke=colour, thickness=3.5)

    def narrow(self, box: Box) -> Label:
        """The box as it was last drawn, with no more than its name for a title."""
        if not box.nodes:
            return self.drawn[box]
        lines = [[_cut(box.name)], *self.drawn[box].lines[-2:]]
        return replace(self.drawn[box], lines=lines, size=(self.diagram.narrowest, 3 * _ROW + 10))

    def near(self, box: Box, others: list[tuple[Box, Formula]], colour: str) -> list[Shape]:
        """A close-up of `box` and some of its operands, each with the text for its arrow."""
        for look in self.drawn.__getitem__, self.narrow:
            other_look = look if len(others) <= _MOST_OPERANDS else self.one_line
            shapes = close_up([look(box)], [(other_look(x), t) for x, t in others], True, colour)
            if is_legible(shapes):
                break
        return shapes

    def forward(self, step: GraphStep) -> None:
        box = self.box_of[step.node]
        self.put(box, self.valued(box, is_new=True))
        routes = [self.diagram.routes[box, edge.position] for edge in box.edges]
        highlights: list[Shape] = [
            self.ring(box, FORWARD),
            *(arrow(r.points, FORWARD, 3, True) for r in routes),
        ]
        self.scene.highlight(*highlights)
        near = self.near(box, [(edge.source, []) for edge in box.edges], FORWARD)
        self.scene.end_step([*highlights, *(self.drawn[edge.source] for edge in box.edges)], near)

    def backward(self, step: GraphStep) -> None:
        box = self.box_of[step.node]
        target = box if step.operand is None else self.box_of[step.operand]
        gradient = self.result(step.gradient)
        if step.is_final:
            shade = Tint(step.gradient, self.largest, 0.08, 0.5)
            self.put(target, replace(self.valued(target, ["grad ", gradient]), fill=shade))
        else:
            self.put(target, replace(self.valued(target, ["so far ", gradient]), dashed=True))
        highlights: list[Shape] = [self.ring(box, BACKWARD)]
        others: list[tuple[Box, Formula]] = []
        if step.operand is not None:
            route = self.diagram.routes[box, step.position]
            edge = next(edge for edge in box.edges if edge.position == step.position)
            slope = self.result(step.slope)
            note = Label(route.label_at, [[*_role(edge), slope]])
            self.scene.put((box, step.position), note)
            highlights += self.ring(target, BACKWARD), arrow(route.points[::-1], BACKWARD, 3, True)
            others = [(target, [slope])]
        self.scene.highlight(*highlights)
        self.scene.end_step(highlights, self.near(box, others, BACKWARD))
