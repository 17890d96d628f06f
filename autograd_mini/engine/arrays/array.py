"""`Array`: a NumPy array of Values."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import ops
from ..observer import observer, tell
from ..reals import Floats
from ..slots import numbers_of
from ..value import Value
from .mask import Mask
from .numbers import Numbers, read, write
from .reading import floats, objects, scalar

MAX_VALUES = 5_000_000  # about a gigabyte, with their gradients


class Array(np.ndarray[Any, np.dtype[Any]]):
    """An object array of Values on which NumPy's functions build the graph. See `ag.array`."""

    @property  # type: ignore[override]
    def data(self) -> Floats:
        """The numbers as they are now. Writing to this array, or assigning it, moves the Values."""
        return self._numbers("data")

    @data.setter
    def data(self, numbers: Any) -> None:
        self._write("data", numbers)

    @property
    def grad(self) -> Floats:
        """The gradients, likewise."""
        return self._numbers("grad")

    @grad.setter
    def grad(self, numbers: Any) -> None:
        self._write("grad", numbers)

    def _numbers(self, field: str) -> Floats:
        values = np.asarray(array(self))
        return Numbers.of(values, field, read(values, field))

    def _write(self, field: str, numbers: Any) -> None:
        numbers = floats(numbers, field)
        if numbers.ndim and numbers.shape != self.shape:
            raise ValueError(f"{field} must have shape {self.shape}, not {numbers.shape}")
        write(self, field, np.broadcast_to(numbers, self.shape))

    def backward(self) -> None:
        """`backward()` on the only element."""
        scalar(self, "the array of backward()").backward()

    def detach(self) -> Array:
        """New leaves with the same numbers, through which no gradient flows back."""
        return pack([x.detach() for x in array(self).flat], self.shape)

    def copy(self, order: Any = "C") -> Array:
        """The numbers as they are now, in nodes of their own that pass their gradients on."""
        return np.ndarray.copy(pack(list(map(ops.pos, self.flat)), self.shape), order)

    __copy__ = copy

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int:
            return np.ndarray.__getitem__(self, key)
        if (tracer := observer.get()) is not None and (parts := _traced_key(key)):
            return tracer.look_up(self, parts)
        return np.ndarray.__getitem__(self, _index(key))

    def __setitem__(self, key: Any, items: Any) -> None:
        if (tracer := observer.get()) is not None:
            tracer.before_write(self)
        if type(key) is int and type(items) is Value and self.ndim == 1 and self.flags.writeable:
            return np.ndarray.__setitem__(self, key, items)
        if tracer is not None and (parts := _traced_key(key)):
            key, items = tracer.write(self, parts, items)
        key, items = _index(key), objects(items, "the new elements")
        old = np.ndarray.__getitem__(self, key)
        if isinstance(old, Array):  # spread the numbers first, so that each gets a leaf of its own
            spread = np.empty(old.shape, object)
            spread[...] = items
            items = spread
        if self.flags.writeable:
            np.ndarray.__setitem__(self, key, array(items) if items.ndim else array(items).item())
        elif are_numbers(items.flat):  # a Module has locked it: keep its leaves
            array(old).data = items
        else:
            raise TypeError(
                "this would replace a model's weights with new nodes, which nothing trains: "
                "to move them, write w.data -= step"
            )

    def fill(self, item: Any) -> None:
        self[...] = item

    def __contains__(self, item: Any) -> bool:
        return item in list(self.flat)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist()) if self.ndim == 1 else super().__iter__()

    def __repr__(self) -> str:
        tell("a Value as text")
        numbers = np.reshape(numbers_of(objects(self, "array").flat), self.shape)
        return f"ag.array({np.array2string(numbers, separator=', ', prefix='ag.array(')})"

    __str__ = __repr__

    if TYPE_CHECKING:  # NumPy's own stubs would say that each of these gives a plain array

        def _arithmetic(self, other: Any) -> Array: ...
        def _product(self, other: Any) -> Any: ...
        def _comparison(self, other: Any) -> Mask: ...

        __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __mod__ = _arithmetic  # type: ignore[assignment]
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __rmod__ = _arithmetic  # type: ignore[assignment]
        __matmul__ = __rmatmul__ = _product
        __lt__ = __le__ = __gt__ = __ge__ = _comparison  # type: ignore[assignment]


def array(items: Any) -> Array:
    """Make a NumPy array of Values, on which NumPy's functions build the graph.

    Parameters
    ----------
    items : array-like
        Up to 5,000,000 numbers, which become new leaves, or Values, which stay themselves.

    Returns
    -------
    Array
        An ndarray that also has `data` and `grad`, as float arrays, and `detach()`.

    Examples
    --------
    >>> x = ag.array([1, 2])
    >>> np.sum(x * x).backward()
    >>> x.grad
    array([2., 4.])
    """
    check_size(math.prod(getattr(items, "shape", ())), "this array")
    grid = objects(items, "items")
    return pack([Value(x) if type(x) is float else x for x in grid.flat], grid.shape)


def are_numbers(items: Iterable[Any]) -> bool:
    """Whether `items` are plain numbers, or what `Array.copy` made of some Values."""
    return all(type(x) is float or x.op is ops.pos for x in items)


def check_size(count: int, what: str) -> None:
    if count > MAX_VALUES:
        raise ValueError(
            f"{what} would take {count:,} Values, and the limit is {MAX_VALUES:,}, since each is a "
            "Python object: use fewer inputs or units, or a tensor library"
        )


def pack(items: Sequence[Any], shape: tuple[int, ...] = (-1,)) -> Array:
    """Values as an Array, unchecked."""
    line = np.fromiter(items, object, len(items))
    return (line if len(shape) == 1 else line.reshape(shape)).view(Array)


def result(items: Sequence[Any], shape: tuple[int, ...]) -> Any:
    """A scalar for shape (), an Array if any item is a Value, otherwise a float array."""
    if shape == ():
        return items[0]
    kinds = set(map(type, items))
    if kinds <= {float}:
        return np.array(items, float).reshape(shape)
    return array(pack(items, shape)) if float in kinds else pack(items, shape)


def _index(key: Any) -> Any:
    if type(key) is tuple:
        return tuple(map(_index, key))
    if isinstance(key, Mask):
        return np.asarray(key)
    if not isinstance(key, Array):
        return key
    if all(x.op in ops.COMPARISONS for x in key.flat):
        return np.asarray(key).astype(bool)
    return np.reshape([operator.index(x) for x in key.flat], key.shape)


def _traced_key(key: Any) -> tuple[Any, ...]:
    """The key's parts, if some are integers that the compiler is recording as Values."""
    parts = tuple(map(_traced_index, key if type(key) is tuple else (key,)))
    return parts if any(isinstance(part, Value | Array) for part in parts) else ()


def _traced_index(part: Any) -> Any:
    if isinstance(part, list | tuple | np.ndarray) and np.asarray(part).dtype == object:
        part = array(part)
    values = part.flat if isinstance(part, Array) else [part] if isinstance(part, Value) else []
    return part if any(x.op not in ops.COMPARISONS for x in values) else _index(part)
