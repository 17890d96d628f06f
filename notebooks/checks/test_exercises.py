"""Each notebook, away from its folder, as a student works it: blank, wrong, and then right."""

import json
import re
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from autograd_mini.course.exercises import EXERCISES

HERE = Path(__file__).parent
NOTEBOOKS = sorted(HERE.parent.glob("*.ipynb"))
WRONG = tomllib.loads((HERE / "wrong_answers.toml").read_text(encoding="utf-8"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells(path):
    return [
        cell | {"source": "".join(cell["source"])}
        for cell in json.loads(path.read_bytes())["cells"]
    ]


@pytest.fixture(autouse=True)
def _elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))


@each_notebook
def test_solutions_pass_and_likely_slips_do_not(path, capsys):
    names, exercise = {}, None
    for cell in cells(path):
        source = cell["source"]
        if cell["cell_type"] == "code":
            exec(source, names)
            exercise = re.search(r'^check\("(.+)", \w+\)\Z', source, re.MULTILINE)
        elif solution := re.search(r"<summary>Solution.*?```python\n(.*?)```", source, re.DOTALL):
            assert not eval(exercise[0], names)
            for answer in WRONG[exercise[1]]:
                exec(answer, trial := names.copy())
                verdict = str(eval(exercise[0], trial))
                assert (
                    verdict.startswith("Not yet") and answer.partition("# ")[2].strip() in verdict
                )
            exec(solution[1], names)
            assert str(eval(exercise[0], names)) == "Right.", exercise[1]
    assert "Still to solve" not in capsys.readouterr().out


@each_notebook
def test_a_cell_that_plays_runs_in_a_fresh_kernel(path):
    for cell in cells(path):
        if "<script" in json.dumps(cell.get("outputs")):
            *body, last = cell["source"].splitlines()
            exec("\n".join(body), names := {})
            assert "<script" in eval(last, names)._repr_html_()


@each_notebook
def test_the_stored_outputs_are_one_clean_run(path):
    code = [cell for cell in cells(path) if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    for output in (output for cell in code for output in cell["outputs"]):
        assert output["output_type"] != "error" and output.get("name") != "stderr"
    assert path.stat().st_size < 10**6


def test_every_exercise_is_set_once_and_has_wrong_answers():
    text = "\n".join(cell["source"] for path in NOTEBOOKS for cell in cells(path))
    assert re.findall(r'^check\("(.+)"', text, re.MULTILINE) == list(EXERCISES) == list(WRONG)
    assert text.count("<summary>Solution") == len(EXERCISES) >= 30
    assert min(map(len, WRONG.values())) >= 2
