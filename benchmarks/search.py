"""What `master` gains on `expert`, with little noise: python benchmarks/search.py models|budgets [HANDS]

A player's lead over `expert` is the sum of its moves' advantages, where a move's advantage is what it gains
if `expert` plays on (the performance difference lemma). That is 0 wherever the two agree. Elsewhere it is
averaged over the deals in which the rival would have played as it did, which takes out most of the luck.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from players import heading, row

from dominoes_rl import Game, View
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.agents.guesses import GUIDE, LIKE_A_NETWORK, ONE_OPPONENT, GuessedDeals, Guesses, lay_out
from dominoes_rl.agents.search.searcher import TWO_PLAYER_SEARCH, Search, SearchSettings
from dominoes_rl.engine.play import play

SEED = 20_271  # used for nothing else
PLAY_OUTS = 200
AMONG = 800
EXACTLY = ((GUIDE, 1e-4, 1e-3, False, 1.0),)  # a little at random, so that some deal always has weight
MODELS = {"The rough one": LIKE_A_NETWORK, "The close one": ONE_OPPONENT[:1], "All three": ONE_OPPONENT}
RIVALS = "expert", "heuristic", "hard"


def models(hands: str = "1000") -> None:
    heading("Opponent models", *(f"Against `{rival}`" for rival in RIVALS))
    for name, each in MODELS.items():
        settings = replace(TWO_PLAYER_SEARCH, opponent_models=each)
        row(name, *(_mean_gain(settings, rival, int(hands)) for rival in RIVALS))


def budgets(hands: str = "1000") -> None:
    heading("`samples`", "Against `expert`")
    for samples in (500, 2000, 8000, 32_000):
        row(f"{samples:,}", _mean_gain(TWO_PLAYER_SEARCH.with_samples(samples), "expert", int(hands)))


def _mean_gain(settings: SearchSettings, rival: str, hands: int) -> str:
    with ProcessPoolExecutor() as pool:
        gains = np.array(list(pool.map(partial(_gain, settings, rival), range(hands), chunksize=10)))
    return f"{gains.mean():+.2f} ± {1.96 * gains.std() / hands**0.5:.2f}"


def _gain(settings: SearchSettings, rival: str, hand: int) -> float:
    """In the first hand of a match."""
    expert = load_agent("expert")
    game = Game(seed=SEED + hand)
    gain = 0.0
    players = Search(expert, settings), load_agent(rival)
    while not game.results:
        view = game.view(game.seat)
        rng = np.random.default_rng([SEED, hand, len(view.history)])
        action = players[view.seat].act(view, rng)
        if view.seat == 0 and action != (experts := expert.act(view, rng)):
            gain += _advantage(view, rival, action, experts, rng)
        game.play(action)
    return gain


def _advantage(view: View, rival: str, action: int, instead_of: int, rng: np.random.Generator) -> float:
    guesses = Guesses(view, load_agent(rival), rng, EXACTLY)
    points = np.empty((PLAY_OUTS, 2))
    deals = guesses.sample(PLAY_OUTS, AMONG)[0]
    expert = load_agent("expert").compile(view.rules)
    _play_on(deals, expert, guesses.agents, np.array([action, instead_of]), points)
    return float(np.mean(points[:, 0] - points[:, 1]))


@kernel
def _play_on(
    deals: GuessedDeals, own: CompiledAgents, rival: CompiledAgents, actions: np.ndarray, out: np.ndarray
) -> None:
    tables = deals.tables
    now = tables[0]
    guess = tables[1]
    end = tables[2]
    for deal in range(len(out)):
        tables[1] = now
        lay_out(guess, rival.states[GUIDE], deals.shuffles[deal], deals.owners)
        for move in range(len(actions)):
            tables[2] = guess
            play(end, actions[move])
            while not end.over:
                mover = own if end.seat == now.seat else rival
                play(end, choose(end, mover.states[0], mover.weights))
            out[deal, move] = end.points if end.hand_winner == now.seat else -end.points


if __name__ == "__main__":
    {"models": models, "budgets": budgets}[sys.argv[1]](*sys.argv[2:])
