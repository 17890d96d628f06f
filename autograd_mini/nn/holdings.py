"""What a model holds. `parameters`, `state_dict` and the rest all read this one walk.

- A weight is a leaf, or an array of leaves. It is trained and stored.
- A fixed entry is a float, a NumPy array or a list of numbers. It is stored.
- Scratch is what `forward` merely keeps (see scratch.py). It is neither.
- "Computed" is the result of an op. "Empty" is None, [] or an int that has never changed: there
  is nothing to store, but loading may put something there.
"""

import copy
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from ..engine.arrays import Array, array, floats
from ..engine.arrays.reading import is_pandas
from ..engine.value import Value

Kind = Literal["weight", "fixed", "scratch", "computed", "empty"]
Keys = tuple[Any, ...]
SCRATCH = "scratch"
STATE = "state"  # it changes as the model runs, so its numbers are stored, but never trained


class Holder:
    """What the walk needs to know of a Module."""

    _roles: Mapping[str, str] = {}  # SCRATCH or STATE, for the attributes that have changed
    _unstored: ClassVar[frozenset[str]] = frozenset()  # attributes that the walk passes over


class State(dict[str, Any]):
    """A `state_dict`. One that a model keeps, such as its best so far, is no part of the next."""


class Held(NamedTuple):
    kind: Kind
    keys: Keys  # the attributes, indices and dict keys that lead to it
    item: Any
    in_record: bool = False  # inside a dataclass or the like, where format 1 did not look
    is_state: bool = False

    @property
    def path(self) -> str:
        return ".".join(map(str, self.keys))

    @property
    def values(self) -> list[Value]:
        if self.kind not in ("weight", "computed"):
            return []
        items = [self.item] if isinstance(self.item, Value) else self.item.ravel().tolist()
        return [x for x in items if isinstance(x, Value)]


def holdings(
    item: Any, keys: Keys = (), within: tuple[int, ...] = (), in_record: bool = False
) -> Iterator[Held]:
    """Everything inside `item` that is of one of those kinds."""
    if (kind := kind_of(item)) is not None:
        yield Held(kind, keys, item, in_record)
        return
    if isinstance(item, set | frozenset) and any(isinstance(x, Value | Holder) for x in item):
        path = ".".join(map(str, keys))
        raise TypeError(f"{path} is a set, which has no order: keep parameters in a list or dict")
    if id(item) in within:  # a child that points back at its parent
        return
    within, in_record = (*within, id(item)), in_record or _is_record(item)
    for key, part in _parts(item):
        role = item._roles.get(key) if isinstance(item, Holder) else None
        if role == STATE and type(part) in (int, bool):
            yield Held("fixed", (*keys, key), part, in_record)
        elif role == SCRATCH:
            yield Held("scratch", (*keys, key), part, in_record)
        else:
            for held in holdings(part, (*keys, key), within, in_record):
                kind = held.kind if held.kind == "empty" else "fixed"
                yield held._replace(kind=kind, is_state=True) if role else held


def modules(item: Any, seen: set[int] | None = None) -> Iterator[Holder]:
    """The modules inside `item`, itself included, each once."""
    seen = set() if seen is None else seen
    if id(item) in seen or kind_of(item) is not None:
        return
    seen.add(id(item))
    if isinstance(item, Holder):
        yield item
    for key, part in _parts(item):
        if not (isinstance(item, Holder) and key in item._roles):
            yield from modules(part, seen)


def kind_of(item: Any) -> Kind | None:
    if isinstance(item, Value):
        return "computed" if item.op else "weight"
    if isinstance(item, np.ndarray | np.generic) or is_pandas(item):
        grid = np.asarray(item)
        if grid.dtype != object:
            return "fixed" if grid.dtype.kind in "biuf" else None
        if any(isinstance(x, Value) and x.op is None for x in grid.flat):
            return None if is_pandas(item) else "weight"
        return "computed" if isinstance(item, Array) and item.size else None
    if item is None or type(item) in (int, bool) or (type(item) is list and not item):
        return "empty"
    if type(item) is list and all(isinstance(x, int | float | np.number) for x in item):
        return "fixed"
    return "fixed" if isinstance(item, float) else None


def _is_record(item: Any) -> bool:
    """Whether `item` is a dataclass, a namespace, or another object with Values or layers."""
    if isinstance(item, Holder | type | ModuleType) or not hasattr(item, "__dict__"):
        return is_dataclass(item) and not isinstance(item, Holder | type)
    if is_dataclass(item) or isinstance(item, SimpleNamespace):
        return True
    return any(isinstance(x, Holder | Value | Array) for x in vars(item).values())


def _parts(item: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(item, Holder):
        yield from ((k, x) for k, x in vars(item).items() if k not in item._unstored)
    elif isinstance(item, Mapping):
        yield from () if isinstance(item, State) else item.items()
    elif isinstance(item, list | tuple | deque) or (
        isinstance(item, np.ndarray) and item.dtype == object and item.ndim
    ):
        yield from enumerate(item)
    elif is_pandas(item):
        yield from enumerate(np.ravel(np.asarray(item)))
    elif _is_record(item):
        names = getattr(item, "__dict__", None) or item.__dataclass_fields__
        yield from ((name, getattr(item, name)) for name in names)


def lock(held: Held) -> None:
    """Keep `w -= step` from swapping an array's leaves for new nodes, which nothing would train."""
    if held.kind == "weight" and isinstance(held.item, Array):
        held.item.flags.writeable = False


def stored_form(held: Held) -> Any:
    """A copy of the numbers, as a plain array."""
    numbers = np.array(held.item)
    return floats(numbers, held.path) if numbers.dtype == object else numbers


def restored_form(old: Any, numbers: Any) -> Any:
    """Stored `numbers`, as the kind of thing that `old` is."""
    if isinstance(old, Value | Array):
        return array(numbers)[()]
    if is_pandas(old):
        return type(old)(numbers, *old.axes)
    if isinstance(old, np.ndarray) or numbers.ndim > (type(old) is list):
        return numbers
    return numbers[()] if isinstance(old, np.generic) else numbers.tolist()


def replaced(holder: Any, keys: Keys, item: Any) -> Any:
    """`holder` with `item` at `keys`. It is changed in place, unless it is a tuple."""
    if not keys:
        return item
    key, rest = keys[0], keys[1:]
    if isinstance(holder, tuple):
        parts = replaced(list(holder), keys, item)
        return getattr(holder, "_make", type(holder))(parts)
    if isinstance(holder, Mapping | list | deque | np.ndarray):
        holder[key] = replaced(holder[key], rest, item)  # type: ignore[index]
    else:  # past Module.__setattr__, and a frozen dataclass's
        object.__setattr__(holder, key, replaced(getattr(holder, key), rest, item))
    return holder


def detached(item: Any) -> Any:
    """`item` with leaves in place of inner nodes, which cannot be pickled."""
    if isinstance(item, Value | Array):
        return item if kind_of(item) == "weight" else item.detach()
    parts = [] if isinstance(item, Holder) else _parts(item)
    changes = {key: new for key, part in parts if (new := detached(part)) is not part}
    twin = copy.copy(item) if changes else item
    for key, new in changes.items():
        twin = replaced(twin, (key,), new)
    return twin
