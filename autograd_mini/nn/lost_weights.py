"""The mistakes by which a weight would silently never train. Each function raises for some."""

from collections import deque
from itertools import islice, product
from typing import Any

from ..engine.graph import topological_order
from ..engine.slots import birth_of, leaves_under, operands_of
from ..engine.value import Value, sort
from .holdings import Entry, entries, kind_of, modules, paths_of_values

SMALL = 256  # the most items of a container that a frequent check may look at
_NEW_NODES = (
    "{} would be replaced by new nodes, which nothing trains. To move a weight, write w.data -= "
    "step. To mask it in forward, use a local variable. For state, start from plain numbers"
)


def refuse_step(name: str, old: Any, new: Any) -> None:
    """`w = w - step` and `w = w * mask` put a function of the weights alone in their place."""
    if kind_of(new) == "computed" and set(leaves_under(sort(_values(new)))) <= set(_values(old)):
        raise TypeError(_NEW_NODES.format(f"the weight {name}"))


def refuse_computed(computed: list[Entry], from_weights: set[Value]) -> None:
    """An activation that a method kept is made from weights. One that is not was meant as one."""
    for node in sort([x for entry in computed for x in entry.values]):
        if not from_weights.isdisjoint(x for x in operands_of(node) if type(x) is not float):
            from_weights.add(node)
    for entry in computed:
        if from_weights.isdisjoint(entry.values):
            raise TypeError(
                f"{entry.path} is the result of an op, so it would never train. Do the arithmetic "
                "first, as in ag.array(0.01 * numbers); to move a weight, write w.data -= step"
            )


def refuse_stray_layers(found: list[Entry]) -> None:
    """Where calls write, only what stood there before counts. A newer layer would be left out."""
    known = {id(entry.item) for entry in found if entry.kind == "module"}
    for entry in found:
        if entry.kind in ("ignored", "state") and kind_of(entry.item) is None:  # a container
            for layer in modules(list(islice(_items(entry.item), SMALL))):
                if id(layer) not in known and any(x.kind == "weight" for x in entries(layer)):
                    raise TypeError(
                        f"calls write to {entry.path}, so the new layer there would be neither "
                        "trained nor stored: make weights in __init__, or give the layer its own "
                        "attribute"
                    )


def refuse_made_by_calls(model: Any, output: Any, start: int) -> None:
    """A leaf that one call makes and keeps, and a later one uses, was meant as a weight."""
    for name, end in product(model._written, (iter, reversed)):  # of a log, which may be long
        item = next(end(_items(vars(model).get(name))), None)
        first = next((x for entry in entries(item) for x in entry.values), None)
        if first is None or first.op:
            continue
        if birth_of(first) > start:
            model._new_leaves[name, end] = first
        elif first is model._new_leaves.get((name, end)) and first in _graph(output):
            raise TypeError(
                f"a call made the Values in self.{name}, and another uses them, so they would "
                "never train: make weights in __init__, and layers too. Keep what is no weight as "
                "plain numbers"
            )


def refuse_untrained(model: Any, optimizer: Any, loss: Value, start: int) -> None:
    """Leaving a weight out of the optimizer freezes it. The cases here can only be mistakes.

    `loss` is the model's loss on some row, begun at the time `start`.
    """
    found, trained = list(entries(model)), set(optimizer.params)
    path_of = paths_of_values(found)
    states = {x.path: x.item for x in found if x.kind == "state"}  # such as an RNN's zeros
    gone = {model._listed[x]: x for x in trained.difference(path_of) if x in model._listed}
    for path, weight in gone.items():
        if path not in states:
            raise ValueError(
                f"the optimizer holds {path} as it was before you replaced it: make the optimizer "
                "again, or write into the old weights with w.data = numbers"
            )
        if kind_of(states[path]) == "computed" and weight in _graph(states[path]):
            raise TypeError(_NEW_NODES.format(path))
    untrained = path_of.keys() - trained
    too_new = {x for x in untrained if x.op is None and birth_of(x) > optimizer.made}
    too_old = {x for x in untrained if x.op is not None and birth_of(x) < start}
    # State that this call read, and did not replace, was meant as a weight.
    kept = {x: path for path, s in states.items() if kind_of(s) == "weight" for x in _values(s)}
    stuck = {x for x in kept if x not in trained and x not in path_of and birth_of(x) < start}
    for node in topological_order(loss) if too_new or too_old or stuck else ():
        if node in stuck:
            raise ValueError(
                f"{kept[node]} is in an attribute that calls write to, so its Values would never "
                "train: give them their own attribute, or keep them as plain numbers"
            )
        if node in too_new:
            raise ValueError(
                f"{path_of[node]} is newer than the optimizer, so it would never train: make the "
                "optimizer again, leaving out any weights that are to stay frozen"
            )
        if node in too_old:
            raise ValueError(
                f"{path_of[node]} was computed from the weights before training, and would not "
                "follow them: compute it in forward, or detach() it to make it a weight"
            )


def _items(item: Any) -> Any:
    """What a container holds, or else the item alone."""
    if isinstance(item, dict):
        return item.values()
    return item if isinstance(item, list | tuple | deque) else [item]


def _values(item: Any) -> list[Value]:
    return [x for entry in entries(item) for x in entry.values]


def _graph(item: Any) -> set[Value]:
    return set(topological_order(*_values(item)))
