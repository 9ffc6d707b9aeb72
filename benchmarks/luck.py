"""The share of the hands that the luck-adjusted estimate needs for the raw figure's interval.

python benchmarks/luck.py [ROW ...] [--hands N]
"""

import argparse

import numpy as np
from scipy.stats import bootstrap

from dominoes_rl import Rules
from dominoes_rl.evaluate.formatting import signed, table
from dominoes_rl.evaluate.matches import fit_luck_estimator, play_job
from dominoes_rl.evaluate.running.job import Job, Played, entrants_of
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.scores import Tally

SEED = 5060
ROWS = {
    "expert-heuristic": ("expert", "heuristic", Rules()),
    "heuristic-greedy": ("heuristic", "greedy", Rules()),
    "greedy-random": ("greedy", "random", Rules()),
    "block": ("heuristic", "greedy", Rules(draw=False)),
    "three": ("heuristic", "greedy", Rules(players=3)),
    "teams": ("heuristic", "greedy", Rules(players=4, teams=True)),
}


def measure(first: str, second: str, rules: Rules, hands: int) -> list[str]:
    job = Job(entrants_of([first, second], 2), rules, SEED, single_hand=True)
    by_game = []

    def watch(played: Played) -> None:
        by_game.append(Tally(job).by_game(played)[0][:, 0, -2:])  # the first agent's raw and adjusted points

    with WorkerPool() as pool:
        with_luck = Job(
            job.entrants, rules, SEED, single_hand=True, luck_estimator=fit_luck_estimator(job, pool)
        )
        score = play_job(with_luck, hands, pool, watch=watch).evaluation(timing=False).agents[0]
    games = np.concatenate(by_game)
    raw, adjusted = games.reshape(-1, job.rotations, 2).mean(1).T  # a deal is one sample

    def share(raw: np.ndarray, adjusted: np.ndarray) -> float:
        return adjusted.var() / raw.var()

    low, high = bootstrap((raw, adjusted), share, paired=True, n_resamples=999, rng=0).confidence_interval
    return [
        f"{first} against {second}",
        str(rules).replace(f" to {rules.target}", ""),
        signed(score.points_per_hand, score.points_per_hand_ci),
        signed(score.adjusted_points_per_hand, score.adjusted_points_per_hand_ci),
        f"{share(raw, adjusted):.2f} ({low:.2f} to {high:.2f})",
        f"{job.rotations * adjusted.var() / games[:, 0].var():.2f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", choices=[*ROWS, []], metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--hands", type=int, default=2400, help="a multiple of 12")
    options = parser.parse_args()
    header = [
        "Agents",
        "Rules",
        "Raw points a hand",
        "Adjusted",
        "Share of hands needed",
        "Of unrotated hands",
    ]
    print(table(header, [measure(*ROWS[row], options.hands) for row in options.rows or ROWS], markdown=True))
