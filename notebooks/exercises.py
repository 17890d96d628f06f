"""The marker that the exercises use."""

from typing import Any

import numpy as np


def check(answer: Any, right: Any, tolerance: float = 1e-6) -> None:
    """Say whether `answer` is `right`, without giving the right answer away."""
    if answer is None:
        print("Not answered yet.")
    elif np.shape(answer) != np.shape(right):
        print(f"Not yet: the answer should have shape {np.shape(right)}, not {np.shape(answer)}.")
    elif np.allclose(answer, right, rtol=tolerance, atol=1e-12):
        print("Right.")
    elif np.allclose(answer, -np.asarray(right, float), rtol=tolerance):
        print("Not yet: look at the sign.")
    else:
        print("Not yet.")
