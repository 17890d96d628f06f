"""`check` and `solved`, and the record of what has been checked."""

from typing import Any

from .key import EXERCISES
from .numeric import Attempt, NumberExercise
from .verdict import BLANK, Verdict

_attempts: dict[str, Attempt] = {}  # the last of each exercise


def check(exercise: str, answer: Any) -> Verdict:
    """Check the answer to one of the notebooks' exercises.

    Parameters
    ----------
    exercise : str
        Its number, such as "2.1".
    answer : number, array, text or function
        A number needs three significant figures, and a count must be exact. A function is run on
        many inputs, with the `Node` or `Dual` class that is defined beside it.

    Returns
    -------
    Verdict
        True if the answer is right. If not, it names the mistake where it can, and shows the
        smallest input on which a function fails.

    Examples
    --------
    >>> from autograd_mini.course import check
    >>> check("1.1", -1.88)
    Right.
    >>> check("5.4", lambda D, A: D.T @ A)
    Not yet. That is the gradient of the summed loss, not of the mean loss.
    The smallest case that fails:
      D = [[...], [...]]
      A = [[...], [...]]
    The result is [[...]], but should be [[...]].
    """
    if not isinstance(exercise, str):
        raise TypeError(f'an exercise is named in quotes, as in check("1.1", x), not {exercise!r}')
    if exercise not in EXERCISES:
        raise ValueError(f"there is no exercise {exercise!r}: they are {', '.join(EXERCISES)}")
    _attempts.pop(exercise, None)  # a check that is interrupted leaves the exercise unsolved
    key = EXERCISES[exercise]
    if answer is None:
        verdict = BLANK
    elif isinstance(key, NumberExercise):
        verdict = key.judge(answer, _attempts)
    else:
        verdict = key.judge(answer, EXERCISES)
    _attempts[exercise] = Attempt(answer, bool(verdict))
    return verdict


def solved(*exercises: str) -> bool:
    """Tell whether some exercises are solved, and print those that are not.

    Parameters
    ----------
    *exercises : str
        Their numbers.

    Returns
    -------
    bool
        True if each was right when it was last checked.

    Examples
    --------
    >>> from autograd_mini.course import check, solved
    >>> check("1.4", 4.6), check("2.7", None)
    (Right., Not answered yet.)
    >>> solved("1.4", "2.7")
    This cell runs on your answers. Still to solve: 2.7.
    False
    """
    right = {name for name, attempt in _attempts.items() if attempt.is_right}
    if unsolved := [name for name in exercises if name not in right]:
        print(f"This cell runs on your answers. Still to solve: {', '.join(unsolved)}.")
    return not unsolved
