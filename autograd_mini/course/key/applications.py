"""Notebooks 8 to 10: Newton's method, a differential equation, tapes, and a transformer."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from ... import engine as ag
from ...nn.losses import cross_entropy
from ..functions import (
    Case,
    DifferentiatedExercise,
    FunctionExercise,
    alone_and_in_pairs,
    sample,
)
from ..introspection import Function
from ..numeric import NumberExercise
from .matrices import sigmoid, widths


def _huber(e: Any) -> Any:
    return ag.where(abs(e) < 1, e * e / 2, abs(e) - 0.5)


def _huber_cases(rng: Generator) -> Iterator[Case]:
    yield from (Case({"e": [e]}) for e in (0.5, 3, -3, -0.5, 0, 0.99, 1.01, -40))
    for n in 2, 2, 3, 5, 20:
        errors = sample(rng, n) + 0.05
        yield Case({"e": errors}, "It is right for one error, but not for an array of several.")


def _needs_several_tapes(huber: Function) -> str | None:
    def tape(e: float) -> list[Any]:
        nodes = ag.topological_order(huber(ag.array([e, e]))[0])
        return [(x.op, [c for c in x.operands if type(c) is float]) for x in nodes]

    if other := [e for e in (3, -3, -0.5, 0, 1, -1, 1000) if tape(e) != tape(0.5)]:
        return f"it builds one graph for an error of 0.5 and another for {other[0]}, as `if` does."
    if not np.allclose(np.asarray(ag.array(huber(ag.array([1.0, -1.0]))).data), 0.5):
        return "not for an error of exactly 1 or −1, where the loss should be 0.5."
    return None


def _logits(W: Any, b: Any, V: Any, a: Any, x: Any, slips: Collection[str] = ()) -> Any:
    g: Function = np.tanh if "tanh" in slips else np.asarray if "linear" in slips else sigmoid
    u = (W.T if "transposed" in slips else W) @ x
    h = g(u) + b if "bias outside" in slips else g(u if "no b" in slips else u + b)
    s = (V.T if "transposed" in slips else V) @ h + (0 if "no a" in slips else a)
    return ag.softmax(s) if "softmax" in slips else sigmoid(s) if "squashed" in slips else s


def _logits_cases(rng: Generator) -> Iterator[Case]:
    for inputs, hidden, classes in widths(3):
        W, V = sample(rng, hidden, inputs), sample(rng, classes + 1, hidden)
        b, a, x = (sample(rng, n) for n in (hidden, classes + 1, inputs))
        yield Case({"W": W, "b": b, "V": V, "a": a, "x": x})


def _attend(query: Any, keys: Any, values: Any, slips: Collection[str] = ()) -> Any:
    divisors = {"unscaled": 1, "no root": len(query), "places": len(keys) ** 0.5}
    divisors["norm"] = np.linalg.norm(query)
    divisor = next((divisors[slip] for slip in slips if slip in divisors), len(query) ** 0.5)
    scores = keys @ query / divisor
    shares = scores if "no softmax" in slips else ag.softmax(scores)
    if "scaled late" in slips:
        shares = ag.softmax(keys @ query) / divisor
    return shares if "shares" in slips else shares @ (keys if "mixes keys" in slips else values)


def _entropy(logits: Any, temperature: float, slips: Collection[str] = ()) -> Any:
    scales = {"unused": 1, "times": temperature, "late": 1, "fixed": 1 / 0.8}
    p = ag.softmax(logits * next((scales[x] for x in slips if x in scales), 1 / temperature))
    p = p / temperature if "late" in slips else p
    terms = -p * np.log(p) / np.log(2 if "bits" in slips else 10 if "base 10" in slips else np.e)
    total = terms if "no sum" in slips else terms.mean() if "mean" in slips else terms.sum()
    return -total if "sign" in slips else total


EXERCISES: dict[str, Any] = {
    "8.1": NumberExercise(
        ag.hessian(lambda v: v[0] ** 2 * v[1])([3, 5]),
        [
            ([30, 9], "That is the gradient. Each of its entries has two derivatives in turn."),
            ([[10, 0], [0, 0]], "The diagonal is right. But ∂f/∂x also changes with y."),
            ([[10, 6], [0, 0]], "The first row is right. But ∂f/∂y also changes with x."),
            ([[0, 6], [6, 10]], "The order is reversed: x comes first."),
            ([[6, 10], [10, 0]], "The formulas may be right, but x is 3 and y is 5."),
        ],
        "To test an answer, nudge x or y, and see how far each entry of the gradient moves.",
    ),
    "8.2": NumberExercise(
        5 - 4 * 5**3 / (12 * 5**2),
        [
            (5 - 625 / 500, "That steps by −f / f′, which looks for a root of f."),
            (5 - 300 / 500, "That steps by −f″ / f′: the fraction is upside down."),
            (5 + 500 / 300, "That step goes away from the minimum at 0."),
            (-500 / 300, "That is the step. Where does it land?"),
            (500 / 300, "That is the length of the step. Where does it land?"),
            (5 - 500, "That steps by the gradient alone, without dividing by f″."),
            (0, "That is the minimum, which one step reaches only on a parabola."),
        ],
        "To test your two derivatives, use `ag.grad` once, and then twice.",
    ),
    "8.3": DifferentiatedExercise(
        lambda k: (1 - 0.1 * k) ** 20,
        lambda rng: (Case({"k": k}) for k in [0.5, 2, 0, *sample(rng, 10)]),
        [
            (
                lambda k: ag.exp(-2 * k),
                "That is the true solution. Euler's method differs a little.",
            ),
            *((lambda k, n=n: (1 - 0.1 * k) ** n, f"That takes {n} steps.") for n in (19, 21)),
            (lambda k: 1 - 0.1 * k, "That takes one step. Is the `return` inside the loop?"),
            (lambda k: (1 + 0.1 * k) ** 20, "That makes y grow, and ẏ = −k y makes it decay."),
            (lambda k: (1 - k) ** 20, "Each step lacks its dt."),
            (lambda k: 1 - 2 * k, "The rate stays at −k, but it changes with y."),
            (lambda k: (-0.1 * k) ** 20, "Each step replaces y by its change, not by y plus that."),
            (
                lambda k: (1 - 0.1 * k.data) ** 20,
                "The value is right, but no gradient can pass through `.data`.",
            ),
        ],
    ),
    "9.1": DifferentiatedExercise(
        _huber,
        _huber_cases,
        [
            (
                lambda e: ag.where(e < 1, e * e / 2, abs(e) - 0.5),
                "The test lacks its absolute value, so every negative error counts as small.",
            ),
            (
                lambda e: ag.where(abs(e) < 1, e * e / 2, e - 0.5),
                "The straight part lacks its absolute value, so a loss can be negative.",
            ),
            (
                lambda e: ag.where(abs(e) < 1, abs(e) - 0.5, e * e / 2),
                "The branches have changed places: the first is taken where the test holds.",
            ),
            (lambda e: ag.where(abs(e) < 1, e * e, abs(e) - 0.5), "The square lacks its ½."),
            (lambda e: ag.where(abs(e) < 1, e * e / 2, abs(e)), "The straight part lacks its −½."),
            *(
                (
                    lambda e, total=total: total(_huber(e)),
                    "That is one number for the whole array. Return a loss for each error.",
                )
                for total in (np.sum, np.mean)
            ),
            (
                lambda e: _huber(e.data),
                "The value is right, but no gradient can pass through `.data`.",
            ),
        ],
        objection=_needs_several_tapes,
    ),
    "9.2": FunctionExercise(
        _logits,
        _logits_cases,
        alone_and_in_pairs(
            _logits,
            {
                "linear": "The hidden layer has no activation.",
                "tanh": "The hidden units are tanh, and those of this network are sigmoids.",
                "no b": "The hidden bias b is left out.",
                "no a": "The output bias a is left out.",
                "bias outside": "b is added after the activation, but it belongs inside.",
                "softmax": "Those are probabilities. The logits come before the softmax.",
                "squashed": "The logits go through a sigmoid, and they should not.",
                "transposed": "The weights are transposed: each has the shape (outputs, inputs).",
            },
        ),
    ),
    "10.1": NumberExercise(
        cross_entropy(np.zeros(27), 0),
        [
            (np.log(1 / 27), "That is log p. The loss has a minus sign in front."),
            (np.log2(27), "That is in base 2, and log is the natural logarithm here."),
            (np.log10(27), "That is in base 10, and log is the natural logarithm here."),
            (np.log(26), "That has 26 tokens, but the mark for the end is one too."),
            (1 / 27, "That is p, not −log p."),
            (np.log(27) / 27, "That divides by 27, but the mean of equal losses is that loss."),
            (np.log(27) * 27, "That adds up all 27 tokens, but only the true one counts."),
        ],
        "To test an answer, give `nn.cross_entropy` equal logits.",
    ),
    "10.2": FunctionExercise(
        _attend,
        lambda rng: (
            Case({"query": sample(rng, d), "keys": sample(rng, n, d), "values": sample(rng, n, d)})
            for n, d in widths(2)
            for _ in range(2)
        ),
        alone_and_in_pairs(
            _attend,
            {
                "unscaled": "The scores are not divided by √d.",
                "no root": "The scores are divided by d, not by its root.",
                "places": "That takes the number of places for d, which is a key's length.",
                "norm": "That divides by the query's norm, but d counts its entries.",
                "scaled late": "The division comes after the softmax, and belongs before it.",
                "no softmax": "The scores mix the values as they are, with no softmax.",
                "shares": "Those are the shares, which have not mixed the values yet.",
                "mixes keys": "The shares mix the keys, not the values.",
            },
        ),
    ),
    "10.3": FunctionExercise(
        _entropy,
        lambda rng: (
            Case({"logits": sample(rng, n), "temperature": temperature})
            for n in (2, 3, 5, 27)
            for temperature in (0.5, 2, 1, 0.8, 0.3, 10)
        ),
        alone_and_in_pairs(
            _entropy,
            {
                "sign": "The minus sign is missing: an entropy is never negative.",
                "unused": "The temperature is not used.",
                "times": "The logits are multiplied by the temperature. What does `make_up` do?",
                "late": "The temperature divides the probabilities, which then do not sum to 1.",
                "fixed": "The temperature is always 0.8, whatever is passed.",
                "bits": "That is in base 2, and log is the natural logarithm here.",
                "base 10": "That is in base 10, and log is the natural logarithm here.",
                "mean": "That is the mean of the terms, not their sum.",
                "no sum": "Those are the terms, which are not added up yet.",
            },
        ),
    ),
}
