"""Calling a module: what a call writes is noted, so that it never passes for a weight."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from ..engine.value import clock
from .holdings import Keys, entries, kind_of, modules
from .lost_weights import SMALL, refuse_made_by_calls


class Call(NamedTuple):
    """The outermost call that is under way."""

    start: int  # on the engine's clock
    rng_states: dict[str, Any]  # see `reseed_clone`
    modules: tuple[Any, ...] = ()  # those that are running, outermost first


current: ContextVar[Call | None] = ContextVar("current", default=None)


def call(module: Any, method: Callable[..., Any], args: Any, options: Any) -> Any:
    """Run a method of `module`. Its `__setattr__` sees assignments; this watches containers."""
    start = next(clock)
    began, rng_states, outer = current.get() or Call(start, {})
    is_left_on = outer and module.training and not outer[-1].training
    if is_left_on and not any(x is module for x in modules(outer)):
        with in_mode(module, training=False):  # eval() could not reach it, as in a closure
            return call(module, method, args, options)
    # Each call watches the small containers. The first watches all, to any depth.
    is_first, vars(module)["_was_called"] = not module._was_called, True
    before = {
        name: places(item) if is_first else item.copy()
        for name, item in vars(module).items()
        if name not in module._unstored and name not in module._written
        if is_first or (isinstance(item, list | dict | deque) and len(item) <= SMALL)
    }
    token = current.set(Call(began, rng_states, (*outer, module)))
    try:
        output = method(*args, **options)
    finally:
        current.reset(token)
        for name, item in before.items():
            now = vars(module).get(name)
            if not _is_same(item, places(now) if is_first else now):
                note_write(module, name, item if is_first else places(item))
    if module._written:
        refuse_made_by_calls(module, output, start)
    return output


def places(item: Any) -> dict[Keys, Any]:
    """The weights, numbers and outermost modules in `item`, by where they stand."""
    found: dict[Keys, Any] = {}
    for kind, keys, part, *_ in entries(item):
        is_inside = any(keys[:n] in found for n in range(len(keys)))
        if kind not in ("computed", "ignored") and not is_inside:
            found[keys] = part
    return found


def note_write(module: Any, name: str, before: Mapping[Keys, Any]) -> None:
    shapes = {keys: np.shape(x) if kind_of(x) == "numbers" else None for keys, x in before.items()}
    own = {keys: x for keys, x in before.items() if kind_of(x) in ("weight", "module")}
    vars(module)["_written"] = {**module._written, name: shapes | own}


def _is_same(before: Any, after: Any) -> bool:
    """Whether a container holds the very objects that its earlier copy holds."""
    if type(before) is not type(after) or len(before) != len(after):
        return False
    if isinstance(before, dict):
        before, after = before.values(), after.values()
    return all(map(is_, before, after))


@contextmanager
def in_mode(model: Any, training: bool) -> Iterator[None]:
    """Set the mode for a while. Each module then gets back the one that it had."""
    before = [(vars(module), module.training) for module in modules(model)]
    try:
        for attributes, _ in before:
            attributes["training"] = training
        yield
    finally:
        for attributes, mode in before:
            attributes["training"] = mode


def reseed_clone(rng: Any, states: dict[str, Any]) -> None:
    """Copies of one Dropout would drop the same units. `states` are those of the others so far.

    The new seed comes from the old one, so that runs repeat.
    """
    bits = rng.bit_generator
    while states.setdefault(repr(bits.state), bits) is not bits:
        bits.state = type(bits)(bits.random_raw(4)).state
