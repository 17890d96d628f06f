"""Interval arithmetic, which bounds what a student's rounding can have done to a number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(slots=True)
class Interval:
    """A number or an array that lies within `error` of `value`."""

    value: Any
    error: Any

    def __add__(self, other: Interval) -> Interval:
        return Interval(self.value + other.value, self.error + other.error)

    def __sub__(self, other: Interval) -> Interval:
        return Interval(self.value - other.value, self.error + other.error)

    def __mul__(self, other: Interval) -> Interval:
        error = (abs(self.value) + self.error) * other.error + abs(other.value) * self.error
        return Interval(self.value * other.value, error)

    def __getitem__(self, index: Any) -> Interval:
        return Interval(self.value[index], self.error[index])

    def times(self, exact: Any) -> Interval:
        return Interval(self.value * exact, self.error * abs(exact))

    def sum(self, axis: int = -1) -> Interval:
        return Interval(self.value.sum(axis), self.error.sum(axis))

    def transposed(self) -> Interval:
        return Interval(self.value.T, self.error.T)

    def ones(self) -> Interval:
        return Interval(np.ones_like(self.value), np.zeros_like(self.value))

    def where(self, condition: Any, otherwise: Interval) -> Interval:
        return Interval(
            np.where(condition, self.value, otherwise.value),
            np.where(condition, self.error, otherwise.error),
        )

    def hull(self, other: Interval) -> Interval:
        """The smallest interval that holds both."""
        low = np.minimum(self.value - self.error, other.value - other.error)
        high = np.maximum(self.value + self.error, other.value + other.error)
        return Interval((low + high) / 2, (high - low) / 2)

    def elementwise(self, function: Callable[[Any], Any]) -> Interval:
        """`function`, which acts on each element by itself."""
        y = function(self.value)
        if not any(self.error.flat):
            return Interval(y, self.error)
        above, below = function(self.value + self.error), function(self.value - self.error)
        return Interval(y, np.fmax(abs(above - y), abs(below - y)))

    def apply(self, function: Callable[[tuple[float, ...]], Any]) -> Interval:
        """`function` of the whole vector. The effects of the elements' errors add up."""
        xs = self.value.tolist()
        y = np.asarray(function(tuple(xs)), float)
        error = np.zeros_like(y)
        for i in np.flatnonzero(self.error):
            ends = [
                (*xs[:i], xs[i] + side * float(self.error[i]), *xs[i + 1 :]) for side in (1, -1)
            ]
            error = error + np.fmax(*(abs(function(end) - y) for end in ends))
        return Interval(y, error)


def stacked(parts: list[Interval]) -> Interval:
    return Interval(np.array([x.value for x in parts]), np.array([x.error for x in parts]))


def concatenated(parts: dict[str, Interval]) -> Interval:
    """All their numbers in one vector."""
    values, errors = zip(*((x.value, x.error) for x in parts.values()))
    return Interval(np.concatenate(values, None), np.concatenate(errors, None))
