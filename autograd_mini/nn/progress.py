"""The progress bar of `fit`."""

import sys
import threading
import time
from typing import Any

lazy from tqdm import tqdm

_PATIENCE = 2.0  # seconds before a bar appears unasked


class Progress:
    """A bar over `total` units. If `wanted` is None, it appears once someone has had to wait."""

    def __init__(self, total: int, wanted: bool | None, unit: str = "rows") -> None:
        self.total, self.wanted, self.done, self.note, self.unit = total, wanted, 0, "", unit
        self.in_notebook = "ipykernel" in sys.modules
        is_watched = self.in_notebook or (sys.stderr is not None and sys.stderr.isatty())
        delay = 0.0 if wanted else _PATIENCE if wanted is None and is_watched else float("inf")
        self.due = time.monotonic() + delay
        self.bar: Any = None

    def advance(self, count: int) -> None:
        self.done += count
        if self.bar is None and time.monotonic() >= self.due:
            self.bar = self._open()
        if self.bar is not None:
            self.bar.set_postfix_str(self.note, refresh=False)
            self.bar.update(self.done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.advance(0)
            self.bar.close()

    def _open(self) -> Any:
        class Bar(tqdm):  # type: ignore[type-arg]
            monitor_interval = 0  # no thread of its own

        # tqdm's own lock would fix multiprocessing's start method for the whole program.
        Bar.set_lock(threading.RLock())
        return Bar(
            total=self.total,
            initial=self.done,
            unit=f" {self.unit}",
            unit_scale=self.total >= 1000,
            leave=bool(self.wanted) or self.in_notebook,
            file=sys.stdout if self.in_notebook else sys.stderr,  # a notebook shows stderr in red
        )
