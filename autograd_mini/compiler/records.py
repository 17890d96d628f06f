"""The records through which Python and the kernel talk, as NumPy dtypes."""

import numpy as np


def _record(names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names.split()])


TAPE = _record(
    "lanes results checks additions guards_read_data_only "  # as in tape.py
    "x x_width y y_width noise noise_width "  # where a row goes in memory
    "code index numbers "  # where its part of each of the machine's arrays starts
    "outputs n_outputs guards n_guards constants n_constants externals n_externals "  # in `index`
    "next n_siblings"  # the tapes for one form of row make a ring
)
ROW = _record(
    "x y noise "  # where its numbers start in each table
    "tape "  # the one to try first, or -1
    "is_checked"  # it has passed that tape's guards for good
)
JOB = _record(
    "mode batch steps n_weights update needs_norm "  # `update` is the address of a C function
    "loaded "  # the tape whose constants are in memory
    "done missed"  # the answer: the count of rows in whole batches, and the row that had no tape
)

# The modes. DESCEND adds -lr × the gradient straight into the weights; UPDATE calls a rule.
EVALUATE, DESCEND, UPDATE = range(3)
WINDOW = 1024  # rows are sorted by tape this many at a time
