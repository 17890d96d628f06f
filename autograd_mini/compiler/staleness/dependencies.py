"""The walk over everything that a function can reach. It sets a watch on whatever can change.

Attributes are followed only if some code mentions their names. A class may list, in `_unwatched`,
attributes that are never to be followed, such as a cache; and in `_traced_generators`, those that
hold a random generator from which a tape can draw.
"""

import gc
import io
import logging
import sys
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, MappingView
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import is_dataclass
from functools import cache, partial
from operator import attrgetter, methodcaller
from queue import SimpleQueue
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ...engine.arrays.reading import is_pandas
from ...engine.op import Op
from ...engine.slots import data_of
from ...engine.value import Value
from ..source import is_library, is_trusted
from . import watches
from .bytecode import SEARCHING, USE_A_TABLE, USE_DROPOUT, has_number_keys, mentions
from .watches import MISSING, Contents, Elements, Reading, RngState, Slot, Watch

MAX_OBJECTS = 50_000
_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, np.float64, np.int64}
_PYTHONS_OWN = "_abc_impl", "__slotnames__", "__warningregistry__"  # caches, made on demand
_OUTSIDE = io.IOBase, logging.Logger, threading.Thread
_METHODS = MethodType, BuiltinMethodType, MethodWrapperType, staticmethod, classmethod
# Code that mentions one of these can read attributes that it does not name.
_REFLECTION = {
    "getattr", "setattr", "vars", "__dict__", "__getattribute__", "globals", "eval", "exec",
    "attrgetter", "methodcaller", "getmembers",
}  # fmt: skip
_LISTING_WEIGHTS = "parameters", "named_weights", "state_dict"  # these read all but the methods
# Python and NumPy call these unasked. Those for printing, copying and pickling are left out.
_HOOKS = {*dir(np.ndarray), *dir(dict), *dir(float), "__call__", "__getattr__", "__missing__"}
_HOOKS |= {"__next__", "__enter__", "__exit__", "__get__", "__set__", "__post_init__"}
_HOOKS -= {"__repr__", "__dir__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"}
_HOOKS = {name for name in _HOOKS if name.startswith("__")} - {"__init_subclass__"}


class Dependencies:
    def __init__(self, roots: dict[str, Any], follow_all: bool = False) -> None:
        self.constants: list[Watch] = []  # what a tape would have built in
        self.variables: list[Watch] = []  # what may change between calls, but not in one
        self.gradients: list[Watch] = []
        self.generators: list[np.random.Generator] = []  # those that a tape can draw from
        self.values: list[list[Value]] = []
        self.codes: set[CodeType] = set()  # the user's
        self.words = {"vars"} if follow_all else set[str]()  # that those mention
        self.reads_grad = False
        self.obstacles: list[str] = []  # reasons not to compile
        self.seen: dict[int, Any] = {}
        self._classes: set[type] = set()
        self._number_keyed: list[str] = []
        self._queue = deque(roots.items())
        self._unmentioned: dict[str, list[Callable[[], None]]] = defaultdict(list)
        self._walk()
        if not self.words.isdisjoint(SEARCHING):
            reason = "it may search {}, where a traced number would not be found. "
            self.obstacles += [reason.format(path) + USE_A_TABLE for path in self._number_keyed]

    def _walk(self) -> None:
        while self._queue:
            while self._queue:
                self._visit(*self._queue.popleft())
                if len(self.seen) > MAX_OBJECTS:
                    self.obstacles.append(
                        f"it can reach over {MAX_OBJECTS:,} objects, all of which would have to "
                        "be checked at each call. Keep large data in NumPy arrays"
                    )
                    return
            names = set(self._unmentioned)
            for name in sorted(names if self.words & _REFLECTION else names & self.words):
                for follow in self._unmentioned.pop(name):
                    follow()

    def _visit(self, path: str, item: Any) -> None:
        is_fixed = type(item) in _ATOMS or isinstance(item, np.generic)
        if is_fixed or isinstance(item, _OUTSIDE) or id(item) in self.seen:
            return
        self.seen[id(item)] = item
        if isinstance(item, Value):
            self._values(path, [item])
        elif isinstance(item, FunctionType):
            self._function(path, item)
        elif isinstance(item, ModuleType):
            self._module(path, item)
        elif isinstance(item, type):
            self._class(item)
        elif isinstance(item, watches.generator_types()):
            self._generator(path, item)
        elif is_pandas(item):  # whose insides shift even when it is only read
            self.constants.append(Reading(path, partial(item.equals, item.copy())))
            self._items(path, item.to_numpy().ravel().tolist())
            self._number_keyed += [path] * has_number_keys(item.keys()[:1])
        elif kind := _unwatchable(item):
            self.obstacles.append(
                f"{path} is {kind}, which cannot be checked for changes. Pass in what it gives, "
                "as an argument"
            )
        elif not (isinstance(item, Op) and item.builtin):
            self._contents(path, item)
            self._wrapped(path, item)
            self._attributes(path, item)

    def _values(self, path: str, values: list[Value]) -> None:
        self.values.append(values)
        self.variables.append(watches.fields(f"{path}.data", values, data_of))
        self.gradients.append(watches.fields(f"{path}.grad", values, watches.grads_of))

    def _generator(self, path: str, generator: Any) -> None:
        try:
            self.variables.append(RngState(path, generator))
        except NotImplementedError:  # random.SystemRandom has no state
            self.obstacles.append(f"it draws from {path}. {USE_DROPOUT}")

    def _slot(self, slot: Slot) -> None:
        self.constants.append(slot)
        self._queue.append((slot.path, slot.saved))

    def _items(self, path: str, items: list[Any], keys: Iterable[Any] = ()) -> None:
        kinds = set(map(type, items))
        if kinds == {Value}:
            self._values(path, items)
        elif not kinds <= _ATOMS:
            self._queue += [(f"{path}[{k!r}]", x) for k, x in zip(keys or range(len(items)), items)]

    def _contents(self, path: str, item: Any) -> None:
        if isinstance(item, dict | list | set | deque):
            self.constants.append(Contents(path, item))
        if isinstance(item, dict | frozendict | set | frozenset) and has_number_keys(list(item)):
            self._number_keyed.append(path)
            if type(item) is not dict:  # which would raise KeyError, if it were only indexed
                self.words.add("x in y")
        if isinstance(item, dict | frozendict):
            self._items(f"{path}.keys()", list(item))
            self._items(path, list(item.values()), list(item))
        elif isinstance(item, list | set | deque | tuple | frozenset):
            self._items(path, list(item))
        elif isinstance(item, np.ndarray):
            self.constants.append(Elements(path, item))
            if item.dtype == object:
                self._items(path, np.asarray(item).ravel().tolist())
        elif isinstance(item, MappingProxyType | MappingView) or type(item) is slice:
            self._items(path, gc.get_referents(item))  # the dict behind it
        else:
            with suppress(TypeError):  # unless it is a buffer, such as a bytearray
                self.constants.append(Reading(path, lambda: memoryview(item).tobytes()))

    def _wrapped(self, path: str, item: Any) -> None:
        """What Python's own wrappers hold, outside any `__dict__`."""
        if isinstance(item, _METHODS):
            self._queue += [(path, getattr(item, name, None)) for name in ("__func__", "__self__")]
            self.words.add(getattr(item, "__name__", ""))
        elif isinstance(item, property):
            self._queue += [(path, item.fget), (path, item.fset)]
        elif isinstance(item, partial):
            self._queue += [(path, item.func), (f"{path}.args", item.args), (path, item.keywords)]
        elif isinstance(item, attrgetter | methodcaller):
            self.words.add("getattr")
        elif isinstance(item, weakref.ref):
            self._slot(Slot(f"{path}()", item))
        elif isinstance(item, ContextVar):
            self._slot(Slot(path, partial(item.get, MISSING)))
            with suppress(LookupError):
                self._queue.append((path, item.get()))  # which may be its default

    def _attributes(self, path: str, item: Any) -> None:
        kind: Any = type(item)
        self._class(kind)
        if not is_library(kind.__module__):
            self.constants.append(Slot(f"{path}.__class__", partial(type, item)))
        for owner in kind.__mro__:
            for name, member in vars(owner).items() if "__slots__" in vars(owner) else ():
                if isinstance(member, MemberDescriptorType):
                    self._slot(watches.member(f"{path}.{name}", item, member))
        if type(names := getattr(item, "__dict__", None)) is not dict:
            return
        if kind.__module__.startswith("autograd_mini") and kind.__name__.startswith("_"):
            self._queue += [(path, x) for x in names.values() if callable(x)]  # ours, and private
            return
        self.constants.append(Slot(f"{path}.__dict__", partial(vars, item)))
        for name in names.keys() & getattr(kind, "_traced_generators", ()):
            if isinstance(names[name], np.random.Generator) and names[name] not in self.generators:
                self.generators.append(names[name])
                self.seen[id(names[name])] = names[name]
        is_librarys = is_library(kind.__module__) and kind is not SimpleNamespace
        in_use = set(names) if is_librarys or is_dataclass(item) else _names_in_bases(kind)
        self._namespace(path, names, in_use, getattr(kind, "_unwatched", ()))

    def _namespace(
        self,
        path: str,
        names: Any,
        in_use: Iterable[str] = (),
        unwatched: Collection[str] = (),
        owner: type | None = None,
    ) -> None:
        """Watch which names there are. Follow those `in_use`, and others once mentioned."""
        self.constants.append(watches.Names(path, names, unwatched))

        def follow(name: str) -> None:
            self._slot(watches.entry(f"{path}.{name}", names, name, owner))

        for name in [name for name in list(names) if name not in unwatched]:
            if name in in_use:
                follow(name)
            elif not str(name).startswith("__") or name == "__init__":
                for word in name, *(_LISTING_WEIGHTS if owner is None else ()):
                    self._unmentioned[word].append(partial(follow, name))

    def _class(self, kind: type) -> None:
        libraries = [base for base in kind.__mro__ if is_library(base.__module__)]
        if id(kind) in self.seen:  # the code holds the class itself, and so can call it
            self.words.add("__init__" if kind not in libraries else kind.__name__)
        for owner in (x for x in kind.__mro__ if x not in libraries and x not in self._classes):
            self._classes.add(owner)
            hooks = {  # Python and libraries use these unasked
                name
                for name, member in vars(owner).items()
                if name in _HOOKS or (name[:2] != "__" and any(hasattr(x, name) for x in libraries))
                if name != "__init__" and (callable(member) or name[0] != "_")
            }
            self._namespace(owner.__name__, vars(owner), hooks, _PYTHONS_OWN, owner)

    def _module(self, path: str, module: ModuleType) -> None:
        if not is_trusted(module.__name__):
            hooks = [] if is_library(module.__name__) else ["__getattr__"]
            self._namespace(path, vars(module), hooks, _PYTHONS_OWN)

    def _function(self, path: str, f: FunctionType) -> None:
        for name, cell in zip(f.__code__.co_freevars, f.__closure__ or ()):
            if name != "__class__":
                read = partial(getattr, cell, "cell_contents")
                with suppress(ValueError):  # an empty cell, which f can only fill
                    self._slot(Slot(name, read, partial(setattr, cell, "cell_contents")))
        if is_library(module := f.__globals__.get("__name__")):
            self.words.add(f.__name__)
            for name in () if is_trusted(module) else sorted(mentions(f.__code__).variables):
                if type(f.__globals__.get(name, MISSING)) in _ATOMS | {np.ndarray}:  # a setting
                    self._slot(watches.entry(name, f.__globals__, name))
            return
        variables, modules, words, grad_of, obstacles = mentions(f.__code__)
        self.constants.append(watches.attribute(path, f, "__code__"))
        if vars(f) or not words.isdisjoint({"hasattr", "getattr", "AttributeError"}):
            self._namespace(path, vars(f))
        else:
            self.variables.append(watches.Names(path, vars(f), ()))
        for name in "__defaults__", "__kwdefaults__":
            if getattr(f, name):  # a call that works without them has no use for any
                self._slot(watches.attribute(f"{f.__name__}.{name}", f, name))
        self.codes.add(f.__code__)
        self.words |= words
        self.obstacles += sorted(obstacles)
        self.reads_grad |= any(type(f.__globals__.get(x)) is not ModuleType for x in grad_of)
        for name in sorted(variables):
            self._slot(watches.entry(name, f.__globals__, name))
        self._queue += [(name, sys.modules.get(name)) for name in sorted(modules)]
        if variables & {"globals", "eval", "exec"}:
            self._namespace("globals()", f.__globals__)


def _unwatchable(item: Any) -> str:
    """What kind of thing `item` is, if it has a state that cannot be read."""
    kind = type(item)
    if hasattr(kind, "cache_info"):
        return "a cache"
    if kind is SimpleQueue:
        return "a queue"
    if isinstance(item, np.ndarray) and item.dtype.hasobject and item.dtype != object:
        return f"an array of {item.dtype}"
    if hasattr(kind, "__dlpack__") and not isinstance(item, np.ndarray):
        return "another library's tensor"
    is_written_in_c = not isinstance(getattr(kind, "__next__", None), FunctionType)
    return "an iterator" if isinstance(item, Iterator) and is_written_in_c else ""


@cache
def _names_in_bases(kind: type) -> set[str]:
    """The attributes that the library's methods of this class mention."""
    bases = [base for base in kind.__mro__ if is_library(base.__module__)]
    members = [getattr(x, "fget", x) for base in bases for x in vars(base).values()]
    return {w for x in members if isinstance(x, FunctionType) for w in mentions(x.__code__).words}
