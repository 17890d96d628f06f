"""A layer's equations in matrix form, with numbers and shapes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...engine.value import Value
from ..common.formula import Formula, Matrix, Piece, Worked, formula, numbers_in
from ..common.numbers import Number
from .working import Working, minus

_MOST = 4  # rows or columns that are written out
_Named = tuple[str, Any]  # an array of nodes, with its name


def transposed(name: str) -> str:
    stem, bar, letters = name.partition("_")
    return f"{stem}^T{bar}{letters}"


def _matrix(work: Working, named: _Named) -> Matrix:
    """A vector stands as a column. The middle of a large matrix is left out."""
    name, numbers = named
    grid, notation = numbers.reshape(len(numbers), -1), work.notation

    def kept(count: int) -> list[int | None]:
        return [*range(count)] if count <= _MOST else [0, 1, None, count - 1]

    def entry(j: int | None, i: int | None) -> str | Number:
        return "⋮" if j is None else "⋯" if i is None else Number(grid[j, i], notation.digits)

    rows = [[entry(j, i) for i in kept(grid.shape[1])] for j in kept(len(grid))]
    return Matrix(rows, formula(f"{name}  {len(grid)}×{grid.shape[1]}", notation))


def _is_whole(*arrays: Any) -> bool:
    return all(max(each.shape) <= _MOST for each in arrays)


def _equation(
    work: Working, left: _Named, right: Sequence[str | _Named], calculated: Callable[[], Any]
) -> list[Formula]:
    """In symbols, and then in numbers. `calculated()` gives what the right side comes to."""
    symbols = "".join(part if isinstance(part, str) else part[0] for part in (left, " = ", *right))
    pieces: list[Piece] = [x if isinstance(x, str) else _matrix(work, x) for x in (" = ", *right)]
    result = _matrix(work, left)
    checks: list[tuple[Number, Value]] = []
    if _is_whole(left[1], *(part[1] for part in right if not isinstance(part, str))):
        checks += zip(numbers_in([result]), calculated().flat, strict=True)
    return [formula(symbols, work.notation), [result, Worked(pieces, checks, work.notation.digits)]]


def _oriented_weights(work: Working, n: int, forwards: bool) -> _Named:
    """Layer n's weights, turned to multiply what comes from below, or from above."""
    name, weight = work.letters[n].weight, work.computed.layers[n].weight
    is_turned = forwards == work.convention.source_first
    return transposed(name) if is_turned else name, weight if forwards else weight.T


def forward_form(work: Working, n: int, g: str) -> list[Formula]:
    the, layer = work.letters[n], work.computed.layers[n]
    right: list[str | _Named] = [
        _oriented_weights(work, n, forwards=True),
        " ",
        (the.input, layer.input),
    ]
    right += [] if layer.bias is None else [" + ", (the.bias, layer.bias)]
    symbols, numbers = _equation(
        work,
        (the.net, layer.net),
        right,
        lambda: layer.weight @ layer.input + (0 if layer.bias is None else layer.bias),
    )
    applied = formula(f",   {the.output} = {f'{g}({the.net})' if g else the.net}", work.notation)
    return [[*symbols, *applied], [*numbers, "  →  ", _matrix(work, (the.output, layer.output))]]


def error_form(work: Working, n: int, g: str) -> list[Formula]:
    the, layer = work.letters[n], work.computed.layers[n]
    output, t = (the.output, layer.output), ("t", work.computed.t)
    right: list[Any]
    if n < work.last:
        above = work.letters[n + 1].error, work.computed.layers[n + 1].error
        right = [_oriented_weights(work, n + 1, forwards=False), " ", above]
        upstream = right[0][1] @ above[1]
    elif work.convention.error_sign < 0 or work.is_softmax(n):
        right = [t, " − ", output] if work.convention.error_sign < 0 else [output, " − ", t]
        upstream = right[0][1] - right[2][1]
    else:
        right, upstream = [(f"∂L/∂{the.output}", layer.upstream)], layer.upstream
    has_slope = bool(g) and not work.is_softmax(n)
    if has_slope:
        right = ["(", *right, ")"] if len(right) > 1 else right
        right = [(f"{g}′({the.net})", layer.slope), " ⊙ ", *right]
    error = the.error, layer.error
    return _equation(work, error, right, lambda: layer.slope * upstream if has_slope else upstream)


def gradient_form(work: Working, n: int) -> list[Formula]:
    the, layer, convention = work.letters[n], work.computed.layers[n], work.convention
    column, row, gradient = (the.error, layer.error), (the.input, layer.input), layer.d_weight
    if convention.source_first:
        column, row, gradient = row, column, gradient.T
    right: list[str | _Named] = [minus(convention.gradient_sign), column, " "]
    right.append((transposed(row[0]), row[1][np.newaxis]))
    whole = np.outer(convention.gradient_sign * column[1], row[1])
    if work.has_other_paths(n):
        rest = gradient - whole
        right += " + ", ("other paths", rest)
        whole = whole + rest
    return _equation(
        work, (f"∂{convention.objective}/∂{the.weight}", gradient), right, lambda: whole
    )
