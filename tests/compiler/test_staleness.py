"""Whatever a compiled function can reach, a change between calls gives the eager result."""

import sys
import textwrap
from types import ModuleType

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import nn, optim
from autograd_mini.compiler.specialization import Specialization

PRELUDE = """
import array, collections, contextvars, ctypes, dataclasses, functools, operator
import threading, types, weakref
import numpy as np, pandas as pd, autograd_mini as ag, config
class Box:
    k = 2.0
    def times(self, x): return self.k * x
    @property
    def double(self): return 2 * self.k
"""
# What there is, what f(x) returns, and a change.
CHANGES = [
    ("k = 2.0", "k * x", "k = 3.0"),
    ("k = 2.0", "sum(k * x for _ in range(2))", "k = 3.0"),
    ("k = 2.0", "globals()['k'] * x", "k = 3.0"),
    ("k = 2.0", "eval('k + 1') * x", "k = 3.0"),
    ("", "abs(x)", "abs = lambda x: 5 * x"),
    ("k = 2.0\ndef g(x): return k * x", "g(x)", "k = 3.0"),
    ("def g(x): return x", "g(x)", "def g(x): return -x"),
    ("def g(x): return x", "g(x)", "g.__code__ = (lambda x: -x).__code__"),
    ("def g(x, k=2): return k * x", "g(x)", "g.__defaults__ = (3,)"),
    ("def g(x, *, k=[2]): return k[0] * x", "g(x)", "g.__kwdefaults__['k'][0] = 3"),
    ("def g(x): return g.k * x\ng.k = 2", "g(x)", "g.k = 3"),
    ("g = (lambda k: lambda x: k * x)(2)", "g(x)", "g.__closure__[0].cell_contents = 3"),
    ("k = 2.0\ng = ag.jit(lambda x: k * x)", "g(x)", "k = 3.0"),
    ("k = [2]\ng = functools.partial(lambda k, x: k[0] * x, k)", "g(x)", "k[0] = 3"),
    ("k = 2.0\ng = np.vectorize(lambda x: k * x, 'O'); g(0)", "g(x).item()", "k = 3.0"),
    ("k = 2.0\ng = ag.primitive('g', lambda x: k * x, lambda y, x: k)", "g(x)", "k = 3.0"),
    ("a = np.ones(3)", "a[1] * x", "a[1] = 3"),
    ("b = np.ones((3, 3)); a = b[::2].T", "a[0, 1] * x", "b[2, 0] = 3"),
    ("a = np.ones((3, 2))", "len(a) * x", "a.shape = 2, 3"),
    ("a = np.ma.array([1.0, 2], mask=[0, 0])", "float(a.sum()) * x", "a[0] = np.ma.masked"),
    ("a = ag.array([1, 2])", "a[0] * x", "a[0] = ag.Value(3)"),
    ("a = ag.array([1, 2])", "a[0] * x", "a.data = 3"),
    ("w = ag.Value(1)", "w.grad + x", "(w * w).backward()"),
    ("a = ag.array([1, 2])", "a.grad[0] + x", "a.grad = 3"),
    ("a = [1, 2]", "sum(a) * x", "a.append(3)"),
    ("a = [1, 2]", "sum(a) * x", "a.pop()"),
    ("a = [1, 2]", "sum(a) * x", "a[1] = 3"),
    ("a = []", "len(a) * x", "a.append(3)"),
    ("a = [[1] for _ in range(400)]", "a[-1][0] * x", "a[-1][0] = 3"),
    ("a = ({'k': [2]},)", "a[0]['k'][0] * x", "a[0]['k'][0] = 3"),
    ("a = {'k': 2}", "a.get('k', 5) * x", "a['j'] = a.pop('k')"),
    ("a = {'p'}", "len(a) * x", "a.add('q')"),
    ("a = collections.deque([1, 2])", "a[0] * x", "a.rotate()"),
    ("a = collections.OrderedDict(p=1, q=2)", "[*a.values()][0] * x", "a.move_to_end('p')"),
    ("d = {'k': 2}; a = types.MappingProxyType(d)", "a['k'] * x", "d['k'] = 3"),
    ("a = frozendict(k=[2])", "a['k'][0] * x", "a['k'][0] = 3"),
    ("d = {'k': 2}; get = d.get", "get('k') * x", "d['k'] = 3"),
    ("a = array.array('d', [2])", "a[0] * x", "a[0] = 3"),
    ("a = pd.DataFrame({'k': [2.0]})", "a['k'][0] * x", "a.loc[0, 'k'] = 3"),
    ("a = contextvars.ContextVar('a', default=2)", "a.get() * x", "a.set(3)"),
    ("k = [2]; a = contextvars.ContextVar('a', default=k)", "a.get()[0] * x", "k[0] = 3"),
    ("a = types.SimpleNamespace(k=2)", "a.k * x", "a.k = 3"),
    ("a = dataclasses.make_dataclass('A', ['k'], slots=True)(2)", "a.k * x", "a.k = 3"),
    ("a = Box()", "a.times(x)", "a.k = 3"),
    ("a = Box(); a.k = 2", "a.k * x", "a.__dict__ = {'k': 3}"),
    ("a = Box()\nclass B(Box): k = 3", "a.k * x", "a.__class__ = B"),
    ("a = Box(); a.w1 = 2", "getattr(a, f'w{1}') * x", "a.w1 = 3"),
    ("a = Box(); a.j = 2; g = operator.attrgetter('j')", "g(a) * x", "a.j = 3"),
    ("a = dataclasses.make_dataclass('A', ['j'])(2)", "dataclasses.astuple(a)[0] * x", "a.j = 3"),
    ("a = Box()", "hasattr(a, 'j') * x", "a.j = 3"),
    ("a = memoryview(bytearray([2]))", "a[0] * x", "a[0] = 3"),
    ("a = ctypes.c_double(2)", "a.value * x", "a.value = 3"),
    ("a = threading.local(); a.k = 2", "a.k * x", "a.k = 3"),
    ("a = np.ones(2)", "a[0] * x", "a.dtype = np.int64"),
    ("a = Box(); a.j = 1", "a.times(x)", "a.k = 3"),
    ("k = 2\nclass A:\n def __getattr__(self, name): return k\na = A()", "a.j * x", "k = 3"),
    ("a = Box()", "a.double * x", "Box.k = 3"),
    ("a = Box()", "a.times(x)", "Box.times = lambda self, x: x"),
    ("a = Box(); g = a.times", "g(x)", "a.k = 3"),
    ("a = Box(); r = weakref.ref(a)", "r().k * x", "a.k = 3"),
    ("k = 2\nclass A:\n def __init__(self): self.k = k", "A().k * x", "k = 3"),
    ("k = 2\nclass A:\n def __call__(self, x): return k * x\na = A()", "a(x)", "k = 3"),
    ("k = 2\nclass A:\n @staticmethod\n def g(x): return k * x", "A.g(x)", "k = 3"),
    ("", "config.k * x", "config.k = 3"),
    ("name = 'k'", "getattr(config, name) * x", "config.k = 3"),
    ("def g(x):\n from config import k\n return k * x", "g(x)", "config.k = 3"),
    ("net = ag.nn.MLP([1, 2, 1], rng=0)", "net(x)[0]", "net = ag.nn.MLP([1, 2, 1], rng=1)"),
    ("net = ag.nn.MLP([1, 2, 1], rng=0)", "net(x)[0]", "net.layers[1] = ag.nn.Linear(2, 1)"),
    ("net = ag.nn.MLP([1, 2, 1], rng=0)", "net(x)[0]", "net.layers[0].activations[0] = ag.exp"),
    ("net = ag.nn.Dropout(1)", "net(x)", "net.eval()"),
    ("k = 2\nclass A(ag.nn.Module):\n def forward(s, x): return k * x\na = A()", "a(x)", "k = 3"),
]


@pytest.mark.filterwarnings("ignore:Setting the (shape|dtype):DeprecationWarning")
@pytest.mark.parametrize(("setup", "result", "change"), CHANGES, ids=[c[2] for c in CHANGES])
def test_a_change_between_calls(setup, result, change, monkeypatch, kernel_only):
    monkeypatch.setitem(sys.modules, "config", config := ModuleType("config"))
    config.k, names = 2, {"__name__": "script"}
    exec(f"{textwrap.dedent(PRELUDE)}{setup}\ndef f(x): return {result}", names)
    compiled = ag.jit(names["f"])
    monkeypatch.setattr(Specialization, "_audited", lambda *args: args[-1])  # no second line

    def eager():
        return ag.array(names["f"](ag.Value(1.5))).data

    before = compiled(1.5)
    assert before == pytest.approx(eager()) and compiled(1.5) == before
    exec(change, names)
    assert before != compiled(1.5) == pytest.approx(eager()) == compiled(1.5)


def test_a_script_that_an_installed_tool_runs(monkeypatch, kernel_only):
    monkeypatch.setitem(sys.modules, "__main__", tool := ModuleType("__main__"))
    tool.__file__, names = "site-packages/tool/__main__.py", {"__name__": "__main__", "k": 2}
    f = ag.jit(eval("lambda x: k * x", names))
    assert f(1) == 2 and not names.update(k=3) and f(1) == 3


def test_an_argument_that_is_an_object_is_watched(kernel_only):
    f, net = ag.jit(lambda net, x: net(x)[0]), nn.MLP([1, 2, 1], rng=0)
    for layer in nn.Linear(2, 1, rng=1), nn.Linear(2, 1, rng=2):
        net.layers[1] = layer
        assert f(net, 2.0) == pytest.approx(net(2.0)[0].data)


def test_what_the_function_does_not_read_costs_no_trace(traces, kernel_only):
    names = {"__name__": "script", "ag": ag, "net": (net := nn.MLP([1, 2, 1], rng=0))}
    exec("def f(x): return ag.grad(lambda v: net(v)[0])(x)", names)
    f, sgd = ag.jit(names["f"]), optim.SGD(net.parameters(), 0.1)
    for x in range(4):
        names |= {"x": x, "grad": x}
        assert f(x) == pytest.approx(names["f"](x).data)
        net(1.0).backward()
        sgd.step()
        net.parameters()
    assert len(traces) == 1


class Scaled(nn.Linear):
    scale = 1.0

    def forward(self, x):
        return self.scale * super().forward(x)


def test_fit_and_predict_trace_again_only_after_a_change(traces):
    found, X = [], [[1, 2], [3, 1]]
    for jit in False, True:
        model = Scaled(2, 1, rng=0)
        sgd = optim.SGD(model.parameters(), 0.01)
        for scale in 1.0, None, 2.0, None:
            model.scale = scale or model.scale
            options = {"loss": nn.mse_loss, "epochs": 3, "rng": 0, "on_epoch": id}
            ag.fit(model, X, [1, 2], optimizer=sgd, jit=jit, **options)
            found.append(model.predict(X, jit=jit))
    np.testing.assert_allclose(found[4:], found[:4], rtol=1e-13)
    assert len(traces) == 4


def test_a_value_that_is_being_differentiated_keeps_its_gradient():
    assert ag.grad(lambda w: ag.jit(lambda x: w * x)(2.0))(3.0) == 2


def test_the_globals_of_an_installed_package(monkeypatch, kernel_only):
    monkeypatch.setitem(sys.modules, "package", package := ModuleType("package"))
    package.__file__ = "site-packages/package.py"
    exec("k = 2\ndef g(x): return k * x", vars(package))
    f = ag.jit(lambda x: package.g(x))
    assert f(1) == f(1) == 2 and not setattr(package, "k", 3) and f(1) == 3


def test_a_lazy_import_is_no_side_effect(tmp_path, monkeypatch):
    (tmp_path / "lazy_settings.py").write_text("gain = 2")
    monkeypatch.syspath_prepend(tmp_path)
    exec("lazy import lazy_settings\ndef f(x): return lazy_settings.gain * x", names := {})
    compiled = ag.jit(names["f"], strict=True)
    assert [compiled(x + 0.5) for x in range(9)][-1] == 17 and "instructions" in repr(compiled)
    names["lazy_settings"].gain = 3
    assert compiled(1.0) == 3


def test_a_frozendict_is_a_nest():
    weights, compiled = frozendict(w=np.ones(2)), ag.jit(ag.grad(lambda p: p["w"] @ p["w"]))
    for n in range(9):
        weights["w"][:] = n
        slopes = compiled(weights)
        assert type(slopes) is frozendict and (slopes["w"] == 2 * n).all()
