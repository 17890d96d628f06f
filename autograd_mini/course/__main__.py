"""Write a notebook of the course without its solutions, with its checks as nbgrader's tests."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

Cell = dict[str, Any]
_CHECK = re.compile(r'\s*^(check\("(.+)", \w+\))\s*\Z', re.MULTILINE)
_TEST = """\
from autograd_mini.course import check

verdict = {check}
display(verdict)
assert verdict, "Exercise {number} is not solved yet.\""""


def without_solutions(cells: list[Cell]) -> list[Cell]:
    """Outputs go too. Each check moves to a locked cell of its own, which is worth one point."""
    kept = []
    for cell in cells:
        source = "".join(cell["source"])
        if cell["cell_type"] != "code":
            if "<summary>Solution" not in source:
                kept.append(cell)
            continue
        cell = cell | {"outputs": [], "execution_count": None}
        if not (check := _CHECK.search(source)):
            kept.append(cell)
            continue
        name = f"exercise-{check[2].replace('.', '-')}"
        grading = {"grade": True, "grade_id": name, "points": 1, "locked": True, "solution": False}
        test = {
            "id": name,
            "source": _TEST.format(check=check[1], number=check[2]),
            "metadata": {"nbgrader": grading | {"schema_version": 3}},
        }
        kept += cell | {"source": source[: check.start()]}, cell | test
    return kept


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m autograd_mini.course", description=__doc__)
    parser.add_argument("notebook", type=Path, help="such as notebooks/02_build_an_engine.ipynb")
    parser.add_argument("output", type=Path, help="a new file, such as source/hw1/engine.ipynb")
    paths = parser.parse_args(arguments)
    if paths.output.suffix != ".ipynb" or paths.output.exists():
        parser.error(f"the output must be a new .ipynb file, and {paths.output} is not")
    try:
        notebook = json.loads(paths.notebook.read_bytes())
        notebook["cells"] = without_solutions(notebook["cells"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"cannot read {paths.notebook} as a notebook: {error}")
    if not (points := sum("nbgrader" in cell["metadata"] for cell in notebook["cells"])):
        parser.error(f"{paths.notebook} has no exercise: no cell ends with a call of check")
    paths.output.parent.mkdir(parents=True, exist_ok=True)
    paths.output.write_text(json.dumps(notebook, indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {paths.output}, with {points} exercises of one point each.")


if __name__ == "__main__":
    main()
