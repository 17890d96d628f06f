"""`table[i]` is a view of the table. With a traced `i` it is a copy, so a write to it is lost."""

import sys
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .code import Line, users_line
from .watches import Elements


class Rows:
    def __init__(self) -> None:
        self._rows: dict[int, tuple[Elements, Line, Any]] = {}

    def add(self, table: NDArray[Any], row: NDArray[Any]) -> None:
        def release(_: Any) -> None:  # the table is gone, as in np.eye(n)[i], so a copy will do
            if watch.holds():
                self.discard(row)

        while isinstance(table.base, np.ndarray):
            table = table.base
        watch = Elements("", row)
        self._rows[id(row)] = watch, users_line(sys._getframe()), weakref.ref(table, release)

    def discard(self, row: Any) -> None:
        self._rows.pop(id(row), None)

    def written(self) -> Line | None:
        """The line that took a row which has since been written to, if there is one."""
        return next((line for watch, line, _ in [*self._rows.values()] if not watch.holds()), None)
