"""Recording a function's graph, and refusing one whose graph could go stale."""

import gc
import inspect
import math
import operator
import pickle
import random
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ..engine import ops
from ..engine.arrays import array
from ..engine.graph import numbers_of, topological_order
from ..engine.observer import observer
from ..engine.value import Value

_LIBRARIES = Path(__file__).parents[1], Path(np.__file__).parent
_REMEDY = (
    "Choose with ag.where or ag.maximum, cut a gradient with .detach(), give class indices to "
    "nn.cross_entropy, or do not compile this function"
)


class TraceError(TypeError):
    """The function does something that a fixed tape could not repeat."""


class _Tracer:
    """The engine's observer during one call."""

    def __init__(self) -> None:
        self.conditions: list[Value] = []
        self.refusal: TraceError | None = None

    def escape(self, what: str) -> NoReturn:
        frames = traceback.extract_stack()
        frame = next(
            f for f in frames[::-1] if set(_LIBRARIES).isdisjoint(Path(f.filename).parents)
        )
        self.refusal = TraceError(
            f"cannot compile {what}: the tape would keep this call's answer for every other.\n"
            f'  File "{frame.filename}", line {frame.lineno}\n    {frame.line}\n{_REMEDY}'
        )
        raise self.refusal

    def detach(self, value: Value) -> Any:
        return ops.stop(value)


def holds(condition: Any) -> bool:
    """`bool(condition)`, for a check that raises when it fails. A tape checks it on every call."""
    tracer = observer.get()
    if tracer is None or not isinstance(condition, Value):
        return bool(condition)
    tracer.conditions.append(condition)
    return numbers_of([condition]) != [0]


@dataclass
class Trace:
    """One call of a function, as a graph."""

    inputs: list[list[Value]]  # flat, for each argument
    outputs: list[Any]
    alarm: Any  # NaN if a condition given to `holds` fails, else 0
    externals: list[Value]  # made before the call, and to be read afresh at each
    signature: tuple[Any, ...]  # equal for two traces that compute the same


def trace(f: Callable[..., list[Any]], examples: Sequence[Any], origin: Any) -> Trace:
    """Record `f`, which returns a flat list. `origin` is the user's function, for messages."""
    first = _record(f, examples)
    dice = _random_states(f)
    second = _record(f, examples)
    orders = [topological_order(*_roots(found)) for found in (first, second)]
    shared = set(orders[0]).intersection(orders[1])
    for found, order in zip((first, second), orders):
        if any(node.op for node in shared):
            order = topological_order(*_roots(found), given=shared)
        found.externals = [node for node in order if node in shared]
        found.signature = _signature(found, order)
    same_externals = all(map(operator.is_, first.externals, second.externals))
    if first.signature != second.signature or not same_externals or dice != _random_states(f):
        code = getattr(inspect.unwrap(getattr(origin, "forward", origin)), "__code__", None)
        place = f'\n  File "{code.co_filename}", line {code.co_firstlineno}' if code else ""
        name = getattr(origin, "__name__", origin)
        raise TraceError(
            f"cannot compile {name}: it draws random numbers, or builds another graph each time."
            f"{place}\nPass random numbers and changing state in as arguments. {_REMEDY}"
        )
    return second


def _random_states(f: Any) -> bytes:
    """The generators that `f` has at hand. Rare dropout can give the same graph twice."""
    generators, seen, stack = [], set(), [f]
    while stack:
        if id(item := stack.pop()) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, np.random.Generator | np.random.RandomState | random.Random):
            generators.append(item)
        elif inspect.isfunction(item := inspect.unwrap(item) if callable(item) else item):
            stack += [item.__globals__.get(name) for name in item.__code__.co_names]
            stack += gc.get_referents(*item.__closure__ or ())
        elif inspect.ismethod(item):
            stack += [item.__func__, item.__self__]
        elif hasattr(type(item), "forward"):  # a Module
            stack += [type(item).forward, *vars(item).values()]
        elif type(item) is list and item and callable(item[0]):
            stack += item
    return pickle.dumps([np.random.get_state(), random.getstate(), generators])


def _record(f: Callable[..., list[Any]], examples: Sequence[Any]) -> Trace:
    arguments = [array(example) for example in examples]
    inputs = [list(argument.flat) for argument in arguments]
    tracer = _Tracer()
    token = observer.set(tracer)
    try:
        outputs = f(*(argument if argument.ndim else argument.item() for argument in arguments))
    finally:
        observer.reset(token)
        if tracer.refusal:  # even if NumPy, or the function itself, caught it
            raise tracer.refusal from None
    alarms = [ops.where(condition, 0.0, math.nan) for condition in tracer.conditions]
    return Trace(inputs, outputs, ops.sum(*alarms), [], ())


def _roots(found: Trace) -> list[Value]:
    return [x for x in (*found.outputs, found.alarm) if type(x) is not float]


def _signature(found: Trace, order: list[Value]) -> tuple[Any, ...]:
    known = [x for group in (*found.inputs, found.externals) for x in group]
    index = {node: i for i, node in enumerate(known)}

    def names(items: Sequence[Any]) -> tuple[Any, ...]:
        return tuple([x.hex() if type(x) is float else index[x] for x in items])

    steps = []
    for node in order:
        if node not in index:
            steps.append((node.op, names(node.operands or numbers_of([node]))))
            index[node] = len(index)
    return *map(len, found.inputs), *steps, names([*found.outputs, found.alarm])
