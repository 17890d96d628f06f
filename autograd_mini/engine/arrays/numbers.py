"""`a.data` and `a.grad`: float arrays whose writes reach the Values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..observer import tell
from ..reals import Floats
from ..slots import assign, data_of

_WRITERS = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}


def read(values: NDArray[Any], field: str) -> Floats:
    """The "data" or "grad" of an object array of Values."""
    if field == "data":
        tell(".data")
    numbers = data_of(values.flat) if field == "data" else [x.grad for x in values.flat]
    return np.array(numbers, float).reshape(values.shape)


def write(values: NDArray[Any], field: str, numbers: Floats) -> None:
    if field == "data":
        tell("writing .data")
        assign(list(values.flat), numbers.ravel().tolist())
    else:
        for value, number in zip(values.flat, numbers.ravel().tolist()):
            value.grad = number


class Numbers(np.ndarray[Any, np.dtype[np.float64]]):
    """A copy of some Values' numbers. A write to it goes on to the Values, or raises.

    It is marked read-only, so that NumPy refuses each write that does not come through `_change`.
    """

    # The Values, "data" or "grad", and a writable array on this one's memory.
    _source: tuple[NDArray[Any], str, Floats] | None = None

    @staticmethod
    def of(values: NDArray[Any], field: str, memory: Floats) -> Numbers:
        numbers = memory.view(Numbers)
        numbers._source, numbers.flags.writeable = (values, field, memory), False
        return numbers

    def _change(self, change: Callable[[Floats], Any]) -> None:
        """Apply `change` to a plain array, and write the outcome to the Values and to this copy."""
        if self.flags.writeable:  # the user's own copy
            change(np.asarray(self))
            return
        if self._source is None or not np.array_equal(self, read(*self._source[:2]), True):
            raise ValueError(
                "this is a reshaped or outdated copy of some Values' numbers, so a write to it "
                "would be lost: write w.data = numbers or w.data -= step, or change a .copy()"
            )
        values, field, memory = self._source
        change(memory)
        write(values, field, memory)

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        if self._source is None or not isinstance(part, np.ndarray) or part.flags.writeable:
            return part
        values, field, memory = self._source
        return Numbers.of(values[key], field, memory[key])

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self)))

    def __setitem__(self, key: Any, numbers: Any) -> None:
        self._change(lambda plain: plain.__setitem__(key, numbers))

    def fill(self, number: Any) -> None:
        self[...] = number

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        run, plain = getattr(ufunc, method), _plain(inputs)
        if method == "at" and isinstance(inputs[0], Numbers):
            return inputs[0]._change(lambda target: run(target, *plain[1:]))
        match options.pop("out", None):
            case (Numbers() as out,):
                out._change(lambda target: run(*plain, out=target, **options))
                return out
            case outs:
                return run(*plain, **options, **({"out": _plain(outs)} if outs else {}))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        in_place = function is np.nan_to_num and options.get("copy") is False
        if (function in _WRITERS or in_place) and args and isinstance(args[0], Numbers):
            args[0]._change(lambda target: function(target, *args[1:], **options))
            return args[0] if in_place else None
        return super().__array_function__(function, types, args, options)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)  # just the numbers

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _plain(arrays: Any) -> tuple[Any, ...]:
    return tuple(np.asarray(x) if isinstance(x, Numbers) else x for x in arrays)
