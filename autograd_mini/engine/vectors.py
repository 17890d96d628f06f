"""Functions of many Values. `sum`, `mean`, `dot` and `logsumexp` make one node each."""

from collections.abc import Callable
from typing import Any

from . import ops
from .arrays import along, vector
from .arrays.broadcasting import each_line
from .dots import dots
from .observer import observer
from .slots import numbers_of
from .value import Value

Axis = int | tuple[int, ...] | None


def sum(xs: Any, axis: Axis = None, keepdims: bool = False) -> Any:
    """The sum of `xs`, as one node."""
    return along(ops.sum, xs, axis, keepdims)


def mean(xs: Any, axis: Axis = None, keepdims: bool = False) -> Any:
    """The mean of `xs`, as one node."""
    return along(ops.mean, xs, axis, keepdims)


def dot(a: Any, b: Any) -> Any:
    """The inner product of two vectors, as one node whose operands are a's, then b's."""
    a, b = vector(a, "a"), vector(b, "b")
    if len(a) != len(b):
        raise ValueError(f"dot needs vectors of one length, not {len(a)} and {len(b)}")
    return dots([a], b)[0] if a else 0.0


def logsumexp(xs: Any, axis: Axis = None, keepdims: bool = False) -> Any:
    """log Σ exp(x), as one node that cannot overflow."""
    return along(ops.logsumexp, xs, axis, keepdims)


def log_softmax(xs: Any, axis: int = -1) -> Any:
    """x − logsumexp(x): the log-probabilities that the logits `xs` stand for."""
    return _of_logits(_log_shares, xs, axis)


def softmax(xs: Any, axis: int = -1) -> Any:
    """exp(x) / Σ exp(x): the probabilities that the logits `xs` stand for.

    >>> ag.softmax([1e16, 1e16])
    array([0.5, 0.5])
    """
    return _of_logits(_shares, xs, axis)


def _of_logits(function: Callable[[list[Any]], list[Any]], xs: Any, axis: int) -> Any:
    if isinstance(xs, Value | float | int):
        raise TypeError("softmax takes all the logits at once, so it cannot be a unit's activation")
    return each_line(function, xs, axis)


def _log_shares(logits: list[Any]) -> list[Any]:
    total = ops.logsumexp(*(logits := shifted(logits)))
    return [logit - total for logit in logits]


def _shares(logits: list[Any]) -> list[Any]:
    is_safe = observer.get() is None and abs(max(numbers_of(logits))) < 30
    odds = list(map(ops.exp, logits if is_safe else shifted(logits)))
    total = ops.sum(*odds)
    return [part / total for part in odds]


def shifted(logits: list[Any]) -> list[Any]:
    """The logits less the largest: the probabilities are the same, and exp cannot overflow."""
    top = ops.shift(*logits)
    return [logit - top for logit in logits]
