"""A walkthrough as the data of its page: a graph, and formulas and shapes that refer to it."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...engine.value import Value
from ..common.formula import Answer, BySign, Formula, Piece, Worked, derivative, html, plain
from ..common.numbers import Number, Scalar, calculate, value_of
from ..common.pages import page, shape_data
from ..common.scene import Scale, Scene, Shape, bounds
from .live import Live
from .step import Step

_GAP = ',<span class="gap">   </span>'  # between equations: a narrow screen starts a line there


class _Data:
    """`nodes` is the graph: a number for a leaf, or else an op's name and its operands' indices.

    `pieces` says, for each marked part of a formula, which nodes it shows.
    """

    def __init__(self, is_live: bool) -> None:
        self.is_live = is_live
        self.nodes: list[Any] = []
        self.pieces: list[dict[str, Any]] = []
        self._indices: dict[Any, int] = {}
        self._marks: dict[str, int] = {}

    def index(self, root: Scalar | None) -> int | None:
        """Enter a node after its operands. In a recording, every node is just its number."""
        if root is None:
            return None
        stack = [root]
        while stack:
            x = stack.pop()
            if _key(x) in self._indices:
                continue
            if not (self.is_live and isinstance(x, Value) and x.op):
                entry: Any = _for_json(value_of(x))
            elif waiting := [each for each in x.operands if _key(each) not in self._indices]:
                stack += x, *waiting
                continue
            else:
                entry = [x.op.name, *(self._indices[_key(each)] for each in x.operands)]
            self._indices[_key(x)] = len(self.nodes)
            self.nodes.append(entry)
        return self._indices[_key(root)]

    def html(self, pieces: Formula) -> str:
        return html(pieces, attributes=self._mark)

    def _mark(self, piece: Piece) -> str:
        fields = self._fields(piece)
        if (k := self._marks.setdefault(repr(fields), len(self.pieces))) == len(self.pieces):
            self.pieces.append(fields)
        return f'class="{type(piece).__name__.lower()}" data-k="{k}"'

    def _fields(self, piece: Piece) -> dict[str, Any]:
        if isinstance(piece, Worked):
            checks = [(self._fields(x), self.index(self._check(piece, y))) for x, y in piece.checks]
            return {"digits": piece.digits, "checks": checks}
        if isinstance(piece, Answer):
            slips = [(self.html(words), self.index(wrong)) for words, wrong in piece.slips]
            return {"name": plain(piece.left), "slips": slips}
        if isinstance(piece, BySign):
            return {"node": self.index(piece.source), "texts": piece.texts}
        assert isinstance(piece, Number)
        fields = {"node": self.index(piece.source), "digits": piece.digits, "role": piece.role}
        return fields | {"before": self.index(piece.before), "isResult": piece.is_result}

    def _check(self, worked: Worked, node: Value) -> Scalar:
        return node if self.is_live else calculate(node, worked.operands, worked.digits)

    def shape(self, shape: Shape) -> dict[str, Any]:
        return {
            key: [self.index(x.source), self.index(x.largest), x.least, x.most]
            if isinstance(x, Scale)
            else x
            for key, x in shape_data(shape, self.html).items()
        }

    def controls(self, live: Live) -> dict[str, Any]:
        leaves, seen = [], Counter[str]({"quiz": 1})
        for leaf in live.leaves:
            seen[name := plain(leaf.name)] += 1
            leaves.append(
                {
                    "key": name + f" ({seen[name]})" * (seen[name] > 1),  # in the address
                    "name": html(leaf.name),
                    "slope": html([derivative(live.name, leaf.name)]),
                    "kind": leaf.kind,
                    "learns": leaf.learns,
                    "node": self.index(leaf.node),
                    "gradient": self.index(leaf.gradient),
                    "updated": self.index(leaf.updated),
                }
            )
        return {
            "name": html(live.name),
            "objective": self.index(live.objective),
            "sign": live.sign,
            "leaves": leaves,
            "guards": [(self.index(test), holds, message) for test, holds, message in live.guards],
            "hasDistribution": live.has_distribution,
            "canFreeze": live.can_freeze,
        }


def _key(x: Scalar) -> Any:
    return x if isinstance(x, Value) else repr(float(x))  # NaN is NaN, and 0 is not −0


def _for_json(x: float) -> float | str:
    return x if math.isfinite(x) else {math.inf: "Infinity", -math.inf: "-Infinity"}.get(x, "NaN")


def player(steps: Sequence[Step], scene: Scene, live: Live | str) -> str:
    data = _Data(isinstance(live, Live))
    contents = {
        "live": None if isinstance(live, str) else data.controls(live),
        "reason": live if isinstance(live, str) else "",
        "bounds": bounds(scene.shapes()),
        "timeline": [
            data.shape(entry.shape) | {"start": entry.start, "stop": entry.stop}
            for entry in scene.timeline
        ],
        "steps": [
            {
                "phase": step.phase,
                "title": data.html(step.title),
                "lines": [data.html(line).replace(",   ", _GAP) for line in step.lines],
                "description": data.html(step.description),
                "focus": view.focus,
                "closeUp": list(map(data.shape, view.close_up)),
                "closeBounds": bounds(view.close_up),
            }
            for step, view in zip(steps, scene.views, strict=True)
        ],
    }
    template = Path(__file__).parent / "page" / "player.html"
    return page(template, contents | {"nodes": data.nodes, "pieces": data.pieces})
