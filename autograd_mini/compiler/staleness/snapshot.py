"""`Snapshot`: everything that a function can reach, as it was. A tape is valid while that holds."""

import random
from types import LazyImportType
from typing import Any

import numpy as np

from .bytecode import USE_DROPOUT
from .dependencies import Dependencies
from .watches import IsTraced, Names, RngState, Slot, Watch


class Snapshot:
    def __init__(self, roots: dict[str, Any], follow_all: bool = False) -> None:
        self.dependencies = found = Dependencies(roots, follow_all)
        shared = [RngState("np.random", np.random), RngState("random", random)]
        self._watches = [*found.constants, *found.variables, *found.gradients, *shared]
        uses_grad = found.reads_grad or "zero_grad" in found.words
        self._built_in = found.constants + (found.gradients if uses_grad else [])
        self._slots = [(x.read, x.saved) for x in self._built_in if isinstance(x, Slot)]
        self._others = [x.holds for x in self._built_in if not isinstance(x, Slot)]

    def holds(self) -> bool:
        """Whether all that a tape has built in is unchanged. Each compiled call asks."""
        for read, saved in self._slots:
            if read() is not saved:
                return False
        for holds in self._others:  # noqa: SIM110 (all() takes twice as long)
            if not holds():
                return False
        return True

    def stale_path(self) -> str:
        """What no longer holds."""
        return next((_path(x) for x in self._built_in if not x.holds()), "something that it reads")

    def side_effect(self) -> str:
        """Words for what a call since then has changed, if anything, with the cure."""
        for watch in self._watches:
            if isinstance(watch, RngState) and not watch.holds():
                return f"it draws from {watch.path}. {USE_DROPOUT}"
            is_import = isinstance(watch, Slot) and type(watch.saved) is LazyImportType
            if not (watch.holds() or is_import):
                return (
                    f"it changes {_path(watch)}, which a tape would not. Return the new value "
                    "instead, and store it after the call. If it only fills a cache, call it once "
                    "before compiling"
                )
        return ""

    def take_out(self, is_traced: IsTraced) -> None:
        """Remove the Values that a trace has left behind, and nothing else."""
        for watch in self._watches:
            if not watch.holds():
                watch.take_out(is_traced)


def _path(watch: Watch) -> str:
    """Where the change is: for a new attribute, with its name."""
    names = watch.changed() if isinstance(watch, Names) else []
    return ".".join([watch.path, *names[:1]])
