"""Ordinary NumPy code, on Values, against the same code on floats."""

import numpy as np
import pandas as pd
import pytest
import scipy.special

import autograd_mini as ag

X = np.array([[0.3, -1.2, 0.7], [1.5, 0.4, -0.6]])
M = np.arange(6.0).reshape(3, 2)


def filled(x):
    out = np.zeros_like(x)
    out[0] = x[1] ** 2
    out[x < 0] += 3 * x[x < 0]
    out *= x
    return out


CODE = [
    "x[:, ::2] * x[0, :2] + 1", "x @ M", "M.T @ x.T", "x[0] @ x[1]", "np.dot(x, M)", "x.dot(M)",
    "np.stack([x, 2 * x]) @ M", "np.dot(2, x)", "np.sum(x * x, axis=0)", "x.sum()", "np.mean(x, 1)",
    "x.mean(axis=0, keepdims=True)", "np.prod(x)", "np.prod(x, axis=1)", "np.exp(x)", "np.abs(x)",
    "np.log(np.sqrt(x**2 + 1))", "np.tanh(x)", "np.arctan(x)", "np.arctan2(x[0], x[1])",
    "np.maximum(x, 0.35)", "np.minimum(x[0], x[1])", "np.clip(x, -1, 0.5)", "x.clip(0)",
    "np.clip(x, None, 1)", "np.where(x > 0, x**2, -x)", "np.where(X > 0, x, 0)", "np.std(x)",
    "np.var(x, axis=1, ddof=1)", "x.std(0)", "np.linalg.norm(x)", "np.linalg.norm(x, axis=1)",
    "np.linalg.norm(x[0], 1)", "np.linalg.norm(x[0], np.inf)", "np.max(x)", "x.min(axis=0)",
    "np.cumsum(x)", "np.cumprod(x, axis=1)", "np.diff(x)", "np.outer(x[0], x[1])",
    "np.subtract.outer(x[0], x[1])", "np.log(np.concatenate([x[0] ** 2, [2.0]]))", "np.sort(x[0])",
    "np.where((x > 0) & ~(x > 1), x, 0)", "x[x > 0]", "filled(x)", "np.trace(x @ M)",
    "np.einsum('ij,ij->i', x, x)", "np.polyval(x[0], 2.0)", "np.sinh(x) * np.cosh(x)",
    "np.arcsin(x / 2) * np.arccos(x / 2) + np.arctanh(x / 2)", "np.log10(x**2) + np.log2(x**2)",
    "np.logaddexp(x, 1)", "np.square(x) * np.sign(x)", "scipy.special.expit(x)",
    "scipy.special.erf(x)", "np.exp(x[0, 0])", "np.clip(x[0, 0], 0, 1)", "np.roll(x, 1) * x",
    "np.arctan(np.array([x[0, 0], x[1, 1]]))", "np.average(x[0], weights=[1, 2, 4])",
    "np.cross(x[0], x[1])", "np.trapezoid(x[0] ** 2)", "x.ravel()[np.argmax(x)]", "np.median(x)",
    "np.maximum(np.hstack([x[0], x[1]]), 0)", "np.pad(x[0], 1) ** 2", "np.tensordot(x, M, 1)",
    "x[0][np.argsort(x[1])]", "x[[0, 1], x.argmax(axis=1)]", "np.linalg.multi_dot([x, M, x])",
    "np.where((x[0, 0] > 0) & (x[0, 1] < 0), x, 0)",
]  # fmt: skip


@pytest.mark.parametrize("code", CODE)
def test_values_and_jacobians(code):
    def f(x):
        return eval(code, {"x": x, "np": np, "scipy": scipy, "X": X, "M": M, "filled": filled})

    np.testing.assert_allclose(ag.array(f(ag.array(X))).data, f(X), rtol=1e-13)
    steps = 1e-6 * np.eye(6).reshape(6, 2, 3)
    differences = np.stack([(f(X + h) - f(X - h)) / 2e-6 for h in steps], axis=-1)
    np.testing.assert_allclose(ag.jacobian(f)(X).reshape(differences.shape), differences, atol=1e-7)


def test_conventions_at_bounds_ties_and_nan():
    value, slopes = ag.value_and_grad(lambda p: np.sum(np.log(np.clip(p, 1e-9, 1))))([0, 0.5])
    assert np.isfinite(value) and slopes.tolist() == [0, 2]
    assert ag.grad(np.max)([2, 2, 2, 1]).tolist() == [1 / 3, 1 / 3, 1 / 3, 0]
    assert ag.grad(np.linalg.norm)([0, 0]).tolist() == [0, 0]
    assert np.isnan(np.maximum(ag.array([np.nan]), 0).data[0])
    assert ag.hessian(np.linalg.norm)([0, 1]).tolist() == [[1, 0], [0, 0]]
    holed = ag.array([3, np.nan, 1])
    np.testing.assert_equal([np.argmax(holed), *np.sort(holed).data], [1, 1, 3, np.nan])
    with pytest.raises(ValueError, match="NaN"):
        np.median(holed)
    with pytest.raises(TypeError, match="sets"):
        _ = ag.Value(3) in holed
    assert np.isnan(np.max(ag.array([1, np.nan, 2])).data)


def add_in_place(x):
    total = np.zeros(2)
    total += x


@pytest.mark.parametrize(
    "f",
    [np.trunc, np.linalg.eigvals, add_in_place, np.round, np.fft.fft, lambda x: x.astype(float),
     lambda x: x.astype(int),
     lambda x: np.sum(x, initial=1)],
)  # fmt: skip
def test_what_cannot_work_raises(f):
    with pytest.raises((TypeError, ValueError)):
        f(ag.array([0.5, 2]))


def test_array_takes_what_users_bring():
    for data in [[1, 2]], np.uint8([[1, 2]]), pd.DataFrame({"a": [True], "b": [2.0]}):
        assert ag.array(data).data.tolist() == [[1, 2]]
    with pytest.raises(TypeError, match="'x'"):
        ag.array([1, "x"])


def test_writes_to_an_array_are_never_lost():
    w = ag.array([1, 2])
    first = w[0]
    w.data = [3, 4]
    w[1] = 5
    assert first.data == 3 and w[1].op is None and w.data.tolist() == [3, 5]
