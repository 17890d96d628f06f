"""A module's pickle: its attributes, and which of their parts are its own."""

import copy
from typing import Any

import numpy as np

from ..engine.arrays import Array, Mask
from ..engine.arrays.reading import is_pandas
from ..engine.value import Value
from .holdings import entries, modules
from .parts import Holder, is_container, is_record, is_users, parts_of, replaced
from .writes import Watch


def to_pickle(model: Any) -> dict[str, Any]:
    """Each module detaches a copy for itself, so what two share would become two: that raises."""
    states, copied = [], dict[int, Any]()
    for module in {id(module): module for module in modules(model)}.values():
        twins: dict[int, Any] = {}
        states.append(_state(module, twins))
        for item, twin in twins.values():
            if twin is not item and not isinstance(item, Value | Array):
                if id(item) in copied:
                    raise TypeError(
                        f"two modules share a {type(item).__name__} in which calls keep results of "
                        "ops, so it cannot be copied: keep y.detach(), or make it an nn.Module"
                    )
                copied[id(item)] = item
    return states[0]


def _state(module: Any, twins: dict[int, Any]) -> dict[str, Any]:
    state = {name: item for name, item in vars(module).items() if name not in module._unpickled}
    if written := module._writes.update():
        changed = {x.keys[0] for x in entries(module) if x.kind in ("state", "ignored")}
        state |= {name: _detached(state[name], twins) for name in changed & state.keys()}
        pairs = [(None if x.container is module else x.container, x.own) for x in written]
        state["_own"] = _detached(pairs, twins)
    return state


def from_pickle(module: Any, state: dict[str, Any]) -> None:
    vars(module).update(state)
    pairs = vars(module).pop("_own", [])
    written = vars(module).pop("_written", {})  # format 3: the own places in each attribute
    for name, role in vars(module).pop("_roles", {}).items():  # format 2
        found = entries(state[name]) if role == "state" and name in state else ()
        written[name] = {entry.keys: None for entry in found if entry.kind != "computed"}
    if written:
        own = {name: item for name, item in parts_of(module).items() if name not in written}
        for name, places in written.items():
            for keys, item in places.items():
                parts, last = own, name
                for key in keys:
                    parts, last = parts.setdefault(last, {}), key
                parts[last] = item
        pairs = [(None, own)]
    for container, own in pairs:
        watch = Watch(module if container is None else container, own)
        module._writes.watches[id(watch.container)] = watch
        for key, x in watch.parts.items():  # a pickle makes a number anew in each place
            if type(x) is type(own.get(key)) in (int, float) and x == own[key]:
                own[key] = x


def _detached(item: Any, twins: dict[int, Any]) -> Any:
    """`item` with leaves in place of inner nodes, which cannot be pickled. Each is copied once."""
    if id(item) in twins:
        return twins[id(item)][1]
    twins[id(item)] = item, (twin := item)  # which keeps it alive, so that its id stays its own
    if isinstance(item, Mask):
        twin = np.asarray(item)
    elif isinstance(item, Value | Array) or (is_pandas(item) and hasattr(item, "detach")):
        twin = item.detach() if any(getattr(x, "op", None) for x in np.asarray(item).flat) else item
    elif not isinstance(item, Holder) and (is_container(item) or is_record(item) or is_users(item)):
        for key, part in parts_of(item).items():
            if (new := _detached(part, twins)) is not part:
                twin = replaced(copy.copy(item) if twin is item else twin, (key,), new)
    twins[id(item)] = item, twin
    return twin
