"""Checking a gradient against finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import array, floats, scalar
from ..reals import Floats
from .transforms import grad

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, repr=False)
class GradientCheck:
    """The `gradient`, the finite `differences`, and the inputs at `errors` and at `kinks`."""

    gradient: Floats
    differences: Floats
    errors: list[tuple[int, ...]]
    kinks: list[tuple[int, ...]]
    unchecked: list[tuple[int, ...]]

    @property
    def ok(self) -> bool:
        """Whether every input could be checked, and none is wrong. A kink is not an error."""
        return not self.errors and not self.unchecked

    def __repr__(self) -> str:
        verdict = "passed" if self.ok else "FAILED"
        lines = [f"gradcheck {verdict}: {len(self.errors)} of {self.gradient.size} slopes wrong"]
        for indices, remark in (
            (self.errors, ""),
            (self.kinks, ": a kink, and the gradient lies between the slopes on either side"),
            (self.unchecked, ": f is not finite, or too rough or too large here, to tell"),
        ):
            lines += [
                f"  x{list(i) or ''}: gradient {self.gradient[i]:.9g}, "
                f"finite differences {self.differences[i]:.9g}{remark}"
                for i in indices[:10]
            ]
        return "\n".join(lines + self._slip())

    def _slip(self) -> list[str]:
        with np.errstate(all="ignore"):
            ratios = np.array([self.gradient[i] / self.differences[i] for i in self.errors])
        if not self.errors or not np.isfinite(ratios).all() or not np.allclose(ratios, ratios[0]):
            return []
        if ratios[0] == 0:
            return ["Each wrong slope is 0: is a term missing, or was .data used on the way?"]
        if np.isclose(ratios[0], -1):
            return ["Each wrong slope has its sign flipped."]
        return [f"Each wrong slope is {ratios[0]:.5g} times the right one: a constant factor?"]


def gradcheck(
    f: Callable[[Any], Any], x: Any, gradient: Callable[[Any], Any] | None = None
) -> GradientCheck:
    """Compare the engine's gradient of `f` at `x`, or your own `gradient(x)`, with differences.

    Your own gradient, and then `f` too, are called with plain floats.

    >>> ag.gradcheck(lambda x: x**2, 3.0, gradient=lambda x: x)
    gradcheck FAILED: 1 of 1 slopes wrong
      x: gradient 3, finite differences 6
    Each wrong slope is 0.5 times the right one: a constant factor?
    """
    point = floats(x, "x")
    claimed = floats((gradient or grad(f, detach=True))(point.copy()[()]), "the gradient")
    if claimed.shape != point.shape:
        raise ValueError(f"the gradient has shape {claimed.shape}, but x has {point.shape}")

    def at(index: tuple[int, ...], number: float) -> float:
        moved = point.copy()
        moved[index] = number
        try:
            y = f(moved[()] if gradient else array(moved)[()])
        except (ArithmeticError, ValueError):  # a step outside the domain of, say, math.log
            return np.nan
        return float(floats(scalar(y, "the result of f"), "the result of f"))

    report = GradientCheck(claimed, np.zeros(point.shape), [], [], [])
    for index in np.ndindex(point.shape):
        (left, right), doubt = _one_sided_slopes(lambda v, i=index: at(i, v), float(point[index]))  # type: ignore[misc]
        report.differences[index] = (left + right) / 2
        size = max(abs(left), abs(right))
        tolerance = 10 * doubt + 1e-6 * size
        if not doubt < 1e-3 * max(size, 0.1):
            report.unchecked.append(index)
        elif not min(left, right) - tolerance <= claimed[index] <= max(left, right) + tolerance:
            report.errors.append(index)
        elif abs(left - right) > 2 * tolerance:
            report.kinks.append(index)
    return report


@np.errstate(all="ignore")
def _one_sided_slopes(f: Callable[[float], float], x: float) -> tuple[Floats, float]:
    """The slopes to the left and right of x, from the step that leaves least doubt about them.

    The doubt is how far several estimates disagree, since f may be much noisier than its size
    suggests. The steps are in odd ratios, so that they cannot all be whole periods of f.
    """
    centre, step, last = f(x), 0.013 * max(abs(x), 1), None
    best, rank = (np.full(2, np.nan), np.inf), (True, np.inf)
    while step > 1e-13 * (abs(x) or 1) and rank > (False, 1e-7):
        moved = x + np.outer([-step, step], [1, 1.93, 3.71])
        ys, h = np.array([list(map(f, side)) for side in moved.tolist()]), moved - x
        chords = (ys - centre) / h
        fine, coarse = ((chords[:, :2] * h[:, 1:] - chords[:, 1:] * h[:, :2]) / np.diff(h)).T
        rounding = 4 * _EPSILON * max(np.abs(ys).max(), not chords.any()) / step
        if last is not None:
            slopes, doubt = last[0], last[1] + float(np.abs(fine - last[0]).max())
            share = doubt / np.abs(slopes).max()
            if (new := (False, share) if share < 1e-3 else (True, doubt)) < rank:
                best, rank = (slopes, doubt), new
        last, step = (fine, float(np.abs(fine - coarse).max() + rounding)), step / 7.3
    return best
