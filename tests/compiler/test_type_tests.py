"""A function is traced on Values, which a test of a type can tell from numbers."""

import sys
import textwrap

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import nn, optim
from autograd_mini.compiler.tracing import paths

PRELUDE = """\
import contextlib, functools, numbers, types, numpy as np, autograd_mini as ag
cfg, check = types.SimpleNamespace(k=2.0, layer=ag.nn.Linear(1, 1)), np.isscalar
def is_float(s): return isinstance(s, float)
@functools.singledispatch
def gain(s): return 1
gain.register(float, lambda s: 2)
"""


def define(body):
    names = {"__name__": "script"}
    source = f"{PRELUDE}def f(x):\n{textwrap.indent(body, '    ')}"
    exec(compile(source, "script.py", "exec"), names)
    return names["f"]


# Both outcomes of each test give 0 at x = 0, where the function is traced.
@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("return x * 2 if np.isscalar(x) else x", float),
        ("return x * 2 if isinstance(x, numbers.Real) else x", float),
        ("return x * 2 if type(x) is int else x", int),
        ("return x * 2 if type(x) is float else x", float),
        ("return x * 2 if x.__class__ in (int, float) else x", float),
        ("return x * 2 if x.dtype == np.float32 else x", lambda x: np.float32([x])),
        ("return x * 2 if x.dtype.kind == 'i' else x", lambda x: np.array([x])),
        ("return x if hasattr(x, 'grad') else x * 2", float),
        ("match x:\n case float(): return x * 2\nreturn x", float),
        ("try: x.real\nexcept AttributeError: return x\nreturn x * 2", float),
        ("with contextlib.suppress(AttributeError): x = 2 * x.real\nreturn x", float),
        ("return x * isinstance(x, float)", float),
        ("return x * is_float(x)", float),
        ("return x * check(x)", float),
        ("return x * gain(x)", float),
        ("return x * getattr(x, 'denominator', 2)", int),
        ("return x * {float: 2}.get(type(x), 1)", float),
        ("return x * (x.dtype == float)", lambda x: np.array([x], float)),
        ("return x['k'] * isinstance(x['k'], float)", lambda x: {"k": float(x)}),
        ("box = types.SimpleNamespace(k=x)\nreturn x * isinstance(box.k, float)", float),
        ("return x * (float in map(type, [x]))", float),
        ("return x * all(isinstance(v, float) for v in [x])", float),
    ],
)
def test_it_runs_eagerly_and_names_the_line(body, kind):
    compiled = ag.jit(f := define(body))
    with pytest.warns(RuntimeWarning, match=r'(?s)tests a type.*script.py", line [3789]') as warned:
        for x in map(kind, [0, 3, 4]):
            assert compiled(x) == f(x)
    assert len(warned) == 1


def test_each_type_of_argument_is_tested_for_itself():
    compiled = ag.jit(f := define("return x * 2 if x.dtype == np.float32 else x"))
    with pytest.warns(RuntimeWarning, match="tests a type"):
        for x in np.ones(1), np.zeros(1, np.float32), np.ones(1, np.float32), np.ones(2, "f4"):
            assert (compiled(x) == f(x)).all()


@pytest.mark.parametrize(
    "body",
    [
        "return x * 2 if isinstance(cfg.layer, ag.nn.Linear) else x",
        "return x * isinstance(cfg.k, float) * is_float(cfg.k) * np.isscalar(cfg.k)",
        "return x * getattr(cfg, 'k', 1) * (type(cfg.k) is float) * gain(cfg.k)",
        "assert isinstance(x, np.ndarray) and not isinstance(x, dict)\nreturn x",
        "return np.zeros(2, dtype=x.dtype) + getattr(x, 'T')",
        "try: k = cfg.missing\nexcept AttributeError: k = 3\nreturn k * x",
        "xs = [x]\nreturn type(xs)(xs)[0]",
    ],
)
def test_a_test_that_values_do_not_upset_still_compiles(body, kernel_only):
    compiled = ag.jit(f := define(body))
    for x in np.zeros(2), np.array([1.0, 2]), np.float32([1, 2]):
        assert (compiled(x) == f(x)).all()


def test_fit_too():
    def loss(z, t):
        return (z[0] - (2 * t if isinstance(t, float) else t)) ** 2

    def trained(jit):
        model = nn.Linear(1, 1, rng=0)
        sgd = optim.SGD(model.parameters(), 0.1)
        ag.fit(model, [1, 2], [0.0, 1], optimizer=sgd, loss=loss, shuffle=False, jit=jit)
        return model.weight.data

    with pytest.warns(RuntimeWarning, match="tests a type"):
        assert trained(True) == trained(False)


def test_a_debugger_is_put_back_and_other_code_is_not_followed(monkeypatch, kernel_only):
    before, debugger = sys.gettrace(), lambda *_: None
    sys.settrace(debugger)
    try:
        assert ag.jit(define("return x * isinstance(cfg.k, float)"))(2) == 2
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(before)
    monkeypatch.setattr(paths.Paths, "following", None)
    assert ag.jit(define("with np.errstate(): return cfg.k * x"))(2) == 4
