"""Timing contenders side by side."""

import gc
import math
import os
import platform
import statistics
import time
import timeit
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

OURS = "autograd_mini"


def print_setting(*packages: str) -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", *packages))
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores; {versions}\n")


def check_agreement(results: Mapping[str, Any], tolerance: float = 1e-9) -> None:
    for name, result in results.items():
        scale = tolerance * np.abs(results[OURS]).max()
        np.testing.assert_allclose(result, results[OURS], rtol=0, atol=scale, err_msg=name)


def race(
    contenders: Mapping[str, Callable[[], Any]], rounds: int = 5, seconds: float = 0.2
) -> dict[str, float]:
    """Median seconds per call. The contenders take turns, so that drift hits all alike.

    Each pays for freeing its own garbage, cycles included.
    """
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            calls, start, garbage = 0, time.perf_counter(), 0.0
            while (elapsed := time.perf_counter() - start) < seconds:
                run()
                calls += 1
            before = time.perf_counter()
            if gc.collect() > 1000:
                garbage = time.perf_counter() - before - timeit.timeit(gc.collect, number=1)
            times[name].append((elapsed + max(garbage, 0)) / calls)
    return {name: statistics.median(found) for name, found in times.items()}


def duration(seconds: float) -> str:
    unit, factor = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * factor:.3g} {unit}"


def report(work: str, seconds: Mapping[str, float]) -> dict[str, float]:
    """Print one line, and return each peer's time as a multiple of ours."""
    ratios = {name: t / seconds[OURS] for name, t in seconds.items() if name != OURS}
    peers = "".join(f" | {name} {duration(seconds[name])} ({r:.2f}×)" for name, r in ratios.items())
    print(f"{work:42} {duration(seconds[OURS]):>9}{peers}", flush=True)
    return ratios


def geometric_mean(numbers: Iterable[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, numbers)))
