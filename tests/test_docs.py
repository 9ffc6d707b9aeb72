import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pettingzoo
import pytest

from dominoes_rl import Rules
from dominoes_rl.cli import main
from dominoes_rl.envs import observation_slices

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), ROOT / "lessons" / "README.md"]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name != "export.md"],
    ids=lambda page: page.name,
)
@pytest.mark.filterwarnings("error:.*illegal")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for number, block in enumerate(blocks(page, "python")):
        (file := tmp_path / f"example {number}").write_text(block, "utf-8")  # as a notebook keeps its cells
        exec(compile(block, file, "exec"), names)
    if page.name == "README.md":
        assert max(names["game"].scores) >= 100


@each_page
def test_commands_use_flags_that_exist(page):
    for line in re.findall(r"(?:^|`)dominoes-rl ([a-z][^`#\n]*)", page.read_text("utf-8"), re.MULTILINE):
        name, *words = shlex.split(line)
        command = main.get_command(click.Context(main), name)
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, line


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_first_environment_example_plays_the_same_match_every_time():
    def results():
        exec(blocks(DOCS / "environment.md", "python")[0], names := {})
        return names["env"].unwrapped.game.results

    assert results() == results()


def test_the_closing_steps_start_with_the_last_mover_and_then_go_by_seat():
    env, last_movers = pettingzoo.make("aec", "dominoes/draw-v0", players=3, episode="hand"), set()
    for seed in range(20):
        env.reset(seed=seed)
        closing = []
        for agent in env.agent_iter():
            observation, _, terminated, _, _ = env.last()
            if terminated:
                closing.append(agent)
            else:
                mover = agent
            env.step(None if terminated else observation["action_mask"].argmax())
        assert closing == [mover, *(agent for agent in env.possible_agents if agent != mover)]
        last_movers.add(mover)
    assert len(last_movers) == 3


def test_the_tours_debugger_session_stops_in_the_scoring(tmp_path):
    tour, script = DOCS / "tour.md", tmp_path / "blocked.py"
    script.write_text("\n".join(blocks(tour, "python")), "utf-8")
    commands = re.findall(r"^\(Pdb\) (.*\n)", blocks(tour, "console")[0], re.MULTILINE)
    shown = subprocess.run(
        [sys.executable, "-m", "pdb", script],
        input="".join(commands),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout
    assert "score_block()" in shown and "aec.py" in shown and "(Pdb) 3\n" in shown, shown


def test_the_tours_return_and_advantages_are_the_trainers():
    import torch

    from dominoes_rl.train.algorithms.ppo import Turn, add_returns, advantages_of
    from dominoes_rl.train.experience.decisions import Decisions
    from dominoes_rl.train.experience.games import Feedback
    from dominoes_rl.train.settings import PPO

    def turn(probs, q_values, reward):
        """Seat 0 of one game plays the first of two moves."""
        probs, q_values, first = torch.tensor(probs), torch.tensor(q_values), np.array([0])
        decisions = Decisions(first, first, np.array([2]), np.arange(2), torch.tensor([0, 0]), None, None)
        feedback = Feedback(np.array([reward != 0]), np.array([[reward, -reward]], np.float32))
        return Turn(decisions, probs, q_values, decisions.sum(probs * q_values), torch.tensor([0]), feedback)

    turns = [turn([0.75, 0.25], [0.4, -0.4], 0), turn([0.5, 0.5], [0.7, 0.3], 1)]
    add_returns(turns, PPO().trace)
    figures = [*turns[0].returns.tolist(), *advantages_of(turns[0], PPO().outcome_weight).tolist()]
    page = (DOCS / "tour.md").read_text("utf-8").replace("\u2212", "-")
    assert figures == pytest.approx(list(map(float, re.findall(r"\*\*(-?0\.\d+)\*\*", page))))


def test_every_slice_is_described_in_order_with_its_size():
    rows = re.findall(
        r"^\| `(\w+)` \| ([STN124 \u00d7]+) \|", (DOCS / "environment.md").read_text("utf-8"), re.M
    )
    sizes, start, described = {"S": 3, "T": 28, "N": 7}, 0, {}
    for name, shape in rows:
        first, second = (sizes.get(side) or int(side) for side in [*shape.split(" \u00d7 "), "1"][:2])
        described[name] = slice(start, start := start + first * second)
    assert described == observation_slices(Rules(players=3))
