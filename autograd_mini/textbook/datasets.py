"""The bundled data."""

from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from ..engine.reals import Floats


def load_iris() -> tuple[Floats, NDArray[np.int64]]:
    """Fisher's Iris data (1936), measured by Edgar Anderson: X and the species of 150 flowers.

    X holds sepal length and width, then petal length and width, in cm. The species are setosa (0),
    versicolor (1) and virginica (2).
    """
    text = (files(__package__) / "iris.csv").read_text(encoding="utf-8")
    table = np.loadtxt(text.splitlines(), delimiter=",")
    return table[:, :4], table[:, 4].astype(np.int64)
