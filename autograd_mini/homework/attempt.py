"""A calculation by hand: with rounding, perhaps with slips, and from a student's own numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .interval import Interval

GIVEN_DIGITS = 4  # significant ones, as a sheet prints what is given
_FORWARD_STEPS = frozenset({"givens", "forward weights", "bias", "activation", "logarithm"})


class Slip(NamedTuple):
    """The right calculation, but at these `steps` `change(right, where)` is used instead."""

    name: str
    steps: tuple[str, ...]
    change: Callable[[Interval, Any], Interval]


class Attempt:
    """The calculation as someone would do it who wrote down `answers`, and made `slips`.

    `expected` collects what each answer should be, given the earlier ones.
    """

    def __init__(
        self, digits: int, answers: Mapping[str, Any] | None = None, second_choice: bool = False
    ) -> None:
        self.digits, self.answers, self.rounding = digits, answers or {}, 0.5 * 10.0**-digits
        self.second_choice, self.had_a_choice = second_choice, False  # see `either`
        self.slips: Sequence[Slip] = ()
        self.expected: dict[str, Interval] = {}
        self._forward_passes: dict[tuple[Slip, ...], tuple[Any, dict[str, Interval], bool]] = {}
        self._own: dict[str, Interval] = {}  # the answers that have no blanks

    def with_slips(self, *slips: Slip) -> Attempt:
        """Another go at the same sheet, with these slips."""
        other = Attempt(self.digits, self.answers, self.second_choice)
        other.slips, other._forward_passes, other._own = slips, self._forward_passes, self._own
        return other

    def forward[Result](self, work_out: Callable[[], Result]) -> Result:
        """The forward pass. Most slips leave it alone, so it is worked out once for them all."""
        slips = tuple(slip for slip in self.slips if not _FORWARD_STEPS.isdisjoint(slip.steps))
        if slips not in self._forward_passes:
            self._forward_passes[slips] = work_out(), dict(self.expected), self.had_a_choice
        result: Result
        result, written, self.had_a_choice = self._forward_passes[slips]
        self.expected |= written
        return result

    def either(self, first: Interval, second: Interval) -> Interval:
        """What two right methods give, such as σ′ from a unit's output or from its net input.

        If the student's own numbers make them disagree, one is chosen: nothing in between is right.
        """
        both, chosen = first.hull(second), second if self.second_choice else first
        disagree = abs(first.value - second.value) > first.error + second.error + 4 * self.rounding
        if not np.any(disagree):
            return both
        self.had_a_choice = True
        return chosen.where(disagree, both)

    def step(self, name: str, right: Interval, where: Any = None) -> Interval:
        """A point of the calculation at which a slip can be made."""
        for slip in self.slips:
            if name in slip.steps:
                right = slip.change(right, where)
        return right

    def rounded(self, x: Interval) -> Interval:
        """A student may round here. That changes nothing if the numbers are exact, and short."""
        # Eighths take three decimal places.
        if any(x.error.flat) or any((x.value % 0.5 ** min(self.digits, 3)).flat):
            return Interval(x.value, x.error + self.rounding)
        return x

    def given(self, value: Any) -> Interval:
        """A number as it is read from the sheet."""
        value = np.asarray(value, float)
        beyond_halves = value % 0.5
        if not np.count_nonzero(beyond_halves):
            return Interval(value, beyond_halves)  # exact
        unprinted = abs(value) * 0.5 * 10.0 ** (1 - GIVEN_DIGITS) * (beyond_halves != 0)
        return self.rounded(Interval(value, unprinted))

    def write(self, name: str, result: Interval) -> Interval:
        """Note what `name` should be, and go on with the student's own number, if there is one."""
        self.expected[name] = result = self.rounded(result)
        if name not in self.answers or name in self._own:
            return self._own.get(name, result)
        is_blank = np.isnan(self.answers[name])
        own = result.where(is_blank, Interval(self.answers[name], self.rounding))
        if not is_blank.any():
            self._own[name] = own
        return own
