"""What `fit` minimises."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..engine.arrays import scalar
from .calls import call


@dataclass(frozen=True)
class Objective:
    """The loss on one row: `loss(model(x), y)`, or without a `loss`, `model.loss(x, y)`."""

    model: Any
    loss: Callable[[Any, Any], Any] | None

    def roots(self) -> dict[str, Any]:
        """Where all that it reads can be reached from."""
        return {"model": self.model, "loss": self.model.loss if self.loss is None else self.loss}

    def __call__(self, x: Any, y: Any) -> Any:
        model, loss = self.model, self.loss
        found = call(model, model.loss, (x, y)) if loss is None else loss(model(x), y)
        return scalar(found, "the loss")
