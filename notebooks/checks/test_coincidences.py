"""No exercise's numbers let a wrong formula give the right answer.

If f′ = f″ at the given point, Newton's step passes upside down. So each formula is changed in every
small way, and the check must turn down each change that matters at other numbers.
"""

import ast
from copy import copy

import numpy as np
import pytest

from autograd_mini.course import check
from autograd_mini.course.key import EXERCISES
from autograd_mini.course.numeric import NumberExercise

Z_K, W_JK = np.tanh([-0.125, -0.5]), [[0.5, -1], [1, 2], [-0.5, 0.25]]
X_J, Z_J, E_K = [0.75, -1.5, 1], [0.75, 0, 1], ([1, 0] - Z_K) * (1 - Z_K**2)
SOFTMAX = {**EXERCISES["4.2"].given, **EXERCISES["4.3"].given}
# Each answer as a formula, and the numbers that a student has at hand
FORMULAS = {
    "1.1": ("cos(a**2) * (2 * a)", {"a": 1.5}),
    "1.2": ("dL_du * w", {"dL_du": -0.6588, "w": 0.35, "x": 2, "b": -0.1}),
    "1.3": ("[b + 1, a]", {"a": 3, "b": 4}),
    "1.4": ("w - lr * (2 * (w - t))", {"w": 4, "t": 7, "lr": 0.1}),
    "2.7": ("2**n", {"n": 10}),
    "3.1": ("(t - z) * (1 - z**2)", {"t": [1, 0], "z": Z_K, "x": [-0.125, -0.5]}),
    "3.2": ("(x > 0) * (w @ e)", {"x": X_J, "w": W_JK, "e": E_K, "t": [1, 0], "z": Z_K}),
    "3.3": ("lr * outer(z, e)", {"lr": 0.1, "z": Z_J, "x": X_J, "e": E_K, "t": [1, 0]}),
    "4.1": ("t - exp(s) / sum(exp(s))", {"t": [1, 0, 0], "s": [0, 0, np.log(2)]}),
    "4.2": ("h * (1 - h) * (transpose(V) @ delta_c)", EXERCISES["4.2"].given),
    "4.3": ("outer(Delta_j, x)", SOFTMAX | {"x": [0.5, -1]}),
    "5.1": ("(i * j + j) + (j * k + k)", {"i": 7, "j": 5, "k": 3}),
    "6.1": ("slope**n", {"slope": 0.25, "n": 6}),
    "6.2": ("factor**n", {"factor": 1.5, "n": 30}),
    "6.3": ("1 / sqrt(n)", {"n": 400}),
    "7.2": ("2 * x * y * dx + x**2 * dy", {"x": 3, "y": 5, "dx": 4, "dy": -7}),
    "7.3": ("[n, m]", {"n": 3, "m": 500}),
    "8.1": ("[[2 * y, 2 * x], [2 * x, 0]]", {"x": 3, "y": 5}),
    "8.2": ("x - (4 * x**3) / (12 * x**2)", {"x": 5}),
    "10.1": ("-log(1 / n)", {"n": 27}),
}
OPERATORS = ast.Add(), ast.Sub(), ast.Mult(), ast.Div(), ast.Pow()


def slips(node, names):
    """The expression with one change: a part left out, another operator, order or name."""
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
        for op in OPERATORS:
            yield from (ast.BinOp(node.left, op, node.right), ast.BinOp(node.right, op, node.left))
    elif isinstance(node, ast.Call):
        yield from node.args
    elif isinstance(node, ast.Name):
        yield from map(ast.Name, names)
    for field, part in ast.iter_fields(node):
        if isinstance(part, ast.expr) and field != "func":
            yield from (changed(node, field, slip) for slip in slips(part, names))
        elif field in ("args", "elts"):
            for i, each in enumerate(part):
                for slip in slips(each, names):
                    yield changed(node, field, [*part[:i], slip, *part[i + 1 :]])


def changed(node, field, part):
    setattr(node := copy(node), field, part)
    return node


def evaluate(formula, given):
    try:
        with np.errstate(all="ignore"):
            numbers = {name: np.array(x, float) for name, x in given.items()}
            return np.array(eval(formula, vars(np) | numbers), float)
    except TypeError, ValueError:  # the shapes do not fit
        return np.array(np.nan)


def test_every_exercise_with_given_numbers_has_a_formula():
    numeric = [n for n, key in EXERCISES.items() if isinstance(key, NumberExercise)]
    assert list(FORMULAS) == numeric


@pytest.mark.parametrize("number", FORMULAS)
def test_no_slip_gives_the_right_answer(number):
    formula, given = FORMULAS[number]
    assert check(number, evaluate(formula, given))
    rng = np.random.default_rng(0)
    others = {name: x + rng.uniform(0.1, 0.3, np.shape(x)) for name, x in given.items()}
    slipped = {ast.unparse(slip) for slip in slips(ast.parse(formula, mode="eval").body, given)}
    accepted = {slip for slip in slipped if check(number, evaluate(slip, given))}
    right = evaluate(formula, others)
    assert not {slip for slip in accepted if not np.allclose(evaluate(slip, others), right)}
