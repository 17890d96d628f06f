"""The interpreter that runs every tape. Numba compiles it once, and keeps it on disk."""

import hashlib
import math
import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from numba import njit, types
from numba.core import event

from ..engine import ops, special
from ..engine.op import TABLE
from . import matrices, rules, simd, tape
from .matrices import add_outer, add_outers, load_each, matmul, matvec, store_four
from .simd import apart, at, fma, inline, load, pointer, splat, store, transpose
from .tape import ADAM, COPY, DESCEND, DOT, FORMULAS, MATMUL, PREDICT, SCALARS, SGD, SHIFT, SUMM1

_LARGEST = ops.LARGEST
_sgd, _adam = inline(rules.sgd), inline(rules.adam)


def _elementwise_loops() -> Any:
    """A function with one loop for each row of the op table, around that row's own forward."""
    fast_math = ModuleType("fast_math")
    vars(fast_math).update(vars(math), exp=simd.exp, __name__="fast_math")
    names: dict[str, Any] = {"__name__": __name__, "growth": simd.growth, "copysign": math.copysign}
    for name, op in TABLE.items():
        f: Any = simd.exp if op.forward is math.exp else op.forward
        if op in FORMULAS and isinstance(f, FunctionType):
            f = inline(FunctionType(f.__code__, f.__globals__ | {"math": fast_math}))
        names[name] = f
    source = "def elementwise(code, n, y, a, b, c):\n"
    for code, formula in enumerate(FORMULAS.values()):
        source += f"    {'elif' if code else 'if'} code == {code}:\n"
        source += f"        for i in range(n): y[i] = {formula}\n"
    exec(source, names)
    return apart(names["elementwise"])


_elementwise = _elementwise_loops()


@inline
def _scalars(m: Any, p: Any, n: int) -> None:
    for _ in range(n):
        m[p[0]] = m[p[1]] * m[p[2]] + m[p[3]] * m[p[4]] * m[p[5]]
        p = at(p, 6)


@inline
def _copy(y: Any, m: Any, p: Any, n: int, lanes: int) -> None:
    for i in range(n):
        source = at(m, p[2 * i])
        if lanes == 1:
            y[i] = source[0]
            continue
        for lane in range(0, lanes, 4):
            store(
                at(y, i * lanes + lane),
                load(at(source, lane)) if p[2 * i + 1] else splat(source[0]),
            )


@inline
def _dot(y: Any, m: Any, p: Any, k: int, lanes: int) -> None:
    if lanes == 1:
        even, odd = m[p[2 * k - 2]] * m[p[2 * k - 1]] if k & 1 else 0.0, 0.0
        for i in range(0, 2 * k - 2, 4):
            even, odd = even + m[p[i]] * m[p[i + 1]], odd + m[p[i + 2]] * m[p[i + 3]]
        y[0] = even + odd
        return
    for lane in range(0, lanes, 4):
        sums, row = splat(0.0), at(m, lane)
        for i in range(0, 2 * k, 2):
            sums = fma(load(at(row, p[i])), load(at(row, p[i + 1])), sums)
        store(at(y, lane), sums)


@inline
def _shift(y: Any, m: Any, p: Any, k: int, lanes: int) -> None:
    for lane in range(lanes):
        top = -_LARGEST
        for i in range(k):
            x = m[p[i] + lane]
            top = x if x > top else top
        y[lane] = top if top < _LARGEST else _LARGEST


@inline
def _summ1(y: Any, m: Any, p: Any, k: int, lanes: int) -> None:
    for lane in range(lanes):
        top, rest = m[p[0] + lane], 0.0  # the largest is kept apart, to meet the 1 first
        for i in range(1, k):
            x = m[p[i] + lane]
            top, rest = (x, rest + top) if x > top else (top, rest + x)
        y[lane] = (top - 1) + rest


@apart
def _execute(
    m: Any, code: Any, length: int, index: Any, count: int, into: Any, scale: float
) -> None:
    """Run the tape on `count` observations, adding `scale` times their gradients at `into`."""
    for position in range(length):
        i = at(code, 8 * position)
        op, n, y, a, b, c, k, lanes = (
            i[0],
            i[1] + 0,
            at(m, i[2]),
            i[3],
            i[4],
            i[5] + 0,
            i[6] + 0,
            i[7] + 0,
        )
        if op >= 0:
            _elementwise(op, n, y, at(m, a), at(m, b), at(m, c))
        elif op == SCALARS:
            _scalars(m, at(index, a), n)
        elif op == COPY:
            _copy(y, m, at(index, a), n, lanes)
        elif op == DOT:
            for j in range(n):
                _dot(at(y, j * lanes), m, at(index, a + 2 * j * k), k, lanes)
        elif op == SHIFT:
            for j in range(n):
                _shift(at(y, j * lanes), m, at(index, a + j * k), k, lanes)
        elif op == SUMM1:
            for j in range(n):
                _summ1(at(y, j * lanes), m, at(index, a + j * k), k, lanes)
        elif op == MATMUL and lanes == 1:
            matvec(y, at(m, a), c, at(m, b), n, k)
        elif op == MATMUL:
            matmul(y, at(m, a), c, at(m, b), n, k, lanes, count)
        elif lanes == 1:  # the same for each observation
            add_outer(at(into, i[2]), c, scale * count, at(m, a), at(m, b), n, k)
        else:
            add_outers(at(into, i[2]), c, scale, at(m, a), at(m, b), n, k, lanes, count)


@apart
def _load_rows(to: Any, data: Any, width: int, rows: Any, count: int, lanes: int) -> None:
    """Put each observation in its lane."""
    if lanes == 1:
        source = at(data, rows[0] * width)
        for i in range(width):
            to[i] = source[i]
        return
    for lane in range(0, count, 4):
        a, b = at(data, rows[lane] * width), at(data, rows[min(lane + 1, count - 1)] * width)
        c = at(data, rows[min(lane + 2, count - 1)] * width)
        d = at(data, rows[min(lane + 3, count - 1)] * width)
        for i in range(0, width - 3, 4):
            store_four(at(to, i * lanes + lane), lanes, transpose(load_each((a, b, c, d), i)))
        for i in range(width & -4, width):
            p = at(to, i * lanes + lane)
            p[0], p[1], p[2], p[3] = a[i], b[i], c[i], d[i]


@apart
def _update(w: Any, size: int, mode: int, step: float, settings: Any) -> None:
    g, m, v = at(w, size), at(w, 2 * size), at(w, 3 * size)
    if mode == SGD:
        for i in range(size):
            w[i], m[i], _ = _sgd(w[i], g[i], m[i], 0.0, step, settings)
            g[i] = 0.0
    elif mode == ADAM:
        for i in range(size):
            w[i], m[i], v[i] = _adam(w[i], g[i], m[i], v[i], step, settings)
            g[i] = 0.0


def _run(
    memory: Any, code: Any, index: Any, layout: Any, X: Any, Y: Any, rows: Any, out: Any,
    mode: int, batch: int, steps: int, settings: Any,
) -> float:  # fmt: skip
    """Run the tape on `rows` of X and Y. The result is not finite if anything computed was not.

    PREDICT writes each row's outputs to `out`. The other modes take one step for each `batch`
    rows, counting on from `steps`, and return the sum of the losses. DESCEND is SGD with neither
    momentum nor decay: the gradient goes straight into the weights.
    """
    m, lanes, size, n_outputs = pointer(memory), layout[0], layout[5], layout[6]
    outputs = at(pointer(index), len(index) - n_outputs)
    hyper = settings[0], settings[1], settings[2], settings[3], settings[4]
    into, rate = (m, -settings[0]) if mode == DESCEND else (at(m, size), 1.0)
    total = 0.0
    for first in range(0, len(rows), batch):
        end = min(first + batch, len(rows))
        start = first
        while start < end:
            count, chosen = min(lanes, end - start), at(pointer(rows), start)
            _load_rows(at(m, layout[1]), pointer(X), layout[2], chosen, count, lanes)
            _load_rows(at(m, layout[3]), pointer(Y), layout[4], chosen, count, lanes)
            _execute(m, pointer(code), len(code), pointer(index), count, into, rate / (end - first))
            for lane in range(count):
                if mode != PREDICT:
                    total += m[outputs[0] + lane]
                    continue
                to = at(pointer(out), (start + lane) * n_outputs)
                for i in range(n_outputs):
                    to[i] = x = m[outputs[i] + lane]
                    if x - x != 0:
                        total = math.nan
            start += count
        steps += 1
        if mode > DESCEND:
            _update(m, size, mode, float(steps), hyper)
    for i in range(size if mode == DESCEND else 4 * size):  # what is not finite stays so
        if m[i] - m[i] != 0:
            return math.nan
    return total


class _Announcement(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func is _run:
            print("autograd_mini: compiling the kernel, once after installing...", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


def _compile() -> Any:
    # Numba's cache watches this file only. It is named after the function, so rename the function
    # whenever anything else that goes into the kernel changes.
    sources = (Path(str(module.__file__)) for module in (ops, special, matrices, rules, simd, tape))
    _run.__qualname__ += hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]
    data = types.Array(types.float64, 2, "C", readonly=True)
    signature = types.float64(
        types.float64[::1], types.int32[:, ::1], types.uint32[::1], types.int64[::1], data, data,
        types.intp[::1], types.float64[:, ::1], *[types.intp] * 3, types.float64[::1],
    )  # fmt: skip
    with event.install_listener("numba:compile", _Announcement()):
        return njit(signature, cache=True, error_model="numpy")(_run)


run = _compile()
