"""The boxes of a drawing: one for each scalar, neuron or layer."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...engine import ops
from ...engine.value import Value
from ..common.labels import Names, plural, stem
from ..common.neurons import Neuron
from ..common.op_formulas import caption, is_in_caption, symbol
from ..common.patterns import identity, input_name, is_net_input

# Layout takes seconds by these, and cannot be interrupted. An edge counts once for each column
# that it crosses, so a weight that every step of a long loop uses is costly.
MAX_BOXES, MAX_EDGES = 600, 2000
_MOST_RADIUS, _MOST_PER_LEVEL = 30, 6  # of a neighbourhood, in edges and in nodes


class Edge(NamedTuple):
    source: Box
    slope: float | None = None  # None where the edge stands for many
    position: int = 0  # among the operands, or among a neuron's weights
    mark: str = ""  # which operand it is, where the names do not tell
    role: str = ""  # the slope's own name


@dataclass(eq=False)
class Box:
    kind: str  # input, parameter, constant, result or fold
    name: str
    op: str
    shown: list[Value]  # whose numbers it shows
    nodes: list[Value]  # all that it stands for
    edges: list[Edge] = field(default_factory=list)
    note: str = ""
    neuron: Neuron | None = None
    weights: list[Value] = field(default_factory=list)  # of a layer


class TooLarge(ValueError):
    """More boxes or edges than can be laid out, or than were asked for."""


def _constant(x: float, kind: str = "constant") -> Box:
    return Box(kind, "", "", [Value(x)], [])


def _scalar(node: Value, names: Names, source: Callable[[Any, Any], Box | None]) -> Box:
    """`source(operand, key)` gives an operand's box, or None; constants with one key share one."""
    if node.op is None:
        kind = "parameter" if names.is_parameter(node) else "input"
        return Box(kind, names(node), "", [node], [node])
    operands, (text, marks) = node.operands, caption(node, names)
    layer = identity(ops.halves(operands)[1]) if node.op is ops.dot else None
    edges = []
    for i, (x, slope, role) in enumerate(zip(operands, node.slopes, names.roles_of(node))):
        if not is_in_caption(node, i, names) and (box := source(x, layer and (layer, i))):
            if type(x) is float and is_net_input(node):
                box.name = input_name(node, i - len(operands) // 2)
            elif type(x) is float:
                box.name = names.targets.get(node, "")
            edges.append(Edge(box, slope, i, marks.get(i, ""), role))
    return Box("result", names(node), text, [node], [node], edges)


def boxes_of(
    order: list[Value],
    names: Names,
    neurons: dict[Value, Neuron],
    keep: Collection[Value],
    by_layer: bool = False,
    most: tuple[float, float] = (MAX_BOXES, MAX_EDGES),
) -> list[Box]:
    """A box for each of `neurons`, or each layer of them, and one for every other node.

    A leaf gets a box when an edge needs one, or if it is in `keep`.
    """
    inside = {part for neuron in neurons.values() for part in neuron.parts}
    box_of: dict[Any, Box] = {}
    boxes: list[Box] = []
    edges = 0

    def add(key: Any, box: Box) -> Box:
        nonlocal edges
        box_of[key], edges = box, edges + len(box.edges)
        boxes.append(box)
        check(edges)
        return box

    def check(edges: int) -> None:
        if len(boxes) > most[0] or edges > most[1]:
            raise TooLarge(
                f"this graph has {plural(len(order), 'node')}, and a picture is limited to "
                f"{most[0]} boxes and {most[1]:,} lengths of edge. Let ag.draw fold it "
                "(level='auto'), look at a part (around=node), or detach() that part's inputs"
            )

    def source(x: Any, key: Any = None) -> Box:
        if type(x) is not float:
            return box_of.get(x) or add(x, _scalar(x, names, source))
        return box_of.get(key) or add(key or object(), _constant(x, "input" if key else "constant"))

    def layer_sources(neuron: Neuron) -> list[Edge]:
        inputs = neuron.inputs
        loose = [x for x in inputs if type(x) is float or (x.op is None and x not in box_of)]
        if len(loose) > 1:
            shown = [Value(x) if type(x) is float else x for x in loose]
            usual_name = input_name(neuron.net) if is_net_input(neuron.net) else ""
            name, note = stem(names(shown[0])) or usual_name, plural(len(loose), "input")
            bundle = add(shown[0], Box("input", name, "", shown, shown, [], note))
            box_of.update(dict.fromkeys(shown, bundle))
            inputs = (shown[0], *(x for x in inputs if type(x) is not float))
        return [Edge(box) for box in dict.fromkeys(map(source, inputs))]

    kept = {x: source(x) for x in order if x.op is None and x in keep}
    for node in order:
        if neuron := neurons.get(node):
            op = "Σ w·x" if node is neuron.net else f"{symbol(node.op)}(Σ w·x)"
            layer = identity(neuron.inputs)
            if by_layer and layer in box_of:
                box = box_of[node] = box_of[layer]
                box.shown.append(node)
                box.name, box.note = stem(box.name), plural(len(box.shown), "unit")
                box.op = op if box.op == op else "mixed"
            elif by_layer:
                box = Box("result", names(node), op, [node], [], layer_sources(neuron), "1 unit")
                box_of[layer] = add(node, box)
            else:
                pairs = enumerate(zip(neuron.inputs, neuron.weights))
                links = [Edge(source(x, (layer, i)), w.data, i) for i, (x, w) in pairs]
                for edge in links if is_net_input(neuron.net) else ():
                    if not edge.source.nodes:
                        edge.source.name = input_name(neuron.net, edge.position)
                box = add(node, Box("result", names(node), op, [node], [], links, "", neuron))
            box.nodes += [*neuron.parts, *neuron.weights]
            box.weights += neuron.weights if by_layer else ()
            box.edges += [Edge(kept[w], None, i) for i, w in enumerate(neuron.weights) if w in kept]
        elif node.op and node not in inside:
            add(node, _scalar(node, names, source))
    if most[1] == MAX_EDGES:  # a smaller limit is for legibility, and counts plain edges
        column = columns(boxes)
        check(sum(column[box] - column[edge.source] for box in boxes for edge in box.edges))
    return boxes


def columns(boxes: list[Box]) -> dict[Box, int]:
    """How far each box lies before the last, if each is placed as late as its users allow."""
    column = dict.fromkeys(boxes, 0)
    for box in reversed(boxes):
        for edge in box.edges:
            column[edge.source] = min(column[edge.source], column[box] - 1)
    return column


def neighbourhood(order: list[Value], names: Names, centre: Value, radius: int) -> list[Box]:
    """Nodes within `radius` edges before and after `centre`, and boxes for what is left out."""
    users = defaultdict(list)
    for node in order:
        for x in dict.fromkeys(x for x in node.operands if type(x) is not float):
            users[x].append(node)
    near = {centre}
    for neighbours in (lambda x: x.operands), users.__getitem__:
        frontier = [centre]
        for _ in range(min(radius, _MOST_RADIUS)):
            reached = (x for node in frontier for x in neighbours(node) if type(x) is not float)
            near.update(frontier := list(dict.fromkeys(reached))[:_MOST_PER_LEVEL])

    box_of: dict[Value, Box] = {}
    boxes: list[Box] = []

    def source(x: Any, _: Any) -> Box | None:
        if type(x) is float and len(node.operands) <= 3:
            boxes.append(_constant(x))
            return boxes[-1]
        return box_of.get(x)

    for node in filter(near.__contains__, order):
        box = box_of[node] = _scalar(node, names, source)
        if hidden := sum(type(x) is not float and x not in near for x in node.operands):
            boxes.append(Box("fold", "", "", [], [], [], plural(hidden, "more operand")))
            box.edges.append(Edge(boxes[-1]))
        boxes.append(box)
        if hidden := sum(x not in near for x in users[node]):
            boxes.append(Box("fold", "", "", [], [], [Edge(box)], plural(hidden, "more use")))
    return boxes
