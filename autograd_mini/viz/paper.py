"""PDFs, set by Typst. Data reach a template as JSON, so no text is ever read as markup."""

import json
import math
from dataclasses import is_dataclass
from functools import cache
from typing import Any

from ..engine.extras import require
from .canvas import printable
from .pages import template


def typeset(name: str, data: dict[str, Any], form: str = "pdf") -> bytes:
    """The template `name`, filled with `data`, as a "pdf" or, if it is one page, as a "png"."""
    source = (template("paper.typ") + template(f"{name}.typ")).encode()
    inputs = {"data": json.dumps(_plain(data))}
    return bytes(
        require("typst", "print").compile(
            source, format=form, font_paths=_fonts(), sys_inputs=inputs
        )
    )


@cache
def _fonts() -> Any:
    """Typst's own fonts set the mathematics, and the machine's cover other scripts."""
    return require("typst", "print").Fonts()


def _plain(item: Any) -> Any:
    """Shapes and formulas as lists and dicts, each dict with its class as "kind"."""
    if isinstance(item, str):
        return item if item.isprintable() else printable(item)
    if isinstance(item, float):
        return item if math.isfinite(item) else None
    if isinstance(item, (list, tuple)):
        return list(map(_plain, item))
    if isinstance(item, dict):
        return {key: _plain(each) for key, each in item.items()}
    if is_dataclass(item):
        return _plain(vars(item) | {"kind": type(item).__name__})
    return item
