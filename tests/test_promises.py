"""Programs keep working, and stored data keeps opening. Add to samples and surface; never edit them."""

import csv
import json
import re
import shutil
import tomllib
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from packaging.specifiers import SpecifierSet
from safetensors.numpy import load_file

from dominoes_rl import Game, Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.envs import observation_of
from dominoes_rl.envs.single_seat.seated import SeatedGames
from dominoes_rl.train import load_config, train
from tests.surface import surface

HERE = Path(__file__).parent
SAMPLES = HERE / "samples"


def test_the_public_surface_is_the_recorded_one():
    assert sorted(surface()) == sorted((HERE / "surface.txt").read_text().splitlines())


def assert_begins_with(metrics, stored):
    """Every stored figure is still there, and later rows may have more columns."""
    rows, stored_rows = (list(csv.DictReader(text.splitlines())) for text in (metrics, stored))
    assert len(rows) > len(stored_rows) and rows[-1]["won_vs_greedy"]
    for row, stored_row in zip(rows, stored_rows, strict=False):
        assert row == dict.fromkeys(row, "") | stored_row


def chances_along_a_match(policy):
    """These rest on every feature, or every observation slice, that the policy reads."""
    agent, game, chances = (
        load_agent(f"{policy}@1"),
        Game(Rules(players=3, lead="winner", reserve=2), seed=1),
        [],
    )
    while game.winner is None:
        if len(game.legal_actions) > 1:
            chances.append(agent.probabilities(game.view(game.seat))[game.legal_actions[0]])
        game.play(game.legal_actions[-1])
    return chances


@pytest.mark.parametrize("run", ["run-v1", "run-maskable-ppo-v1"])
def test_a_stored_policy_plays_as_it_did(run):
    recorded = json.loads((SAMPLES / run / "chances.json").read_text())
    assert chances_along_a_match(SAMPLES / run) == pytest.approx(recorded, abs=1e-4)


def test_a_stored_run_of_a_users_model_plays_and_resumes(tmp_path):
    folder = Path(shutil.copytree(SAMPLES / "run-model-v1", tmp_path / "run"))
    recorded, rows = json.loads((folder / "chances.json").read_text()), (folder / "metrics.csv").read_text()
    assert chances_along_a_match(f"torch:{folder}") == pytest.approx(recorded, abs=1e-4)
    one_more = int(rows.splitlines()[-1].partition(",")[0]) + 1
    config = load_config(folder / "config.toml", steps=one_more)
    train(config, folder, resume=True)
    assert_begins_with((folder / "metrics.csv").read_text(), rows)
    assert chances_along_a_match(f"torch:{folder}") == pytest.approx(recorded, abs=0.05)
    assert chances_along_a_match(f"torch:{folder}") != pytest.approx(recorded, abs=1e-5)


def test_stored_tables_go_on_from_where_they_stood():
    arrays = load_file(next((SAMPLES / "run-maskable-ppo-v1" / "checkpoints").iterdir()))
    stored = {name.removeprefix("env/0of1/"): array for name, array in arrays.items()}
    games = SeatedGames(8, Rules(players=3))
    games.reset(games.all, range(8))
    games.restore(stored)
    assert np.array_equal([observation_of(games.view(game)) for game in range(8)], stored["observation"])


@pytest.mark.parametrize("run", ["run-v1", "run-maskable-ppo-v1", "run-maskable-ppo-house-rules-v1"])
def test_a_stored_run_resumes(run, tmp_path):
    folder = Path(shutil.copytree(SAMPLES / run, tmp_path / "run"))
    rows, before = (
        (folder / "metrics.csv").read_text(),
        Network.load(folder / "policy.safetensors").layers[0][0],
    )
    one_more = int(rows.splitlines()[-1].partition(",")[0]) + 1
    after = Network.load(train(load_config(folder / "config.toml", steps=one_more), folder, resume=True))
    assert_begins_with((folder / "metrics.csv").read_text(), rows)
    assert 0 < np.abs(after.layers[0][0] - before).max() < 0.01


def test_every_pin_that_is_installed_suits_the_lowest_python():
    lowest = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]["requires-python"]
    lowest = re.match(r">=([\d.]+)", lowest)[1]
    pins = set((HERE.parent / "constraints.txt").read_text().lower().splitlines())
    pinned = [each for each in metadata.distributions() if f"{each.name}=={each.version}".lower() in pins]
    needs = {each.name: SpecifierSet(each.metadata.get("Requires-Python", "")) for each in pinned}
    assert needs and [name for name, pythons in needs.items() if lowest not in pythons] == []
