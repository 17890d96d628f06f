import ast
import re
import sys
from pathlib import Path

import pytest
from processes import python

import autograd_mini as ag

PACKAGE = Path(ag.__file__).parent
MAY_IMPORT = {
    "engine": set(),
    "compiler": {"engine"},
    "nn": {"engine", "compiler"},
    "textbook": {"engine", "nn"},
    "viz": {"engine", "nn", "textbook"},
    "homework": {"engine", "nn", "textbook", "viz"},
}


def test_importing_loads_nothing_heavier_than_numpy():
    code = "import sys; a = set(sys.modules); import autograd_mini; print(*set(sys.modules) - a)"
    loaded = {name.partition(".")[0] for name in python("-c", code).stdout.split()}
    assert {name for name in loaded - sys.stdlib_module_names if name[0] != "_"} == {
        "autograd_mini",
        "numpy",
    }


@pytest.mark.parametrize(
    ("missing", "call"),
    [("numba", "ag.jit(ag.exp)(1)"), ("sympy", "ag.to_sympy(ag.Value(1))")],
)
def test_a_missing_extra_gives_the_install_command(missing, call):
    code = f"import sys, autograd_mini as ag; sys.modules['{missing}'] = None; {call}"
    assert re.search(f"ImportError: .*pip install {missing}", python("-c", code).stderr)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    nodes = [
        n
        for path in (PACKAGE / folder).glob("*.py")
        for n in ast.walk(ast.parse(path.read_bytes()))
    ]
    imported = {
        n.module.split(".")[0] for n in nodes if isinstance(n, ast.ImportFrom) and n.level == 2
    }
    assert imported <= MAY_IMPORT[folder]


def test_every_public_name_has_a_docstring_and_is_in_the_reference():
    reference = "".join(p.read_text("utf-8") for p in Path(__file__).parents[1].glob("docs/*.md"))
    for module, names in (ag, ag.__all__), (ag.nn, ag.nn.__all__), (ag.optim, ["SGD", "Adam"]):
        for name in names:
            assert getattr(module, name).__doc__ and re.search(rf"\b{name}\b", reference), name
