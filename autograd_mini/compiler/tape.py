"""The tape: flat instructions over one array of floats.

A step that varies over a batch has a row of `lanes` floats, one for each observation. An
instruction is [code, n, destination, a, b, c, k, lanes]; each emitter says what it reads.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import ops
from ..engine.extras import require
from ..engine.op import TABLE
from ..engine.reals import Floats

# Shortcuts that program.py takes, so that one exp serves both an activation and its slope.
TAIL, SIGMOID, TIMES_SIGMOID_SLOPE = "q = σ(−|x|)", "sigmoid from q", "times q(1 − q)"
GROWTH, TANH, TIMES_SECH2 = "m = expm1(2|x|)", "tanh from m", "times sech² from m"
TIMES_SIGN = "times sign"
# Codes from 0 up apply one of these formulas to n floats in a row. The other codes are negative.
FORMULAS: dict[Any, str] = {
    **{
        op: f"{op.name}({', '.join(f'{x}[i]' for x in 'abc'[: len(op.partials)])})"
        for op in TABLE.values()
        if op.partials
    },
    TAIL: "sigmoid(-abs(a[i]))",
    SIGMOID: "1 - b[i] if a[i] > 0 else b[i]",
    TIMES_SIGMOID_SLOPE: "a[i] * (b[i] * (1 - b[i]))",
    GROWTH: "growth(a[i])",
    TANH: "copysign(b[i] / (b[i] + 2), a[i])",
    TIMES_SECH2: "a[i] * ((b[i] < 1e307) * 4 * (1 / (b[i] + 2)) * (1 - 1 / (b[i] + 2)))",
    TIMES_SIGN: "a[i] * sign(b[i])",
}
ELEMENTWISE = {op: code for code, op in enumerate(FORMULAS)}
SCALARS, COPY, DOT, SHIFT, SUMM1, MATMUL, OUTER = range(-1, -8, -1)
FOLDS = {ops.shift: SHIFT, ops.summ1: SUMM1}
_NAMES = dict(enumerate(map(str, ELEMENTWISE))) | {
    SCALARS: "scalar arithmetic",
    COPY: "copy",
    DOT: "sum or dot",
    SHIFT: "largest",
    SUMM1: "sum less 1",
    MATMUL: "matrix × vector",
    OUTER: "weight gradient",
}
PREDICT, DESCEND, SGD, ADAM = range(4)  # what the kernel does with a batch
NOTHING = np.empty((0, 0))
_NO_SETTINGS = np.zeros(5)


@dataclass(frozen=True, repr=False)
class Tape:
    """A compiled graph. It holds no Values, so it can serve any model of the same structure."""

    code: NDArray[np.int32]
    index: NDArray[np.uint32]  # addresses for the instructions that take lists; outputs come last
    layout: NDArray[np.int64]  # lanes; address and width of x, then y; trainable size; outputs
    size: int
    constants: tuple[NDArray[np.intp], Floats]
    externals: NDArray[np.intp]  # their addresses

    def new_memory(self) -> Floats:
        """Memory for this tape, on a cache-line boundary and with its constants in place."""
        memory = np.zeros(self.size + 8)
        memory = memory[-memory.ctypes.data % 64 // 8 :][: self.size]
        memory[self.constants[0]] = self.constants[1]
        return memory

    def runner(self, memory: Floats) -> Any:
        """The kernel, bound to this tape; see `kernel.run` for the remaining arguments."""
        run = require(f"{__package__}.kernel", "jit").run
        code, index, layout = self.code, self.index, self.layout

        def bound(
            X: Floats,
            Y: Floats,
            rows: NDArray[np.intp],
            out: Floats = NOTHING,
            mode: int = PREDICT,
            batch: int = int(layout[0]),
            steps: int = 0,
            settings: Floats = _NO_SETTINGS,
        ) -> Any:
            return run(memory, code, index, layout, X, Y, rows, out, mode, batch, steps, settings)

        return bound

    def __repr__(self) -> str:
        lines = []
        for code, n, _, _, _, _, k, lanes in self.code.tolist():
            size = f"{n}×{k}" if code in (DOT, SHIFT, SUMM1, MATMUL, OUTER) else str(n)
            lines.append(f"{_NAMES[code]:20}{size}" + (f", for {lanes} rows" if lanes > 1 else ""))
        if len(lines) > 40:
            common = Counter(lines).most_common(12)
            lines = [f"{line:36}{count} times" for line, count in common]
        head = f"{len(self.code)} instructions on {self.size} floats"
        return "\n  ".join([head, *lines])
