"""The walk over a model's attributes, which `parameters`, `state_dict` and the rest all read."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from types import ModuleType, SimpleNamespace
from typing import Any, Literal, NamedTuple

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
_ATOMS = {type(None), bool, int, float, str}


class Holder:
    """What the walk needs to know of a Module."""

    # For each attribute that a call has written: its places before that, each with the weight or
    # module that stood there, or with the shape of its numbers.
    _written: Mapping[str, Mapping[Keys, Any]] = {}

    def _attributes(self) -> dict[str, Any]:
        return _attributes(self)


class State(dict[str, Any]):
    """A `state_dict`. One that a model keeps, such as its best so far, is no part of the next."""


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
    """Everything inside `item` that is of one of those kinds, each module before its contents."""
    return _walk(item, keys, set(map(id, around)), None)


def _walk(item: Any, keys: Keys, seen: set[int], record: type | None) -> Iterator[Entry]:
    kind = "ignored" if id(item) in seen else kind_of(item)  # a child may point back at its parent
    if kind is not None:
        yield Entry(kind, keys, item, record)
    if isinstance(item, set | frozenset) and any(isinstance(x, Value | Holder) for x in item):
        path = ".".join(map(str, keys))
        raise TypeError(f"{path} is a set, which has no order: keep parameters in a list or dict")
    is_plain = kind is None and not (_is_container(item) or _is_record(item))
    if kind not in (None, "module") or (is_plain and not _has_values(item, seen)):
        return
    if kind is None and not _is_container(item):
        record = type(item) if is_plain else SimpleNamespace
    seen.add(id(item))
    for key, part in parts_of(item).items():
        if kind is None or key not in item._written:
            yield from _walk(part, (*keys, key), seen, record)
            continue
        # An attribute that calls write to counts only where it held something before.
        own = set(map(id, item._written[key].values()))  # a call may reorder its weights
        for inner, before in item._written[key].items():
            now = look_up(part, inner)
            if isinstance(before, Holder) or (id(now) in own and kind_of(now) == "weight"):
                yield from _walk(now, (*keys, key, *inner), seen, record)
            else:
                shape = before if type(before) is tuple else getattr(before, "shape", None)
                yield Entry("state", (*keys, key, *inner), now, record, shape)
        if () not in item._written[key]:
            yield Entry("ignored", (*keys, key), part)
    if not is_plain:  # plain objects count once, since linked neurons have countless paths
        seen.remove(id(item))


def by_path(found: Iterable[Entry], *kinds: Kind) -> dict[str, Entry]:
    named: dict[str, Entry] = {}
    for entry in (entry for entry in found if entry.kind in kinds):
        if (other := named.setdefault(entry.path, entry)) is not entry:
            raise ValueError(f"{other.keys} and {entry.keys} are both {entry.path}: rename a key")
    return named


def paths_of_values(found: Iterable[Entry]) -> dict[Value, str]:
    return {x: path for entry in found for path in [entry.path] for x in entry.values}


def modules(item: Any) -> list[Any]:
    """The modules inside `item`, itself included."""
    return [entry.item for entry in entries(item) if entry.kind == "module"]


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
    if type(item) in (list, deque) or (isinstance(item, dict) and not item):
        return "numbers" if all(isinstance(x, int | float | np.number) for x in item) else None
    is_integer = type(item) in (int, bool) and abs(item) < 2**63  # as an array can hold it
    return "numbers" if is_integer or item is None or isinstance(item, float) else None


def _is_container(item: Any) -> bool:
    return isinstance(item, Mapping | list | tuple | deque | np.ndarray) or is_pandas(item)


def _is_record(item: Any) -> bool:
    return isinstance(item, SimpleNamespace) or is_dataclass(type(item))


def _has_values(item: Any, seen: set[int]) -> bool:
    """Whether Values or layers lie in a plain object, or in others of the user's that it holds."""
    queue, met = [item], {id(item), *seen}
    for whole in queue:
        for part in parts_of(whole).values():
            if type(part) in _ATOMS or id(part) in met:
                continue
            if isinstance(part, Value | Array | Holder):
                return True
            met.add(id(part))
            # From another package's object, such as a logger, one could reach the whole program.
            if _is_container(part) or _is_record(part) or not is_library(type(part).__module__):
                queue.append(part)
    return False


def parts_of(item: Any) -> Mapping[Any, Any]:
    if isinstance(item, Holder):
        return item._attributes()
    if isinstance(item, Mapping):
        return {} if isinstance(item, State) else item
    if isinstance(item, np.ndarray) or is_pandas(item):
        grid = np.ravel(np.asarray(item)) if is_pandas(item) else item
        return dict(enumerate(grid)) if grid.dtype == object and grid.ndim else {}
    return dict(enumerate(item)) if _is_container(item) else _attributes(item)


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
        is_in_sequence = isinstance(item, list | tuple) and key in range(len(item))
        item = item[key] if is_in_sequence else parts_of(item).get(key)
    return item


def replaced(holder: Any, keys: Keys, item: Any) -> Any:
    """`holder` with `item` at `keys`. It is changed in place, unless it is a tuple."""
    if not keys:
        return item
    if isinstance(holder, tuple):
        return getattr(holder, "_make", type(holder))(replaced(list(holder), keys, item))
    if isinstance(holder, Mapping | list | deque | np.ndarray):
        holder[keys[0]] = replaced(holder[keys[0]] if keys[1:] else None, keys[1:], item)  # type: ignore[index]
    else:  # past Module.__setattr__, and a frozen dataclass's
        object.__setattr__(holder, keys[0], replaced(getattr(holder, keys[0]), keys[1:], item))
    return holder


def lock(found: list[Entry]) -> None:
    """Keep `w -= step` from swapping an array's leaves for new nodes, which nothing would train."""
    for entry in found:
        if entry.kind == "weight" and isinstance(entry.item, Array):
            entry.item.flags.writeable = False
