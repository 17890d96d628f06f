"""The kernel's entry: batches of rows, each row through a tape whose guards it passes."""

import math
from typing import Any

from numba import from_dtype, njit, types
from numba.core import event

from ..notices import say
from ..records import DESCEND, EVALUATE, JOB, ROW, TAPE, UPDATE, WINDOW
from .building import cached
from .interpreter import accumulate, compute
from .matrices import load_each, store_four
from .simd import apart, at, call, element, fma, inline, load, pointer, splat, totals, transpose


@apart
def _load_rows(to: Any, data: Any, width: int, starts: Any, count: int, lanes: int) -> None:
    """Put each observation in its lane."""
    for lane in range(0, count, 4):
        a, b = at(data, starts[lane]), at(data, starts[min(lane + 1, count - 1)])
        c, d = (
            at(data, starts[min(lane + 2, count - 1)]),
            at(data, starts[min(lane + 3, count - 1)]),
        )
        for i in range(0, width - 3, 4):
            store_four(at(to, i * lanes + lane), lanes, transpose(load_each((a, b, c, d), i)))
        for i in range(width & -4, width):
            p = at(to, i * lanes + lane)
            p[0], p[1], p[2], p[3] = a[i], b[i], c[i], d[i]


@inline
def _load(to: Any, data: Any, width: int, starts: Any, count: int, lanes: int) -> None:
    if lanes > 1:
        _load_rows(to, data, width, starts, count, lanes)
        return
    source = at(data, starts[0])
    for i in range(width):
        to[i] = source[i]


@inline
def _passes(m: Any, guards: Any, n_guards: int, lane: int) -> bool:
    for i in range(n_guards):  # noqa: SIM110
        if m[guards[i] + lane] == 0:
            return False
    return True


@inline
def _norm(g: Any, size: int) -> float:
    low = high = splat(0.0)
    for i in range(0, size, 8):
        a, b = load(at(g, i)), load(at(g, i + 4))
        low, high = fma(a, a, low), fma(b, b, high)
    sums = totals((low, high, low, high))
    return math.sqrt(element(sums, 0) + element(sums, 1))


def _run(
    job_: Any, memory: Any, tapes: Any, code: Any, index: Any, numbers: Any, room: Any, table: Any,
    state: Any, settings: Any, rates: Any, externals: Any, X: Any, Y: Any, noise: Any, rows: Any,
    out: Any,
) -> float:  # fmt: skip
    """Do the job on `rows`, up to the first batch with a row that no tape fits.

    EVALUATE writes each row's outputs to `out`, and returns NaN if one is not finite. The other
    modes take a step for each batch, with its lr from `rates`, and return the sum of the losses.
    `state` holds the gradients and then the moments.
    """
    job, m, lists = job_[0], pointer(memory), pointer(index)
    waiting, chosen, tries = pointer(room), at(pointer(room), WINDOW), at(pointer(room), 2 * WINDOW)
    x_at, y_at, noise_at = at(tries, WINDOW), at(tries, 2 * WINDOW), at(tries, 3 * WINDOW)
    mode, batch, size = job.mode, job.batch, job.n_weights
    into = m if mode == DESCEND else pointer(state)
    total, current, step, first = 0.0, -1, 0, 0
    job.done, job.missed = 0, -1
    while first < len(rows):
        end, subtotal, start = min(first + batch, len(rows)), 0.0, first
        scale = (-rates[step] if mode == DESCEND else 1.0) / (end - first)
        while start < end:
            window, n_waiting = at(pointer(rows), start), min(end - start, WINDOW)
            for i in range(n_waiting):
                waiting[i], tries[i] = i, 0
            while n_waiting:
                # Choose the rows that want the same tape as the first.
                wanted = table[window[waiting[0]]].tape
                if wanted < 0:
                    job.missed = window[waiting[0]]
                    return total
                tape, count, kept, is_checked = tapes[wanted], 0, 0, True
                lanes = tape.lanes
                for i in range(n_waiting):
                    row = table[window[waiting[i]]]
                    if count < lanes and row.tape == wanted:
                        x_at[count], y_at[count], noise_at[count] = row.x, row.y, row.noise
                        chosen[count], count = waiting[i], count + 1
                        is_checked &= row.is_checked != 0
                    else:
                        waiting[kept], kept = waiting[i], kept + 1
                n_waiting = kept

                # Run it.
                if wanted != current:
                    _switch(m, tape, lists, numbers, externals, job.loaded != wanted)
                    current = job.loaded = wanted
                _load(at(m, tape.x), pointer(X), tape.x_width, x_at, count, lanes)
                _load(at(m, tape.y), pointer(Y), tape.y_width, y_at, count, lanes)
                _load(at(m, tape.noise), pointer(noise), tape.noise_width, noise_at, count, lanes)
                program, listed = at(pointer(code), 8 * tape.code), at(lists, tape.index)
                compute(m, program, 0, tape.results if is_checked else tape.checks, listed, count)

                # A row that fails a guard moves on to the next tape, and all go again.
                all_pass = True
                for lane in range(0 if is_checked else count):
                    row = table[window[chosen[lane]]]
                    if _passes(m, at(lists, tape.guards), tape.n_guards, lane):
                        row.is_checked = tape.guards_read_data_only and mode != EVALUATE
                        continue
                    row.tape, all_pass = tape.next, False
                    tries[chosen[lane]] += 1
                    if tries[chosen[lane]] == tape.n_siblings:
                        job.missed = window[chosen[lane]]
                        return total
                if not all_pass:
                    for lane in range(count):
                        waiting[n_waiting], n_waiting = chosen[lane], n_waiting + 1
                    continue

                outputs = at(lists, tape.outputs)
                for lane in range(count):
                    if mode != EVALUATE:
                        subtotal += m[outputs[0] + lane]
                        continue
                    to = at(pointer(out), (start + chosen[lane]) * out.shape[1])
                    for i in range(tape.n_outputs):
                        to[i] = y = m[outputs[i] + lane]
                        if y - y != 0:
                            subtotal = math.nan
                accumulate(
                    m, program, tape.checks, tape.additions, listed, count, into, size, scale
                )
            start += WINDOW
        if mode == UPDATE:
            norm = _norm(into, size) if job.needs_norm else 0.0
            settings[0], settings[1], settings[2] = rates[step], job.steps + step + 1, norm
            call(job.update, (m, into, size, pointer(settings)))
            subtotal += norm - norm  # NaN if it overflowed
        total, step, first, job.done = total + subtotal, step + 1, end, end
    return total


@inline
def _switch(m: Any, tape: Any, lists: Any, numbers: Any, externals: Any, is_new: bool) -> None:
    """Tapes share their scratch memory, so each brings its own constants and externals."""
    for i in range(tape.n_constants if is_new else 0):
        m[lists[tape.constants + i]] = numbers[tape.numbers + i]
    for i in range(tape.n_externals):
        m[lists[tape.externals + 2 * i]] = externals[lists[tape.externals + 2 * i + 1]]


class _Announcement(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func is _run:
            say("compiling the kernel, once after installing...")

    def on_end(self, ended: Any) -> None:
        pass


def _compile() -> Any:
    floats, given = types.float64[::1], types.Array(types.float64, 1, "C", readonly=True)
    signature = types.float64(
        from_dtype(JOB)[::1], floats, from_dtype(TAPE)[::1], types.int32[:, ::1], types.uint32[::1],
        floats, types.intp[::1], from_dtype(ROW)[::1], floats, floats, *[given] * 5,
        types.intp[::1], types.float64[:, ::1],
    )  # fmt: skip
    with event.install_listener("numba:compile", _Announcement()):
        # Going round the dispatcher saves a microsecond. Only machine.py calls this.
        return cached(njit, signature, _run).get_overload(signature)


run = _compile()
