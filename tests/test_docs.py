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
from click.testing import CliRunner

from dominoes_rl import Rules
from dominoes_rl.cli import main
from dominoes_rl.envs import observation_slices

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [
    *sorted(DOCS.glob("*.md")),
    *(ROOT / folder / "README.md" for folder in ("", "lessons", "benchmarks")),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


# The commands that are quick enough to run, with the options that keep them so.
QUICK = {
    "evaluate": ["--matches", "2", "--workers", "1"],
    "quiz": ["--fraction", "0.002", "--workers", "1"],
    "review": [],
    "export": ["--overwrite"],
    "play": [],
}
THE_READERS_OWN = re.compile(r"runs/|my_bot|cmd:|sb3:")


def run_if_quick(line):
    program, *words = shlex.split(line.removesuffix("\\"), comments=True) or [""]
    if program == "dominoes-rl" and words[0] in QUICK and not THE_READERS_OWN.search(line):
        if words[0] == "export":
            pytest.importorskip("onnxruntime")
        result = CliRunner().invoke(main, words + QUICK[words[0]], input="quit\n", catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"


@each_page
@pytest.mark.filterwarnings("error:.*illegal")
def test_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    names = {"__name__": "example"}
    for number, (language, block) in enumerate(blocks(page, "(python|sh)")):
        if language == "sh":
            for line in block.splitlines():
                run_if_quick(line)
        else:
            (file := tmp_path / f"example {number}").write_text(block, "utf-8")  # as a notebook keeps cells
            exec(compile(block, file, "exec"), names)
    if page == ROOT / "README.md":
        assert max(names["env"].unwrapped.game.scores) >= 100


def test_the_example_sweep_loads(tmp_path):
    from dominoes_rl.train import load_config

    (tmp_path / "sweep.toml").write_text(*blocks(DOCS / "training.md", "toml"), "utf-8")
    assert list(load_config(tmp_path / "sweep.toml").sweep) == ["seed", "ppo.learning_rate"]


@each_page
def test_commands_use_flags_that_exist(page):
    for line in re.findall(r"(?:^|`)dominoes-rl ([a-z][^`#\n]*)", page.read_text("utf-8"), re.MULTILINE):
        name, *words = shlex.split(line)
        command = main.get_command(click.Context(main), name)
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, line


@each_page
def test_files_that_are_named_exist(page):
    folders = "benchmarks|configs|docs|dominoes_rl|examples|lessons|scripts|tests"
    named = re.findall(rf"(?<![\w/.])(?:{folders})/[a-z0-9_/.-]*\w(?![\w/-])", page.read_text("utf-8"))
    assert [name for name in named if not (ROOT / name).exists()] == []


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

    from dominoes_rl.train.algorithms.ppo import Minibatch, add_returns, advantages_of
    from dominoes_rl.train.experience.decisions import Decisions
    from dominoes_rl.train.experience.rollouts import Feedback
    from dominoes_rl.train.settings import PPO

    def turn(probs, q_values, reward):
        """Seat 0 of one game plays the first of two moves."""
        probs, q_values, first = torch.tensor(probs), torch.tensor(q_values), np.array([0])
        decisions = Decisions(first, first, np.array([2]), np.arange(2), torch.tensor([0, 0]), None, None)
        feedback = Feedback(np.array([reward != 0]), np.array([[reward, -reward]], np.float32))
        return Minibatch(
            decisions, probs, q_values, decisions.sum(probs * q_values), torch.tensor([0]), feedback
        )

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
