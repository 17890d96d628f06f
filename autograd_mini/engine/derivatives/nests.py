"""Nests (JAX's pytrees): containers of arrays, as one flat list of numbers and back.

A layout is the structure around the numbers. The compiler keeps a tape for each, so they hash.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Mask, objects, result
from ..arrays.reading import holds_values, is_pandas, line_of
from ..reals import REAL
from ..value import Value
lazy from ..arrays.frames import labelled  # it imports pandas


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
        return grid if self.axes is None else labelled(grid, self.axes.item)

    def __repr__(self) -> str:
        return repr(self.shape)


class Branch(NamedTuple):
    """A dict, list, tuple, namedtuple or dataclass, with the layout of each of its parts."""

    kind: Any
    keys: Sequence[Any]
    parts: tuple[Layout, ...]

    @staticmethod
    def of(nest: Any, layout_of: Callable[[Any, Any], Layout]) -> Branch:
        """The layout of `nest`, given `layout_of(key, part)`."""
        parts = parts_of(nest)
        keys = range(len(nest)) if isinstance(nest, list | tuple) else tuple(parts)
        kind = dict if isinstance(nest, Mapping) and type(nest) is not frozendict else type(nest)
        return Branch(kind, keys, tuple(map(layout_of, parts, parts.values())))

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def holding(self, items: list[Any]) -> Any:
        if self.kind in (dict, frozendict):
            return self.kind(zip(self.keys, items))
        if issubclass(self.kind, list | tuple):
            return getattr(self.kind, "_make", self.kind)(items)  # a namedtuple has _make
        record = object.__new__(self.kind)  # __post_init__ might convert or refuse a gradient
        for key, item in zip(self.keys, items):
            object.__setattr__(record, key, item)
        return record

    def __repr__(self) -> str:
        return repr(self.holding(list(self.parts)))


Layout = Block | Branch | Static
NUMBER = Block(())


def is_branch(item: Any) -> bool:
    """Whether `item` is a container that can be taken apart, and rebuilt from its parts."""
    if isinstance(item, dict | list | tuple | Mapping):
        return True
    if isinstance(item, type) or not is_dataclass(item):
        return False
    others = getattr(item, "__dict__", {}).keys() - {each.name for each in fields(item)}
    return all(isinstance(getattr(type(item), name, None), cached_property) for name in others)


def parts_of(branch: Any) -> Mapping[Any, Any]:
    """A container's parts, by key, index or field name."""
    if isinstance(branch, list | tuple):
        return dict(enumerate(branch))
    if isinstance(branch, Mapping):
        return branch
    return {each.name: getattr(branch, each.name) for each in fields(branch)}


def array_shape(item: Any) -> tuple[int, ...] | None:
    """The shape of a number, or of lists and tuples of numbers that make one array; else None."""
    if not isinstance(item, list | tuple) or hasattr(item, "_fields"):
        return () if isinstance(item, (Value, REAL)) else None
    if {float, int, Value}.issuperset(map(type, item)):
        return (len(item),)
    shape, *others = set(map(array_shape, item))
    return None if shape is None or others else (len(item), *shape)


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
    """The Values and floats in `nest`, and its layout."""
    if type(nest) in (Value, float):
        return [nest], NUMBER
    if (line := line_of(nest)) is not None:
        return line, Block((len(line),))
    if is_branch(nest):
        if array_shape(nest) is None:
            return flatten_parts(nest, name)
    elif is_dataclass(nest):
        raise TypeError(f"{name} must be a dataclass instance with no attributes but its fields")
    grid = objects(nest, name)
    return grid.ravel().tolist(), Block(grid.shape, axes_of(nest))


def flatten_parts(nest: Any, name: str, each: Any = flatten) -> tuple[list[Any], Branch]:
    """Like `flatten`, but the container `nest` stays one, even if it holds only numbers."""
    items: list[Any] = []

    def layout_of(key: Any, part: Any) -> Any:
        numbers, layout = each(part, f"{name}[{key!r}]")
        items.extend(numbers)
        return layout

    return items, Branch.of(nest, layout_of)


def flatten_values(nest: Any, name: str) -> tuple[list[Any], Layout]:
    """Like `flatten`, but lists stay lists, and whatever holds no Value is left as it is."""
    if is_branch(nest):
        items, branch = flatten_parts(nest, name, flatten_values)
        if items:
            return items, branch
    elif isinstance(nest, Mask):
        nest = np.asarray(nest)
    elif (isinstance(nest, Value | np.ndarray) or is_pandas(nest)) and holds_values(nest):
        return flatten(nest, name)
    return [], Static(id(nest), nest)


def arrange(layout: Layout, nest: Any, name: str) -> list[Any]:
    """The numbers of another `nest` with x's layout, in the same order."""
    if isinstance(layout, Branch):
        is_stack = isinstance(nest, np.ndarray) and nest.ndim  # its rows stand for a list's arrays
        named = parts_of(list(nest) if is_stack else nest) if is_stack or is_branch(nest) else {}
        keys = list(getattr(layout.kind, "_fields", layout.keys))
        if named.keys() != set(layout.keys) or list(getattr(nest, "_fields", keys)) != keys:
            raise ValueError(f"{name} must have the same parts as x: {keys}")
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
