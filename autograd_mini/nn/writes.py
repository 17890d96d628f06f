"""Telling what calls wrote in a module from its own parts, which `__init__` or the user put there.

Each container is compared with a copy as a call starts, and again as it ends. A change that shows
at the start came from outside.
"""

from collections import deque
from collections.abc import Callable, Collection
from contextvars import ContextVar
from itertools import islice
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from .parts import SMALL, Holder, is_record, is_users, kind_of, parts_of

_MOST_ITEMS = 2000  # that are compared, in one module


class Call(NamedTuple):
    """What the calls that are under way share."""

    start: int  # of the outermost, on the engine's clock
    rng_states: dict[str, Any]  # see `reseed_clone`
    training: bool  # the mode of the innermost
    watched: Collection[Writes]  # of their modules, and of all that those hold


current: ContextVar[Call | None] = ContextVar("current", default=None)


class Watch:
    """One container, or one object's attributes. Of a long container, only the length is kept."""

    def __init__(self, container: Any, own: dict[Any, Any] | None = None) -> None:
        self.container = container
        self.own = own  # its own parts, once a call has changed it
        self.new_leaves: dict[Any, Any] = {}  # for `refuse_made_by_calls`
        self.items: Callable[[], Collection[Any]] = lambda: parts_of(container).values()
        if isinstance(container, list | tuple | deque):  # quicker, where there is no need to copy
            self.items = lambda: container
        elif isinstance(container, dict) or hasattr(container, "__dict__"):
            self.items = (container if isinstance(container, dict) else vars(container)).values
        self._copy()

    def _copy(self) -> None:
        self.size = len(items := self.items())
        is_small = self.size <= SMALL or isinstance(self.container, Holder)
        self.last = list(items) if is_small else []
        self.parts = dict(parts_of(self.container)) if is_small else {}

    def note_change(self, by_call: bool) -> None:
        if by_call == (self.own is None):  # a call's first change, or the user's after it
            now = parts_of(self.container)
            last = self.parts if self.last else dict(islice(now.items(), self.size))
            self.own = last if self.own is None else _merged(self.own, last, now)
        self._copy()


def _merged(own: dict[Any, Any], last: dict[Any, Any], now: Any) -> dict[Any, Any]:
    """The own parts, after the user has changed `last` to `now`. A list's items may have moved."""
    place = {id(x): key for key, x in last.items() if kind_of(x) != "numbers"}
    merged = {}
    for key, x in now.items():
        was = key if last.get(key, ...) is x else place.get(id(x), ...)
        if was is ... or was in own:
            merged[key] = own.get(was, x)
    return merged


class Writes:
    """The watches on a module and on what it holds, down to the modules, its `children`."""

    def __init__(self) -> None:
        self.watches: dict[int, Watch] = {}  # by the container's id; none before the first call
        self.children: list[Any] | None = None  # until they have been looked for

    def update(self) -> list[Watch]:
        """Bring the watches up to date, and return those whose containers calls have changed."""
        written = []
        for watch in self.watches.values():
            if len(items := watch.items()) != watch.size or not all(map(is_, items, watch.last)):
                by_call = (running := current.get()) is not None and self in running.watched
                watch.note_change(by_call)
                self.children = self.children if by_call else None
            if watch.own is not None:
                written.append(watch)
        return written

    def own_parts(self) -> dict[int, Any]:
        """Those of each container that calls have changed, by its id."""
        return {id(watch.container): watch.own for watch in self.update()}

    def start(self, module: Holder) -> list[Any]:
        """Get ready for a call, and return the children."""
        self.update()
        if self.children is None:
            self.children = self._find(module)
        return self.children

    def _find(self, module: Holder) -> list[Any]:
        """Watch the own containers, outermost first."""
        watches: dict[int, Watch] = {}
        children, queue, room = [], [module], _MOST_ITEMS
        for item in (item for item in queue if id(item) not in watches):
            watch = watches[id(item)] = self.watches.get(id(item)) or Watch(item)
            room -= len(watch.last)
            parts = (watch.parts if watch.own is None else watch.own).values()
            children += [part for part in parts if isinstance(part, Holder)]
            queue += filter(_can_hold, parts) if room > 0 else []
        self.watches = watches
        return children


def _can_hold(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item.dtype == object and kind_of(item) is None
    if isinstance(item, dict | frozendict | list | tuple | deque):
        return True
    return not isinstance(item, Holder) and (is_record(item) or is_users(item))
