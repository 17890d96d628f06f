"""`jit`: a function of numbers and arrays, compiled."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..engine.arrays import array, floats, objects
from ..engine.graph import numbers_of
from ..engine.observer import observer
from ..engine.reals import Floats, show
from ..engine.value import Value
from .assembler import assemble
from .program import Program
from .tape import NOTHING
from .tracing import trace

_FIRST_ROW = np.zeros(1, np.intp)


class Compiled:
    """What `jit` returns. Printing it shows its tapes."""

    def __init__(self, f: Callable[..., Any]) -> None:
        if not callable(f):
            raise TypeError(f"f must be a function, not {show(f)}")
        self.f = f
        self.__name__ = f"jit({getattr(f, '__name__', type(f).__name__)})"
        self._calls: dict[Any, _Call] = {}

    def __call__(self, *args: Any, **options: Any) -> Any:
        numbers = [_numbers(x) for x in (*args, *options.values())]
        if observer.get() is not None or any(x is None for x in numbers):
            return self.f(*args, **options)
        key = *[x.shape for x in numbers], *options
        if (call := self._calls.get(key)) is None:
            call = self._calls[key] = _Call(self.f, numbers, list(options))
        return call(numbers)

    def __reduce__(self) -> Any:
        return Compiled, (self.f,)  # another process traces it afresh

    def __repr__(self) -> str:
        tapes = [f"for shapes {list(key)}: {call.tape}" for key, call in self._calls.items()]
        return "\n".join([self.__name__, *(tapes or ["not traced yet: call it once"])])


def jit(f: Callable[..., Any]) -> Compiled:
    """Compile `f`, a pure function of numbers and arrays. The result returns floats.

    `f` is traced at the first call with each shape. Numbers that it closes over are fixed then;
    Values, such as a model's weights, are read at each call. Given Values, it runs `f` itself.

    >>> fast = ag.jit(ag.value_and_grad(lambda x: x[0] * x[1] ** 2))
    >>> fast([3, 2])
    (12.0, array([ 4., 12.]))
    """
    return Compiled(f)


def _numbers(argument: Any) -> Any:
    """An argument as floats, or None if it holds Values."""
    is_plain_array = type(argument) is np.ndarray and argument.dtype.kind in "biuf"
    if not is_plain_array and type(argument) is not float:
        argument = objects(argument, "an argument of a compiled function")
        if any(isinstance(x, Value) for x in argument.flat):
            return None
    return np.asarray(argument, float)


class _Call:
    """The tape for one set of shapes."""

    def __init__(self, f: Callable[..., Any], examples: list[Floats], keywords: list[str]) -> None:
        ends = list(accumulate((x.size for x in examples), initial=0))
        pieces = [(slice(*span), x.shape) for span, x in zip(pairwise(ends), examples)]

        def flat(x: Any) -> list[Any]:
            args = [x[span].reshape(shape).copy()[()] for span, shape in pieces]
            split = len(args) - len(keywords)
            outputs: list[Any] = []
            self.rebuild = _flatten(f(*args[:split], **dict(zip(keywords, args[split:]))), outputs)
            return outputs

        found = trace(flat, [_joined(examples)[0]], f)
        program = Program(found)
        self.tape = assemble(program, program.absorb([*found.outputs, found.alarm]))
        self.flat, self.externals, self.width = flat, found.externals, len(found.outputs) + 1
        self.memory = self.tape.new_memory()
        self.run = self.tape.runner(self.memory)

    def __call__(self, numbers: list[Floats]) -> Any:
        if self.externals:
            self.memory[self.tape.externals] = numbers_of(self.externals)
        x, out = _joined(numbers), np.empty((1, self.width))
        if math.isfinite(self.run(x, NOTHING, _FIRST_ROW, out)):
            return self.rebuild(out[0])
        outputs = floats(self.flat(array(x[0])), "the result of f")  # NaNs have one implementation
        return self.rebuild(outputs)


def _joined(numbers: list[Floats]) -> Floats:
    if len(numbers) == 1:
        return numbers[0].ravel()[None]
    return np.concatenate([x.ravel() for x in numbers] or [np.empty(0)])[None]


def _flatten(result: Any, outputs: list[Any]) -> Callable[[Floats], Any]:
    """Append the numbers in `result` to `outputs`, and return a function that builds its like."""
    if isinstance(result, dict):
        named = {key: _flatten(item, outputs) for key, item in result.items()}
        return lambda out: {key: part(out) for key, part in named.items()}
    if isinstance(result, tuple | list):
        parts, make = [_flatten(item, outputs) for item in result], type(result)
        make = getattr(make, "_make", make)
        return lambda out: make([part(out) for part in parts])
    items = objects(result, "the result of f")
    start, shape = len(outputs), items.shape
    outputs += items.flat
    end = len(outputs)
    return (lambda out: out[start:end].reshape(shape)) if shape else (lambda out: out.item(start))
