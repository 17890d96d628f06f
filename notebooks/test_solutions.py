"""Each folded solution passes its exercise's check."""

import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

FOLDER = Path(__file__).parent


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_solutions(path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    names, verdicts, last_code = {"display": repr}, [], ""
    for cell in json.loads(path.read_bytes())["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code":
            exec(last_code := source, names)
        elif solution := re.search(r"<summary>Solution.*?```python\n(.*?)```", source, re.DOTALL):
            assert capsys.readouterr().out.splitlines()[-1].startswith("Not")
            exec(solution[1] + last_code, names)
            verdicts.append(capsys.readouterr().out.splitlines()[-1])
    assert verdicts in (["Right."] * 2, ["Right."] * 3) and path.stat().st_size < 10**6
