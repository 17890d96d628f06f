"""`jit`: a function of numbers and arrays, compiled."""

from __future__ import annotations  # so that np.random loads only when it is used

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..engine.derivatives.nests import NUMBER, Block, Branch, builder
from ..engine.guards import variables
from ..engine.observer import observer
from ..engine.reals import Floats, show
from ..engine.slots import numbers_of
from .budget import Budget
from .family import Family, Forms, Variant
from .machine import NOTHING
from .records import EVALUATE, ROW
from .tracing.forms import (
    EXACT_BELOW,
    as_floats,
    as_given,
    integers_in,
    joined,
    numbers_in,
    statics,
    take_apart,
)
from .tracing.reach import Reach
from .tracing.recording import Example, Recording
from .tracing.trace import NO_RESULT, Function
from .tracing.tracer import TraceError

_FIRST_ROW = np.zeros(1, np.intp)
_MOST_FORMS = 256  # the oldest are dropped, and with them the arguments that they keep alive
_MISSED, _NOT_FINITE = object(), object()  # eager code takes both, so NaNs have one implementation
_FLOAT = np.dtype(float)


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
        if observer.get() is not None or variables.get():  # inside jit or grad, which need a graph
            return self.f(*args, **options)
        if len(args) == 1 and not options:  # a shortcut for the call that a sampler makes
            if type(x := args[0]) is np.ndarray and x.dtype is _FLOAT:
                if call := self._calls.get(((x.shape, None, np.float64),)):  # equal to its Block
                    return call.run(x.ravel())
            elif type(x) is float and (call := self._calls.get((NUMBER,))):
                return call.run(np.array(args))
        pieces: list[Any] = []
        forms = tuple([take_apart(x, pieces, True) for x in (*args, *options.values())])
        x = joined(pieces)
        if x.dtype.hasobject:
            return self.f(*args, **options)
        if (call := self._calls.get(key := (*forms, *options))) is None:
            if len(self._calls) == _MOST_FORMS:
                del self._calls[next(iter(self._calls))]
            call = self._calls[key] = _Call(self.f, forms, tuple(options), self._budget)
        return call.run(x)

    def __reduce__(self) -> Any:
        return Compiled, (self.f,)  # another process traces it afresh

    def __repr__(self) -> str:
        calls = self._calls.items()
        tapes = [f"for shapes {list(k)}: {t}" for k, c in calls for t in c.family.machine.tapes]
        return "\n".join([self.__name__, *(tapes or ["not traced yet: call it once"])])


class _Call:
    """The function, on arguments of one form."""

    def __init__(
        self, f: Callable[..., Any], forms: Forms, keywords: tuple[str, ...], budget: Budget
    ) -> None:
        split = len(forms) - len(keywords)
        by_position = Branch(tuple, range(split), forms[:split])
        self.form = Branch(tuple, range(2), (by_position, Branch(dict, keywords, forms[split:])))
        self.f: Callable[[Any], Any] = lambda arguments: f(*arguments[0], **arguments[1])
        roots = {getattr(f, "__name__", "f"): f, "arguments": tuple(statics(self.form))}
        self.family = Family(Function(self.f, roots), budget)
        self.uses_integers = True  # until a trace shows otherwise
        self.results: list[Callable[[Floats], Any]] = []  # a builder for each tape
        self.draws: dict[np.random.Generator, int] = {}
        self.width = 0
        self.lock = threading.RLock()

    def run(self, x: Floats) -> Any:
        with self.lock:  # no thread may run a machine that another is adding to
            result = self._in_kernel(x) if self.family.refresh() else _MISSED
            if result is _MISSED:
                variant = self.family.add([Example(self.form, x)], partial(self._check, x))
                if variant is not None:
                    self._adopt(variant)
                    result = self._in_kernel(x)
        return self._eagerly(x) if result is _MISSED or result is _NOT_FINITE else result

    def _adopt(self, variant: Variant) -> None:
        machine, row = self.family.machine, np.zeros(1, ROW)
        self.results[variant.number :] = [builder(variant.result, as_floats)]
        self.width, self.draws = max(len(tape.outputs) for tape in machine.tapes), variant.draws
        row["tape"] = variant.number
        machine.set(table=row, n_table=1, rows=_FIRST_ROW, n_rows=1, mode=EVALUATE, batch=1)

    def _in_kernel(self, x: Floats) -> Any:
        machine, out = self.family.machine, np.empty(self.width)
        if machine.externals:
            machine.read_externals()
        tape = self._run_with_noise(x, out) if self.draws else machine.run(x, NOTHING, out)
        if tape >= 0:
            self.family.budget.compiled_calls += 1
            return self.results[int(tape)](out)
        return _MISSED if tape < 0 else _NOT_FINITE

    def _run_with_noise(self, x: Floats, out: Floats) -> float:
        """Without a result, the generators go back, for the next attempt to draw the same."""
        states = [generator.bit_generator.state for generator in self.draws]
        noise = np.concatenate([generator.random(n) for generator, n in self.draws.items()])
        tape = self.family.machine.run(x, noise, out)
        for generator, state in () if tape >= 0 else zip(self.draws, states):
            generator.bit_generator.state = state
        return tape

    def _widened(self, block: Block, part: Floats) -> Any:
        """As a tape has it, in float64. An integer stays one if it is alone, or may be an index."""
        kind = {"b": np.bool_, "f": np.float64}.get(np.dtype(block.type).kind)
        kind = kind or (int if not block.shape else np.int64 if self.uses_integers else np.float64)
        return as_given(block._replace(type=kind), part)

    @cached_property
    def _tests_types(self) -> bool:
        return Reach(self.family.function.roots).tests_types

    def _plainly(self, x: Floats, make: Callable[[Block, Floats], Any]) -> Any:
        with np.errstate(all="ignore"):
            return self.f(builder(self.form, make)(x))

    def _check(self, x: Floats, recording: Recording | None) -> Any:
        if recording is not None:
            self.uses_integers = recording.tracer.uses_integers
        try:
            return self._plainly(x, self._widened)
        except (AttributeError, TypeError):  # it may want Values, as x.tanh() does
            if recording is None or recording.tracer.expects_plain:
                raise
            return NO_RESULT

    def _eagerly(self, x: Floats) -> Any:
        if any(np.any(abs(part) >= EXACT_BELOW) for part in integers_in(self.form, x)):
            raise TraceError(
                "a compiled function takes its arguments as floats, which round an integer beyond "
                "2**53: reduce it beforehand, or do not compile this function"
            )
        self.family.budget.eager_calls += 1
        try:
            make = as_given if self._tests_types else self._widened
            form, numbers = numbers_in(self._plainly(x, make))
        except (AttributeError, TypeError):
            recording = Recording(self.f, [Example(self.form, x)])
            form, numbers = recording.result, np.array(numbers_of(recording.outputs))
            for generator, count in recording.draws.items():
                generator.random(count)
        return builder(form, as_floats)(numbers)
