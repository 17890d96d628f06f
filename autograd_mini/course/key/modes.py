"""Notebook 7: forward mode and reverse mode."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from ... import engine as ag
from ..functions import Case, FunctionExercise, sample
from ..introspection import Function
from ..nodes import Dual, DualExercise
from ..numeric import NumberExercise

_FUNCTIONS: dict[str, Function] = {
    "x[0] ** 3": lambda x: x[0] ** 3,
    "x[0] ** 2 * x[1] ** 3": lambda x: x[0] ** 2 * x[1] ** 3,
    "sin(x[0] * x[1]) + x[0] * exp(x[2])": lambda x: ag.sin(x[0] * x[1]) + x[0] * ag.exp(x[2]),
    "sin(1e6 * x[0])": lambda x: ag.sin(1e6 * x[0]),
}


def _quotient(tangent: Function) -> Function:
    """Division, with this formula for its tangent."""
    return lambda a, b: Dual(a.value / b.value, tangent(a.value, a.tangent, b.value, b.tangent))


def _dual_cases(rng: Generator) -> Iterator[Case]:
    yield from (Case({"a": (3, da), "b": (2, db)}) for da, db in [(1, 0), (0, 1), (1, 0.5)])
    for a, da, b, db in [*sample(rng, 20, 4).tolist(), (0, 1, 2, 1)]:
        yield Case({"a": (a, da), "b": (b, db)})


def _hessian_cases(rng: Generator) -> Iterator[Case]:
    sharp = "It is right for gentle functions, but not where one bends sharply. Does it nudge?"
    for f, n, note in zip(_FUNCTIONS, (1, 2, 3, 1), ("", "", "", sharp)):
        yield from (
            Case({"f": f, "x": sample(rng, n), "v": sample(rng, n)}, note) for _ in range(4)
        )


class _HessianExercise(FunctionExercise):
    """Its first argument is a function, which a case gives by its formula."""

    def run(self, f: Function, /, **arguments: Any) -> Any:
        return super().run(f, **arguments | {"f": _FUNCTIONS[arguments["f"]]})

    def describe(self, **arguments: Any) -> list[str]:
        return [f"f(x) = {arguments.pop('f')}", *super().describe(**arguments)]


def _forms_the_hessian(hessian_times: Function) -> str | None:
    """Passes Values as v, and counts the edges between them and the result.

    This H is dense, so any product with it takes n² edges. One pass along v takes about 25 n.
    """

    def f(x: Any) -> Any:
        return ag.dot(x, x) ** 2

    n = 100
    x, v = np.linspace(1, 2, n), ag.array(np.ones(n))
    total = ag.sum(hessian_times(f, x, v))
    if isinstance(total, ag.Value):
        total.backward()
    if not np.allclose(v.grad, ag.hessian(f)(x).sum(axis=0)):
        return "it takes the numbers out of v's Values, so its work cannot be counted."
    if (edges := sum(len(node.operands) for node in ag.topological_order(total))) >= n * n:
        return (
            f"it forms H, or takes a pass for each input: for {n} inputs it builds {edges:,} "
            "edges. One pass along v is enough."
        )
    return None


EXERCISES: dict[str, Any] = {
    "7.1": DualExercise(
        _quotient(lambda a, da, b, db: da / b - a / b**2 * db),
        _dual_cases,
        [
            (_quotient(tangent), advice)
            for tangent, advice in [
                (
                    lambda a, da, b, db: da / db,
                    "A quotient's tangent is not the tangents' quotient.",
                ),
                (lambda a, da, b, db: da / b, "That has a's share, but b moves too."),
                (lambda a, da, b, db: -a / b**2 * db, "That has b's share, but a moves too."),
                (
                    lambda a, da, b, db: da / b + a / b**2 * db,
                    "a's share is right. What does raising b do to a / b?",
                ),
                (lambda a, da, b, db: (a * db - da * b) / b**2, "Both shares have the wrong sign."),
                (lambda a, da, b, db: (da * b - a * db) / b, "That divides by b, not by b²."),
                (lambda a, da, b, db: da * b - a * db, "The quotient rule has lost its b²."),
                (lambda a, da, b, db: da / b - a / b * db, "b's slope divides by b, not by b²."),
                (
                    lambda a, da, b, db: 1 / b - a / b**2,
                    "The slopes lack their operands' tangents.",
                ),
                (lambda a, da, b, db: da * b + a * db, "That is the tangent of a product."),
            ]
        ],
    ),
    "7.2": NumberExercise(
        ag.jvp(lambda v: v[0] ** 2 * v[1], [3, 5], [4, -7])[1],
        [
            (30 + 9, "That lets both inputs move at speed 1."),
            (30 - 63, "That lets x move at speed 1."),
            (120 + 63, "That lets y rise, but it falls."),
            (120, "That has x's share, but y moves too."),
            (-63, "That has y's share, but x moves too."),
            (9 * 4 - 30 * 7, "Each speed is paired with the other input's slope."),
            (45, "That is f itself, not its speed."),
            (-98 - 45, "That is how far f moves in a whole second, not its speed at the start."),
            (57 / 65**0.5, "That scales the direction to length 1, but the speeds are given."),
            ([120, -63], "Those are the two shares, and f moves by both at once."),
            ([30, 9], "That is the gradient, which has not met the speeds yet."),
        ],
        "To test an answer, move both inputs for 0.001 seconds, and see how far f moves.",
    ),
    "7.3": NumberExercise(
        [3, 500],
        [
            ([500, 3], "The modes have changed places. Which one starts from an input?"),
            ([3, 1], "One reverse pass serves one output, and here there are many."),
            ([1, 500], "One forward pass serves one input, and here there are several."),
            ([1500, 1500], "That counts the Jacobian's entries, but a pass gives many at once."),
        ],
        "To test an answer, write down the Jacobian's shape, and what one pass gives of it.",
        is_count=True,
    ),
    "7.4": _HessianExercise(
        lambda f, x, v: ag.hessian(f)(x) @ v,
        _hessian_cases,
        [
            (lambda f, x, v: ag.grad(f)(x), "That is the gradient: the first thing jvp returns."),
            (lambda f, x, v: ag.jvp(ag.grad(f), x, v), "That is both of the things jvp returns."),
            (lambda f, x, v: ag.jvp(f, x, v)[1], "That is how f moves, not how its gradient does."),
            (lambda f, x, v: ag.grad(f)(x) * v, "That has no second derivative in it."),
            (
                lambda f, x, v: ag.hessian(f)(v) @ x,
                "The point and the direction have changed places.",
            ),
            (lambda f, x, v: v @ ag.hessian(f)(x) @ v, "That is vᵀ H v, which has one v too many."),
        ],
        objection=_forms_the_hessian,
    ),
}
