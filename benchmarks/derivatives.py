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


def torch_gradient(x: Any) -> Any:
    tensor = torch.tensor(x, requires_grad=True)
    return torch.autograd.grad(f(tensor), tensor)[0].numpy()


def torch_hessian(x: Any, vectorize: bool) -> Any:
    return torch.autograd.functional.hessian(f, torch.tensor(x), vectorize=vectorize).numpy()


TRANSFORMS = {
    "gradient": {OURS: ag.grad(f), "autograd": autograd.grad(f), "PyTorch": torch_gradient},
    "Hessian": {
        OURS: ag.hessian(f),
        "autograd": autograd.hessian(f),
        "PyTorch": partial(torch_hessian, vectorize=True),
        "PyTorch by rows": partial(torch_hessian, vectorize=False),
    },
}

if __name__ == "__main__":
    print_setting("autograd", "torch")
    for kind, functions in TRANSFORMS.items():
        for n in 2, 20, 200:
            runs = {name: partial(g, np.linspace(-1, 0.9, n)) for name, g in functions.items()}
            check_agreement({name: run() for name, run in runs.items()})
            seconds = race(runs, 3)
            seconds["PyTorch"] = min(seconds["PyTorch"], seconds.pop("PyTorch by rows", np.inf))
            report(f"{kind} of Rosenbrock, n = {n}", seconds)
