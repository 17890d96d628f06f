"""The things that a model can hold: what kind each is, and how to read and replace its parts."""

from collections import deque
from collections.abc import Mapping
from dataclasses import is_dataclass
from itertools import islice
from types import ModuleType, SimpleNamespace
from typing import Any, Literal

import numpy as np

from ..compiler.source import is_library
from ..engine.arrays import Array
from ..engine.arrays.reading import is_pandas
from ..engine.op import Op
from ..engine.value import Value

# A weight is trained and stored. Numbers, or None in their place, are stored. State is a place that
# calls write to: it is stored too. An op's result is neither, and what a call creates is ignored.
Kind = Literal["weight", "numbers", "state", "computed", "ignored", "module"]
Keys = tuple[Any, ...]  # the attributes, indices and dict keys that lead to something
SMALL = 256  # the most items of a container that a frequent check may look at


class Holder:
    """The base class of Module, for the files that it imports."""

    _writes: Any  # see writes.py

    def _attributes(self) -> dict[str, Any]:
        return _attributes(self)


class State(dict[str, Any]):
    """A `state_dict`. One that a model keeps, such as its best so far, is no part of the next."""


def kind_of(item: Any) -> Kind | None:
    if isinstance(item, Value):
        return "computed" if item.op else "weight"
    if isinstance(item, Holder):
        return "module"
    if isinstance(item, np.ndarray | np.generic) or is_pandas(item):
        grid = np.asarray(item)
        if grid.dtype != object:
            return "numbers" if grid.dtype.kind in "biuf" else None
        if any(isinstance(x, Value) and x.op is None for x in grid.flat):
            return None if is_pandas(item) else "weight"
        return "computed" if isinstance(item, Array) and item.size else None
    if type(item) in (list, deque) or (isinstance(item, dict | tuple) and not item):
        is_flat = all(isinstance(x, int | float | np.number) for x in item)
        return "numbers" if is_flat or _are_rows(item) else None
    is_integer = type(item) in (int, bool) and abs(item) < 2**63  # as an array can hold it
    return "numbers" if is_integer or item is None or isinstance(item, float) else None


def _are_rows(items: Any) -> bool:
    """Whether these are arrays of numbers that stack into one."""
    are_arrays = all(isinstance(x, np.ndarray) and x.dtype.kind in "biuf" for x in items)
    return are_arrays and len({(x.shape, x.dtype) for x in items}) == 1


def is_container(item: Any) -> bool:
    return isinstance(item, Mapping | list | tuple | deque | np.ndarray) or is_pandas(item)


def is_record(item: Any) -> bool:
    return isinstance(item, SimpleNamespace) or is_dataclass(type(item))


def is_users(item: Any) -> bool:
    return not isinstance(item, type) and not is_library(type(item).__module__)


def is_layer(item: Any, parts: Mapping[Any, Any]) -> bool:
    """Whether an object of a plain class is used as a layer, or its `parts` are like a layer's."""
    has_methods = hasattr(type(item), "forward") or hasattr(type(item), "parameters")
    if is_users(item) and (callable(item) or has_methods):
        return True
    # A list of single Values does not count, since an optimizer or a meter has one.
    return any(
        isinstance(x, Holder | Value | Array)
        or any(isinstance(part, Holder | Array) for part in islice(items_in(x), SMALL))
        for x in parts.values()
    )


def items_in(item: Any) -> Any:
    """What a list, tuple, deque or dict holds, without a copy; for anything else, nothing."""
    if isinstance(item, dict | frozendict):
        return item.values()
    return item if isinstance(item, list | tuple | deque) else ()


def parts_of(item: Any) -> Mapping[Any, Any]:
    """A container's items by key or index, or another object's attributes by name."""
    if isinstance(item, Holder):
        return item._attributes()
    if isinstance(item, Mapping):
        return {} if isinstance(item, State) else item
    if isinstance(item, np.ndarray) or is_pandas(item):
        grid = np.ravel(np.asarray(item)) if is_pandas(item) else item
        return dict(enumerate(grid)) if grid.dtype == object and grid.ndim else {}
    return dict(enumerate(item)) if is_container(item) else _attributes(item)


def _attributes(item: Any) -> dict[str, Any]:
    """All but those that its class lists as `_unstored`."""
    if isinstance(item, Op | type | ModuleType):
        return {}
    state: Any = object.__getstate__(item) or {}  # a pair of dicts, if it has slots
    state = {**(state[0] or {}), **state[1]} if type(state) is tuple else state
    unstored = getattr(type(item), "_unstored", ())
    return {name: part for name, part in state.items() if name not in unstored}


def look_up(item: Any, keys: Keys) -> Any:
    """What stands at `keys` in `item`, or None if that place is gone."""
    for key in keys:
        is_in_sequence = isinstance(item, list | tuple | deque) and key in range(len(item))
        item = item[key] if is_in_sequence else parts_of(item).get(key)
    return item


def replaced(holder: Any, keys: Keys, item: Any) -> Any:
    """`holder` with `item` at `keys`. It is changed in place, if it can be."""
    if not keys:
        return item
    if isinstance(holder, frozendict):
        return frozendict(replaced(dict(holder), keys, item))
    if isinstance(holder, tuple):
        return getattr(holder, "_make", type(holder))(replaced(list(holder), keys, item))
    if isinstance(holder, Mapping | list | deque | np.ndarray):
        holder[keys[0]] = replaced(holder[keys[0]] if keys[1:] else None, keys[1:], item)  # type: ignore[index]
    else:  # past Module.__setattr__, and a frozen dataclass's
        object.__setattr__(holder, keys[0], replaced(getattr(holder, keys[0]), keys[1:], item))
    return holder
