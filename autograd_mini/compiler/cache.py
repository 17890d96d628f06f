"""`TapeCache`: the tapes of one function, for as long as nothing that it can reach has changed."""

import copy
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..engine.derivatives.nests import Layout, Static
from ..engine.reals import Floats, show
from ..engine.value import Value, clock
from .assembly import assemble
from .audit import FIRST_AUDITS, MISMATCH, AuditSchedule, IntegerCoverage
from .budget import Budget
from .layouts import (
    Example,
    Layouts,
    NotNumbersError,
    flatten,
    keys,
    leaves,
    result_builder,
    skeleton,
    without_values,
)
from .machine import Machine, load_kernel
from .noise import Draws, States, rewind, states_of
from .notices import Wait
from .passes import optimize
from .staleness.snapshot import Snapshot
from .tape import Tape, Weights
from .tracing.recording import Recording
from .tracing.tracer import Decision, TraceError, Tracer

MAX_TAPES = 32  # for one layout, since an input may have to try them all
# A trace may make this many nodes, and ten for each that the eager call made, up to the most.
SOME_NODES, MOST_NODES = 200_000, 2_000_000
_MOST_PLAIN_SECONDS = 0.3  # Python does millions of sums in that time, each of which needs a node
_MOST_REMEMBERED = 64
_recent: dict[Hashable, Tape] = {}


@dataclass(frozen=True)
class Function:
    """What is to be compiled."""

    f: Callable[..., Any]
    roots: dict[str, Any]  # all that f can reach starts from these; the keys are for messages
    weights: Sequence[Value] = ()  # to differentiate by


class EagerCall:
    """A real call of the function, with what its trace needs to know of it."""

    def __init__(self, call: Callable[[], Any], before: Snapshot) -> None:
        self.before = before
        self.generators = {x: copy.deepcopy(x) for x in before.dependencies.generators}
        self.states = states_of(self.generators)
        born, started, started_thread = next(clock), time.perf_counter(), time.thread_time()
        self.result = call()
        self.nodes, self.seconds = next(clock) - born, time.perf_counter() - started
        self.busy_seconds = time.thread_time() - started_thread


@dataclass
class Entry:
    """What goes with a tape."""

    number: int
    result: Layout
    build: Callable[[Floats], Any]  # the result, from the tape's outputs
    draws: Draws
    decisions: list[Decision]
    cause: str  # what to tell the user if inputs keep missing this tape and its siblings
    eager_seconds: float
    audited: list[bytes] = field(default_factory=list)  # the first few distinct inputs

    def wants_audit(self, numbers: Floats) -> bool:
        return len(self.audited) < FIRST_AUDITS and numbers.tobytes() not in self.audited

    def note_audit(self, numbers: Floats) -> None:
        if self.wants_audit(numbers):
            self.audited.append(numbers.tobytes())


class TapeCache:
    def __init__(self, function: Function, budget: Budget) -> None:
        self.function = function
        self.lock = threading.RLock()  # no thread may run a machine that another is adding to
        self.eager_seconds = 0.0  # for one call
        self.audits = AuditSchedule()
        self._times_stale, self._stale_path = 0, ""
        self.start_job(budget)
        self.clear()

    def clear(self) -> None:
        self.snapshot: Snapshot | None = None  # without one, the rest is not to be trusted
        self.machine = Machine()
        self.entries: list[Entry] = []
        self.coverage = IntegerCoverage()
        self.siblings: dict[Layouts, list[Entry]] = {}  # one for each control-flow path

    def is_fresh(self) -> bool:
        """Drop the tapes if they have gone stale. Return whether there still are any."""
        if (snapshot := self.snapshot) is not None and snapshot.holds():
            return True
        if snapshot is not None:
            self._times_stale, self._stale_path = self._times_stale + 1, snapshot.stale_path()
        if self.machine.tapes:
            self.clear()
        return False

    def start_job(self, budget: Budget) -> None:
        """Keep the tapes, but forget what they cost."""
        self.budget, self.wait, self._times_stale = budget, Wait(budget.name), 0

    def note_audit(self, seconds: float) -> None:
        """An audit is also when to ask whether machine code would now pay."""
        self.audits.postpone(seconds)
        with self.lock:
            self.machine.build_native(self.audits.seconds)

    def refuse_all(self, reason: str) -> None:
        """Drop the tapes, and make no more."""
        with self.lock:
            self.clear()
        self.budget.refuse(reason)

    def before_compiling(self, layouts: Layouts) -> Snapshot | None:
        """No tape has served a call. Return the state before it, if it is to get one."""
        with self.lock:
            budget, siblings = self.budget, (self.is_fresh() and self.siblings.get(layouts)) or []
        if siblings:
            budget.cause = siblings[-1].cause or budget.cause
        elif self._times_stale > 1:
            budget.cause = (
                f"{self._stale_path} keeps changing. Pass it as an argument, or keep it in a Value"
            )
        if budget.refusal or len(siblings) == MAX_TAPES:
            budget.report(budget.refusal or budget.cause)
            return None
        if not budget.allows_a_tape():
            return None
        started, snapshot = time.perf_counter(), Snapshot(self.function.roots)
        if obstacle := load_kernel() or next(iter(snapshot.dependencies.obstacles), ""):
            budget.refuse(obstacle)
            return None
        budget.balance -= time.perf_counter() - started if budget.tape_seconds else 0.0
        return snapshot

    def add(self, call: EagerCall, examples: Sequence[Example], lanes: int = 1) -> Entry | None:
        """Trace the call that has just been made, and keep its tape; or return None."""
        budget, started = self.budget, time.perf_counter()
        self.eager_seconds = call.seconds * (2 if self.function.weights else 1)  # for the gradient
        try:
            with self.wait.compiling():
                entry = self._compile(call, examples, lanes)
        except TraceError as error:
            reason = str(error)
        else:
            budget.pay_for_tape(time.perf_counter() - started)
            return entry
        budget.refuse(reason)
        return None

    def _compile(self, call: EagerCall, examples: Sequence[Example], lanes: int) -> Entry | None:
        if effect := call.before.side_effect():
            raise TraceError(effect)
        result = _layout_of(call.result)
        if call.busy_seconds > _MOST_PLAIN_SECONDS + 1e-4 * call.nodes:  # or it was an import
            self.budget.cause = "it does too much work on plain numbers to be traced"
            return None
        # Only a first call runs a lazy import, or reseeds a copy of a Dropout: trace the next.
        if not call.before.holds() or _distinct(call.states) < _distinct(states_of(call.states)):
            return None
        function = self.function
        tracer = Tracer(call.generators, min(SOME_NODES + 10 * call.nodes, MOST_NODES))
        states = states_of(call.generators)
        try:
            recording = Recording(function.f, examples, tracer, call.before, function.weights)
        finally:
            rewind(states)  # in case the function draws from a Dropout's generator itself
        has_traced_key = Value in map(type, keys(recording.result))
        if has_traced_key or skeleton(recording.result) != skeleton(result):
            raise TraceError(MISMATCH)
        for generator, twin in call.generators.items():
            if str(twin.bit_generator.state) != str(generator.bit_generator.state):
                raise TraceError("it draws from a Dropout's generator. Give that one its own")
        if recording.unmet:
            self.budget.cause = recording.unmet
            return None
        with self.lock:
            weights = self.machine.tapes[0].weights if self.is_fresh() else None
        tape, externals = _tape(recording, lanes, weights)
        recording.check_externals(externals)
        layouts = tuple(example.layout for example in examples)
        with self.lock:
            self.is_fresh()
            siblings = self.siblings.get(layouts, [])
            if siblings and tracer.draws() != siblings[0].draws:
                raise TraceError("its branches draw different amounts of random numbers")
            self.snapshot = None  # until all is in place, in case of Ctrl-C
            number = self.machine.add(tape, externals, [sibling.number for sibling in siblings])
            cause = _fork(tracer.decisions, siblings)
            build = result_builder(result)
            entry = Entry(
                number, result, build, tracer.draws(), tracer.decisions, cause, call.seconds
            )
            self.entries.append(entry)
            self.siblings[layouts] = [*siblings, entry]
            self.snapshot = call.before
        self.audits.postpone(self.eager_seconds)
        self.budget.note_new_tape()
        return entry


def _distinct(states: States) -> int:
    return len(set(map(repr, states.values())))


def _layout_of(result: Any) -> Layout:
    cure = "Return numbers and arrays, alone or in tuples, lists and dicts"
    try:
        layout, _ = flatten(without_values(result))
    except NotNumbersError as error:
        raise TraceError(f"of its result: {error}") from None
    for leaf in leaves(layout):
        if isinstance(leaf, Static) and not isinstance(leaf.item, str | None):
            raise TraceError(f"it returns {show(leaf.item)}. {cure}")
    return layout


def _fork(decisions: list[Decision], siblings: list[Entry]) -> str:
    """Words for the line that has called for a new tape, or that looks as if it will."""
    lines = Counter(decision.line for decision in decisions)
    if not lines or (not siblings and max(lines.values()) < 8):
        return ""
    forks = [a.line for x in siblings[-1:] for a, b in zip(x.decisions, decisions) if a != b]
    line = forks[0] if forks else lines.most_common(1)[0][0]  # a sort's guards all hold
    return (
        f"this line keeps taking new control-flow paths:\n{line}\nChoose with ag.where or "
        "ag.array(xs).max(), or index an ag.array, and one tape will serve them all"
    )


def _tape(recording: Recording, lanes: int, weights: Weights | None) -> tuple[Tape, list[Value]]:
    """A tape and its externals. A model's is remembered, for others of the same structure."""

    def build(first: Sequence[Value] = ()) -> tuple[Tape, list[Value]]:
        program, externals = recording.program(first)
        return assemble(optimize(program, batched=lanes > 1), lanes, weights), externals

    if not (recording.weights or lanes > 1) or recording.fingerprint.has_primitives:
        return build()
    digest, externals, _ = recording.fingerprint
    key = digest, lanes, weights and weights.addresses.tobytes()
    known = _recent.pop(key, None)
    tape = _recent[key] = known or build(externals)[0]
    for old in list(_recent)[:-_MOST_REMEMBERED]:
        _recent.pop(old, None)
    return tape, externals
