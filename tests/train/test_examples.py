"""The algorithms in `examples/` use only public names, learn, and load as agents."""

import ast
import importlib
import itertools
import runpy
import sys
from pathlib import Path

import pytest
import torch

from dominoes_rl.agents import load_agent
from dominoes_rl.evaluate import evaluate, tournament

EXAMPLES = Path(__file__).parents[2] / "examples"
each_example = pytest.mark.parametrize("name", ["ppo", pytest.param("recurrent", marks=pytest.mark.slow)])


@pytest.mark.parametrize("name", ["ppo", "recurrent", "search"])
def test_it_imports_only_public_names(name):
    for node in ast.walk(ast.parse((EXAMPLES / f"{name}.py").read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("dominoes_rl"):
            assert {each.name for each in node.names} <= set(importlib.import_module(node.module).__all__)


@pytest.mark.parametrize(
    ("name", "updates"), [("ppo", 3), pytest.param("recurrent", 10, marks=pytest.mark.slow)]
)
def test_it_learns_to_beat_greedy(name, updates):
    example = importlib.import_module(f"examples.{name}")
    torch.manual_seed(0)
    policy = example.Policy()
    list(itertools.islice(example.train(policy, 0), updates))
    score = evaluate([policy, "greedy"], matches=200, workers=1).agents[0]
    assert score.match_win_rate_ci[0] > 0.7


@each_example
def test_the_script_saves_an_agent_that_enters_a_tournament(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, "--seconds", "0", "--inputs", "observation"])
    few = lambda *args, matches: evaluate(*args, matches=4, workers=1)  # noqa: E731
    monkeypatch.setattr(sys.modules["dominoes_rl.evaluate"], "evaluate", few)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert "heuristic" in capsys.readouterr().out
    standings = tournament({"mine": f"{EXAMPLES / name}.py:Agent", "easy": "easy"}, matches=4, workers=1)
    assert "mine" in str(standings) and "forfeit" not in str(standings).lower()


def test_play_outs_improve_an_agent():
    path = EXAMPLES / "search.py"
    score = evaluate([load_agent(f"{path}:Search('greedy', 50)"), "greedy"], hands=150, seed=1).agents[0]
    assert score.points_per_hand_ci[0] > 2
