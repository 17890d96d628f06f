"""Many inner products with one vector, as a layer or a matrix product makes them."""

from operator import mul
from typing import Any

from . import ops
from .slots import data_of, data_of_leaves, node_of


def dots(rows: list[list[Any]], xs: list[Any]) -> list[Any]:
    """`ops.dot(*row, *xs)` for each row, but with the work on `xs` done once."""
    variables = [x for x in xs if type(x) is not float]
    count = len(variables)
    if float in map(type, xs[:count]):  # the shortcut needs any constants to come last
        return [ops.dot(*row, *xs) for row in rows]
    numbers, inner = data_of(variables) + xs[count:], {x for x in variables if x.op}
    nodes = []
    for row in rows:
        try:
            weights = data_of_leaves(row)
        except AttributeError:  # a constant
            weights = []
        if weights and len(weights) == len(xs):
            total = sum(map(mul, weights, numbers), 0.0)
            nodes.append(node_of(ops.dot, total, row + xs, numbers + weights[:count], inner))
        else:
            nodes.append(ops.dot(*row, *xs))
    return nodes
