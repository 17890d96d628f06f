"""`Results`: a marked class, and the files that it is written to."""

import os
from collections.abc import Mapping

from ...viz.common.labels import plural
from ..sheet import Worksheet
from .class_list import ClassList
from .feedback import feedback_page
from .files import file_name, make_folder, with_progress
from .marking import Marked
from .summary import summary_page


class Results:
    """A marked class.

    Attributes
    ----------
    marks : dict
        The `Marks` of each student who handed in, by ID.
    problems : list of str
        A line for each thing that the lecturer should look at.
    """

    def __init__(
        self,
        title: str,
        class_list: ClassList,
        sheets: Mapping[str, Worksheet],
        scripts: Mapping[str, Marked],
        problems: list[str],
    ) -> None:
        self._title, self._class_list = title, class_list
        self._sheets, self._scripts = sheets, scripts
        self.marks, self.problems = {id: x.marks for id, x in scripts.items()}, problems

    def save(self, folder: str | os.PathLike[str]) -> Results:
        """Write grades.csv, summary.html, and a page for each student in feedback/.

        Parameters
        ----------
        folder : path
            It is made if need be.

        Returns
        -------
        Results
            Itself, so that a notebook shows the problems.
        """
        root, students = make_folder(folder), self._class_list.students
        out_of = sum(next(iter(self._sheets.values())).points.values())
        totals = {id: marks.score * out_of for id, marks in self.marks.items()}
        (root / "grades.csv").write_bytes(self._class_list.with_marks(self._title, totals, out_of))
        links, feedback = self._feedback_files(), make_folder(root / "feedback")
        for id in with_progress(self._scripts, "pages"):
            page = feedback_page(self._title, students[id], self._sheets[id], self._scripts[id])
            (feedback / links[id]).write_text(page, encoding="utf-8")
        summary = summary_page(self._title, students, self.marks, self.problems, links)
        (root / "summary.html").write_text(summary, encoding="utf-8")
        return self

    def _feedback_files(self) -> dict[str, str]:
        """Two IDs, such as a/b and a_b, can come to one name."""
        names: dict[str, str] = {}
        taken: set[str] = set()
        for id in self._class_list.students:
            name = file_name(id)
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
            names[id] = f"{name}.html"
        return names

    def __repr__(self) -> str:
        line = (
            f"{self._title}: {len(self.marks):,} of {plural(len(self._sheets), 'student')} marked"
        )
        if self.marks:
            line += f", mean {sum(x.score for x in self.marks.values()) / len(self.marks):.0%}"
        return "\n".join([line, *(f"  {problem}" for problem in self.problems)])
