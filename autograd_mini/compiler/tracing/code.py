"""What a function's bytecode mentions, and whose code it is."""

import dis
import linecache
import sys
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import NamedTuple

from ...engine.op import Op

_TRUSTED = {*sys.stdlib_module_names, "autograd_mini", "numpy", "scipy", "pandas"}


def is_trusted(module_name: str | None) -> bool:
    """Whether this module is known to keep no setting that a result could depend on."""
    return (module_name or "").partition(".")[0] in _TRUSTED


@cache
def is_library(module_name: str | None) -> bool:
    """Whether this module's code is not the user's: it is installed, and uses nothing of ours."""
    if is_trusted(module_name):
        return True
    if module_name == "__main__":  # a script's name too, while `python -m some_tool` runs it
        return False
    names = getattr(sys.modules.get(module_name or ""), "__dict__", {})
    if {"site-packages", "dist-packages"}.isdisjoint(Path(names.get("__file__") or "").parts):
        return False
    origins = (
        item.__name__ if type(item) is ModuleType else getattr(item, "__module__", "")
        for item in list(names.values())
        if type(item) in (ModuleType, FunctionType, type, Op)
    )
    return not any(str(origin).startswith("autograd_mini") for origin in origins)


_KEYED = ("BUILD_MAP", "BUILD_CONST_KEY_MAP", "BUILD_SET")


class Mentions(NamedTuple):
    variables: set[str]  # globals
    modules: set[str]  # imported on the spot
    words: set[str]  # all names, attributes included, and strings that getattr might be given
    grad_of: set[str]  # the globals whose .grad it reads; "" for any other object
    codes: set[CodeType]  # its own, and those inside it


@lru_cache(maxsize=1024)
def mentions(code: CodeType) -> Mentions:
    """What `code` and the functions inside it mention."""
    strings = {x for x in code.co_consts if isinstance(x, str) and x.isidentifier()}
    grad_of = {""} if "grad" in strings else set()
    found = Mentions(set(), set(), {*code.co_names, *strings}, grad_of, {code})
    for before, instruction in pairwise(dis.get_instructions(code)):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL"):
            found.variables.add(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            found.modules.add(instruction.argval)
        elif instruction.opname == "LOAD_ATTR" and instruction.argval == "grad":
            found.grad_of.add(before.argval if before.opname == "LOAD_GLOBAL" else "")
        elif instruction.opname in _KEYED or type(instruction.argval) is frozenset:
            found.words.add("dict")  # or a set
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            for ours, theirs in zip(found, mentions(inner)):
                ours |= theirs  # type: ignore[operator]
    return found


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        text = linecache.getline(self.file, self.number).strip()
        return f'  File "{self.file}", line {self.number}\n    {text}'


def users_line(frame: FrameType) -> Line:
    """The line of the user's own code that led to `frame`."""
    while is_library(frame.f_globals.get("__name__")) and frame.f_back:
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)
