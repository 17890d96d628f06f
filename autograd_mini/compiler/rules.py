"""The optimizers' update rules. They run on arrays when eager, and on floats inside the kernel.

Each takes a weight w, its gradient g, its two moments, the step's number t (from 1) and the
optimizer's settings, and returns the new weight and moments.
"""

from typing import Any

import numpy as np


def sgd(w: Any, g: Any, m: Any, v: Any, t: float, settings: Any) -> tuple[Any, Any, Any]:
    lr, weight_decay, momentum, _, _ = settings
    velocity = momentum * m + (g + weight_decay * w)
    return w - lr * velocity, velocity if momentum else m, v  # as in PyTorch, 0 pauses the buffer


def adam(w: Any, g: Any, m: Any, v: Any, t: float, settings: Any) -> tuple[Any, Any, Any]:
    lr, weight_decay, beta1, beta2, eps = settings
    g = g + weight_decay * w
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    return w - lr / (1 - beta1**t) * m / (np.sqrt(v * (1 / (1 - beta2**t))) + eps), m, v
