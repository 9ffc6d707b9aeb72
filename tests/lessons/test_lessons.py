"""The editions match their source, the checks tell right from wrong, and each lesson reaches its outcome."""

import ast
import functools
import importlib
import io
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
import torch

from dominoes_rl.notebook.checks import NotYetError
from lessons.build import NAMES, code_cells, edition, path_of, run
from tests.lessons.outcomes import OUTCOMES, SLIPS

QUICKEST = ("1_first_bot", "4_beliefs_and_search")
each_lesson = pytest.mark.parametrize("name", NAMES)
REBUILD = "run python lessons/build.py"


def committed(name, kind):
    return nbformat.read(path_of(name, kind), as_version=4)


def run_cell(source, names):
    """As a notebook would, but in this process, which spares a kernel's start and its imports."""
    first, _, rest = source.partition("\n")
    if first.startswith("%%writefile"):
        Path(first.split()[1]).write_text(rest + "\n", "utf-8")
    else:
        cell = Path(f"cell {len(list(Path().glob('cell *')))}").resolve()
        cell.write_text(source, "utf-8")  # as a notebook keeps its cells, so that a model's code can be saved
        exec(compile(source, cell, "exec"), names)


def complaint(step, check, names):
    """What the check says about this version of a step."""
    with pytest.raises(NotYetError) as raised:
        run_cell(step, trial := dict(names))
        run_cell(check, trial)
    return str(raised.value)


@each_lesson
def test_the_editions_match_their_source(name):
    worked = committed(name, "worked")
    assert committed(name, "student").cells == edition(name, "student").cells, REBUILD
    assert [cell.source for cell in worked.cells] == [c.source for c in edition(name, "worked").cells], (
        REBUILD
    )
    for cell in code_cells(worked):
        shown = [output.get("text", "") for output in cell.outputs]
        pictures = [output for output in cell.outputs if "image/png" in output.get("data", {})]
        assert cell.execution_count and ("with check(" in cell.source) == ("is right." in "".join(shown))
        assert pictures or "\nplt.show()" not in cell.source
    assert path_of(name, "worked").stat().st_size < 150_000


@each_lesson
def test_a_lesson_opens_with_its_terms_and_gives_a_hint_and_no_solution_for_each_step(name):
    cells = edition(name, "student").cells
    assert all(words in cells[0].source for words in ("It assumes", "It teaches", "It takes", "Goals"))
    text = "\n".join(cell.source for cell in cells)
    assert text.count("### Step") == text.count("*Hint:*") == text.count('with check("Step') > 0
    assert "SOLUTION" not in text and "## Solutions" not in text
    assert "## Readings" in text


@each_lesson
def test_a_lesson_imports_only_public_names(name):
    cells = code_cells(edition(name, "worked"))
    for node in ast.walk(ast.parse("\n".join(cell.source for cell in cells if cell.source[0] != "%"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("dominoes_rl"):
            assert {each.name for each in node.names} <= set(importlib.import_module(node.module).__all__)
        assert not (isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[1] != "_")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICKEST)) for name in NAMES]
)
def test_blanks_and_slips_fail_their_checks_and_the_worked_lesson_reaches_its_outcome(
    name, tmp_path, monkeypatch, request
):
    budget, outcome = OUTCOMES[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("LESSON_BUDGET", str(budget))
    monkeypatch.setattr(sys, "stdin", io.StringIO("quit\n"))
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    plt.switch_backend("agg")

    worked = [cell.source for cell in code_cells(edition(name, "worked"))]
    students = [cell.source for cell in code_cells(edition(name, "student"))][: len(worked)]
    names, failed, slips = {"__name__": "lesson"}, 0, list(SLIPS[name])
    for number, source in enumerate(worked):
        following = worked[number + 1] if number + 1 < len(worked) else ""
        if 'with check("Step' in following:
            expected = "over 70%" if source.startswith("%%writefile") else "isn't written yet"
            assert expected in complaint(students[number], following, names)
            failed += 1
            for right, wrong, words in [slip for slip in slips if slip[0] in source]:
                assert words in complaint(source.replace(right, wrong), following, names)
                slips.remove((right, wrong, words))
        run_cell(source, names)
    assert failed == "\n".join(students).count('with check("Step') and not slips
    run_cell(outcome, names)


@pytest.mark.slow
@each_lesson
def test_a_whole_lesson_runs_in_jupyter_and_reaches_its_outcome(name, tmp_path, monkeypatch):
    monkeypatch.setenv("LESSON_BUDGET", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    lesson = edition(name, "worked")
    lesson.cells.append(nbformat.v4.new_code_cell(OUTCOMES[name][1]))
    run(lesson)
    assert sum("image/png" in str(cell.outputs) for cell in code_cells(lesson)) >= 2
