"""Optimizers. Each is its update rule, which runs on arrays when eager and is traced to compile."""

import copy
import math
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ..engine import ops
from ..engine.arrays import Array, floats
from ..engine.graph import describe
from ..engine.reals import NO_GRADIENT, REAL, Floats, show, to_count, to_float
from ..engine.slots import assign, data_of
from ..engine.value import Value, clock
from .parts import State
from .state import check_is_state
from .stored_forms import same_type_as

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop"]

Params = Iterable[Value | Array]
Rate = float | Callable[[int], float]
Moved = tuple[Any, Sequence[Any]]


class Divergence(FloatingPointError):
    """A loss, gradient or update is not finite. Other FloatingPointErrors are the user's own."""


class Optimizer:
    """The base class of optimizers. For your own, subclass it and define `rule`.

    The settings are attributes, and may be changed between steps.

    Parameters
    ----------
    params : iterable of Value or ag.array
        The weights to train, as `model.parameters()` gives them.
    lr : float or callable
        The learning rate, or a schedule: a function of the number of steps already taken.
    clip_norm : float, optional
        If the norm of the whole gradient exceeds this, the gradient is scaled down to it.

    Examples
    --------
    >>> class Signum(ag.optim.Optimizer):
    ...     moment_names = ("m",)
    ...     def rule(self, w, g, moments, lr, t):
    ...         m = 0.9 * moments[0] + 0.1 * g
    ...         return w - lr * np.sign(m), [m]
    >>> w = ag.Value(1)
    >>> (w * w).backward()
    >>> Signum([w], lr=0.25).step()
    >>> w.data
    0.75
    """

    moment_names: ClassVar[tuple[str, ...]] = ()  # what the rule remembers of each weight, from 0
    _squares: ClassVar[tuple[str, ...]] = ()  # the moments that cannot be negative
    _unstored = ("params",)  # so a model that keeps its optimizer does not store it
    _shapes = ""  # of the arrays that the parameters came from, if it was told
    made: float = math.inf  # when; a weight that is younger cannot have been left out on purpose

    def __init__(self, params: Params, lr: Rate, clip_norm: float | None = None) -> None:
        if not isinstance(params, Iterable):
            raise TypeError(
                f"params must be Values, as from model.parameters(), not {show(params)}"
            )
        groups = [params] if isinstance(params, np.ndarray) else list(params)
        found = [x for p in groups for x in (p.flat if isinstance(p, np.ndarray) else [p])]
        if any(isinstance(p, Mapping) for p in found):
            raise TypeError(
                "there are no parameter groups. To decay only some weights, add "
                "0.5 * decay * ag.sum(layer.weight**2) to the loss; for other settings, make one "
                "optimizer for each group, and step them all in a loop of your own"
            )
        for p in found:
            if not isinstance(p, Value) or p.op is not None:
                raise TypeError(f"params must be leaves, made by Value(number), not {show(p)}")
        if not found:
            raise ValueError("params is empty: pass model.parameters()")
        self.params = list(dict.fromkeys(found))
        shapes = getattr(params, "shapes", None) or [getattr(p, "shape", ()) for p in groups]
        if any(shapes) and sum(map(math.prod, shapes)) == len(self.params):
            self._shapes = str(shapes)
        self.lr, self.clip_norm = lr, clip_norm
        self.steps = 0
        self.moments = np.zeros((len(self.moment_names), len(self.params)))
        self.check_settings()
        self.made = next(clock)
        for group in groups:
            if isinstance(group, Array):  # so that w[0] = 5 writes into the leaf that we hold
                group.flags.writeable = False

    def rule(self, w: Any, g: Any, moments: Sequence[Any], lr: Any, t: Any) -> Moved:
        """The new weights and moments, from arrays of the old and of the gradient g.

        `t` is the number of this step, from 1.
        """
        raise NotImplementedError(f"{type(self).__name__} must define rule(w, g, moments, lr, t)")

    def check_settings(self) -> None:
        """Raise if a setting is out of range."""
        if not callable(self.lr):
            _check(self.lr, "lr")
        if self.clip_norm is not None and not to_float(self.clip_norm, "clip_norm") > 0:
            raise ValueError(f"clip_norm must be above 0, or None, not {self.clip_norm}")

    def rate(self, steps: int) -> float:
        """The lr after that many steps."""
        return _check(self.lr(steps), f"lr({steps})") if callable(self.lr) else float(self.lr)

    def zero_grad(self) -> None:
        """Reset the parameters' gradients to 0."""
        for p in self.params:
            p.grad = NO_GRADIENT

    def step(self) -> None:
        """Update each parameter from its `grad`. If anything is not finite, raise instead."""
        grads = _packed([p.grad for p in self.params])
        self._refuse(grads, "the gradient of {} is {}")
        self.check_settings()
        norm = 0.0 if self.clip_norm is None else math.hypot(*grads.tolist())
        if self.clip_norm is not None and self.clip_norm < norm == math.inf:  # the norm overflows
            grads /= np.abs(grads).max()
            grads, norm = grads * (self.clip_norm / np.linalg.norm(grads)), 0.0
        arrays = self.weights(), grads, *self.moments.copy()  # copies, which a rule may write to
        with np.errstate(all="ignore"):
            state = np.array(self.move(arrays, (self.rate(self.steps), self.steps + 1, norm)))
        self._refuse(state.ravel(), "the update of {} reaches {}")
        self.restore(state[0], state[1:], self.steps + 1)

    def move(self, arrays: Sequence[Any], scalars: Sequence[Any]) -> list[Any]:
        """A step's arithmetic, eager or compiled: clipping, and then the rule."""
        (w, g, *moments), (lr, t, norm) = arrays, scalars
        if self.clip_norm is not None:
            g = g * ops.where(norm > self.clip_norm, ops.div(self.clip_norm, norm), 1.0)
        w, moved = self.rule(w, g, moments, lr, t)
        if len(moved) != len(moments):
            raise ValueError(f"the rule gave {len(moved)} moments for {self.moment_names}")
        return [w, *moved]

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

    def state_dict(self) -> dict[str, Any]:
        """Copy the step count, moments and settings into a dict of arrays, for `np.savez`."""
        numbers = self._settings() | self._identity() | {"steps": self.steps}
        moments = {f"moments.{name}": m for name, m in zip(self.moment_names, self.moments)}
        return State({key: np.array(item) for key, item in (numbers | moments).items()})

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore `state`, from `state_dict` or `np.load`. If any of it does not fit, none is."""
        check_is_state(state)
        for key, own in self._identity().items():
            if own and (stored := str(state.get(key, "")) or own) != own:
                raise ValueError(f"state was saved with the {key} {stored}, but this has {own}")
        needed = ["steps", *(f"moments.{name}" for name in self.moment_names)]
        settings = state.keys() & {"lr", "clip_norm", *self._settings()}
        missing = [key for key in needed if key not in state]
        if (unexpected := sorted(state.keys() - {*settings, *needed, "rule", "shapes"})) or missing:
            raise ValueError(
                f"state does not fit this optimizer: missing {missing}, unexpected {unexpected}"
            )
        if callable(self.lr) == ("lr" in state):
            raise ValueError(
                "only one of state and this optimizer has a schedule, and a function is not "
                "stored: make the optimizer with the kind of lr that was saved, load, then set lr"
            )
        twin = copy.copy(self)
        twin.clip_norm = None if "rule" in state else self.clip_norm  # format 2 did not tell
        twin.steps = to_count(np.asarray(state["steps"]).item(), "state['steps']", least=0)
        twin.moments = np.empty_like(self.moments)
        for moment, key in zip(twin.moments, needed[1:]):
            numbers = floats(state[key], f"state[{key!r}]")
            if numbers.shape != moment.shape or not np.isfinite(numbers).all():
                raise ValueError(f"state[{key!r}] must hold {len(moment)} finite numbers")
            if key.removeprefix("moments.") in self._squares and (numbers < 0).any():
                raise ValueError(f"state[{key!r}] is a mean of squares, so it cannot be negative")
            moment[:] = numbers
        for name in settings:
            setattr(twin, name, same_type_as(getattr(self, name), np.array(state[name])))
        twin.check_settings()
        vars(self).update(vars(twin), made=self.made)

    def _identity(self) -> dict[str, str]:
        rule = next(kind for kind in type(self).__mro__ if "rule" in vars(kind))
        return {"rule": rule.__name__, "shapes": self._shapes}

    def _settings(self) -> dict[str, Any]:
        own = (x for x in vars(self).items() if x[0] not in ("params", "moments", "steps", "made"))
        return {name: item for name, item in own if _is_numeric(item)}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"made": math.inf}  # creation times mean nothing in a copy

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Format 1 had no clip_norm, and two moments whatever the rule."""
        vars(self).update({"clip_norm": None} | state)
        self.moments = self.moments[: len(self.moment_names)]

    def _refuse(self, numbers: Floats, problem: str) -> None:
        if not (finite := np.isfinite(numbers)).all():
            i = int(finite.argmin())
            problem = problem.format(describe(self.params[i % len(self.params)]), numbers[i])
            raise Divergence(f"{problem}, so no weight was moved")


def _packed(numbers: list[float]) -> Floats:
    packed = bytearray(struct.pack(f"{len(numbers)}d", *numbers))  # thrice as fast as np.array
    return np.frombuffer(packed)


def _is_numeric(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item.dtype.kind in "biuf"
    parts = item if isinstance(item, tuple | list) else [item]
    return all(isinstance(part, REAL) for part in parts)


def _check(number: Any, name: str, below: float = np.inf) -> float:
    if not 0 <= (checked := to_float(number, name)) < below:
        raise ValueError(f"{name} must be at least 0 and below {below}, not {number}")
    return checked


def _with_decay(g: Any, w: Any, weight_decay: float) -> Any:
    return g + weight_decay * w if weight_decay else g


class SGD(Optimizer):
    """Stochastic gradient descent, with momentum and weight decay as in PyTorch.

    Parameters
    ----------
    params : iterable of Value or ag.array
        The weights to train, as `model.parameters()` gives them.
    lr : float or callable
        The learning rate, or a schedule: a function of the number of steps already taken.
    momentum : float, default 0
        The share of the last step's velocity that is kept, from 0 to below 1.
    weight_decay : float, default 0
        An L2 penalty: this times the weight is added to its gradient.
    clip_norm : float, optional
        If the norm of the whole gradient exceeds this, the gradient is scaled down to it.

    Examples
    --------
    >>> w = ag.Value(1)
    >>> optimizer = ag.optim.SGD([w], lr=0.1)
    >>> (w * w).backward()
    >>> optimizer.step()
    >>> round(w.data, 6)
    0.8
    """

    moment_names = ("velocity",)

    def __init__(
        self,
        params: Params,
        lr: Rate,
        momentum: float = 0,
        *,
        weight_decay: float = 0,
        clip_norm: float | None = None,
    ) -> None:
        self.momentum, self.weight_decay = momentum, weight_decay
        super().__init__(params, lr, clip_norm)

    def rule(self, w: Any, g: Any, moments: Sequence[Any], lr: Any, t: Any) -> Moved:
        g = _with_decay(g, w, self.weight_decay)
        if not self.momentum:  # as in PyTorch, the velocity waits
            return w - lr * g, moments
        velocity = self.momentum * moments[0] + g
        return w - lr * velocity, [velocity]

    def check_settings(self) -> None:
        super().check_settings()
        _check(self.weight_decay, "weight_decay")
        _check(self.momentum, "momentum", 1)


class Adam(Optimizer):
    """Adam, as in PyTorch: steps are scaled by running means of the gradient and its square.

    Parameters
    ----------
    params : iterable of Value or ag.array
        The weights to train, as `model.parameters()` gives them.
    lr : float or callable, default 0.001
        The learning rate, or a schedule: a function of the number of steps already taken.
    betas : (float, float), default (0.9, 0.999)
        The decay rates of the running means of the gradient and of its square.
    eps : float, default 1e-8
        Added to the denominator, to keep it above 0.
    weight_decay : float, default 0
        An L2 penalty: this times the weight is added to its gradient.
    clip_norm : float, optional
        If the norm of the whole gradient exceeds this, the gradient is scaled down to it.

    Examples
    --------
    >>> w = ag.Value(1)
    >>> optimizer = ag.optim.Adam([w], lr=0.1)
    >>> (w * w).backward()
    >>> optimizer.step()
    >>> round(w.data, 6)
    0.9
    """

    moment_names = ("m", "v")
    _squares = ("v",)

    def __init__(
        self,
        params: Params,
        lr: Rate = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        *,
        clip_norm: float | None = None,
    ) -> None:
        self.betas, self.eps, self.weight_decay = betas, eps, weight_decay
        super().__init__(params, lr, clip_norm)

    def rule(self, w: Any, g: Any, moments: Sequence[Any], lr: Any, t: Any) -> Moved:
        return self._adapt(w, _with_decay(g, w, self.weight_decay), moments, lr, t)

    def _adapt(self, w: Any, g: Any, moments: Sequence[Any], lr: Any, t: Any) -> Moved:
        (m, v), (beta1, beta2) = moments, map(float, self.betas)
        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g * g
        spread = np.sqrt(v * (1 / (1 - beta2**t))) + self.eps
        return w - lr / (1 - beta1**t) * m / spread, [m, v]

    def check_settings(self) -> None:
        super().check_settings()
        _check(self.weight_decay, "weight_decay")
        _check(self.eps, "eps")
        if np.shape(self.betas) != (2,):
            raise ValueError(f"betas must be two numbers, not {show(self.betas)}")
        for beta in self.betas:
            _check(beta, "each of betas", 1)


class AdamW(Adam):
    """Adam with decoupled weight decay, as in PyTorch.

    Parameters
    ----------
    params : iterable of Value or ag.array
        The weights to train, as `model.parameters()` gives them.
    lr : float or callable, default 0.001
        The learning rate, or a schedule: a function of the number of steps already taken.
    betas : (float, float), default (0.9, 0.999)
        The decay rates of the running means of the gradient and of its square.
    eps : float, default 1e-8
        Added to the denominator, to keep it above 0.
    weight_decay : float, default 0.01
        Each step first multiplies the weights by 1 − lr · weight_decay.
    clip_norm : float, optional
        If the norm of the whole gradient exceeds this, the gradient is scaled down to it.

    Examples
    --------
    >>> w = ag.Value(1)
    >>> optimizer = ag.optim.AdamW([w], lr=0.1)
    >>> (w * w).backward()
    >>> optimizer.step()
    >>> round(w.data, 6)
    0.899
    """

    def __init__(
        self,
        params: Params,
        lr: Rate = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        *,
        clip_norm: float | None = None,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, clip_norm=clip_norm)

    def rule(self, w: Any, g: Any, moments: Sequence[Any], lr: Any, t: Any) -> Moved:
        return self._adapt(w * (1 - lr * self.weight_decay), g, moments, lr, t)


class RMSprop(Optimizer):
    """RMSprop, as in PyTorch: the gradient is divided by its running root mean square.

    Parameters
    ----------
    params : iterable of Value or ag.array
        The weights to train, as `model.parameters()` gives them.
    lr : float or callable, default 0.01
        The learning rate, or a schedule: a function of the number of steps already taken.
    alpha : float, default 0.99
        The decay rate of the running mean of the squared gradient.
    eps : float, default 1e-8
        Added to the denominator, to keep it above 0.
    weight_decay : float, default 0
        An L2 penalty: this times the weight is added to its gradient.
    momentum : float, default 0
        The share of the last step's velocity that is kept, from 0 to below 1.
    centered : bool, default False
        Whether to divide by the gradient's running standard deviation instead.
    clip_norm : float, optional
        If the norm of the whole gradient exceeds this, the gradient is scaled down to it.

    Examples
    --------
    >>> w = ag.Value(1)
    >>> optimizer = ag.optim.RMSprop([w], lr=0.01)
    >>> (w * w).backward()
    >>> optimizer.step()
    >>> round(w.data, 6)
    0.9
    """

    moment_names = ("square", "mean", "velocity")
    _squares = ("square",)

    def __init__(
        self,
        params: Params,
        lr: Rate = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        *,
        clip_norm: float | None = None,
    ) -> None:
        self.alpha, self.eps, self.weight_decay = alpha, eps, weight_decay
        self.momentum, self.centered = momentum, centered
        super().__init__(params, lr, clip_norm)

    def rule(self, w: Any, g: Any, moments: Sequence[Any], lr: Any, t: Any) -> Moved:
        (square, mean, velocity), g = moments, _with_decay(g, w, self.weight_decay)
        variance = square = self.alpha * square + (1 - self.alpha) * g * g
        if self.centered:
            mean = self.alpha * mean + (1 - self.alpha) * g
            variance = square - mean * mean
        step = g / (np.sqrt(variance) + self.eps)
        if self.momentum:
            step = velocity = self.momentum * velocity + step
        return w - lr * step, [square, mean, velocity]

    def check_settings(self) -> None:
        super().check_settings()
        _check(self.weight_decay, "weight_decay")
        _check(self.eps, "eps")
        _check(self.alpha, "alpha", 1)
        _check(self.momentum, "momentum", 1)
