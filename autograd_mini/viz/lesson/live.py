"""What makes a lesson live: a graph of its own that the page can evaluate at other numbers."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ...engine import ops
from ...engine.graph import topological_order
from ...engine.observer import observer
from ...engine.value import Value
from ..common.formula import Formula

MOST_WEIGHTS, MOST_NODES = 1000, 10_000  # of a network, and of any forward pass
USUAL_RATE = 0.1  # η, where the lesson has none
_OPAQUE = "an activation or the loss does something that its graph does not hold"


class NotLive(Exception):
    """Why a page must stay a recording, as the end of a sentence."""


class Guard(NamedTuple):
    """A test that must keep its outcome for the steps to hold."""

    test: Value
    holds: bool
    message: str


class Leaf(NamedTuple):
    """A number that the reader can change."""

    node: Value
    name: Formula
    kind: str  # "input", "weight", "target" or "rate"
    gradient: Value | None = None  # of the objective, which does not depend on the rate
    updated: Value | None = None  # after one step, if it can learn
    learns: bool = False


@dataclass(frozen=True)
class Live:
    """The nodes behind the page's controls."""

    name: Formula  # of the objective
    objective: Value
    sign: int  # of the objective, as a multiple of the loss
    leaves: Sequence[Leaf]
    guards: Sequence[Guard] = ()
    has_distribution: bool = False  # the targets sum to 1
    can_freeze: bool = False  # no step shows the update, so the reader may choose what learns


def replay(roots: Iterable[Value], leaves: Mapping[Value, Value] | None = None) -> dict[Any, Any]:
    """Run a graph again with some leaves replaced, or else on copies of all: each node's copy."""
    copies: dict[Any, Any] = {}
    for node in topological_order(*roots):
        if node.op is not None:
            copies[node] = node.op(*(x if type(x) is float else copies[x] for x in node.operands))
        else:
            copies[node] = Value(node.data) if leaves is None else leaves.get(node, node)
    return copies


@cache
def ops_in_javascript() -> frozenset[str]:
    source = (Path(__file__).parents[1] / "common" / "ops.js").read_text(encoding="utf-8")
    return frozenset(re.findall(r"^  (\w+): ", source, re.MULTILINE))


def require_evaluable(order: Sequence[Value]) -> None:
    if len(order) > MOST_NODES:
        raise NotLive(f"its graph has {len(order):,} nodes, and the limit is {MOST_NODES:,}")
    for op in dict.fromkeys(node.op for node in order if node.op):
        if not op.builtin:
            raise NotLive(f"the primitive {op.name} runs only in Python")
        if op.name not in ops_in_javascript():
            raise NotLive(f"JavaScript has no {op.name} function")


class _Observer:
    """Hears when code decides something by a Value's number, which no graph can follow."""

    def __init__(self, targets: Sequence[Value]) -> None:
        self.targets, self.guards = set(targets), list[Guard]()
        self.reason, self.start = "", math.inf  # no node is taken on trust as unchanged

    def refuse(self, reason: str) -> NoReturn:
        self.reason = reason  # in case the code that is observed catches the exception
        raise NotLive(reason)

    def branch(self, test: Value) -> None:
        """A test of the targets alone is a loss checking them: the page can do the same."""
        if not self.targets.issuperset(x for x in topological_order(test) if x.op is None):
            self.refuse(
                "an activation or the loss has an “if”, and the graph holds only one branch"
            )
        self.guards.append(Guard(test, False, "The loss does not take such a target."))

    def escape(self, what: str) -> NoReturn:
        self.refuse(f"an activation or the loss takes a number out of the graph, by {what}")

    def is_data(self, _: Value) -> bool:
        return False

    def numpy(self, *_: Any) -> Any:
        return NotImplemented  # so the engine runs the function, and reports any number it reads

    def _ignore(self, *_: Any) -> None:
        """Only the compiler needs to hear of these: the graph holds all that they do."""

    before_write = derivative = divide = _ignore

    def detach(self, x: Value) -> Any:
        return ops.stop(x)

    def __getattr__(self, name: str) -> NoReturn:
        self.refuse(_OPAQUE)


def observed[T](build: Callable[[], T], targets: Sequence[Value]) -> tuple[T, list[Guard]]:
    """`build()`, if the graph that it makes holds at other numbers, and the checks of `targets`."""
    token = observer.set(listener := _Observer(targets))
    try:
        built = build()
    except Exception as error:  # the same code has just run unobserved, on plain numbers
        raise NotLive(listener.reason or _OPAQUE) from error
    finally:
        observer.reset(token)
    if listener.reason:
        raise NotLive(listener.reason)
    return built, [guard._replace(holds=bool(guard.test.data)) for guard in listener.guards]
