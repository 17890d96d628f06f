"""The checker's machinery. notebooks/checks tries it on students' answers to every exercise."""

import functools
import json
import operator
import runpy
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini.course import check, first_names, solved
from autograd_mini.course.__main__ import main
from autograd_mini.course.graphs import Node, random_graphs
from autograd_mini.course.key import EXERCISES
from autograd_mini.course.nodes import backward
from autograd_mini.course.numeric import NumberExercise

NOTEBOOK = Path(__file__).parents[1] / "notebooks/02_build_an_engine.ipynb"


@pytest.mark.parametrize(
    ("exercise", "answer", "verdict"),
    [
        *(("1.1", x, "Right.") for x in (-1.8845, -1.88, "−1.88", ag.Value(-1.8845), [-1.88])),
        *(("1.3", x, "Right.") for x in ("5, 3", ag.array([5, 3]), np.array([[5], [3]]), (5, "3"))),
        ("1.1", "no idea", "cannot be read"),
        ("1.1", print, "cannot be read"),
        ("1.1", float("nan"), "cannot be read"),
        ("1.3", [], "blank"),
        ("1.1", None, "Not answered"),
        ("4.4", lambda s: None, "Not answered"),
        ("4.4", 0.5, "should be a function"),
        ("4.4", lambda: 1, "takes 0 positional arguments"),
        ("4.4", lambda s: "p", "should be a number or an array"),
        ("4.4", lambda s: s * np.nan, "[nan, nan]"),
        ("4.4", lambda s: [], "has shape (0,)"),
    ],
)
def test_verdicts(exercise, answer, verdict):
    assert verdict in str(check(exercise, answer))
    assert bool(check(exercise, answer)) == (verdict == "Right.")


def test_only_the_last_check_counts(capsys):
    check("1.4", 4.6)
    assert solved("1.4")
    check("1.4", 0)
    assert not solved("1.4") and "Still to solve: 1.4" in capsys.readouterr().out
    with pytest.raises(ValueError, match="no exercise"):
        check("0.0", 1)
    with pytest.raises(TypeError, match="in quotes"):
        check(1.4, 2)


def test_an_interrupted_check_solves_nothing():
    def endless(s):
        raise KeyboardInterrupt

    assert check("4.4", ag.softmax)
    with pytest.raises(KeyboardInterrupt):
        check("4.4", endless)
    assert not solved("4.4")


@pytest.mark.parametrize(
    "number",
    [
        pytest.param(number, marks=[] if isinstance(key, NumberExercise) else pytest.mark.slow)
        for number, key in EXERCISES.items()
    ],
)
def test_each_mistake_in_the_key_is_turned_down_in_its_own_words(number):
    key = EXERCISES[number]
    for mistake, advice in key.mistakes:
        if len(getattr(mistake, "keywords", {}).get("slips", ())) == 2:
            continue  # one slip may hide another
        if isinstance(key, NumberExercise) and callable(mistake):
            mistake = mistake(types.SimpleNamespace(**key.given))
        assert f"Not yet. {advice}" in str(check(number, mistake))


def test_the_keys_gradients_are_the_engines_on_every_random_graph():
    functions = {"sum": lambda *xs: ag.sum(xs)}
    for graph in random_graphs():
        values = {name: ag.Value(data) for name, data in graph.leaves().items()}
        exec("\n".join(graph.lines()[1:]), functions, values)
        values["y"].backward()
        backward((nodes := graph.build(Node))["y"])
        for name, node in nodes.items():
            assert (node.data, node.grad) == pytest.approx((values[name].data, values[name].grad))
    assert len(random_graphs()) > 150


def test_a_verdict_shows_the_failing_line_and_what_that_case_printed(capsys):
    def softmax(s):
        print("of length", len(s))
        return ag.softmax(s) if len(s) < 4 else s[99]

    verdict = str(check("4.4", softmax))
    assert "It printed:\n  of length 4\nThe line `return ag.softmax(s) if" in verdict
    assert verdict.count("of length") == 1 and not capsys.readouterr().out


def test_what_an_answer_prints_is_limited_and_stays_off_stderr(capsys):
    def softmax(s):
        print("noise" * 10_000, file=sys.stderr)
        return s

    assert 2000 < len(str(check("4.4", softmax))) < 2500 and not capsys.readouterr().err


@pytest.mark.slow
def test_a_failing_graph_is_drawn_with_the_wrong_node_marked():
    verdict = check("2.1", functools.partial(backward, slips=["breadth first"]))
    assert "h1 = " in verdict.text and "h3" not in verdict.text
    source = verdict.picture.graph.source
    assert source.count("should be") == verdict.text.count("should be") > 0
    assert "<img alt=" in verdict._repr_html_() and check("1.4", 0)._repr_html_() is None


def test_an_answer_runs_on_the_class_beside_it(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "import functools\n"
        "class Node:\n"
        "    def __init__(self, data, *edges):\n"
        "        self.data, self.grad, self.edges = data, 0.0, edges\n"
        "    def __sub__(self, other):\n"
        "        return Node(self.data - other.data, (self, 1), (other, -1))\n"
        "cached = functools.cache(lambda a, b: a - b)\n"
        "partial = functools.partial(lambda _, a, b: a - b, None)\n"
    )
    names = runpy.run_path(str(tmp_path / "mine.py"))
    assert check("2.2", names["cached"]) and check("2.2", names["partial"])
    assert not check("2.2", operator.sub)
    monkeypatch.setattr(sys.modules["__main__"], "Node", names["Node"], raising=False)
    assert check("2.2", operator.sub)


def test_a_notebook_for_credit_has_a_test_for_each_exercise_and_no_solution(tmp_path):
    main([str(NOTEBOOK), str(output := tmp_path / "source/hw1/engine.ipynb")])
    text = output.read_text("utf-8")
    cells = json.loads(text)["cells"]
    tests = [cell["source"] for cell in cells if "nbgrader" in cell["metadata"]]
    assert len(tests) == text.count(" check(") == 8 and 'check("2.8", sinh)' in tests[-1]
    assert "Solution" not in text and "reversed(sort(y))" not in text
    assert not any(cell.get("outputs") for cell in cells)
    assert len({cell["id"] for cell in cells}) == len(cells)


@pytest.mark.parametrize(
    ("notebook", "output", "message"),
    [
        (NOTEBOOK, "mine.ipynb", "must be a new"),
        (NOTEBOOK, "folder", "must be a new"),
        ("missing.ipynb", "new.ipynb", "cannot read"),
        (__file__, "new.ipynb", "cannot read"),
        ("mine.ipynb", "new.ipynb", "has no exercise"),
    ],
)
def test_bad_paths_are_refused(notebook, output, message, tmp_path, capsys):
    (mine := tmp_path / "mine.ipynb").write_text('{"cells": []}')
    with pytest.raises(SystemExit):
        main([str(tmp_path / notebook), str(tmp_path / output)])
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == '{"cells": []}'


def test_the_names():
    names = first_names()
    assert len(names) == 5494 and names[0] == "mary" and all(map(str.isalpha, names))
