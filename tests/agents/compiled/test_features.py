import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.feature_names import move_features
from dominoes_rl.agents.compiled.features import describe_move
from dominoes_rl.agents.compiled.hand_estimates import estimate_hands, see_hands
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.engine.game import state_of
from dominoes_rl.train.experience.critic_features import describe_hidden, hidden_features
from tests.engine.helpers import deal_of, play


@kernel
def _describe(tables, states, action, seen, hidden):
    estimate_hands(tables[0], states[0])
    describe_move(tables[0], states[0], action, seen)
    see_hands(tables[0], states[0])
    describe_hidden(tables[0], states[0], action, hidden)


def features_of(game, action):
    """The policy's features and the critic's, by name. There must be a name for each one that is written."""
    arrays = np.full((2, 1000), np.nan, np.float32)
    _describe(state_of(game).tables, AgentState.zeros(), action, *arrays)
    names = move_features(game.rules.players), hidden_features(game.rules.players)
    return [
        dict(zip(each, row[~np.isnan(row)], strict=True)) for each, row in zip(names, arrays, strict=True)
    ]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_every_feature_has_a_name_for_its_own_seat(players):
    game = Game(Rules(players=players), seed=2)
    while len(game.legal_actions) == 1:
        game.play(game.legal_actions[0])
    seen, hidden = features_of(game, game.legal_actions[0])
    for step in range(1, players):
        hand = game.hands[(game.seat + step) % players]
        assert seen[f"seat{step}.tiles"] == pytest.approx(len(hand) / 5)
        dots = pytest.approx(sum(map(sum, hand)) / 25)
        assert hidden[f"seat{step}.expected_dots"] == dots and hidden[f"seat{step}.hand.dots"] == dots


def test_the_names_of_a_worked_move():
    rules = Rules()
    deal = deal_of(rules, "6-6 6-3 3-1 1-0 4-2 5-5 2-0", "6-4 5-1 2-2 2-1 1-1 0-0 5-0", boneyard="5-2 5-4")
    game = play(Game(rules, 0, deal), "6-4 6-3 draw draw 4-5")  # ends 3 and 5; seat 1 has shown it has no 3
    seen, hidden = features_of(game, rules.action(3, 1))
    expected = {
        "move.dots": 4 / 6,
        "move.tiles_kept": 4 / 5,
        "move.drawable": 12 / 10,
        "hand.fitting": 2 / 3,
        "hand.doubles": 1 / 2,
        "hand.dots": 19 / 25,
        "matched.number": 3 / 6,
        "matched.none_held": 1,
        "opened.number": 1 / 6,
        "other.holds_double": 1,
        "seat1.other.last_opened": 1,
        "seat1.times_stuck": 2 / 3,
        "seat1.matched.lacks": 1,
    }
    assert {name: seen[name] for name in expected} == pytest.approx(expected)
    assert (hidden["seat1.opened.expected"], hidden["seat1.holds_joining_tile"]) == (3 / 2, 1)
