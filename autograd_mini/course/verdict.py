"""What `check` returns."""

from dataclasses import dataclass
from html import escape

from ..viz.common.canvas import Drawing


@dataclass(frozen=True, repr=False)
class Verdict:
    """The checker's `text`, with a `picture` if a graph failed. True for a right answer."""

    text: str
    picture: Drawing | None = None

    def __bool__(self) -> bool:
        return self.text == "Right."

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str | None:
        if self.picture is None:
            return None
        try:
            source = self.picture.data_url(dpi=96)
        except ImportError:  # there is no Graphviz here, and the text says it all
            return None
        return (
            f'<pre style="white-space:pre-wrap">{escape(self.text)}</pre>'
            f'<img alt="{escape(self.picture.text)}" src="{source}">'
        )


RIGHT, BLANK = Verdict("Right."), Verdict("Not answered yet.")
