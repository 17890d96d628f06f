"""`Machine`: some tapes and their memory, packed for the kernel."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.extras import require
from ..engine.reals import Floats
from ..engine.slots import data_of
from ..engine.value import Value
from .records import JOB, TAPE, WINDOW
from .tape import Tape

NOTHING = np.empty(0)
_PLACES = {name: i for i, name in enumerate(JOB.names or ())}


def kernel(module: str) -> Any:
    return require(f"{__package__}.kernel.{module}", "jit")


def new_memory(size: int) -> Floats:
    """Zeros, starting on a cache line."""
    memory = np.zeros(size + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][:size]


class Machine:
    def __init__(self) -> None:
        self.tapes: list[Tape] = []
        self.externals: dict[Value, int] = {}  # those of all the tapes, with their positions
        self.memory = NOTHING
        self.job = np.zeros(1, JOB)
        self._fields = self.job.view(np.int64).data  # five times as quick to write
        self.run: Callable[
            [Floats, Floats, Floats], float
        ]  # (X, noise, out); see kernel/batches.py
        self._arrays: dict[str, NDArray[Any]] = {}  # which the job points to
        self._external_numbers = NOTHING
        self._records = np.zeros(0, TAPE)
        self._code = np.zeros((0, 8), np.int32)
        self._index = np.zeros(0, np.uint32)
        self._numbers = NOTHING

    def set(self, **fields: int | NDArray[Any]) -> None:
        """Fill in some of the job."""
        for name, item in fields.items():
            if not isinstance(item, np.ndarray):
                self._fields[_PLACES[name]] = item
            elif self._arrays.get(name) is not item:
                assert item.flags.c_contiguous
                self._arrays[name], self._fields[_PLACES[name]] = item, item.ctypes.data

    def get(self, name: str) -> int:
        return self._fields[_PLACES[name]]

    def forget_data(self) -> None:
        """Let go of a data set, which may be large."""
        self.set(n_rows=0)
        for name in "table", "Y", "rows", "rates":
            self._arrays.pop(name, None)

    def read_externals(self) -> None:
        self._external_numbers[:] = data_of(self.externals)

    def add(self, tape: Tape, externals: Sequence[Value], siblings: list[int]) -> int:
        """Take in a tape, as an alternative to `siblings`, and return its number.

        The memory may move, and so lose the weights.
        """
        number = len(self.tapes)
        self._records = np.append(self._records, self._pack(tape, externals))
        ring = [*siblings, number]
        self._records["next"][ring] = np.roll(ring, -1)
        self._records["n_siblings"][ring] = len(ring)
        self.tapes.append(tape)
        if tape.size > len(self.memory):
            self.memory = new_memory(tape.size)
        self._external_numbers = np.zeros(len(self.externals))
        self.set(memory=self.memory, tapes=self._records, n_tapes=number + 1, loaded=-1)
        self.set(code=self._code, index=self._index, numbers=self._numbers)
        self.set(externals=self._external_numbers, room=np.empty(6 * WINDOW, np.intp))
        self.run = partial(kernel("batches").run, self.job)
        return number

    def _pack(self, tape: Tape, externals: Sequence[Value]) -> Any:
        positions = [self.externals.setdefault(x, len(self.externals)) for x in externals]
        fields = tape.sections._asdict() | {
            "lanes": tape.lanes, "guards_read_data_only": tape.guards_read_data_only,
            "code": len(self._code), "index": len(self._index), "numbers": len(self._numbers),
        }  # fmt: skip
        for name, (address, width) in zip(("x", "y", "noise"), tape.inputs, strict=True):
            fields |= {name: address, f"{name}_width": width}
        lists = {
            "outputs": tape.outputs, "guards": tape.guards, "constants": tape.constants,
            "externals": np.column_stack([tape.externals, positions]),
        }  # fmt: skip
        self._index = np.append(self._index, tape.index)
        for name, entries in lists.items():
            fields |= {name: len(self._index), f"n_{name}": len(entries)}
            self._index = np.append(self._index, entries.astype(np.uint32))
        self._code = np.concatenate([self._code, tape.code])
        self._numbers = np.append(self._numbers, tape.numbers)
        record = np.zeros(1, TAPE)
        for name, item in fields.items():
            record[name] = item
        return record
