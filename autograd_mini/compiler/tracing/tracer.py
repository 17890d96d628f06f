"""`Tracer`: the engine's observer while a function is recorded."""

import math
from collections.abc import Callable, Sequence
from contextvars import copy_context
from traceback import walk_tb
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ...engine import ops
from ...engine.arrays import Array, array, objects
from ...engine.arrays.functions import ON_NUMBERS, OURS
from ...engine.arrays.ufuncs import run_ufunc
from ...engine.observer import observer
from ...engine.slots import birth_of, number_of
from ...engine.value import Value, clock
from ..source import SourceLine, users_line
from ..staleness.bytecode import USE_DROPOUT
from . import positions, rounding
from .lookups import Lookups
from .ordering import has_nan, stable_sort
from .sizes import nodes_for

_STAY_IN_THE_GRAPH = (
    "Choose with ag.where, take gradients with ag.grad, and cut one with .detach(), as in "
    "ag.array(logits).max().detach(). Call a model itself, not its predict, and make no text"
)
_LIKE = {np.zeros_like, np.ones_like, np.full_like, np.empty_like}
_PARTIAL = {np.log, np.log1p, np.sqrt}  # which give NaN outside their domains
_WRITING = {np.put, np.putmask, np.place, np.fill_diagonal}


class TraceError(TypeError):
    """A function cannot be compiled, and the caller has asked for `strict`.

    The message names the line or the variable that is in the way, and what to write instead.

    Examples
    --------
    >>> import math
    >>> ag.jit(math.exp, strict=True)(0.0)
    Traceback (most recent call last):
    autograd_mini.compiler.tracing.tracer.TraceError: jit(exp) cannot be compiled, because ...
    """


class Decision(NamedTuple):
    line: SourceLine
    outcome: float


class Tracer:
    def __init__(
        self, generators: dict[np.random.Generator, np.random.Generator], max_nodes: int
    ) -> None:
        """`generators` maps each one that a tape may draw from to a copy, for the trace to use."""
        self.start, self.max_nodes = next(clock), max_nodes
        self.guards: list[Any] = []  # the trace is valid where none of these is 0
        self.decisions: list[Decision] = []
        self.noise: dict[np.random.Generator, list[Value]] = {}
        self.inputs: set[Value] = set()
        self.data: set[Value] = set()  # those that nothing can differentiate by
        self.variables: set[Value] = set()  # what `ag.grad` has differentiated by
        self.derivatives: set[Any] = set()  # and what it gave
        self.integers: dict[Value, Any] = {}  # the dtype of each that is one in the eager call
        self.risky: list[Value] = []  # results that could raise or be NaN, even if never used
        self.epsilon = 0.0  # of the shortest floats among the inputs, if shorter than float64
        self.written: dict[int, tuple[Any, list[Any], SourceLine]] = {}  # arrays, as they were
        self.lookups = Lookups(self.guards.append)
        self._generators, self._operands = generators, 0
        self._refusal: TraceError | None = None

    def observe[T](self, work: Callable[[], T]) -> T:
        """Do `work` with this as the observer. Whatever goes wrong in it is a TraceError."""
        context = copy_context()  # so that not even Ctrl-C can leave the observer set
        context.run(observer.set, self)
        try:
            result = context.run(work)
        except TraceError:
            raise
        except Exception as error:
            raise self._refusal or _fails_on_values(error) from error
        if self._refusal:  # NumPy, or the function itself, has caught it
            raise self._refusal
        self.reserve(0)
        return result

    def refuse(self, reason: str, cure: str) -> NoReturn:
        self._refusal = self._refusal or TraceError(f"{reason}:\n{users_line()}\n{cure}")
        raise self._refusal

    def reserve(self, nodes: int) -> None:
        """Refuse now, if that many more nodes would be too many."""
        if next(clock) - self.start + self._operands + nodes > self.max_nodes:
            self.refuse(
                f"its tape would have over {self.max_nodes:,} nodes",
                "Call it on less at a time, or leave it to NumPy",
            )

    def draws(self) -> dict[np.random.Generator, int]:
        """How many numbers the function took from each generator."""
        return {generator: len(numbers) for generator, numbers in self.noise.items()}

    # What the engine reports

    def escape(self, what: str) -> NoReturn:
        self.refuse(f"tracing would freeze {what} as a constant", _STAY_IN_THE_GRAPH)

    def is_data(self, item: Any) -> bool:
        return item in self.data

    def detach(self, value: Value) -> Any:
        return ops.stop(value)

    def divide(self, quotient: Value) -> None:
        self.risky.append(quotient)

    def derivative(self, xs: Sequence[Value], results: Sequence[Any]) -> None:
        self.variables.update(xs)
        self.derivatives.update(results)

    def branch(self, condition: Value) -> None:
        truth = number_of(condition) != 0
        self._decide(condition if truth else ops.eq(condition, 0.0), truth)

    def integer(self, value: Value) -> int:
        """A count, or an index into something that is not an `ag.array`."""
        if not number_of(value).is_integer():
            raise TypeError(f"{number_of(value)} is not an integer")
        self._decide(ops.eq(value, number_of(value)), number_of(value))
        return int(number_of(value))

    def _decide(self, guard: Value, outcome: float) -> None:
        self.reserve(0)
        self.guards.append(guard)
        self.decisions.append(Decision(users_line(), outcome))

    def look_up(self, table: Any, key: tuple[Any, ...]) -> Any:
        self.reserve(0)
        try:
            return self.lookups.look_up(table, key)
        except IndexError:  # the function may catch it, and go on in a way for these indices alone
            for part in key:
                for index in np.asarray(part).flat if isinstance(part, Value | Array) else ():
                    self.integer(index)
            raise

    def before_write(self, table: Any) -> None:
        if not table.flags.writeable:
            self.refuse(
                "it writes to an argument or a weight, which a tape would not",
                "Return a new array instead, as in w - lr * g or np.where(x < 0, 0, x)",
            )
        self._note_written(table)

    def _note_written(self, table: Any) -> None:
        if self.integers and id(table) not in self.written:
            self.written[id(table)] = table, list(np.asarray(table).flat), users_line()

    def write(self, table: Array, key: tuple[Any, ...], items: Any) -> tuple[Any, Any]:
        """A plain key, and items for it, that do what `table[key] = items` does."""
        if len(key) > 1:
            return tuple(self.integer(x) if type(x) is Value else x for x in key), items
        rows = np.arange(len(table))
        targets = objects(self.look_up(rows, key), "the index")
        self.reserve(2 * targets.size * table.size)
        items = np.broadcast_to(array(items), targets.shape + table.shape[1:])
        for place, target in np.ndenumerate(targets):
            is_target = ops.eq(rows.reshape(-1, *[1] * (table.ndim - 1)), target)
            table = ops.where(is_target, items[place], table)
        return ..., table

    def numpy(self, function: Any, args: Any, options: dict[str, Any]) -> Any:
        """The result of one of NumPy's functions; or NotImplemented, to leave it to the engine."""
        nodes, operands = nodes_for(function, args)
        self._operands += operands
        self.reserve(nodes)
        if function in _WRITING and args and isinstance(args[0], Array):
            self.before_write(args[0])
        elif function in _LIKE and len(args) == 1 + (function is np.full_like):
            if options.get("dtype") is None:  # so it has that of the original
                self._note_written(args[0])
            elif np.dtype(options["dtype"]) == np.float64:
                return array(function(np.zeros(np.shape(args[0])), *args[1:], **options))
        elif function in _PARTIAL:
            outputs = run_ufunc(function, "__call__", args)
            self.risky += [x for x in objects(outputs, "the result").flat if type(x) is Value]
            return outputs
        elif function is np.where and len(args) == 3 and type(args[1]) is type(args[2]) is int:
            return self._as_integers(OURS[np.where](*args), int)
        elif function in rounding.FUNCTIONS:
            outputs = rounding.FUNCTIONS[function](*args, **options)
            is_integer = function is np.astype and np.dtype(args[1]).kind == "i"
            return self._as_integers(outputs, args[1]) if is_integer else outputs
        elif function in ON_NUMBERS or function in positions.FUNCTIONS:
            outputs = positions.run(function, args, options)
            return self._as_integers(outputs, int) if function in ON_NUMBERS else outputs
        return NotImplemented

    def _as_integers(self, outputs: Any, dtype: Any) -> Any:
        if isinstance(outputs, Value | Array):
            made = (x for x in np.asarray(outputs).flat if birth_of(x) > self.start)
            self.integers.update(dict.fromkeys(made, np.dtype(dtype)))
        return outputs

    def in_order(self, items: Sequence[Any]) -> list[Any]:
        """For a quantile, which on plain numbers is NaN if any of them is."""
        if has_nan(list(items)):
            return [math.nan] * len(items)
        return stable_sort(list(items))[0]

    def uniform(self, generator: np.random.Generator, count: int) -> Array:
        """The generator's next numbers, as inputs. It moves when the tape runs, and not now."""
        if generator not in self._generators:
            self.refuse("it makes a random generator", USE_DROPOUT + ", and make it beforehand")
        numbers = array(self._generators[generator].random(count))
        self.noise.setdefault(generator, []).extend(numbers.tolist())
        return numbers


def _fails_on_values(error: Exception) -> TraceError:
    line = users_line(reversed(list(walk_tb(error.__traceback__))))
    return TraceError(
        f"it fails when it is traced on Values:\n{line}\n{type(error).__name__}: "
        f"{str(error).partition('. ')[0]}\n"
        "Write ag.exp(x) for math.exp(x), ag.array(table)[k] for table[k], x.astype(float) for "
        "np.asarray(x, float), and ag.array(np.zeros(n)) for an array to fill. Work on the data "
        "alone can be done beforehand"
    )
