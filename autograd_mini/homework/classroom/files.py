"""Small helpers for writing a class's files."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ...nn.progress import Progress


def make_folder(folder: str | os.PathLike[str]) -> Path:
    (path := Path(folder).expanduser()).mkdir(parents=True, exist_ok=True)
    return path


def file_name(text: str) -> str:
    """A name that every system takes, and that leads out of no folder."""
    name = re.sub(r"[^\w@. -]", "_", text)[:60].strip(". ") or "_"
    return "_" + name if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) else name


def with_progress[Item](items: Collection[Item], unit: str) -> Iterator[Item]:
    progress = Progress(len(items), None, unit)
    try:
        for item in items:
            yield item
            progress.advance(1)
    finally:
        progress.close()
