"""Arguments and results as the kernel has them: a layout, and one flat array of floats.

A block's `type` is the class of a single number, or the dtype of an array.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import lru_cache, partial
from itertools import accumulate
from operator import itemgetter, methodcaller
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import Array, Mask, objects
from ..engine.arrays.numbers import Numbers
from ..engine.arrays.reading import is_pandas
from ..engine.derivatives.nests import (
    NUMBER,
    Block,
    Branch,
    Layout,
    Static,
    flatten_values,
    is_branch,
    rebuild,
)
from ..engine.reals import Floats
from ..engine.slots import numbers_of
from ..engine.value import Value

Layouts = tuple[Layout, ...]  # of a call's arguments, or of a row of X and one of Y
EXACT_BELOW = 2**53  # past this, a float cannot hold every integer
CYCLE = "a container holds itself. Pass the numbers alone"
INTEGER = Block((), type=int)
FLOAT = np.dtype(float)
_float_block = lru_cache(partial(Block, axes=None, type=FLOAT))


class Example(NamedTuple):
    """One argument to trace with."""

    layout: Layout
    numbers: Floats


class NotNumbersError(Exception):
    """These arguments cannot go to a tape. The message says why, and what to pass instead."""


def take_apart(nest: Any, pieces: list[Any], flags_are_static: bool = False) -> Layout:
    """The layout of `nest`. Its arrays and numbers are appended to `pieces`."""
    kind = type(nest)
    if kind is float and flags_are_static and abs(nest) == math.inf:  # such as a bound
        return Static(nest, nest)
    if kind is float or kind is Value:
        pieces.append(nest)
        return NUMBER
    if kind is np.ndarray and nest.dtype is FLOAT:
        pieces.append(nest)
        return _float_block(nest.shape)
    if kind is list and {int}.issuperset(map(type, nest)):  # tokens, in one go
        check_exact(min(nest, default=0), max(nest, default=0))
        pieces += map(float, nest)
        return Branch(list, range(len(nest)), (INTEGER,) * len(nest))
    if kind is dict:
        parts = [take_apart(part, pieces, flags_are_static) for part in nest.values()]
        return Branch(dict, tuple(nest), tuple(parts))
    if kind in (list, tuple, frozendict) or _is_record(nest):
        return Branch.of(nest, lambda _, part: take_apart(part, pieces, flags_are_static))
    if kind in (bool, np.bool_) and flags_are_static:
        return Static(repr(nest), nest)
    if kind in (int, bool) or (isinstance(nest, np.generic) and nest.dtype.kind in "biuf"):
        if not isinstance(nest, np.floating):
            check_exact(nest)
        pieces.append(float(nest))
        return Block((), type=kind)
    if isinstance(nest, np.ndarray | Mask) or is_pandas(nest):
        return _table(nest, pieces)
    is_immutable = nest is None or kind in (str, bytes, range, complex, MethodType)
    key: Any = (kind, nest) if is_immutable else id(nest)
    return Static(key, nest)


def _is_record(item: Any) -> bool:
    """A namedtuple or a dataclass. Other subclasses of the containers could not be rebuilt."""
    return (hasattr(type(item), "_fields") or is_dataclass(item)) and is_branch(item)


def check_exact(*integers: Any) -> None:
    if not all(-EXACT_BELOW < int(n) < EXACT_BELOW for n in integers):
        raise NotNumbersError("a float cannot hold an integer beyond 2**53. Reduce it beforehand")


def _table(table: Any, pieces: list[Any]) -> Block:
    is_subclass = isinstance(table, np.ndarray) and type(table) is not np.ndarray
    if is_subclass and not isinstance(table, Array | Numbers):
        name = type(table).__name__
        raise NotNumbersError(f"a {name} is more than its numbers. Pass a plain array")
    grid = table.nodes if isinstance(table, Mask) else np.asarray(table)
    if grid.dtype.kind not in "biuf" and grid.size and Value not in set(map(type, grid.flat)):
        raise NotNumbersError(f"a tape takes real numbers, not an array of {grid.dtype}")
    if grid.dtype.kind in "iu" and grid.size:
        check_exact(grid.min(), grid.max())
    pieces.append(grid)
    axes = None
    if is_pandas(table):
        labels, names = tuple(map(tuple, table.axes)), tuple(x.name for x in table.axes)
        own = table.name if table.ndim == 1 else tuple(table.dtypes)
        axes = Static((labels, names, own), table.axes)
    return Block(grid.shape, axes, grid.dtype)


def joined(pieces: list[Any]) -> Any:
    """One flat array: of floats, or of objects if there are Values."""
    if (kinds := set(map(type, pieces))) <= {float}:
        return np.array(pieces)
    flat = np.concatenate([np.array(x, object) for x in pieces] if Value in kinds else pieces, None)
    return flat if flat.dtype.hasobject else flat.astype(float, copy=False)


def flatten(nest: Any, flags_are_static: bool = False) -> tuple[Layout, Any]:
    pieces: list[Any] = []
    try:
        return take_apart(nest, pieces, flags_are_static), joined(pieces)
    except RecursionError:
        raise NotNumbersError(CYCLE) from None


def items_of(flat: Any) -> list[Any]:
    """A flat array's Values and floats."""
    return list(objects(flat, "the result").tolist())


def without_values(result: Any) -> Any:
    """`result`, with each Value replaced by its number."""
    is_list = type(result) is list and {float, int}.issuperset(map(type, result))
    if (
        is_list
        or isinstance(result, float)
        or (type(result) is np.ndarray and result.dtype != object)
    ):
        return result
    try:
        items, layout = flatten_values(result, "the result")
    except RecursionError:
        return result
    return rebuild(layout, numbers_of(items)) if items else result


def leaves(layout: Layout) -> Iterator[Block | Static]:
    if isinstance(layout, Branch):
        for part in layout.parts:
            yield from leaves(part)
    else:
        yield layout


def branches(layout: Layout) -> Iterator[Branch]:
    if isinstance(layout, Branch):
        yield layout
        for part in layout.parts:
            yield from branches(part)


def keys(layout: Layout) -> Iterator[Any]:
    """Those of its dicts."""
    for branch in branches(layout):
        yield from branch.keys if branch.kind in (dict, frozendict) else ()


def skeleton(layout: Layout) -> Any:
    """The layout without its types, which a trace does not know."""
    if isinstance(layout, Branch):
        return layout.kind, layout.keys, tuple(map(skeleton, layout.parts))
    if isinstance(layout, Block):
        return layout.shape, layout.axes and layout.axes.key[0]  # type: ignore[index]
    return layout


def labelled(block: Block, grid: Any) -> Any:
    """The block's array, as a Series or DataFrame if it was one."""
    table = block.labelled(grid)
    if block.axes is not None and table.ndim == 1:
        table.name = block.axes.key[-1]  # type: ignore[index]
    return table


def result_builder(layout: Layout, start: int = 0) -> Callable[[Floats], Any]:
    """A function from a tape's outputs to the result, with the types that the eager call gave.

    Unlike the engine's `builder`, it makes all its choices beforehand, which small calls need.
    """
    if isinstance(layout, Static):
        return lambda outputs: layout.item
    if isinstance(layout, Branch):
        starts = accumulate((part.size for part in layout.parts), initial=start)
        parts = list(map(result_builder, layout.parts, starts))
        return lambda outputs: layout.holding([part(outputs) for part in parts])
    (shape, axes, kind), span = layout, slice(start, start + layout.size)
    if kind is float:
        return methodcaller("item", start)
    if type(kind) is type:
        return lambda outputs: kind(outputs[start])
    if kind == np.float64 and axes is None:
        return itemgetter(span) if len(shape) == 1 else lambda x: x[span].reshape(shape)
    return lambda outputs: labelled(layout, outputs[span].astype(kind).reshape(shape))
