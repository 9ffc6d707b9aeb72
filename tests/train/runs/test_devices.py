import signal
import subprocess
import sys

import pytest
import torch

from benchmarks.loopback_torchrun import torchrun
from dominoes_rl import Rules
from dominoes_rl.evaluate import evaluate
from dominoes_rl.train import load_config, train
from dominoes_rl.train.runs import reports
from tests.train.nets import Small
from tests.train.test_trainer import after_update, command

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU and a CUDA build of torch")

SMALL = {
    "ppo": {"games": 2048, "turns": 4},
    "maskable_ppo": {"n_envs": 1024, "n_steps": 8, "batch_size": 512, "updates_per_snapshot": 2},
}
UPDATE = 8192
both_algorithms = pytest.mark.parametrize("algorithm", ["ppo", "maskable-ppo"])


@pytest.fixture(autouse=True)
def short_measurements(monkeypatch):
    monkeypatch.setattr(reports, "MEASURED_HANDS", 24)


def small(algorithm, updates, device="cuda", **changes):
    return load_config(algorithm=algorithm, steps=updates * UPDATE, device=device, **SMALL, **changes)


def test_self_play_learns_on_the_gpu(tmp_path):
    torch.cuda.init()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    policy = train(load_config(steps=250_000, device="cuda", ppo={"games": 512}), tmp_path)
    assert torch.cuda.max_memory_allocated() > before
    assert evaluate([policy, "greedy"], matches=1000, seed=5).agents[0].match_win_rate_ci[0] > 0.9


@pytest.mark.parametrize("algorithm", ["ppo", "nfsp"])
def test_a_users_model_learns_on_the_gpu(algorithm, tmp_path):
    config = load_config(algorithm=algorithm, steps=60_000, device="cuda", **{algorithm: {"games": 256}})
    policy = f"torch:{train(config, tmp_path, model=Small)}"
    assert evaluate([policy, "greedy"], hands=2000, seed=5).agents[0].points_per_hand_ci[0] > 2


def test_maskable_ppo_learns_on_the_gpu(tmp_path):
    config = small("maskable-ppo", 15, rules={"draw": False}, opponents="greedy", objective="points")
    score = evaluate([train(config, tmp_path), "random"], Rules(draw=False), hands=4000).agents[0]
    assert score.points_per_hand_ci[0] > 1  # an untrained network is within about 0.5 of 0


@both_algorithms
def test_a_seed_fixes_the_weights_even_across_ctrl_c(algorithm, tmp_path, monkeypatch):
    config = small(algorithm, 6, opponents=["self", "greedy"])
    whole = train(config, tmp_path / "whole").read_bytes()
    after_update(monkeypatch, 3, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "broken")
    assert (tmp_path / "broken" / "policy.safetensors").read_bytes() != whole
    assert train(config, tmp_path / "broken", resume=True).read_bytes() == whole


@both_algorithms
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_is_left_as_it_was_found(algorithm, device, tmp_path):
    def state():
        switches = torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.deterministic
        return torch.get_rng_state().tolist(), torch.cuda.get_rng_state().tolist(), switches

    torch.rand(1, device="cuda")
    before = state()
    train(small(algorithm, 1, device), tmp_path)
    assert state() == before


@both_algorithms
def test_a_run_moves_between_devices(algorithm, tmp_path):
    stages = [(2, "cuda"), (4, "cpu"), (6, "cuda")]
    policies = {train(small(algorithm, *stage), tmp_path, resume=True).read_bytes() for stage in stages}
    assert len(policies) == len(stages)


@both_algorithms
def test_a_diverging_run_says_so(algorithm, tmp_path):
    """In a process of its own, since a failed assertion on a GPU ends all later use of it."""
    wild = f"learning_rate = 1e6\npolicy_layers = {[64] * 4}\ncritic_layers = {[64] * 4}"
    config = tmp_path / "wild.toml"
    config.write_text(f'algorithm = "{algorithm}"\nsteps = 1e6\n[{algorithm.replace("-", "_")}]\n{wild}')
    training = command(config, "--device", "cuda", "--out", tmp_path)
    done = subprocess.run(training, capture_output=True, text=True, check=False)
    assert "lower learning_rate" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_ranks_learn_together(tmp_path):
    (tmp_path / "two.toml").write_text('steps = 200_000\ndevice = "cuda:0"\n[ppo]\ngames = 512\n')
    torchrun(2, "train", tmp_path / "two.toml", "--out", tmp_path)
    assert evaluate([tmp_path, "greedy"], matches=1000, seed=5).agents[0].match_win_rate_ci[0] > 0.9
