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
from .calls import call, current, in_mode, note_write, places, reseed_clone
from .compiled import ModelCache, predict_compiled
from .data import check_columns, check_one_shape, naming_row, observations, row_of
from .holdings import Entry, Holder, by_path, entries, kind_of, lock, modules, paths_of_values
from .lost_weights import refuse_computed, refuse_step, refuse_stray_layers
from .state import detached, load, state_of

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

    _unpickled = frozenset({"_made", "_was_called", "_new_leaves", "_listed", "_compiled"})
    _unwatched = _unpickled | {"_written", "_columns", "_labels"}  # by the compiler
    _unstored = _unwatched | {"training"}
    _traced_generators: tuple[str, ...] = ()  # attributes that the compiler lets a call draw from
    training: bool
    _made: int  # when
    _was_called = False  # since the last assignment from outside, `train` or `eval`
    _new_leaves: dict[Any, Value]  # some that calls made and kept
    _compiled: ModelCache  # the tapes of the last few calls of `fit` and `predict`
    _listed: Mapping[Value, str] = {}  # all that `parameters` has ever given, and from where
    _columns: Mapping[str, list[Any]] = {}  # those of the last frames that `fit` saw, as X and Y

    def __new__(cls, *args: Any, **options: Any) -> Any:
        self = super().__new__(cls)
        vars(self).update(training=True, _made=next(clock), _new_leaves={}, _compiled=ModelCache())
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
            vars(module).update(training=mode, _was_called=False)  # calls may now write elsewhere
        return self

    def eval(self) -> Self:
        """Switch to evaluation mode, in which Dropout drops nothing, and return this module."""
        return Module.train(self, False)

    def parameters(self) -> list[Value]:
        """List the weights, each once, for an optimizer."""
        found = list(entries(self))
        refuse_stray_layers(found)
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
        old: Any = None if name in self._written else vars(self).get(name)
        is_weight = isinstance(old, Value | Array) and kind_of(old) == "weight"
        if is_weight and _is_numbers(item):  # into the same Values, which an optimizer may hold
            old.data = floats(item, name)
            return
        if is_weight:
            refuse_step(name, old, item)
        if (running := current.get()) and self._made < running.start:
            is_change = name not in vars(self) or item is not old
            if is_change and name not in self._written and name not in self._unstored:
                note_write(self, name, places(old) if name in vars(self) else {})
        else:
            if kind_of(item) == "computed" and _is_numbers(item):
                item = item.detach()  # a copy of some weights is a weight of its own
            found = list(entries(item, (name,), around=[self]))
            if not is_weight and any(entry.kind == "weight" for entry in found):
                refuse_weights_from_forward(name)
            lock(found)
            others = {key: x for key, x in self._written.items() if key != name}
            vars(self).update(_written=others, _was_called=False)
        super().__setattr__(name, item)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: item for name, item in vars(self).items() if name not in self._unpickled}
        return state | {name: detached(state[name]) for name in self._written if name in state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name, role in vars(self).pop("_roles", {}).items():  # format 2
            is_stored = role == "state" and name in state
            note_write(self, name, dict.fromkeys(places(state[name])) if is_stored else {})
        lock(list(entries(self)))  # a copied array comes back unlocked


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
    except (TypeError, ValueError):
        return False
