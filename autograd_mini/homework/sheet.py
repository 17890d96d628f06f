"""`worksheet`: backpropagation by hand, to set and to mark."""

import copy
import numbers
import os
import unicodedata
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..engine.reals import show, to_count
from ..nn.layers import MLP
from ..nn.module import Module
from ..textbook.passes import Loss, learning_rate
from ..viz.common.canvas import checked_path, shortened
from ..viz.common.formula import plain
from .content import Content, as_printed
from .function_problem import FunctionProblem
from .marking import mark
from .marks import Marks
from .network_problem import NetworkProblem
from .paper import Page, on_paper, pdf
from .points import checked_points, in_words
from .problem import Numbers, Problem
from .reading import Names, Script, read
from .variants import variant

Subject = MLP | Callable[..., Any]
TITLE = "Backpropagation by hand"


def worksheet(
    subject: Subject,
    x: Any = None,
    t: Any = None,
    lr: float | None = None,
    loss: Loss | None = None,
    *,
    rng: int | str | None = None,
    name: str | None = None,
    points: Mapping[str, float] | None = None,
    inactive: int = 0,
) -> Worksheet:
    """Set one sheet of backpropagation by hand, on a small network or a function of scalars.

    Give the numbers as `x` and `t`, or have them drawn from the seed `rng`. For a whole class, see
    `assignment`.

    Parameters
    ----------
    subject : nn.MLP or callable
        A network of up to 32 weights and biases, or a function of up to 8 scalars and 16 ops.
    x : array_like or dict, optional
        The network's input, or the function's arguments, in order or by name.
    t : array_like or int, optional
        The network's target.
    lr : float, optional
        The learning rate. With it, a network's sheet asks for one update too.
    loss : callable, optional
        `loss(outputs, t)`, for an MLP that is not one of the two textbook networks.
    rng : int or str, optional
        A seed, which is never printed. It draws the same numbers in every release.
    name : str, optional
        The name to print on the sheet. Without it there is a line to write one on.
    points : dict, optional
        The marks for "forward", "errors", "gradients" and "update": by default 25, 40, 20 and 15.
        A part that is left out is not asked.
    inactive : int, default 0
        How many hidden units are drawn on the flat side of a kink, such as a ReLU's.

    Returns
    -------
    Worksheet
        With `given` and `key`, `save` to write a PDF, and `mark`.

    Examples
    --------
    >>> sheet = ag.worksheet(lambda a, b: a * b + a, [2, 3])
    >>> sheet.key
    {'v1': 6.0, 'f': 8.0, 'd_v1': 1.0, 'd_a': 4.0, 'd_b': 2.0}
    >>> sheet.mark({"d_a": "3", "d_b": 2}).slips
    ['one path']
    """
    if (rng is None) == (x is None) or (rng is not None and t is not None):
        raise ValueError("give either the numbers, as x (and t), or a seed, as rng")
    if to_count(inactive, "inactive", 0) and rng is None:
        raise ValueError("inactive is for numbers that are drawn: give rng, and not x")
    problem = make_problem(subject, lr, loss, inactive)
    if rng is not None:
        given = draw_givens(problem, checked_seed(rng))
    elif isinstance(problem, NetworkProblem):
        if t is None:
            raise ValueError("a network's sheet needs the target t as well as x")
        given = problem.as_it_stands(x, t)
    else:
        if t is not None:
            raise ValueError("t is for networks: give a function's inputs as one list, x")
        given = problem.at(x)
    return Worksheet(problem, given, points, None if name is None else str(name))


def make_problem(
    subject: Subject, lr: float | None, loss: Loss | None, inactive: int
) -> NetworkProblem | FunctionProblem:
    if isinstance(subject, MLP):
        return NetworkProblem(subject, learning_rate(lr), loss, inactive)
    if isinstance(subject, Module) or not callable(subject):
        raise TypeError(f"a sheet is on an nn.MLP or a function of scalars, not {show(subject)}")
    if not (lr is None and loss is None) or inactive:
        raise ValueError("lr, loss and inactive are for networks, and not for a function")
    return FunctionProblem(subject)


def checked_seed(rng: Any) -> str:
    """17 and "17" are one seed."""
    if isinstance(rng, bool) or not isinstance(rng, str | numbers.Integral):
        raise TypeError(f"rng must be a name or number, as a str or an int, not {show(rng)}")
    return unicodedata.normalize("NFC", str(rng)).strip()


class UnsuitableNumbersError(ValueError):
    """The numbers make no sheet. Others may."""


def draw_givens(problem: Problem, seed: str) -> Numbers:
    given = variant(problem, seed)
    if isinstance(problem, NetworkProblem) and problem.penalty(given, problem.key(given)) > 1e-5:
        raise UnsuitableNumbersError(
            "no pencil numbers keep this network's units alive and its answers large enough to "
            "see: use fewer layers or other activations, or give the numbers as x and t"
        )
    return given


class Worksheet:
    """One student's sheet. It shows itself in a notebook.

    Attributes
    ----------
    given, key : dict
        The numbers that are given and the answers that are asked for, as floats and arrays.
    points : dict
        The marks for each part that is asked.
    name : str or None
        What is printed at its head.
    """

    def __init__(
        self,
        problem: Problem,
        given: Numbers,
        points: Mapping[str, float] | None,
        name: str | None,
        title: str = TITLE,
        instructions: str = "",
    ) -> None:
        self._problem, self._given, self._whole_key = problem, given, problem.key(given)
        if odd := [each for each, x in self._whole_key.items() if not np.isfinite(x).all()]:
            raise UnsuitableNumbersError(f"{odd[0]} is not finite at these numbers: give others")
        parts = problem.parts(given)
        self.points = checked_points(points, set(parts.values()))
        self._key = {each: x for each, x in self._whole_key.items() if parts[each] in self.points}
        self.given, self.key = copy.deepcopy((given, self._key))
        self.name, self._title, self._instructions = name, title, instructions

    @cached_property
    def content(self) -> Content:
        """What the sheet says."""
        whole = self._problem.content(self._given, "update" in self.points)
        return whole._replace(sections=[x for x in whole.sections if x.part in self.points])

    @cached_property
    def names(self) -> Names:
        """The names that an answer can go by."""

        def printed() -> dict[str, str]:
            boxes = [box for section in self.content.sections for box in section.boxes]
            return {write(box.label): box.name for box in boxes for write in (plain, as_printed)}

        return Names(self._whole_key, printed)

    def rule(self, box: str) -> str:
        """The formula of an answer, such as e_k[0]."""
        return self._problem.rule(self._given, box.partition("[")[0])

    def read(self, answers: Any) -> Script:
        """The answers as numbers, in the key's shapes."""
        return read(answers, self._key, self._given, self.names)

    def mark(self, answers: Any, digits: int = 3) -> Marks:
        """Mark a script.

        Parameters
        ----------
        answers : dict or Series
            Some or all of the key's names, or single elements such as "e_k[0]", each with a
            number, an array or typed text.
        digits : int, default 3
            The decimal places to which a student may round at every step.

        Returns
        -------
        Marks
            With `score`, a verdict on each number, the slips made, and advice.
        """
        script, digits = self.read(answers), to_count(digits, "digits")
        return mark(self._problem, self._given, script, self.points, digits)

    def page(self, key: bool = False, formulas: bool = False) -> Page:
        """The sheet, with the `formulas` if wanted; or the `key`, which always has them."""
        heading = {
            "title": self._title,
            "name": self.name and shortened(self.name),
            "instructions": list(filter(str.strip, self._instructions.splitlines())),
        }
        return on_paper(self.content, self.points, heading, bool(key), bool(formulas))

    def save(self, path: str | os.PathLike[str], key: bool = False, formulas: bool = False) -> Path:
        """Write `page(key, formulas)` to a .pdf file, and return its path."""
        target = checked_path(path, (".pdf",))
        target.write_bytes(pdf([self.page(key, formulas)]))
        return target

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.page()._repr_png_()

    def __repr__(self) -> str:
        lines = [self._title + (f": {self.name}" if self.name else "")]
        lines += map(plain, self.content.task)
        lines += [f"  {name} = {np.round(x, 4).tolist()}" for name, x in self._given.items()]
        for section in self.content.sections:
            names = dict.fromkeys(box.name.partition("[")[0] for box in section.boxes)
            if section.part == "forward" and isinstance(self._problem, FunctionProblem):
                names = dict.fromkeys(plain(box.label) for box in section.boxes)
            marks = in_words(self.points[section.part])
            lines.append(f"{section.title} ({marks}): {', '.join(names)}")
        return "\n".join(lines)
