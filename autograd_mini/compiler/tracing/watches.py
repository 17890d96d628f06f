"""Watches: each remembers one thing as it was, can tell if it has changed, and can put it back."""

import pickle
import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from operator import attrgetter, is_
from types import MemberDescriptorType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...engine.slots import assign, data_of
from ...engine.value import Value

MISSING = object()


class Watch(Protocol):
    path: str  # how the function gets at it, such as "self.layers[0].weight"

    def holds(self) -> bool: ...
    def restore(self) -> None: ...


class Slot:
    """A variable, or an attribute. `write(MISSING)` deletes it."""

    def __init__(self, path: str, read: Callable[[], Any], write: Callable[[Any], Any]) -> None:
        self.path, self.read, self.write, self.saved = path, read, write, read()

    def holds(self) -> bool:
        return self.read() is self.saved

    def restore(self) -> None:
        self.write(self.saved)


def variable(path: str, namespace: dict[str, Any], name: str) -> Slot:
    def write(item: Any) -> None:
        namespace[name] = item
        if item is MISSING:
            del namespace[name]

    return Slot(path, partial(namespace.get, name, MISSING), write)


def attribute(path: str, holder: object, name: str) -> Slot:
    return Slot(path, partial(getattr, holder, name), partial(setattr, holder, name))


def member(path: str, holder: object, descriptor: MemberDescriptorType) -> Slot:
    """An attribute in `__slots__`."""

    def read() -> Any:
        try:
            return descriptor.__get__(holder)
        except AttributeError:
            return MISSING

    def write(item: Any) -> None:
        descriptor.__set__(holder, item)
        if item is MISSING:
            descriptor.__delete__(holder)

    return Slot(path, read, write)


class Contents:
    """Which objects a list, set, deque or dict holds."""

    def __init__(self, path: str, container: Any) -> None:
        self.path, self.container = path, container
        is_mapping = hasattr(container, "keys")
        views = [container.keys(), container.values()] if is_mapping else [container]
        self.views: list[Iterable[Any]] = views if len(container) else []
        self.length, self.saved = len(container), list(chain(*views))
        self.copy: Any = dict(container.items()) if is_mapping else self.saved

    def holds(self) -> bool:
        return len(self.container) == self.length and all(map(is_, chain(*self.views), self.saved))

    def restore(self) -> None:
        container = self.container
        container.clear()
        if isinstance(container, dict):
            for key, item in self.copy.items():
                container[key] = item
        else:
            (container.update if isinstance(container, set) else container.extend)(self.copy)


class Attributes(Contents):
    """An object's own attributes, or a class's."""

    def __init__(self, path: str, holder: object) -> None:
        super().__init__(path, vars(holder))
        self.holder = holder

    def changed_names(self) -> list[str]:
        now, then = self.container, self.copy
        return [
            name
            for name in {**then, **now}
            if now.get(name, MISSING) is not then.get(name, MISSING)
        ]

    def restore(self) -> None:
        if not isinstance(self.holder, type):
            return super().restore()
        for name in self.changed_names():
            if name in self.copy:
                setattr(self.holder, name, self.copy[name])
            else:
                delattr(self.holder, name)


def slots_in(watches: list[Watch]) -> Iterator[Slot]:
    """Each variable, attribute and entry of a dict that these watch."""
    for watch in watches:
        if isinstance(watch, Slot):
            yield watch
        elif isinstance(watch, Attributes) and isinstance(watch.holder, type):
            names = (name for name, item in watch.copy.items() if not hasattr(item, "__get__"))
            yield from (attribute(watch.path, watch.holder, name) for name in names)
        elif isinstance(watch, Contents) and isinstance(watch.container, dict):
            yield from (variable(watch.path, watch.container, key) for key in watch.copy)


class Elements:
    """What is in an array. Those of an object array are addresses, which the copy keeps in use."""

    def __init__(self, path: str, array: NDArray[Any]) -> None:
        self.path, self.array, self.shape = path, array, array.shape
        self.plain = plain = np.asarray(array).view()
        self.objects = plain.copy() if plain.dtype.hasobject else None
        self.saved = bytearray(plain.tobytes())
        self.memory = None  # as it is now, if that lies in one piece
        if plain.flags.c_contiguous:
            self.memory = (plain if plain.dtype.hasobject else plain.ravel().view(np.uint8)).data

    def holds(self) -> bool:
        now: object = self.plain.tobytes() if self.memory is None else self.memory
        return self.saved == now and self.array.shape == self.shape

    def restore(self) -> None:
        plain, objects = self.plain, self.objects
        if self.array.shape != self.shape:
            self.array.shape = self.shape
        old = np.frombuffer(self.saved, plain.dtype) if objects is None else objects
        plain[...] = old.reshape(self.shape)


class Frame:
    """A pandas Series or DataFrame, whose insides shift even when it is only read."""

    def __init__(self, path: str, frame: Any) -> None:
        self.path, self.frame, self.saved = path, frame, frame.copy()

    def holds(self) -> bool:
        return bool(self.frame.equals(self.saved))

    def restore(self) -> None:
        self.frame.__init__(self.saved)


class Buffer:
    """A bytearray, or an array.array."""

    def __init__(self, path: str, buffer: Any) -> None:
        self.path, self.buffer, self.saved = path, buffer, buffer[:]

    def holds(self) -> bool:
        return bytes(self.buffer) == bytes(self.saved)

    def restore(self) -> None:
        self.buffer[:] = self.saved


def generators() -> tuple[type, ...]:
    """The classes of random generators. It is a function so that np.random loads late."""
    return random.Random, np.random.RandomState, np.random.Generator, np.random.BitGenerator


class Dice:
    """The state of a random generator, or of the module `random` or `np.random`."""

    def __init__(self, path: str, generator: Any) -> None:
        self.path = path
        self.read: Callable[[], Any]
        self.write: Callable[[Any], Any]
        if generator is random or isinstance(generator, random.Random):
            self.read, self.write = generator.getstate, generator.setstate
        elif hasattr(generator, "get_state"):
            self.read, self.write = partial(generator.get_state, legacy=False), generator.set_state
        else:
            bits = getattr(generator, "bit_generator", generator)
            self.read = lambda: (bits.state, getattr(bits.seed_seq, "n_children_spawned", 0))
            self.write = lambda saved: setattr(bits, "state", saved[0])
        self.saved = self.read()

    def holds(self) -> bool:
        return pickle.dumps(self.read()) == pickle.dumps(self.saved)

    def restore(self) -> None:
        self.write(self.saved)


class Numbers:
    """The `data` of some Values."""

    def __init__(self, path: str, values: list[Value]) -> None:
        self.path, self.values, self.saved = f"{path}.data", values, data_of(values)

    def holds(self) -> bool:
        return all(map(is_, data_of(self.values), self.saved))

    def restore(self) -> None:
        assign(self.values, self.saved)


class Gradients:
    """The `grad` of some Values."""

    def __init__(self, path: str, values: list[Value]) -> None:
        self.path, self.values, self.saved = f"{path}.grad", values, [x.grad for x in values]

    def holds(self) -> bool:
        return all(map(is_, map(attrgetter("grad"), self.values), self.saved))

    def restore(self) -> None:
        for value, grad in zip(self.values, self.saved):
            value.grad = grad
