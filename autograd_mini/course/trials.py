"""Trying out the functions that students write. Each trial gives numbers to compare."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import grad, value_and_grad
from ..homework.sheet import worksheet
from ..textbook.networks import SquaredErrorNetwork

Function = Callable[..., Any]


class Unanswered(Exception):
    """The function still returns None."""


class Slipped(Exception):
    """The marker found the answer wrong, and this is its advice."""


def answered(result: Any) -> Any:
    if result is None:
        raise Unanswered
    return result


class Node:
    """A stand-in for the notebook's own class, which works beside it."""

    def __init__(self, data: float, *edges: tuple[Any, float]) -> None:
        self.data, self.grad, self.edges = data, 0.0, edges

    def __add__(self, other: Any) -> "Node":
        return Node(self.data + other.data, (self, 1), (other, 1))

    def __mul__(self, other: Any) -> "Node":
        return Node(self.data * other.data, (self, other.data), (other, self.data))


def _over_all_paths(y: Any, x: Node) -> float:
    return 1.0 if y is x else sum(slope * _over_all_paths(part, x) for part, slope in y.edges)


def on_nodes(*arguments: Any) -> Function:
    """A trial on these numbers, and lists of them, as nodes: the value, then each slope."""

    def trial(f: Function) -> list[float]:
        nodes = [[*map(Node, x)] if isinstance(x, list) else Node(x) for x in arguments]
        y = answered(f(*nodes))
        inputs = [x for each in nodes for x in (each if isinstance(each, list) else [each])]
        return [y.data, *(_over_all_paths(y, x) for x in inputs)]

    return trial


def a_backward_pass(backward: Function) -> list[float]:
    x, w = Node(2), Node(3)
    h = x * w
    y = (h * h + h) * x
    backward(y)
    answered(y.grad or None)
    return [y.grad, h.grad, x.grad, w.grad]


def a_step(step: Function) -> list[float]:
    """Two steps, so that a gradient left over from the first shows in the second."""
    a, b = Node(1), Node(2)
    for _ in range(2):
        step([a, b], a * b + a * a, 0.1)
    answered((a.data, b.data) != (1, 2) or None)
    return [a.data, b.data]


def at(*points: Any) -> Function:
    """A trial that takes the value and the gradient at each point."""

    def trial(f: Function) -> Any:
        both = value_and_grad(lambda x: answered(f(x)), detach=True)
        return np.concatenate([np.hstack(both(point)) for point in points])

    return trial


def called_with(*arguments: Any) -> Function:
    return lambda f: answered(f(*(np.array(x) if isinstance(x, list) else x for x in arguments)))


def marked(backpropagate: Function) -> float:
    """A whole backward pass in matrix form. The worksheet's marker names the slip, if it can."""
    sheet = worksheet(SquaredErrorNetwork([2, 2, 2]), rng="matrix form")
    given: Any = sheet.given
    weights = given["w_ij"].T, given["b_j"], given["w_jk"].T, given["b_k"]
    dW1, db1, dW2, db2 = answered(backpropagate(*weights, given["z_i"], given["t"]))
    script = {"dE_dw_ij": dW1.T, "dE_db_j": db1, "dE_dw_jk": dW2.T, "dE_db_k": db2}
    for gradient in script.values():
        answered(gradient)  # the marker would take None for a blank, which is no error
    if not (marks := sheet.mark(script)):
        slips = [line for line in marks.advice if line.startswith("Slip")]
        raise Slipped("\n".join(slips) or "The marker knows no slip that gives these numbers.")
    return 1.0


def twice(f: Function) -> list[float]:
    """The value, and the first two derivatives."""
    return [f(0.8), grad(f)(0.8), grad(grad(f))(0.8)]


class Dual:
    """A stand-in for the notebook's dual number."""

    def __init__(self, value: float, tangent: float) -> None:
        self.value, self.tangent = value, tangent


def on_duals(*pairs: tuple[float, float]) -> Function:
    def trial(f: Function) -> list[float]:
        y = answered(f(*(Dual(*pair) for pair in pairs)))
        return [y.value, y.tangent]

    return trial
