"""Numbers as a student has them: right to within what rounding has done so far."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(slots=True)
class Rough:
    """A number or an array that lies within `error` of `value`."""

    value: Any
    error: Any

    def __add__(self, other: "Rough") -> "Rough":
        return Rough(self.value + other.value, self.error + other.error)

    def __sub__(self, other: "Rough") -> "Rough":
        return Rough(self.value - other.value, self.error + other.error)

    def __mul__(self, other: "Rough") -> "Rough":
        error = (abs(self.value) + self.error) * other.error + abs(other.value) * self.error
        return Rough(self.value * other.value, error)

    def __getitem__(self, index: Any) -> "Rough":
        return Rough(self.value[index], self.error[index])

    def times(self, exact: Any) -> "Rough":
        return Rough(self.value * exact, self.error * abs(exact))

    def sum(self, axis: int = -1) -> "Rough":
        return Rough(self.value.sum(axis), self.error.sum(axis))

    def transposed(self) -> "Rough":
        return Rough(self.value.T, self.error.T)

    def ones(self) -> "Rough":
        return Rough(np.ones_like(self.value), np.zeros_like(self.value))

    def either(self, other: "Rough") -> "Rough":
        """What either of two right methods may give."""
        low = np.minimum(self.value - self.error, other.value - other.error)
        high = np.maximum(self.value + self.error, other.value + other.error)
        return Rough((low + high) / 2, (high - low) / 2)

    def each(self, function: Callable[[Any], Any]) -> "Rough":
        """`function`, which acts on each element by itself."""
        y = function(self.value)
        if not any(self.error.flat):
            return Rough(y, self.error)
        above, below = function(self.value + self.error), function(self.value - self.error)
        return Rough(y, np.fmax(abs(above - y), abs(below - y)))

    def through(self, function: Callable[[tuple[float, ...]], Any]) -> "Rough":
        """`function` of the whole vector. The effects of the elements' errors add up."""
        xs = self.value.tolist()
        y = np.asarray(function(tuple(xs)), float)
        error = np.zeros_like(y)
        for i in np.flatnonzero(self.error):
            ends = [
                (*xs[:i], xs[i] + side * float(self.error[i]), *xs[i + 1 :]) for side in (1, -1)
            ]
            error = error + np.fmax(*(abs(function(end) - y) for end in ends))
        return Rough(y, error)


def stacked(parts: list[Rough]) -> Rough:
    return Rough(np.array([x.value for x in parts]), np.array([x.error for x in parts]))


def joined(parts: dict[str, Rough]) -> Rough:
    """All their numbers in one vector."""
    values, errors = zip(*((x.value, x.error) for x in parts.values()))
    return Rough(np.concatenate(values, None), np.concatenate(errors, None))
