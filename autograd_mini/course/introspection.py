"""What the checker reads from a student's function, besides its results."""

import dis
import inspect
import io
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from types import CodeType
from typing import Any

Function = Callable[..., Any]
_MOST_PRINTED = 2000  # characters


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: _MOST_PRINTED - self.tell()])  # an endless loop must not fill memory
        return len(text)


@contextmanager
def captured() -> Iterator[io.StringIO]:
    """Collect what is printed, and drop warnings. nbgrader fails a test that writes to stderr."""
    printed = _Printed()
    quiet = warnings.catch_warnings(action="ignore")
    with redirect_stdout(printed), redirect_stderr(printed), quiet:
        yield printed


def _unwrapped(f: Any) -> Any:
    return _unwrapped(f.func) if isinstance(f, partial) else inspect.unwrap(f)


def namespace(f: Function) -> dict[str, Any]:
    """The globals of `f`. A built-in, such as `operator.sub`, gets those of the notebook."""
    return getattr(_unwrapped(f), "__globals__", vars(sys.modules["__main__"]))


def own_class(f: Function, default: type) -> Any:
    """The class called as `default` is that `f` was written for, with all that was added to it."""
    return namespace(f).get(default.__name__, default)


def is_empty(f: Function) -> bool:
    """Whether the body is still `pass` or `return None`."""
    if not inspect.isfunction(f):
        return False
    return all(
        step.opname in ("RESUME", "NOP", "RETURN_VALUE")
        or (step.opname == "LOAD_COMMON_CONSTANT" and step.argval is None)
        for step in dis.get_instructions(f)
    )


def names_used(f: Function, *others: Any) -> set[str]:
    """The globals that `f` reads, itself or through the student's other functions and classes."""
    names: set[str] = set()
    scope, found = namespace(f), [_unwrapped(f), *others]
    for each in found:  # which grows as we go
        names.add(getattr(each, "__name__", ""))  # it may be known by another name
        if inspect.isclass(each):
            found += filter(inspect.isfunction, vars(each).values())
        elif inspect.isfunction(each) and each.__globals__ is scope:
            mentioned = set(_globals_in(each.__code__)) - names
            found += (scope[name] for name in mentioned if name in scope)
            names |= mentioned
    return names


def _globals_in(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            yield step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_in(constant)


def failing_line(f: Function, error: Exception) -> str:
    """The last line of the student's own that ran before `error`, if its source is known."""
    frames = traceback.walk_tb(error.__traceback__)
    own = traceback.StackSummary.extract(x for x in frames if x[0].f_globals is namespace(f))
    return (own[-1].line or "") if own else ""
