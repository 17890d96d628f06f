"""The exercises' checker. notebooks/checks tries it on every exercise."""

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini.course import check, first_names, solved


@pytest.mark.parametrize(
    ("exercise", "answer", "verdict"),
    [
        *(("1.1", x, "Right.") for x in (-1.8845, -1.88, "−1.88", ag.Value(-1.8845), [-1.88])),
        *(("1.3", x, "Right.") for x in ("5, 3", ag.array([5, 3]), np.array([[5], [3]]), (5, "3"))),
        ("6.3", "1/20", "Right."),
        ("1.1", -1.9, "three significant figures"),
        ("1.1", 1.88, "sign"),
        ("1.1", "no idea", "cannot be read"),
        ("1.1", print, "cannot be read"),
        ("1.3", 5, "shape (2,)"),
        ("1.1", None, "Not answered"),
        ("2.7", 1023, "Count the paths"),
        ("4.4", 0.5, "should be a function"),
        ("4.4", lambda s: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_verdicts(exercise, answer, verdict):
    assert verdict in str(check(exercise, answer))
    assert bool(check(exercise, answer)) == (verdict == "Right.")


def test_only_the_last_check_counts(capsys):
    check("1.4", 2)
    assert solved("1.4")
    check("1.4", 0)
    assert not solved("1.4") and "Still to solve: 1.4" in capsys.readouterr().out
    with pytest.raises(ValueError, match="no exercise"):
        check("0.0", 1)
    with pytest.raises(TypeError, match="in quotes"):
        check(1.4, 2)


def test_a_backward_pass_without_the_biases_is_not_right():
    def backpropagate(W1, b1, W2, b2, x, t):
        h = ag.sigmoid(W1 @ x + b1)
        z = ag.sigmoid(W2 @ h + b2)
        delta2 = (z - t) * z * (1 - z)
        delta1 = W2.T @ delta2 * h * (1 - h)
        return np.outer(delta1, x), delta1, np.outer(delta2, h), delta2

    assert check("5.3", backpropagate)
    assert not check("5.3", lambda *given: (*backpropagate(*given)[:3], None))


def test_the_names():
    names = first_names()
    assert len(names) == 5494 and names[0] == "mary" and all(map(str.isalpha, names))
