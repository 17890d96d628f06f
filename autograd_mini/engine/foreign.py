"""Code that we never get to see fails obscurely on Values: SciPy's, pandas', and some NumPy.

Wherever such an error passes through our hands, it is replaced by one that says what to write.
"""

import re
from collections.abc import Iterable
from itertools import dropwhile, takewhile
from traceback import walk_stack, walk_tb
from types import FrameType

_NUMPY_ON_OBJECTS = re.compile(r"dtype\('O'\)|not supported for the input types|type Value")
_INSTEAD = {
    "scipy.stats": "write the density out, with ag.log, ag.lgamma and ag.erfc. A normal's "
    "log-density is -0.5 * ((x - mean) / sd) ** 2 - ag.log(sd) - 0.5 * np.log(2 * np.pi)",
    "scipy.special": "write ag.logsumexp, ag.softmax or ag.log_softmax, or use expit, erf, erfc, "
    "ndtr, gammaln and digamma, which can",
    "scipy.integrate": "write the steps out in a loop, as in y = y + h * f(y, t) for an ODE, or "
    "use np.trapezoid for an integral",
    "scipy.linalg": "write np.linalg.solve, inv, det, slogdet or cholesky, which can",
    "pandas": "write that step in NumPy, on ag.array(table)",
}


def blame_library(frame: FrameType) -> None:
    """Raise a TypeError that names the remedy, if `frame` is working for one of those routines."""
    _blame(each for each, _ in walk_stack(frame))


def explain(error: Exception) -> None:
    """The same, if `error` is how one of them, or NumPy, failed on Values."""
    message, frames = str(error), [frame for frame, _ in walk_tb(error.__traceback__)]
    is_about_types = isinstance(error, TypeError) or re.search("object|numeric", message, re.I)
    if is_about_types and not message.startswith(("scipy.", "pandas")):
        _blame(reversed(frames))
    in_numpy = str(frames[-1].f_globals.get("__name__")).startswith("numpy")
    if _NUMPY_ON_OBJECTS.search(message) or (in_numpy and isinstance(error, AttributeError)):
        raise TypeError(
            "NumPy cannot see the Values in a list or in np.array([a, b]): write ag.array([a, b]). "
            f"Its own words were: {message}"
        )


def _blame(innermost_first: Iterable[FrameType]) -> None:
    modules = (str(frame.f_globals.get("__name__")).split(".") for frame in innermost_first)
    outside = dropwhile(lambda module: module[0] in ("autograd_mini", "numpy"), modules)
    callers = list(takewhile(lambda module: module[0] in ("scipy", "pandas", "numpy"), outside))
    for module in reversed(callers):
        package = "pandas" if module[0] == "pandas" else ".".join(module[:2])
        if package in _INSTEAD:
            raise TypeError(f"{package} cannot take Values here: {_INSTEAD[package]}")
