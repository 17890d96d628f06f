"""Where pickles in format 1 look for what `ag.grad` and its relatives return."""

from typing import Any

from .derivatives import transforms
from .derivatives.transforms import grad, hessian, jacobian, value_and_grad

__all__ = ["grad", "hessian", "jacobian", "value_and_grad"]


class _Derivative:
    def __setstate__(self, state: dict[str, Any]) -> None:
        transform = getattr(transforms, state["kind"])
        new = transform(state["__wrapped__"], state["argnum"], detach=state["detach"])
        self.__class__, self.__dict__ = type(new), vars(new)
