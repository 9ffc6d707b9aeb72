import csv

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from dominoes_rl.cli import main
from dominoes_rl.train import load_config, train, train_sweep

SWEEP = """
steps = 16384
threads = 1
ppo = {games = 256, turns = 16}

[sweep]
seed = [0, 1]
ppo.learning_rate = [1e-6, 1e-2]
"""


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_a_sweep_is_its_single_runs_and_their_mean(tmp_path):
    (tmp_path / "sweep.toml").write_text(SWEEP)
    out = tmp_path / "out"
    arguments = ["train", str(tmp_path / "sweep.toml"), "--out", str(out)]
    first = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert "ppo.learning_rate=0.01" in first.stdout
    assert (out / "sweep.png").read_bytes().startswith(b"\x89PNG")

    single = load_config(tmp_path / "sweep.toml", seed=1, ppo={"learning_rate": 1e-2})
    alone = train(single.model_copy(update={"sweep": {}}), tmp_path / "alone")
    assert alone.read_bytes() == (out / "2-ppo.learning_rate=0.01" / "seed-1" / alone.name).read_bytes()

    ends = [float(rows_of(path)[-1]["points_vs_greedy"]) for path in out.glob("2-*/*/metrics.csv")]
    last = {row["setting"]: row for row in rows_of(out / "sweep.csv") if row["opponent"] == "greedy"}
    idle, learned = ([float(row[key]) for key in ("points_per_hand", "low", "high")] for row in last.values())
    assert learned == pytest.approx([np.mean(ends), *stats.ttest_1samp(ends, 0).confidence_interval()])
    assert learned[0] > idle[0] + 1

    assert "add --resume" in CliRunner().invoke(main, arguments).stderr
    (out / "1-ppo.learning_rate=1e-06" / "seed-0").rename(tmp_path / "lost")
    assert CliRunner().invoke(main, ["train", "--out", str(out), "--resume"]).stdout == first.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seeds = [1, 2]", "did you mean 'seed'"),
        ("seed = 1", "needs a list"),
        ("seed = [1, 1]", "twice"),
        ("ppo.games = [256, 1]", "ppo.games"),
        ("steps.x = [1]", "names nothing"),
        ("opponents = ['greedy', 'gredy']", "did you mean 'greedy'"),
        (f"seed = {list(range(40))}\nsteps = {list(range(1, 40))}", "limit of 1,000 runs"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(line, message, tmp_path):
    (tmp_path / "sweep.toml").write_text(f"steps = 1000\n[sweep]\n{line}\n")
    with pytest.raises(ValueError, match=message):
        train_sweep(load_config(tmp_path / "sweep.toml"), tmp_path / "out")
    assert not (tmp_path / "out").exists()
