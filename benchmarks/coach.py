"""How honest a searcher's errors are: python benchmarks/coach.py seeds|blunders [AGENT] [POSITIONS]"""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from players import heading, row

from dominoes_rl import Game, Rules, View
from dominoes_rl.agents import load_agent
from dominoes_rl.evaluate.coach import NEGLIGIBLE, STANDARD_ERRORS
from dominoes_rl.evaluate.quizzes import FOLDER, STANDARD, read_questions

SEED = 20_268  # used for nothing else
SEEDS = 4  # for each position; every two of them are compared
GAMES = {"Two players": Rules(), "Three players": Rules(players=3), "Latin teams": Rules.named("latin")}
PLAYERS = "expert", "heuristic", "medium", "greedy"
BLUNDER = 5  # points


def seeds(name: str = "master", positions: str = "300", seed: str = str(SEED)) -> None:
    heading("Game", "Positions", "Best move is a clear mistake to another seed", "Beyond 2.5 standard errors")
    agent = load_agent(name)
    counts = {}
    for game, rules in GAMES.items():
        views = itertools.islice(_decisions(rules, int(seed)), int(positions))
        counts[game] = np.array([_disagreements(agent, view, int(seed) + n) for n, view in enumerate(views)])
        row(game, positions, _share(*counts[game].T[:2]), _share(*counts[game].T[2:]))
    every = np.concatenate(list(counts.values()))
    row("All", len(every), _share(*every.T[:2]), _share(*every.T[2:]))


def blunders(name: str = "master", positions: str = "3000") -> None:
    """The quiz's deeper search says which of `greedy`'s moves are blunders."""
    agent = load_agent(name)
    greedy = load_agent("greedy")
    rng = np.random.default_rng(SEED)
    caught = []
    for view, values, *_ in read_questions(FOLDER / f"{STANDARD}.jsonl", 1)[: int(positions)]:
        played = greedy.act(view, np.random.default_rng(SEED))
        if max(values.values()) - values[played] > BLUNDER:
            caught.append(_is_mistake(agent.explain(view, rng), played))
    print(f"{name} catches {sum(caught)} of {len(caught)}: {_share(np.array(caught), np.ones(len(caught)))}")


def _decisions(rules: Rules, seed: int) -> Iterator[View]:
    """A third of the decisions of matches between strong and weak players, unless they can be solved."""
    rng = np.random.default_rng(seed)
    while True:
        game = Game(rules, seed=int(rng.integers(2**62)))
        players = [load_agent(str(name)) for name in rng.choice(PLAYERS, rules.players)]
        while game.winner is None:
            view = game.view(game.seat)
            is_hidden = rules.players > 2 or view.boneyard_size
            if len(view.legal_actions) > 1 and len(view.hand) > 1 and is_hidden and rng.random() < 1 / 3:
                yield view
            game.play(players[view.seat].act(view, rng))


def _disagreements(agent: Any, view: View, seed: int) -> list[int]:
    """Best moves that are mistakes, of how many; and gaps to the best that differ too much, of how many."""
    said = [agent.explain(view, np.random.default_rng([seed, each])) for each in range(SEEDS)]
    mistakes = []
    beyond = []
    for a, b in itertools.permutations(said, 2):
        mistakes.append(_is_mistake(b, a.action))
        for move in set(a.values) - {a.action}:
            difference = (a.values[a.action] - a.values[move]) - (b.values[a.action] - b.values[move])
            beyond.append(abs(difference) > STANDARD_ERRORS * np.hypot(a.errors[move], b.errors[move]))
    return [sum(mistakes), len(mistakes), sum(beyond), len(beyond)]


def _is_mistake(said: Any, move: int) -> bool:
    cost = max(said.values.values()) - said.values[move]
    return cost >= NEGLIGIBLE and cost > STANDARD_ERRORS * said.errors[move]


def _share(hits: np.ndarray, tries: np.ndarray) -> str:
    """With a 95% interval, from a bootstrap of whole positions."""
    picks = np.random.default_rng(SEED).integers(len(hits), size=(2000, len(hits)))
    low, high = np.percentile(hits[picks].sum(axis=1) / tries[picks].sum(axis=1), [2.5, 97.5])
    return f"{hits.sum() / tries.sum():.2%} ({low:.2%} to {high:.2%})"


if __name__ == "__main__":
    {"seeds": seeds, "blunders": blunders}[sys.argv[1]](*sys.argv[2:])
