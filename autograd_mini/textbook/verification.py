"""The engine's numbers beside the closed forms'."""

from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np

from ..engine.reals import Floats
from .closed_forms import closed_form
from .networks import TextbookNetwork

TOLERANCE = 1e-12
_LONGEST_TABLE = 60
_HEADINGS = ("term", "formula", "closed form", "engine", "difference")


class Comparison(NamedTuple):
    """One term, both ways."""

    name: str
    formula: str
    closed: Floats
    engine: Floats

    @property
    def error(self) -> Floats:
        return np.abs(self.engine - self.closed)

    @property
    def ok(self) -> bool:
        return bool(self.error.max() <= TOLERANCE * max(1, np.abs(self.closed).max()) < np.inf)


@dataclass(frozen=True, repr=False)
class Verification:
    """What `verify` returns. It prints as a table."""

    network: str
    comparisons: list[Comparison]

    @property
    def ok(self) -> bool:
        """Whether each term agrees to 1e-12; relative to its largest entry, if that exceeds 1."""
        return all(term.ok for term in self.comparisons)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def max_error(self) -> float:
        """The largest absolute difference."""
        return float(np.max([term.error.max() for term in self.comparisons]))

    def _table(self) -> tuple[list[tuple[str, ...]], str]:
        count = sum(term.closed.size for term in self.comparisons)
        rows: list[tuple[str, ...]] = []
        for term in self.comparisons:
            error, indices = term.error, list(np.ndindex(term.closed.shape))
            formula = term.formula
            for i in indices if count <= _LONGEST_TABLE else [indices[error.argmax()]]:
                numbers = f"{term.closed[i]:.12f}", f"{term.engine[i]:.12f}", f"{error[i]:.1e}"
                rows.append((f"{term.name}[{','.join(map(str, i))}]", formula, *numbers))
                formula = ""
        wrong = ", ".join(term.name for term in self.comparisons if not term.ok)
        verdict = f"MISMATCH in {wrong}" if wrong else f"all {count} numbers agree"
        shown = "" if count <= _LONGEST_TABLE else " (the worst of each term is shown)"
        return rows, f"{self.network}: {verdict}, largest difference {self.max_error:.1e}{shown}"

    def __repr__(self) -> str:
        rows, verdict = self._table()
        widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows)]
        lines = [
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>>>", widths))
            for row in (_HEADINGS, *rows)
        ]
        return "\n".join([*lines, verdict])

    def _repr_html_(self) -> str:
        def line(cells: tuple[str, ...], tag: str) -> str:
            sides = ("left", "left", "right", "right", "right")
            return "".join(
                f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides)
            )

        rows, verdict = self._table()
        body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in rows)
        head = f"<thead><tr>{line(_HEADINGS, 'th')}</tr></thead>"
        return f"<table>{head}<tbody>{body}</tbody></table><p><b>{escape(verdict)}</b></p>"


def verify(net: TextbookNetwork, x: Any, t: Any, derivative: Any = None) -> Verification:
    """Compare the engine's error terms and gradients with the textbook's formulas.

    Parameters
    ----------
    net : SquaredErrorNetwork or SigmoidSoftmaxNetwork
        The network, at its present weights.
    x : array_like
        One observation's inputs.
    t : array_like or int
        Its target. For a softmax network, a class index will do.
    derivative : callable or dict, optional
        g′ for an activation that `closed_form` does not know, or a dict from each g to its g′.

    Returns
    -------
    Verification
        It prints as a table. It is true, as is its `ok`, if each term agrees to 1e-12 (relative to
        its largest entry, if that exceeds 1). `max_error` is the largest absolute difference.

    Examples
    --------
    >>> ag.verify(ag.SquaredErrorNetwork([2, 3, 2], rng=0), x=[0.5, -1], t=[0, 1]).ok
    True
    """
    closed, engine = closed_form(net, x, t, derivative), net.terms(x, t)
    comparisons = [
        Comparison(name, formula, closed[name], engine[name])
        for layer in reversed(net.notation)
        for name, formula in zip((layer.error, layer.d_weight, layer.d_bias), layer.formulas)
        if name in closed
    ]
    return Verification(repr(net), comparisons)
