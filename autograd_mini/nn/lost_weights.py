"""The mistakes by which a weight would silently never train. Each function raises for some."""

from typing import Any

from ..engine import ops
from ..engine.graph import topological_order
from ..engine.slots import birth_of, leaves_under, operands_of
from ..engine.value import Value, sort
from .holdings import Entry, entries, paths_of_values, values_in
from .parts import is_container, items_in, kind_of
from .writes import Watch


def refuse_step(name: str, old: set[Value], new: Any) -> None:
    """`w = w - step` and `w = w * mask` bury the weights `old`. An RNN's state does more."""
    nodes = sort(values_in(new)) if kind_of(new) == "computed" else []
    is_masked = all(x.op is ops.mul and not old.isdisjoint(operands_of(x)) for x in nodes)
    if nodes and (is_masked or old.issuperset(leaves_under(nodes))):
        raise TypeError(
            f"this would replace the weight {name} with a new node, which nothing trains: to move "
            "it, write w.data -= step, and to mask it in forward, use a local variable. If it is "
            "no weight, start from plain numbers"
        )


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


def refuse_made_by_calls(watch: Watch, output: Any, start: int) -> None:
    """A leaf that one call makes and keeps, and a later one uses, was meant as a weight."""
    own = set(map(id, (watch.own or {}).values()))
    is_whole = is_container(watch.container)
    for name, kept in [("a container", watch.container)] if is_whole else watch.parts.items():
        for end in (iter, reversed) if id(kept) not in own else ():  # a log may be long
            first = _value_at(end, kept)
            if first is None or first.op:
                continue
            if birth_of(first) > start:
                watch.new_leaves[name, end] = first
            elif first is watch.new_leaves.get((name, end)) and first in _graph(output):
                raise TypeError(
                    f"a call made the Values in {name}, and another uses them, so they would "
                    "never train: make weights in __init__, and layers too. Keep what is no "
                    "weight as plain numbers"
                )


def refuse_untrained(model: Any, optimizer: Any, loss: Value, start: int) -> None:
    """Leaving a weight out of the optimizer freezes it. The cases here can only be mistakes.

    `loss` is the model's loss on some row, begun at the time `start`.
    """
    found, trained = list(entries(model)), set(optimizer.params)
    path_of = paths_of_values(found)
    states = {x.path: x.item for x in found if x.kind == "state"}  # such as an RNN's zeros
    gone = trained.difference(path_of).intersection(model._listed)
    for path in sorted({model._listed[x] for x in gone}):
        if path not in states:
            raise ValueError(
                f"the optimizer holds {path} as it was before you replaced it: make the optimizer "
                "again, or write into the old weights with w.data = numbers"
            )
        refuse_step(path, gone, states[path])
    untrained = path_of.keys() - trained
    too_new = {x for x in untrained if x.op is None and birth_of(x) > optimizer.made}
    too_old = {x for x in untrained if x.op is not None and birth_of(x) < start}
    for node in topological_order(loss) if too_new or too_old else ():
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


def _value_at(end: Any, item: Any) -> Value | None:
    """A Value at one end of some nested containers, which may hold one another."""
    seen = set()
    while items_in(item):
        if id(item) in seen:
            return None
        seen.add(id(item))
        item = next(end(items_in(item)))
    return next((x for entry in entries(item) for x in entry.values), None)


def _graph(item: Any) -> set[Value]:
    return set(topological_order(*values_in(item)))
