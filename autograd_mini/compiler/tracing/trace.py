"""`trace`: recording a function, and making sure that the recording can stand in for it."""

import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.slots import numbers_of
from ...engine.value import Value
from .code import Line, is_library
from .forms import numbers_in, statics
from .recording import Example, Recording
from .snapshot import Snapshot, paths
from .tracer import USE_DROPOUT, TraceError
from .watches import Dice, Gradients, Numbers
from .ways import Recorder

NO_RESULT = object()  # what `eager` may give, for a function that runs only on Values


@dataclass(frozen=True)
class Function:
    """What is to be compiled."""

    f: Callable[..., Any]
    roots: dict[str, Any]  # all that f can reach starts from these; the keys are for messages
    weights: Sequence[Value] = ()  # to differentiate by


@dataclass(frozen=True)
class Trace:
    recording: Recording
    snapshot: Snapshot
    kept: set[str]  # where the function merely keeps something, such as its last input
    doubt: str  # why it may not do what an eager call does, or ""
    eager_seconds: float


def trace(
    function: Function, examples: Sequence[Example], eager: Callable[[Recording | None], Any]
) -> Trace:
    """Record the function. `eager` runs it plainly. Whatever happens, nothing is left changed."""
    before = Snapshot(function.roots)
    if iterators := before.reach.iterators_in_use:
        raise _stateful(iterators[0])
    recorder = Recorder(function.f, examples, function.weights, before)
    try:
        recording, kept = _record(function, recorder, before)
    except Exception as error:
        before.restore()
        try:
            eager(None)  # if the fault is in the function or the data, this is the error to show
        except (AttributeError, TypeError):  # or it may be that numbers lack a Value's methods
            if not isinstance(error, TraceError):
                raise
        finally:
            before.restore()
        raise _refusal(error) from error.__cause__
    except BaseException:
        before.restore()
        raise
    started = time.perf_counter()
    try:
        expected = eager(recording)
        seconds = time.perf_counter() - started
    finally:
        before.restore()
    return Trace(recording, before, kept, _doubt(recorder, recording, expected), seconds)


def _record(function: Function, recorder: Recorder, before: Snapshot) -> tuple[Recording, set[str]]:
    """A function that changes something runs twice, to see whether the second run can tell."""
    first = recorder.first()
    changes = before.changes()
    if not changes and not before.reach.iterators:
        return first, set()
    for watch in changes:
        if isinstance(watch, Dice):
            raise TraceError(
                f"cannot compile a function that draws from {watch.path}: the tape would keep "
                f"this call's numbers for every other. {USE_DROPOUT}"
            )
        if isinstance(watch, Numbers | Gradients):
            raise _stateful(watch.path)
    kept, outline = paths(changes), Snapshot(function.roots).reach.outline
    second = recorder.again()
    new_outline = Snapshot(function.roots).reach.outline
    for path in {**outline, **new_outline}:
        if outline.get(path) != new_outline.get(path):
            raise _stateful(path.removesuffix("[:]"))
    one, other = first.signature, second.signature
    same_externals = list(map(id, one.externals)) == list(map(id, other.externals))
    if one.digest != other.digest or not same_externals:
        raise _stateful([*kept, *before.reach.iterators][0])
    before.restore()
    return first, set(kept)


def _stateful(path: str) -> TraceError:
    return TraceError(
        f"cannot compile a function that changes {path} from call to call: the tape would not. "
        "Pass changing state in as an argument and return the new state, change it between "
        "calls, or do not compile this function"
    )


def _refusal(error: Exception) -> TraceError:
    """For an error that only tracing meets."""
    if isinstance(error, TraceError):
        return error
    places = [
        Line(frame.f_code.co_filename, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if not is_library(frame.f_globals.get("__name__"))
    ]
    return TraceError(
        "cannot compile code that works on plain numbers, but not when it is traced on Values:\n"
        f"{places[-1] if places else ''}\n{type(error).__name__}: {error}\n"
        "Write it with ag's ops; or, if it works on the data alone, do it once beforehand"
    )


def _doubt(recorder: Recorder, recording: Recording, expected: Any) -> str:
    if line := recording.tracer.rows.written():
        reason = f"it writes to a table through a row:\n{line}\nWrite a[i, j] = x, or copy the row"
        if expected is NO_RESULT:  # so no eager call could take over
            raise TraceError(f"cannot compile this function, because {reason}")
        return reason
    if expected is NO_RESULT:
        return ""
    if recording.divides_huge:
        return "it divides an integer beyond 2**53, which a tape would round"
    if line := recorder.fork():
        return f"it tests a type, and is traced on Values, not numbers:\n{line}"
    agrees = _agrees(recording, expected)
    return "" if agrees else "it gives another result on Values than on numbers"


def _agrees(recording: Recording, expected: Any) -> bool:
    (form, right), found = numbers_in(expected), numbers_of(recording.outputs)
    if len(right) != len(found) or statics(form) != statics(recording.result):
        return False
    scale = np.abs(right[np.isfinite(right)]).max(initial=0)
    with np.errstate(all="ignore"):
        return np.allclose(found, right, rtol=0, atol=1e-8 * scale + 1e-13, equal_nan=True)
