"""`Drawing`, and what all drawings share: colours, escaping, rendering and saving."""

import base64
import math
import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
lazy import graphviz

from .layout import has_fonts, in_graphviz

INK, MUTED, LINE, FAINT = "#1d2433", "#5b6578", "#8a94a6", "#d5d9e0"
WHITE, PANEL, PARAMETER = "#ffffff", "#f1f3f6", "#e3f3ea"  # results, inputs and weights
# Orange and blue stay apart under every common kind of colour blindness; so does the dark alarm.
POSITIVE, NEGATIVE, ALARM = "#e08214", "#2b7bba", "#7a0177"
FONT = "Helvetica,Arial,sans-serif"
LINE_LENGTH, MOST_LINES = 40, 3  # of a label


def share_of(x: float, largest: float) -> float:
    return 0.0 if x == 0 else abs(x) / largest if abs(x) < largest else 1.0


def tint(x: float, largest: float, least: float = 0.0, most: float = 0.62) -> str:
    """The colour of x's sign, paler as x is smaller."""
    if not math.isfinite(x):
        return ALARM
    strength = least + (most - least) * math.sqrt(share_of(x, largest))
    colour = POSITIVE if x > 0 else NEGATIVE if x < 0 else LINE
    full = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)
    return "#" + bytes(np.floor(255.5 - strength * (255 - full)).astype(np.uint8)).hex()


def largest_finite(numbers: Iterable[float]) -> float:
    return max((abs(x) for x in numbers if math.isfinite(x)), default=0.0)


def printable(text: str) -> str:
    """Control characters cannot be drawn, nor put in XML: show their codes."""
    return "".join(
        c if " " <= c < "\ud800" or "\udfff" < c < "\ufffe" or c > "\uffff" else ascii(c)[1:-1]
        for c in text
    )


def shortened(label: str) -> str:
    most = LINE_LENGTH * MOST_LINES
    return label if len(label) <= most else label[: most - 1] + "…"


def wrapped(label: str) -> list[str]:
    return textwrap.wrap(printable(shortened(label)), LINE_LENGTH, drop_whitespace=False)


def markup(text: str) -> str:
    """Text for a Graphviz HTML label, where a backslash would start an escape such as \\N."""
    lines = "<br/>".join(map(escape, wrapped(text)))
    return lines.replace("\\", "\\\\").replace("]", "&#93;") or " "


def cell(text: str, colour: str = INK, size: int = 14, **attributes: str | int | None) -> str:
    """A table cell around `text`, which is markup already."""
    extra = "".join(f' {key}="{value}"' for key, value in attributes.items() if value)
    return f'<td{extra}><font color="{colour}" point-size="{size}">{text}</font></td>'


def table(rows: list[str], padding: int = 3) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="{padding}">{body}</table>>'


def legend(keys: list[tuple[str, str]], note: str, lead: str = "") -> str:
    """A row of coloured keys, to go under a picture."""
    cells = [cell(f" {text} ", INK, 13, bgcolor=colour) + "<td></td>" for text, colour in keys]
    return table(["<td></td>", lead + "".join(cells) + cell(note, MUTED, 13)])


def new_graph(engine: str = "dot", **attributes: str) -> Any:
    font = {"fontname": FONT, "fontcolor": INK, "fontsize": "14"}
    graph_attr = {**font, "bgcolor": "white", "pad": "0.15", **attributes}
    return graphviz.Digraph(
        "autograd_mini", engine=engine, graph_attr=graph_attr, node_attr=font, edge_attr=font
    )


def checked_path(path: str | os.PathLike[str], endings: tuple[str, ...]) -> Path:
    target = Path(path).expanduser()
    if target.suffix.lower() not in endings:
        raise ValueError(f"path must end in {' or '.join(endings)}, not {target.name!r}")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {target.name!r}: no folder {str(target.parent)!r}")
    return target


@dataclass(frozen=True, repr=False)
class Drawing:
    """A picture. `graph` is a `graphviz.Digraph`; changes to it show in what is saved."""

    graph: Any
    text: str

    def render(self, form: str, dpi: int = 144) -> bytes:
        """The picture as "svg", "png", "pdf" or "dot". A PNG is sharp on dense screens at 144."""
        if form == "dot":
            return str(self.graph.source).encode()
        if form in ("png", "pdf") and not has_fonts():
            raise OSError(
                f"this machine has no fonts, so a {form.upper()} would have boxes for text: "
                "install one (on Debian, apt install fonts-dejavu-core), or save it as .svg"
            )
        with in_graphviz(self.graph.source) as graph:
            if form == "png":  # no larger than a viewer can open
                graph.graph_attr.update(dpi=str(dpi), size="50,50")
            return bytes(graph.draw(format=form, prog=self.graph.engine))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write an .svg, .png, .pdf or .dot file, and return its path."""
        target = checked_path(path, (".svg", ".png", ".pdf", ".dot"))
        target.write_bytes(self.render(target.suffix[1:].lower()))
        return target

    def data_url(self, dpi: int = 144) -> str:
        """The picture for an <img>: a PNG, or with no fonts on this machine an SVG."""
        form, kind = ("png", "png") if has_fonts() else ("svg", "svg+xml")
        return f"data:image/{kind};base64,{base64.b64encode(self.render(form, dpi)).decode()}"

    def _repr_png_(self) -> Any:
        # PNG is the one format that shows on GitHub and in an untrusted notebook.
        if not has_fonts():
            return None
        picture = self.render("png")
        return picture, {"width": int.from_bytes(picture[16:20]) // 2}

    def _repr_svg_(self) -> str | None:
        return None if has_fonts() else self.render("svg").decode()  # the browser has some

    def __repr__(self) -> str:
        return self.text
