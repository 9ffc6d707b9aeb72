import pytest
import safetensors.torch

from benchmarks.loopback_torchrun import torchrun

# Only the first rank saves a policy, so this has every rank write its own weights down.
SITE = """
import os
if "RANK" in os.environ:
    import safetensors.torch
    from dominoes_rl.train.runs.learner import Learner

    def save(learner, *_):
        arrays = learner.networks.state_dict()
        arrays["seeds"] = __import__("torch").tensor(learner.games[0].snapshot()["seed"])
        safetensors.torch.save_file(arrays, os.path.join(os.path.dirname(__file__), os.environ["RANK"]))

    Learner.__exit__ = save
"""


@pytest.mark.slow
def test_two_ranks_play_their_own_games_and_end_with_equal_weights(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SITE)
    (tmp_path / "tiny.toml").write_text("steps = 2000\nppo = { games = 64, turns = 8 }\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    torchrun(2, "train", tmp_path / "tiny.toml", "--out", tmp_path / "run")
    first, second = (safetensors.torch.load_file(tmp_path / rank) for rank in "01")
    assert not set(first.pop("seeds").tolist()) & set(second.pop("seeds").tolist())
    assert len(first) == 12
    assert all(first[name].equal(second[name]) for name in first)
