"""Marking a script: which answers are right, and which slip explains the others."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.reals import Floats, Printable
from .problem import Attempt, Numbers, Problem, Slip
from .reading import Script
from .rough import joined
from .slips import ADVICE

_UNROUNDED = 6  # decimal places to which a program's answers are taken at their word
_CREDITED = "right", "follows"


@dataclass(frozen=True, repr=False)
class Marks(Printable):
    """`verdicts` has one for each number: right, follows, wrong, blank or unreadable.

    An answer "follows" if it is done rightly from the student's own earlier numbers.
    """

    verdicts: dict[str, Any]
    slips: list[str]
    first_error: str | None
    advice: list[str]  # which gives no number away

    def _all(self) -> NDArray[np.str_]:
        return np.concatenate(list(self.verdicts.values()), None)

    @property
    def ok(self) -> bool:
        """Whether something was answered, and all of that is right."""
        return set(self._all()) - {"blank"} == {"right"}

    @property
    def score(self) -> float:
        """The share of the whole key that is right or follows."""
        return float(np.isin(self._all(), _CREDITED).mean())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [f"{np.isin(self._all(), _CREDITED).sum()} of {self._all().size} marks"]
        for verdict in "right", "follows", "wrong", "unreadable", "blank":
            if names := [each for name in self.verdicts for each in self._with(name, verdict)]:
                heading = "follows from earlier answers" if verdict == "follows" else verdict
                lines.append(f"  {heading}: {', '.join(names)}")
        return "\n".join(lines + self.advice)

    def _with(self, name: str, verdict: str) -> list[str]:
        has_it = np.asarray(self.verdicts[name]) == verdict
        return [name] if has_it.all() else [_element(name, index) for index in np.argwhere(has_it)]


def _element(name: str, index: Any) -> str:
    return f"{name}[{','.join(map(str, index))}]" if len(index) else name


class _Fit(NamedTuple):
    """How well some slips account for a script. The less, the better."""

    unexplained: int
    residue: float
    slips: tuple[Slip, ...]


class _Marker:
    """One script, read as if rounded to `digits`. Arrays here run over all the key's numbers."""

    def __init__(self, problem: Problem, given: Numbers, script: Script, digits: int) -> None:
        self.problem, self.given, self.script = problem, given, script
        self.own = Attempt(digits, script.numbers)
        self.written = np.concatenate(list(script.numbers.values()), None)
        self.is_answered = ~np.isnan(self.written)
        self.is_right = self.distances(Attempt(digits)) <= 1
        # A 0 makes every later product 0, which shows nothing.
        self.follows = (self.distances(self.own) <= 1) & (self.written != 0)
        self.is_wrong = self.is_answered & ~self.is_right & ~self.follows

    def distances(self, attempt: Attempt) -> Floats:
        """How far each answer is from what is expected, in units of what rounding allows."""
        expected = self.problem.work(self.given, attempt)
        right = joined({name: expected[name] for name in self.script.numbers})
        allowed = 1.001 * np.maximum(right.error, attempt.rounding) + 1e-12 * abs(right.value)
        with np.errstate(all="ignore"):
            return np.where(np.isfinite(allowed), abs(self.written - right.value) / allowed, np.inf)

    def fit(self, slips: tuple[Slip, ...]) -> _Fit:
        distances = self.distances(self.own.making(*slips))[self.is_answered]
        fits = distances <= 1
        return _Fit(int(np.sum(~fits)), round(float(np.sum(distances[fits] ** 2)), 1), slips)

    def explanation(self) -> _Fit:
        """The fewest slips that account for everything, or for all but a few stray errors."""
        best, answered = self.fit(()), self.is_answered.sum()
        slips, at_first = self.problem.slips(self.given), best.unexplained
        # With too few numbers to go on, some pair of slips would fit by chance.
        for size in (1, 2)[: 2 if answered > 2 else 1]:
            if not self.is_wrong.any() or best.unexplained == 0:
                break
            fits = map(self.fit, combinations(slips, size))
            fit = min(fits, key=lambda fit: (fit.unexplained, fit.residue), default=best)
            is_telling = fit.unexplained <= min(answered / 5, at_first - fit.unexplained)
            if is_telling and fit.unexplained < best.unexplained:
                best = fit
        return best


def mark(problem: Problem, given: Numbers, script: Script, digits: int) -> Marks:
    marker = _Marker(problem, given, script, max(digits, _UNROUNDED))
    # A slip too small to show in a pencil's digits still shows in a program's.
    is_unrounded = (abs(marker.written - marker.written.round(_UNROUNDED)) > 1e-12).any()
    if not is_unrounded or (fit := marker.explanation()).unexplained:
        marker = _Marker(problem, given, script, digits)
        fit = marker.explanation()

    kinds = {
        "unreadable": np.concatenate(list(script.unreadable.values()), None),
        "right": marker.is_right,
        "follows": marker.follows,
        "wrong": marker.is_answered,
    }
    in_order = iter(np.select(list(kinds.values()), list(kinds), "blank").tolist())
    verdicts = {
        name: np.reshape([next(in_order) for _ in x.flat], x.shape).astype(object)
        for name, x in script.numbers.items()
    }
    slips = [slip.name for slip in fit.slips]
    for name in script.turned:
        if not fit.unexplained or "wrong" not in verdicts[name]:
            slips.append("transposed")
        verdicts[name][...] = "wrong"
    slips = list(dict.fromkeys(slips))

    errors = [
        (name, index) for name, each in verdicts.items() for index in np.argwhere(each == "wrong")
    ]
    advice = [f'Slip, "{name}": {ADVICE[name]}' for name in slips]
    if errors:
        rule = problem.rule(given, errors[0][0])
        advice.insert(0, f"The first error is in {_element(*errors[0])}. Look again at {rule}")
    first = _element(*errors[0]) if errors else None
    return Marks({name: each[()] for name, each in verdicts.items()}, slips, first, advice)
