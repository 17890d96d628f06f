"""One item of a model as an array for `np.savez`, and back."""

import copy
import json
from collections import deque
from contextlib import suppress
from itertools import cycle
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..engine.arrays import Array, array, floats
from ..engine.arrays.reading import is_pandas
from ..engine.value import Value
from .holdings import Entry
from .parts import is_record, kind_of, parts_of

_NONE = (0, 0)  # the shape of the array that stands for None, or for what cannot be stored
_FROM_JSON: dict[str, Any] = {
    "dict": dict, "list": list, "tuple": tuple, "deque": lambda pair: deque(*pair),
    "array": np.array, "values": lambda numbers: array(numbers)[()],
    "record": lambda fields: SimpleNamespace(**fields), "frozendict": frozendict,
}  # fmt: skip


def stored_form(entry: Entry) -> Any:
    """One array of numbers; or, for state that makes none, JSON in an array of bytes."""
    item = entry.item
    if entry.kind == "weight":
        return floats(item, entry.path)
    if item is None:
        return np.empty(_NONE)
    if isinstance(item, dict) and not item and entry.first_shape != ():
        return np.empty(0)
    with suppress(TypeError, ValueError):
        numbers = np.array(item)
        # An array will do for a container if a new model has one like it there, to give the types.
        is_flat = numbers.ndim == 1 and kind_of(item) == "numbers" and entry.first_shape != ()
        is_typed = entry.kind == "numbers" or not isinstance(item, list | tuple | deque)
        if is_typed or is_flat or numbers.shape == entry.first_shape:
            return numbers if numbers.dtype.kind in "biuf" else floats(numbers, entry.path)
    with suppress(TypeError, ValueError, RecursionError):
        return np.array(json.dumps(_tagged(item)).encode())
    return np.empty(_NONE)


def _tagged(item: Any) -> Any:
    """`item` as JSON can hold it, with each container under the name of its type."""
    if item is None or isinstance(item, str | int | float | np.generic):
        return item.item() if isinstance(item, np.generic) else item
    if isinstance(item, dict | frozendict):
        pairs = [[_tagged(key), _tagged(part)] for key, part in item.items()]
        return {"dict" if isinstance(item, dict) else "frozendict": pairs}
    if is_record(item):  # a class cannot be stored, but its fields can
        return {"record": _tagged(parts_of(item))}
    if isinstance(item, deque):
        return {"deque": [list(map(_tagged, item)), item.maxlen]}
    if isinstance(item, list | tuple):
        return {"list" if isinstance(item, list) else "tuple": list(map(_tagged, item))}
    if isinstance(item, Value | Array):
        return {"values": floats(item, "the state").tolist()}
    return {"array": np.asarray(item).tolist()}  # json refuses what is no number


def restored(entry: Entry, stored: Any) -> Any:
    """What is to stand in the place of `entry`."""
    name, old, numbers = f"state[{entry.path!r}]", entry.item, np.array(stored)
    if numbers.dtype.kind not in "biufS":
        numbers = floats(stored, name)
    if (now := stored_form(entry)).dtype == numbers.dtype and np.array_equal(now, numbers):
        return old  # with all that an array does not hold, such as the int in [3, 0.5]
    if numbers.shape == _NONE:  # a log that was filled with other things stays a log
        is_log = now.shape == (0,) if entry.kind == "numbers" else entry.first_shape != ()
        return old if is_log and isinstance(old, list | tuple | deque | dict) else None
    if isinstance(old, dict) and not numbers.size:
        return refill(copy.copy(old), {})
    if numbers.dtype.kind == "S":
        new = json.loads(numbers.item(), object_pairs_hook=lambda x: _FROM_JSON[x[0][0]](x[0][1]))
        return refill(copy.copy(old), new) if isinstance(old, dict) and type(new) is dict else new
    # A shape is fixed unless calls have changed it. A mean may start as 0.0, None or [].
    has_first_shape = entry.kind == "numbers" or now.shape == entry.first_shape
    if has_first_shape and now.ndim and now.size:
        if type(old) is list and numbers.ndim == now.ndim:
            n = min(len(old), len(numbers))
            if np.array_equal(now[:n], numbers[:n], equal_nan=True):  # one log continues the other
                return old if len(old) > n else same_type_as(old, numbers)
        is_window = type(old) is deque and old.maxlen and numbers.shape[1:] == now.shape[1:]
        if numbers.shape != now.shape and not is_window:
            raise ValueError(f"{name} has shape {numbers.shape}, not {now.shape}")
    return same_type_as(old, numbers)


def refill(container: Any, items: Any) -> Any:
    """Give a list, deque or dict these items in place of its own."""
    container.clear()
    (container.update if isinstance(container, dict) else container.extend)(items)
    return container


def same_type_as(old: Any, numbers: Any) -> Any:
    """Stored `numbers`, as the kind of thing that `old` is."""
    if isinstance(old, Value | Array):
        return array(numbers)[()]
    if is_pandas(old):
        return type(old)(numbers, *old.axes)
    if isinstance(old, list | tuple | deque) and numbers.ndim:
        parts = [same_type_as(x, np.array(row)) for row, x in zip(numbers, cycle(old or [None]))]
        if isinstance(old, deque):
            return deque(parts, old.maxlen)
        return getattr(old, "_make", type(old))(parts)
    if isinstance(old, np.ndarray) or numbers.ndim:
        return numbers
    return numbers[()] if isinstance(old, np.generic) else numbers.tolist()
