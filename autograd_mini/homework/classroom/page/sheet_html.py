"""One student's sheet as HTML. It has no answer, and no name."""

from ....viz.common.formula import Formula, Symbol, as_text, plain
from ....viz.common.pages import shape_data
from ....viz.common.scene import TEXT, Label, Line, Shape, bounds, extent
from ...content import Box, Given, on_one_line
from ...points import in_words
from ...sheet import Worksheet
from ..markup import bullets, mathematics


def sheet_html(sheet: Worksheet) -> str:
    content = sheet.content
    task = [*content.task, ["Work to 3 decimal places."]]
    parts = [
        '<h2 id="problem" tabindex="-1">The problem</h2>',
        bullets(map(mathematics, task)),
        _figure(content.figure, content.figure_alt) if content.figure else "",
        f'<h2>Your numbers</h2><div class="givens">{"".join(map(_given, content.givens))}</div>',
    ]
    for n, section in enumerate(content.sections, 1):
        heading = f"<h2>{n}. {section.title} ({in_words(sheet.points[section.part])})</h2>"
        boxes = "".join(_box(box, f"{n}-{i}") for i, box in enumerate(section.boxes))
        parts.append(f'<section>{heading}<div class="boxes">{boxes}</div></section>')
    return "".join(parts)


def _given(given: Given) -> str:
    cells = [f"<li>{mathematics(label)} = {text}</li>" for row in given.rows for label, text in row]
    return f'<ul style="--columns:{len(given.rows[0])}">{"".join(cells)}</ul>'


def _box(box: Box, id: str) -> str:
    return (
        f'<div class="box"><label for="box{id}">{mathematics(box.label)} =</label>'
        f'<input id="box{id}" name="{as_text(box.name)}" aria-describedby="note{id}" '
        'autocomplete="off" autocapitalize="off" autocorrect="off" spellcheck="false">'
        f'<small id="note{id}" aria-live="polite"></small></div>'
    )


def _figure(shapes: list[Shape], alt: str) -> str:
    left, top, right, bottom = bounds(shapes)
    width = right - left
    drawn = [_line(x) for x in shapes if isinstance(x, Line)]
    drawn += [_label(x) for x in shapes if isinstance(x, Label)]
    return (
        f'<div class="wide" tabindex="0" role="img" aria-label="{as_text(alt)}">'
        f'<svg viewBox="{left:.0f} {top:.0f} {width:.0f} {bottom - top:.0f}" '
        f'style="--width:{width:.0f}px" font-size="{TEXT}">{"".join(drawn)}</svg></div>'
    )


def _line(line: Line) -> str:
    svg = shape_data(line)
    return (
        f'<path d="{svg["points"]}" fill="none" stroke="{line.colour}" '
        f'stroke-width="{line.thickness}"/>'
    ) + (f'<polygon points="{svg["head"]}" fill="{line.colour}"/>' if line.head else "")


def _label(label: Label) -> str:
    (x, y), (width, height) = label.at, extent(label)
    svg = ""
    if label.fill or label.stroke:
        svg = (
            f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" '
            f'height="{height:.1f}" rx="{label.radius}" fill="{label.fill or "none"}" '
            f'stroke="{label.stroke or "none"}" stroke-width="{label.thickness}"/>'
        )
    for n, line in enumerate(label.lines):
        baseline = y + TEXT * (0.35 + 1.35 * (n - (len(label.lines) - 1) / 2))
        svg += f'<text x="{x:.1f}" y="{baseline:.1f}" fill="{label.colour}">{_spans(line)}</text>'
    return svg


def _spans(line: Formula) -> str:
    """SVG has no <sub>: each span moves the baseline from where the last one left it."""
    runs: list[tuple[str, str, int]] = []  # text, class, and how far it is lowered
    for piece in on_one_line(line):
        if isinstance(piece, Symbol):
            runs.append((piece.base, "variable" * piece.italic, 0))
            runs += [(x, "script", dy) for x, dy in ((piece.sup, -6), (piece.sub, 4)) if x]
        else:
            runs.append((plain([piece]), "", 0))
    return "".join(
        f'<tspan class="{kind}" dy="{dy - before}">{as_text(text)}</tspan>'
        for (text, kind, dy), before in zip(runs, [0, *(dy for *_, dy in runs)])
    )
