"""Watches: each remembers one thing as it was, and can tell whether it has changed."""

import pickle
import random
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import chain
from operator import attrgetter, is_, sub
from types import MemberDescriptorType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.value import Value

MISSING = sentinel("MISSING")
IsTraced = Callable[[Any], bool]


class Slot:
    """Which object a variable or an attribute holds. `write(MISSING)` deletes it."""

    def __init__(
        self, path: str, read: Callable[[], Any], write: Callable[[Any], Any] | None = None
    ) -> None:
        self.path = path  # how the function gets at it, such as "self.layers[0].weight"
        self.read, self.write, self.saved = read, write, read()

    def holds(self) -> bool:
        return self.read() is self.saved

    def take_out(self, is_traced: IsTraced) -> None:
        if self.write and is_traced(self.read()):
            self.write(self.saved)


def entry(path: str, names: Any, name: str, owner: type | None = None) -> Slot:
    """A name in a dict of globals or attributes. Those of a class are written through `owner`."""

    def write(item: Any) -> None:
        if owner is not None:
            setattr(owner, name, item)
        elif item is MISSING:
            del names[name]
        else:
            names[name] = item

    return Slot(path, partial(names.get, name, MISSING), write)


def attribute(path: str, holder: object, name: str) -> Slot:
    return Slot(path, partial(getattr, holder, name, MISSING), partial(setattr, holder, name))


def member(path: str, holder: object, descriptor: MemberDescriptorType) -> Slot:
    """An attribute in `__slots__`, read without running any `__getattr__`."""

    def read() -> Any:
        try:
            return descriptor.__get__(holder)
        except AttributeError:
            return MISSING

    return Slot(path, read, partial(descriptor.__set__, holder))


class Contents:
    """Which objects a list, set, deque or dict holds."""

    def __init__(self, path: str, container: Any) -> None:
        self.path, self.container, self.length = path, container, len(container)
        self.views: list[Iterable[Any]] = [container]
        if isinstance(container, dict):
            self.views.append(container.values())
        self.saved = list(chain(*self.views))

    def holds(self) -> bool:
        return len(self.container) == self.length and all(map(is_, chain(*self.views), self.saved))

    def take_out(self, is_traced: IsTraced) -> None:
        container = self.container
        if isinstance(container, dict):
            keys, old = set(self.saved[: self.length]), self.saved[self.length :]
            for key, item in zip(self.saved, old):
                if container.get(key) is not item and is_traced(container.get(key)):
                    container[key] = item
            for key in [key for key in list(container) if key not in keys]:
                if is_traced([key, container.get(key)]):
                    del container[key]
        elif isinstance(container, set):
            container -= set(filter(is_traced, container.difference(self.saved)))
        else:
            old_ids = set(map(id, self.saved))
            for i, item in reversed(list(enumerate(container))):
                if id(item) not in old_ids and is_traced(item):
                    if len(container) > self.length:
                        del container[i]
                    else:
                        container[i] = self.saved[i]


class Reading:
    """Something that is compared by equality, such as a generator's state."""

    def __init__(self, path: str, read: Callable[[], Any]) -> None:
        self.path, self.read, self.saved = path, read, read()

    def holds(self) -> bool:
        return bool(self.read() == self.saved)

    def take_out(self, is_traced: IsTraced) -> None:
        """Numbers hold no Values."""


class Names(Reading):
    """Which attributes an object, a class or a module has."""

    def __init__(self, path: str, names: Any, unwatched: Collection[str]) -> None:
        self.names = names
        read = partial(sub, names.keys(), set(unwatched)) if unwatched else partial(list, names)
        super().__init__(path, read)

    def changed(self) -> list[str]:
        return sorted(set(self.read()) ^ set(self.saved))

    def take_out(self, is_traced: IsTraced) -> None:
        for name in self.changed():
            if type(self.names) is dict and is_traced(self.names.get(name)):
                del self.names[name]


class Elements:
    """What is in an array. Those of an object array are addresses, which a copy keeps in use."""

    def __init__(self, path: str, array: NDArray[Any]) -> None:
        self.path, self.array, self.shape, self.dtype = path, array, array.shape, array.dtype
        self.plain = plain = np.asarray(array).view()
        self.objects = plain.copy() if plain.dtype == object else None
        self.saved = bytearray(plain.tobytes())
        self.memory = None  # if it lies in one piece, it is compared where it is
        if plain.flags.c_contiguous:
            self.memory = (plain if plain.dtype.hasobject else plain.ravel().view(np.uint8)).data

    def holds(self) -> bool:
        now: object = self.plain.tobytes() if self.memory is None else self.memory
        return (
            self.saved == now and self.array.shape == self.shape and self.array.dtype is self.dtype
        )

    def take_out(self, is_traced: IsTraced) -> None:
        for place, item in np.ndenumerate(self.objects) if self.objects is not None else ():
            if self.plain[place] is not item and is_traced(self.plain[place]):
                self.plain[place] = item


def fields(path: str, values: list[Value], read: Callable[[list[Value]], list[float]]) -> Reading:
    """The `data` or the `grad` of some Values. Any write shows, even of an equal number."""
    saved = read(values)
    return Reading(path, lambda: all(map(is_, read(values), saved)))


def grads_of(values: list[Value]) -> list[float]:
    return list(map(attrgetter("grad"), values))


def generator_types() -> tuple[type, ...]:
    """A function, so that np.random loads only when it is used."""
    return random.Random, np.random.RandomState, np.random.Generator, np.random.BitGenerator


class RngState(Reading):
    """That of a random generator, or of the module `random` or `np.random`."""

    def __init__(self, path: str, generator: Any) -> None:
        def read() -> Any:
            if hasattr(generator, "getstate"):
                return generator.getstate()
            if hasattr(generator, "get_state"):
                return pickle.dumps(generator.get_state(legacy=False))
            return pickle.dumps(generator)

        super().__init__(path, read)


Watch = Slot | Contents | Elements | Reading
