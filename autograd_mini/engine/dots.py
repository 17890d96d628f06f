"""Many inner products with one vector, as a layer or a matrix product makes them."""

from math import sumprod
from typing import Any

from . import ops
from .slots import data_of, data_of_leaves, node_of
from .value import NO_GRADIENT


def dots(rows: list[list[Any]], xs: list[Any]) -> list[Any]:
    """`ops.dot(*row, *xs)` for each row, but with the work on `xs` done once."""
    variables = [x for x in xs if type(x) is not float]
    count = len(variables)
    if float in map(type, xs[:count]):  # the shortcut needs any constants to come last
        return [ops.dot(*row, *xs) for row in rows]
    numbers, inner = data_of(variables) + xs[count:], {x for x in variables if x.op}
    no_slopes, nodes = [NO_GRADIENT] * len(xs), []
    for row in rows:
        if count and type(row[0]) is float and set(map(type, row)) == {float}:  # as in X @ w
            factors, by_row = row, no_slopes
        else:
            try:
                factors, by_row = data_of_leaves(row), numbers  # too short, if some are inner nodes
            except AttributeError:  # a constant
                factors = []
        if factors and len(factors) == len(xs):
            total = sumprod(factors, numbers)
            nodes.append(node_of(ops.dot, total, row + xs, by_row + factors[:count], inner))
        else:
            nodes.append(ops.dot(*row, *xs))
    return nodes
