"""Answers as students hand them in: numbers, Values, lists, arrays, or text typed into a form."""

import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.arrays import floats
from ..engine.reals import Floats, show
from .problem import Numbers

_SIGNS = str.maketrans({"−": "-", "–": "-", "½": "1/2", "¼": "1/4", "¾": "3/4", "⁄": "/"})
_ELEMENT = re.compile(r"(.+)\[(\d+(?:, ?\d+)*)\]")
_BLANK, _UNREADABLE = math.nan, math.inf


class Script(NamedTuple):
    """A student's answers, in the key's shapes."""

    numbers: dict[str, Floats]  # NaN where there is none
    unreadable: dict[str, NDArray[np.bool_]]  # True where something else was written
    turned: set[str]  # matrices that came with rows for columns


def _typed(text: str) -> float:
    """A decimal, with a point or a comma, or a fraction."""
    if re.search(r"\d[½¼¾]", text):  # 1½ would read as 11/2
        raise ValueError(text)
    over, bar, under = text.translate(_SIGNS).replace(",", ".").partition("/")
    return float(over) / (float(under) if bar else 1)


def _number(answer: Any) -> float:
    if answer is None or (isinstance(answer, str) and not answer.strip()):
        return _BLANK
    with suppress(TypeError, ValueError, ArithmeticError):
        x = _typed(answer) if isinstance(answer, str) else floats(answer, "an answer").item()
        if math.isfinite(x):
            return float(x)
    return _UNREADABLE


def _split(text: str) -> list[list[str]]:
    """Rows end at a bracket, a semicolon or a new line, and numbers at a comma or a space."""
    text = re.sub(r"\s*/\s*", "/", text)
    rows = [re.findall(r"[^\s,\[(]+", row) for row in re.split(r"[\])\n;]", text)]
    return [row for row in rows if row]


def read_array(answer: Any, shape: tuple[int, ...]) -> Floats:
    """An answer's numbers, in whatever shape it has."""
    if isinstance(answer, str):
        answer = _split(answer) if math.prod(shape) > 1 else answer.strip("[] ")
    if answer is None or (isinstance(answer, list | str) and not answer):
        return np.full(shape, _BLANK)
    try:
        grid = np.asarray(answer, dtype=object)
    except (TypeError, ValueError):
        return np.full(shape, _UNREADABLE)
    return np.reshape(list(map(_number, grid.flat)), grid.shape).squeeze()


def read(answers: Any, key: Numbers, given: Numbers) -> Script:
    if not hasattr(answers, "items"):
        raise TypeError(f"answers must be a dict with the key's names, not {show(answers)}")
    written = {name: np.full(np.shape(x), _BLANK) for name, x in key.items()}
    turned = set()
    for name, answer in answers.items():
        if name in given:
            _check_given(name, read_array(answer, np.shape(given[name])), given[name])
            continue
        name, index = _place(name, key)
        shape = written[name][index].shape
        numbers = read_array(answer, shape)
        if numbers.shape == shape[::-1] != shape:
            numbers = numbers.T
            if np.isfinite(numbers).any():
                turned.add(name)
        fits = numbers.shape in (shape, (math.prod(shape),), written[name][index].squeeze().shape)
        numbers = numbers.reshape(shape) if fits else np.full(shape, _UNREADABLE)
        # A form may have a field for e_k and one for e_k[0]. The blank one rubs nothing out.
        written[name][index] = np.where(np.isnan(numbers), written[name][index], numbers)
    numbers_only = {name: np.where(np.isinf(x), _BLANK, x) for name, x in written.items()}
    return Script(numbers_only, {name: np.isinf(x) for name, x in written.items()}, turned)


def _place(name: Any, key: Numbers) -> tuple[str, tuple[int, ...]]:
    """The name in the key and the index that a script's name stands for: e_k, or e_k[0]."""
    if name in key:
        return name, ()
    if (element := _ELEMENT.fullmatch(str(name))) and element[1] in key:
        index = tuple(map(int, element[2].split(",")))
        if index in np.ndindex(np.shape(key[element[1]])):
            return element[1], index
    raise ValueError(f"this sheet asks for no {name!r}. Its names are {', '.join(key)}")


def _check_given(name: str, copied: Floats, given: Any) -> None:
    """Givens may come back with the answers, as in `net.terms`. They earn nothing."""
    if copied.size != np.size(given) or (abs(copied.ravel() - np.ravel(given)) > 0.01).any():
        raise ValueError(f"{name} is given, and differs here: is this another student's script?")
