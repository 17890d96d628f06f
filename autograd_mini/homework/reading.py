"""Answers as students hand them in: numbers, Values, lists, arrays, or text typed into a form."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.arrays import floats
from ..engine.reals import Floats, show
from .content import box_name
from .problem import Numbers
from .typed import LONGEST_ARRAY, split, to_number

Place = tuple[str, tuple[int, ...]]  # a name in the key, and an index, which may be empty
_BLANK, _UNREADABLE = math.nan, math.inf
_ABOUT_THE_STUDENT = re.compile(
    r"(?i)\b(id|no)\b|name|number|mail|student|user|time|date|group|section|attempt"
)


class Script(NamedTuple):
    """A student's answers, in the key's shapes."""

    numbers: dict[str, Floats]  # NaN where there is none
    unreadable: dict[str, NDArray[np.bool_]]  # True where something else was written
    transposed: set[str]  # matrices that came with rows for columns
    notes: list[str]  # why an answer could not be read


def _number(answer: Any, near: float) -> float:
    is_text = isinstance(answer, str)
    if is_text and len(answer) > LONGEST_ARRAY:
        return _UNREADABLE
    if answer is None or (is_text and not answer.strip("[] ").strip()):
        return _BLANK
    with suppress(TypeError, ValueError, ArithmeticError):
        x = to_number(answer, near) if is_text else floats(answer, "an answer").item()
        if math.isfinite(x):
            return float(x)
    return _UNREADABLE


def read_array(answer: Any, shape: tuple[int, ...], near: Any = 1.0) -> Floats:
    """An answer's numbers, in whatever shape it has: NaN if blank, and inf if unreadable.

    `near` is the right answer, whose size tells a decimal comma from a thousands separator.
    """
    if isinstance(answer, str) and math.prod(shape) > 1:
        if len(answer) > LONGEST_ARRAY:
            return np.full(shape, _UNREADABLE)
        answer = split(answer, math.prod(shape))
    if answer is None or (isinstance(answer, list) and not answer):
        return np.full(shape, _BLANK)
    try:
        grid = np.asarray(answer, dtype=object)
    except TypeError, ValueError:
        return np.full(shape, _UNREADABLE)
    numbers = map(_number, grid.flat, np.resize(near, grid.size))
    return np.reshape(list(numbers), grid.shape).squeeze()


def _spelling(name: Any) -> str:
    """The same for e_k[0], e_k0 and ek0, and for ∂E/∂w and dE_dw."""
    return re.sub(r"[\s_,/^()\[\]{}\ufeff]", "", str(name)).replace("∂", "d").replace("ℓ", "l")


class Names:
    """Finds the answer that a name stands for: one of the key's, or as the sheet prints it."""

    def __init__(self, key: Numbers, printed: Callable[[], Mapping[str, str]]) -> None:
        """`printed()` maps labels to boxes' names. It lays out the sheet, so it is called late."""
        self._exact: dict[str, Place] = {name: (name, ()) for name in key}
        for name, x in key.items():
            self._exact |= {box_name(name, i): (name, i) for i in np.ndindex(np.shape(x))}
        self._printed = printed
        self._loose: dict[str, dict[str, Place]] = {}

    def find(self, name: Any) -> Place | None:
        if name in self._exact:
            return self._exact[name]
        if not self._loose:
            labels = {label: self._exact[box] for label, box in self._printed().items()}
            for known, place in (labels | self._exact).items():
                self._loose.setdefault(_spelling(known).lower(), {})[_spelling(known)] = place
        # Case matters only where it tells two answers apart, as with δ and Δ.
        places = self._loose.get(_spelling(name).lower(), {})
        return (
            next(iter(places.values()))
            if len(set(places.values())) == 1
            else places.get(_spelling(name))
        )


def is_stray_answer(name: Any, answer: Any) -> bool:
    """Whether something under an unknown name looks like an answer, unlike a name or an ID."""
    has_numbers = np.isfinite(read_array(answer, (2,))).any()
    return bool(has_numbers) and not _ABOUT_THE_STUDENT.search(str(name).replace("_", " "))


def read(answers: Any, key: Numbers, given: Numbers, names: Names) -> Script:
    if not hasattr(answers, "items"):
        raise TypeError(f"answers must be a dict with the key's names, not {show(answers)}")
    written = {name: np.full(np.shape(x), _BLANK) for name, x in key.items()}
    transposed, notes = set(), []
    for label, answer in answers.items():
        if label in given:
            _check_given(label, answer, given[label])
            continue
        if (place := names.find(label)) is None:
            if is_stray_answer(label, answer):
                raise ValueError(f"this sheet has no {label!r}. Its names are {', '.join(key)}")
            continue
        name, index = place
        if name not in key:  # of a part that is not asked
            continue
        right = np.asarray(key[name])[index]
        numbers = read_array(answer, right.shape, right)
        if numbers.shape == right.shape[::-1] != right.shape:
            numbers = numbers.T
            if np.isfinite(numbers).any():
                transposed.add(name)
        if numbers.shape not in (right.shape, (right.size,), right.squeeze().shape):
            size = "×".join(map(str, right.shape)) or "1"
            notes.append(f"{box_name(*place)} takes {size} number{'s' * (right.size > 1)}.")
            numbers = np.full(right.shape, _UNREADABLE)
        elif np.isinf(numbers).any():
            notes.append("Write numbers such as -0.148, 1/4 or 6.29e-1, and nothing else.")
        # A form may have a field for e_k and one for e_k[0]. The blank one rubs nothing out.
        numbers = numbers.reshape(right.shape)
        written[name][index] = np.where(np.isnan(numbers), written[name][index], numbers)
    return Script(
        {name: np.where(np.isinf(x), _BLANK, x) for name, x in written.items()},
        {name: np.isinf(x) for name, x in written.items()},
        transposed,
        list(dict.fromkeys(notes)),
    )


def _check_given(name: str, answer: Any, given: Any) -> None:
    """Givens may come back with the answers, as in `net.terms`. They earn nothing."""
    copied = read_array(answer, np.shape(given), given)
    if copied.size != np.size(given) or (abs(copied.ravel() - np.ravel(given)) > 0.01).any():
        raise ValueError(f"{name} is given, and differs here: is this another student's script?")
