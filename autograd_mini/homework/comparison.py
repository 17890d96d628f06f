"""A script beside what it should hold: by the right method, and with each slip."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.reals import Floats
from .attempt import Attempt, Slip
from .interval import Interval, concatenated, stacked
from .problem import Numbers, Problem, flat

Mask = NDArray[np.bool_]
_PAIRS_TRIED = 16
# It keeps a slip's result apart from the right one where an own number is exactly 0 or 1.
_NUDGE = 1e-9


class Diagnosis(NamedTuple):
    """Some slips, and the boxes that they account for."""

    slips: tuple[Slip, ...]
    fits: Mask
    changes: Mask  # where they give something other than the right step does
    residual: float


class Comparison:
    """One script, read as if rounded to `digits`. Arrays here have an element for each box.

    A box is *right* if rounding can have made it from the givens, and *consistent* if one right
    step makes it from the student's own earlier numbers.
    """

    def __init__(self, problem: Problem, given: Numbers, answers: Numbers, digits: int) -> None:
        self.problem, self.given, self.answers, self.digits = problem, given, answers, digits
        self.written = flat(answers)
        self.is_answered = ~np.isnan(self.written)
        nudged = {name: x + _NUDGE for name, x in answers.items()}
        self._own, self._second = Attempt(digits, nudged), Attempt(digits, nudged, True)
        self.from_givens, self.from_own = self._worked(Attempt(digits)), self.with_slips()
        self.is_right, self.is_consistent = self.fits(self.from_givens), self.fits(self.from_own)
        # As evidence, a round number counts for half, since it is more often hit by luck.
        self.evidence = np.where(self.from_givens.value % 0.125 == 0, 0.5, 1)

    def _worked(self, attempt: Attempt) -> Interval:
        """What each box should hold, with a tolerance that allows for the last rounding."""
        expected = self.problem.work(self.given, attempt)
        boxes = concatenated({name: expected[name] for name in self.answers})
        allowed = 1.001 * np.maximum(boxes.error, attempt.rounding) + 1e-12 * abs(boxes.value)
        return Interval(boxes.value, np.where(np.isfinite(allowed), allowed, np.nan))

    def with_slips(self, *slips: Slip) -> Interval:
        """What each box should hold, from the student's own numbers and with these slips."""
        first = self._worked(attempt := self._own.with_slips(*slips))
        if not attempt.had_a_choice:
            return first
        second = self._worked(self._second.with_slips(*slips))
        return second.where(self.fits(second) & ~self.fits(first), first)

    def _distances(self, expected: Interval) -> Floats:
        return np.asarray(abs(self.written - expected.value) / expected.error)

    def fits(self, expected: Interval) -> Mask:
        return self._distances(expected) <= 1

    @cached_property
    def _slips(self) -> list[Slip]:
        return self.problem.slips(self.given)

    @cached_property
    def _with_each_slip(self) -> Interval:
        return stacked([self.with_slips(slip) for slip in self._slips])

    def hides_a_slip(self, boxes: Mask) -> Mask:
        """Those `boxes` where the student's own numbers hide a slip that the key's would show."""
        hidden = np.zeros_like(boxes)
        if not boxes.any():
            return hidden
        right = self.problem.work(self.given, Attempt(self.digits))
        key = {name: right[name].value + 0 * x for name, x in self.answers.items()}  # with blanks
        on_key, slipped = Attempt(self.digits, key), self._with_each_slip
        differs = abs(slipped.value - self.from_own.value) > 1e-4 * _NUDGE
        for slip, suspect in zip(self._slips, boxes & differs & self.fits(slipped)):
            if (suspect & ~hidden).any():
                expected = self._worked(on_key.with_slips(slip))
                hidden |= suspect & (
                    abs(expected.value - self.from_givens.value) > 8 * expected.error
                )
        return hidden

    # Naming the slips

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """The one or two slips that the script supports, if any."""
        none = Diagnosis((), self.is_consistent, np.zeros_like(self.is_answered), 0.0)
        if not self.unexplained(none).any():
            return none
        singles = [self._trial((s,), self._with_each_slip[n]) for n, s in enumerate(self._slips)]
        best = self._best([single for single in singles if self._is_supported(single, none)], none)
        # With too few numbers to go on, some pair of slips would fit by chance.
        if not self.unexplained(best).any() or self.is_answered.sum() <= 2:
            return best
        pairs = []
        for a, b in self._likely_pairs(int(max(none.fits.sum() + 1, best.fits.sum()))):
            slips = singles[a].slips + singles[b].slips
            pair = self._trial(slips, self.with_slips(*slips))
            is_needed = all(self._is_supported(pair, x) for x in (none, singles[a], singles[b]))
            if is_needed and (pair.fits & ~none.fits).sum() >= 2:
                pairs.append(pair)
        return self._best(pairs, best)

    def unexplained(self, diagnosis: Diagnosis) -> Mask:
        return np.asarray(self.is_answered & ~diagnosis.fits)

    def _trial(self, slips: tuple[Slip, ...], expected: Interval) -> Diagnosis:
        changes = abs(expected.value - self.from_own.value) > expected.error
        # A slip's own extra step is rounded too.
        expected = Interval(expected.value, expected.error + changes * self._own.rounding)
        # At a kink a slip can make the tolerance so wide that any number would fit.
        is_sharp = expected.error <= np.fmax(8 * self.from_own.error, abs(expected.value) / 4)
        fits = is_sharp & ((distances := self._distances(expected)) <= 1)
        return Diagnosis(slips, fits, changes, round(float(np.sum(distances[fits] ** 2)), 1))

    def _best(self, trials: list[Diagnosis], simpler: Diagnosis) -> Diagnosis:
        better = [trial for trial in trials if trial.fits.sum() > simpler.fits.sum()]
        return min(better, key=lambda each: (-each.fits.sum(), each.residual), default=simpler)

    def _is_supported(self, trial: Diagnosis, simpler: Diagnosis) -> bool:
        """Whether `trial` accounts for more than `simpler` does, and not by chance.

        Either it accounts for everything. Or it accounts for two more boxes at least and for
        nearly all that it changes, and leaves few errors in the working that leads up to them.
        """
        is_telling = abs(self.written) > 4 * self._own.rounding  # anyone can write 0
        gained = np.flatnonzero(trial.fits & ~simpler.fits & is_telling)
        left = self.unexplained(trial)
        if not left.any():
            return len(gained) > 0
        if self.evidence[gained].sum() < 2 or (left & trial.changes).sum() > len(gained) / 4:
            return False
        return bool(left[: gained[-1]].sum() <= min(self.is_answered.sum() / 5, len(gained) / 2))

    def _likely_pairs(self, least: int) -> list[tuple[int, int]]:
        """The pairs that seem to fit the most boxes, and `least` or more.

        There are too many to work through. But two slips' effects mostly multiply, or else add.
        """
        a, b = np.triu_indices(len(self._slips), 1)
        right, slipped = self.from_own.value, self._with_each_slip
        one, other = slipped.value[a], slipped.value[b]
        miss = np.fmin(
            abs(one * other / right - self.written), abs(one + other - right - self.written)
        )
        counts = (miss <= np.fmax(slipped.error[a], slipped.error[b])).sum(axis=1)
        best = np.argsort(-counts, kind="stable")[:_PAIRS_TRIED]
        return sorted((a[n], b[n]) for n in best if counts[n] >= least)
