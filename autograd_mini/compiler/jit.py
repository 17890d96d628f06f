"""`jit`: a function of numbers and arrays, compiled."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from ..engine.derivatives.nests import NUMBER, flatten_values
from ..engine.guards import variables
from ..engine.observer import observer
from ..engine.reals import show
from ..engine.value import clock
from .budget import Budget
from .layouts import (
    CYCLE,
    FLOAT,
    Layouts,
    NotNumbersError,
    joined,
    take_apart,
    without_values,
)
from .specialization import Specialization

_MANY_LAYOUTS, _MOST_LAYOUTS = 32, 256  # the oldest go, with the arguments that they keep alive
_NEW_LAYOUTS = "its arguments keep coming in new shapes, or as new objects. Pad or reuse them"


def jit(f: Callable[..., Any], *, strict: bool = False) -> Compiled:
    """Compile a function just in time: trace it once, and replay the trace as machine code.

    A compiled call has the result and the effects of `f`'s own, to rounding. Values in the result
    come back as their numbers. Whatever cannot be compiled runs eagerly, with one RuntimeWarning.

    Parameters
    ----------
    f : callable
        A function of numbers, arrays and nests of them. It is traced again for new shapes, for a
        new path through its `if`s, and whenever something else that it reads has changed.
    strict : bool, default False
        Raise `TraceError` in place of that warning.

    Returns
    -------
    callable
        The compiled function. Printing it shows its tapes.

    Examples
    --------
    >>> fast = ag.jit(ag.value_and_grad(lambda x: x[0] * x[1] ** 2))
    >>> fast([3, 2])
    (12.0, array([ 4., 12.]))
    """
    return Compiled(f, strict)


class Compiled:
    """What `jit` returns."""

    _unwatched = ("_specializations", "_budget", "_returns_values")
    _unstored = _unwatched  # by a model that holds this

    def __init__(self, f: Callable[..., Any], strict: bool = False) -> None:
        if not callable(f):
            raise TypeError(f"f must be a function, not {show(f)}")
        if not isinstance(strict, bool):
            raise TypeError(f"strict must be True or False, not {show(strict)}")
        self.f = f
        self.__name__ = f"jit({getattr(f, '__name__', type(f).__name__)})"
        self._specializations: dict[tuple[Any, ...], Specialization] = {}
        self._budget = Budget(self.__name__, strict)
        self._returns_values: bool | None = None  # until a call has shown

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        if observer.get() is not None or variables.get():  # inside jit or grad, which need a graph
            return self.f(*args, **options)
        started = perf_counter()
        if self._budget.balance < 0:
            return self._eagerly(args, options, started)
        if len(args) == 1 and not options:  # a shortcut for the call that a sampler makes
            if type(x := args[0]) is np.ndarray and x.dtype is FLOAT:
                if found := self._specializations.get(((x.shape, None, FLOAT),)):  # its Block
                    return found.call(x.ravel(), args, options, started)
            elif type(x) is float and (found := self._specializations.get((NUMBER,))):
                return found.call(np.array(args), args, options, started)
        pieces: list[Any] = []
        try:
            layouts = tuple([take_apart(x, pieces, True) for x in (*args, *options.values())])
        except (NotNumbersError, RecursionError) as error:
            self._budget.report(CYCLE if isinstance(error, RecursionError) else str(error))
            return self._eagerly(args, options, started)
        if (x := joined(pieces)).dtype.hasobject:  # Values, whose graph the caller wants
            return self.f(*args, **options)
        arrays = [id(piece) for piece in pieces if type(piece) is not float]
        if len(arrays) > len(set(arrays)):
            self._budget.cause = "one array is passed twice. Pass a copy"
            return self._eagerly(args, options, started)
        if (found := self._specializations.get(key := (*layouts, *options))) is None:
            found = self._specialize(key, layouts, tuple(options))
        return found.call(x, args, options, started)

    def _specialize(self, key: Any, layouts: Layouts, keywords: tuple[str, ...]) -> Specialization:
        known = self._specializations
        if len(known) >= _MANY_LAYOUTS:
            self._budget.cause = _NEW_LAYOUTS
        for old in list(known)[: 1 - _MOST_LAYOUTS]:
            known.pop(old, None)
        return known.setdefault(
            key, Specialization(self.f, layouts, keywords, self._budget, self._eagerly)
        )

    def _eagerly(self, args: Any, options: Any, started: float) -> Any:
        """The eager result. The time since `started` has gone on looking for a tape."""
        called = perf_counter()
        self._budget.balance -= called - started
        born, result = next(clock), self.f(*args, **options)
        self._budget.note_eager_call(perf_counter() - called)
        if next(clock) == born + 1 and self._returns_values is False:  # a search would be slow
            return result
        numbers = without_values(result)
        self._returns_values = self._returns_values or numbers is not result
        is_graph_wanted = numbers is not result and flatten_values((args, options), "x")[0]
        return result if is_graph_wanted else numbers

    def __reduce__(self) -> Any:
        return Compiled, (self.f, self._budget.strict)  # another process traces it afresh

    def __repr__(self) -> str:
        tapes = [
            f"for shapes {list(key)}: {tape}"
            for key, found in self._specializations.items()
            for tape in found.cache.machine.tapes
        ]
        refusal = self._budget.refusal and f"runs eagerly, because {self._budget.refusal}"
        return "\n".join([self.__name__, *(tapes or [refusal or "not traced yet: call it once"])])
