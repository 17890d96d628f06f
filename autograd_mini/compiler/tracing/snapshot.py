"""`Snapshot`: everything that a function can reach, as it was. A tape is valid while that holds."""

import random
from itertools import chain
from operator import call, is_
from typing import Any

import numpy as np

from .reach import Reach
from .watches import Attributes, Contents, Dice, Gradients, Numbers, Slot, Watch


class Snapshot:
    def __init__(self, roots: dict[str, Any]) -> None:
        self.reach = reach = Reach(roots)
        self._watches = [*reach.watches, Dice("np.random", np.random), Dice("random", random)]
        # A tape reads its Values' numbers afresh, and moves no generator unless it is Dropout's.
        free = (Numbers, Dice) if reach.reads_grad else (Numbers, Dice, Gradients)
        slots = [watch for watch in reach.watches if isinstance(watch, Slot)]
        containers = [watch for watch in reach.watches if isinstance(watch, Contents)]
        self._readers = [slot.read for slot in slots]
        self._views = [view for watch in containers for view in watch.views]
        self._objects = [*(slot.saved for slot in slots), *chain(*(c.saved for c in containers))]
        self._built_in = [watch for watch in reach.watches if not isinstance(watch, free)]
        self._tests = [w.holds for w in self._built_in if not isinstance(w, Slot | Contents)]

    def holds(self) -> bool:
        """Whether all that a tape has built in is unchanged. It runs at each call, so in bulk."""
        now = chain(map(call, self._readers), *self._views)
        return all(map(is_, now, self._objects)) and all(map(call, self._tests))

    def stale(self) -> list[Watch]:
        """Why it does not hold."""
        return [watch for watch in self._built_in if not watch.holds()]

    def changes(self) -> list[Watch]:
        """The watches that no longer hold, those on numbers and generators included."""
        return [watch for watch in self._watches if not watch.holds()]

    def restore(self) -> None:
        for watch in self.changes():
            watch.restore()


def paths(changes: list[Watch]) -> list[str]:
    """What has changed, with the library's private notes last."""
    found = []
    for watch in changes:
        if isinstance(watch, Attributes):
            found += [f"{watch.path}.{name}" for name in watch.changed_names()]
        else:
            found.append(watch.path)
    return sorted(found, key=lambda path: "._" in path)
