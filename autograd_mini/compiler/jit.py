"""`jit`: a function of numbers and arrays, compiled."""

from __future__ import annotations  # so that np.random loads only when it is used

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..engine.observer import observer
from ..engine.reals import Floats, show
from ..engine.slots import data_of, numbers_of
from .budget import Budget
from .family import Family, Variant
from .machine import NOTHING
from .records import ROW
from .tracing.forms import (
    Block,
    Form,
    Parts,
    as_floats,
    builder,
    joined,
    numbers_in,
    statics,
    take_apart,
)
from .tracing.recording import Example, Recording
from .tracing.trace import NO_RESULT, Function

_FIRST_ROW = np.zeros(1, np.intp)
_MOST_FORMS = 256  # the oldest are dropped, and with them the arguments that they keep alive
_MISSED = object()


def jit(f: Callable[..., Any]) -> Compiled:
    """Compile `f`, a function of numbers, arrays and nests of them. The result returns floats.

    It gives the eager result or raises TraceError: `f` is traced again for new shapes, for a new
    way through its `if`s, and whenever something that it reads has changed. Given Values, it runs
    `f` itself.

    >>> fast = ag.jit(ag.value_and_grad(lambda x: x[0] * x[1] ** 2))
    >>> fast([3, 2])
    (12.0, array([ 4., 12.]))
    """
    return Compiled(f)


class Compiled:
    """What `jit` returns. Printing it shows its tapes."""

    _unwatched = ("_calls", "_budget")

    def __init__(self, f: Callable[..., Any]) -> None:
        if not callable(f):
            raise TypeError(f"f must be a function, not {show(f)}")
        self.f = f
        self.__name__ = f"jit({getattr(f, '__name__', type(f).__name__)})"
        self._calls: dict[tuple[Any, ...], _Call] = {}
        self._budget = Budget(self.__name__)

    def __call__(self, *args: Any, **options: Any) -> Any:
        if observer.get() is not None:
            return self.f(*args, **options)
        pieces: list[Any] = []
        forms = [take_apart(x, pieces, True) for x in (*args, *options.values())]
        x = joined(pieces)
        if x.dtype.hasobject:
            return self.f(*args, **options)
        if (call := self._calls.get(key := (*forms, *options))) is None:
            if len(self._calls) == _MOST_FORMS:
                del self._calls[next(iter(self._calls))]
            call = self._calls[key] = _Call(self.f, forms, tuple(options), self._budget)
        return call(x)

    def __reduce__(self) -> Any:
        return Compiled, (self.f,)  # another process traces it afresh

    def __repr__(self) -> str:
        calls = self._calls.items()
        tapes = [f"for shapes {list(k)}: {t}" for k, c in calls for t in c.family.machine.tapes]
        return "\n".join([self.__name__, *(tapes or ["not traced yet: call it once"])])


class _Call:
    """The function, on arguments of one form."""

    def __init__(
        self, f: Callable[..., Any], forms: list[Form], keywords: tuple[str, ...], budget: Budget
    ) -> None:
        split = len(forms) - len(keywords)
        by_position = Parts(tuple, None, tuple(forms[:split]))
        self.form = Parts(tuple, None, (by_position, Parts(dict, keywords, tuple(forms[split:]))))
        self.f: Callable[[Any], Any] = lambda arguments: f(*arguments[0], **arguments[1])
        roots = {getattr(f, "__name__", "f"): f, "arguments": statics(self.form)}
        self.family = Family(Function(self.f, roots), budget)
        self.uses_integers = True  # until a trace shows otherwise
        self.row = np.zeros(1, ROW)
        self.results: list[Callable[[Floats], Any]] = []  # a builder for each tape
        self.draws: dict[np.random.Generator, int] = {}
        self.width = 0

    def __call__(self, x: Floats) -> Any:
        self.family.budget.calls += 1
        if self.family.refresh() and (result := self._run(x)) is not _MISSED:
            return result
        variant = self.family.add([Example(self.form, x)], partial(self._check, x))
        if variant is not None:
            self._adopt(variant)
            if (result := self._run(x)) is not _MISSED:
                return result
        return self._eagerly(x)

    def _adopt(self, variant: Variant) -> None:
        machine = self.family.machine
        self.results[variant.number :] = [builder(variant.result, as_floats)]
        self.width, self.draws = max(len(tape.outputs) for tape in machine.tapes), variant.draws
        self.row["tape"] = variant.number
        machine.job["batch"] = 1

    def _run(self, x: Floats) -> Any:
        machine, out, noise = self.family.machine, np.empty((1, self.width)), NOTHING
        externals = np.array(data_of(machine.externals)) if machine.externals else NOTHING
        if self.draws:
            states = [generator.bit_generator.state for generator in self.draws]
            noise = np.concatenate([generator.random(n) for generator, n in self.draws.items()])
        total = machine.run(
            self.row, NOTHING, NOTHING, NOTHING, externals, x, NOTHING, noise, _FIRST_ROW, out
        )
        if total == 0 and machine.done:
            return self.results[machine.loaded](out[0])
        for generator, state in zip(self.draws, states if self.draws else ()):
            generator.bit_generator.state = state
        return _MISSED if total == 0 else self._eagerly(x)  # NaNs have one implementation

    def _plainly(self, x: Floats) -> Any:
        def make(block: Block, part: Floats) -> Any:
            if block.kind == "i" and not block.shape:
                return int(part.item())
            dtype = {"b": "?", "i": "i8" if self.uses_integers else "f8", "f": "f8"}[block.kind]
            return part.astype(dtype).reshape(block.shape)[()]

        with np.errstate(all="ignore"):
            return self.f(builder(self.form, make)(x))

    def _check(self, x: Floats, recording: Recording | None) -> Any:
        if recording is None:
            return self._plainly(x)
        self.uses_integers = recording.tracer.uses_integers
        try:
            return self._plainly(x)
        except (AttributeError, TypeError):  # it wants Values, as x.tanh() does
            return NO_RESULT

    def _eagerly(self, x: Floats) -> Any:
        try:
            form, numbers = numbers_in(self._plainly(x))
        except (AttributeError, TypeError):
            recording = Recording(self.f, [Example(self.form, x)])
            form, numbers = recording.result, np.array(numbers_of(recording.outputs))
            for generator, count in recording.draws.items():
                generator.random(count)
        return builder(form, as_floats)(numbers)
