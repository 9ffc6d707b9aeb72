"""A newcomer's ordinary mistakes each get the cause and the fix."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from click.testing import CliRunner

from dominoes_rl import Game, Rules, render
from dominoes_rl.agents import Beliefs, load_agent
from dominoes_rl.cli import main
from dominoes_rl.envs import BatchEnv, observation_of
from dominoes_rl.evaluate import Record, evaluate, record_arrays, review_record, write_records
from dominoes_rl.train import load_config, train, train_sweep
from tests.test_promises import SAMPLES

RNG = np.random.default_rng(0)
BOTS = """
class Tile:
    def act(self, view, rng):
        return view.hand[0]

class NoRng:
    def act(self, view):
        return 0

class Crashes:
    def act(self, view, rng):
        return 1 / 0

def function(view, rng):
    return 0

instance = Tile()
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_bots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bots.py").write_text(BOTS)


@pytest.mark.parametrize("wrong", [Game(seed=0), np.zeros(300, np.int8)], ids=["game", "observation"])
def test_all_that_takes_a_view_says_where_to_get_one(wrong):
    takers = [Beliefs, observation_of, render.text, render.svg, render.pixels]
    takers += [lambda view: Game.from_view(view, {}), load_agent("greedy").probabilities]
    for agent in map(load_agent, ("expert", "search")):
        takers += [agent.explain, lambda view, agent=agent: agent.act(view, RNG)]
    for taker in takers:
        with pytest.raises(ValueError, match=r"takes a View, as from game.view\(seat\)"):
            taker(wrong)


@pytest.mark.parametrize(
    ("slip", "fix"),
    [
        (lambda: train("my.toml", "run"), "load_config"),
        (lambda: train_sweep("my.toml", "run"), "load_config"),
        (lambda: write_records("games.jsonl", [Game(seed=0)]), r"Record.of\(game\)"),
        (lambda: write_records("games.jsonl", Record.of(Game(seed=0))), "a list of records"),
        (lambda: record_arrays("games.jsonl"), "read_records.*not 'games.jsonl'"),
        (lambda: review_record([Record.of(Game(seed=0))]), r"records\[0\]"),
        (lambda: load_agent("expert@easy"), "a temperature is a number"),
        (lambda: load_agent("expert.onnx"), "name the policy that it was exported from"),
        (lambda: load_agent(next(SAMPLES.glob("**/checkpoints/*"))), "policy.safetensors plays"),
        (lambda: load_agent("bots.py:NoRng"), r"needs an act\(view, rng\) method"),
        (lambda: load_agent("bots.py:function"), "must be a class"),
        (lambda: load_agent("bots.py:instance"), "must be a class"),
        (lambda: evaluate([load_agent("bots.py:Tile"), "greedy"]), "an action is a single integer"),
        (lambda: load_config(learning_rate=0.1), r"put it under \[ppo\]"),
        (lambda: load_config(players=3), r"put it under \[rules\]"),
        (lambda: load_config(ppo={"steps": 5}), "put it above the first"),
        (lambda: load_config(rules={"steps": 5}), "'steps'; put it above the first"),
        (lambda: load_config(opponents={"greedy": 1, "seed": 3}), "'seed'; put it above the first"),
        (lambda: load_config(ppo={"players": 3}), r"'players'; put it under \[rules\]"),
        (lambda: load_config(rules={"entropy": 0.1}), r"'entropy'; put it under \[ppo\]"),
        (lambda: load_config(rules={"lead": "seed"}), "unknown lead 'seed'; choose from"),
        (lambda: load_config(maskable_ppo={"learning_rate": True}), "takes a number, not true or false"),
    ],
)
def test_the_error_names_the_fix(slip, fix, tmp_path):
    with pytest.raises(ValueError, match=fix):
        slip()
    assert [path.name for path in tmp_path.iterdir()] == ["bots.py"]


def test_a_batch_is_asked_with_an_agent_and_not_its_name():
    batch = BatchEnv(2)
    batch.reset(0)
    with pytest.raises(ValueError, match="load_agent"):
        batch.ask("greedy", RNG)


def test_make_takes_the_rules_whole():
    rules = Rules(players=3, target=150)
    assert pettingzoo.make("aec", "dominoes/draw-v0", rules=rules).unwrapped.rules == rules
    assert gymnasium.make_vec("dominoes/Draw-v0", 2, rules=rules).unwrapped.rules == rules
    assert gymnasium.make("dominoes/Draw-v0", rules=rules, target=100).unwrapped.rules == Rules(players=3)
    with pytest.raises(ValueError, match="the Draw game's id"):
        gymnasium.make("dominoes/Block-v0", rules=rules)


def test_resuming_a_mistyped_folder_trains_nothing(tmp_path):
    done = CliRunner().invoke(main, ["train", "--out", "nope", "--resume"])
    assert done.exit_code == 1 and "nope holds no run to resume" in done.stderr
    assert not (tmp_path / "nope").exists()


def test_resume_says_when_it_starts_afresh_and_when_nothing_is_left(tmp_path):
    (tmp_path / "tiny.toml").write_text("steps = 100\n[ppo]\ngames = 32\nturns = 4\n")
    command = ["train", "tiny.toml", "--out", "run", "--resume"]
    first, second = (CliRunner().invoke(main, command).stderr for _ in range(2))
    assert "starts from the beginning" in first and "spent its budget" not in first
    assert "spent its budget" in second and "starts from the beginning" not in second


def test_a_crash_at_the_terminal_gives_its_line():
    seed = next(seed for seed in range(20) if Game(seed=seed).seat == 1)
    done = CliRunner().invoke(main, ["play", "bots.py:Crashes", "--seed", str(seed)])
    assert "ZeroDivisionError" in done.stderr and "bots.py, line 12" in done.stderr
