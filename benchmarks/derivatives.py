"""`grad` and `hessian` against autograd and PyTorch: python benchmarks/derivatives.py"""

from functools import partial
from typing import Any

import autograd
import numpy as np
import torch
from timing import OURS, check_agreement, print_setting, race, report
from workloads import rosenbrock

import autograd_mini as ag


def f(x: Any) -> Any:
    return rosenbrock(list(x))  # one unpacking is cheaper for the peers than many look-ups


def vectorised(x: Any) -> Any:
    """The same function as one would write it for a tensor library."""
    a, b = x[::2], x[1::2]
    return (100 * (b - a * a) ** 2 + (1 - a) ** 2).sum()


def torch_gradient(g: Any, x: Any) -> Any:
    tensor = torch.tensor(x, requires_grad=True)
    return torch.autograd.grad(g(tensor), tensor)[0].numpy()


def torch_hessian(g: Any, vectorize: bool, x: Any) -> Any:
    return torch.autograd.functional.hessian(g, torch.tensor(x), vectorize=vectorize).numpy()


FORMS = {"PyTorch": f, "PyTorch, vectorised": vectorised}
TRANSFORMS = {
    "gradient": {OURS: ag.grad(f), "autograd": autograd.grad(f)}
    | {name: partial(torch_gradient, g) for name, g in FORMS.items()},
    "Hessian": {OURS: ag.hessian(f), "autograd": autograd.hessian(f)}
    | {name: partial(torch_hessian, g, True) for name, g in FORMS.items()}
    | {f"{name} by rows": partial(torch_hessian, g, False) for name, g in FORMS.items()},
}

if __name__ == "__main__":
    print_setting("autograd", "torch")
    for kind, functions in TRANSFORMS.items():
        for n in 2, 20, 200:
            runs = {name: partial(g, np.linspace(-1, 0.9, n)) for name, g in functions.items()}
            check_agreement({name: run() for name, run in runs.items()})
            seconds = race(runs, 3)
            for name in FORMS:
                seconds[name] = min(seconds[name], seconds.pop(f"{name} by rows", np.inf))
            report(f"{kind} of Rosenbrock, n = {n}", seconds)
