"""A quick version of benchmarks/coach.py: two seeds must differ by about as much as the errors say."""

import itertools

import numpy as np
import pytest

from dominoes_rl import Rules
from dominoes_rl.agents import load_agent
from tests.agents.playing import decisions


def unsolved_views(rules, how_many):
    player = load_agent("heuristic")
    views = (game.view(game.seat) for seed in itertools.count() for game in decisions(rules, seed, player))
    hidden = (view for view in views if len(view.hand) > 1 and (rules.players > 2 or view.boneyard_size))
    return itertools.islice(hidden, 0, 3 * how_many, 3)


@pytest.mark.slow
@pytest.mark.parametrize("rules", [Rules(), Rules(players=3), Rules.named("latin")], ids=str)
def test_the_errors_are_neither_too_small_nor_too_large(rules):
    coach, ratios = load_agent("master(samples=1500)"), []
    for number, view in enumerate(unsolved_views(rules, 60)):
        a, b = (coach.explain(view, np.random.default_rng([number, seed])) for seed in range(2))
        for move in set(a.values) - {a.action}:
            difference = (a.values[a.action] - a.values[move]) - (b.values[a.action] - b.values[move])
            ratios.append(abs(difference) / np.hypot(a.errors[move], b.errors[move]))
    assert np.mean(np.greater(ratios, 2.5)) < 0.035
    assert np.median(ratios) > 0.2  # it is 0.67 for exact errors, and a coach with huge ones says nothing
