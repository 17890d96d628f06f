"""The way that a call takes through the user's tests of types, which Values may answer otherwise.

Only functions that hold such a test are followed. A test that decides a jump shows in the
instructions that run. For any other, as in `x * isinstance(s, float)`, what it tests is noted.
"""

import dis
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import dropwhile
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np

from .code import Line, is_library

# Tests that libraries write in Python, so that their results can be seen.
ROUTINES = {"isscalar", "iterable", "issubdtype", "is_tensor", "is_number", "is_scalar", "dispatch"}
_BUILTINS = {"isinstance", "type", "hasattr", "getattr"}
_ATTRIBUTES = {"dtype", "__class__"}
_COMPARING = ("COMPARE_OP", "IS_OP", "CONTAINS_OP", "UNARY_NOT", "TO_BOOL", "COPY")
_LOADING = ("LOAD_", "BUILD_TUPLE", "EXTENDED_ARG", "KW_NAMES", "PRECALL")


class Paths(defaultdict[CodeType, list[tuple[int, Any]]]):
    """For each function, what happened in it, with the line."""

    def __init__(self) -> None:
        super().__init__(list)

    @contextmanager
    def following(self) -> Iterator[None]:
        self.clear()
        debugger = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(debugger)

    def fork(self, other: "Paths") -> Line | None:
        """The line after which the two calls differ, if they do."""
        for code in filter(other.__contains__, self):
            for (line, _), ours, theirs in zip(self[code], self[code][1:], other[code][1:]):
                if ours != theirs:
                    return Line(code.co_filename, line)
        return None

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        if is_library(frame.f_globals.get("__name__")):
            return self._on_routine if frame.f_code.co_name in ROUTINES else None
        if tests_in(frame.f_code) is None:
            return None
        frame.f_trace = self._on_step  # first, or Python 3.13 would ignore the next line
        frame.f_trace_opcodes = True
        return self._on_step

    def _on_step(self, frame: FrameType, event: str, _: Any) -> None:
        if event == "opcode":
            path, line = self[frame.f_code], frame.f_lineno
            path.append((line, frame.f_lasti))
            if names := (tests_in(frame.f_code) or {}).get(frame.f_lasti):
                path.append((line, _types_in(frame.f_locals, names)))

    def _on_routine(self, frame: FrameType, event: str, outcome: Any) -> None:
        caller = frame.f_back
        if caller and caller.f_globals.get("__name__") == "functools":  # singledispatch
            caller = caller.f_back
        if event == "return" and caller and not is_library(caller.f_globals.get("__name__")):
            outcome = outcome if isinstance(outcome, bool | FunctionType) else None
            self[caller.f_code] += [(caller.f_lineno, None), (caller.f_lineno, outcome)]


def _types_in(variables: Any, names: frozenset[str]) -> list[Any]:
    return [
        _type_of(variables[name], names - {name}) for name in sorted(names) if name in variables
    ]


def _type_of(item: Any, names: frozenset[str]) -> Any:
    """With the types of the parts that a test of these names could reach."""
    if isinstance(item, np.ndarray):
        return item.dtype.str
    if "[]" in names and isinstance(item, list | tuple | dict):
        return [_type_of(x, names) for x in (item.values() if isinstance(item, dict) else item)]
    return type(item), _types_in(getattr(item, "__dict__", {}), names)


@lru_cache(maxsize=1024)
def tests_in(code: CodeType) -> dict[int, frozenset[str]] | None:
    """None if it tests no type. Else the offsets of tests that decide no jump, with their names."""
    steps, found = list(dis.get_instructions(code)), {}
    has_tests = "suppress" in code.co_names
    for i, step in enumerate(steps):
        catches = step.opname == "PUSH_EXC_INFO" and steps[i + 1].opname != "WITH_EXCEPT_START"
        has_tests |= catches or step.opname == "MATCH_CLASS"
        if (end := _end_of_test(steps, i)) is not None:
            has_tests = True
            if not _shows_in_path(steps[end], steps[end + 1 :]):
                found[step.offset] = _names_in(steps, end)
    return found if has_tests else None


def _end_of_test(steps: list[dis.Instruction], i: int) -> int | None:
    """If step i names a test, the step that gives its result."""
    step = steps[i]
    if step.opname == "LOAD_ATTR" and step.argval in _ATTRIBUTES:
        return i
    if step.opname != "LOAD_GLOBAL" or step.argval not in _BUILTINS:
        return None
    # Its own call starts where it does. One that starts earlier takes it, as in map(type, xs).
    calls = (j for j in range(i, len(steps)) if steps[j].opname.startswith("CALL"))
    end = next((j for j in calls if _start(steps[j]) <= _start(step)), i)
    return None if step.argval == "getattr" and steps[end].arg == 2 else end


def _shows_in_path(test: dis.Instruction, after: list[dis.Instruction]) -> bool:
    def next_but(skipped: tuple[str, ...]) -> str:
        return next(dropwhile(lambda name: name.startswith(skipped), (x.opname for x in after)))

    is_passed_on = test.argval == "dtype" and next_but(_LOADING).startswith("CALL")
    return is_passed_on or ("JUMP_" in (name := next_but(_LOADING + _COMPARING)) and "IF" in name)


def _names_in(steps: list[dis.Instruction], end: int) -> frozenset[str]:
    """The variables and attributes in the expression that ends there, and "[]" if it has items."""
    names, first = set(), end
    while first and _start(steps[first - 1]) >= _start(steps[end]):
        first -= 1
    if steps[first - 1].opname.endswith("_LOAD_FAST"):  # Python 3.13 joins two steps in one
        names.add(steps[first - 1].argval[1])
    for step in steps[first : end + 1]:
        if step.opname.startswith(("BINARY", "GET_ITER")) or step.argval == "map":
            names.add("[]")
        elif "LOAD_" in step.opname:
            names |= set(step.argval) if type(step.argval) is tuple else {step.argval}
    return frozenset(name for name in names if type(name) is str)


def _start(step: dis.Instruction) -> tuple[int, int]:
    place = step.positions
    return (place.lineno or 0, place.col_offset or 0) if place else (0, 0)
