"""Indexing an `ag.array` by integers that are being traced."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ...engine import ops
from ...engine.arrays import objects, result
from ...engine.observer import tell
from ...engine.op import Op
from ...engine.slots import birth_of, node_of, number_of, numbers_of, operands_of
from ...engine.value import NO_GRADIENT, Value


def _no_gradient(*at: Any) -> NoReturn:
    tell("ag.gradients through a lookup (give the table to ag.grad as an argument)")
    raise TypeError("only a tape can differentiate a lookup")


# A table of weights is listed once, a column to a node, so that each lookup has just two operands.
COLUMN = Op("column", math.fsum)
ELEMENT = Op("element", math.fsum, None, _no_gradient)  # of a column, at a position


class Lookups:
    def __init__(self, start: int, guard: Callable[[Any], None]) -> None:
        self.start, self.guard = start, guard
        self._columns: dict[bytes, Value] = {}

    def look_up(self, table: NDArray[Any], key: tuple[Any, ...]) -> Any:
        """`table[key]`, where some parts of the key are Values or object arrays."""
        table, parts = np.asarray(table), dict(enumerate(key))
        traced = {i: objects(part, "the index") for i, part in parts.items() if _is_traced(part)}
        table[tuple((parts | {i: _integers(x) for i, x in traced.items()}).values())]  # may raise
        indices = {_axis(key, i, table.ndim): x.ravel().tolist() for i, x in traced.items()}

        # NumPy works out the shape, on a table whose traced axes count those indices instead.
        shape = [len(indices[axis]) if axis in indices else n for axis, n in enumerate(table.shape)]
        counters = {i: np.arange(x.size).reshape(x.shape) for i, x in traced.items()}
        stand_in = tuple((parts | counters).values())
        places = [np.broadcast_to(x, shape)[stand_in] for x in np.indices(shape, sparse=True)]

        @cache
        def position(which: tuple[int, ...]) -> Any:
            flat = None
            for (axis, choices), i in zip(indices.items(), which):
                index = self._checked(choices[i], table.shape[axis])
                flat = index if flat is None else flat * table.shape[axis] + index
            return flat

        @cache
        def column(line: tuple[int | None, ...]) -> Value:
            return self._column(table[tuple(slice(None) if i is None else i for i in line)])

        elements = []
        for place in zip(*(np.ravel(x).tolist() for x in places)):
            line = tuple(None if axis in indices else i for axis, i in enumerate(place))
            elements.append(_element(column(line), position(tuple(place[a] for a in indices))))
        return result(elements, np.shape(places[0]))

    def _checked(self, index: Any, length: int) -> Any:
        """As in Python, a negative index counts from the end."""
        position = ops.where(index < 0, index + length, index)
        self.guard(ops.eq(ops.clip(position, 0.0, length - 1.0), position))
        return position

    def _column(self, line: NDArray[Any]) -> Value:
        """A node that lists `line`. Its number says whether those are all older than the trace."""
        if (key := line.tobytes()) not in self._columns:
            items = objects(line, "the table").ravel().tolist()
            are_weights = all(type(x) is Value and birth_of(x) < self.start for x in items)
            self._columns[key] = node_of(COLUMN, float(are_weights), items, ())
        return self._columns[key]


def _element(column: Value, position: Any) -> Any:
    items, (at,) = operands_of(column), numbers_of([position])
    if type(position) is float:
        return items[int(at)]
    if number_of(column):
        return node_of(ELEMENT, number_of(items[int(at)]), (position, column), (NO_GRADIENT, 1.0))
    # The function computes this table, and so pays for all of it anyway.
    chosen = [ops.eq(position, float(i)) for i in range(len(items))]
    finite = map(math.isfinite, numbers_of(items))
    return ops.dot(
        *chosen, *[x if ok else ops.where(c, x, 0.0) for c, x, ok in zip(chosen, items, finite)]
    )


def _is_traced(part: Any) -> bool:
    return isinstance(part, Value) or (isinstance(part, np.ndarray) and part.dtype == object)


def _integers(indices: NDArray[Any]) -> Any:
    """The indices as they are now. Any that are not whole stay floats, which NumPy refuses."""
    numbers = np.reshape(numbers_of(indices.flat), indices.shape)
    return numbers.astype(int) if all(x.is_integer() for x in numbers.flat) else numbers


def _axis(key: tuple[Any, ...], i: int, ndim: int) -> int:
    """The axis to which part i of the key applies."""

    def used(parts: tuple[Any, ...]) -> int:
        plain = [np.asarray(0 if _is_traced(x) else x) for x in parts if x is not None]
        return sum(x.ndim if x.dtype == bool else 1 for x in plain)

    return ndim - used(key[i:]) if any(part is ... for part in key[:i]) else used(key[:i])
