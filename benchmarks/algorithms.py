"""The table in benchmarks/README.md: python -m benchmarks.algorithms [ALGORITHM ...]

Every algorithm trains the built-in network on the same number of decisions, with one thread and three seeds.
"""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from scipy import stats

from benchmarks.players import SEED, heading, row
from dominoes_rl import Rules
from dominoes_rl.evaluate import SmallGame, evaluate
from dominoes_rl.train import TrainConfig, load_config, train

ALGORITHMS = ("ppo", "mmd", "dqn", "dmc", "nfsp", "maskable-ppo")
SAMPLED = ("ppo", "mmd", "nfsp", "maskable-ppo")  # the others learn Q-values, and play the best
SEEDS = (101, 102, 103)
STEPS = 500_000
GAMES = 1024
MATCHES = 4000
SMALL = Rules(max_pip=3, hand_size=3)
SMALL_STEPS = 150_000
SMALL_GAMES = 256


def config_of(algorithm: str, games: int, **settings: Any) -> TrainConfig:
    table = {"n_envs": games} if algorithm == "maskable-ppo" else {"games": games}
    return load_config(algorithm=algorithm, threads=1, **settings, **{algorithm.replace("-", "_"): table})


def standard_game(algorithm: str, seed: int, folder: Path) -> list[float]:
    policy = train(config_of(algorithm, GAMES, seed=seed, steps=STEPS), folder)
    results = (evaluate([policy, rival], matches=MATCHES, seed=SEED) for rival in ("heuristic", "expert"))
    return [100 * (result.agents[0].match_win_rate or 0) for result in results]


def small_game(algorithm: str, seed: int, folder: Path, game: SmallGame) -> list[float]:
    """The exact exploitability after a tenth of the budget, and at the end of the same run."""
    config = config_of(algorithm, SMALL_GAMES, seed=seed, steps=SMALL_STEPS, rules=SMALL, objective="points")
    name = f"{folder}@1" if algorithm in SAMPLED else folder
    train(config, folder, callbacks=[lambda metrics: metrics["steps"] >= SMALL_STEPS / 10])
    early = game.exploitability(name)
    train(config, folder, resume=True)
    return [early, game.exploitability(name)]


def mean_and_margin(values: tuple[float, ...], digits: int) -> str:
    """A 95% interval that takes each seed as one sample."""
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{statistics.mean(values):.{digits}f} ± {margin:.{digits}f}"


def main(algorithms: list[str], scratch: Path) -> None:
    game = SmallGame(SMALL)
    heading(
        "Algorithm",
        "% won against `heuristic`",
        "% won against `expert`",
        "Exploitability, early",
        "At the end",
    )
    for algorithm in algorithms or ALGORITHMS:
        runs = [
            standard_game(algorithm, seed, scratch / f"{algorithm}-{seed}")
            + small_game(algorithm, seed, scratch / f"{algorithm}-{seed}-small", game)
            for seed in SEEDS
        ]
        row(f"`{algorithm}`", *map(mean_and_margin, zip(*runs, strict=True), (1, 1, 3, 3)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], Path(folder))
