"""Training a user's model."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch
from click.testing import CliRunner
from torch import nn

from benchmarks.loopback_torchrun import torchrun
from dominoes_rl import Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.cli import main
from dominoes_rl.evaluate import evaluate
from dominoes_rl.train import load_config, train, train_sweep
from dominoes_rl.train.runs import reports
from tests.train.nets import Everything, Small, named
from tests.train.test_trainer import after_update

EXAMPLES = Path(__file__).parents[3] / "examples" / "models"


@pytest.fixture(autouse=True)
def short_measurements(monkeypatch):
    monkeypatch.setattr(reports, "MEASURED_HANDS", 8)


def tiny(**changes):
    return load_config(**{"steps": 1500, "threads": 1, "ppo": {"games": 32, "turns": 8}, **changes})


def points_against(bot, policy):
    return evaluate([load_agent(f"torch:{policy}"), bot], hands=2000, seed=5).agents[0].points_per_hand_ci[0]


@pytest.mark.parametrize(
    ("example", "steps"),
    [
        ("plain", 40_000),
        pytest.param("transformer", 25_000, marks=pytest.mark.slow),
        pytest.param("graph", 15_000, marks=pytest.mark.slow),
    ],
)
def test_each_example_learns(example, steps, tmp_path):
    changes = {"start_from": None, "opponents": "self", "ppo": {"games": 256, "learning_rate": 0.015}}
    config = load_config(EXAMPLES / f"{example}.toml", steps=steps, threads=1, **changes)
    assert points_against("greedy", train(config, tmp_path)) > 2


def test_every_kind_of_layer_trains_and_resumes_exactly(tmp_path, monkeypatch):
    config, state = tiny(steps=1100, checkpoint_seconds=99), torch.get_rng_state()
    whole = train(config, tmp_path / "whole", model=Everything)
    assert torch.get_rng_state().equal(state)
    torch.manual_seed(config.seed)
    first, last = Everything(Rules()).state_dict(), safetensors.torch.load_file(whole)
    assert {name for name in first if first[name].equal(last[name])} == {
        "frozen",
        "unused.weight",
        "unused.bias",
    }

    after_update(monkeypatch, 3, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "broken", model=Everything)
    assert (
        train(config, tmp_path / "broken", resume=True, model=Everything).read_bytes() == whole.read_bytes()
    )


def test_a_run_folder_runs_its_code_only_with_the_prefix_and_needs_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (project := tmp_path / "project").mkdir()
    shutil.copy(Path(__file__).parents[1] / "nets.py", project / "neighbour_of_a_net.py")
    (project / "net.py").write_text("from neighbour_of_a_net import Small\nopen('ran', 'w').close()\n")
    (project / "net.toml").write_text(
        'model = "net.py:Small(width=4)"\nppo = { games = 16 }\nsteps = 1\nrules.target = 1\n'
    )
    train(load_config(project / "net.toml"), "run")
    resume = ["train", "--resume", "--out"]
    shutil.rmtree(project)
    assert CliRunner().invoke(main, [*resume, "torch:run"]).stdout.count("play torch:run") == 1
    Path("ran").unlink()
    Path("run").rename("moved")
    for command in (
        ["evaluate", "moved", "greedy"],
        [*resume, "moved"],
        ["export", "moved", "--out", "x.onnx"],
    ):
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 1 and "torch:moved" in result.stderr
    assert not Path("ran").exists()
    assert evaluate(["torch:moved@1", "greedy"], hands=4, workers=1).hands == 4 and Path("ran").exists()


SCRIPT = """
import torch.nn.functional as F
from torch import nn
from dominoes_rl.train import load_config, train

WIDTH = 5

def block(inputs):
    return nn.Linear(inputs, WIDTH)

class Base(nn.Module):
    def forward(self, positions):
        return self.last(F.relu(self.first(positions.observation.float())))

class Net(Base):
    def __init__(self, rules):
        super().__init__()
        self.first, self.last = block(341), nn.Linear(WIDTH, rules.num_actions)

print("training")
train(load_config(steps=1, threads=1, ppo={"games": 8}), "run", model=Net)
"""


@pytest.mark.slow
def test_a_class_from_a_script_loads_without_running_the_script(tmp_path, capfd):
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "script.py"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    (tmp_path / "script.py").unlink()
    assert load_agent(f"torch:{tmp_path}/run").model.first.weight.shape == (5, 341)
    assert "training" not in capfd.readouterr().out


@pytest.mark.parametrize(
    ("forward", "expected"),
    [
        (
            lambda scores: scores[:, :-1],
            r"shape \(len\(positions\), rules.num_actions\), here \(5, 51\).*\(5, 50\)",
        ),
        (lambda scores: (scores, scores), "must return a float tensor"),
        (lambda scores: scores.detach(), "no gradient"),
        (lambda scores: scores / 0, "NaN or infinity"),
        (lambda scores: scores.view(5, 51), "raised RuntimeError.*test_users.py, line"),
    ],
)
@pytest.mark.filterwarnings("ignore:The run folder")
def test_a_wrong_model_is_refused_at_once_and_leaves_no_folder(forward, expected, tmp_path):
    class Wrong(Small):
        def forward(self, positions):
            return forward(super().forward(positions))

    with pytest.raises(ValueError, match=expected):
        train(tiny(), tmp_path / "runs" / "wrong", model=Wrong)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("model", "expected"),
    [(nn.ReLU, "no parameters"), (nn.Linear, "a model is"), (dict, "a model is"), ("net", "my_net.py:MyNet")],
)
def test_what_is_no_model_is_refused(model, expected, tmp_path):
    with pytest.raises(ValueError, match=expected):
        train(tiny(), tmp_path, model=model)


def test_a_clone_of_expert_is_a_start_for_fine_tuning(tmp_path):
    config = load_config(algorithm="imitation", steps=30_000, threads=1, imitation={"games": 64})
    clone = train(config, tmp_path / "clone", model=Small)
    tuned = train(
        tiny(start_from=f"torch:{clone.parent}", ppo={"games": 64, "learning_rate": 1e-3}),
        tmp_path / "tuned",
        model=Small,
    )
    assert tuned.read_bytes() != clone.read_bytes() and points_against("heuristic", tuned) > 0
    with pytest.raises(ValueError, match=r"layers.0.weight is \(16, 143\) there, and \(4, 143\)"):
        train(tiny(start_from=f"torch:{clone}", model=named("Small(4)")), tmp_path / "other")
    with pytest.raises(ValueError, match="imitation"):
        train(tiny(start_from="expert"), tmp_path / "other", model=Small)


def test_an_instance_gives_its_weights_and_is_left_alone(tmp_path):
    model = Small(Rules())
    before = model.layers[0].weight.clone()
    policy = train(tiny(steps=1, ppo={"games": 8, "learning_rate": 1e-6}), tmp_path, model=model)
    assert model.layers[0].weight.equal(before)
    assert torch.allclose(safetensors.torch.load_file(policy)["layers.0.weight"], before, atol=1e-4)


def test_variants_opponents_and_sweeps(tmp_path):
    config = tiny(steps=200, variants=[{"draw": False}], opponents=["self", "greedy"], sweep={"seed": [1, 2]})
    assert "Against expert" in train_sweep(config, tmp_path, model=Small)
    first, second = (path.read_bytes() for path in tmp_path.glob("*/seed-*/policy.safetensors"))
    assert first != second
    with pytest.raises(ValueError, match="doesn't suit"):
        evaluate([load_agent(f"torch:{tmp_path}/1-base/seed-1"), "greedy"], Rules(players=3), hands=3)


@pytest.mark.slow
def test_under_torchrun(tmp_path):
    (tmp_path / "c.toml").write_text(
        f"model = {json.dumps(named('Small'))}\nsteps = 300\nppo.games = 16\nrules.target = 1000\n"
    )
    torchrun(2, "train", tmp_path / "c.toml", "--out", tmp_path / "run")
    keys = safetensors.torch.load_file(max((tmp_path / "run" / "checkpoints").iterdir()))
    assert {"practice/0of2/seed", "practice/1of2/seed", "model/policy.module.layers.0.weight"} <= set(keys)
