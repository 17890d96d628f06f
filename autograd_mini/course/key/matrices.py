"""Notebook 5: backpropagation in matrix form."""

from collections.abc import Collection, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from ...engine.reals import show
from ...nn.layers import MLP
from ..functions import (
    Case,
    FunctionExercise,
    Malformed,
    Results,
    alone_and_in_pairs,
    sample,
    to_numbers,
)
from ..numeric import NumberExercise

_GRADIENTS = "dW1", "db1", "dW2", "db2"


def widths(count: int) -> list[tuple[int, ...]]:
    """Every choice of `count` widths from 1 to 3, the smallest first, and then a wide one."""
    return [*sorted(product([1, 2, 3], repeat=count), key=sum), (7, 5, 6)[:count]]


def sigmoid(z: Any) -> Any:
    return 1 / (1 + np.exp(-z))


def _slope(z: Any) -> Any:
    return sigmoid(z) * (1 - sigmoid(z))


def _hidden_error(W: Any, delta: Any, z: Any, slips: Collection[str] = ()) -> Any:
    upstream = (W if "no transpose" in slips else W.T) @ delta
    slopes = {
        "no slope": 1,
        "z for a": z * (1 - z),
        "a for slope": sigmoid(z),
        "sigmoid twice": _slope(sigmoid(z)),
    }
    slope = next((slopes[slip] for slip in slips if slip in slopes), _slope(z))
    return np.dot(upstream, slope) if "dot" in slips else upstream * slope


def _backpropagate(*given: Any, slips: Collection[str] = ()) -> Any:
    W1, b1, W2, b2, a0, t = given
    a1 = sigmoid(z1 := W1 @ a0 + b1)
    a2 = sigmoid(z2 := W2 @ a1 + b2)
    slope1, slope2 = a1 * (1 - a1), a2 * (1 - a2)
    if "z for a" in slips:
        slope1, slope2 = z1 * (1 - z1), z2 * (1 - z2)
    if "sigmoid twice" in slips:
        slope1, slope2 = _slope(a1), _slope(a2)
    error = t - a2 if "sign" in slips else a2 - t
    delta2 = error * (1 if "no output slope" in slips else slope2)
    upstream = (W2 if "no transpose" in slips else W2.T) @ (
        error if "raw error" in slips else delta2
    )
    delta1 = upstream * (1 if "no hidden slope" in slips else slope1)

    def by_weights(delta: Any, a: Any) -> Any:
        if "inner" in slips:
            return delta @ a
        if "elementwise" in slips:
            return delta * a
        return np.outer(a, delta) if "outer reversed" in slips else np.outer(delta, a)

    dW1 = by_weights(delta1, a1 if "own output" in slips else a0)
    dW2 = by_weights(delta2, a2 if "own output" in slips else a1)
    db1, db2 = (x[:, None] if "columns" in slips else x for x in (delta1, delta2))
    return (dW2, db2, dW1, db1) if "order" in slips else (dW1, db1, dW2, db2)


def _backpropagate_cases(rng: Generator) -> Iterator[Case]:
    for inputs, hidden, outputs in widths(3):
        W1, W2 = sample(rng, hidden, inputs) / 2, sample(rng, outputs, hidden)
        b1, b2, a0, t = (sample(rng, n) for n in (hidden, outputs, inputs, outputs))
        yield Case({"W1": W1, "b1": b1, "W2": W2, "b2": b2, "a0": a0, "t": abs(t) * 0.4})


class _GradientsExercise(FunctionExercise):
    """A function that returns the gradients of two layers."""

    def read(self, result: Any) -> Results:
        if not isinstance(result, tuple | list) or len(result) != len(_GRADIENTS):
            raise Malformed(f"It should return {', '.join(_GRADIENTS)}, not {show(result)}.")
        return {name: to_numbers(x, name) for name, x in zip(_GRADIENTS, result)}


_NO_TRANSPOSE = "The error goes back through the weights as they are, not through their transpose."
_Z_FOR_A = "The slope is z (1 − z), but z is the net input. That formula is for the output."
_SIGMOID_TWICE = "The slope takes σ of the output, which is a σ already."

EXERCISES: dict[str, Any] = {
    "5.1": NumberExercise(
        len(MLP([7, 5, 3]).parameters()),
        [
            (35 + 15, "That counts the weights, without the biases."),
            (35 + 15 + 2, "That has one bias for each layer, but each unit has its own."),
            (35 + 15 + 7 + 5 + 3, "That gives the inputs biases too, and they have none."),
            (35 + 15 + 7 + 5, "That has a bias for each of a layer's inputs, not of its units."),
            (35 + 15 + 5, "The output units have biases too."),
            (7 + 5 + 3, "That counts the units, not the connections between them."),
            *((7 * 5 * 3 + b, "7 × 5 × 3 counts paths. A weight is one edge.") for b in (0, 8)),
        ],
        "To test an answer, write down the shape of each of the four arrays.",
        is_count=True,
    ),
    "5.2": FunctionExercise(
        _hidden_error,
        lambda rng: (
            Case({"W": sample(rng, m, n), "delta": sample(rng, m), "z": sample(rng, n)})
            for m, n in widths(2)
            for _ in range(2)
        ),
        alone_and_in_pairs(
            _hidden_error,
            {
                "no transpose": _NO_TRANSPOSE,
                "no slope": "The slope of this layer's sigmoids is left out.",
                "z for a": _Z_FOR_A,
                "a for slope": "That multiplies by σ itself, not by its slope.",
                "sigmoid twice": _SIGMOID_TWICE,
                "dot": "⊙ keeps one product for each unit, and `@` adds them all up.",
            },
        ),
    ),
    "5.3": _GradientsExercise(
        _backpropagate,
        _backpropagate_cases,
        alone_and_in_pairs(
            _backpropagate,
            {
                "sign": "Every sign is flipped. That is notebook 3's error term, not a gradient.",
                "no output slope": "The slope of the output layer's sigmoids is left out.",
                "no hidden slope": "The slope of the hidden layer's sigmoids is left out.",
                "no transpose": _NO_TRANSPOSE,
                "raw error": "a − t goes back to the hidden layer, without the output's slope.",
                "z for a": _Z_FOR_A,
                "sigmoid twice": _SIGMOID_TWICE,
                "inner": "A weight's gradient has the wrong shape. `.T` does nothing to a vector, "
                "so `delta @ a.T` is an inner product, not an outer one.",
                "elementwise": "A weight's gradient has the wrong shape. `delta * a` pairs entry i "
                "with entry i, but a matrix needs every pair.",
                "outer reversed": "The weights' gradients are transposed: a row belongs to a unit.",
                "own output": "A weight's gradient uses its layer's output, not its input.",
                "columns": "The biases' gradients are columns. Each needs the shape of its bias.",
                "order": "The second layer's gradients come first.",
            },
        ),
        rests_on=("5.2", "hidden_error"),
    ),
    "5.4": FunctionExercise(
        lambda D, A: np.mean([np.outer(d, a) for d, a in zip(D, A)], axis=0),
        lambda rng: (
            Case({"D": sample(rng, n, units), "A": sample(rng, n, inputs)})
            for n, units, inputs in widths(3)
        ),
        [
            (
                lambda D, A: D.T @ A,
                "That is the gradient of the summed loss, not of the mean loss.",
            ),
            (lambda D, A: A.T @ D / len(A), "That is transposed: W has a row for each unit."),
            (lambda D, A: A.T @ D, "That is transposed, and it is a sum, not a mean."),
            (lambda D, A: D.T @ A / D.shape[1], "That divides by the number of units."),
            (lambda D, A: D.T @ A / A.shape[1], "That divides by the number of inputs."),
            (lambda D, A: np.mean(D.T @ A), "That takes the mean over the weights, not the rows."),
            (
                lambda D, A: np.outer(D.mean(0), A.mean(0)),
                "That is the product of the means, which is not the mean of the products.",
            ),
            (lambda D, A: D @ A.T / len(A), "That sums over the columns, not over the rows."),
        ],
    ),
}
