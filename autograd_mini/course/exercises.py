"""The key to the notebooks' exercises. Where it can, it asks the engine for the answer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import engine as ag
from ..engine.reals import Floats
from ..nn.layers import MLP
from ..nn.losses import cross_entropy
from ..textbook.networks import SigmoidSoftmaxNetwork, SquaredErrorNetwork
from ..textbook.notation import Terms
from . import trials
from .trials import Function, at, called_with, on_duals, on_nodes


class Exercise(NamedTuple):
    right: Callable[[], Any]
    hint: str
    trial: Function | None = None  # if the answer is a function, this makes numbers of it
    is_count: bool = False  # which must be exact


def _with_slopes(f: Function, *point: float) -> Callable[[], Any]:
    return lambda: np.hstack(ag.value_and_grad(lambda xs: f(*xs))(point))


def _like(reference: Function, trial: Function, hint: str) -> Exercise:
    """An exercise whose answer is a function that does in `trial` what `reference` does."""
    return Exercise(lambda: trial(reference), hint, trial)


def _descended() -> Floats:
    weights = np.array([1.0, 2.0])
    for _ in range(2):
        weights -= 0.1 * ag.grad(lambda w: w[0] * w[1] + w[0] * w[0])(weights)
    return weights


def _relu_tanh_terms() -> Terms:
    net = SquaredErrorNetwork([2, 3, 2], ag.relu, ag.tanh, bias=False)
    net.w_ij, net.w_jk = [[1, -1, 0.5], [0.5, 1, -1]], [[0.5, -1], [1, 2], [-0.5, 0.25]]
    return net.terms([1, -0.5], [1, 0])


def _softmax_terms() -> Terms:
    return SigmoidSoftmaxNetwork([2, 3, 3], rng=0).terms([0.5, -1], 1)


def _batch_gradient(delta: Any, A: Any) -> Any:
    return np.mean([np.outer(d, a) for d, a in zip(delta, A)], axis=0)


def _attend(query: Any, keys: Any, values: Any) -> Any:
    return ag.softmax([ag.dot(key, query) / len(query) ** 0.5 for key in keys]) @ values


_MATRIX, _ROWS = [[1.0, -2], [0.5, 3], [2, 1]], [[0.5, -1.0], [2, 0.25], [-1, 1.5]]
EXERCISES = {
    "1.1": Exercise(
        lambda: ag.grad(lambda a: ag.sin(a**2))(1.5), "There are two links: sine, and the square."
    ),
    "1.2": Exercise(
        lambda: ag.grad(lambda x: (1 - ag.tanh(0.5 * x - 0.4)) ** 2)(2),
        "Only the last link differs from that for w.",
    ),
    "1.3": Exercise(
        lambda: ag.grad(lambda v: v[0] * v[1] + v[0])([3, 4]), "Find every route from a to y."
    ),
    "1.4": Exercise(
        lambda: 1 - 0.25 * ag.grad(lambda w: (w - 3) ** 2)(1),
        "Take the gradient at w = 1, and step against it.",
    ),
    "2.1": Exercise(
        lambda: [1, 26, 120, 52],  # of y = (h·h + h)·x with h = x·w, at x = 2 and w = 3
        "Start from y.grad = 1, go through the order backwards, and add each share.",
        trials.a_backward_pass,
    ),
    "2.2": Exercise(
        _with_slopes(lambda a, b: a - b, 3, 4), "Each operand needs its own slope.", on_nodes(3, 4)
    ),
    "2.3": Exercise(
        _with_slopes(ag.tanh, 0.7), "The slope is 1 less the square of the result.", on_nodes(0.7)
    ),
    "2.4": Exercise(
        _with_slopes(lambda u, v, b, x, y: ag.tanh(u * x + v * y + b), 0.5, -1, 0.3, 2, 0.6),
        "Pair each weight with its input, add the bias once, and apply tanh last.",
        on_nodes([0.5, -1], 0.3, [2, 0.6]),
    ),
    "2.5": Exercise(
        _with_slopes(lambda y, z, s, t: (y - s) ** 2 + (z - t) ** 2, 0.5, 2, 1, -1),
        "Square each difference, and add them all up, in nodes.",
        on_nodes([0.5, 2], [1, -1]),
    ),
    "2.6": Exercise(
        _descended,
        "Zero every grad, then run the backward pass, then change each weight's data.",
        trials.a_step,
    ),
    "2.7": Exercise(lambda: 2**10, "Count the paths after one step, and after two.", is_count=True),
    "2.8": _like(np.sinh, trials.twice, "The partial gets y first, and then x."),
    "3.1": Exercise(lambda: _relu_tanh_terms().e_k, "It is (t − z) times the slope of tanh."),
    "3.2": Exercise(
        lambda: _relu_tanh_terms().e_j, "A ReLU's slope is 1 if its net input is positive, else 0."
    ),
    "3.3": Exercise(
        lambda: -0.1 * _relu_tanh_terms().dE_dw_jk, "Row j, column k is η times e_k times z_j."
    ),
    "4.1": Exercise(
        lambda: -ag.grad(cross_entropy)([0, 0, np.log(2)], 0), "Work out p first: it sums to 1."
    ),
    "4.2": Exercise(lambda: _softmax_terms().Delta_j, "Sum over c, and then multiply by σ′."),
    "4.3": Exercise(lambda: _softmax_terms().dl_dW, "Row j, column r is Δ_j times x_r."),
    "4.4": _like(
        ag.softmax,
        called_with([1000.0, 1001.0, 998.0]),
        "Subtract the same number from every logit, so that the largest is 0.",
    ),
    "5.1": Exercise(
        lambda: len(MLP([7, 5, 3]).parameters()), "Each unit has a bias as well.", is_count=True
    ),
    "5.2": _like(
        lambda W, delta, z: ag.grad(lambda z: delta @ (W @ ag.sigmoid(z)))(z),
        called_with(_MATRIX, [0.2, -1, 0.5], [0.3, -1.1]),
        "Multiply by the transposed weights, and then by σ′ of the net input.",
    ),
    "5.3": Exercise(lambda: 1, "", trials.marked),
    "5.4": _like(
        _batch_gradient,
        called_with(_MATRIX, _ROWS),
        "It is the mean, over the rows, of each row's outer product.",
    ),
    "6.1": Exercise(lambda: ag.grad(ag.sigmoid)(0) ** 6, "Take each slope at its largest."),
    "6.2": Exercise(lambda: 1.5**30, "The factors multiply."),
    "6.3": Exercise(
        lambda: 400**-0.5, "n times the variance should be 1. You are asked for its root."
    ),
    "6.4": _like(
        lambda g, limit: g * min(1, limit / np.linalg.norm(g)),
        lambda f: [called_with(g, 2.0)(f) for g in ([3.0, -4], [0.3, 0.4])],
        "Scale the whole vector, and only if it is too long.",
    ),
    "6.5": _like(
        lambda v: ag.hypot(v[0] - 1, v[1] - 2),
        at([1, 2], [4, 6]),
        "It should still be the distance, with slopes 0 where the points meet.",
    ),
    "7.1": Exercise(
        lambda: ag.jvp(lambda v: v[0] / v[1], [3, 2], [1, 0.5]),
        "Both a and b move, and each adds its slope times its tangent.",
        on_duals((3, 1), (2, 0.5)),
    ),
    "7.2": Exercise(
        lambda: ag.jvp(lambda v: v[0] ** 2 * v[1], [3, 5], [1, -2])[1],
        "It is the gradient's inner product with the direction.",
    ),
    "7.3": Exercise(lambda: [3, 500], "One mode goes by inputs, one by outputs.", is_count=True),
    "7.4": _like(
        lambda f, x, v: ag.hessian(f)(x) @ v,
        called_with(lambda x: x[0] ** 2 * x[1] ** 3, [3.0, 2], [1.0, -2]),
        "Ask how the gradient changes along v. jvp returns two things.",
    ),
    "8.1": Exercise(
        lambda: ag.hessian(lambda v: v[0] ** 2 * v[1])([3, 5]), "Differentiate the gradient again."
    ),
    "8.2": Exercise(lambda: 3 - 4 * 3**3 / (12 * 3**2), "The step is −f′ / f″."),
    "8.3": _like(
        lambda k: (1 - 0.1 * k) ** 20,
        at(0.5, 2),
        "Each step adds dt times the rate of change, which is −k y.",
    ),
    "9.1": _like(
        lambda e: ag.where(abs(e) < 1, e * e / 2, abs(e) - 0.5),
        lambda f: at([0.5, -3])(lambda errors: ag.sum(trials.answered(f(errors)))),
        "It must take an array of errors as well, where `if` cannot: choose with ag.where.",
    ),
    "9.2": _like(
        lambda W, b, V, a, x: a + V @ ag.sigmoid(b + W @ x),
        called_with(_MATRIX, [0.1, 0.2, -1], [[1.0, 2, -1], [0, 1, 3]], [0.5, -0.5], [1.0, 2]),
        "The hidden layer has a sigmoid, and the logits have nothing.",
    ),
    "10.1": Exercise(lambda: cross_entropy(np.zeros(27), 0), "Each of 27 tokens has the same p."),
    "10.2": _like(
        _attend,
        called_with([1.0, -0.5], _MATRIX, _ROWS),
        "Score each key, divide by the root of the query's length, take the softmax, and mix.",
    ),
    "10.3": _like(
        lambda s, temperature: cross_entropy(s / temperature, ag.softmax(s / temperature)),
        called_with([1.0, 3, 0], 0.5),
        "Divide the logits before the softmax.",
    ),
}
