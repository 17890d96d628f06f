"""`Family`: the tapes of one function, for as long as nothing that it can reach has changed."""

from __future__ import annotations  # so that np.random loads only when it is used

import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.derivatives.nests import Layout
from ..engine.value import Value
from .assembly import assemble
from .budget import Budget
from .machine import Machine, kernel
from .notices import Wait
from .passes import optimize
from .tape import Tape, Weights
from .tracing.recording import Example, Recording
from .tracing.snapshot import Snapshot, paths
from .tracing.trace import Function, Trace, trace
from .tracing.tracer import Decision

Forms = tuple[Layout, ...]
_MOST_SIBLINGS = 32  # a row may have to try them all
_MOST_REMEMBERED = 64
_recent: dict[Hashable, Tape] = {}


class Variant(NamedTuple):
    """What goes with a tape."""

    number: int
    result: Layout
    draws: dict[np.random.Generator, int]  # how many random numbers a row takes from each
    decisions: list[Decision]


class Family:
    def __init__(self, function: Function, budget: Budget) -> None:
        self.function, self.budget, self.wait = function, budget, Wait(budget.name)
        self.snapshot: Snapshot | None = None
        self._known_forms: set[Forms] = set()
        self._changed: list[str] = []
        self._clear()

    def _clear(self) -> None:
        self.machine = Machine()
        self.variants: dict[Forms, list[Variant]] = {}
        self._kept: set[str] = set()

    def start_over(self, budget: Budget) -> None:
        """Keep the tapes, but forget what they cost."""
        self.budget, self.wait, self._known_forms = budget, Wait(budget.name), set()

    def refresh(self) -> bool:
        """Drop the tapes if they have gone stale. Return whether there still are any."""
        snapshot = self.snapshot
        if snapshot is not None and not snapshot.holds() and (stale := snapshot.stale()):
            self._changed, self.snapshot = paths(stale), None
            self._clear()
        return self.snapshot is not None

    def add(
        self, examples: Sequence[Example], eager: Callable[[Recording | None], Any], lanes: int = 1
    ) -> Variant | None:
        """Compile a tape that fits these arguments; or, if that would not pay, return None."""
        forms = tuple(example.form for example in examples)
        siblings, is_new_form = self.variants.get(forms, []), forms not in self._known_forms
        if len(siblings) >= _MOST_SIBLINGS or not self.budget.allows(is_new_form):
            self.budget.warn(lambda: self._why_tapes_miss(siblings, is_new_form))
            return None
        kernel("batches")  # which has an announcement of its own
        started = time.perf_counter()
        with self.wait.compiling():
            found = trace(self.function, examples, eager)
            if objection := self._objection(found, siblings):
                self.budget.close(objection)
                return None
            recording, tapes = found.recording, self.machine.tapes
            tape, externals = _tape(recording, lanes, tapes[0].weights if tapes else None)
        recording.check_externals(externals)
        numbers = [sibling.number for sibling in siblings]
        number = self.machine.add(tape, externals, numbers)
        variant = Variant(number, recording.result, recording.draws, recording.tracer.decisions)
        self.variants[forms] = [*siblings, variant]
        self.snapshot, self._kept = found.snapshot, found.kept
        self._known_forms.add(forms)
        passes = 2 if self.function.weights else 1  # the trace timed no backward pass
        self.budget.eager_seconds = passes * found.eager_seconds
        self.budget.charge(is_new_form, time.perf_counter() - started)
        return variant

    def _objection(self, found: Trace, siblings: list[Variant]) -> str:
        """Why this trace must not become a tape, though eager code can do its work."""
        if found.doubt:
            return found.doubt
        if siblings and found.recording.draws != siblings[0].draws:
            return "its branches draw different amounts of random numbers"
        if self.variants and (odd := {x for x in found.kept ^ self._kept if "._" not in x}):
            return f"only some of its calls set {min(odd)}, which others may read"
        return ""

    def _why_tapes_miss(self, siblings: list[Variant], is_new_form: bool) -> str:
        if is_new_form:
            return "its arguments keep coming in new shapes, or as new objects: pad or reuse them"
        paths_taken = [sibling.decisions for sibling in siblings]
        if len(siblings) > 1 and paths_taken[-1]:
            forks = [a.line for a, b in zip(*paths_taken[-2:]) if a != b]
            lines = Counter(decision.line for decision in paths_taken[-1])
            line = forks[0] if forks else lines.most_common(1)[0][0]  # a sort's guards all hold
            return (
                f"this line keeps going new ways:\n{line}\nChoose with ag.where, or index "
                "an ag.array, and one tape will serve them all"
            )
        changed = self._changed[0] if self._changed else "something that it reads"
        return f"{changed} keeps changing: pass it as an argument, or keep it in a Value"


def _tape(recording: Recording, lanes: int, weights: Weights | None) -> tuple[Tape, list[Value]]:
    """A tape and its externals. A model's is remembered, for others of the same structure."""

    def build(first: Sequence[Value] = ()) -> tuple[Tape, list[Value]]:
        program, externals = recording.program(first)
        return assemble(optimize(program, batched=lanes > 1), lanes, weights), externals

    if not (recording.weights or lanes > 1) or recording.signature.has_primitives:
        return build()
    digest, externals, _ = recording.signature
    key = digest, lanes, weights and weights.addresses.tobytes()
    known = _recent.pop(key, None)
    tape = _recent[key] = known or build(externals)[0]
    for old in list(_recent)[:-_MOST_REMEMBERED]:
        _recent.pop(old, None)
    return tape, externals
