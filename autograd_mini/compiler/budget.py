"""When compiling stops paying."""

import math
import sys
import warnings
from collections.abc import Callable

from .tracing.code import users_line

_FREE_FORMS = 64  # the first tape for each of this many shapes of input
_FREE_TAPES = 8  # others: for another branch, or after something has changed
# Past those, compiling may take the time that tapes have saved, and this share of the eager time.
_SHARE = 0.25


class Budget:
    def __init__(self, name: str) -> None:
        self.name = name
        self.compiled_calls = self.eager_calls = 0
        self.eager_seconds = 0.0  # for one
        self._forms, self._tapes, self._spent, self._last = _FREE_FORMS, _FREE_TAPES, 0.0, 0.0
        self._has_warned = False

    def allows(self, is_new_form: bool) -> bool:
        if self._spent == math.inf:
            return False
        is_free = (is_new_form and self._forms > 0) or self._tapes > 0
        earned = (self.compiled_calls + _SHARE * self.eager_calls) * self.eager_seconds
        return is_free or self._spent + self._last <= earned

    def charge(self, is_new_form: bool, seconds: float) -> None:
        self._last = seconds
        if is_new_form and self._forms > 0:
            self._forms -= 1
        elif self._tapes > 0:
            self._tapes -= 1
        else:
            self._spent += seconds

    def close(self, reason: str) -> None:
        """Compile no more."""
        self._spent = math.inf
        self.warn(lambda: reason)

    def warn(self, reason: Callable[[], str]) -> None:
        """Say, just once, why eager code is running."""
        if not self._has_warned:
            self._has_warned = True
            message = f"{self.name} runs eagerly where it has no tape, because {reason()}"
            warnings.warn_explicit(message, RuntimeWarning, *users_line(sys._getframe()))
