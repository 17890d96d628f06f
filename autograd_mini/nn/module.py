"""`Module`: whatever has parameters and a forward pass."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..engine.arrays import Array, floats, objects
from ..engine.arrays.array import are_numbers
from ..engine.callers import refuse_weights_from_forward
from ..engine.reals import REAL, Floats, show
from ..engine.value import NO_GRADIENT, Value, clock
from .calls import call, in_mode, reseed_clone
from .compiled import ModelCache, predict_compiled
from .data import check_columns, check_one_shape, naming_row, observations, row_of
from .holdings import Entry, by_path, entries, lock, modules, paths_of_values, values_in
from .lost_weights import refuse_computed, refuse_step
from .parts import Holder, kind_of
from .pickling import from_pickle, to_pickle
from .state import load, state_of
from .writes import Writes, current

Jit = bool | Literal["strict"]


class Parameters(list[Value]):
    """What `parameters()` returns: the weights, and the `shapes` of the arrays that hold them."""

    shapes: list[tuple[int, ...]]


class Module(Holder):
    """The base class of models and layers. A subclass defines `forward` for one observation.

    A module is what `__init__` made, and what was assigned to it from outside, down through its
    lists, dicts, dataclasses and other modules. The leaf Values there are its weights, which are
    trained and stored. The plain numbers there are stored. An attribute that a call first creates
    is neither. Call a module as `model(x)`, and not as `model.forward(x)`, so that it can tell.

    Attributes
    ----------
    training : bool
        The mode, which Dropout follows. `train()` and `eval()` set it.

    Examples
    --------
    >>> class Line(ag.nn.Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = ag.Value(2), ag.Value(1)
    ...     def forward(self, x):
    ...         return self.slope * x + self.offset
    >>> Line().predict([0, 1, 2])
    array([1., 3., 5.])
    """

    _unpickled = frozenset({"_made", "_writes", "_listed", "_compiled"})
    _unwatched = _unpickled | {"_columns", "_labels"}  # by the compiler
    _unstored = _unwatched | {"training"}
    _traced_generators: tuple[str, ...] = ()  # attributes that the compiler lets a call draw from
    training: bool
    _made: int  # when
    _compiled: ModelCache  # the tapes of the last few calls of `fit` and `predict`
    _listed: Mapping[Value, str] = {}  # all that `parameters` has ever given, and from where
    _columns: Mapping[str, list[Any]] = {}  # those of the last frames that `fit` saw, as X and Y

    def __new__(cls, *args: Any, **options: Any) -> Any:
        self = super().__new__(cls)
        vars(self).update(
            training=True, _made=next(clock), _writes=Writes(), _compiled=ModelCache()
        )
        return self

    def forward(self, x: Any) -> Any:
        """Compute the output for one observation `x`. Subclasses define this."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, x)")

    def __call__(self, *args: Any, **options: Any) -> Any:
        return call(self, self.forward, args, options)

    def predict(self, X: Any, jit: Jit = False) -> NDArray[Any]:
        """Compute the output for each row of `X`, in evaluation mode.

        Parameters
        ----------
        X : array-like
            The inputs, one row for each observation.
        jit : bool or "strict", default False
            Whether to compile the model, as for `ag.fit`.

        Returns
        -------
        numpy.ndarray
            The outputs as floats, one row for each row of `X`.
        """
        check_jit(jit)
        check_columns(X, self._columns.get("X"), "X")
        rows = observations(X, "X")

        def eager(i: int) -> Floats:
            with naming_row(i):
                return floats(self(row_of(rows, i)), "the model's output")

        with in_mode(self, training=False):
            if jit:
                return predict_compiled(self, self._compiled, rows, eager, jit == "strict")
            outputs = [eager(i) for i in range(len(rows))]
        check_one_shape({output.shape for output in outputs})
        return np.array(outputs)

    def train(self, mode: bool = True) -> Self:
        """Set `training` to `mode`, here and in the modules inside, and return this module."""
        if not isinstance(mode, bool):
            raise TypeError(f"mode must be True or False, not {show(mode)}. To train, use ag.fit")
        for module in modules(self):
            vars(module)["training"] = mode
        return self

    def eval(self) -> Self:
        """Switch to evaluation mode, in which Dropout drops nothing, and return this module."""
        return Module.train(self, False)

    def parameters(self) -> list[Value]:
        """List the weights, each once, for an optimizer."""
        found = list(entries(self))
        lock(found)
        states: dict[str, Any] = {}
        for rng in generators(found):
            reseed_clone(rng, states)
        weights = [entry for entry in found if entry.kind == "weight"]
        leaves = {x: path for x, path in paths_of_values(weights).items() if x.op is None}
        refuse_computed([entry for entry in found if entry.kind == "computed"], set(leaves))
        if not leaves.keys() <= self._listed.keys():
            vars(self)["_listed"] = {**self._listed, **leaves}
        listed = Parameters(leaves)
        listed.shapes = [
            getattr(x, "shape", ()) for x in {id(e.item): e.item for e in weights}.values()
        ]
        return listed

    def named_weights(self) -> dict[str, NDArray[Any]]:
        """Each weight or array of weights, as an object array, by its attribute path."""
        weights = by_path(entries(self), "weight")
        return {path: objects(entry.item, path) for path, entry in weights.items()}

    def zero_grad(self) -> None:
        """Reset the weights' gradients to 0."""
        for entry in entries(self):
            for weight in entry.values if entry.kind == "weight" else ():
                weight.grad = NO_GRADIENT

    def state_dict(self) -> dict[str, Any]:
        """Copy the weights and the plain numbers into a dict of arrays, which `np.savez` stores."""
        return state_of(self)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore `state`, from `state_dict` or `np.load`. If any of it does not fit, none is."""
        load(self, state)

    def __setattr__(self, name: str, item: Any) -> None:
        old: Any = vars(self).get(name)
        is_weight = isinstance(old, Value | Array) and kind_of(old) == "weight"
        if is_weight and (watch := self._writes.written().get(id(self))):
            is_weight = watch.own.get(name) is old  # unless a call left it there
        if is_weight and _is_numbers(item):  # into the same Values, which an optimizer may hold
            old.data = floats(item, name)
            return
        if is_weight:
            refuse_step(name, set(values_in(old)), item)
        if (running := current.get()) is None or self._made > running.start:  # from outside
            if kind_of(item) == "computed" and _is_numbers(item):
                item = item.detach()  # a copy of some weights is a weight of its own
            found = list(entries(item, (name,), around=[self]))
            if not is_weight and any(entry.kind == "weight" for entry in found):
                refuse_weights_from_forward(name)
            lock(found)
        super().__setattr__(name, item)

    def __getstate__(self) -> dict[str, Any]:
        return to_pickle(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from_pickle(self, state)
        lock(entries(self))  # a copied array comes back unlocked


def check_jit(jit: Any) -> None:
    if not isinstance(jit, bool | np.bool_) and not (isinstance(jit, str) and jit == "strict"):
        raise ValueError(f'jit must be True, False or "strict", not {show(jit)}')


def generators(found: list[Entry]) -> list[Any]:
    """Those of the Dropouts among a model's entries."""
    held = [entry.item for entry in found if entry.kind == "module"]
    return [getattr(module, name) for module in held for name in module._traced_generators]


def _is_numbers(item: Any) -> bool:
    """Whether `item` is a number, an array-like of them, or a `.copy()` of an array of Values."""
    if not (isinstance(item, (REAL, list, tuple)) or hasattr(item, "__array__")):
        return False
    try:
        return are_numbers(objects(item, "the new weights").flat)
    except TypeError, ValueError:
        return False
