"""`Marks`: what a script earned, and what to tell its author."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .content import box_name
from .problem import flat

VERDICTS = {
    "right": "right",
    "follows": "follows from earlier answers",
    "rounded": "rounded too far",
    "wrong": "wrong",
    "unreadable": "unreadable",
    "blank": "blank",
}


@dataclass(frozen=True, repr=False)
class Marks:
    """One marked script. Nothing in it gives an answer away, so it can go back to the student.

    Attributes
    ----------
    verdicts : dict
        For each number in the key: right, follows, rounded, wrong, unreadable or blank.
    points, earned : dict
        For each part of the sheet, the marks that it carries and those that the script earned.
    follow_through : float
        The share of its marks that an answer earns if it follows. It is 1, unless few steps of
        the script use this sheet's own weights or inputs.
    slips : list of str
        The names of the usual mistakes that the script made.
    first_error : str or None
        The name of the first wrong answer.
    advice : list of str
        Sentences for the student.
    """

    verdicts: dict[str, Any]
    points: dict[str, float]
    earned: dict[str, float]
    follow_through: float
    slips: list[str]
    first_error: str | None
    advice: list[str]

    @property
    def ok(self) -> bool:
        """Whether something was answered, and all of that is right."""
        return set(flat(self.verdicts)) - {"blank"} == {"right"}

    @property
    def score(self) -> float:
        """The share of the sheet's marks that the script earned, from 0 to 1."""
        return sum(self.earned.values()) / sum(self.points.values())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        parts = [f"{part} {self.earned[part] / x:.0%}" for part, x in self.points.items() if x]
        lines = [f"{self.score:.0%} ({', '.join(parts)})"]
        for verdict, heading in VERDICTS.items():
            if names := [each for name in self.verdicts for each in self._with(name, verdict)]:
                lines.append(f"  {heading}: {', '.join(names)}")
        return "\n".join(lines + self.advice)

    def _with(self, name: str, verdict: str) -> list[str]:
        has_it = np.asarray(self.verdicts[name]) == verdict
        return [name] if has_it.all() else [box_name(name, i) for i in np.argwhere(has_it)]
