"""Losses on one observation."""

import math
from typing import Any

import numpy as np

from ..compiler.tracing import holds
from ..engine import ops, vectors
from ..engine.arrays import objects, vector
from ..engine.graph import numbers_of
from .data import NUMBER_THE_CLASSES


def mse_loss(outputs: Any, target: Any) -> Any:
    """The mean of (output − target)². The textbook's E is half their sum."""
    return ops.mean(*((z - t) ** 2 for z, t in paired(outputs, target)))


def binary_cross_entropy_with_logits(logits: Any, target: Any) -> Any:
    """The mean of −t log σ(z) − (1 − t) log(1 − σ(z)), for targets t between 0 and 1."""
    pairs = paired(logits, target)
    targets = [t for _, t in pairs]
    if not holds(_all([(t >= 0) * (t <= 1) for t in targets])):
        raise ValueError(f"target must lie between 0 and 1, not {numbers_of(targets)}")
    sides = ([(t, -z), (1 - t, z)] for z, t in pairs)
    return ops.mean(*(ops.sum(*(t * ops.softplus(z) for t, z in _weighty(s))) for s in sides))


def cross_entropy(logits: Any, target: Any) -> Any:
    """−Σ t log softmax(logits). `target` is a class index, or a vector t that sums to 1.

    >>> ag.nn.cross_entropy(ag.array([800, 0]), 1).data
    800.0
    """
    zs = vector(logits, "logits")
    if len(zs) < 2:
        raise ValueError("logits needs one entry per class; for one logit, use the binary loss")
    pairs = _weighty(zip(distribution(target, len(zs)), zs))
    ts, chosen = zip(*pairs)
    expected = chosen[0] if len(pairs) == 1 else vectors.dot(ts, chosen)
    # This is logsumexp(z) − Σ t z, without the cancellation between two large numbers.
    return ops.logsumexp(*(0.0 if z is expected else z - expected for z in zs))


def distribution(target: Any, n_classes: int) -> list[Any]:
    """A class index or a vector of probabilities, checked, as a vector."""
    if np.asarray(target).dtype.kind in "SU":
        raise TypeError(
            f"target must be a class index, not the text {target!r}. For class names, use "
            f"{NUMBER_THE_CLASSES}"
        )
    ts = vector(target, "target")
    if len(ts) == 1:
        one_hot = [ops.eq(ts[0], c) for c in range(n_classes)]
        if not holds(ops.sum(*one_hot)):
            raise ValueError(
                f"target must be a class index from 0 to {n_classes - 1}, not {ts[0]:g}. To number "
                f"the classes from 0, use {NUMBER_THE_CLASSES}"
            )
        return one_hot
    if len(ts) != n_classes:
        raise ValueError(f"target has {len(ts)} entries, but there are {n_classes} classes")
    if not holds(_all([abs(ops.sum(*ts) - 1) <= 1e-6, *(t >= 0 for t in ts)])):
        raise ValueError(f"target must be non-negative and sum to 1, not {numbers_of(ts)}")
    return ts


def paired(outputs: Any, target: Any) -> list[tuple[Any, Any]]:
    """Each output with its target. A row may meet a column, but nothing is broadcast."""
    zs, ts = objects(outputs, "outputs"), objects(target, "target")
    if zs.squeeze().shape != ts.squeeze().shape or zs.size == 0:
        hint = "; np.eye(n)[Y] makes class indices one-hot" if ts.size == 1 else ""
        raise ValueError(
            f"target has width {ts.size} (shape {ts.shape}), "
            f"but the output has width {zs.size} (shape {zs.shape}){hint}"
        )
    return list(zip(zs.flat, ts.flat))


def _weighty(pairs: Any) -> list[tuple[Any, Any]]:
    """Pairs (t, z), arranged so that an infinite logit z counts for nothing where t is 0."""
    kept = [(t, z) for t, z in pairs if type(t) is not float or t]
    masked = [type(t) is not float and math.isinf(*numbers_of([z])) for t, z in kept]
    return [(t, ops.where(t, z, 0.0) if mask else z) for (t, z), mask in zip(kept, masked)]


def _all(tests: list[Any]) -> Any:
    return ops.sum(*tests) == len(tests)
