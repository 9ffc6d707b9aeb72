"""Make a quiz: python scripts/make_quiz.py OUT.jsonl SEED POSITIONS SAMPLES

The shipped one is `draw-v1.jsonl 1 3000 400000`. To tune an agent, make one of your own on another seed.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from dominoes_rl import Game, View
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.networks.policy import Expert
from dominoes_rl.agents.search.searcher import NETWORK_SEARCH, Search
from dominoes_rl.evaluate.quizzes import Question, write_questions

PLAYERS = ("greedy", "medium", "hard", "heuristic", "expert@10", "expert@3", "expert@1", "expert")
CANDIDATES_A_POSITION = 4


def candidate(seed: int, number: int) -> tuple[View | None, int, float]:
    """One decision of a first hand, how many that hand had, and a guess at how much the move matters."""
    rng = np.random.default_rng([seed, number])
    game = Game(seed=rng.integers(2**62))
    views = []
    players = [load_agent(str(name)) for name in rng.choice(PLAYERS, 2)]
    while not game.results:
        view = game.view(game.seat)
        views += [view] * (len(view.legal_actions) > 1)
        game.play(players[game.seat].act(view, rng))
    if not views:
        return None, 0, 0.0
    view = views[rng.integers(len(views))]
    values = load_agent("search(samples=600)").decide(view, rng).values
    best = max(values.values())
    experts = values[load_agent("expert").act(view, rng)]
    # Poor agents lose where the moves differ, and good ones where a search disagrees with a network.
    return view, len(views), 1 + 0.15 * (best - np.mean(list(values.values()))) + 0.5 * (best - experts)


def valued(view: View, weight: float, samples: int, seed: list[int]) -> Question:
    """A long search that assumes no one opponent, and trusts its prior too little to pass over any move."""
    judge = Search(Expert(), replace(NETWORK_SEARCH, prior_error=0.5))
    judge.samples = samples
    explanation = judge.decide(view, np.random.default_rng(seed))
    error = 0.0 if explanation.exact else max(*explanation.errors.values(), 0.01)  # 0 would mean exact
    return Question(view, explanation.values, error, weight)


def chances_of(sizes: np.ndarray, total: int) -> np.ndarray:
    """Probabilities in proportion to the sizes, as far as a limit of 1 allows, that add up to `total`."""
    chances = np.zeros(len(sizes))
    while not np.isclose(chances.sum(), total):
        open_ = chances < 1
        chances[open_] = np.minimum(sizes[open_] / sizes[open_].sum() * (total - (~open_).sum()), 1)
    return chances


def main(path: Path, seed: int, positions: int, samples: int) -> None:
    rng = np.random.default_rng(seed)
    drawn = CANDIDATES_A_POSITION * positions
    with ProcessPoolExecutor() as pool:
        views, decisions, matters = zip(
            *pool.map(candidate, [seed] * drawn, range(drawn), chunksize=100), strict=True
        )
        chances = chances_of(np.multiply(decisions, matters), positions)
        picks = rng.permutation(np.searchsorted(chances.cumsum(), np.arange(positions) + rng.random()))
        weights = np.array(decisions)[picks] / chances[picks]
        questions = pool.map(
            valued,
            [views[pick] for pick in picks],
            (weights / weights.mean()).tolist(),
            [samples] * positions,
            [[seed, drawn + pick] for pick in picks],
            chunksize=10,
        )
        write_questions(path, questions, {"seed": seed, "samples": samples})


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
