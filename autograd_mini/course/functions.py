"""Exercises whose answer is a function. It is run beside the right one and the usual wrong ones."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import array, floats
from ..engine.reals import Floats, show
from ..engine.value import Value
from ..viz.common.canvas import Drawing
from .introspection import Function, captured, failing_line, is_empty, names_used, namespace
from .verdict import BLANK, RIGHT, Verdict

Results = dict[str, Floats]  # by the names that a verdict calls them
Outcome = Results | Exception
Mistakes = Sequence[tuple[Function, str]]
_MOST_LISTED = 4  # wrong results in a verdict


class Case(NamedTuple):
    arguments: dict[str, Any]
    note: str = ""  # what it shows, if this case fails and all before it pass


class Malformed(Exception):
    """The function gave the wrong kind of thing. The message is for the student."""


@dataclass(frozen=True)
class FunctionExercise:
    """A function of floats and arrays. Subclasses run other kinds of function."""

    right: Function
    cases: Callable[[np.random.Generator], Iterable[Case]]  # the smallest first
    mistakes: Mistakes
    rests_on: tuple[str, str] | None = None  # an earlier exercise, and its function's name
    # For a function whose numbers are right: why it is still not what was asked, or None
    objection: Callable[[Function], str | None] = lambda f: None

    def run(self, f: Function, /, **arguments: Any) -> Results:
        """Try `f` on one case. It may write to an array only if that changes no later result."""
        copies = {name: copy(x) for name, x in arguments.items()}
        results = self.read(returned(f(*copies.values())))
        changed = [name for name, x in arguments.items() if not np.array_equal(x, copies[name])]
        if changed and not _alike(self.read(returned(f(*copies.values()))), results):
            raise Malformed(f"It changes {changed[0]}, so a second call gives another result.")
        return results

    def read(self, result: Any) -> Results:
        """The numbers in what an answer returns."""
        return {"The result": to_numbers(result)}

    def describe(self, **arguments: Any) -> list[str]:
        """A case, as lines of a verdict."""
        return [f"{name} = {written(x)}" for name, x in arguments.items()]

    def draw(self, f: Function, case: Case, got: Results, right: Results) -> Drawing | None:
        return None

    def crash(self, f: Function, case: Case, error: Exception) -> Iterator[str]:
        """What to say of a case in which `f` raised."""
        if isinstance(error, Malformed):
            yield str(error)
            return
        yield _raised(f, error)
        has_matrix = any(getattr(x, "ndim", 0) > 1 for x in case.arguments.values())
        if has_matrix and isinstance(error, ValueError):
            shapes = ", ".join(f"{name} {np.shape(x)}" for name, x in case.arguments.items())
            yield f"That usually means that two shapes do not fit. Here they are {shapes}."

    def names_used(self, f: Function) -> set[str]:
        return names_used(f)

    def judge(self, f: Any, exercises: Mapping[str, Any]) -> Verdict:
        if not callable(f):
            return Verdict(f"Not yet: the answer should be a function, not {show(f)}.")
        if is_empty(f):
            return BLANK
        with captured():
            verdict = self._verdict(f)
        if verdict or self.rests_on is None:
            return verdict
        earlier, name = self.rests_on
        if name in self.names_used(f) and not exercises[earlier].judge(namespace(f).get(name), {}):
            return Verdict(f"Not yet: this uses `{name}`, so solve exercise {earlier} first.")
        return verdict

    def _outcome(self, f: Function, case: Case) -> Outcome:
        try:
            return self.run(f, **case.arguments)
        except Exception as error:
            return error

    def _verdict(self, f: Function) -> Verdict:
        cases = list(self.cases(np.random.default_rng(0)))
        rights = [self.run(self.right, **case.arguments) for case in cases]
        outcomes = [self._outcome(f, case) for case in cases]
        failed = [i for i in range(len(cases)) if not _alike(outcomes[i], rights[i])]
        if not failed:
            return self._verdict_on_method(f)
        case, got, right = cases[failed[0]], outcomes[failed[0]], rights[failed[0]]
        if isinstance(got, NotImplementedError):
            return BLANK

        advice = ""
        if not all(isinstance(outcomes[i], Exception) for i in failed):  # crashes are all alike
            tried = [(case, got), *zip(cases, outcomes)]  # the first rules out the most
            advice = self.recognise(f, tried) or _constant_factor(outcomes, rights)
        lines = [f"Not yet. {advice or case.note}".strip(), "The smallest case that fails:"]
        lines += (f"  {line}" for line in self.describe(**case.arguments))
        with captured() as printed:  # a student's prints, for this case alone
            self._outcome(f, case)
        if printed.getvalue():
            lines += "It printed:", textwrap.indent(printed.getvalue().rstrip(), "  ")
        if isinstance(got, Exception):
            return Verdict("\n".join([*lines, *self.crash(f, case, got)]))
        lines += list(_differences(got, right))[:_MOST_LISTED]
        return Verdict("\n".join(lines), self.draw(f, case, got, right))

    def _verdict_on_method(self, f: Function) -> Verdict:
        try:
            objection = self.objection(f)
        except Exception as error:
            objection = f"it fails when the check looks at how it works.\n{_raised(f, error)}"
        return Verdict(f"Not yet. The numbers are right, but {objection}") if objection else RIGHT

    def recognise(self, f: Function, tried: list[tuple[Case, Outcome]]) -> str:
        """The words for the first mistake that does what the answer does, in every case."""
        for mistake, advice in self.mistakes:
            if all(_alike(x, self._outcome(mistake, case)) for case, x in tried):
                return advice
        return ""


class DifferentiatedExercise(FunctionExercise):
    """A function of one Value, or of an array of them, whose gradient must be right too."""

    def run(self, f: Function, /, **arguments: Any) -> Results:
        (point,) = arguments.values()
        x = array(point) if np.ndim(point) else Value(point)
        results = {"The value": to_numbers(y := returned(f(x)))}
        for node in np.ravel(np.asarray(y, object)):
            if isinstance(node, Value):
                node.backward()
        return results | {"The gradient": np.array(x.grad, float)}


def alone_and_in_pairs(template: Function, slips: dict[str, str]) -> Mistakes:
    """Mistakes made by `template(..., slips=names)`, which is right but for those slips."""
    chosen = [*combinations(slips, 1), *combinations(slips, 2)]
    return [
        (partial(template, slips=names), " ".join(map(slips.__getitem__, names)))
        for names in chosen
    ]


def sample(rng: np.random.Generator, *shape: int) -> Any:
    """Numbers up to ±2.5 that are short to print: an array, or with no shape, one float."""
    numbers = rng.choice([-1, 1], shape) * rng.integers(1, 26, shape) / 10
    return numbers if shape else float(numbers)


def returned(result: Any) -> Any:
    if result is None:
        raise Malformed("It returns None. Is a `return` missing?")
    return result


def to_numbers(result: Any, name: str = "The result") -> Floats:
    try:
        return np.array(floats(result, name))
    except TypeError, ValueError:
        raise Malformed(f"{name} should be a number or an array, not {show(result)}.") from None


def written(x: Any) -> str:
    """A number or an array, on one line."""
    return f"[{', '.join(map(written, x))}]" if np.ndim(x) else f"{x + 0.0:.6g}"


def agree(got: Floats, right: Floats) -> bool:
    """Equal, but for rounding. An axis of length 1 may be missing, but not added."""
    if got.shape not in (right.shape, right.squeeze().shape):
        return False
    return np.allclose(got.ravel(), right.ravel(), rtol=1e-5, atol=1e-7, equal_nan=True)


def _raised(f: Function, error: Exception) -> str:
    line = failing_line(f, error)
    return f"{f'The line `{line}`' if line else 'It'} raised {type(error).__name__}: {error}"


def _alike(a: Outcome, b: Outcome) -> bool:
    if isinstance(a, Exception) or isinstance(b, Exception):
        return isinstance(a, Exception) and isinstance(b, Exception)
    return all(agree(a[name], b[name]) for name in b)


def _constant_factor(outcomes: list[Outcome], rights: list[Results]) -> str:
    """Words for an answer that is right but for one factor, in some or all of its results."""
    pairs = []
    for got, right in zip(outcomes, rights):
        if isinstance(got, Exception) or any(got[name].shape != right[name].shape for name in got):
            return ""
        pairs += [(got[name], x) for name, x in right.items() if not agree(got[name], x)]
    ours, theirs = (np.concatenate(side, None) for side in zip(*pairs))
    factor = ours @ theirs / (theirs @ theirs)
    if len(pairs) < len(rights) / 2 or not abs(factor) > 1e-6 or not agree(ours / factor, theirs):
        return ""
    if np.isclose(factor, -1):
        return "A sign is wrong."
    return f"It is off by a factor of {factor:.4g}."


def _differences(got: Results, right: Results) -> Iterator[str]:
    for name, x in right.items():
        if agree(got[name], x):
            continue
        if got[name].shape != x.shape:
            yield f"{name} has shape {got[name].shape}, but should have shape {x.shape}."
        else:
            yield f"{name} is {written(got[name])}, but should be {written(x)}."
