"""pandas code on Values gives what it gives on floats, labels and all."""

import operator
import re

import numpy as np
import pandas as pd
import pytest

import autograd_mini as ag

X = pd.Series([1.0, 2, 4, 7], index=[3, 0, 2, 1])
FRAME = pd.DataFrame({"a": [1.0, -2, 3, 5], "b": [0.5, 4, -1, 2]}, index=[0, 1, 2, 3])
HOLED = pd.Series([1.0, np.nan, 3, 1], index=X.index)
CODE = [
    "HOLED.mul(w).sum()", "(HOLED * (w * np.ones(4))).mean()", "np.add(HOLED, w).isna() * w",
    "iadd(X.copy(), w * FRAME.a).mean()", "iadd(w * FRAME, w).b", "iadd(w * X, X)",
    "iadd(w * X, w * np.ones(4))", "iadd(w * X, w).mean()",
    "FRAME.assign(p=FRAME.a * w).sum(numeric_only=True)",
    "FRAME.assign(p=FRAME.a * w, text='x').select_dtypes('number').mean(axis=1)",
    "FRAME.assign(p=FRAME.a * w).groupby([0, 0, 1, 1]).mean(numeric_only=True)",
    "pd.DataFrame({'p': X * w, 'q': HOLED * w}).std()", "FRAME.assign(p=FRAME.a * w).p.mean()",
    "(w * HOLED).to_frame().max(axis=1)", "(w * HOLED)[1:2].sum() + w", "np.isnan(w * HOLED) * w",
    "(w * X).apply(lambda v: v * v).mean()", "(w * FRAME).apply(np.sum, axis=1).std()",
    "(w * FRAME).map(abs).mean()", "(w * FRAME).dot(w * np.ones(2)).mean()",
    "FRAME.assign(p=FRAME.a * w).select_dtypes('float').sum()", "(w * X).values.reshape(2, 2)",
    "(w * HOLED).groupby([0, 1, 2, 2]).std()", "(w * HOLED).groupby([0, 1, 2, 2]).max()",
    "(w * X).astype(float)", "np.floor(w * X).astype(int) * w", "(w * np.ones(4)) @ FRAME",
    "FRAME.T @ (w * X)", "(w * FRAME) @ np.ones(2)", "FRAME - (w * FRAME).mean()",
    "(w * X).where(X > 1, 0)", "(w * X > 2).sum() * w", "(w * FRAME).idxmax() * w",
    "w * X - (2 * X)[::-1]", "X * w - X[::-1]", "X[::-1] - w * X", "np.sum((w * X - X[::-1]) ** 2)",
    "(w * X + X[:2]).sum()", "(w * FRAME).sum()", "(w * FRAME).sum(axis=1)", "(FRAME / w).mean()",
    "(w * FRAME).std()", "(w * X).std()", "(w * X).var(ddof=0)", "np.std(w * X)", "np.mean(w * X)",
    "(w * X).median()", "(w * FRAME).max()", "(w * X).min()", "(w * X).prod()", "(w * X).cumsum()",
    "(w * X)[0]", "(w * X).iloc[0]", "(w * X).loc[[1, 2]]", "(w * FRAME)['b']", "(w * FRAME).a",
    "(w * FRAME).T", "w * FRAME + pd.Series({'b': 1, 'a': 2})", "np.exp(w * X / 9) * FRAME.a",
    "np.maximum(w * X, FRAME.a * 3)", "np.where(w * X > 3, w, X)", "X[w * X > 3] * w",
    "-abs(w - X)", "(w * X)[X > 1]", "((w * X > 2) & (w * X < 9)) * w", "(w * X).clip(2, 6)",
    "(w * X).diff().sum()", "(w * X).shift(1).sum()", "(w * X).groupby([0, 1, 0, 1]).sum()",
    "(w * X) @ FRAME.a", "FRAME @ (w * np.array([1, 2]))",
    "FRAME.dot(w * pd.Series({'b': 1, 'a': 2}))",
    "((FRAME @ (w * np.array([1, 2])) - X) ** 2).sum()", "(w * X).dot(FRAME)", "(w * HOLED).sum()",
    "(w * HOLED).mean()", "(w * HOLED).std()", "(w * HOLED).dropna()", "(w * HOLED).fillna(0)",
    "(w * HOLED).count() * w", "(w * HOLED).isna() * w", "(w * HOLED).cumsum()",
    "(w * HOLED).median()", "(w * HOLED).sum(skipna=False)",
    "(w * HOLED).groupby([0, 0, 1, 1]).sum()", "(w * X).sort_values()", "(w * X).sort_index()",
    "(w * X).idxmax() * w", "(w * X).to_numpy()", "np.linalg.norm(w * X)", "np.dot(w * X, FRAME.a)",
    "(w * X).apply(lambda v: v * v)", "(w * X).to_frame().sum()", "FRAME.assign(c=w * X).c",
    "FRAME.mul(w * X, axis=0)", "pd.concat([w * X, X]).sum()", "(w * X).pow(2).sum()",
    "(w * X.convert_dtypes()).sum()", "(w * X).quantile(0.3)", "(w * X).abs().sum()",
    "np.sum(w * FRAME)", "np.tanh(w * X / 9)[1]",
]  # fmt: skip
METHODS = (
    [
        f"{start}.{name}({arguments})"
        for start, table, kind in [
            ("(w * HOLED)", "HOLED", pd.Series),
            ("(w * FRAME)", "FRAME", pd.DataFrame),
            ("FRAME.assign(b=FRAME.b * w)", "FRAME", pd.DataFrame),
        ]
        for name in dir(kind)
        if not re.match(
            "_|add_|to_(?!numpy|list)|plot|hist|boxplot|info|memory_usage|sample|view", name
        )
        for arguments in ["", "1", "0.31", table, f"w * {table}"]
        # These would have Values as labels, which no float equals.
        if name != "value_counts" and not (name in ("reindex", "set_axis") and "w" in arguments)
    ]
    + [
        f"(w * HOLED).{window}.{name}()"
        for window in ["rolling(2)", "ewm(1)", "expanding()", "groupby([0, 1, 0, 0])"]
        for name in [
            "sum",
            "mean",
            "std",
            "max",
            "min",
            "prod",
            "median",
            "cumsum",
            "count",
            "rank",
            "first",
        ]
    ]
    + [
        f"(FRAME @ (w * np.array([1, 2]))).{call}"
        for call in ("mean()", "rank()", "groupby([0, 1, 0, 0]).rank()")
    ]
)


def run(code, w):
    return eval(code, globals() | {"w": w, "iadd": operator.iadd})


def gaps_as_nan(result):
    cells = np.asarray(result, object)
    return np.where(pd.isna(cells), np.nan, cells)


def check(code):
    found, right = run(code, ag.Value(1.3)), run(code, 1.3)
    np.testing.assert_allclose(
        ag.array(gaps_as_nan(found)).data, np.asarray(right, float), rtol=1e-13
    )
    for ours, theirs in zip(getattr(found, "axes", []), getattr(right, "axes", []), strict=True):
        assert ours.equals(theirs)
    above, below = (np.asarray(run(code, 1.3 + h), float) for h in (1e-6, -1e-6))
    slopes = np.where(
        np.isnan(above), np.nan, ag.jacobian(lambda w: gaps_as_nan(run(code, w)))(1.3)
    )
    np.testing.assert_allclose(slopes, (above - below) / 2e-6, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("code", CODE)
def test_values_labels_and_slopes(code):
    check(code)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_method_is_right_or_says_what_to_write():
    problems = []
    for code in METHODS:
        try:
            np.asarray(run(code, 1.3), float)
        except Exception:
            continue
        try:
            ag.jacobian(lambda w, code=code: [run(code, w), 0.0][1])(1.3)
            check(code)
        except Exception as error:
            if "ag.array(" not in str(error):
                problems.append(f"{code}: {' '.join(str(error).split())[-170:]}")
    assert not problems, "\n".join(problems)


def test_a_plain_table_is_not_updated_in_place_and_a_table_of_values_is():
    w = ag.Value(2)
    for table in X.copy(), FRAME.copy():
        with pytest.raises(TypeError, match=r"t = t \+ w"):
            table += w
    alias = table = w * X
    table += w
    assert alias.data.tolist() == [4, 6, 10, 16]


def test_interpolation_is_refused():
    with pytest.raises(TypeError, match=r"interpolate.*ag\.array"):
        (ag.Value(1) * HOLED).interpolate()


def test_a_series_as_the_argument():
    value, slopes = ag.value_and_grad(lambda s: s.std() + s["c"])(pd.Series([1, 2, 4], list("abc")))
    assert value == pytest.approx(4 + np.sqrt(7 / 3))
    np.testing.assert_allclose(slopes, np.array([-4, -1, 5]) / 6 / np.sqrt(7 / 3) + [0, 0, 1])


def test_labels_decide_what_meets_what():
    assert ag.jvp(lambda s: s[3], X, pd.Series([0, 0, 0, 5.0])) == (1, 5)
    with pytest.raises(ValueError, match="not aligned"):
        (ag.Value(1) * X) @ X.set_axis([3, 0, 2, 9])
