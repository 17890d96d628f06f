"""The walk over everything that a function can reach. It sets a watch on whatever can change.

A class may name, in `_unwatched`, attributes that are not to be looked into, such as a cache.
"""

import array
import gc
import inspect
import io
import logging
import random
import re
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MappingView
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from numbers import Number
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.arrays.reading import is_pandas
from ...engine.op import Op
from ...engine.value import Value
from . import watches
from .code import is_library, is_trusted, mentions
from .paths import ROUTINES, tests_in
from .watches import MISSING, Slot, Watch

_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, np.float64, np.int64}
_OUTSIDE = (io.IOBase, logging.Logger, threading.Thread, random.SystemRandom)
_WRAPPERS = (
    MethodType,
    BuiltinMethodType,
    MethodWrapperType,
    partial,
    property,
    staticmethod,
    classmethod,
)
_WRAPPED = "__func__", "__self__", "func", "fget"
_KEYED = {"dict", "set", "frozenset", "defaultdict", "Counter"}


def _last_attribute(path: str) -> str:
    _, *attributes = re.sub(r"\[.*?\]|\(\)", "", path).split(".")
    return attributes[-1] if attributes else ""


class Reach:
    def __init__(self, roots: dict[str, Any]) -> None:
        self.watches: list[Watch] = []
        self.words: set[str] = set()  # that the user's code mentions
        self.reads_grad = self._has_number_keys = False
        self._codes: set[CodeType] = set()  # the user's
        self.iterators: list[str] = []  # they can be neither read nor put back
        self.caches: list[Any] = []  # what functools.cache has made of functions
        self.outline: dict[str, Any] = {}  # by path, what lies there, but for objects' identities
        self.seen: dict[int, Any] = {}
        self._classes: set[type] = set()
        self._queue = deque(roots.items())
        # Modules and classes hold much that is not used, so only what is mentioned is followed.
        self._unmentioned: list[tuple[dict[str, Any], Callable[[str], Any]]] = []
        while self._queue:
            while self._queue:
                self._visit(*self._queue.popleft())
            for names, follow in self._unmentioned:
                for name in sorted(self.words & names.keys()):
                    del names[name]
                    follow(name)

    @property
    def tests_types(self) -> bool:
        has_own = any(tests_in(code) is not None for code in self._codes)
        return has_own or not self.words.isdisjoint(ROUTINES)

    @property
    def uses_keys(self) -> bool:
        """Whether a number might be looked for in a dict or a set."""
        return self._has_number_keys or not self.words.isdisjoint(_KEYED)

    @property
    def iterators_in_use(self) -> list[str]:
        """All, but for those that lie in an attribute which no code mentions."""
        if self.words & {"next", "__next__", "send", "vars", "__dict__"}:
            return self.iterators
        named = self.words | {"", "args", "keywords", "__defaults__", "__kwdefaults__"}
        return [path for path in self.iterators if _last_attribute(path) in named]

    def _visit(self, path: str, item: Any) -> None:
        if type(item) in _ATOMS or isinstance(item, np.generic):
            return self._atoms(path, [item])
        if isinstance(item, _OUTSIDE):
            return
        if isinstance(item, Iterator) and is_library(type(item).__module__):
            self.iterators.append(path)  # by each path, since only some may be in use
        if id(item) not in self.seen:
            self.seen[id(item)] = item
            self.outline[path] = type(item)
            self._look_into(path, item)

    def _look_into(self, path: str, item: Any) -> None:
        if isinstance(item, Value):
            self._values(path, [item])
        elif isinstance(item, FunctionType):
            self._function(path, item)
        elif isinstance(item, ModuleType):
            self._module(path, item)
        elif isinstance(item, type):
            self._class(item, is_called=True)
        elif is_pandas(item):
            self.watches.append(watches.Frame(path, item))
            self._items(path, item.to_numpy().ravel().tolist())
        elif isinstance(item, watches.generators()):
            self.watches.append(watches.Dice(path, item))
        elif not (isinstance(item, Op) and item.builtin):
            self._contents(path, item)
            self._attributes(path, item)

    def _atoms(self, path: str, atoms: list[Any]) -> None:
        self.outline[path] = atoms
        self.words.update(x for x in atoms if type(x) is str)

    def _values(self, path: str, values: list[Value]) -> None:
        self.watches += [watches.Numbers(path, values), watches.Gradients(path, values)]

    def _items(self, path: str, items: list[Any], keys: Iterable[Any] = ()) -> None:
        kinds = set(map(type, items))
        if kinds <= _ATOMS:
            self._atoms(f"{path}[:]", items)
        elif kinds == {Value}:
            self.outline[f"{path}[:]"] = len(items)
            self._values(path, items)
        else:
            self._queue += [(f"{path}[{k!r}]", x) for k, x in zip(keys or range(len(items)), items)]

    def _slot(self, slot: Slot) -> None:
        self.watches.append(slot)
        self._queue.append((slot.path, slot.saved))

    def _contents(self, path: str, item: Any) -> None:
        if isinstance(item, dict | list | set | deque):
            self.watches.append(watches.Contents(path, item))
        if isinstance(item, dict | set | frozenset):
            self._has_number_keys |= any(isinstance(key, Number | tuple) for key in item)
        if isinstance(item, dict):
            self._items(f"{path}.keys()", list(item))
            self._items(path, list(item.values()), list(item))
        elif isinstance(item, list | set | deque | tuple | frozenset):
            self._items(path, list(item))
        elif isinstance(item, np.ndarray):
            self._array(path, item)
        elif isinstance(item, bytearray | array.array):
            self.watches.append(watches.Buffer(path, item))
            self.outline[path] = bytes(item)
        elif isinstance(item, MappingProxyType | MappingView):
            self._items(path, gc.get_referents(item))  # the dict behind it
        elif isinstance(item, weakref.ref):
            self._queue.append((f"{path}()", item()))
        elif isinstance(item, ContextVar):
            self._slot(Slot(path, partial(item.get, MISSING), item.set))
            with suppress(LookupError):
                self._queue.append((path, item.get()))  # which may be its default

    def _array(self, path: str, item: NDArray[Any]) -> None:
        self.watches.append(watch := watches.Elements(path, item))
        if item.dtype == object:
            self._items(path, watch.plain.ravel().tolist())
        else:
            self.outline[path] = watch.saved

    def _attributes(self, path: str, item: Any) -> None:
        kind = type(item)
        self._class(kind, is_called=False)
        if isinstance(item, _WRAPPERS):
            self._queue += [(path, getattr(item, name, None)) for name in _WRAPPED]
        if isinstance(item, partial):
            self._queue += [(f"{path}.args", item.args), (f"{path}.keywords", item.keywords)]
        if hasattr(kind, "cache_clear") and kind.__module__ == "functools":
            self.caches.append(item)
        if inspect.isroutine(item):
            self.words.add(str(getattr(item, "__name__", "")))
        if type(getattr(item, "__dict__", None)) is dict:
            self.watches.append(watches.Attributes(path, item))
            unwatched = getattr(kind, "_unwatched", ())
            self._queue += [(f"{path}.{k}", x) for k, x in vars(item).items() if k not in unwatched]
        for owner in kind.__mro__:
            for name, member in vars(owner).items() if "__slots__" in vars(owner) else ():
                if isinstance(member, MemberDescriptorType):
                    self._slot(watches.member(f"{path}.{name}", item, member))

    def _class(self, kind: type, is_called: bool) -> None:
        libraries = [base for base in kind.__mro__ if is_library(base.__module__)]
        if kind in libraries:
            self.words.add(kind.__name__ if is_called else "")
        for owner in (base for base in kind.__mro__ if base not in libraries):
            members = dict(vars(owner))

            def follow(name: str, owner: type = owner) -> None:
                self._queue.append((f"{owner.__name__}.{name}", vars(owner)[name]))

            if is_called and "__init__" in members:
                follow("__init__")
            if owner in self._classes:
                continue
            self._classes.add(owner)
            self.watches.append(watches.Attributes(owner.__name__, owner))
            for name, member in list(members.items()):  # Python and libraries call these unasked
                is_hook = name.startswith("__") or any(hasattr(base, name) for base in libraries)
                if is_hook and name != "__init__" and (callable(member) or name[0] != "_"):
                    del members[name]
                    follow(name)
            self._unmentioned.append((members, follow))

    def _module(self, path: str, module: ModuleType) -> None:
        self.words.update(module.__name__.split("."))
        if not is_trusted(module.__name__):
            self._namespace(f"{path}.", vars(module))

    def _namespace(self, prefix: str, names: dict[str, Any]) -> None:
        self._unmentioned.append(
            (dict(names), lambda name: self._slot(watches.variable(prefix + name, names, name)))
        )

    def _function(self, path: str, f: FunctionType) -> None:
        for name, cell in zip(f.__code__.co_freevars, f.__closure__ or ()):
            if name != "__class__":
                with suppress(ValueError):  # an empty cell, which f can only fill
                    self._slot(watches.attribute(name, cell, "cell_contents"))
        if is_library(f.__globals__.get("__name__")):
            self.words.add(f.__name__)
            return
        self.watches += [watches.attribute(path, f, "__code__"), watches.Attributes(path, f)]
        self._queue += [(f"{path}.{name}", item) for name, item in vars(f).items()]
        for name in "__defaults__", "__kwdefaults__":
            self._slot(watches.attribute(f"{f.__name__}.{name}", f, name))
        variables, modules, words, grad_of, codes = mentions(f.__code__)
        self._codes |= codes
        self.words |= words
        for name in sorted(variables):
            self._slot(watches.variable(name, f.__globals__, name))
        self._queue += [(name, sys.modules.get(name)) for name in sorted(modules)]
        if variables & {"globals", "eval"}:
            self.words.update(w for x in f.__code__.co_consts for w in re.findall(r"\w+", str(x)))
            self._namespace("", f.__globals__)
        self.reads_grad |= any(type(f.__globals__.get(x)) is not ModuleType for x in grad_of)
