"""What a function's bytecode mentions."""

import dis
from functools import lru_cache
from itertools import pairwise
from numbers import Number
from types import CodeType
from typing import Any, NamedTuple

from ..source import SourceLine

_GENERATORS = {"default_rng", "RandomState", "Random", "SystemRandom", "urandom", "secrets", "seed"}
_SETS = {"set", "frozenset", "Counter", "fromkeys"}
# Some statements count as words too, under names that no attribute can have.
_STATEMENTS = {
    "CONTAINS_OP": "x in y", "PUSH_EXC_INFO": "try:", "STORE_SUBSCR": "x[i] =",
    "STORE_SLICE": "x[i] =", "STORE_ATTR": "x.y =", "STORE_GLOBAL": "x.y =",
}  # fmt: skip
SEARCHING = {"x in y", "try:", "get", "setdefault", "map"}
WRITING = {"x[i] =", "x.y =", "append", "extend", "insert", "pop", "popleft", "add", "update"}
USE_DROPOUT = "Use nn.Dropout, or pass random numbers in as arguments"
USE_A_TABLE = "Use a list, a tuple or an ag.array instead"


class Mentions(NamedTuple):
    """What some code and the functions inside it mention."""

    variables: set[str]  # globals
    modules: set[str]  # imported on the spot
    words: set[str]  # all names, attributes included
    grad_of: set[str]  # the globals whose .grad it reads; "" for any other object
    obstacles: set[str]  # reasons not to compile it


@lru_cache(maxsize=1024)
def mentions(code: CodeType) -> Mentions:
    instructions = list(dis.get_instructions(code))
    grad_of = {""} if "grad" in code.co_consts else set()  # for getattr
    found = Mentions(set(), set(), set(code.co_names), grad_of, set())
    found.words.update(_STATEMENTS[x.opname] for x in instructions if x.opname in _STATEMENTS)
    for i, (before, now) in enumerate(pairwise(instructions), 1):
        if now.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL"):
            found.variables.add(now.argval)
        elif now.opname == "IMPORT_NAME":
            found.modules.add(now.argval)
        elif now.opname == "LOAD_ATTR" and now.argval == "grad":
            found.grad_of.add(before.argval if before.opname == "LOAD_GLOBAL" else "")
        elif now.opname == "STORE_DEREF" and now.argval in code.co_freevars:
            found.words.add("x.y =")
        elif now.argval in ("array", "asarray") and before.argval in ("np", "numpy"):
            found.words.add("np.array")
        if code.co_name != "__init__" and (obstacle := _obstacle(instructions, i, found.words)):
            number = now.positions.lineno if now.positions else None
            line = SourceLine(code.co_filename, number or code.co_firstlineno)
            found.obstacles.add(f"{obstacle[0]}:\n{line}\n{obstacle[1]}")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            for ours, theirs in zip(found, mentions(inner)):
                ours |= theirs
    return found


def _obstacle(
    instructions: list[dis.Instruction], i: int, words: set[str]
) -> tuple[str, str] | None:
    """Code that acts otherwise on Values without telling them, and perhaps only on a rare input."""
    before, now = instructions[i - 1 : i + 1]
    name = now.argval if now.opname in ("LOAD_GLOBAL", "LOAD_ATTR") else None
    if name in _GENERATORS and (name != "seed" or before.argval == "random"):
        return "it makes or seeds a random generator", USE_DROPOUT
    if now.opname == "IS_OP" and type(before.argval) is bool:
        return "a traced comparison `is` neither True nor False", "Write `if x` or `if not x`"
    if (
        now.opname == "BUILD_SET"
        or name in _SETS
        or (name in ("get", "setdefault") and _may_miss_a_key(instructions, i))
        or (has_number_keys(_literal_keys(instructions, i)) and words & SEARCHING)
        or (type(now.argval) is frozenset and has_number_keys(now.argval))
    ):
        return "it searches a set or dict, where a traced number would not be found", USE_A_TABLE
    return None


def _may_miss_a_key(instructions: list[dis.Instruction], i: int) -> bool:
    """Whether the `get` at `i` has a key that is no text, in code that computes a dict's keys."""
    key = instructions[i + 1]
    if key.opname == "LOAD_CONST" and isinstance(key.argval, str):
        return False
    return any(
        x.opname == "MAP_ADD" or (x.opname == "LOAD_GLOBAL" and x.argval in ("dict", "frozendict"))
        for x in instructions
    )


def _literal_keys(instructions: list[dis.Instruction], i: int) -> list[Any]:
    """The last key that instruction `i` puts in a dict, if it does and that key is a constant."""
    if instructions[i].opname not in ("BUILD_MAP", "MAP_ADD") or not instructions[i].arg:
        return []
    pushed = 0
    while pushed < 1 and i > 1:  # back past the code for its value
        i -= 1
        pushed += dis.stack_effect(instructions[i].opcode, instructions[i].arg, jump=False)
    key = instructions[i - 1]
    return [key.argval] if key.opname.endswith(("CONST", "CONSTANT", "INT")) else []


def has_number_keys(keys: Any) -> bool:
    return any(isinstance(x, Number) or (type(x) is tuple and has_number_keys(x)) for x in keys)
