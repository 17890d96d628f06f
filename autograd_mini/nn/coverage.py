"""Whether an optimizer still covers its model."""

from ..engine.graph import topological_order
from ..engine.slots import birth_of
from ..engine.value import Value
from .holdings import holdings
from .module import Module
from .optim import Optimizer


def check_nothing_drops_out(model: Module, optimizer: Optimizer, loss: Value, start: int) -> None:
    """Leaving a weight out of the optimizer freezes it. The cases here can only be slips.

    `loss` is the model's loss on some row, begun at the time `start`.
    """
    everything, trained = list(holdings(model)), set(optimizer.params)
    holder_of = {x: held for held in everything for x in held.values}
    states = {held.keys for held in everything if held.is_state}  # such as an RNN's first zeros
    for weight in trained.difference(holder_of):
        if (held := model._listed.get(weight)) and held.keys not in states:
            raise ValueError(
                f"the optimizer holds {held.path} as it was before you replaced it: make the "
                "optimizer again, or write into the old weights with w.data = numbers"
            )
    untrained = holder_of.keys() - trained
    too_new = {x for x in untrained if x.op is None and birth_of(x) > optimizer.made}
    too_old = {x for x in untrained if x.op is not None and birth_of(x) < start}
    for node in topological_order(loss) if too_new or too_old else ():
        if node in too_new:
            raise ValueError(
                f"{holder_of[node].path} is newer than the optimizer, so it would never train: "
                "make the optimizer again, leaving out any weights that are to stay frozen"
            )
        if node in too_old:
            raise ValueError(
                f"{holder_of[node].path} was computed from the weights before training, and would "
                "not follow them: compute it in forward, or detach() it to make it a weight"
            )
