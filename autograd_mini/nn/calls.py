"""Calling a module: what lasts for as long as its `forward` runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from ..engine.value import clock
from .holdings import modules
from .lost_weights import refuse_made_by_calls
from .writes import running


class Call(NamedTuple):
    start: int  # of the outermost call, on the engine's clock
    rng_states: dict[str, Any]  # see `reseed_clone`
    training: bool  # the mode of the innermost


current: ContextVar[Call | None] = ContextVar("current", default=None)


def call(module: Any, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Run `function` as a call of `module`, so that what it writes never passes for a weight."""
    outer = current.get() or Call(next(clock), {}, True)
    is_held = module._writes in running.get()  # by a module that is running
    if module.training and not outer.training and not is_held:
        with in_mode(module, training=False):  # eval() could not reach it, as in a closure
            return call(module, function, *args, **options)
    token = current.set(Call(outer.start, outer.rng_states, module.training))
    try:
        return function(*args, **options) if is_held else _watched(module, function, args, options)
    finally:
        current.reset(token)


def _watched(module: Any, function: Callable[..., Any], args: Any, options: Any) -> Any:
    start, outer, queue, inner = next(clock), running.get(), [module], set()
    for each in queue:
        if (writes := each._writes) not in inner and writes not in outer:
            inner.add(writes)
            queue += writes.start(each)
    token = running.set(inner.union(outer))
    try:
        output = function(*args, **options)
    finally:
        written = [watch for writes in inner for watch in writes.update()]
        running.reset(token)
    for watch in written:
        refuse_made_by_calls(watch, output, start)
    return output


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
