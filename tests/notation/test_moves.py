import random

import pytest
from hypothesis import given

from dominoes_rl import Game, Rules, View
from tests.engine.helpers import SEEDS, any_rules, examples, positions

VIEW = View.from_line(Rules(hand_size=3), 0, ["6-3", "6-1", "5-4"], ["6-2", "2-3"], hand_sizes=[3, 1])


@examples(20)
@given(any_rules(), SEEDS)
def test_parsing_undoes_describing(rules, seed):
    for game in positions(Game(rules, seed), random.Random(seed)):
        view = game.view(game.seat)
        assert (
            tuple(view.parse_move(rules.describe(each)) for each in view.legal_actions) == view.legal_actions
        )


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("6-3", "6-3"),
        ("3|6", "3-6"),
        ((3, 6), "3-6"),
        ("36 LEFT", "6-3"),
        ("6-3 on the 3.", "3-6"),
        ("1 6", "6-1"),
    ],
)
def test_what_a_move_means(written, meant):
    assert VIEW.rules.describe(VIEW.parse_move(written)) == meant


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("Draw", "seat 0 may not draw; its legal moves are 3-6, 6-1, 6-3"),
        ("6-6", "seat 0 doesn't hold 6-6"),
        ("4-5", "5-4 fits neither end: they show 6 and 3"),
        ("6-1 right", "6-1 doesn't fit the 3"),
        ("6-3 up", "name an end: 6 .left. or 3 .right."),
        (None, "None isn't a move"),
        ((6, True), "each number of a tile must be"),
    ],
)
def test_why_a_move_is_refused(written, message):
    with pytest.raises(ValueError, match=message):
        VIEW.parse_move(written)
