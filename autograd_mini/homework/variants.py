"""A student's own numbers: fit for a pencil, and such that every slip shows.

A sheet is marked weeks after it is set, so what is drawn here must never change. It depends on the
problems' `choices`, `penalty` and `slips_to_separate`, and on the allowance for rounding. Tests pin
the result.
"""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, count
from typing import Any, NamedTuple

import numpy as np

from ..engine.reals import Floats
from .attempt import Attempt, Slip
from .interval import Interval, concatenated, stacked
from .problem import Numbers, Problem

_DIGITS = 3
_VISIBLE = 0.8  # a visible difference, as a share of the most that rounding could do to two scripts
_TRIES_FOR_EACH_NUMBER, _TRIES_FOR_SLIPS, _ROUNDS = 60, 160, 5
_Drawn = list[float]


class _Pair(NamedTuple):
    """Two ways to go that should be told apart. None is the right one."""

    one: Slip | None
    other: Slip | None
    in_gradients: bool  # or else only elsewhere, as a step uphill is


def _random_numbers(seed: str) -> Iterator[int]:
    """Random numbers that rest on SHA-256 alone."""
    for n in count():
        yield int.from_bytes(hashlib.sha256(f"{n} {seed}".encode()).digest()[:8])


def _local_search(
    drawn: _Drawn,
    problem: Problem,
    stream: Iterator[int],
    cost: Callable[[Numbers, float], float],
    tries: int,
) -> _Drawn:
    """Draw one number afresh at a time, and keep it unless the cost rises.

    `cost(given, limit)` may stop short, once it knows that it is above the limit.
    """
    least = math.inf

    @cache
    def cost_of(*numbers: float) -> float:
        # Rounded, so that no machine's last bit decides.
        return round(cost(problem.given(numbers), least + 1e-5), 6)

    least = cost_of(*drawn)
    for _ in range(tries):
        if least == 0:
            break
        i = next(stream) % len(drawn)
        trial = drawn.copy()
        trial[i] = problem.choices[i][next(stream) % len(problem.choices[i])]
        if (trial_cost := cost_of(*trial)) <= least:
            drawn, least = trial, trial_cost
    return drawn


class _Scripts:
    """What students would write on one sheet, with each slip or none."""

    def __init__(self, problem: Problem, given: Numbers) -> None:
        self.problem, self.given = problem, given
        self.attempt = Attempt(_DIGITS)
        self.right = problem.work(given, self.attempt)
        self._scripts: dict[Slip | None, Interval] = {}

    def penalty(self) -> float:
        return self.problem.penalty(self.given, {name: x.value for name, x in self.right.items()})

    def _with(self, slip: Slip | None) -> Interval:
        if slip not in self._scripts:
            script = (
                self.problem.work(self.given, self.attempt.with_slips(slip)) if slip else self.right
            )
            self._scripts[slip] = concatenated(script)
        return self._scripts[slip]

    @cached_property
    def _is_gradient(self) -> Any:
        sizes = [x.value.size for x in self.right.values()]
        return np.repeat([name in self.problem.gradients for name in self.right], sizes)

    def gaps(self, pairs: Sequence[_Pair]) -> Interval:
        """A row for each pair, with the differences between their answers."""
        ones = stacked([self._with(pair.one) for pair in pairs])
        others = stacked([self._with(pair.other) for pair in pairs])
        counts = self._is_gradient | ~np.array([[pair.in_gradients] for pair in pairs])
        return (ones - others).times(counts)

    def separations(self, pairs: Sequence[_Pair]) -> Floats:
        """The largest of each pair's gaps, in units of what rounding could do."""
        gaps = self.gaps(pairs)
        apart = abs(gaps.value) / np.maximum(gaps.error, 10.0**-_DIGITS)
        return np.asarray(np.fmax.reduce(apart, axis=1, initial=0))


def _pairs_that_can_differ(problem: Problem, drawn: _Drawn) -> list[_Pair]:
    """Some slips change nothing whatever the numbers, such as leaving out a live ReLU's slope.

    Irregular numbers tell those from slips that these numbers hide by accident.
    """
    irregular = problem.given([x + 0.2 * math.sin(n * n + 1) for n, x in enumerate(drawn)])
    given = irregular | {name: x for name, x in problem.given(drawn).items() if name == "t"}
    ways = [None, *problem.slips_to_separate(given)]
    pairs = [_Pair(*two, where) for two in combinations(ways, 2) for where in (False, True)]
    is_apart = (abs(_Scripts(problem, given).gaps(pairs).value) > 1e-9).any(axis=1)
    differ = {pair for pair, apart in zip(pairs, is_apart) if apart}
    # A way whose gradients repeat an earlier one's need only be told from the right one.
    repeats = {pair.other for pair in pairs if pair.in_gradients and pair not in differ}

    def matters(pair: _Pair) -> bool:
        if not pair.in_gradients:
            return pair.one is None and pair.other in repeats
        is_one_slip = pair.one and pair.other and pair.one.name == pair.other.name
        return repeats.isdisjoint([pair.one, pair.other]) and not is_one_slip

    return [pair for pair in pairs if pair in differ and matters(pair)]


@np.errstate(all="ignore")
def variant(problem: Problem, seed: str) -> Numbers:
    stream = _random_numbers(seed)
    drawn = [float(choices[next(stream) % len(choices)]) for choices in problem.choices]

    def penalty(given: Numbers, _limit: float = math.inf) -> float:
        return _Scripts(problem, given).penalty()

    drawn = _local_search(drawn, problem, stream, penalty, _TRIES_FOR_EACH_NUMBER * len(drawn))
    unavoidable = penalty(problem.given(drawn)) + 1e-6
    pairs, tracked = _pairs_that_can_differ(problem, drawn), list[_Pair]()

    def confusion(given: Numbers, limit: float) -> float:
        if (scripts := _Scripts(problem, given)).penalty() > unavoidable:
            return math.inf
        total = 0.0
        for n, pair in enumerate(tracked):
            total += max(_VISIBLE - float(scripts.separations([pair])[0]), 0)
            if total > limit:
                tracked.insert(0, tracked.pop(n))  # it is likely to spoil the next draw too
                break
        return total

    # Trying every slip on every draw is slow, so only pairs that were confused are tracked.
    for _ in range(_ROUNDS if pairs else 0):
        apart = _Scripts(problem, problem.given(drawn)).separations(pairs)
        confused = [
            pair for pair, gap in zip(pairs, apart) if gap < _VISIBLE and pair not in tracked
        ]
        if not confused:
            break
        tracked += confused
        drawn = _local_search(drawn, problem, stream, confusion, _TRIES_FOR_SLIPS)
    return problem.given(drawn)
