"""`Step`: one step of a walkthrough, as text, as LaTeX or as a picture."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..common.canvas import checked_path
from ..common.formula import Answer, Formula, Piece, Symbol, plain
from ..common.latex import aligned, latex


@dataclass(frozen=True, repr=False)
class Step:
    """One step: what it is about, and its lines of mathematics."""

    phase: str  # "forward", "seed", "backward" or "update"
    title: Formula
    lines: Sequence[Formula]
    # Its walkthrough supplies these: the figure in words, and the step's slide in a given format.
    subject: str = field(default="", kw_only=True)
    render: Callable[[str], bytes] | None = field(default=None, kw_only=True)

    def _answers(self) -> list[Answer]:
        return [x for line in self.lines for x in line if isinstance(x, Answer)]

    @property
    def answers(self) -> dict[str, float]:
        """The numbers that it works out, unrounded, by name."""
        return {x.name: x.number.value for x in self._answers()}

    @property
    def description(self) -> Formula:
        """Its figure in words, for a reader who cannot see it."""
        words: list[Piece] = [f"{self.subject}. "]
        words += [x.text if isinstance(x, Symbol) else x for x in self.title]
        for n, answer in enumerate(self._answers()):
            words += ", " if n else ". It now shows ", f"{plain(answer.left)} = ", answer.number
        return [*words, "."]

    @property
    def latex(self) -> str:
        """Its title and lines as LaTeX for math mode, with amsmath."""
        return aligned(f"& {latex(line)}" for line in (self.title, *self.lines))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write its slide to an .svg, .png or .pdf file, and return the path."""
        target = checked_path(path, (".svg", ".png", ".pdf"))
        assert self.render is not None
        target.write_bytes(self.render(target.suffix[1:].lower()))
        return target

    def __repr__(self) -> str:
        return "\n   ".join(map(plain, [self.title, *self.lines]))
