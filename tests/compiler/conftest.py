import numpy as np
import pytest

from autograd_mini.compiler import jit


@pytest.fixture
def answers(monkeypatch):
    """For each call of a compiled function, whether the kernel gave the answer.

    Eager code steps in for the kernel, so right results alone do not show that it ran.
    """
    found, call, eagerly = [], jit._Call.run, jit._Call._eagerly

    def counted(self, x):
        found.append(True)
        return call(self, x)

    def noted(self, x):
        found[-1] = False
        return eagerly(self, x)

    monkeypatch.setattr(jit._Call, "run", counted)
    monkeypatch.setattr(jit._Call, "_eagerly", noted)
    yield found
    assert np.any(found)


@pytest.fixture
def kernel_only(answers):
    yield
    assert all(answers)
