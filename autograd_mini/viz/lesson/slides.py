"""A walkthrough's slides: as a PDF, as single pictures, and as a PowerPoint deck."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

from ...engine.extras import require
from ..common.canvas import printable
from ..common.formula import plain
from ..common.scene import Bounds, Label, Line, Scene, Shape, bounds
from ..common.typesetting import typeset, typeset_pages
from .step import Step

_TEMPLATE = Path(__file__).with_name("slides.typ")
_WIDTH, _HEIGHT, _TITLE_HEIGHT = 960, 540, 46  # in points, as the template has them
# Areas of a slide, as (x, y, width, height): for the whole figure, or for a map and a detail.
_WHOLE = 20, 46, 920, 328
_STACKED = (20, 48, 920, 70), (20, 124, 920, 246)
_SIDE_BY_SIDE = (20, 46, 330, 328), (370, 46, 570, 328)
# Scales of the figure, whose text is 16 pt: the least for the whole and for a map, and a detail's
_SMALLEST, _SMALLEST_MAP, _DETAIL = 0.75, 0.15, 1.35
_IN_ONE_THREAD = 25  # slides of a PowerPoint deck


def _fit(box: Bounds, area: Sequence[float]) -> float:
    return min(area[2] / (box.right - box.left), area[3] / (box.bottom - box.top))


def _window(focus: Bounds, whole: Bounds, area: Sequence[float], scale: float) -> Bounds:
    """The part of the figure around `focus` that fills `area` at this scale."""

    def span(axis: int) -> tuple[float, float]:
        half, low, high = area[2 + axis] / scale / 2, whole[axis], whole[2 + axis]
        centre = (focus[axis] + focus[2 + axis]) / 2
        centre = (
            max(low + half, min(high - half, centre)) if high - low > 2 * half else (low + high) / 2
        )
        return centre - half, centre + half

    (left, right), (top, bottom) = span(0), span(1)
    return Bounds(left, top, right, bottom)


class _Pictures:
    """What each slide shows of a scene. Slides share their `shapes`, and refer to them by index.

    A slide gets only the shapes in view, so a long graph costs no more for each than a short one.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene, self.whole = scene, bounds(scene.shapes())
        self.shapes: list[Shape] = []
        self._indices: dict[tuple[int, bool], int] = {}
        self._boxes = [bounds([shape], margin=0) for shape in scene.shapes()]

    def of_step(self, n: int, alt: str) -> list[dict[str, Any]]:
        """The whole figure if it is legible, and otherwise a map with a detail."""
        whole, (focus, close_up) = self.whole, self.scene.views[n]
        if _fit(whole, _WHOLE) >= _SMALLEST:
            return [self._part(n, whole, _WHOLE, alt)]
        is_long = whole.right - whole.left > 3 * (whole.bottom - whole.top)
        map_area, area = _STACKED if is_long else _SIDE_BY_SIDE
        scale = max(_fit(whole, map_area), min(_fit(focus, map_area), _SMALLEST_MAP))
        around = _window(focus, whole, map_area, scale)
        overview = self._part(n, around, map_area, "A map of the figure", has_text=False)
        if _fit(focus, area) >= _DETAIL:
            return [overview, self._part(n, _window(focus, whole, area, _DETAIL), area, alt)]
        shapes = [self._index(shape, has_text=True) for shape in close_up]
        return [overview, {"area": area, "bounds": bounds(close_up), "shapes": shapes, "alt": alt}]

    def _part(
        self, n: int, window: Bounds, area: Sequence[float], alt: str, has_text: bool = True
    ) -> dict[str, Any]:
        """A label that the window's edge cuts loses its text: half a number would mislead."""
        shapes = []
        for entry, box in zip(self.scene.timeline, self._boxes):
            if entry.start <= n < entry.stop and window.overlaps(box):
                is_legible = has_text and window.contains(box)
                if is_legible or isinstance(entry.shape, Line) or entry.shape.size:
                    shapes.append(self._index(entry.shape, is_legible))
        return {"area": area, "bounds": window, "shapes": shapes, "alt": alt}

    def _index(self, shape: Shape, has_text: bool) -> int:
        if (key := (id(shape), has_text)) not in self._indices:
            if isinstance(shape, Label) and not has_text:
                shape = replace(shape, lines=(), room=0)
            self._indices[key] = len(self.shapes)
            self.shapes.append(shape)
        return self._indices[key]


def _title(step: Step) -> str:
    return "Backward" if step.phase == "seed" else step.phase.title()


def _data(steps: Sequence[Step], scene: Scene, numbers: Sequence[int]) -> dict[str, Any]:
    pictures = _Pictures(scene)
    slides = [
        {
            "number": n,
            "phase": _title(step := steps[n - 1]),
            "title": step.title,
            "lines": step.lines,
            "pictures": pictures.of_step(n, plain(step.description)),
        }
        for n in numbers
    ]
    return {"slides": slides, "shapes": pictures.shapes, "count": len(steps), "has_titles": True}


def slides(steps: Sequence[Step], scene: Scene, form: str, only: int = 0) -> bytes:
    """A page for each step, or for step number `only`."""
    return typeset(
        _TEMPLATE, _data(steps, scene, [only] if only else range(1, len(steps) + 1)), form
    )


def _blank_deck(pptx: Any) -> Any:
    """python-pptx's template is 4:3. Its layouts are widened, for slides that are added later."""
    presentation = pptx.Presentation()
    stretch = pptx.util.Pt(_WIDTH) / presentation.slide_width
    layouts = [*presentation.slide_layouts, presentation.slide_master]  # which they inherit from
    for shape in (shape for layout in layouts for shape in layout.shapes):
        frame = round(shape.left * stretch), shape.top, round(shape.width * stretch), shape.height
        shape.left, shape.top, shape.width, shape.height = frame
    presentation.slide_width, presentation.slide_height = map(pptx.util.Pt, (_WIDTH, _HEIGHT))
    properties = presentation.core_properties
    properties.title = "Backpropagation, step by step"
    properties.author = properties.comments = properties.last_modified_by = ""
    return presentation


def _untitled_pngs(steps: Sequence[Step], scene: Scene) -> Iterator[bytes]:
    """Each slide's picture. Typst draws one page at a time, so threads share the pages out."""

    def draw(first: int) -> list[bytes]:
        numbers = range(1, len(steps) + 1)[first : first + _IN_ONE_THREAD]
        return typeset_pages(_TEMPLATE, _data(steps, scene, numbers) | {"has_titles": False}, "png")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for pngs in pool.map(draw, range(0, len(steps), _IN_ONE_THREAD)):
            yield from pngs


def deck(steps: Sequence[Step], scene: Scene) -> bytes:
    """Each slide has a title that can be edited, a picture, and the step's text in its notes."""
    pptx = require("pptx", "print")
    points, presentation = pptx.util.Pt, _blank_deck(pptx)
    layout = presentation.slide_layouts.get_by_name("Title Only")
    for step, png in zip(steps, _untitled_pngs(steps, scene), strict=True):
        slide = presentation.slides.add_slide(layout)
        title = slide.shapes.title
        title.left, title.top, title.width, title.height = map(points, (22, 4, 916, 42))
        title.text = printable(f"{_title(step)}: {plain(step.title)}")
        paragraph = title.text_frame.paragraphs[0]
        paragraph.alignment = pptx.enum.text.PP_ALIGN.LEFT
        paragraph.font.size = points(min(22, 1750 / len(title.text)))
        picture = slide.shapes.add_picture(BytesIO(png), 0, points(_TITLE_HEIGHT), points(_WIDTH))
        # python-pptx has no property for alt text.
        picture.element.xpath(".//p:cNvPr")[0].set("descr", printable(plain(step.description)))
        notes = [printable(plain(line)) for line in (step.title, *step.lines)]
        slide.notes_slide.notes_text_frame.text = "\n".join(notes)
    presentation.save(file := BytesIO())
    return file.getvalue()
