"""Telling what `forward` merely keeps, such as its last input, from what a model is made of.

An attribute that `forward` sets, or a list or dict that it fills, is scratch. It is state instead
if it held numbers before, or if a later call reads it before setting it, as a running mean is read.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import wraps
from itertools import islice
from operator import is_
from typing import Any

from ..engine.slots import birth_of, leaves_under
from ..engine.value import Value, clock, sort
from .holdings import SCRATCH, STATE, Holder, holdings, kind_of

_started: ContextVar[int | None] = ContextVar("started", default=None)  # the outermost forward
_running: ContextVar[tuple[int, ...]] = ContextVar("running", default=())  # the modules' ids
_CONTAINERS = (list, dict, deque)
_FEW = 64  # items. In a longer container, only a change of length is noticed.


class Keeper(Holder):
    """The part of Module that watches `forward`."""

    _unstored = frozenset({"_roles", "_made", "_parked", "_fresh"})
    _roles: dict[str, str]
    _made: int
    _parked: dict[str, Any]  # last call's scratch, out of sight so that a read of it shows
    _fresh: dict[str, Value]  # for each scratch attribute, a leaf in it that `forward` made

    def __new__(cls, *args: Any, **options: Any) -> Any:
        self = super().__new__(cls)
        vars(self).update(_roles={}, _made=next(clock), _parked={}, _fresh={})
        return self

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not cls.__module__.startswith("autograd_mini."):  # our own layers keep nothing
            for name in "forward", "loss":
                if callable(method := vars(cls).get(name)) and not isinstance(method, staticmethod):
                    setattr(cls, name, _watched(method))

    def _is_running(self) -> bool:
        """Whether a `forward` is under way, and this module was made before it began."""
        return (started := _started.get()) is not None and self._made < started

    def _keep(self, name: str, item: Any) -> None:
        """Set an attribute from within `forward`."""
        is_in_place = item is vars(self).get(name) and isinstance(item, _CONTAINERS)  # log += [x]
        if _has_modules(item):
            self._roles.pop(name, None)
        elif name not in self._roles and name not in self._unstored and not is_in_place:
            self._assign_role(name, vars(self).get(name), item)
        self._parked.pop(name, None)
        object.__setattr__(self, name, item)

    def _assign_role(self, name: str, before: Any, after: Any, grew: bool = False) -> None:
        kinds = {held.kind for held in holdings(before)} - {"empty"}
        if _has_modules(after) or (grew and "weight" in kinds):
            return
        held_numbers = type(before) in (int, bool) or (kinds and not grew)
        self._roles[name] = STATE if held_numbers else SCRATCH

    def _recall(self, name: str) -> Any:
        """A parked attribute, which `forward` reads and so does not merely keep."""
        item = vars(self)[name] = self._parked.pop(name)
        self._roles[name] = STATE
        return item

    def _run(self, method: Callable[..., Any], args: Any, options: Any) -> Any:
        attributes, start = vars(self), next(clock)
        before = {name: _contents(attributes[name]) for name in attributes if self._may_fill(name)}
        self._parked.update(
            {name: attributes.pop(name) for name in filter(self._parks, self._roles)}
        )
        try:
            output = method(self, *args, **options)
        finally:
            attributes.update(self._parked)
            self._parked.clear()
            for name in filter(self._may_fill, before):
                (length, items), (new_length, new_items) = before[name], _contents(attributes[name])
                if length != new_length or not all(map(is_, items, new_items)):
                    self._assign_role(name, items, attributes[name], grew=length != new_length)
        self._refuse_weights_made_here(output, start)
        return output

    def _parks(self, name: str) -> bool:
        item = vars(self).get(name)
        if self._roles[name] != SCRATCH or type(item) is list or hasattr(type(self), name):
            return False
        return kind_of(item) in ("weight", "fixed", "computed")

    def _may_fill(self, name: str) -> bool:
        is_container = isinstance(vars(self).get(name), _CONTAINERS)
        return is_container and name not in self._roles and name not in self._unstored

    def _refuse_weights_made_here(self, output: Any, start: int) -> None:
        """A leaf that one call makes and keeps, and a later call uses, is a weight in disguise."""
        for name in self._roles:
            item = vars(self).get(name)
            first = next(
                _values(_contents(item)[1][:1] if isinstance(item, _CONTAINERS) else item), None
            )
            if first is None or first.op:
                continue
            if birth_of(first) > start:
                self._fresh[name] = first
            elif first is self._fresh.get(name):
                roots = list(_values(output))
                if first in {*roots, *leaves_under(sort(roots))}:
                    raise TypeError(
                        f"forward made the Values in self.{name}, and uses them again, so they "
                        "would never train: make weights in __init__, and keep what is no weight "
                        "as plain numbers"
                    )


def _watched(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def watched(self: Keeper, *args: Any, **options: Any) -> Any:
        if id(self) in (running := _running.get()):  # as in super().forward(x)
            return method(self, *args, **options)
        tokens = _started.set(_started.get() or next(clock)), _running.set((*running, id(self)))
        try:
            return self._run(method, args, options)
        finally:
            _started.reset(tokens[0])
            _running.reset(tokens[1])

    return watched


def _contents(container: Any) -> tuple[int, list[Any]]:
    items = container.values() if isinstance(container, dict) else container
    return len(container), list(islice(items, _FEW))


def _values(item: Any) -> Iterator[Value]:
    return (x for held in holdings(item) for x in held.values)


def _has_modules(item: Any) -> bool:
    parts = _contents(item)[1] if isinstance(item, (*_CONTAINERS, tuple)) else [item]
    return any(isinstance(part, Holder) for part in parts)
