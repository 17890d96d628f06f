"""Marking a class: whose each hand-in is, and what the lecturer should look at."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...viz.common.canvas import printable, shortened
from ...viz.common.labels import listing
from ..content import box_names
from ..marks import Marks
from ..problem import flat
from ..reading import is_stray_answer
from ..sheet import Worksheet
from .class_list import ClassList, Student
from .files import with_progress
from .hand_ins import HandIn, collect

# A script is marked against another student's sheet if it has this many of that key's numbers, and
# is pointed out if it then scores this much more.
_SHARED_NUMBERS, _BETTER_BY = 7, 0.15


class Marked(NamedTuple):
    hand_in: HandIn
    marks: Marks


class ClassMarker:
    def __init__(
        self,
        class_list: ClassList,
        sheets: Mapping[str, Worksheet],
        fingerprints: Mapping[str, str],
    ) -> None:
        self.class_list, self.sheets, self.fingerprints = class_list, sheets, fingerprints
        self.owners = {code: class_list.students[id] for id, code in fingerprints.items()}
        self.problems: list[str] = []
        self._stray_names: dict[str, None] = {}  # in order
        # A function with an `if` can give students different boxes.
        alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for id, sheet in sheets.items():
            alike[tuple(sheet.key)].append(id)
        self._keys = {
            names: (ids, np.array([flat(sheets[id].key) for id in ids]))
            for names, ids in alike.items()
        }

    def mark(self, handed_in: Any) -> dict[str, Marked]:
        """The script that counts for each student who has one, in the order of the class list."""
        hand_ins = collect(handed_in, self.class_list.id_heading, self.problems)
        scripts: dict[str, list[Marked]] = defaultdict(list)
        for hand_in in with_progress(sorted(hand_ins, key=lambda each: each.saved), "scripts"):
            if not (student := self._author(hand_in)):
                continue
            sheet = self.sheets[student.id]
            hand_in = hand_in._replace(answers=self._answers(hand_in, sheet))
            if hand_in.answers or hand_in.sheet:  # an empty row of a table is no hand-in
                scripts[student.id].append(Marked(hand_in, sheet.mark(hand_in.answers)))
        if self._stray_names:
            names = listing([repr(shortened(name)) for name in self._stray_names], most=8)
            self.problems.append(f"The sheet has no answer called {names}: these are not marked.")
        if not scripts:
            self.problems.append("Nothing was found that could be marked.")
        counted = {}
        for id, student in self.class_list.students.items():
            if id in scripts:
                counted[id] = self._latest(student, scripts[id])
                self._report_problems(student, counted[id])
        self.problems[:] = map(printable, self.problems)
        return counted

    def _author(self, hand_in: HandIn) -> Student | None:
        student, owner = self.class_list.find(hand_in.id), self.owners.get(hand_in.sheet or "")
        whose = f" It was done on the sheet of {owner}." if owner else ""
        if student is None:
            self.problems.append(
                f"{hand_in.source} has the unknown ID {shortened(hand_in.id)!r}, and is not "
                f"marked.{whose}"
            )
        elif hand_in.sheet not in (None, self.fingerprints[student.id]):
            whose = (
                whose or " Is it from another assignment, or has rng, lr or the subject changed?"
            )
            self.problems.append(
                f"{hand_in.source}, from {student}, is for another sheet, and is not marked.{whose}"
            )
            return None
        return student

    def _answers(self, hand_in: HandIn, sheet: Worksheet) -> dict[str, str]:
        """Those that are filled in, without a table's other columns."""
        answers = {}
        for name, answer in hand_in.answers.items():
            if answer is None or not str(answer).strip() or name in sheet.given:
                continue
            if sheet.names.find(name):
                answers[name] = str(answer)
            elif name not in self.class_list.table.header and is_stray_answer(name, str(answer)):
                self._stray_names[name] = None
        return answers

    def _latest(self, student: Student, scripts: list[Marked]) -> Marked:
        if len(scripts) > 1:
            each = ", ".join(f"{x.hand_in.source} ({x.marks.score:.0%})" for x in scripts)
            self.problems.append(
                f"{student} has {len(scripts)} hand-ins, of which the last counts: {each}."
            )
        return scripts[-1]

    def _report_problems(self, student: Student, script: Marked) -> None:
        marks, verdicts = script.marks, flat(script.marks.verdicts)
        if unreadable := np.compress(verdicts == "unreadable", box_names(marks.verdicts)).tolist():
            self.problems.append(f"{student} wrote no number for {listing(unreadable)}.")
        if set(verdicts) == {"blank"}:
            self.problems.append(f"{student} handed in an empty sheet, which scores 0.")
        elif other := self._better_fit(student, script):
            self.problems.append(
                f"The script of {student} fits the numbers of {other[0]}: it scores "
                f"{marks.score:.0%} on its own sheet, and {other[1]:.0%} on that one."
            )
        elif marks.follow_through < 1 and {"right", "follows"} & set(verdicts):
            self.problems.append(
                f"Few steps in the script of {student} use its sheet's numbers, so it earns "
                f"{marks.follow_through:.0%} of any follow-through. Check its {marks.score:.0%}."
            )

    def _better_fit(self, student: Student, script: Marked) -> tuple[Student, float] | None:
        """The other student whose sheet this script was worked on, and its score there."""
        sheet, answers = self.sheets[student.id], script.hand_in.answers
        ids, keys = self._keys[tuple(sheet.key)]
        shared = (abs(keys - flat(sheet.read(answers).numbers)) < 0.006).sum(axis=1)
        best = int(shared.argmax())
        if shared[best] < min(_SHARED_NUMBERS, keys.shape[1]) or ids[best] == student.id:
            return None
        score = self.sheets[ids[best]].mark(answers).score
        is_better = score >= script.marks.score + _BETTER_BY
        return (self.class_list.students[ids[best]], score) if is_better else None
