"""Arrays of Values, and NumPy and pandas code running on them."""

from .array import Array, array, pack, result
from .broadcasting import along, matmul
from .mask import Mask
from .numbers import Numbers
from .reading import floats, objects, scalar, vector

_Snapshot = Numbers  # as pickles in format 1 name it

__all__ = [
    "Array", "Mask", "along", "array", "floats", "matmul", "objects", "pack", "result", "scalar",
    "vector",
]  # fmt: skip
