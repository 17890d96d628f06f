"""The walk over a model's attributes, which `parameters`, `state_dict` and the rest all read."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import Array
from ..engine.value import Value
from .parts import Holder, Keys, Kind, is_container, is_layer, is_record, kind_of, look_up, parts_of
from .parts import State as State  # stored pickles find it here


class Entry(NamedTuple):
    kind: Kind
    keys: Keys
    item: Any
    record: type | None = None  # of the plain object around it; SimpleNamespace for any record
    first_shape: tuple[int, ...] | None = None  # of state, before calls wrote to it

    @property
    def path(self) -> str:
        return ".".join(map(str, self.keys))

    @property
    def values(self) -> list[Value]:
        if self.kind not in ("weight", "computed"):
            return []
        items = [self.item] if isinstance(self.item, Value) else self.item.ravel().tolist()
        return [x for x in items if isinstance(x, Value)]


def entries(item: Any, keys: Keys = (), around: Iterable[Any] = ()) -> Iterator[Entry]:
    """Everything inside `item` that has a kind, each module before its contents."""
    return _walk(item, item, keys, None, {}, set(map(id, around)))


def _walk(
    own: Any, now: Any, keys: Keys, record: type | None, written: dict[int, Any], seen: set[int]
) -> Iterator[Entry]:
    """`own` is what was put at `keys` from outside, and `now` is what calls have left there.

    `written` has, by id, the watch on each container that calls have changed. `seen` has the ids
    of what lies around this place, since a child may point back at its parent.
    """
    if isinstance(own, Holder):  # a call may switch layers
        own, written = now, now._writes.written() if isinstance(now, Holder) else {}
    parts = watch.own if (watch := written.get(id(own))) else None
    first = watch.own_form() if watch and is_container(own) else own
    kind = "ignored" if id(own) in seen else kind_of(first)
    is_changed = now is not own or parts is not None
    if is_changed and kind in ("weight", "numbers"):
        yield Entry("state", keys, now, record, np.shape([] if isinstance(first, dict) else first))
        return
    if is_changed and kind != "module" and (is_container(own) or now is not own):
        yield Entry("ignored", keys, now)  # but for the own parts, below
    elif kind is not None or hasattr(type(own), "_unstored"):  # older files have those too
        yield Entry(kind or "ignored", keys, own, record)
    if isinstance(own, set | frozenset) and any(isinstance(x, Value | Holder) for x in own):
        path = ".".join(map(str, keys))
        raise TypeError(f"{path} is a set, which has no order: keep parameters in a list or dict")
    if kind not in (None, "module"):
        return
    parts = parts_of(own) if parts is None else parts
    is_plain = kind is None and not (is_container(own) or is_record(own))
    if is_plain and not is_layer(own, parts):
        return
    if kind is None and not is_container(own):
        record = type(own) if is_plain else SimpleNamespace
    seen.add(id(own))
    siblings = set(map(id, parts.values())) if is_changed else ()
    for key, part in parts.items():
        present = look_up(now, (key,)) if is_changed else part
        is_moved = id(present) in siblings and kind_of(present) == kind_of(part)  # by a call
        yield from _walk(
            present if is_moved else part, present, (*keys, key), record, written, seen
        )
    if is_changed and now is own and not is_container(own):
        created = (pair for pair in parts_of(own).items() if pair[0] not in parts)
        yield from (Entry("ignored", (*keys, name), part) for name, part in created)
    if not is_plain:  # plain objects count once, since linked neurons have countless paths
        seen.remove(id(own))


def by_path(found: Iterable[Entry], *kinds: Kind) -> dict[str, Entry]:
    named: dict[str, Entry] = {}
    for entry in (entry for entry in found if entry.kind in kinds):
        if (other := named.setdefault(entry.path, entry)) is not entry:
            raise ValueError(f"{other.keys} and {entry.keys} are both {entry.path}: rename a key")
    return named


def paths_of_values(found: Iterable[Entry]) -> dict[Value, str]:
    return {x: path for entry in found for path in [entry.path] for x in entry.values}


def values_in(item: Any) -> list[Value]:
    return [x for entry in entries(item) for x in entry.values]


def modules(item: Any) -> list[Any]:
    """The modules inside `item`, itself included."""
    return [entry.item for entry in entries(item) if entry.kind == "module"]


def lock(found: Iterable[Entry]) -> None:
    """Keep `w -= step` from swapping an array's leaves for new nodes, which nothing would train."""
    for entry in found:
        if entry.kind == "weight" and isinstance(entry.item, Array):
            entry.item.flags.writeable = False
