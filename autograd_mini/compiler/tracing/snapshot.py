"""`Snapshot`: everything that a function can reach, as it was. A tape is valid while that holds."""

import random
from collections.abc import Callable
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
        uses_grad = reach.reads_grad or "zero_grad" in reach.words
        # A tape reads its Values' numbers afresh, and moves no generator unless it is Dropout's.
        free = (Numbers, Dice) if uses_grad else (Numbers, Dice, Gradients)
        self._built_in = [watch for watch in reach.watches if not isinstance(watch, free)]
        self.holds = _in_bulk(self._built_in)  # whether all that a tape has built in is unchanged

    def stale(self) -> list[Watch]:
        """Why it does not hold."""
        return [watch for watch in self._built_in if not watch.holds()]

    def changes(self) -> list[Watch]:
        """The watches that no longer hold, those on numbers and generators included."""
        return [watch for watch in self._watches if not watch.holds()]

    def restore(self) -> None:
        for watch in self.changes():
            watch.restore()


def _in_bulk(watches: list[Watch]) -> Callable[[], bool]:
    """A quick `all(watch.holds() for watch in watches)`, since it runs at each compiled call."""
    slots = [w for w in watches if isinstance(w, Slot)]
    contents = [w for w in watches if isinstance(w, Contents)]
    others = [w.holds for w in watches if not isinstance(w, Slot | Contents)]
    containers, lengths = [w.container for w in contents], [w.length for w in contents]
    readers, views = [w.read for w in slots], [view for w in contents for view in w.views]
    objects = [w.saved for w in slots] + [item for w in contents for item in w.saved]

    def holds() -> bool:
        return (
            list(map(len, containers)) == lengths
            and all(map(is_, chain(map(call, readers), *views), objects))
            and all(map(call, others))
        )

    return holds


def paths(changes: list[Watch]) -> list[str]:
    """What has changed, with the library's private notes last."""
    found = []
    for watch in changes:
        if isinstance(watch, Attributes):
            found += [f"{watch.path}.{name}" for name in watch.changed_names()]
        else:
            found.append(watch.path)
    return sorted(found, key=lambda path: "._" in path)
