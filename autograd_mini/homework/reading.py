"""Answers as students hand them in: numbers, Values, lists, arrays, or text typed into a form."""

import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import floats
from ..engine.reals import Floats, show
from .problem import Numbers

_SIGNS = str.maketrans({"−": "-", "–": "-", "½": "1/2", "¼": "1/4", "¾": "3/4", "⁄": "/"})
_ELEMENT = re.compile(r"(.+)\[(\d+(?:, ?\d+)*)\]")
_BLANK, _UNREADABLE = math.nan, math.inf


class Script(NamedTuple):
    """A student's answers, in the key's shapes."""

    numbers: dict[str, Floats]  # NaN where there is none
    unreadable: dict[str, Any]  # True where something else was written
    turned: set[str]  # matrices that came with rows for columns


def _number(item: Any) -> float:
    if item is None or (isinstance(item, str) and not item.strip()):
        return _BLANK
    with suppress(TypeError, ValueError, ArithmeticError):
        if isinstance(item, str):
            over, bar, under = item.translate(_SIGNS).replace(",", ".").partition("/")
            is_mixed = re.search(r"\d[½¼¾]", item)  # 1½ would read as 11/2
            item = math.nan if is_mixed else float(over) / (float(under) if bar else 1)
        if math.isfinite(x := floats(item, "an answer").item()):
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
        items = np.asarray(answer, dtype=object)
    except (TypeError, ValueError):
        return np.full(shape, _UNREADABLE)
    return np.reshape([_number(item) for item in items.flat], items.shape).squeeze()


def read(answers: Any, key: Numbers, given: Numbers) -> Script:
    if not hasattr(answers, "items"):
        raise TypeError(f"answers must be a dict with the key's names, not {show(answers)}")
    found = {name: np.full(np.shape(x), _BLANK) for name, x in key.items()}
    turned = set()
    for name, answer in answers.items():
        element = _ELEMENT.fullmatch(str(name))
        if name in key:
            numbers, shape = read_array(answer, found[name].shape), found[name].shape
            if numbers.shape == shape[::-1] != shape:
                numbers = numbers.T
                turned.add(name)
            fits = numbers.shape in (shape, (math.prod(shape),), found[name].squeeze().shape)
            found[name] = numbers.reshape(shape) if fits else np.full(shape, _UNREADABLE)
        elif name in given:
            _check_given(name, read_array(answer, np.shape(given[name])), given[name])
        elif element and (index := tuple(map(int, element[2].split(",")))) in _indices(
            key, element[1]
        ):
            found[element[1]][index] = _number(answer)
        else:
            raise ValueError(f"this sheet asks for no {name!r}. Its names are {', '.join(key)}")
    numbers_only = {name: np.where(np.isinf(x), _BLANK, x) for name, x in found.items()}
    return Script(numbers_only, {name: np.isinf(x) for name, x in found.items()}, turned)


def _indices(key: Numbers, name: str) -> list[tuple[int, ...]]:
    return list(np.ndindex(np.shape(key[name]))) if name in key else []


def _check_given(name: str, copied: Floats, given: Any) -> None:
    """Givens may come back with the answers, as in `net.terms`. They earn nothing."""
    if copied.size != np.size(given) or (abs(copied.ravel() - np.ravel(given)) > 0.01).any():
        raise ValueError(f"{name} is given, and differs here: is this another student's script?")
