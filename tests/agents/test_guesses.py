import itertools

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.guesses import ONE_OPPONENT, Guesses
from tests.agents.playing import decisions

CLOSE, ROUGH, RULE_BOT = range(3)


def shares(view):
    deals, _ = Guesses(view, load_agent("expert"), np.random.default_rng(0), ONE_OPPONENT).sample(500, 500)
    return np.bincount(deals.models, minlength=3) / 500


def late_views(rules, player):
    for seed in itertools.count():
        for game in decisions(rules, seed, load_agent(player)):
            if len((view := game.view(game.seat)).history) > 10:
                yield view
                break


def test_before_any_choice_the_opponent_models_have_their_priors():
    game = Game(seed=7)
    assert shares(game.view(game.seat)) == pytest.approx([0.6, 0.2, 0.2], abs=0.01)


@pytest.mark.parametrize("rules", [Rules(), Rules(draw_limit=1, lead="rotate")], ids=str)
def test_an_opponents_choices_favour_the_model_that_fits_it(rules):
    mean = {
        player: np.mean([shares(view) for view in itertools.islice(late_views(rules, player), 60)], axis=0)
        for player in ("expert", "random", "heuristic")
    }
    assert mean["expert"][CLOSE] > 0.65
    assert mean["random"][ROUGH] > 0.25
    assert mean["heuristic"][RULE_BOT] > 0.25 > mean["expert"][RULE_BOT]


def test_the_models_together_predict_experts_hand_better_than_the_rough_one():
    expert, errors = load_agent("expert"), {(): [], ONE_OPPONENT: []}
    for seed in range(12):
        for game in itertools.islice(decisions(Rules(), seed, expert), 3, 40, 4):
            view, rival = game.view(game.seat), 1 - game.seat
            for models, found in errors.items():
                beliefs = Guesses(view, expert, np.random.default_rng(0), models).whereabouts(1000)
                found += [(each[rival] - (tile in game.hands[rival])) ** 2 for tile, each in beliefs.items()]
    assert np.mean(errors[ONE_OPPONENT]) < np.mean(errors[()])
