"""`Walkthrough`: a list of steps with a picture, to print, to play or to show as slides."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from ..common.canvas import Drawing, checked_path
from ..common.pages import in_notebook
from ..common.scene import Scene
from .live import Live
from .player import player
from .slides import deck, slides
from .step import Step

MOST_SLIDES = 300


class Walkthrough:
    """The `steps`, and `html`: a page that plays them, and needs no network."""

    def __init__(
        self,
        steps: Sequence[Step],
        subject: str,
        live: Live | str,
        still: Drawing,
        draw_scene: Callable[[], Scene],
    ) -> None:
        """`subject` is the figure in words. In a recording, `live` is the reason for that."""
        self.steps = [
            replace(step, subject=subject, render=partial(self._slide, n))
            for n, step in enumerate(steps, 1)
        ]
        self._subject, self._live, self._still = subject, live, still
        self._draw_scene = draw_scene  # called late, since the text needs no layout

    @cached_property
    def scene(self) -> Scene:
        return self._draw_scene()

    @cached_property
    def html(self) -> str:
        lines = (
            [] if isinstance(self._live, str) else [["To change a number, drag it or click it."]]
        )
        start = Step("start", ["Only what is given is known so far"], lines, subject=self._subject)
        return player([start, *self.steps], self.scene, self._live)

    def _slide(self, n: int, form: str) -> bytes:
        return slides(self.steps, self.scene, form, only=n)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the player to an .html file, or slides to a .pdf or .pptx, and return the path."""
        target = checked_path(path, (".html", ".pdf", ".pptx"))
        form = target.suffix[1:].lower()
        if form == "html":
            content = self.html.encode()
        elif len(self.steps) > MOST_SLIDES:
            raise ValueError(
                f"slides are limited to {MOST_SLIDES} steps, and this has {len(self.steps):,}: "
                "save it as .html, or walk through a smaller example"
            )
        elif form == "pdf":
            content = slides(self.steps, self.scene, form)
        else:
            content = deck(self.steps, self.scene)
        target.write_bytes(content)
        return target

    def __repr__(self) -> str:
        return "\n".join(f"{i}. {step!r}" for i, step in enumerate(self.steps, 1))

    def _repr_html_(self) -> str:
        return in_notebook(self.html, self._still, self._subject, list(map(repr, self.steps)))
