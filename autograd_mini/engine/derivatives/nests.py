"""Nests: dicts, lists and tuples of arrays, as one flat list of numbers and back."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..arrays import objects, result
from ..arrays.reading import is_pandas, line_of
from ..value import Value


class Block(NamedTuple):
    """One array of a nest, or one number. `labels` are its axes, if it came from pandas."""

    shape: tuple[int, ...]
    labels: Any = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def build(self, make: "Maker", start: int = 0) -> Any:
        return make(self, slice(start, start + self.size))

    def arrange(self, nest: Any, name: str) -> list[Any]:
        if self.labels is not None and is_pandas(nest):
            for axis, labels in enumerate(self.labels):
                nest = nest if nest.axes[axis].equals(labels) else nest.reindex(labels, axis=axis)
        grid = objects(nest, name)
        if grid.shape != self.shape:
            raise ValueError(f"{name} has shape {grid.shape}, but x has {self.shape} there")
        return list(grid.flat)

    def names(self, name: str) -> Iterator[str]:
        return (f"{name or 'x'}{list(index) or ''}" for index in np.ndindex(self.shape))


@dataclass(frozen=True)
class Branch:
    """A dict, list or tuple, with the layout of each of its parts."""

    kind: Any
    keys: tuple[Any, ...]
    parts: tuple["Layout", ...]
    size: int

    def build(self, make: "Maker", start: int = 0) -> Any:
        """This structure, with `make(block, span)` for each block, which lies flat at `span`."""
        starts = accumulate((part.size for part in self.parts), initial=start)
        items = [part.build(make, at) for part, at in zip(self.parts, starts)]
        if issubclass(self.kind, Mapping):
            return dict(zip(self.keys, items))
        return getattr(self.kind, "_make", self.kind)(items)  # a namedtuple has _make

    def arrange(self, nest: Any, name: str) -> list[Any]:
        """The numbers of another `nest` with this layout, in the same order."""
        named = _named(nest) if isinstance(nest, Mapping | list | tuple) else {}
        if named.keys() != set(self.keys):
            raise ValueError(f"{name} must have the same parts as x: {list(self.keys)}")
        parts = zip(self.keys, self.parts)
        return [x for key, part in parts for x in part.arrange(named[key], f"{name}[{key!r}]")]

    def names(self, name: str) -> Iterator[str]:
        """What to call each number, in order: `b1[1]`, `layers[0].W[2, 0]`."""
        for key, part in zip(getattr(self.kind, "_fields", self.keys), self.parts):
            if isinstance(key, str):
                yield from part.names(f"{name}.{key}" if name else key)
            else:
                yield from part.names(f"{name or 'x'}[{key!r}]")


Layout = Block | Branch
Maker = Callable[[Block, slice], Any]


def flatten(nest: Any, name: str) -> tuple[list[Any], Layout]:
    """The Values and floats in `nest`, and its layout. Lists that make one array count as one."""
    if type(nest) in (Value, float):
        return [nest], Block(())
    if (line := line_of(nest)) is not None:
        return line, Block((len(line),))
    if isinstance(nest, Mapping):
        return flatten_parts(nest, name)
    if isinstance(nest, list | tuple):
        items, branch = flatten_parts(nest, name)
        shapes = {part.shape if isinstance(part, Block) else None for part in branch.parts}
        if len(shapes) == 1 and (shape := shapes.pop()) is not None:
            return items, Block((len(nest), *shape))
        return items, branch
    grid = objects(nest, name)
    return grid.ravel().tolist(), Block(grid.shape, nest.axes if is_pandas(nest) else None)


def flatten_parts(nest: Any, name: str) -> tuple[list[Any], Branch]:
    """Like `flatten`, but the dict, list or tuple `nest` stays one, whatever its parts' shapes."""
    named = _named(nest)
    flat = [flatten(part, f"{name}[{key!r}]") for key, part in named.items()]
    items = [item for part, _ in flat for item in part]
    return items, Branch(type(nest), tuple(named), tuple(part for _, part in flat), len(items))


def _named(nest: Any) -> dict[Any, Any]:
    return dict(nest if isinstance(nest, Mapping) else enumerate(nest))


def rebuild(layout: Layout, items: Sequence[Any]) -> Any:
    """The nest that `flatten` took apart, around other Values or floats."""
    if isinstance(layout, Branch):
        return layout.build(lambda block, span: rebuild(block, items[span]))
    if layout.labels is None:
        return result(items, layout.shape)
    from ..arrays.frames import labelled  # it imports pandas

    return labelled(result(items, layout.shape), layout.labels)
