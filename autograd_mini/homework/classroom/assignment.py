"""`assignment`: a sheet for each student in a class."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...engine.reals import show
from ...nn.layers import MLP
from ...textbook.passes import Loss
from ...viz.common.labels import plural
from ..network_problem import most_inactive
from ..paper import pdf, release_memory
from ..points import in_words
from ..problem import Problem
from ..sheet import (
    TITLE,
    Subject,
    UnsuitableNumbersError,
    Worksheet,
    checked_seed,
    draw_givens,
    make_problem,
)
from .class_list import ClassList, Student, normal_id
from .files import file_name, make_folder, with_progress
from .hand_ins import fingerprint
from .marking import ClassMarker
from .page.page import students_page
from .results import Results

_DRAWS = 4  # for one student, before a kind of sheet is given up
_IN_ONE_PDF = 250  # students. Typst needs 5 to 10 MB of memory for each


def assignment(
    subject: Subject,
    students: Any,
    *,
    rng: int | str,
    id: str | None = None,
    name: str | Sequence[str] | None = None,
    lr: float | None = None,
    loss: Loss | None = None,
    title: str = TITLE,
    instructions: str = "",
    points: Mapping[str, float] | None = None,
) -> Assignment:
    """Set backpropagation by hand for a whole class, with different numbers for each student.

    The same arguments give the same sheets in every release, so call it again to mark them. A
    student's numbers do not depend on who else is in the class. If the network has hidden ReLUs,
    one of them is inactive.

    Parameters
    ----------
    subject : nn.MLP or callable
        A small network or a function of scalars, as for `worksheet`.
    students : path, DataFrame or list
        The class list as a CSV file in UTF-8 or a DataFrame, or a list of IDs. Up to 5,000.
    rng : int or str
        The seed, which students never see. Use a new one for each assignment.
    id : str, optional
        The column of IDs. It can be left out if only one column has a heading such as "ID".
    name : str or list of str, optional
        The column or columns of names. By default, those with a heading such as "Name".
    lr : float, optional
        The learning rate. With it, a network's sheet asks for one update too.
    loss : callable, optional
        `loss(outputs, t)`, for an MLP that is not one of the two textbook networks.
    title : str, default "Backpropagation by hand"
        It heads every page, and the column of marks in grades.csv.
    instructions : str, optional
        Plain text for the top of each sheet, such as the deadline.
    points : dict, optional
        The marks for "forward", "errors", "gradients" and "update": by default 25, 40, 20 and 15.
        A part that is left out is not asked.

    Returns
    -------
    Assignment
        With `sheets`, `save` to write the students' page and the PDFs, and `mark`.

    Examples
    --------
    >>> hw = ag.assignment(lambda a, b: a * b + a, ["004217", "004218"], rng="week 1")
    >>> hw
    Backpropagation by hand: 2 students, 85 marks
    >>> sheet = hw.sheets["004217"]
    >>> sheet.mark(sheet.key).score
    1.0
    """
    if not isinstance(title, str) or not title.strip():
        raise ValueError(f"title must be some text, not {show(title)}")
    if not isinstance(instructions, str):
        raise TypeError(f"instructions must be text, not {show(instructions)}")
    seed, class_list = checked_seed(rng), ClassList(students, id, name)
    can_switch_off = isinstance(subject, MLP) and most_inactive(subject) > 0
    problems = [make_problem(subject, lr, loss, n) for n in ([1, 0] if can_switch_off else [0])]

    def sheet_for(student: Student) -> Worksheet:
        *tries, last = _draws(problems, f"{seed}\n{normal_id(student.id)}")
        printed = points, str(student), title, instructions
        for problem, own_seed in tries:
            with suppress(UnsuitableNumbersError):
                return Worksheet(problem, draw_givens(problem, own_seed), *printed)
        return Worksheet(last[0], draw_givens(*last), *printed)

    everyone = with_progress(class_list.students.values(), "sheets")
    sheets = {student.id: sheet_for(student) for student in everyone}
    return Assignment(class_list, sheets, seed, title, instructions)


def _draws(problems: Sequence[Problem], seed: str) -> Iterator[tuple[Problem, str]]:
    """One unlucky draw must not stop a whole class. Sheets depend on this order."""
    return ((problem, f"{seed}\n{n}") for problem in problems for n in range(_DRAWS))


class Assignment:
    """A class's sheets.

    Attributes
    ----------
    sheets : dict
        Each student's `Worksheet`, by ID, in the order of the class list.
    title : str
    """

    def __init__(
        self,
        class_list: ClassList,
        sheets: dict[str, Worksheet],
        seed: str,
        title: str,
        instructions: str,
    ) -> None:
        self._class_list, self.sheets = class_list, sheets
        self.title, self._instructions = title, instructions
        self._fingerprints = {id: fingerprint(sheet, seed) for id, sheet in sheets.items()}

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the students' web page, and every sheet and key as two PDFs.

        Parameters
        ----------
        folder : path
            It is made if need be. The page goes in students/, and sheets.pdf and keys.pdf in
            staff/. Past 250 students they go on in "sheets 2.pdf" and so on. It needs the `[print]`
            extra.

        Returns
        -------
        Path
            The folder.
        """
        root, volume = make_folder(folder), []
        with ThreadPoolExecutor() as pool:
            for n, sheet in enumerate(with_progress(self.sheets.values(), "sheets"), 1):
                volume.append((sheet.page(), sheet.page(key=True)))
                if n == len(self.sheets):  # all are laid out, so it can go on beside Typst
                    page = pool.submit(self._write_page, make_folder(root / "students"))
                elif len(volume) < _IN_ONE_PDF:
                    continue
                number = f" {math.ceil(n / _IN_ONE_PDF)}" if n > _IN_ONE_PDF else ""
                for name, content in zip(("sheets", "keys"), pool.map(pdf, zip(*volume))):
                    (make_folder(root / "staff") / f"{name}{number}.pdf").write_bytes(content)
                volume.clear()
                release_memory()
            page.result()
        return root

    def _write_page(self, folder: Path) -> None:
        html = students_page(self.sheets, self._fingerprints, self.title, self._instructions)
        (folder / f"{file_name(self.title)}.html").write_text(html, encoding="utf-8")

    def mark(self, handed_in: Any) -> Results:
        """Mark what the class handed in.

        Parameters
        ----------
        handed_in : path or DataFrame
            A folder or a zip of the files that the students' page saved, under any names. Or a CSV
            file or DataFrame with a row for each student: the ID, and columns such as `e_k[0]`.

        Returns
        -------
        Results
            With `marks`, `problems`, and `save` to write the grades, feedback and a summary.
        """
        marker = ClassMarker(self._class_list, self.sheets, self._fingerprints)
        scripts = marker.mark(handed_in)
        return Results(self.title, self._class_list, self.sheets, scripts, marker.problems)

    def __repr__(self) -> str:
        marks = sum(next(iter(self.sheets.values())).points.values())
        line = f"{self.title}: {plural(len(self.sheets), 'student')}, {in_words(marks)}"
        if (count := len(set(self._fingerprints.values()))) < len(self.sheets):
            line += f". Some share their numbers: the class has {plural(count, 'different sheet')}"
        return line
