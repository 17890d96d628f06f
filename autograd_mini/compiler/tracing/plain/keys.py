"""Traced numbers as keys. A Value hashes by identity, so `label in {1, 2}` would never hold."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ....engine.observer import observer
from ....engine.slots import birth_of
from ....engine.value import Value
from ..code import is_library
from ..reach import Reach
from .standins import forgetting

_recordings: list[Reach] = []  # those that need `_hash` just now, on any thread
_lock = threading.Lock()


@contextmanager
def hashing_numbers(reach: Reach) -> Iterator[None]:
    with _lock:
        _recordings.append(reach)
        Value.__hash__ = _hash  # type: ignore[method-assign]
    try:
        with forgetting(reach.caches):
            yield
    finally:
        with _lock:
            _recordings.remove(reach)
            if not _recordings:
                del Value.__hash__  # object's own is much faster


def _hash(self: Value) -> int:
    """In the user's code, a traced Value stands for its number, under a guard."""
    is_users = not is_library(sys._getframe(1).f_globals.get("__name__"))
    tracer = observer.get() if is_users else None
    if tracer and birth_of(self) > tracer.start:
        return hash(tracer.fix(self))
    return object.__hash__(self)
