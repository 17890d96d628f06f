"""Pictures as lists of shapes, which the player, Typst and Graphviz can each draw.

Lengths are in points, and y runs downwards.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .canvas import INK, LINE, cell, markup, new_graph, table
from .formula import Formula, Symbol, html, plain

Point = tuple[float, float]
TEXT = 16  # the size of a label's text
FORWARD, BACKWARD = "#1b7f5c", "#a23bb5"  # neither is the colour of a sign


@dataclass(frozen=True)
class Label:
    """Lines of text centred on `at`, in a frame of `size` or else as large as they need."""

    at: Point
    lines: Sequence[Formula] = ()
    size: Point | None = None
    colour: str = INK
    fill: str | None = None
    stroke: str | None = None
    thickness: float = 1.4
    radius: float = 4
    dashed: bool = False


@dataclass(frozen=True)
class Line:
    """A Bézier path: a start, then three points for each stretch."""

    points: Sequence[Point]
    colour: str = LINE
    thickness: float = 1.4
    head: Sequence[Point] = ()  # the corners of an arrowhead
    flowing: bool = False  # something is seen to travel along it


Shape = Label | Line


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def straight(start: Point, end: Point) -> list[Point]:
    return [between(start, end, share) for share in (0, 1 / 3, 2 / 3, 1)]


def between(start: Point, end: Point, share: float) -> Point:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def arrow(points: Sequence[Point], colour: str, thickness: float, flowing: bool = False) -> Line:
    """A line whose head ends at the last of `points`."""
    tip = points[-1]
    behind = next((p for p in reversed(points) if math.dist(p, tip) > 8), (tip[0] - 1, tip[1]))
    x, y = base = between(tip, behind, (7 + 2 * thickness) / math.dist(behind, tip))
    dx, dy = (tip[0] - x) * 0.45, (tip[1] - y) * 0.45
    head = tip, (x - dy, y + dx), (x + dy, y - dx)
    return Line([*points[:-1], base], colour, thickness, head, flowing)


def width_of(line: Formula) -> float:
    """About how wide a line of a label is. It errs on the wide side."""

    def letters(text: str) -> float:
        return sum(0.3 if c in " .,·()" else 1 if c > "\u2400" else 0.8 if c in "MWmw" else 0.58
                   for c in text)  # fmt: skip

    return TEXT * sum(
        letters(piece.base) + 0.8 * max(letters(piece.sub), letters(piece.sup))
        if isinstance(piece, Symbol)
        else letters(plain([piece]))
        for piece in line
    )


def extent(label: Label) -> Point:
    return label.size or (max(map(width_of, label.lines)) + 8, 1.5 * TEXT * len(label.lines))


def bounds(shapes: Iterable[Shape]) -> Bounds:
    corners: list[Point] = []
    for shape in shapes:
        if isinstance(shape, Line):
            corners += [*shape.points, *shape.head]
        else:
            (x, y), (width, height) = shape.at, extent(shape)
            corners += (x - width / 2, y - height / 2), (x + width / 2, y + height / 2)
    xs, ys = zip(*corners)
    return Bounds(min(xs) - 4, min(ys) - 4, max(xs) + 4, max(ys) + 4)


def moved(labels: Sequence[Label], to: Point) -> list[Label]:
    """The labels, shifted together so that the first is centred on `to`."""
    dx, dy = to[0] - labels[0].at[0], to[1] - labels[0].at[1]
    return [replace(each, at=(each.at[0] + dx, each.at[1] + dy)) for each in labels]


def close_up(
    unit: Sequence[Label], others: Sequence[tuple[Label, Formula]], on_left: bool, colour: str
) -> list[Shape]:
    """A unit with its neighbours drawn in beside it, and a labelled arrow for each.

    It is what a small screen shows of a step whose parts lie far apart.
    """
    side, (width, _) = -1 if on_left else 1, extent(unit[0])
    gap = max([70, *(width_of(text) + 40 for _, text in others)])
    pitch = max(
        [min(64, 250 / max(len(others), 1)), *(extent(other)[1] + 8 for other, _ in others)]
    )
    shapes: list[Shape] = [*moved(unit, (0, 0))]
    for row, (other, text) in enumerate(others):
        offset = row - (len(others) - 1) / 2
        near, far = (side * width / 2, 3 * offset), (side * (width / 2 + gap), pitch * offset)
        is_incoming = on_left == (colour == FORWARD)
        points = straight(far, near) if is_incoming else straight(near, far)
        shapes += arrow(points, colour, 2.4, flowing=True), *moved(
            [other], (far[0] + side * extent(other)[0] / 2, far[1])
        )  # fmt: skip
        if text:
            share = 0.5 if len(others) == 1 else 1 - (width_of(text) / 2 + 12) / gap
            shapes.append(Label(between(near, far, share), [text], fill="#ffffff"))
    return shapes


@dataclass
class Cue:
    """A shape that is on show from step `start` until just before step `stop`."""

    shape: Shape
    start: int
    stop: int = 10**9


class View(NamedTuple):
    """Where a step happens, and what to show if that cannot be seen whole and legibly."""

    focus: Bounds
    close_up: list[Shape]


@dataclass
class Scene:
    """A picture that changes step by step. Step 0 is the picture before anything has happened."""

    cues: list[Cue] = field(default_factory=list)
    views: list[View] = field(default_factory=list)
    _on_show: dict[Hashable, list[Cue]] = field(default_factory=dict)

    def put(self, key: Hashable, *shapes: Shape) -> None:
        """From this step on, show `shapes` in place of what had that key."""
        for cue in self._on_show.get(key, []):
            cue.stop = len(self.views)
        self._on_show[key] = [Cue(shape, len(self.views)) for shape in shapes]
        self.cues += self._on_show[key]

    def flash(self, *shapes: Shape) -> None:
        """Show `shapes` during this step alone."""
        self.cues += [Cue(shape, len(self.views), len(self.views) + 1) for shape in shapes]

    def end_step(self, focus: Iterable[Shape], close_up: list[Shape]) -> None:
        self.views.append(View(bounds(focus), close_up))

    def shapes(self, step: int | None = None) -> list[Shape]:
        """What is on show at a step, or ever."""
        return [cue.shape for cue in self.cues if step is None or cue.start <= step < cue.stop]


def to_graphviz(shapes: Sequence[Shape]) -> Any:
    """Labels and straight lines as a `graphviz.Digraph`, with every position pinned."""
    graph = new_graph("neato", layout="neato", inputscale="72", outputorder="edgesfirst")
    graph.node_attr |= {"shape": "plain"}

    def pin(point: Point) -> str:
        return f"{point[0]:.1f},{-point[1]:.1f}!"

    for n, shape in enumerate(shapes):
        if isinstance(shape, Line):
            for end, point in ("a", shape.points[0]), ("b", shape.points[-1]):
                graph.node(f"{end}{n}", "", pos=pin(point), shape="point", width="0", style="invis")
            look = {"color": shape.colour, "penwidth": f"{shape.thickness:.2f}"}
            graph.edge(f"a{n}", f"b{n}", arrowhead="none", **look)
            continue
        fill = None if shape.size else shape.fill
        rows = [cell(graphviz_html(line), shape.colour, TEXT, bgcolor=fill) for line in shape.lines]
        look = {}
        if shape.size:
            is_round = shape.size[0] == shape.size[1] <= 2 * shape.radius
            look = {
                "shape": "circle" if is_round else "box",
                "style": "filled,rounded" if shape.radius else "filled",
                "fixedsize": "shape",
                "width": f"{shape.size[0] / 72:.3f}",
                "height": f"{shape.size[1] / 72:.3f}",
                "fillcolor": shape.fill or "none",
                "color": shape.stroke or "none",
                "penwidth": str(shape.thickness),
            }
        graph.node(f"n{n}", table(rows, 2) if rows else "", pos=pin(shape.at), **look)
    return graph


def graphviz_html(line: Formula) -> str:
    """Graphviz knows <i>, <sub> and <sup>, but no <span> and no attributes on them."""
    pieces = [piece if isinstance(piece, Symbol) else plain([piece]) for piece in line]
    return html(pieces, markup).replace('<span class="scripts">', "").replace("</span>", "") or " "
