"""Web pages: each is one file, made of a template, the shared style and script, and its data."""

import base64
import gzip
import json
import re
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from .canvas import Drawing
from .formula import Formula, as_text, html
from .scene import Line, Shape

_LINKED = re.compile(r'<link rel="stylesheet" href="(.+?)">|<script type="module" src="(.+?)">')
_IMPORT = re.compile(r'^import [^;]*?"(.+?)";\n', re.MULTILINE)


def page(template: Path, data: dict[str, Any]) -> str:
    """The template, with the style sheets and scripts that it links written into it.

    `data` takes the place of `{data}`, as JSON.
    """

    def inlined(link: re.Match[str]) -> str:
        if link[1]:
            return f"<style>\n{_read(template.parent / link[1])}</style>"
        return f'<script type="module">\n{bundle(template.parent / link[2])}'

    before, after = (_LINKED.sub(inlined, part) for part in _read(template).split("{data}"))
    return before + json.dumps(data, separators=(",", ":")).replace("<", "\\u003c") + after


def bundle(script: Path) -> str:
    """A JavaScript module after all that it imports, as one script. They share one scope."""
    sources: dict[Path, str] = {}

    def include(path: Path) -> None:
        if path not in sources:
            source = _read(path)
            for name in _IMPORT.findall(source):
                include((path.parent / name).resolve())
            sources[path] = re.sub("^export ", "", _IMPORT.sub("", source), flags=re.MULTILINE)

    include(script.resolve())
    return "\n".join(sources.values())


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def shape_data(shape: Shape, write: Callable[[Formula], str] = html) -> dict[str, Any]:
    """A shape as shapes.js draws it."""
    if isinstance(shape, Line):
        start, *rest = (f"{x:.1f},{y:.1f}" for x, y in shape.points)
        head = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.head)
        return vars(shape) | {"points": f"M{start}C{' '.join(rest)}", "head": head}
    at = [round(x, 1) for x in shape.at]
    return vars(shape) | {"at": at, "lines": list(map(write, shape.lines))}


def in_notebook(whole_page: str, still: Drawing, description: str, lines: Sequence[str]) -> str:
    """A frame that plays the page, and a picture with some text for where scripts do not run."""
    return _read(Path(__file__).with_name("notebook.html")).format(
        picture=still.data_url(dpi=72),  # small, since it is seldom seen
        description=as_text(description),
        lines="".join(f"<li>{escape(line)}</li>" for line in lines),
        page=base64.b64encode(gzip.compress(whole_page.encode(), mtime=0)).decode(),
        script=_read(Path(__file__).with_name("notebook.js")),
    )
