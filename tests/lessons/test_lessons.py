"""Runs each notebook on a small budget, then checks that it showed what it set out to show."""

import ast
import importlib
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = Path(__file__).parents[2] / "lessons"

# For each lesson: its budget, and code to run in its kernel afterwards.
CHECKS = {
    "1_first_bot": (
        0.1,
        """
assert twin.view(me) == game.view(me) and twin.hands != game.hands
assert result.agents[0].match_win_rate_ci[0] > 0.7, result
assert scores["starve the opponent"].points_per_hand_ci[0] > scores["shed dots"].points_per_hand_ci[1], scores
assert block.agents[0].points_per_hand < scores["all four"].points_per_hand_ci[0], block
""",
    ),
    "2_tabular": (
        0.15,
        """
from dominoes_rl.evaluate import SmallGame
assert abs(exact["best response"] - SmallGame(rules).exploitability("greedy")) < 1e-9, exact
assert abs(exact["greedy"]) < 1e-9, exact
assert all(points <= exact["best response"] for curve in curves.values() for points in curve.values())
assert min(curves["everything"][HANDS], curves["summary"][HANDS]) > exact["best response"] / 2, curves
assert curves["ends only"][HANDS] < curves["summary"][HANDS], curves
""",
    ),
    "3_policy_gradients": (
        0.2,
        """
untrained = scores.pop("untrained")
assert all(mean - error > sum(untrained) for mean, error in scores.values()), (untrained, scores)
assert all(scores[name][0] - scores[name][1] > 1 for name in ("PPO", "Stable-Baselines3")), scores
assert illegal > 0.5, illegal
""",
    ),
    "4_beliefs_and_search": (
        0.2,
        """
assert max(abs(sampled[tile] - counted[tile]) for tile in counted) < 0.08, sampled
assert abs(counted[6, 6] - 0.1) < 1e-9 and counted[5, 4] == 0, counted
assert errors["beliefs"] < errors["blind"], errors
assert np.abs(said - happened).mean() < 0.04, (said, happened)
assert np.mean([score.points_per_hand for name, score in scores.items() if "ours" in name]) > 1.5, scores
assert np.mean(surprise[1] + surprise[2]) > 0 > np.mean(surprise[10] + surprise[11])
""",
    ),
    "5_self_play": (
        0.2,
        """
assert result.agents[0].points_per_hand_ci[0] > 4, result
assert all(found[name] <= exact[name] for name in found) and found["random"] > exact["random"] / 2, found
assert exact["equilibrium (CFR+)"] < 0.02 < exact["self-play"] < exact["random"], exact
assert best > truth + 1, (best, truth)
assert np.ptp(fresh.adjusted_points_per_hand_ci) < np.ptp(fresh.points_per_hand_ci), fresh
assert abs(confused.weights[3]) < abs(agent.weights[3]) / 3, confused.weights
""",
    ),
}


def notebook(name):
    return nbformat.read(LESSONS / f"{name}.ipynb", as_version=4)


def test_every_lesson_is_checked():
    assert sorted(path.stem for path in LESSONS.glob("*.ipynb")) == list(CHECKS)


@pytest.mark.parametrize("name", CHECKS)
def test_a_lesson_imports_only_public_names(name):
    code = "\n".join(cell.source for cell in notebook(name).cells if cell.cell_type == "code")
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("dominoes_rl"):
            assert {each.name for each in node.names} <= set(importlib.import_module(node.module).__all__)
        assert not (isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[1] != "_")


@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["small", "whole"])
@pytest.mark.parametrize("name", CHECKS)
def test_a_lesson_reaches_its_outcome(name, whole, tmp_path, monkeypatch):
    budget, checks = CHECKS[name]
    monkeypatch.setenv("LESSON_BUDGET", str(1 if whole else budget))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    lesson = notebook(name)
    lesson.cells.append(nbformat.v4.new_code_cell(checks))
    NotebookClient(lesson, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in lesson.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
