"""`explain`: a gradient as a sum over paths."""

import heapq
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from ..engine.graph import adjoints, topological_order
from ..engine.reals import NO_GRADIENT, to_count
from ..engine.value import Value
from .canvas import Drawing, printable
from .drawing import draw
from .words import Names, number, plural, root

_LONGEST = 8  # steps of a path that are written out


class Path(NamedTuple):
    """Nodes from the input to the output, the slope of each step, and the slopes' product."""

    nodes: list[Value]
    slopes: list[float]
    product: float


@dataclass(frozen=True, repr=False)
class Explanation:
    """The largest `paths`, the `count` of all paths, and their exact `total`: the gradient."""

    y: Value
    wrt: Value
    paths: list[Path]
    count: int
    total: float
    names: Mapping[str, Any] | None

    def draw(self, **options: Any) -> Drawing:
        """The graph with these paths lit. It takes the options of `ag.draw`."""
        lit = [self.wrt, self.y, *(node for path in self.paths for node in path.nodes)]
        return draw(self.y, self.names, highlight=lit, **options)

    def _names(self) -> dict[Value, str]:
        named = Names(self.names)
        nodes = {node for path in self.paths for node in path.nodes}
        return {x: named(x) or str(x.op or "input") for x in (*nodes, self.y, self.wrt)}

    def _summary(self) -> str:
        if not self.count:
            return "no path carries a gradient"
        huge = self.count > 10**30
        count = (
            f"about 10^{math.log10(self.count):.0f} paths" if huge else plural(self.count, "path")
        )
        cut = f"; the largest {len(self.paths)} are shown" if self.count > len(self.paths) else ""
        return f"the sum over {count}{cut}"

    def __repr__(self) -> str:
        name = self._names()
        lines = [f"∂{name[self.y]}/∂{name[self.wrt]} = {number(self.total, 6)}: {self._summary()}"]
        for path in self.paths:
            route = " → ".join(_elided([name[node] for node in path.nodes], "…"))
            factors = " × ".join(_elided(list(map(number, path.slopes)), "…")) or "1"
            lines.append(f"  {route}:  {factors} = {number(path.product)}")
        return "\n".join(lines)

    @property
    def latex(self) -> str:
        """The chain rule along each path, as LaTeX for math mode."""
        name = {node: _text(text) for node, text in self._names().items()}

        def partial(a: Value, b: Value) -> str:
            return rf"\dfrac{{\partial {name[b]}}}{{\partial {name[a]}}}"

        rows = []
        for path in self.paths:
            chain = r"\,".join(
                _elided([partial(*pair) for pair in pairwise(path.nodes)], r"\cdots")
            )
            factors = r" \times ".join(_elided(list(map(_number, path.slopes)), r"\cdots"))
            rows.append(f"{chain or 1} &= {factors or 1} = {_number(path.product)}")
        total = rf"\mathbf{{{_number(self.total, 6)}}} \quad {_text(f'({self._summary()})')}"
        rows.append(f"{partial(self.wrt, self.y)} &= {total}")
        return r"\begin{aligned} " + r" \\[6pt] ".join(rows) + r" \end{aligned}"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex}$"


def _elided(items: list[str], dots: str) -> list[str]:
    return items if len(items) <= _LONGEST + 1 else [*items[:4], dots, *items[-4:]]


def _number(x: float, precision: int = 4) -> str:
    text = number(x, precision).replace("−", "-").replace("inf", r"\infty")
    text = re.sub(r"e(-?\d+)", r" \\cdot 10^{\1}", text).replace("NaN", r"\text{NaN}")
    return f"{{{text}}}"


def _text(label: str) -> str:
    """Special characters go outside \\text, where LaTeX and MathJax agree on how to write them."""
    specials = {"\\": r"\backslash", "^": r"\hat{\ }", "~": r"\sim", "<": "<", ">": ">", "|": "|"}
    specials |= {c: "\\" + c for c in "{}$&#%_"}
    pieces = filter(None, re.split(r"([\\^~<>|{}$&#%_])", printable(label)))
    return "".join(f"{{{specials[p]}}}" if p in specials else rf"\text{{{p}}}" for p in pieces)


def explain(
    y: Any, wrt: Any, names: Mapping[str, Any] | None = None, limit: int = 8
) -> Explanation:
    """Why dy/d(wrt) is what it is: the product of the slopes on each path, and their sum.

    Of many paths, the `limit` largest are kept. It writes no `grad`.

    >>> x = ag.Value(2)
    >>> h = 3 * x
    >>> y = h * h + h
    >>> ag.explain(y, x, names=locals())
    ∂y/∂x = 39: the sum over 3 paths
      x → h → mul → y:  3 × 6 × 1 = 18
      x → h → mul → y:  3 × 6 × 1 = 18
      x → h → y:  3 × 1 = 3
    """
    y, wrt, limit = root(y), root(wrt), to_count(limit, "limit")
    # For each node: how many paths reach it, and the largest as (product, node, slope, the rest).
    counts, best = {wrt: 1}, {wrt: [(1.0, wrt, 1.0, None)]}
    for node in topological_order(y, given=[wrt]):
        steps = [
            (x, s) for x, s in zip(node.operands, node.slopes) if s is not NO_GRADIENT and x in best
        ]
        if steps and node is not wrt:
            counts[node] = sum(counts[x] for x, _ in steps)
            longer: Any = [(path[0] * s, node, s, path) for x, s in steps for path in best[x]]
            best[node] = heapq.nlargest(
                limit, longer, key=lambda p: abs(p[0]) if p[0] == p[0] else math.inf
            )
    paths = []
    for link in best.get(y, []):
        links: list[Any] = [link]
        while links[-1][3]:
            links.append(links[-1][3])
        paths.append(Path([x[1] for x in links[::-1]], [x[2] for x in links[-2::-1]], link[0]))
    total = adjoints(y).get(wrt, 0.0)
    return Explanation(
        y, wrt, paths, counts.get(y, 0), total, None if names is None else dict(names)
    )
