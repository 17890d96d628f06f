"""Scalar programs that run on any library's numbers. Each takes a flat list."""

from collections.abc import Callable, Sequence
from typing import Any


def rosenbrock(x: Sequence[Any]) -> Any:
    """The extended Rosenbrock function: one valley for each pair of variables."""
    total = 0.0
    for i in range(0, len(x), 2):
        a, b = x[i], x[i + 1]
        valley, offset = b - a * a, 1.0 - a
        total = total + (100.0 * valley * valley + offset * offset)
    return total


def predator_prey(p: Sequence[Any]) -> Any:
    """2,000 Euler steps of the Lotka-Volterra equations, from four rates and two populations."""
    a, b, c, d, x, y = (p[i] for i in range(6))
    for _ in range(2000):
        x, y = x + 0.005 * (a * x - b * x * y), y + 0.005 * (d * x * y - c * y)
    return x * x + y * y


def inner(a: Sequence[Any], b: Sequence[Any]) -> Any:
    total = a[0] * b[0]
    for u, v in zip(a[1:], b[1:]):
        total = total + u * v
    return total


def mlp(weights: Sequence[Any], sizes: Sequence[int], x: Any, relu: Callable[[Any], Any]) -> Any:
    """A ReLU network, with its weights in the order of `MLP.parameters()`."""
    start = 0
    for layer, width in enumerate(sizes[1:], 2):
        n, biases = len(x), start + width * len(x)
        x = [
            inner(weights[start + j * n : start + (j + 1) * n], x) + weights[biases + j]
            for j in range(width)
        ]
        x, start = [relu(u) for u in x] if layer < len(sizes) else x, biases + width
    return x


def squared_error(sizes: Sequence[int], X: Any, Y: Any, weights: Sequence[Any], relu: Any) -> Any:
    """That network's mean squared error."""
    errors = [z - t for x, y in zip(X, Y) for z, t in zip(mlp(weights, sizes, x, relu), y)]
    return inner(errors, errors) * (1 / len(errors))


def without_relu(f: Callable[[Any], Any], x: Sequence[Any], relu: Any) -> Any:
    """`f(x)`, called as `squared_error` is."""
    return f(x)


def attention(p: Sequence[Any], tokens: int = 8, width: int = 8) -> Any:
    """One head. Scores are squared, not exponentiated: micrograd has no exp."""
    rows = [p[i : i + width] for i in range(0, len(p), width)]
    q, k, v = (
        [[inner(w, x) for w in rows[n * width : (n + 1) * width]] for x in rows[-tokens:]]
        for n in range(3)
    )
    total = 0.0
    for query in q:
        scores = [(s := inner(query, key)) * s + 1.0 for key in k]
        norm = sum(scores[1:], scores[0])
        shares = [score / norm for score in scores]
        mixed = [inner(shares, column) for column in zip(*v)]
        total = total + inner(mixed, mixed)
    return total
