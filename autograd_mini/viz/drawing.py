"""`draw`: the computation graph as a picture."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..engine.graph import culprit, topological_order
from ..engine.reals import to_count
from ..engine.value import Value
from .boxes import columns, neighbourhood
from .canvas import (
    Drawing,
)
from .folding import LEVELS, WIDEST, fold
from .painter import Painter
from .words import Names, root


def draw(
    value: Any,
    names: Mapping[str, Any] | None = None,
    *,
    level: str = "auto",
    around: Value | None = None,
    radius: int = 2,
    direction: str | None = None,
    precision: int = 3,
    highlight: Collection[Value] = (),
) -> Drawing:
    """Draw the graph of `value`, or of several, with gradients if `backward` has run.

    `names=locals()` names unlabelled nodes after your variables. `level` is "scalar", "neuron",
    "layer", or "auto" to fold as far as it takes to stay legible. `around` shows only what lies
    within `radius` edges of one node. `direction` is "LR", "TB", "RL" or "BT"; `precision` counts
    significant digits. If `highlight` lists nodes, all others are dimmed.

    >>> x = ag.Value(3, "x")
    >>> y = x * x
    >>> y.backward()
    >>> ag.draw(y, names=locals())
    x: 3, grad 6
    y ×: 9, grad 1
    """
    items = value if isinstance(value, list | tuple) else [value]
    if not (roots := [root(x) for item in items for x in np.ravel(item)]):
        raise ValueError("value must be a Value or several, but it is empty")
    if level not in ("auto", *LEVELS):
        raise ValueError(f"level must be 'auto' or one of {LEVELS}, not {level!r}")
    if direction not in (None, "LR", "TB", "RL", "BT"):
        raise ValueError(f"direction must be 'LR', 'TB', 'RL' or 'BT', not {direction!r}")
    order, lit = topological_order(*roots), set(highlight)
    named = Names(names, order)
    painter = Painter(roots, named, to_count(precision, "precision"), lit)
    if around is None:
        faults = [culprit(x) for x in roots if not math.isfinite(x.data)]
        ends = [x for x in lit if x.op is None][:4]
        found = fold(order, named, level, {*roots, *faults[:2], *ends})
    elif root(around) in set(order):
        roots = [root(around)]
        found = neighbourhood(order, named, roots[0], to_count(radius, "radius"))
    else:
        raise ValueError("around must be a node of this graph")
    wide_boxes = sum(bool(box.weights) for box in found)  # a layer takes the room of two
    is_deep = wide_boxes - min(columns(found).values()) >= WIDEST
    return painter.paint(found, set(roots), direction or ("TB" if is_deep else "LR"))
