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

from .holdings import entries
from .parts import SMALL, Holder, is_container, is_record, is_users, kind_of, look_up, parts_of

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
        last, size, was_long = self.parts, self.size, self.size > len(self.last)
        self._copy()
        if by_call and self.own is None:
            self.own = dict(islice(parts_of(self.container).items(), size)) if was_long else last
        elif not by_call and self.own is not None:
            is_long = was_long or self.size > len(self.last)
            own = self.own | self._added(size) if is_long else self._merged(self.own, last)
            # A log stays one place, whoever edits it, unless the user puts weights in it.
            is_log = is_container(self.container) and kind_of(self.own_form()) == "numbers"
            if not is_log or any(x.kind in ("weight", "module") for x in entries(own)):
                self.own = own

    def own_form(self) -> Any:
        """The own parts of a container, as a dict or a list."""
        own = self.own or {}
        return own if isinstance(self.container, dict) else list(own.values())

    def _added(self, size: int) -> dict[Any, Any]:
        """What a long container has gained at its end, since it had that size."""
        keys = self.container if isinstance(self.container, dict) else range(self.size)
        new = list(islice(reversed(keys), max(self.size - size, 0)))[::-1]
        return {key: look_up(self.container, (key,)) for key in new}

    def _merged(self, own: dict[Any, Any], last: dict[Any, Any]) -> dict[Any, Any]:
        """The own parts, now that the user has changed the parts from `last`."""
        is_list = isinstance(self.container, list | deque)
        place = {id(x): i for i, x in last.items() if is_list and type(x) not in (int, bool)}
        has_moved = any(place.get(id(x), i) != i for i, x in self.parts.items())
        merged = {}
        for key, x in self.parts.items():
            # What calls write to stays theirs, as when a layer is run by hand. But an assignment
            # to a module's attribute counts.
            is_calls = key in last and last[key] is not own.get(key, ...) and not has_moved
            is_assigned = isinstance(self.container, Holder) and kind_of(x) != "computed"
            is_same = last.get(key, ...) is x or (is_calls and not is_assigned)
            was = key if is_same else place.get(id(x), ...)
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

    def written(self) -> dict[int, Watch]:
        """The same, by the container's id."""
        return {id(watch.container): watch for watch in self.update()}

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
