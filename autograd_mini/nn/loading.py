"""Writing a `state_dict` back into a model: all of it, or nothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..engine.arrays import floats, objects
from ..engine.reals import show
from ..engine.slots import assign
from ..engine.value import Value
from .holdings import Held, Holder, holdings, replaced, restored_form


def load(model: Holder, state: Mapping[str, Any]) -> None:
    if not isinstance(state, Mapping):
        raise TypeError(f"state must be a dict or what np.load returns, not {show(state)}")
    places = {held.path: held for held in holdings(model)}
    _check_keys(places, set(state))
    weights: dict[Value, float] = {}
    others = {}
    for path, held in places.items():
        if path in state and held.kind == "weight":
            _gather_weights(held, state[path], weights)
        elif path in state and not _is_log(held, state[path]):
            others[held.keys] = restored_form(held.item, _checked(held, state[path]))
    assign(list(weights), list(weights.values()))
    for keys, item in others.items():
        replaced(model, keys, item)


def _check_keys(places: dict[str, Held], keys: set[str]) -> None:
    """Format 1 has no fixed numbers, nothing from inside a dataclass, and sometimes scratch."""
    weights = [held for held in places.values() if held.kind == "weight"]
    has_records = any(held.in_record and held.path in keys for held in weights)
    wanted = [held.path for held in weights if has_records or not held.in_record]
    missing = [path for path in wanted if path not in keys]
    scratch = tuple(f"{path}." for path, held in places.items() if held.kind == "scratch")
    unexpected = sorted(key for key in keys - places.keys() if not str(key).startswith(scratch))
    if missing or unexpected:
        raise ValueError(
            f"state does not fit this model: missing {missing}, unexpected {unexpected}"
        )


def _gather_weights(held: Held, stored: Any, weights: dict[Value, float]) -> None:
    name, group = f"state[{held.path!r}]", objects(held.item, held.path)
    numbers = floats(stored, name)
    if numbers.shape != group.shape:
        raise ValueError(f"{name} has shape {numbers.shape}, not {group.shape}")
    if np.isnan(numbers).any():
        raise ValueError(f"{name} holds NaN")
    for x, number in zip(group.flat, numbers.ravel().tolist()):
        if isinstance(x, Value) and x.op is None and weights.setdefault(x, number) != number:
            raise ValueError(f"{name} differs from a weight that it is tied to")


def _is_log(held: Held, stored: Any) -> bool:
    """Whether this is a list that has grown since, such as a record of losses, and must stay."""
    return type(held.item) is list and len(held.item) > np.size(stored)


def _checked(held: Held, stored: Any) -> Any:
    """A copy of the stored numbers, in their own dtype."""
    name, numbers = f"state[{held.path!r}]", np.array(stored)
    if numbers.dtype.kind not in "biuf":
        numbers = floats(stored, name)
    # A mean that starts as 0.0 or None may have become an array.
    shape = np.shape(held.item) if held.kind == "fixed" and type(held.item) is not list else ()
    if shape not in ((), numbers.shape):
        raise ValueError(f"{name} has shape {numbers.shape}, not {shape}")
    return numbers
