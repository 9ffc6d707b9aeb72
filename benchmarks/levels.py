"""The tables on easy, medium and hard in benchmarks/README.md: python benchmarks/levels.py ladder|mistakes"""

import itertools
import sys
from typing import Any

import numpy as np
from players import heading, points, row, won

from dominoes_rl.agents import load_agent
from dominoes_rl.agents.names import LEVELS
from dominoes_rl.evaluate import evaluate, quiz
from dominoes_rl.evaluate.coach import Verdict

SEED = 20_264  # used for nothing else
# As strong as each level, which `ladder` shows. The temperatures were found on other seeds.
AS_STRONG = {"easy": "expert@19", "medium": "expert@12", "hard": "expert@8"}
WARM = AS_STRONG["easy"]
COSTS = 10, 20  # points


def ladder() -> None:
    heading("Agent", "Against", "Won", "Net points a hand")
    for agent, rival in [*itertools.pairwise([*LEVELS, "expert"]), ("easy", "greedy"), *AS_STRONG.items()]:
        score = evaluate([agent, rival], matches=20_000, seed=SEED, workers=1).agents[0]
        row(f"`{agent}`", f"`{rival}`", won(score), points(score))


def mistakes() -> None:
    """How often each agent's move in the quiz is a big mistake. Intervals are by a paired bootstrap."""
    result = quiz("easy")
    rng = np.random.default_rng(SEED)
    agents = load_agent("easy"), load_agent(WARM)
    chances = np.array([[chance_of_mistake(agent, each) for agent in agents] for each in result.verdicts])
    weights = np.array(result.weights)
    size = len(chances)
    picks = [np.arange(size), *rng.integers(size, size=(2000, size))]
    easy, warm = np.stack([np.average(chances[pick], 0, weights[pick]) for pick in picks], axis=1)
    heading("Moves that lose", "`easy`", f"`{WARM}`", "Ratio")
    for cost, ours, theirs in zip(COSTS, easy.T, warm.T, strict=True):
        row(f"Over {cost} points", cell(ours, ".2%"), cell(theirs, ".2%"), cell(ours / theirs, ".2f"))


def chance_of_mistake(agent: Any, verdict: Verdict) -> np.ndarray:
    """For each of the `COSTS`, the probability that the agent's move in this position loses more."""
    best = verdict.values[verdict.best]
    moves = agent.probabilities(verdict.view).items()
    return sum(chance * np.greater(best - verdict.values[action], COSTS) for action, chance in moves)


def cell(figures: np.ndarray, form: str) -> str:
    """The first figure, and the interval of the resampled ones after it."""
    low, high = np.percentile(figures[1:], [2.5, 97.5])
    return f"{figures[0]:{form}} ({low:{form}} to {high:{form}})"


if __name__ == "__main__":
    {"ladder": ladder, "mistakes": mistakes}[sys.argv[1]]()
