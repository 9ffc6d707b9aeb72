import csv
import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from typing import ClassVar

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from benchmarks.loopback_torchrun import torchrun
from dominoes_rl import Rules
from dominoes_rl._support.output import claim_folder
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.cli import main
from dominoes_rl.evaluate import evaluate
from dominoes_rl.train import load_config, train
from dominoes_rl.train.algorithms import ppo
from dominoes_rl.train.runs import reports
from dominoes_rl.train.runs.run import Run

TINY = """
threads = 1
checkpoint_seconds = 0
ppo = { games = 64, turns = 8, policy_layers = [16], critic_layers = [16] }
"""


@pytest.fixture(autouse=True)
def short_measurements(monkeypatch):
    monkeypatch.setattr(reports, "MEASURED_HANDS", 24)


@pytest.fixture
def tiny_file(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    return tmp_path / "tiny.toml"


@pytest.fixture
def tiny(tiny_file):
    return lambda **changes: load_config(tiny_file, **{"steps": 2500, **changes})


def after_update(monkeypatch, number, event):
    advance = Run.advance

    def watched(run, *args):
        advance(run, *args)
        if run.updates == number:
            event()

    monkeypatch.setattr(Run, "advance", watched)


@pytest.mark.curve
def test_a_short_run_learns_and_leaves_a_whole_folder(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    policy = train(load_config(steps=250_000, threads=1, ppo={"games": 512}), tmp_path)
    assert evaluate([policy, "greedy"], matches=1000, seed=5).agents[0].match_win_rate_ci[0] > 0.9

    rows = list(csv.DictReader((tmp_path / "metrics.csv").read_text().splitlines()))
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("points_vs_greedy")
    assert [event.step for event in events] == [int(row["steps"]) for row in rows]
    assert float(rows[0]["won_high_vs_greedy"]) < 0.9 < float(rows[-1]["won_vs_greedy"])
    assert (tmp_path / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((tmp_path / "run.json").read_text())["versions"]["torch"] == torch.__version__
    assert load_config(tmp_path / "config.toml").ppo.games == 512


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"rules": {"players": 3, "draw": False}, "objective": "points", "opponents": "greedy"},
        {"rules": {"players": 4, "teams": True, "lead": "winner"}, "opponents": {"self": 1, "greedy": 1}},
        {"rules": {"max_pip": 3, "hand_size": 3, "target": 20}, "variants": [{"reserve": 2}]},
    ],
    ids=["fixed", "mixed teams", "small set"],
)
def test_learns_under_other_rules_and_opponents(changes, tiny, tmp_path):
    config = tiny(steps=80_000, checkpoint_seconds=99, ppo={"games": 256}, **changes)
    policy = train(config, tmp_path)
    assert evaluate([policy, "random"], config.rules, hands=12_000).agents[0].points_per_hand_ci[0] > 0.3


def test_trains_against_a_users_class(tiny, tmp_path):
    (tmp_path / "bot.py").write_text(
        "class Bot:\n    asked = 0\n    def act(self, view, rng):\n"
        "        Bot.asked += 1\n        return view.legal_actions[0]\n"
    )
    train(tiny(opponents=f"{tmp_path}/bot.py:Bot"), tmp_path / "run")
    assert load_agent(f"{tmp_path}/bot.py:Bot").asked > 1000


def test_starts_from_given_weights(tiny, tmp_path):
    first = train(tiny(), tmp_path / "first")
    second = train(
        tiny(start_from=str(first), seed=1, steps=1, ppo={"learning_rate": 1e-9}), tmp_path / "second"
    )
    for before, after in zip(Network.load(first).layers, Network.load(second).layers, strict=True):
        assert after[0] == pytest.approx(before[0], abs=1e-5)


def test_a_wider_network_starts_with_the_same_moves(tiny, tmp_path):
    layers = {"policy_layers": [160, 64, 80], "learning_rate": 1e-9}
    wider = load_agent(train(tiny(start_from="expert", steps=1, ppo=layers), tmp_path / "wider"))
    assert evaluate([wider, "expert"], hands=200).agents[0].points_per_hand == 0
    with pytest.raises(ValueError, match=r"\[128, 64, 64\], or wider"):
        train(tiny(start_from="expert", ppo={"policy_layers": [160, 32, 64]}), tmp_path / "narrower")


class Partner:
    """Notes the seats that it holds in each game."""

    seats: ClassVar[list[set[int]]] = []

    def reset(self):
        self.seats.append(held := set())
        self.held = held

    def act(self, view, rng):
        self.held.add(view.seat)
        return view.legal_actions[0]


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_a_fixed_partner_plays_beside_the_policy(algorithm, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(reports, "MEASURED_AGAINST", ("greedy",))
    monkeypatch.setattr(reports, "score_against", lambda *_: evaluate(["easy"] * 2, matches=2).agents[0])
    monkeypatch.setitem(sys.modules, "partners", sys.modules[__name__])
    Partner.seats.clear()
    small = {"dqn": {"games": 16}}
    settings = {"rules": "latin", "opponents": "greedy", "partner": "partners:Partner", "steps": 64}
    train(tiny(algorithm=algorithm, **settings, **small), tmp_path)
    assert {len(held) for held in Partner.seats} - {0} == {1}


def test_a_seed_fixes_the_weights_even_across_ctrl_c(tiny, tmp_path, monkeypatch):
    config = tiny(rules={"lead": "winner"}, opponents=["self", "greedy"], checkpoint_seconds=99)
    states = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    whole = train(config, tmp_path / "whole").read_bytes()
    assert states == (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())
    assert (
        train(config.model_copy(update={"seed": 1}), tmp_path / "other").read_bytes()[-500:] != whole[-500:]
    )

    after_update(monkeypatch, 3, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "broken")
    assert (tmp_path / "broken" / "policy.safetensors").read_bytes() != whole
    assert train(config, tmp_path / "broken", resume=True).read_bytes() == whole


def test_a_folder_is_never_taken_over(tiny, tmp_path):
    policy = train(tiny(), tmp_path / "run")
    before = policy.read_bytes()
    with pytest.raises(ValueError, match="--resume"):
        train(tiny(), tmp_path / "run")
    with pytest.raises(ValueError, match="seed differs"):
        train(tiny(seed=3), tmp_path / "run", resume=True)
    with claim_folder(tmp_path / "run"), pytest.raises(ValueError, match="another run"):
        train(tiny(), tmp_path / "run", resume=True)
    with pytest.raises(ValueError, match="can't write to"):
        train(tiny(), policy / "inside")
    assert policy.read_bytes() == before


@pytest.mark.parametrize("trouble", ["No space", "diverged"])
def test_trouble_leaves_the_last_checkpoint_whole(trouble, tiny, tmp_path):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        start = {
            "No space": lambda: patch.setattr(os, "fsync", full),
            "diverged": lambda: patch.setattr(ppo, "advantages_of", lambda turn, _: turn.probs * np.nan),
        }
        after_update(patch, 2, start[trouble])
        with pytest.raises(ValueError, match=trouble):
            train(tiny(), tmp_path / "run")
    assert (
        train(tiny(), tmp_path / "run", resume=True).read_bytes()
        == train(tiny(), tmp_path / "clean").read_bytes()
    )


def test_a_wild_learning_rate_stops_with_a_message(tiny, tmp_path):
    with pytest.raises(ValueError, match="lower learning_rate"):
        train(
            tiny(
                steps=50_000, ppo={"learning_rate": 1e6, "policy_layers": [16] * 4, "critic_layers": [16] * 4}
            ),
            tmp_path,
        )


def test_the_command_trains_and_reports(tiny_file, tmp_path):
    result = CliRunner().invoke(
        main, ["train", str(tiny_file), "--out", str(tmp_path), "--seconds", "0.3", "--block"]
    )
    assert result.exit_code == 0, result.output
    assert all(bot in result.stdout for bot in ("random", "greedy", "heuristic"))
    assert Network.load(tmp_path / "policy.safetensors").rules == [Rules(draw=False)]


@pytest.mark.parametrize("index", [torch.cuda.device_count(), 128, 256])  # torch keeps an index in a byte
def test_a_missing_gpu_is_refused(index, tiny, tmp_path):
    with pytest.raises(ValueError, match=f"no GPU cuda:{index};.*--device cpu"):
        train(tiny(device=f"cuda:{index}"), tmp_path)


def test_plain_cuda_is_refused_without_a_gpu(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(ValueError, match="install a CUDA build of torch, or use --device cpu"):
        train(tiny(device="cuda"), tmp_path)


def command(*args):
    return [sys.executable, "-m", "dominoes_rl.cli", "train", *map(str, args)]


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.slow
def test_two_ranks_learn_together(tmp_path):
    (tmp_path / "two.toml").write_text("steps = 200_000\n[ppo]\ngames = 512\n")
    torchrun(2, "train", tmp_path / "two.toml", "--out", tmp_path)
    assert b"practice/1of2/seed" in max((tmp_path / "checkpoints").iterdir()).read_bytes()
    assert evaluate([tmp_path, "greedy"], matches=1000, seed=5).agents[0].match_win_rate_ci[0] > 0.9


@pytest.mark.slow
def test_twenty_kills_change_nothing(tiny_file, tmp_path):
    whole = train(load_config(tiny_file, steps=400_000), tmp_path / "whole").read_bytes()
    resume, rng = (
        command(tiny_file, "--steps", 400_000, "--out", tmp_path / "killed", "--resume"),
        random.Random(0),
    )
    metrics = tmp_path / "killed" / "metrics.csv"
    for _ in range(20):
        started = time.time()
        with subprocess.Popen(resume, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (metrics.exists() and metrics.stat().st_mtime > started):
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 0.6))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    subprocess.run(resume, check=True)
    assert (tmp_path / "killed" / "policy.safetensors").read_bytes() == whole
