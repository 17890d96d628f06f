"""Functions of many Values. `sum`, `mean`, `dot` and `logsumexp` make one node each."""

from typing import Any

from . import ops
from .arrays import along, objects, vector
from .value import dots


def sum(xs: Any, axis: int | None = None) -> Any:
    """The sum of `xs`, as one node."""
    return along(ops.sum, xs, axis)


def mean(xs: Any, axis: int | None = None) -> Any:
    """The mean of `xs`, as one node."""
    return along(ops.mean, xs, axis)


def dot(a: Any, b: Any) -> Any:
    """The inner product of two vectors, as one node whose operands are a's, then b's."""
    a, b = vector(a, "a"), vector(b, "b")
    if len(a) != len(b):
        raise ValueError(f"dot needs vectors of one length, not {len(a)} and {len(b)}")
    return dots([a], b)[0] if a else 0.0


def logsumexp(xs: Any, axis: int | None = None) -> Any:
    """log Σ exp(x), as one node that cannot overflow."""
    return along(ops.logsumexp, xs, axis)


def log_softmax(xs: Any, axis: int = -1) -> Any:
    """x − logsumexp(x): the log-probabilities that the logits `xs` stand for."""
    xs = objects(xs, "xs")
    if xs.ndim == 0:
        raise TypeError("softmax takes all the logits at once, so it cannot be a unit's activation")
    shifted = ops.sub(xs, along(ops.shift, xs, axis, keepdims=True))  # or huge logits lose digits
    return ops.sub(shifted, along(ops.logsumexp, shifted, axis, keepdims=True))


def softmax(xs: Any, axis: int = -1) -> Any:
    """exp(x) / Σ exp(x): the probabilities that the logits `xs` stand for.

    >>> ag.softmax([1e16, 1e16])
    array([0.5, 0.5])
    """
    return ops.exp(log_softmax(xs, axis))
