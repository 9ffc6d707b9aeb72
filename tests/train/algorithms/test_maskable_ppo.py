import os
import pickle
import random
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from sb3_contrib import MaskablePPO

from dominoes_rl import Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.cli import main
from dominoes_rl.evaluate import evaluate
from dominoes_rl.train import load_config, train
from dominoes_rl.train.algorithms import maskable_ppo
from dominoes_rl.train.runs import reports

CONFIGS = sorted(Path(__file__).parents[3].glob("configs/maskable_ppo*.toml"))
SMALL = {"n_envs": 32, "n_steps": 4, "batch_size": 64, "policy_layers": [16], "critic_layers": [16]}
UPDATE = 32 * 4


@pytest.fixture(autouse=True)
def brief_measurements(monkeypatch):
    monkeypatch.setattr(reports, "MEASURED_HANDS", 20)


def small(**changes):
    settings = SMALL | changes.pop("maskable_ppo", {})
    return load_config(algorithm="maskable-ppo", threads=1, maskable_ppo=settings, **changes)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_a_shipped_config_learns(path, tmp_path):
    settings = {"n_envs": 256, "n_steps": 8, "batch_size": 256, "policy_layers": [32], "critic_layers": [32]}
    config = load_config(path, steps=40_000, threads=1, rules={"draw": False}, maskable_ppo=settings)
    score = evaluate(
        [str(train(config, tmp_path)), "random"], Rules(draw=False), hands=4000, workers=1
    ).agents[0]
    assert score.points_per_hand_ci[0] > 1  # an untrained network is within about 0.5 of 0


def test_ctrl_c_and_resume_end_with_the_weights_of_an_unbroken_run(tmp_path, monkeypatch):
    pool = {"snapshots": 2, "updates_per_snapshot": 1}
    config = small(steps=6 * UPDATE, opponents=["self", "greedy"], rules={"target": 20}, maskable_ppo=pool)
    before = random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()
    unbroken = train(config, tmp_path / "unbroken").read_bytes()
    assert before == (random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist())

    def update_then_interrupt(model, update=maskable_ppo._update):
        if model.num_timesteps == 2 * UPDATE:
            os.kill(os.getpid(), signal.SIGINT)
        return update(model)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(maskable_ppo, "_update", update_then_interrupt)
        train(config, tmp_path / "broken")
    assert (tmp_path / "broken" / "policy.safetensors").read_bytes() != unbroken
    assert train(config, tmp_path / "broken", resume=True).read_bytes() == unbroken
    assert not list(tmp_path.rglob("*.zip")) and not list(tmp_path.rglob("*.pkl"))


@pytest.mark.parametrize("objective", ["match", "points"])
def test_the_exported_network_plays_as_the_model_does(objective):
    config = small(objective=objective, opponents="random", rules={"players": 3})
    env = maskable_ppo.ScaledEnv(config, {})
    model = MaskablePPO("MlpPolicy", env, policy_kwargs={"activation_fn": torch.nn.ReLU}, seed=0)
    agent, observations = maskable_ppo.Policy(env.export(model)), env.reset()
    for _ in range(25):
        actions, _ = model.predict(observations, action_masks=env.action_masks(), deterministic=True)
        assert [agent.act(view, np.random.default_rng(0)) for view in env.env_method("view")] == list(actions)
        observations = env.step(actions)[0]


def test_the_command_trains_it_into_an_ordinary_run_folder(tmp_path):
    config = tmp_path / "small.toml"
    lines = [f"{key} = {value}" for key, value in SMALL.items()]
    config.write_text("\n".join(['algorithm = "Maskable-PPO"', "threads = 1", "[maskable_ppo]", *lines]))
    arguments = ["train", str(config), "--out", str(tmp_path / "run"), "--steps", "200", "--target", "5"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    assert "points_vs_greedy" in (tmp_path / "run" / "metrics.csv").read_text()
    assert load_agent(tmp_path / "run").compile(Rules())


def test_a_diverging_run_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(maskable_ppo, "POINTS_SCALE", np.float32("inf"))
    with np.errstate(all="ignore"), pytest.raises(ValueError, match="diverged"):
        train(small(steps=4 * UPDATE, objective="points"), tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"maskable_ppo": {"batch_size": 100}}, "must divide"),
        ({"maskable_ppo": {"n_envs": 65_536, "n_steps": 4096}}, "at most"),
        ({"maskable_ppo": {"n_env": 8}}, "did you mean 'n_envs'"),
        ({"variants": [{"draw": False}]}, "variants"),
    ],
)
def test_what_it_cannot_do_is_refused(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(small(**changes), tmp_path)
