"""`SmallGame`. tests/envs/test_openspiel.py also checks it against OpenSpiel's best response."""

import dataclasses
import itertools

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.rule_bots import RuleBot
from dominoes_rl.engine.tiles import TILES
from dominoes_rl.evaluate import SmallGame, evaluate

RULES = Rules(max_pip=3, hand_size=4)
TINY = Rules(max_pip=2, hand_size=2)


@pytest.fixture(scope="module")
def small():
    return SmallGame(RULES)


class First:
    def act(self, view, rng):
        return view.legal_actions[0]


class Last(RuleBot):
    def __init__(self):
        super().__init__("greedy")

    def act(self, view, rng):
        return view.legal_actions[-1]


def every_shuffle():
    for first in itertools.combinations(TILES[:10], 4):
        for boneyard in itertools.permutations(set(TILES[:10]) - set(first), 2):
            yield {"hands": [first, set(TILES[:10]) - {*first, *boneyard}], "boneyard": boneyard}


@pytest.mark.parametrize("house", [{}, {"draw_limit": 1, "count": "all", "capicua": 5}], ids=str)
def test_points_are_the_mean_over_every_shuffle(small, house):
    rules, points = dataclasses.replace(RULES, **house), []
    small = SmallGame(rules) if house else small
    for deal in every_shuffle():  # these agents ignore their seat, so one seating stands for both
        game = Game(rules, 0, deal)
        while not game.results:
            game.play(game.legal_actions[-game.seat])
        points.append(game.scores[0] - game.scores[1])
    assert small.points_per_hand(First(), Last()) == pytest.approx(np.mean(points)) != 0


def test_the_best_response_wins_what_it_says_in_real_games(small):
    response, exact = small.best_response("greedy"), small.exploitability("greedy")
    assert small.points_per_hand(response, "greedy") == pytest.approx(exact)
    assert exact > small.points_per_hand("heuristic", "greedy") > 0
    score = evaluate([response, "greedy"], RULES, hands=3000, workers=1).agents[0]
    low, high = score.points_per_hand_ci
    assert abs(score.points_per_hand - exact) < 0.75 * (high - low) < exact / 2


def test_cfr_nears_an_equilibrium(small):
    rough, close = (small.exploitability(small.equilibrium(iterations)) for iterations in (5, 80))
    assert 0 <= close < rough / 20 and close < 0.005


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        (Rules(), "too large to solve"),
        (Rules(max_pip=4, hand_size=7), "too large to solve"),
        (Rules(max_pip=2, hand_size=2, players=3), "only two-player"),
        ({"max_pip": 2}, "must be a Rules object"),
    ],
    ids=str,
)
def test_what_cannot_be_solved_is_refused(rules, reason):
    with pytest.raises(InputError, match=reason):
        SmallGame(rules)


def test_agents_that_talk_nonsense_are_refused():
    class Illegal:
        def act(self, view, rng):
            return 99

    class Unsure(First):
        def probabilities(self, view):
            return dict.fromkeys(view.legal_actions, 0.9)

    tiny = SmallGame(TINY)
    for agent, reason in [(Illegal(), "action 99 is illegal"), (Unsure(), "must share 1")]:
        with pytest.raises(InputError, match=reason):
            tiny.exploitability(agent)
    with pytest.raises(InputError, match="knows only"):
        evaluate([tiny.best_response(load_agent("greedy")), "greedy"], hands=10)
