"""Checking a gradient against finite differences."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..arrays import floats, scalar
from ..reals import Floats, show
from ..value import Value
from .nests import NUMBER, Block, Layout, arrange, builder, flatten, names, rebuild
from .transforms import grad

_EPSILON = float(np.finfo(float).eps)
_REMARKS = {
    "wrong": "",
    "kink": ": a kink, and the gradient lies between the slopes on either side",
    "unchecked": ": f is not finite, or too rough or too large here, to tell",
}


class _Entry(NamedTuple):
    """The verdict on one input: "right", or a key of `_REMARKS`."""

    claimed: float
    measured: float
    verdict: str


@dataclass(frozen=True, repr=False)
class GradientCheck:
    """The `gradient`, the finite `differences`, and the inputs at `errors` and at `kinks`.

    An input is given by its index; or, if x is a nest, by its name. The report is true if `ok`.
    """

    _layout: Layout
    _entries: list[_Entry]
    _hint: str

    @property
    def gradient(self) -> Any:
        return self._like_x([entry.claimed for entry in self._entries])

    @property
    def differences(self) -> Any:
        return self._like_x([entry.measured for entry in self._entries])

    @property
    def errors(self) -> list[Any]:
        return self._inputs("wrong")

    @property
    def kinks(self) -> list[Any]:
        return self._inputs("kink")

    @property
    def unchecked(self) -> list[Any]:
        return self._inputs("unchecked")

    @property
    def ok(self) -> bool:
        """Whether every input could be checked, and none is wrong. A kink is not an error."""
        return not self.errors and not self.unchecked

    def __bool__(self) -> bool:
        return self.ok

    def _like_x(self, numbers: list[float]) -> Any:
        return builder(self._layout, lambda block, part: np.reshape(part, block.shape))(numbers)

    def _inputs(self, verdict: str) -> list[Any]:
        layout = self._layout
        places = np.ndindex(layout.shape) if isinstance(layout, Block) else names(layout)
        return [place for place, entry in zip(places, self._entries) if entry.verdict == verdict]

    def __repr__(self) -> str:
        outcome = "passed" if self.ok else "FAILED"
        lines = [f"gradcheck {outcome}: {len(self.errors)} of {len(self._entries)} slopes wrong"]
        named = list(zip(names(self._layout), self._entries))
        for verdict, remark in _REMARKS.items():
            lines += [
                f"  {name}: gradient {entry.claimed:.9g}, "
                f"finite differences {entry.measured:.9g}{remark}"
                for name, entry in named
                if entry.verdict == verdict
            ][:10]
        return "\n".join([*lines, self._hint]).rstrip()


def gradcheck(
    f: Callable[[Any], Any], x: Any, gradient: Callable[[Any], Any] | None = None
) -> GradientCheck:
    """Check a gradient against finite differences.

    Parameters
    ----------
    f : callable
        A function of one argument, which returns one number.
    x : number, array or nest
        The point at which to check.
    gradient : callable, optional
        Your own `gradient(x)`, to check in place of the engine's. It is called with plain floats,
        and then so is `f`.

    Returns
    -------
    GradientCheck
        A report that is true if the check passed, so `assert` takes it. It has the `gradient`, the
        finite `differences`, and the inputs that are `errors`, `kinks` or `unchecked`.

    Examples
    --------
    >>> ag.gradcheck(lambda x: x**2, 3.0, gradient=lambda x: x)
    gradcheck FAILED: 1 of 1 slopes wrong
      x: gradient 3, finite differences 6
    Each wrong slope is 0.5 times the right one: a constant factor?
    """
    if gradient is not None and not callable(gradient):
        raise TypeError(
            f"gradient must be a function of x, not {show(gradient)}: write gradient=lambda x: ..."
        )
    items, layout = flatten(x, "x")
    point = floats(items, "x")
    entries = _check(f, gradient, layout, point)
    nearby = point + np.linspace(0.031, 0.073, len(point)) * np.where(point, point, 1)
    hint = _hint(entries, lambda: _check(f, gradient, layout, nearby))
    return GradientCheck(layout, entries, hint)


def _hint(entries: list[_Entry], check_nearby: Callable[[], list[_Entry]]) -> str:
    """A likely cause of the wrong slopes, if the numbers support one."""
    wrong = [entry for entry in entries if entry.verdict == "wrong"]
    if not wrong or not all(entry.measured for entry in wrong):
        return ""
    if not any(entry.claimed for entry in wrong):
        return "Each wrong slope is 0: is a term missing, or was .data used on the way?"
    factor = wrong[0].claimed / wrong[0].measured

    def scaled(some: list[_Entry]) -> bool:
        return all(math.isclose(x.claimed, factor * x.measured, rel_tol=1e-5) for x in some)

    if math.isclose(factor, -1, rel_tol=1e-5) and scaled(wrong):
        return "Each wrong slope has its sign flipped."
    # One number is always some factor of another. A constant one holds for all, and elsewhere too.
    with suppress(ArithmeticError, ValueError):
        if scaled(entries) and scaled(check_nearby()):
            return f"Each wrong slope is {factor:.5g} times the right one: a constant factor?"
    return ""


def _check(f: Any, gradient: Any, layout: Layout, point: Floats) -> list[_Entry]:
    def argument(numbers: Floats) -> Any:
        if layout == NUMBER and gradient:
            return numbers[0]  # NumPy's float gives inf and NaN where Python's raises
        return rebuild(layout, [x if gradient else Value(x) for x in numbers.tolist()])

    def moving(i: int, number: float) -> float:
        moved = point.copy()
        moved[i] = number
        try:
            y = f(argument(moved))
        except ArithmeticError, ValueError:  # a step outside the domain of, say, math.log
            return np.nan
        return float(floats(scalar(y, "the result of f"), "the result of f"))

    claims = gradient(argument(point)) if gradient else grad(f, detach=True)(argument(point))
    claimed = floats(arrange(layout, claims, "the gradient"), "the gradient").tolist()
    return [
        _judge(claim, _measure(partial(moving, i), float(point[i])))
        for i, claim in enumerate(claimed)
    ]


class _Slopes(NamedTuple):
    """Estimates of the slope on each side of a point, and how far off they may be."""

    left: float
    right: float
    error: float

    @property
    def size(self) -> float:
        return max(abs(self.left), abs(self.right))

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better: relative error counts if it is small, and otherwise absolute error."""
        is_rough = not self.error < 1e-3 * self.size
        return is_rough, self.error if is_rough else self.error / self.size


def _judge(claim: float, slopes: _Slopes) -> _Entry:
    low, high = sorted(slopes[:2])
    tolerance, verdict = 10 * slopes.error + 1e-6 * slopes.size, "right"
    if not slopes.error < 1e-3 * max(slopes.size, 0.1):
        verdict = "unchecked"
    elif not low - tolerance <= claim <= high + tolerance:
        verdict = "wrong"
    elif high - low > 2 * tolerance:
        verdict = "kink"
    middle = (low + high) / 2
    return _Entry(claim, 0.0 if abs(middle) < slopes.error < 1e-4 else middle, verdict)


def _measure(f: Callable[[float], float], x: float) -> _Slopes:
    """The best of the estimates from ever smaller steps.

    f may be much noisier than its size suggests, so each error includes the gap to the next.
    """
    best = _Slopes(np.nan, np.nan, np.inf)
    for coarse, fine in pairwise(_estimates(f, x)):
        gap = float(np.max(np.abs([coarse.left - fine.left, coarse.right - fine.right])))
        candidate = coarse._replace(error=coarse.error + gap)
        if candidate.rank < best.rank:
            best = candidate
        if best.rank <= (False, 1e-7):
            break
    return best


def _estimates(f: Callable[[float], float], x: float) -> Iterator[_Slopes]:
    """One estimate for each step size. Odd ratios keep the steps from all being periods of f."""
    centre, step = f(x), 0.013 * max(abs(x), 1)
    while step > 1e-13 * (abs(x) or 1):
        with np.errstate(all="ignore"):
            moved = x + np.outer([-step, step], [1, 1.93, 3.71])  # three points on each side
            ys, h = np.array([list(map(f, side)) for side in moved.tolist()]), moved - x
            chords = (ys - centre) / h
            # The line through two chords' slopes, followed to a step of 0.
            near, far = ((chords[:, :2] * h[:, 1:] - chords[:, 1:] * h[:, :2]) / np.diff(h)).T
            rounding = 4 * _EPSILON * max(np.abs(ys).max(), not chords.any()) / step
            error = float(np.abs(near - far).max() + rounding)
        yield _Slopes(float(near[0]), float(near[1]), error)
        step /= 7.3
