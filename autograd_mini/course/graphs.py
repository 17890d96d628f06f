"""Graphs of notebook 2's nodes: random ones to try answers on, and a picture of one that fails."""

import random
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from ..viz.common.canvas import ALARM, INK, LINE, MUTED, Drawing, cell, markup, new_graph, table
from .functions import Results, agree

_LEAVES = dict(zip("abcdefgjkmnp", (3, 2, -1, 0.37, 4, 0, -2, 3, 1, -0.5, 2, 5)))
# Each op's result, and its slopes. A backward pass must not count on two operands.
_OPS: dict[str, Callable[..., tuple[float, list[float]]]] = {
    "{} * {}": lambda a, b: (a * b, [b, a]),
    "{} + {}": lambda a, b: (a + b, [1, 1]),
    "{} ** 2": lambda a: (a * a, [2 * a]),
    "sum({}, {}, {})": lambda a, b, c: (a + b + c, [1, 1, 1]),
}


class Node:
    """Notebook 2's class, for the checker's own answers. A student's run on their own class."""

    def __init__(self, data: float, *edges: tuple[Any, float]) -> None:
        self.data, self.grad, self.edges = data, 0.0, edges

    def __add__(self, other: Node) -> Node:
        return Node(self.data + other.data, (self, 1), (other, 1))

    def __mul__(self, other: Node) -> Node:
        return Node(self.data * other.data, (self, other.data), (other, self.data))


def sort(y: Any) -> list[Any]:
    """The nodes that `y` is built from, each after its operands."""
    order, seen = [], set()

    def enter(node: Any) -> None:
        if id(node) not in seen:
            seen.add(id(node))
            for operand, _ in node.edges:
                enter(operand)
            order.append(node)

    enter(y)
    return order


class Step(NamedTuple):
    name: str
    op: str
    operands: tuple[str, ...]


class Graph(NamedTuple):
    """A recipe for a graph. Its leaves are letters, and its last step is called y."""

    steps: tuple[Step, ...]

    def uses(self) -> Counter[str]:
        return Counter(name for step in self.steps for name in step.operands)

    def leaves(self) -> dict[str, float]:
        return {name: data for name, data in _LEAVES.items() if name in self.uses()}

    def build(self, node: Any, leaves: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Each node by its name, made with the class `node`, on new leaves or on these."""
        nodes = dict(leaves or {name: node(data) for name, data in self.leaves().items()})
        for name, op, names in self.steps:
            operands = [nodes[each] for each in names]
            data, slopes = _OPS[op](*(x.data for x in operands))
            nodes[name] = node(data, *zip(operands, slopes))
        return nodes

    def lines(self) -> list[str]:
        leaves = ", ".join(f"{name} = {data}" for name, data in self.leaves().items())
        return [leaves, *(f"{name} = {op.format(*names)}" for name, op, names in self.steps)]


def _random_graph(rng: random.Random, size: int) -> Graph | None:
    """None if the last step leaves an earlier one unused."""
    steps: list[Step] = []
    made: list[str] = []
    unused: list[str] = []
    leaves, reuse = list(_LEAVES), rng.choice([0, 0.3, 0.6])
    for n in range(1, size + 1):
        op, operands = rng.choices(list(_OPS), [4, 3, 2, 1])[0], []
        for _ in range(op.count("{}")):
            if made and (rng.random() < reuse or not leaves):
                operands.append(rng.choice(made))
            elif unused and rng.random() < 0.7:
                operands.append(rng.choice(unused))
            else:
                made.append(leaves.pop(0))
                operands.append(made[-1])
            unused = [name for name in unused if name not in operands]
        steps.append(Step("y" if n == size else f"h{n}", op, tuple(operands)))
        made.append(steps[-1].name)
        unused.append(steps[-1].name)
    return Graph(tuple(steps)) if unused == ["y"] else None


@cache
def random_graphs() -> list[Graph]:
    """About 200 graphs of 1 to 10 ops, the smallest first."""
    rng = random.Random(0)
    drawn = (_random_graph(rng, size) for size in [1, 2, 3, 3] * 70 + [*range(4, 11)] * 25)
    graphs = {graph for graph in drawn if graph and abs(graph.build(Node)["y"].data) < 1e4}
    return sorted(graphs, key=lambda g: (len(g.steps), g.uses().total(), len(g.leaves()), g))


def draw(nodes: Mapping[str, Any], got: Results, right: Results) -> Drawing:
    """The graph of `nodes["y"]`. A node with a wrong result, such as "a.grad", stands out."""
    names = {id(node): name for name, node in reversed(list(nodes.items()))}
    everything = {id(node): node for node in [*sort(nodes["y"]), *nodes.values()]}
    place = {key: f"n{i}" for i, key in enumerate(everything)}
    graph, wrong = new_graph(rankdir="LR", nodesep="0.25", ranksep="0.3"), []
    for key, node in everything.items():
        name, look = names.get(key, ""), {"color": MUTED}
        rows = [cell(markup(f"{name} = " * bool(name) + _short(node.data)))]
        for attribute in "data", "grad":
            if (result := f"{name}.{attribute}") not in right:
                continue
            if not agree(got[result], right[result]):
                text = f"{attribute} {_short(got[result])}, should be {_short(right[result])}"
                rows.append(cell(f"<b>{text}</b>", ALARM))
                look = {"color": ALARM, "penwidth": "3"}
                wrong.append(f"{name} has {text}.")
            elif attribute == "grad":
                rows.append(cell(f"grad {_short(got[result])}", MUTED))
        graph.node(place[key], table(rows), shape="box", style="rounded", **look)
        for operand, slope in node.edges:
            label = f" {_short(slope)} "
            graph.edge(place[id(operand)], place[key], label, color=LINE, fontcolor=INK)
    graph.attr(label="Each edge shows its slope.", labelloc="b", fontcolor=MUTED)
    return Drawing(graph, " ".join(["The graph that fails.", *wrong]))


def _short(x: Any) -> str:
    return f"{x + 0.0:.4g}".replace("-", "−")
