"""Exercises whose answer is a number, or an array of them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.reals import Floats
from ..homework.reading import read_array
from ..textbook.notation import Terms
from .verdict import RIGHT, Verdict


class Attempt(NamedTuple):
    answer: Any
    is_right: bool


@dataclass(frozen=True)
class NumberExercise:
    """The right answer and each mistake are numbers, or functions of the numbers in `given`."""

    right: Any
    mistakes: Sequence[tuple[Any, str]]
    hint: str  # for an unknown mistake. So it gives a way to test an answer, not a step to take.
    given: Mapping[str, Any] = field(default_factory=dict)
    rests_on: tuple[str, str] | None = None  # an earlier exercise, and its answer's name in `given`
    is_count: bool = False

    def judge(self, answer: Any, attempts: Mapping[str, Attempt]) -> Verdict:
        right = _evaluate(self.right, self.given)
        numbers = read_array(answer, right.shape, near=right)
        if not np.isfinite(numbers).all():
            return Verdict("Not yet: some of that is blank, or cannot be read as a number.")

        # Students work from the exact numbers, from the printed ones, or from their own.
        starts = {name: [x, _rounded(x, 3)] for name, x in self.given.items()}
        earlier, name = self.rests_on or ("", "")
        attempt = attempts.get(earlier, Attempt(None, False))
        own = [read_array(attempt.answer, self.given[name].shape)] if earlier else []
        own = [x for x in own if x.shape == self.given[name].shape and np.isfinite(x).all()]
        if attempt.is_right:
            starts[name] += own
        if self._fits(numbers, self.right, starts):
            return RIGHT
        if not earlier or attempt.is_right:
            return Verdict(self._advice(numbers, right, starts))

        starts[name] += own
        if self._fits(numbers, self.right, starts):
            return Verdict(
                f"Not yet. That follows from your {name}: solve exercise {earlier} first."
            )
        unsolved = f"It rests on {name}, and exercise {earlier} is not solved yet."
        return Verdict(f"{self._advice(numbers, right, starts)}\n{unsolved}")

    def _advice(self, numbers: Floats, right: Floats, starts: dict[str, list[Any]]) -> str:
        for mistake, advice in self.mistakes:
            if self._fits(numbers, mistake, starts):
                return f"Not yet. {advice}"
        if self._fits(-numbers, self.right, starts):
            return "Not yet: only the sign is wrong."
        if self._fits(numbers.T, self.right, starts):
            return "Not yet: rows and columns are the wrong way round."
        if numbers.shape != right.shape:
            return f"Not yet: that is {_shape(numbers)}, and the answer is {_shape(right)}."
        is_right = self._agree(numbers, right)
        if not self.is_count and (is_right | (numbers == _rounded(right, 2))).all():
            return "Not yet, but it is right to two significant figures. Give three."
        if not self.is_count and np.allclose(numbers, right, rtol=0.02):
            return "Not yet, but it is within 2%. Rounding along the way can do that."
        if is_right.any():
            wrong = ", ".join(str(index.tolist()) for index in np.argwhere(~is_right))
            return f"Not yet. All is right but {wrong}, counting from 0. {self.hint}"
        return f"Not yet. {self.hint}"

    def _fits(self, numbers: Floats, formula: Any, starts: dict[str, list[Any]]) -> bool:
        results = (_evaluate(formula, given) for given in _combinations(starts))
        return any(x.shape == numbers.shape and self._agree(numbers, x).all() for x in results)

    def _agree(self, numbers: Floats, right: Floats) -> NDArray[np.bool_]:
        """Off by less than a unit in the third significant figure, or for a count, not at all."""
        size = np.maximum(np.minimum(abs(numbers), abs(right)), 1e-9)
        unit = 0 if self.is_count else 0.98 * 10 ** (np.floor(np.log10(size)) - 2)
        return np.asarray(abs(numbers - right) <= unit + 1e-6 * abs(right).max())


def _evaluate(formula: Any, given: Mapping[str, Any]) -> Floats:
    return np.squeeze(np.asarray(formula(Terms(given)) if callable(formula) else formula, float))


def _combinations(choices: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(choices, chosen)) for chosen in product(*choices.values()))


def _rounded(numbers: Any, figures: int) -> Floats:
    return np.reshape([float(f"{x:.{figures}g}") for x in np.ravel(numbers)], np.shape(numbers))


def _shape(numbers: Floats) -> str:
    if numbers.ndim > 1:
        return f"an array of shape {numbers.shape}"
    return f"{math.prod(numbers.shape)} numbers" if numbers.ndim else "one number"
