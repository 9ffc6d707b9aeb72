"""DQN, DMC, NFSP and MMD."""

import signal
from pathlib import Path

import pytest

from dominoes_rl import Rules
from dominoes_rl.evaluate import SmallGame, evaluate
from dominoes_rl.train import load_config, train
from dominoes_rl.train.runs import reports
from tests.train.nets import Small
from tests.train.test_trainer import after_update

CONFIGS = Path(__file__).parents[3] / "configs"
each_baseline = pytest.mark.parametrize("algorithm", ["dqn", "dmc", "nfsp", "mmd"])


@pytest.fixture(autouse=True)
def short_measurements(monkeypatch):
    monkeypatch.setattr(reports, "MEASURED_HANDS", 8)


def config_of(algorithm, games, **changes):
    return load_config(
        CONFIGS / f"{algorithm}.toml", **{"threads": 1, algorithm: {"games": games}, **changes}
    )


@each_baseline
def test_it_learns(algorithm, tmp_path):
    policy = train(config_of(algorithm, 256, steps=40_000), tmp_path)
    assert evaluate([policy, "greedy"], hands=4000, seed=5).agents[0].points_per_hand_ci[0] > 6


@pytest.mark.parametrize(
    ("algorithm", "model"),
    [
        *[("dqn", None), ("dmc", None), ("mmd", None), ("nfsp", Small)],
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [("dqn", Small), ("dmc", Small), ("mmd", Small), ("nfsp", None)]
        ),
    ],
)
def test_a_resumed_run_ends_with_the_same_weights(algorithm, model, tmp_path, monkeypatch):
    config = config_of(
        algorithm,
        32,
        steps=1500,
        threads=1 if model else 2,
        variants=[{"reserve": 2}],
        opponents=["self", "greedy"],
    )
    whole = train(config, tmp_path / "whole", model=model).read_bytes()
    after_update(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "broken", model=model)
    assert (tmp_path / "broken" / "policy.safetensors").read_bytes() != whole
    assert train(config, tmp_path / "broken", resume=True, model=model).read_bytes() == whole


@pytest.fixture(scope="module")
def small_game():
    return SmallGame(Rules(max_pip=3, hand_size=3, draw=False))


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["nfsp", "mmd"])
def test_exact_exploitability_falls_as_it_trains(algorithm, small_game, tmp_path):
    config, found = config_of(algorithm, 128, steps=40_000, rules=small_game.rules, objective="points"), []
    for stop in (0, 4000, 40_000):
        train(config, tmp_path, resume=True, callbacks=[lambda row, stop=stop: row["steps"] >= stop])
        found.append(small_game.exploitability(f"{tmp_path}@1"))
    assert found[0] > found[1] > found[2] and found[2] < found[0] / 2
