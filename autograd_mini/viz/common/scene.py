"""Pictures as lists of shapes, which the player, Typst and Graphviz can each draw.

Lengths are in points, and y runs downwards.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...engine import ops
from .canvas import ALARM, INK, LINE, WHITE, share_of, tint
from .formula import Formula, Piece, Symbol, numbers_in, plain
from .numbers import Number, Scalar, value_of

Point = tuple[float, float]
TEXT = 16  # the size of a label's text
FORWARD, BACKWARD = "#1b7f5c", "#a23bb5"  # neither is the colour of a sign


@dataclass(frozen=True, eq=False)
class Scale:
    """A look that runs from `least` to `most` as a number's size goes from 0 to `largest`."""

    source: Scalar
    largest: Scalar
    least: float
    most: float


class Tint(Scale):
    def printed(self) -> str:
        return tint(value_of(self.source), value_of(self.largest), self.least, self.most)


class Thickness(Scale):
    def printed(self) -> float:
        share = share_of(value_of(self.source), value_of(self.largest))
        return self.least + (self.most - self.least) * share


def largest_of(numbers: Iterable[Scalar]) -> Scalar:
    """The largest size among them, as a node if they are nodes."""
    largest: Scalar = ops.max(*map(ops.abs, numbers), 0.0)
    return largest


@dataclass(frozen=True)
class Label:
    """Lines of text centred on `at`, in a frame of `size` or else as large as they need."""

    at: Point
    lines: Sequence[Formula] = ()
    size: Point | None = None
    colour: str = INK
    fill: str | Tint | None = None
    stroke: str | None = None
    thickness: float = 1.4
    radius: float = 4
    dashed: bool = False
    room: float = 0  # if given, a long number is set smaller to stay within this width
    text_size: float = TEXT

    def fixed(self) -> Label:
        """With the look that its numbers give it now. A NaN or an infinity stands out."""
        fill = self.fill.printed() if isinstance(self.fill, Tint) else self.fill
        is_finite = all(math.isfinite(x.value) for line in self.lines for x in numbers_in(line))
        colour = WHITE if fill == ALARM else self.colour if is_finite else ALARM
        is_tight = self.room and any(numbers_in(self.lines[0]))
        size = min(TEXT, self.room / (0.55 * len(plain(self.lines[0])))) if is_tight else TEXT
        return replace(self, fill=fill, colour=colour, text_size=size)


@dataclass(frozen=True)
class Line:
    """A Bézier path: a start, then three points for each stretch."""

    points: Sequence[Point]
    colour: str | Tint = LINE
    thickness: float | Thickness = 1.4
    head: Sequence[Point] = ()  # the corners of an arrowhead
    flowing: bool = False  # something is seen to travel along it

    def fixed(self) -> Line:
        """With the colour and thickness that its number gives it now."""
        colour, thickness = self.colour, self.thickness
        return replace(
            self,
            colour=colour.printed() if isinstance(colour, Tint) else colour,
            thickness=thickness.printed() if isinstance(thickness, Thickness) else thickness,
        )


Shape = Label | Line


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def contains(self, other: Bounds) -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom

    def overlaps(self, other: Bounds) -> bool:
        across = self.left <= other.right and other.left <= self.right
        return across and self.top <= other.bottom and other.top <= self.bottom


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

    def width(piece: Piece) -> float:
        if isinstance(piece, Symbol):
            return letters(piece.base) + 0.8 * max(letters(piece.sub), letters(piece.sup))
        can_change = isinstance(piece, Number) and not isinstance(piece.source, float)
        room = "0." + "0" * piece.digits if isinstance(piece, Number) and can_change else ""
        return max(letters(plain([piece])), letters(room))

    return TEXT * sum(map(width, line))


def extent(label: Label) -> Point:
    return label.size or (max(map(width_of, label.lines)) + 8, 1.5 * TEXT * len(label.lines))


def bounds(shapes: Iterable[Shape], margin: float = 4) -> Bounds:
    corners: list[Point] = []
    for shape in shapes:
        if isinstance(shape, Line):
            corners += [*shape.points, *shape.head]
        else:
            (x, y), (width, height) = shape.at, extent(shape)
            corners += (x - width / 2, y - height / 2), (x + width / 2, y + height / 2)
    xs, ys = zip(*corners)
    return Bounds(min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin)


@dataclass
class TimedShape:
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

    timeline: list[TimedShape] = field(default_factory=list)
    views: list[View] = field(default_factory=list)
    _on_show: dict[Hashable, list[TimedShape]] = field(default_factory=dict)

    def put(self, key: Hashable, *shapes: Shape) -> None:
        """From this step on, show `shapes` in place of what had that key."""
        for entry in self._on_show.get(key, []):
            entry.stop = len(self.views)
        self._on_show[key] = [TimedShape(shape, len(self.views)) for shape in shapes]
        self.timeline += self._on_show[key]

    def highlight(self, *shapes: Shape) -> None:
        """Show `shapes` during this step alone."""
        self.timeline += [
            TimedShape(shape, len(self.views), len(self.views) + 1) for shape in shapes
        ]

    def end_step(self, focus: Iterable[Shape], close_up: list[Shape]) -> None:
        self.views.append(View(bounds(focus), close_up))

    def shapes(self, step: int | None = None) -> list[Shape]:
        """What is on show at a step, or ever."""
        return [
            entry.shape
            for entry in self.timeline
            if step is None or entry.start <= step < entry.stop
        ]
