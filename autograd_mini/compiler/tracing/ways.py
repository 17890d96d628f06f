"""`Recorder`: recording a function in the plainest way that works, and with what its code needs."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from typing import Any, NamedTuple

import numpy as np

from ...engine.derivatives.nests import builder
from ...engine.observer import observer
from ...engine.value import Value
from .code import Line
from .forms import as_given
from .paths import Paths
from .plain.keys import hashing_numbers
from .plain.standins import standing_in
from .recording import Example, Recording
from .snapshot import Snapshot, swapping
from .tracer import TraceError

_ENTROPY = {"random", "default_rng", "Random", "RandomState", "SeedSequence", "secrets", "urandom"}


class _Way(NamedTuple):
    stand_ins: bool = False  # for math, int, float and float arrays
    as_ints: bool = False  # np.argmax and its like give ints, at the price of a tape for each


class Recorder:
    def __init__(
        self,
        f: Callable[..., Any],
        examples: Sequence[Example],
        weights: Sequence[Value],
        before: Snapshot,
    ) -> None:
        self.f, self.examples, self.weights, self.before = f, examples, weights, before
        self._way, self._paths = _Way(), Paths()

    def first(self) -> Recording:
        """Stand-ins come in only if f fails without them, or needs a tape for each index."""
        last_resort = _Way()
        try:
            recording = self.again()
            if not recording.tracer.wants_stand_ins:
                return recording
        except TraceError:
            raise
        except Exception:
            last_resort = _Way(stand_ins=True, as_ints=True)
        with suppress(Exception):
            return self._start_over(_Way(stand_ins=True))
        return self._start_over(last_resort)

    def _start_over(self, way: _Way) -> Recording:
        self.before.restore()
        self._way = way
        return self.again()

    def again(self) -> Recording:
        return Recording(self._call, self.examples, self.weights, self._way.as_ints)

    def _call(self, *arguments: Any) -> Any:
        reach = self.before.reach
        # The lock is not on the stack, where a KeyboardInterrupt could leave it held.
        with swapping if self._way.stand_ins else nullcontext(), ExitStack() as stack:
            if self._way.stand_ins:
                stack.enter_context(standing_in(reach))
            if reach.uses_keys:
                stack.enter_context(hashing_numbers(reach))
            if not _ENTROPY.isdisjoint(reach.words):
                stack.enter_context(observer.get().refusing_entropy())
            if reach.tests_types:
                stack.enter_context(self._paths.following())
            return self.f(*arguments)

    def fork(self) -> Line | None:
        """Where a test of a type goes another way on the arguments as they came, if one does."""
        if not self._paths:
            return None
        arguments = [builder(form, as_given)(numbers) for form, numbers in self.examples]
        plain = Paths()
        try:
            with np.errstate(all="ignore"), suppress(Exception), plain.following():
                self.f(*arguments)
        finally:
            self.before.restore()
        return self._paths.fork(plain)
