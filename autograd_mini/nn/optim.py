"""Optimizers. Their update rules stand in compiler/rules.py, where the kernel shares them."""

import math
import struct
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np

from ..compiler import rules
from ..engine.arrays import Array
from ..engine.graph import describe
from ..engine.reals import NO_GRADIENT, Floats, show, to_float
from ..engine.slots import assign, data_of
from ..engine.value import Value, clock


class Divergence(FloatingPointError):
    """A loss, gradient or update is not finite. Other FloatingPointErrors are the user's own."""


class Optimizer:
    """What SGD and Adam share. `lr` and the other settings may be changed between steps."""

    rule: ClassVar[Callable[..., Any]]
    made: float = math.inf  # when; a weight that is younger cannot have been left out on purpose

    def __init__(self, params: Iterable[Value], lr: float, weight_decay: float) -> None:
        if not isinstance(params, Iterable):
            raise TypeError(
                f"params must be Values, as from model.parameters(), not {show(params)}"
            )
        groups = [params] if isinstance(params, np.ndarray) else list(params)
        found = [x for p in groups for x in (p.flat if isinstance(p, np.ndarray) else [p])]
        for p in found:
            if not isinstance(p, Value) or p.op is not None:
                raise TypeError(f"params must be leaves, made by Value(number), not {show(p)}")
        if not found:
            raise ValueError("params is empty: pass model.parameters()")
        self.params = list(dict.fromkeys(found))
        self.lr, self.weight_decay = lr, weight_decay
        self.steps = 0
        self.moments = np.zeros((2, len(self.params)))
        self.settings()
        self.made = next(clock)
        for group in groups:
            if isinstance(group, Array):  # so that w[0] = 5 writes into the leaf that we hold
                group.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"made": math.inf}  # dates mean nothing in a copy

    def settings(self) -> tuple[float, ...]:
        """The rule's settings as they are now, checked."""
        raise NotImplementedError

    def zero_grad(self) -> None:
        """Forget the parameters' gradients."""
        for p in self.params:
            p.grad = NO_GRADIENT

    def step(self) -> None:
        """Move every parameter by its `grad`; or, if anything is not finite, move none."""
        grads = _packed([p.grad for p in self.params])
        self._refuse(grads, "the gradient of {} is {}")
        with np.errstate(all="ignore"):
            state = np.array(
                type(self).rule(
                    self.weights(), grads, *self.moments, self.steps + 1, self.settings()
                )
            )
        self._refuse(state.ravel(), "the update of {} reaches {}")
        self.restore(state[0], state[1:], self.steps + 1)

    def weights(self) -> Floats:
        """The parameters' numbers."""
        return _packed(data_of(self.params))

    def restore(self, weights: Floats, moments: Floats, steps: int) -> None:
        """Write the weights and the optimizer's own state, whole even if Ctrl-C comes between."""
        try:
            assign(self.params, weights.tolist())
            self.moments, self.steps = moments, steps
        except KeyboardInterrupt:
            self.restore(weights, moments, steps)
            raise

    def _refuse(self, numbers: Floats, problem: str) -> None:
        if not (finite := np.isfinite(numbers)).all():
            i = int(finite.argmin())
            problem = problem.format(describe(self.params[i % len(self.params)]), numbers[i])
            raise Divergence(f"{problem}, so no weight was moved")


def _packed(numbers: list[float]) -> Floats:
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))  # thrice as fast as np.array


def _setting(number: Any, name: str, below: float = np.inf) -> float:
    if not 0 <= (checked := to_float(number, name)) < below:
        raise ValueError(f"{name} must be at least 0 and below {below}, not {number}")
    return checked


class SGD(Optimizer):
    """Gradient descent, with momentum and weight decay as in PyTorch.

    >>> w = ag.Value(1)
    >>> optimizer = ag.optim.SGD([w], lr=0.1)
    >>> (w * w).backward()
    >>> optimizer.step()
    >>> w.data
    0.8
    """

    rule = rules.sgd

    def __init__(
        self, params: Iterable[Value], lr: float, momentum: float = 0, weight_decay: float = 0
    ) -> None:
        self.momentum = momentum
        super().__init__(params, lr, weight_decay)

    def settings(self) -> tuple[float, ...]:
        lr, decay = _setting(self.lr, "lr"), _setting(self.weight_decay, "weight_decay")
        return lr, decay, _setting(self.momentum, "momentum", 1), 0.0, 0.0


class Adam(Optimizer):
    """Adam, as in PyTorch: weight decay is added to the gradient."""

    rule = rules.adam

    def __init__(
        self,
        params: Iterable[Value],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        self.betas, self.eps = betas, eps
        super().__init__(params, lr, weight_decay)

    def settings(self) -> tuple[float, ...]:
        lr, decay = _setting(self.lr, "lr"), _setting(self.weight_decay, "weight_decay")
        beta1, beta2 = (_setting(beta, "each of betas", 1) for beta in self.betas)
        return lr, decay, beta1, beta2, _setting(self.eps, "eps")
