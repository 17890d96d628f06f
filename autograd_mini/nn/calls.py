"""Calling a module: what lasts for as long as its `forward` runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..engine.value import clock
from .holdings import modules
from .lost_weights import refuse_made_by_calls
from .writes import Call, current


def call(module: Any, function: Callable[..., Any], args: Any = (), options: Any = None) -> Any:
    """Run `function` as a call of `module`, so that what it writes never passes for a weight."""
    start = next(clock)
    began, rng_states, training, watched = current.get() or (start, {}, True, ())
    if module.training and not training and module._writes not in watched:
        with in_mode(module, training=False):  # eval() could not reach it, as in a closure
            return call(module, function, args, options)
    queue, new = [module], set()  # the modules that no call under way watches yet
    for each in queue:
        if (writes := each._writes) not in new and writes not in watched:
            new.add(writes)
            queue += writes.start(each)
    token = current.set(
        Call(began, rng_states, module.training, new.union(watched) if new else watched)
    )
    try:
        output = function(*args, **options or {})
    finally:
        written = [watch for writes in new for watch in writes.update()]
        current.reset(token)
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
