"""Nests: dicts, lists and tuples of arrays, as one flat list of numbers and back.

A layout is the structure around the numbers. The compiler keeps a tape for each, so they hash.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..arrays import objects, result
from ..arrays.reading import is_pandas, line_of
from ..value import Value


@dataclass(frozen=True)
class Static:
    """Something that is no number, and is passed on as it is. Its `key` tells it from others."""

    key: Hashable
    item: Any = field(compare=False)
    size = 0

    def __repr__(self) -> str:
        return repr(self.item)


class Block(NamedTuple):
    """One array of a nest, or one number."""

    shape: tuple[int, ...]
    axes: Static | None = None  # if it came from pandas
    type: Any = float  # of its numbers, as the compiler was given them

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def labelled(self, grid: Any) -> Any:
        if self.axes is None:
            return grid
        from ..arrays.frames import labelled  # it imports pandas

        return labelled(grid, self.axes.item)

    def __repr__(self) -> str:
        return repr(self.shape)


class Branch(NamedTuple):
    """A dict, list or tuple, with the layout of each of its parts."""

    kind: Any
    keys: Sequence[Any]
    parts: tuple["Layout", ...]

    @staticmethod
    def of(nest: Any, layout_of: Callable[[Any, Any], "Layout"]) -> "Branch":
        """The layout of `nest`, given `layout_of(key, part)`."""
        if isinstance(nest, list | tuple):
            keys = range(len(nest))
            return Branch(type(nest), keys, tuple(map(layout_of, keys, nest)))
        return Branch(dict, tuple(nest), tuple(map(layout_of, nest, nest.values())))

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def holding(self, items: list[Any]) -> Any:
        if self.kind is dict:
            return dict(zip(self.keys, items))
        return getattr(self.kind, "_make", self.kind)(items)  # a namedtuple has _make

    def __repr__(self) -> str:
        return repr(self.holding(list(self.parts)))


Layout = Block | Branch | Static
NUMBER = Block(())
_BRANCHES = dict, list, tuple, Mapping


def axes_of(item: Any) -> Static | None:
    return Static(tuple(map(tuple, item.axes)), item.axes) if is_pandas(item) else None


def builder(layout: Layout, make: Callable[[Block, Any], Any], start: int = 0) -> Any:
    """A function from a flat sequence to a nest, with `make(block, its numbers)` in each block."""
    if isinstance(layout, Block):
        span = slice(start, start + layout.size)
        return lambda flat: make(layout, flat[span])
    if isinstance(layout, Static):
        return lambda flat: layout.item
    parts = []
    for part in layout.parts:
        parts.append(builder(part, make, start))
        start += part.size
    return lambda flat: layout.holding([part(flat) for part in parts])


def rebuild(layout: Layout, items: Sequence[Any]) -> Any:
    """The nest that `flatten` took apart, around other Values or floats."""
    if isinstance(layout, Block):
        return layout.labelled(result(items, layout.shape))
    return builder(layout, rebuild)(items)


def flatten(nest: Any, name: str) -> tuple[list[Any], Layout]:
    """The Values and floats in `nest`, and its layout. Lists that make one array count as one."""
    if type(nest) in (Value, float):
        return [nest], NUMBER
    if (line := line_of(nest)) is not None:
        return line, Block((len(line),))
    if isinstance(nest, _BRANCHES):
        items, branch = flatten_parts(nest, name)
        shapes = {part.shape if isinstance(part, Block) else None for part in branch.parts}
        if branch.kind is not dict and len(shapes) == 1 and (shape := shapes.pop()) is not None:
            return items, Block((len(nest), *shape))
        return items, branch
    grid = objects(nest, name)
    return grid.ravel().tolist(), Block(grid.shape, axes_of(nest))


def flatten_parts(nest: Any, name: str) -> tuple[list[Any], Branch]:
    """Like `flatten`, but the dict, list or tuple `nest` stays one, whatever its parts' shapes."""
    items: list[Any] = []

    def layout_of(key: Any, part: Any) -> Layout:
        numbers, layout = flatten(part, f"{name}[{key!r}]")
        items.extend(numbers)
        return layout

    return items, Branch.of(nest, layout_of)


def arrange(layout: Layout, nest: Any, name: str) -> list[Any]:
    """The numbers of another `nest` with x's layout, in the same order."""
    if isinstance(layout, Branch):
        is_nest = isinstance(nest, _BRANCHES)
        named = dict(nest if isinstance(nest, Mapping) else enumerate(nest)) if is_nest else {}
        if named.keys() != set(layout.keys):
            raise ValueError(f"{name} must have the same parts as x: {list(layout.keys)}")
        parts = zip(layout.keys, layout.parts)
        return [x for key, part in parts for x in arrange(part, named[key], f"{name}[{key!r}]")]
    assert isinstance(layout, Block)
    for axis, labels in enumerate(layout.axes.item if layout.axes and is_pandas(nest) else ()):
        nest = nest if nest.axes[axis].equals(labels) else nest.reindex(labels, axis=axis)
    grid = objects(nest, name)
    if grid.shape != layout.shape:
        raise ValueError(f"{name} has shape {grid.shape}, but x has {layout.shape} there")
    return list(grid.flat)


def names(layout: Layout, name: str = "") -> Iterator[str]:
    """What to call each number, in order: `b1[1]`, `layers[0].W[2, 0]`."""
    if isinstance(layout, Block):
        yield from (f"{name or 'x'}{list(index) or ''}" for index in np.ndindex(layout.shape))
    elif isinstance(layout, Branch):
        for key, part in zip(getattr(layout.kind, "_fields", layout.keys), layout.parts):
            if isinstance(key, str):
                yield from names(part, f"{name}.{key}" if name else key)
            else:
                yield from names(part, f"{name or 'x'}[{key!r}]")
