"""Forms: the structure around the numbers of an argument or a result. A tape serves one form."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from ...engine.arrays import Mask, floats, objects
from ...engine.arrays.reading import is_pandas
from ...engine.reals import REAL, Floats, show
from ...engine.slots import numbers_of
from ...engine.value import Value

Maker = Callable[["Block", Any], Any]


class Block(NamedTuple):
    """An array, or one number. `kind` is NumPy's letter: "f", "i" or "b"."""

    shape: tuple[int, ...]
    kind: str = "f"
    labels: tuple[tuple[Hashable, ...], ...] | None = None  # its axes, if it came from pandas

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __repr__(self) -> str:
        return repr(self.shape)


class Parts(NamedTuple):
    """A dict, list or tuple."""

    kind: Any
    keys: tuple[Hashable, ...] | None
    parts: tuple["Form", ...]

    def __repr__(self) -> str:
        return repr(_container(self, list(self.parts)))


@dataclass(frozen=True)
class Static:
    """Anything else, such as a flag, a string or a model. The function gets it as it is."""

    key: Hashable
    item: Any = field(compare=False)

    def __repr__(self) -> str:
        return repr(self.item)


Form = Block | Parts | Static
_SCALARS = {float: Block(()), int: Block((), "i")}
_KINDS = {"f": "f", "i": "i", "u": "i", "b": "b"}


@lru_cache
def array_form(shape: tuple[int, ...], kind: str) -> Block:
    return Block(shape, _KINDS[kind])


def take_apart(nest: Any, pieces: list[Any], stack_lists: bool = False) -> Form:
    """The form of `nest`. Its arrays and numbers are appended to `pieces`.

    With `stack_lists`, lists and tuples that make one array count as one.
    """
    if (form := _SCALARS.get(type(nest))) is not None:
        pieces.append(float(nest))
        return form
    if type(nest) is np.ndarray and nest.dtype.kind in _KINDS:
        pieces.append(nest)
        return array_form(nest.shape, nest.dtype.kind)
    if isinstance(nest, Mapping):
        parts = [take_apart(part, pieces, stack_lists) for part in nest.values()]
        return Parts(dict, tuple(nest), tuple(parts))
    if isinstance(nest, list | tuple):
        if stack_lists and not hasattr(nest, "_fields") and (grid := _stacked(nest)) is not None:
            return take_apart(grid, pieces)
        if {int}.issuperset(map(type, nest)):  # tokens, in one go
            pieces += map(float, nest)
            return Parts(type(nest), None, (_SCALARS[int],) * len(nest))
        return Parts(type(nest), None, tuple([take_apart(x, pieces, stack_lists) for x in nest]))
    if isinstance(nest, bool | np.bool_) and stack_lists:
        return Static(bool(nest), nest)
    if isinstance(nest, (Value, REAL, range)) or hasattr(nest, "__array__"):
        return _other_numbers(nest, pieces)
    is_its_value = nest is None or isinstance(nest, str | bytes | MethodType)
    return Static(("equal to", nest) if is_its_value else ("at", id(nest)), nest)


def _stacked(items: Any) -> Any:
    try:
        grid = np.asarray(items)
    except ValueError:  # ragged
        return None
    return grid if grid.dtype.kind in _KINDS else None


def _other_numbers(item: Any, pieces: list[Any]) -> Block:
    grid = objects(item, "an argument or result of a compiled function")
    has_values = not {float}.issuperset(map(type, grid.flat))
    pieces.append(grid if has_values else floats(grid, "numbers"))
    kind = "b" if isinstance(item, Mask) else _KINDS.get(np.asarray(item).dtype.kind, "f")
    return Block(grid.shape, kind, tuple(map(tuple, item.axes)) if is_pandas(item) else None)


def joined(pieces: list[Any]) -> Any:
    """One flat array: of floats, or of objects if there are Values."""
    if {float}.issuperset(map(type, pieces)):
        return np.array(pieces)
    flat = np.concatenate(pieces, axis=None)
    return flat if flat.dtype.hasobject else flat.astype(float, copy=False)


def flatten(nest: Any) -> tuple[Form, list[Any]]:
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


def numbers_in(nest: Any) -> tuple[Form, Floats]:
    form, items = flatten(nest)
    return form, np.array(numbers_of(items))


def builder(form: Form, make: Maker) -> Callable[[Any], Any]:
    """A function from a flat array to a nest of this form, with `make(block, part)` in it."""
    end = 0

    def prepare(form: Form) -> Callable[[Any], Any]:
        nonlocal end
        if isinstance(form, Static):
            return lambda flat: form.item
        if isinstance(form, Parts):
            parts = [prepare(part) for part in form.parts]
            return lambda flat: _container(form, [part(flat) for part in parts])
        span, end = slice(end, end + form.size), end + form.size
        if form.labels is None:
            return lambda flat: make(form, flat[span])
        from ...engine.arrays.frames import labelled  # it imports pandas

        return lambda flat: labelled(make(form, flat[span]), list(map(list, form.labels or ())))

    return prepare(form)


def statics(form: Form) -> list[Any]:
    if isinstance(form, Parts):
        return [item for part in form.parts for item in statics(part)]
    return [form.item] if isinstance(form, Static) else []


def as_floats(block: Block, part: Floats) -> Any:
    if len(block.shape) == 1:
        return part
    return part.reshape(block.shape) if block.shape else part.item()


def _container(form: Parts, items: list[Any]) -> Any:
    if form.keys is not None:
        return dict(zip(form.keys, items))
    return form.kind._make(items) if hasattr(form.kind, "_make") else form.kind(items)
