"""The eager engine against micrograd and XAD: python benchmarks/eager.py XAD_PYTHON

The argument is the `python` of an environment with Python 3.12 and `xad`.
"""

import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from micrograd.engine import Value as MicroValue
from timing import OURS, check_agreement, geometric_mean, print_setting, race, report
from workloads import attention, predator_prey, rosenbrock, squared_error, without_relu
from xad_peer import Xad

import autograd_mini as ag

Program = Callable[[list[Any], Callable[[Any], Any]], Any]  # of the variables and a ReLU


def with_values(kind: Any, f: Program, numbers: list[float]) -> list[float]:
    xs = [kind(number) for number in numbers]
    f(xs, kind.relu).backward()
    return [x.grad for x in xs]


def op_by_op(rng: Any, xad_python: str) -> None:
    X, Y = rng.normal(size=(16, 8)).tolist(), rng.normal(size=(16, 2)).tolist()
    programs: dict[str, tuple[Program, int]] = {
        "Rosenbrock, n = 2,000": (partial(without_relu, rosenbrock), 2000),
        "ODE, 2,000 steps": (partial(without_relu, predator_prey), 6),
        "MLP 8-16-16-2, 16 rows": (partial(squared_error, [8, 16, 16, 2], X, Y), 450),
        "attention, 8 tokens of 8": (partial(without_relu, attention), 256),
    }
    ratios = []
    for name, (f, n) in programs.items():
        numbers = rng.uniform(0.5 if n == 6 else -1, 1, n).tolist()
        contenders = {
            OURS: partial(with_values, ag.Value, f, numbers),
            "micrograd": partial(with_values, MicroValue, f, numbers),
            "XAD": (xad := Xad(xad_python, f, numbers)),
        }
        check_agreement({peer: run() or xad.result() for peer, run in contenders.items()})
        ratios.append(report(name, race(contenders, seconds=1.5)))
    for peer in "micrograd", "XAD":
        print(f"geometric mean: {geometric_mean(r[peer] for r in ratios):.2f}× {peer}")


def training_step(
    rng: Any, xad_python: str, sizes: list[int], batch: int, lr: float = 0.01
) -> None:
    X, Y = (rng.normal(size=(batch, n)).tolist() for n in (sizes[0], sizes[-1]))
    model, loss = ag.nn.MLP(sizes, ag.relu, rng=0), partial(squared_error, sizes, X, Y)
    optimizer = ag.optim.SGD(model.parameters(), lr)
    numbers = [p.data for p in optimizer.params]
    forms = {"micrograd": [partial(squared_error, sizes, [x], [y]) for x, y in zip(X, Y)]}
    forms |= {"micrograd, one graph": [loss]} if batch > 1 else {}
    micros = {name: list(map(MicroValue, numbers)) for name in forms}

    def ours() -> None:
        optimizer.zero_grad()
        for x, y in zip(X, Y):
            (ag.nn.mse_loss(model(x), y) * (1 / batch)).backward()
        optimizer.step()

    def micrograd(micro: list[Any], losses: list[Program]) -> None:
        for part in losses:
            (part(micro, MicroValue.relu) * (1 / len(losses))).backward()
        for p in micro:
            p.data -= lr * p.grad
            p.grad = 0

    xad = Xad(xad_python, loss, numbers, lr)
    contenders: dict[str, Any] = {OURS: ours, "XAD": xad}
    contenders |= {name: partial(micrograd, micros[name], forms[name]) for name in forms}
    for step in contenders.values():
        step()
    weights = {OURS: optimizer.params, **micros}
    check_agreement({k: [p.data for p in v] for k, v in weights.items()} | {"XAD": xad.result()})
    report(f"SGD step, {'-'.join(map(str, sizes))}, batch {batch}", race(contenders, seconds=1.5))


def chain(kind: Any, nodes: int) -> Any:
    y = x = kind(1.0)
    for _ in range(nodes // 2):
        y = y * x + x
    y.backward()
    return y


def memory_and_scaling() -> None:
    for name, kind in (OURS, ag.Value), ("micrograd", MicroValue):
        tracemalloc.start()
        graph = chain(kind, 10_000)
        print(f"{name}: {tracemalloc.get_traced_memory()[0] / 10_000:.0f} bytes a binary node")
        tracemalloc.stop()
        del graph
    seconds = race({str(n): partial(chain, ag.Value, 10**n) for n in range(3, 7)}, seconds=1.5)
    for n in range(4, 7):
        print(
            f"10^{n} nodes take {seconds[str(n)] / seconds[str(n - 1)]:.1f}× as long as 10^{n - 1}"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.setrecursionlimit(100_000)  # for micrograd
    print_setting("micrograd")
    generator = np.random.default_rng(0)
    op_by_op(generator, sys.argv[1])
    training_step(generator, sys.argv[1], [2, 16, 16, 1], 100)
    training_step(generator, sys.argv[1], [64, 32, 10], 1)
    memory_and_scaling()
