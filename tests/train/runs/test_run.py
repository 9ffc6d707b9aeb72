"""Callbacks, and what may and may not end a run."""

import contextlib
import csv
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from dominoes_rl.evaluate import SmallGame
from dominoes_rl.train import load_config, train
from dominoes_rl.train.runs import reports
from dominoes_rl.train.runs.devices import repeatable_sums
from dominoes_rl.train.runs.folder import RunFolder
from tests.agents import batched
from tests.train import nets
from tests.train.test_trainer import after_update


@pytest.fixture(autouse=True)
def short_measurements(monkeypatch):
    monkeypatch.setattr(reports, "MEASURED_HANDS", 8)


def tiny(**changes):
    return load_config(
        **{"steps": 3000, "threads": 1, "ppo": {"games": 16, "turns": 4, "policy_layers": [8]}, **changes}
    )


def rows_in(folder):
    rows = csv.DictReader((folder / "metrics.csv").read_text().splitlines())
    return [{name: float(value) for name, value in row.items() if value} for row in rows]


def test_callbacks_get_every_row_and_only_true_stops_the_run(tmp_path):
    rows = []
    train(tiny(), tmp_path, callbacks=[lambda row: row["steps"] > 1000, rows.append, len])
    assert rows == rows_in(tmp_path) and rows[-2]["steps"] <= 1000 < rows[-1]["steps"] < 3000
    assert {"points_vs_expert", "approx_kl", "clip_fraction", "explained_variance"} <= set(rows[-1])
    assert RunFolder(tmp_path).latest_checkpoint().steps == rows[-1]["steps"]


@pytest.mark.curve
def test_the_curve_has_a_log_scale_and_expert_only_where_it_suits(tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure.axes[0]))
    train(tiny(steps=200), tmp_path / "standard")
    train(tiny(steps=200, rules={"max_pip": 5}), tmp_path / "other")
    assert [axes.get_xscale() for axes in drawn] == ["log", "log"]
    assert ["against expert" in axes.get_legend_handles_labels()[1] for axes in drawn] == [True, False]


EXACT = {"rules": {"max_pip": 3, "hand_size": 3, "draw": False}, "exact_measurements": 3, "steps": 1024}


@pytest.mark.curve
@pytest.mark.parametrize("model", [None, nets.named("Small")], ids=["built-in", "model"])
def test_exact_exploitability_is_that_of_the_saved_policy_and_is_plotted(model, tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    drawn, expected, config = [], [], tiny(**EXACT, model=model)
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure.axes[-1]))
    game, name = SmallGame(config.rules), f"{'torch:' * bool(model)}{tmp_path}"

    def measure(row):
        if "exploitability" in row:
            expected.append([row["steps"], game.exploitability(name), game.exploitability(f"{name}@1")])

    train(config, tmp_path, callbacks=[measure])
    columns = "steps", "exploitability", "exploitability_at_1"
    found = [[row[each] for each in columns] for row in rows_in(tmp_path) if "exploitability" in row]
    assert found == expected and [steps // 256 for steps, *_ in found] == [1, 2, 4]
    assert [list(line.get_ydata()) for line in drawn[0].lines] == np.transpose(found)[1:].tolist()


def test_exact_measurements_change_no_weight_and_survive_a_resume(tmp_path):
    settings = EXACT | {"algorithm": "dqn", "dqn": {"games": 16, "turns": 4, "minibatches": 1}}
    unmeasured = train(tiny(**settings | {"exact_measurements": 0}), tmp_path / "plain")
    train(tiny(**settings), tmp_path / "run", callbacks=[lambda row: row["steps"] > 300])
    assert train(tiny(**settings), tmp_path / "run", resume=True).read_bytes() == unmeasured.read_bytes()
    measured = [row for row in rows_in(tmp_path / "run") if "exploitability" in row]
    assert [row["steps"] // 256 for row in measured] == [1, 2, 4]
    assert "exploitability_at_1" not in measured[-1]


def test_a_game_too_large_to_measure_exactly_is_refused_before_training(tmp_path):
    with pytest.raises(ValueError, match="exact_measurements needs a small game"):
        train(tiny(exact_measurements=1), tmp_path)
    assert not (tmp_path / "config.toml").exists()


def test_an_unexpected_error_saves_first(tmp_path, monkeypatch):
    after_update(monkeypatch, 5, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(tiny(), tmp_path)
    assert RunFolder(tmp_path).latest_checkpoint().updates == 5 and RunFolder(tmp_path).policy.exists()


@pytest.mark.parametrize("until", [1000, 3000], ids=["midway", "the last row"])
def test_a_report_that_is_open_elsewhere_ends_nothing_and_is_written_later(
    until, tmp_path, monkeypatch, caplog
):
    replace, rows = os.replace, []

    def as_on_windows(source, target):
        if target.name == "metrics.csv" and all(row["steps"] < until for row in rows):
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    train(tiny(), tmp_path, callbacks=[rows.append])
    assert rows == rows_in(tmp_path) and rows[-1]["steps"] >= 3000
    assert caplog.text.count("without updating metrics.csv") == 1


@pytest.mark.slow
def test_a_closed_pipe_ends_nothing(tmp_path):
    (tmp_path / "c.toml").write_text("steps = 500\nppo = { games = 16 }\nrules.target = 1\n")
    command = [
        sys.executable,
        "-m",
        "dominoes_rl.cli",
        "train",
        tmp_path / "c.toml",
        "--out",
        tmp_path / "run",
    ]
    reading, writing = os.pipe()
    os.close(reading)
    subprocess.run(command, stdout=writing, stderr=writing, check=False)
    os.close(writing)
    assert RunFolder(tmp_path / "run").latest_checkpoint().steps >= 500
    assert (tmp_path / "run" / "learning_curve.png").exists()  # only a run that ends well draws it


def test_a_pipe_that_closes_midway_ends_nothing(tmp_path, monkeypatch):
    reading, writing = os.pipe()
    after_update(monkeypatch, 2, lambda: os.close(reading))  # after any notice, which would silence stderr
    with contextlib.suppress(BrokenPipeError), open(writing, "w") as pipe, contextlib.redirect_stderr(pipe):
        train(tiny(steps=500), tmp_path, progress=True)
    assert RunFolder(tmp_path).latest_checkpoint().steps >= 500 and RunFolder(tmp_path).curve.exists()


def test_after_a_kill_the_rows_are_an_unbroken_runs_and_tensorboard_follows(tmp_path, monkeypatch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    def killed(updates):  # what a kill leaves: the folder as it stands
        after_update(
            monkeypatch, updates, lambda: shutil.copytree(tmp_path / "whole", tmp_path / str(updates))
        )

    for updates in (6, 7):
        killed(updates)
    train(config := tiny(checkpoint_seconds=0), tmp_path / "whole")
    monkeypatch.undo()
    monkeypatch.setattr(reports, "MEASURED_HANDS", 8)
    whole = [row | {"seconds": 0} for row in rows_in(tmp_path / "whole")]
    for folder in (tmp_path / "6", tmp_path / "7"):
        running = EventAccumulator(str(folder / "tensorboard")).Reload()
        train(config, folder, resume=True)
        assert [row | {"seconds": 0} for row in rows_in(folder)] == whole
        assert [event.step for event in running.Reload().Scalars("loss")] == [
            row["steps"] for row in whole[1:]
        ]


def test_a_refused_start_leaves_no_folder(tmp_path):
    with pytest.raises(ValueError, match="start_from"):
        train(tiny(start_from="greedy"), tmp_path / "runs" / "new")
    assert not list(tmp_path.iterdir())


def test_an_opponent_named_twice_is_refused():
    with pytest.raises(ValueError, match="twice"):
        load_config(opponents={"Greedy": 3, "greedy": 1})


def test_opponents_are_asked_in_batches_or_told_of_new_games(tmp_path, monkeypatch):
    sizes, games = [], batched.NoteKeeper.games
    monkeypatch.setattr(batched.LastInBatches, "__init__", lambda self: setattr(self, "sizes", sizes))
    opponents = ["tests.agents.batched:LastInBatches", "tests.agents.batched:NoteKeeper"]
    train(tiny(steps=1000, opponents=opponents, rules={"target": 20}), tmp_path)
    assert max(sizes) > 4 and batched.NoteKeeper.games - games > 30


@pytest.mark.parametrize("users_model", [False, True])
def test_on_a_gpu_only_our_own_networks_must_be_deterministic(users_model, monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with repeatable_sums(torch.device("cuda", 0), users_model):
        assert torch.are_deterministic_algorithms_enabled()
        assert torch.is_deterministic_algorithms_warn_only_enabled() == users_model
