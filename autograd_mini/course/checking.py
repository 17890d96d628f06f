"""`check`: whether an answer is right, and if not where to look, without giving it away."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.reals import Floats, Printable
from ..homework.reading import read_array
from .exercises import EXERCISES, Exercise
from .trials import Slipped, Unanswered

_THREE_FIGURES, _CLOSE = 0.0051, 0.05
_solved: set[str] = set()


@dataclass(frozen=True, repr=False)
class Verdict(Printable):
    """What `check` says. It is true if the answer is right."""

    text: str

    def __bool__(self) -> bool:
        return self.text == "Right."

    def __repr__(self) -> str:
        return self.text


def check(exercise: str, answer: Any) -> Verdict:
    """Check an answer: numbers, Values or text, to three significant figures; or a function.

    >>> from autograd_mini.course import check
    >>> check("1.1", "−1.88")
    Right.
    >>> check("1.1", 1.88)
    Not yet: look at the sign.
    """
    if not isinstance(exercise, str):
        raise TypeError(f'an exercise is named in quotes, as in check("1.1", x), not {exercise!r}')
    if exercise not in EXERCISES:
        raise ValueError(f"there is no exercise {exercise!r}: they are {', '.join(EXERCISES)}")
    verdict = Verdict(_judge(EXERCISES[exercise], answer))
    (_solved.add if verdict else _solved.discard)(exercise)
    return verdict


def solved(*exercises: str) -> bool:
    """Whether each of these was right when last checked. If not, it prints which are still open."""
    if still_open := [name for name in exercises if name not in _solved]:
        print(f"This cell runs on your answers. Still to solve: {', '.join(still_open)}.")
    return not still_open


def _judge(exercise: Exercise, answer: Any) -> str:
    if answer is None:
        return "Not answered yet."
    if exercise.trial is not None:
        if not callable(answer):
            return "Not yet: the answer should be a function."
        try:
            answer = exercise.trial(answer)
        except Unanswered:
            return "Not answered yet."
        except Slipped as slip:
            return f"Not yet. {slip}"
        except Exception as error:
            return f"Not yet: trying it gave {type(error).__name__}: {error}"
    right = np.squeeze(np.asarray(exercise.right(), float))
    return _compare(read_array(answer, right.shape), right, exercise)


def _compare(given: Floats, right: Floats, exercise: Exercise) -> str:
    def agrees(numbers: Floats, tolerance: float) -> bool:
        return numbers.shape == right.shape and np.allclose(numbers, right, tolerance, 1e-9)

    is_typed = exercise.trial is None and not exercise.is_count
    tolerance = _THREE_FIGURES if is_typed else 1e-6
    if agrees(given, tolerance):
        return "Right."
    if exercise.trial is None and not np.isfinite(given).all():
        return "Not yet: some of that is blank, or cannot be read as a number."
    if agrees(-given, tolerance):
        return "Not yet: look at the sign."
    if agrees(given.T, tolerance):
        return "Not yet: rows and columns are the wrong way round."
    if given.shape != right.shape and exercise.trial is None:
        return f"Not yet: the answer should have shape {right.shape}, not {given.shape}."
    if is_typed and agrees(given, _CLOSE):
        return "Not yet, but close. If you rounded, keep three significant figures."
    return f"Not yet. {exercise.hint}"
