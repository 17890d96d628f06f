"""Arguments and results as the kernel wants them: a layout, or form, and one flat float array."""

from collections.abc import Mapping
from functools import lru_cache
from types import MethodType
from typing import Any

import numpy as np

from ...engine.arrays import Mask, floats, objects
from ...engine.derivatives.nests import NUMBER, Block, Branch, Layout, Static, axes_of, builder
from ...engine.reals import REAL, Floats, show
from ...engine.slots import numbers_of
from ...engine.value import Value

EXACT_BELOW = 2.0**53  # past this, a float cannot hold every integer
_SCALARS = {float: NUMBER, int: Block((), type=int)}
_block = lru_cache(Block)


def take_apart(nest: Any, pieces: list[Any], stack_lists: bool = False) -> Layout:
    """The form of `nest`. Its arrays and numbers are appended to `pieces`.

    With `stack_lists`, lists and tuples that make one array count as one.
    """
    if (form := _SCALARS.get(type(nest))) is not None:
        pieces.append(float(nest))
        return form
    if type(nest) is np.ndarray and nest.dtype.kind in "biuf":
        pieces.append(nest)
        return _block(nest.shape, None, nest.dtype.type)
    if isinstance(nest, list | tuple):
        if stack_lists and not hasattr(nest, "_fields") and (grid := _stacked(nest)) is not None:
            return take_apart(grid, pieces)
        if {int}.issuperset(map(type, nest)):  # tokens, in one go
            pieces += map(float, nest)
            return Branch(type(nest), range(len(nest)), (_SCALARS[int],) * len(nest))
    if isinstance(nest, list | tuple | Mapping):
        return Branch.of(nest, lambda _, part: take_apart(part, pieces, stack_lists))
    if isinstance(nest, bool | np.bool_) and stack_lists:
        return Static(repr(nest), nest)  # `np.True_ is True` is false
    if isinstance(nest, (Value, REAL, range)) or hasattr(nest, "__array__"):
        return _other_numbers(nest, pieces)
    is_its_value = nest is None or isinstance(nest, str | bytes | MethodType)
    return Static(("equal to", nest) if is_its_value else ("at", id(nest)), nest)


def _stacked(items: Any) -> Any:
    try:
        grid = np.asarray(items)
    except ValueError:  # ragged
        return None
    return grid if grid.dtype.kind in "biuf" else None


def _other_numbers(item: Any, pieces: list[Any]) -> Block:
    grid = objects(item, "an argument or result of a compiled function")
    has_values = not {float}.issuperset(map(type, grid.flat))
    pieces.append(grid if has_values else floats(grid, "numbers"))
    dtype = item.dtype if isinstance(item, Mask) else np.asarray(item).dtype
    return Block(grid.shape, axes_of(item), dtype.type if dtype.kind in "biuf" else np.float64)


def joined(pieces: list[Any]) -> Any:
    """One flat array: of floats, or of objects if there are Values."""
    if {float}.issuperset(map(type, pieces)):
        return np.array(pieces)
    flat = np.concatenate(pieces, axis=None)
    return flat if flat.dtype.hasobject else flat.astype(float, copy=False)


def read_result(nest: Any) -> tuple[Layout, list[Any]]:
    """A result's form, and its Values and floats."""
    pieces: list[Any] = []
    form = take_apart(nest, pieces)
    for item in statics(form):
        if item is not None and not isinstance(item, str):  # it could hide Values
            raise TypeError(
                "a compiled function must return numbers and arrays, alone or in tuples, lists "
                f"and dicts, not {show(item)}"
            )
    return form, objects(joined(pieces), "the result").tolist()


def numbers_in(nest: Any) -> tuple[Layout, Floats]:
    form, items = read_result(nest)
    return form, np.array(numbers_of(items))


def statics(form: Layout) -> list[Any]:
    if isinstance(form, Branch):
        return [item for part in form.parts for item in statics(part)]
    return [form.item] if isinstance(form, Static) else []


def integers_in(form: Layout, numbers: Floats) -> list[Floats]:
    """The parts of `numbers` that came as integers."""
    parts: list[tuple[Block, Floats]] = []
    builder(form, lambda block, part: parts.append((block, part)))(numbers)
    return [part for block, part in parts if np.dtype(block.type).kind in "iu"]


# Two ways for a `builder` to make a block.


def as_floats(block: Block, part: Floats) -> Any:
    if not block.shape:
        return part.item()
    if len(block.shape) == 1 and block.axes is None:
        return part
    return block.labelled(part.reshape(block.shape))


def as_given(block: Block, part: Floats) -> Any:
    if not block.shape:
        return block.type(part.item())
    return block.labelled(part.astype(block.type).reshape(block.shape))
