"""A compiled function on arguments of one layout: running its tapes, making and auditing them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from ..engine.derivatives.nests import Block, Branch, Static
from ..engine.reals import Floats
from .audit import MISMATCH, MOST_INTEGERS, agree
from .budget import Budget
from .cache import EagerCall, Entry, Function, TapeCache
from .layouts import (
    Example,
    Layouts,
    NotNumbersError,
    branches,
    flatten,
    keys,
    leaves,
    without_values,
)
from .machine import NOTHING
from .noise import States, draw, rewind, states_of
from .staleness.bytecode import has_number_keys

_NO_STATES: States = {}


class Specialization:
    def __init__(
        self,
        f: Callable[..., Any],
        layouts: Layouts,
        keywords: tuple[str, ...],
        budget: Budget,
        eagerly: Callable[[Any, Any, float], Any],
    ) -> None:
        """The last `layouts` are those of the `keywords`. `eagerly` makes a call with no tape."""
        split = len(layouts) - len(keywords)
        parts = (
            Branch(tuple, range(split), layouts[:split]),
            Branch(dict, keywords, layouts[split:]),
        )
        self.layout = Branch(tuple, range(2), parts)
        others = [x.item for x in leaves(self.layout) if isinstance(x, Static)]
        classes = [branch.kind for branch in branches(self.layout)]  # for their methods
        roots = {getattr(f, "__name__", "f"): f, "arguments": (*others, *classes)}
        if has_number_keys(keys(self.layout)):
            roots["a dict among its arguments"] = dict.fromkeys(keys(self.layout))
        function = Function(lambda arguments: f(*arguments[0], **arguments[1]), roots)
        self.f, self.eagerly, self.budget = f, eagerly, budget
        self.cache = TapeCache(function, self.budget)
        blocks = [x for x in leaves(self.layout) if isinstance(x, Block)]
        are_integers = [np.dtype(x.type).kind in "iu" for x in blocks]
        places = np.flatnonzero(np.repeat(are_integers, [x.size for x in blocks]))
        self.integers = places if 0 < len(places) <= MOST_INTEGERS else None

    def call(self, x: Floats, args: Any, options: Any, started: float) -> Any:
        """The result for these arguments, whose numbers are `x`."""
        cache, budget, number, states = self.cache, self.budget, -1.0, _NO_STATES
        with cache.lock:
            if (snapshot := cache.snapshot) is not None and snapshot.holds():
                machine, entries, noise = cache.machine, cache.entries, NOTHING
                if machine.externals:
                    machine.read_externals()
                if draws := entries[0].draws:
                    states, noise = states_of(draws), draw(draws)
                number = machine.run(x, noise, out := np.empty(machine.width))
        if number >= 0:
            entry, audits = entries[int(number)], cache.audits
            result, seconds = entry.build(out), perf_counter() - started
            budget.balance += entry.eager_seconds - seconds
            budget.hits += 1
            audits.seconds += seconds
            is_new = self.integers is not None and cache.coverage.is_new(x[self.integers].tolist())
            if audits.seconds < audits.due and not (is_new or entry.wants_audit(x)):
                return result
            rewind(states)
            return self._audited(x.copy(), args, options, entry, result)
        rewind(states)
        if not np.isfinite(x).all():
            budget.cause = "its arguments hold a NaN or an infinity. Pass a mask instead"
        elif number < 0:  # else the result is not finite, and NaNs have one implementation
            return self._compiling(x.copy(), args, options, started)
        return self.eagerly(args, options, started)

    def _compiling(self, x: Floats, args: Any, options: Any, started: float) -> Any:
        """Make the call eagerly, and then, if it can have one, a tape for it."""
        cache = self.cache
        if cache.entries or self.budget.refusal:  # otherwise that time belongs to the first tape
            self.budget.balance -= perf_counter() - started
        if (before := cache.before_compiling((self.layout,))) is None:
            return self.eagerly(args, options, perf_counter())
        call = EagerCall(partial(self.f, *args, **options), before)
        result = without_values(call.result)
        self.budget.note_eager_call(call.seconds)
        if entry := cache.add(call, [Example(self.layout, x)]):
            rewind(call.states)  # and the tape draws the same numbers again
            with cache.lock:
                machine, noise = cache.machine, draw(entry.draws)
                machine.read_externals()
                is_there = any(entry is other for other in cache.entries)
                number = machine.run(x, noise, out := np.empty(machine.width)) if is_there else -1
            if number == entry.number:
                self._compare(x, entry, entry.build(out), result)
        return result

    def _audited(self, x: Floats, args: Any, options: Any, entry: Entry, found: Any) -> Any:
        """`found`, if the eager call agrees. So results do not depend on when audits fall."""
        cache, started = self.cache, perf_counter()
        try:
            right = without_values(self.f(*args, **options))
        except Exception:
            cache.refuse_all(MISMATCH)
            raise
        seconds = perf_counter() - started
        entry.eager_seconds = min(entry.eager_seconds, seconds)  # the first call was a cold one
        self.budget.balance -= seconds
        cache.note_audit(seconds)
        return found if self._compare(x, entry, found, right) else right

    def _compare(self, x: Floats, entry: Entry, found: Any, right: Any) -> bool:
        with suppress(NotNumbersError):
            (layout, numbers), (right_layout, right_numbers) = flatten(found), flatten(right)
            dtypes = [np.dtype(b.type) for b in leaves(layout) if isinstance(b, Block)]
            epsilon = max((np.finfo(t).eps for t in dtypes if t.kind == "f"), default=0.0)
            memory = self.cache.machine.memory
            if layout == right_layout and agree(numbers, right_numbers, memory, float(epsilon)):
                entry.note_audit(x)
                return True
        self.cache.refuse_all(MISMATCH)
        return False
