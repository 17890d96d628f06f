"""What students hand in: the page's files, in a folder or a zip, or the rows of a table.

A file is JSON, and a stored format: every later release must read each version.

    {"format": "autograd_mini hand-in", "version": 1, "title": "Homework 1", "id": "004217",
     "sheet": "<fingerprint>", "saved": "2027-01-04T19:30:00.000Z", "answers": {"e_k[0]": "-0.148"}}

The ID and the answers are as they were typed.
"""

import base64
import hashlib
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ...engine.reals import show
from ..problem import flat
from ..sheet import Worksheet
from .tables import Table, from_csv, from_frame, is_usual_id, same_heading

FORMAT, VERSION = "autograd_mini hand-in", 1
LARGEST_FILE, LARGEST_ZIP, MOST_FILES = 200_000, 250_000_000, 20_000  # sizes in bytes, unpacked
_DAMAGED = OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error
_Opener = Callable[[], IO[Any]]


class HandIn(NamedTuple):
    source: str  # the file or row, for messages
    id: str
    answers: dict[str, Any]
    sheet: str | None = None  # a row of a table has no fingerprint
    saved: str = ""


def digest(*parts: Any) -> str:
    return base64.b32encode(hashlib.sha256(json.dumps(parts).encode()).digest()[:10]).decode()


def fingerprint(sheet: Worksheet, seed: str) -> str:
    """It tells one sheet from another, and with the seed unknown says nothing of the answers."""
    givens = {name: np.ravel(x).tolist() for name, x in sheet.given.items()}
    # Irrational weights keep the sum off the edges of rounding, where machines could differ.
    answers = math.pi + sum(x * math.sqrt(n + 2.1) for n, x in enumerate(flat(sheet.key)))
    return digest(seed, givens, list(sheet.key), f"{answers:.5g}")


def collect(handed_in: Any, id_heading: str, problems: list[str]) -> list[HandIn]:
    """All that can be read. A line is added to `problems` for each file that cannot."""
    if hasattr(handed_in, "columns"):
        return _rows(from_frame(handed_in), id_heading)
    if not isinstance(handed_in, str | os.PathLike):
        raise TypeError(
            f"handed_in must be a folder, a zip, a CSV file or a DataFrame, not {show(handed_in)}"
        )
    path = Path(handed_in).expanduser()
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        names = [file.relative_to(path).as_posix() for file in files]
        return list(_files([(x, partial((path / x).open, "rb")) for x in names], problems))
    if path.suffix.lower() == ".zip":
        return _zipped(path, problems)
    if path.suffix.lower() == ".json":
        return list(_files([(path.name, partial(path.open, "rb"))], problems))
    table = from_csv(path, lambda x: same_heading(x, id_heading) or is_usual_id(x))
    return _rows(table, id_heading)


def _zipped(path: Path, problems: list[str]) -> list[HandIn]:
    """Nothing is unpacked to disk, so a name in the zip is only ever text."""
    too_large = ValueError(
        f"{path.name} is too large: a zip may hold {MOST_FILES:,} files and "
        f"{LARGEST_ZIP // 10**6} MB, unpacked. If you trust it, unpack it and mark the folder"
    )
    if path.stat().st_size > LARGEST_ZIP:
        raise too_large
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise ValueError(f"{path.name} is damaged, or is no zip: download it again") from None
    with archive:
        entries = [each for each in archive.infolist() if not each.filename.endswith("/")]
        if len(entries) > MOST_FILES or sum(each.file_size for each in entries) > LARGEST_ZIP:
            raise too_large
        return list(_files([(x.filename, partial(archive.open, x)) for x in entries], problems))


def _files(files: list[tuple[str, _Opener]], problems: list[str]) -> Iterator[HandIn]:
    for name, opener in files:
        if name.startswith("__MACOSX/") or name.endswith(".DS_Store"):  # the Finder's own notes
            continue
        try:
            with opener() as file:
                yield _parsed(name, file.read(LARGEST_FILE + 1))
        except (ValueError, *_DAMAGED) as error:
            problems.append(f"{name} cannot be read, and is not marked: {error}.")


def _parsed(name: str, content: bytes) -> HandIn:
    if len(content) > LARGEST_FILE:
        raise ValueError("it is far larger than a file that the students' page saves")
    try:
        stored = json.loads(content)
    except ValueError, RecursionError:
        stored = None
    match stored:
        case {"format": kind, "version": int(version)} if kind == FORMAT and version > VERSION:
            raise ValueError("it was saved by a later release of autograd_mini")
        case {
            "format": kind,
            "id": str(id),
            "sheet": str(sheet),
            "saved": str(saved),
            "answers": dict(answers),
        } if kind == FORMAT:
            return HandIn(name, id, answers, sheet, saved)
    raise ValueError("it is not a file that the students' page saved, or it has been damaged")


def _rows(table: Table, id_heading: str) -> list[HandIn]:
    has_it = any(same_heading(heading, id_heading) for heading in table.header)
    column = table.id_column(id_heading if has_it else None)
    for heading in filter(str.strip, table.header):
        if table.header.count(heading) > 1:
            raise ValueError(f"{table.source} has more than one column {heading!r}")
        if heading.count("[") != heading.count("]"):
            raise ValueError(
                f"the heading {heading!r} of {table.source} is cut at a comma: put headings "
                'such as "w[0,1]" in quotation marks'
            )
    return [
        HandIn(
            place,
            cells[column],
            {x: cell for x, cell in zip(table.header, cells) if x != table.header[column]},
        )
        for place, cells in table.rows
    ]
