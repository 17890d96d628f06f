"""A model's `state_dict`, and writing one back: all of it, or nothing."""

import warnings
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..engine.arrays import floats, objects
from ..engine.reals import show
from ..engine.slots import assign
from ..engine.value import Value
from .calls import call
from .holdings import Entry, by_path, entries
from .parts import State, replaced
from .stored_forms import restored, stored_form

_COLUMNS = {"X": "_columns.X", "Y": "_columns.Y"}


def state_of(model: Any) -> State:
    stored = by_path(entries(model), "weight", "numbers", "state")
    columns = {_COLUMNS[x]: np.array(list(map(str, names))) for x, names in model._columns.items()}
    return State({path: stored_form(entry) for path, entry in stored.items()} | columns)


def load(model: Any, state: Mapping[str, Any]) -> None:
    check_is_state(state)
    found = by_path(entries(model), "weight", "numbers", "state", "computed", "ignored")
    state = _with_lists_joined(found, state)
    _check_keys(found, state)
    weights: dict[Value, float] = {}
    others = {}
    shared: dict[tuple[int, bytes], Any] = {}  # one array or list in two places stays one
    for path, entry in found.items():
        if path in state and entry.kind == "weight":
            _gather_weights(entry, state[path], weights)
        elif path in state and (item := restored(entry, state[path])) is not entry.item:
            if isinstance(entry.item, np.ndarray | list | deque | dict):
                item = shared.setdefault((id(entry.item), np.array(state[path]).tobytes()), item)
            others[path] = item
    for path in others:  # a place that cannot be written raises here, before any has changed
        replaced(model, found[path].keys, found[path].item)

    def write(paths: Iterable[str]) -> None:
        for path in paths:
            replaced(model, found[path].keys, others[path])

    own = {path for path in others if _stays_own(found[path], np.asarray(state[path]))}
    write(own)
    call(model, write, [others.keys() - own])  # calls wrote these, so they are no new parts
    assign(list(weights), list(weights.values()))
    if columns := {x: list(map(str, state[key])) for x, key in _COLUMNS.items() if key in state}:
        vars(model)["_columns"] = columns


def _with_lists_joined(found: dict[str, Entry], state: Mapping[str, Any]) -> dict[str, Any]:
    """Older formats have a deque, and a list of arrays, item by item."""
    joined, items_of = dict(state), defaultdict(list)
    for key in state:
        items_of[str(key).rpartition(".")[0]].append(key)
    for path, (kind, _, item, *_) in found.items():
        is_list = type(item) is deque or (type(item) is list and item and kind != "ignored")
        if is_list and len({np.shape(joined[key]) for key in items_of[path]}) == 1:
            joined[path] = [joined.pop(key) for key in items_of[path]]
    return joined


def _stays_own(entry: Entry, stored: Any) -> bool:
    if entry.kind != "numbers" or stored.dtype.kind == "S":
        return False
    return type(entry.item) is list or np.shape(entry.item) == stored.shape


def check_is_state(state: Any) -> None:
    if not isinstance(state, Mapping):
        raise TypeError(f"state must be a dict or what np.load returns, not {show(state)}")


def _check_keys(found: dict[str, Entry], state: Mapping[str, Any]) -> None:
    """Older files lack some numbers, and may hold what calls created.

    They may also lack all the weights in records, or all those in one class of plain object.
    """
    weights = [entry for entry in found.values() if entry.kind == "weight"]
    required = {None, *(entry.record for entry in weights if entry.path in state)}
    missing = [x.path for x in weights if x.path not in state and x.record in required]
    written = tuple(f"{x.path}." for x in found.values() if x.kind in ("ignored", "state"))
    others = state.keys() - found.keys() - set(_COLUMNS.values())
    unexpected = sorted(x for x in others if not str(x).startswith(written) and np.size(state[x]))
    if missing or unexpected:
        raise ValueError(
            f"state does not fit this model: missing {missing}, unexpected {unexpected}"
        )
    if absent := [entry.path for entry in weights if entry.path not in state]:
        words = f"state lacks {len(absent)} weights, such as {absent[0]}: they stay as they are"
        warnings.warn(f"{words}. Older releases did not store those", RuntimeWarning, 4)


def _gather_weights(entry: Entry, stored: Any, weights: dict[Value, float]) -> None:
    name, group = f"state[{entry.path!r}]", objects(entry.item, entry.path)
    numbers = floats(stored, name)
    if numbers.shape != group.shape:
        raise ValueError(f"{name} has shape {numbers.shape}, not {group.shape}")
    if np.isnan(numbers).any():
        raise ValueError(f"{name} holds NaN")
    for x, number in zip(group.flat, numbers.ravel().tolist()):
        if isinstance(x, Value) and x.op is None and weights.setdefault(x, number) != number:
            raise ValueError(f"{name} differs from a weight that it is tied to")
