"""`Value`, the op table, the backward pass, and derivatives of functions. Start at value.py."""

from . import ops  # first: the table completes Value  # isort: skip
from .numpy_bridge import add_numpy_methods

add_numpy_methods()

__all__ = ["ops"]
