"""NumPy's two protocols for Values, Arrays and Masks: which code serves each call."""

from collections.abc import Callable, Sequence
from functools import partialmethod
from inspect import signature
from typing import Any

import numpy as np

from .. import ops
from ..callers import blame_library, refuse_pandas_in_place
from ..observer import observer
from ..op import Op
from ..value import Value
from .array import Array, array
from .broadcasting import elementwise
from .functions import ON_NUMBERS, OURS, refuse_nan
from .mask import Mask
from .reading import floats, holds_values, is_pandas
from .ufuncs import UFUNCS, are_bools, as_mask, keeps_bools, run_ufunc, unsupported
lazy from .frames import keeping_labels  # it imports pandas

# These treat a mask as 0s and 1s, so they can keep its nodes. Others get plain bools.
_COUNTING = {np.sum, np.mean, np.cumsum, np.any, np.all}
_CHOOSING = {np.where, np.select, np.dot, np.shape, np.ndim, np.size}
_NEEDING_AN_ARRAY = {np.angle, np.sinc, np.var}  # NumPy's code fails on a single object


def _op_on_arrays(op: Op, inputs: Sequence[Any]) -> Any:
    if any(map(is_pandas, inputs)) and any(map(holds_values, inputs)):
        return keeping_labels(op, inputs)
    outputs = elementwise(op, inputs, op.name)
    return as_mask(outputs) if op in ops.COMPARISONS and holds_values(outputs) else outputs


def _traced(function: Any, args: Any, options: dict[str, Any]) -> Any:
    """While the compiler records, it has its own way with whatever would read the numbers."""
    tracer = observer.get()
    return NotImplemented if tracer is None else tracer.numpy(function, args, options)


def _array_ufunc(self: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    if method == "__call__" and not options:
        scalars = [float(x) if isinstance(x, float) else x for x in inputs]
        if {Value, float}.issuperset(map(type, scalars)) and ufunc.__name__ in UFUNCS:
            return UFUNCS[ufunc.__name__](*scalars)  # such as X[i, j] * w
        if any(map(is_pandas, inputs)):
            return keeping_labels(ufunc, inputs)
        if (outputs := _traced(ufunc, inputs, options)) is not NotImplemented:
            return outputs
    if isinstance(self, Mask) and _needs_plain_bools(ufunc, method, inputs, options):
        inputs, options = replace_each(Mask, np.asarray, (inputs, options))
        return getattr(ufunc, method)(*inputs, **options)
    try:
        return run_ufunc(ufunc, method, inputs, **options)
    except TypeError:
        blame_library()
        raise


def _needs_plain_bools(ufunc: Any, method: str, inputs: Any, options: dict[str, Any]) -> bool:
    """As in `floats *= mask`, `where=mask`, and `mask // mask`, which NumPy does on integers."""
    into_numbers = any(type(x) is np.ndarray and x.dtype != object for x in options.get("out", ()))
    is_odd = method == "__call__" and are_bools(inputs) and not keeps_bools(ufunc, method, inputs)
    return into_numbers or is_odd or isinstance(options.get("where"), Mask)


def _array_function(self: Any, function: Any, types: Any, args: Any, options: Any) -> Any:
    if (outputs := _traced(function, args, options)) is not NotImplemented:
        return outputs
    if Mask in types and function in _COUNTING:
        args = replace_each(Mask, array, args)
    elif Mask in types and function not in _CHOOSING:
        args, options = replace_each(Mask, np.asarray, (args, options))
        return function(*args, **options)
    if function in ON_NUMBERS:
        args, options = replace_each(
            Value | Array, lambda x: floats(x, "the input"), (args, options)
        )
        return function(*args, **options)
    if function is np.unique:
        refuse_nan(np.any(np.isnan(args[0])), "np.unique")
    if function in OURS:
        return _run_ours(function, args, options)
    if function in _NEEDING_AN_ARRAY and args and isinstance(args[0], Value):
        return array(function(array(args[:1]), *args[1:], **options)).item()
    return _run_numpys(function, args, options)


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """None stands for an option's default, but axis=None has a meaning."""
    return {key: item for key, item in options.items() if item is not None or key == "axis"}


def _run_ours(function: Any, args: Any, options: dict[str, Any]) -> Any:
    options = given_options(options)
    out = options.pop("out", None)
    try:
        outputs = OURS[function](*args, **options)
    except TypeError:
        try:
            signature(OURS[function]).bind(*args, **options)
        except TypeError as error:
            raise unsupported(f"{_name(function)} with these options ({error})") from None
        raise
    if out is not None:
        np.copyto(out, outputs)
    return outputs if out is None else out


def _run_numpys(function: Any, args: Any, options: dict[str, Any]) -> Any:
    """NumPy's own code, which is mostly slicing and ufuncs, with its results kept Arrays."""
    try:
        outputs = np.empty(0).__array_function__(function, (np.ndarray,), args, options)
    except ValueError as error:
        if "read-only" in str(error):  # a Module has locked it
            error.add_note("To change weights, write w[index] = numbers or w.data -= step")
        raise
    except (TypeError, AttributeError, NotImplementedError) as error:
        if any(map(callable, args)) or str(error).startswith(_name(function)):
            raise  # it may come from the user's function, or is already ours
        raise unsupported(f"{_name(function)}, called this way,") from error
    return outputs if function is np.empty_like else replace_each(np.ndarray, _as_array, outputs)


def _as_array(items: Any) -> Any:
    if items.dtype != object:
        return items
    if all(isinstance(x, Value) for x in items.flat):
        return items.view(Array)  # a view stays a view
    return array(items)


def _name(function: Any) -> str:
    return f"{function.__module__.replace('numpy', 'np', 1)}.{function.__name__}"


def replace_each(kind: Any, change: Callable[[Any], Any], item: Any) -> Any:
    """`item`, with `change` applied to each `kind` in it and in its tuples, lists and dicts."""
    if isinstance(item, kind):
        return change(item)
    if type(item) is dict:
        return {key: replace_each(kind, change, part) for key, part in item.items()}
    if type(item) in (tuple, list):
        return type(item)([replace_each(kind, change, part) for part in item])
    return item


def _as_function(self: Array, name: str, *args: Any, **options: Any) -> Any:
    return getattr(np, name)(self, *args, **options)


def _sort(self: Array, axis: Any = -1, kind: Any = None, order: Any = None, **options: Any) -> None:
    """Always stable, so that the gradient at a tie is the same on every machine."""
    options["stable"] = True
    self[...] = np.take_along_axis(self, self.argsort(axis, order=order, **options), axis)


def astype(self: Any, dtype: Any, *args: Any, **options: Any) -> Any:
    """As float64, Values that pass their gradients on; as integers, plain numbers with none."""
    if np.dtype(dtype).kind in "fiu" and observer.get() is not None:
        return _traced(np.astype, (self, dtype, *args), options)
    if np.dtype(dtype) == np.float64:
        return ops.pos(self)
    is_whole = np.dtype(dtype).kind in "iu"
    grid = floats(self, "the array") if is_whole else np.asanyarray(self)
    converted = np.ndarray.astype(grid, dtype, *args, **options)
    return converted[()] if isinstance(self, Value) else converted


def _partition(self: Array, kth: Any, axis: Any = -1) -> None:
    self[...] = np.partition(self, kth, axis)


def _pandas_priority(self: Any) -> int:
    """Above a DataFrame's, so that pandas leaves `table * w` to us."""
    refuse_pandas_in_place()
    return 5000


PROTOCOLS = {
    "__array_ufunc__": _array_ufunc,
    "__array_function__": _array_function,
    "__pandas_priority__": property(_pandas_priority),
}


def join_numpy() -> None:
    """Make NumPy, pandas and the op table send their calls on Arrays and Masks here."""
    Op.on_arrays = staticmethod(_op_on_arrays)
    # ndarray's own versions of these methods would compare or convert the Values themselves.
    names = "argmax", "argmin", "argpartition", "argsort", "dot", "nonzero", "searchsorted", "round"
    of_arrays: dict[str, Any] = {name: partialmethod(_as_function, name) for name in names}
    of_arrays |= {"sort": _sort, "partition": _partition, "astype": astype}
    of_arrays |= {"__array_priority__": 5000}
    for kind, members in (Array, of_arrays), (Mask, {}):
        for name, member in (PROTOCOLS | members).items():
            setattr(kind, name, member)
