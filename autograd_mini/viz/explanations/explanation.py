"""`explain`: a gradient as a sum over paths."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...engine.graph import adjoints, topological_order
from ...engine.reals import NO_GRADIENT, to_count
from ...engine.value import Value
from ..common.canvas import Drawing
from ..common.formula import label
from ..common.labels import Names, number, plural, root
from ..common.latex import aligned, latex, text
from ..common.op_formulas import bracketed, uses
from ..drawings.graph import draw

_LONGEST = 8  # steps of a path that are written out


class Path(NamedTuple):
    """Nodes from the input to the output, the slope of each step, and the slopes' product."""

    nodes: list[Value]
    slopes: list[float]
    product: float
    positions: list[int]  # of each node among the operands of the next


class _PathEnd(NamedTuple):
    """A path by its last step, so that making it longer copies nothing."""

    product: float
    node: Value
    position: int
    earlier: _PathEnd | None

    def size(self) -> float:
        return math.inf if math.isnan(self.product) else abs(self.product)

    def path(self) -> Path:
        ends = [self]
        while ends[-1].earlier:
            ends.append(ends[-1].earlier)
        first, *rest = reversed(ends)
        nodes, positions = [first.node, *(t.node for t in rest)], [t.position for t in rest]
        return Path(nodes, [t.node.slopes[t.position] for t in rest], self.product, positions)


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
        """The graph with these paths highlighted. It takes the options of `ag.draw`."""
        name, nodes = self._names(), set(topological_order(self.y))
        highlights = [self.wrt] if self.wrt in nodes else []
        highlights += self.y, *(node for path in self.paths for node in path.nodes)
        names = {name[x]: x for x in highlights} | dict(self.names or {})
        return draw(self.y, names, highlight=highlights, **options)

    def _names(self) -> dict[Value, str]:
        """As the walkthrough has them."""
        order = topological_order(self.y)
        named = Names(self.names, order)
        return {self.wrt: named(self.wrt) or "input"} | named.invent(order)

    def _summary(self) -> str:
        if not self.count:
            return "no path carries a gradient"
        if self.count > 10**30:
            count = f"about 10^{math.log10(self.count):.0f} paths"
        else:
            count = plural(self.count, "path")
        cut = f"; the largest {len(self.paths)} are shown" if self.count > len(self.paths) else ""
        return f"the sum over {count}{cut}"

    def __repr__(self) -> str:
        name = self._names()
        over, under = bracketed(name[self.y]), bracketed(name[self.wrt])
        lines = [f"∂{over}/∂{under} = {number(self.total, 6)}: {self._summary()}"]
        for path in self.paths:
            stops = [name[x] + use for x, use in zip(path.nodes, [*_uses(path), ""])]
            route = " → ".join(_elided(stops, "…"))
            factors = " × ".join(_elided(list(map(number, path.slopes)), "…")) or "1"
            lines.append(f"  {route}:  {factors} = {number(path.product)}")
        return "\n".join(lines)

    @property
    def latex(self) -> str:
        """The chain rule along each path, as LaTeX for math mode."""
        name = self._names()

        def partial(a: Value, b: Value, use: str = "") -> str:
            over, under = (_name(bracketed(name[x])) for x in (b, a))
            return rf"\dfrac{{\partial {over}}}{{\partial {under}}}{text(use)}"

        rows = []
        for path in self.paths:
            links = list(map(partial, path.nodes, path.nodes[1:], _uses(path)))
            chain = r"\,".join(_elided(links, r"\cdots"))
            factors = r" \times ".join(_elided(list(map(_number, path.slopes)), r"\cdots"))
            rows.append(f"{chain or 1} &= {factors or 1} = {_number(path.product)}")
        total = rf"\mathbf{{{_number(self.total, 6)}}} \quad {text(f'({self._summary()})')}"
        rows.append(f"{partial(self.wrt, self.y)} &= {total}")
        return aligned(rows)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex}$"


def _uses(path: Path) -> list[str]:
    return [uses(node)[i] for node, i in zip(path.nodes[1:], path.positions)]


def _name(name: str) -> str:
    return latex([label(name)])


def _elided(parts: list[str], dots: str) -> list[str]:
    return parts if len(parts) <= _LONGEST + 1 else [*parts[:4], dots, *parts[-4:]]


def _number(x: float, precision: int = 4) -> str:
    return f"{{{text(number(x, precision))}}}"


def explain(
    y: Any, wrt: Any, names: Mapping[str, Any] | None = None, limit: int = 8
) -> Explanation:
    """Why dy/d(wrt) is what it is: the product of the slopes on each path, and their sum.

    Parameters
    ----------
    y : Value
        The output. No `grad` is written.
    wrt : Value
        The node to differentiate by.
    names : dict, optional
        Names for the nodes that have no label, such as `locals()`.
    limit : int, default 8
        How many of the largest paths to list. The count and the total cover all of them.

    Returns
    -------
    Explanation
        It has `paths`, `count`, `total`, `latex` and `draw()`.

    Examples
    --------
    >>> x = ag.Value(2)
    >>> h = 3 * x
    >>> y = h * h + h
    >>> ag.explain(y, x, names=locals())
    ∂y/∂x = 39: the sum over 3 paths
      x → h (first factor) → v1 → y:  3 × 6 × 1 = 18
      x → h (second factor) → v1 → y:  3 × 6 × 1 = 18
      x → h → y:  3 × 1 = 3
    """
    y, wrt, limit = root(y, "y"), root(wrt, "wrt"), to_count(limit, "limit")
    counts, best = {wrt: 1}, {wrt: [_PathEnd(1.0, wrt, 0, None)]}  # of the paths to each node
    for node in topological_order(y, given=[wrt]):
        edges = [
            (i, x, slope)
            for i, (x, slope) in enumerate(zip(node.operands, node.slopes))
            if slope is not NO_GRADIENT and x in best
        ]
        if edges and node is not wrt:
            counts[node] = sum(counts[x] for _, x, _ in edges)
            longer = [_PathEnd(t.product * s, node, i, t) for i, x, s in edges for t in best[x]]
            best[node] = heapq.nlargest(limit, longer, key=_PathEnd.size)
    paths = [end.path() for end in best.get(y, [])]
    total, snapshot = adjoints(y).get(wrt, 0.0), None if names is None else dict(names)
    return Explanation(y, wrt, paths, counts.get(y, 0), total, snapshot)
