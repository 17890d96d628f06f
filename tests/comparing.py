"""Compiled training against eager training."""

import copy

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini.compiler import machine
from autograd_mini.nn.compiled import training


def compare(model, X, Y, make_optimizer, loss, batch, chosen=slice(None)):
    """Train two copies, with NaNs just outside the kernel's memory, and no eager steps for help."""
    fences, found = [], []

    def fenced(size):
        fences.append(np.pad(np.zeros(size), 64, constant_values=np.nan))
        return fences[-1][64:-64]

    for jit in False, True:
        twin = copy.deepcopy(model)
        optimizer = make_optimizer(twin.parameters()[chosen])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(machine, "new_memory", fenced)
            patch.setattr(training, "new_memory", fenced)
            if jit:
                patch.setattr(optimizer, "_refuse", lambda *_: pytest.fail("took an eager step"))
            options = {"epochs": 2, "batch_size": batch, "rng": 0, "jit": jit}
            history = ag.fit(twin, X, Y, optimizer=optimizer, loss=loss, **options)
            outputs = twin.predict(X, jit=jit)
        weights = [p.data for p in twin.parameters()]
        found.append([history.loss, weights, optimizer.moments, optimizer.steps, outputs])
    for eager, fast in zip(*found):
        np.testing.assert_allclose(fast, eager, rtol=1e-9, atol=1e-11, strict=True)
    assert fences and all(np.isnan(f[:64]).all() and np.isnan(f[-64:]).all() for f in fences)
