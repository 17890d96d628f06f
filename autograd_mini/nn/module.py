"""`Module`: whatever has parameters and a forward pass."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.batches import predict_compiled
from ..engine.arrays import Array, array, floats, objects
from ..engine.reals import NO_GRADIENT, Floats, show
from ..engine.slots import assign, leaves_under
from ..engine.value import Value, sort
from .data import naming_row, observations, row_of


class Module:
    """A model. A subclass defines `forward`, and keeps Values and other modules in attributes.

    >>> class Line(ag.nn.Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = ag.Value(2), ag.Value(1)
    ...     def forward(self, x):
    ...         return self.slope * x + self.offset
    >>> Line().predict([0, 1, 2])
    array([1., 3., 5.])
    """

    def forward(self, x: Any) -> Any:
        """The output for one observation."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, x)")

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.forward(*args, **options)

    def __setattr__(self, name: str, item: Any) -> None:
        """Numbers assigned to weights go into the same Values, which an optimizer may hold."""
        old = getattr(self, name, None)
        if isinstance(old, Array) and not old.flags.writeable and np.asarray(item).dtype != object:
            old.data = item
        else:
            super().__setattr__(name, item)
            list(weights_in(item, name, (id(self),)))  # which locks them

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        list(weights_in(self, "", ()))  # a copied array comes back unlocked

    def parameters(self) -> list[Value]:
        """The leaves in the attributes and their lists, dicts, arrays and modules, each once."""
        computed: list[tuple[str, list[Value]]] = []
        groups = weights_in(self, "", (), computed)
        found = [x for _, group in groups for x in group.ravel().tolist()]
        leaves = dict.fromkeys([x for x in found if type(x) is not float and x.op is None])
        for path, nodes in computed:  # a kept activation is made from parameters; this is not
            if leaves.keys().isdisjoint(leaves_under(sort(nodes))):
                raise TypeError(
                    f"{path} is the result of an op, so it would never train. Do the arithmetic "
                    "first, as in ag.array(0.01 * numbers); to move a weight, write w.data -= step"
                )
        return list(leaves)

    def named_weights(self) -> dict[str, NDArray[Any]]:
        """Each weight or array of weights, as an object array, by its attribute path."""
        return dict(weights_in(self, "", ()))

    def zero_grad(self) -> None:
        """Forget the parameters' gradients."""
        for parameter in self.parameters():
            parameter.grad = NO_GRADIENT

    def predict(self, X: Any, jit: bool = False) -> NDArray[Any]:
        """The output for each row of X, as a float array. `jit` compiles the model first."""
        rows = observations(X, "X")

        def eager(i: int) -> Floats:
            with naming_row(i):
                return floats(self(row_of(rows, i)), "the model's output")

        if jit:
            return predict_compiled(self, rows, eager)
        outputs = [eager(i) for i in range(len(rows))]
        if len({output.shape for output in outputs}) > 1:
            raise ValueError("the outputs differ in shape from row to row: call model(x) on each")
        return np.array(outputs)

    def state_dict(self) -> dict[str, Floats]:
        """A copy of the weights, keyed by attribute path: `np.savez(file, **state)` stores it."""
        return {path: floats(group, path) for path, group in weights_in(self, "", ())}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Write `state` into the existing parameters. If any of it does not fit, write nothing."""
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be a dict or what np.load returns, not {show(state)}")
        groups = dict(weights_in(self, "", ()))
        if groups.keys() != set(state):
            raise ValueError(
                f"state does not fit this model: missing {[k for k in groups if k not in state]}, "
                f"unexpected {[k for k in state if k not in groups]}"
            )
        new: dict[Value, float] = {}
        for path, group in groups.items():
            numbers = floats(state[path], f"state[{path!r}]")
            if numbers.shape != group.shape:
                raise ValueError(f"state[{path!r}] has shape {numbers.shape}, not {group.shape}")
            if np.isnan(numbers).any():
                raise ValueError(f"state[{path!r}] holds NaN")
            for x, number in zip(group.flat, numbers.ravel().tolist()):
                if _is_leaf(x) and new.setdefault(x, number) != number:
                    raise ValueError(f"state[{path!r}] differs from a weight that it is tied to")
        assign(list(new), list(new.values()))


def _is_leaf(item: Any) -> bool:
    return isinstance(item, Value) and item.op is None


def weights_in(
    item: Any, path: str, within: tuple[int, ...], computed: Any = None
) -> Iterator[tuple[str, Any]]:
    """Each leaf or array of leaves inside `item`, as an object array, with its attribute path.

    It locks those arrays, so that `w -= step` cannot swap their leaves for new nodes. Inner nodes
    are listed in `computed`.
    """
    if id(item) in within:  # a child that points back at its parent
        return
    is_objects = isinstance(item, np.ndarray) and item.dtype == object
    if _is_leaf(item) or (is_objects and any(map(_is_leaf, item.flat))):
        if isinstance(item, Array):
            item.flags.writeable = False
        yield path, objects(item, path)
        return
    if isinstance(item, Value | Array):
        if computed is not None and (nodes := list(array(item).flat)):
            computed.append((path, nodes))
        return
    children: Any = ()
    if isinstance(item, Module | Mapping):
        children = (vars(item) if isinstance(item, Module) else item).items()
    elif isinstance(item, list | tuple | deque) or (is_objects and item.ndim):
        children = enumerate(item)
    elif isinstance(item, set | frozenset) and any(isinstance(x, Value | Module) for x in item):
        raise TypeError(f"{path} is a set, which has no order: keep parameters in a list or dict")
    for key, child in children:
        yield from weights_in(
            child, f"{path}.{key}" if path else str(key), (*within, id(item)), computed
        )
