"""`Snapshot`: everything that a function can reach, as it was. A tape is valid while that holds."""

import random
import threading
from collections.abc import Callable
from functools import cached_property
from operator import call
from typing import Any

import numpy as np

from .reach import Reach
from .watches import Attributes, Contents, Dice, Elements, Gradients, Numbers, Slot, Watch

_MOST_WRITTEN = 300  # watches. Each takes as long to write out as a hundred calls gain.
_FEW = 16  # items in a container
swapping = threading.RLock()  # no snapshot may take another thread's stand-ins for the real thing


class Snapshot:
    def __init__(self, roots: dict[str, Any]) -> None:
        with swapping:
            self.reach = reach = Reach(roots)
        self._watches = [*reach.watches, Dice("np.random", np.random), Dice("random", random)]
        uses_grad = reach.reads_grad or "zero_grad" in reach.words
        # A tape reads its Values' numbers afresh, and moves no generator unless it is Dropout's.
        free = (Numbers, Dice) if uses_grad else (Numbers, Dice, Gradients)
        self._built_in = [watch for watch in reach.watches if not isinstance(watch, free)]

    @cached_property
    def holds(self) -> Callable[[], bool]:
        """Whether all that a tape has built in is unchanged.

        Each compiled call asks. One long condition is thrice as quick as a call for each watch.
        """
        names: dict[str, Any] = {}

        def name(item: Any) -> str:
            names[key := f"x{len(names)}"] = item
            return key

        tests = [test for x in self._built_in[:_MOST_WRITTEN] for test in _written_out(x, name)]
        if rest := [watch.holds for watch in self._built_in[_MOST_WRITTEN:]]:
            tests.append(f"all(map({name(call)}, {name(rest)}))")
        return eval(f"lambda: {' and '.join(tests) or True}", names)  # type: ignore[no-any-return]

    def stale(self) -> list[Watch]:
        """Why it does not hold. Nothing, if that was only for another thread's stand-ins."""
        with swapping:
            return [watch for watch in self._built_in if not watch.holds()]

    def changes(self) -> list[Watch]:
        """The watches that no longer hold, those on numbers and generators included."""
        with swapping:
            return [watch for watch in self._watches if not watch.holds()]

    def restore(self) -> None:
        try:
            for watch in self.changes():
                watch.restore()
        except KeyboardInterrupt:  # a container may have been emptied, and not yet refilled
            self.restore()
            raise


def _written_out(watch: Watch, name: Callable[[Any], str]) -> list[str]:
    """`watch.holds()` as Python conditions, in which `name(item)` stands for `item`."""
    if isinstance(watch, Slot):
        return [f"{name(watch.read)}() is {name(watch.saved)}"]
    if isinstance(watch, Elements) and watch.memory is not None:
        same_shape = f"{name(watch.array)}.shape == {watch.shape}"
        return [f"{name(watch.saved)} == {name(watch.memory)}", same_shape]
    if isinstance(watch, Contents) and watch.length <= _FEW:
        now = name(watch.container)
        if type(watch.container) is list or not watch.length:
            items = (f"{now}[{i}] is {name(item)}" for i, item in enumerate(watch.saved))
            return [f"len({now}) == {watch.length}", *items]
        if isinstance(watch, Attributes):
            items = (f"{now}[{name(key)}] is {name(item)}" for key, item in watch.copy.items())
            return [f"[*{now}] == {name(list(watch.copy))}", *items]
    return [f"{name(watch.holds)}()"]


def paths(changes: list[Watch]) -> list[str]:
    """What has changed, with the library's private notes last."""
    found = []
    for watch in changes:
        if isinstance(watch, Attributes):
            found += [f"{watch.path}.{name}" for name in watch.changed_names()]
        else:
            found.append(watch.path)
    return sorted(found, key=lambda path: "._" in path)
