import dataclasses
import random

import numpy as np
import pytest
from hypothesis import given

from dominoes_rl import Game, Rules, View
from dominoes_rl.agents import Beliefs, load_agent
from dominoes_rl.agents.names import BUILT_IN
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.render.line import line_of
from tests.engine.helpers import SEEDS, any_rules, examples, positions

POSITION = {
    "rules": Rules(),
    "seat": 1,
    "hand": ["6-3", "3-1", "1-0", "4-2", "5-5"],
    "line": ["2-6", "6-6", "6-4", "4-1"],
    "hand_sizes": [8, 5],
}


@examples(40)
@given(any_rules(), SEEDS)
def test_any_games_line_gives_the_same_position(rules, seed):
    rng = random.Random(seed)
    for game in positions(Game(rules, seed), rng):
        view = game.view(game.seat)
        line = [tile[:2] for tile in line_of(view.history, rules)]
        line = [rng.sample(tile, 2) for tile in line] if len(line) > 1 else line
        built = View.from_line(rules, view.seat, view.hand, line, view.hand_sizes, view.scores)
        for field in ("hand", "hand_sizes", "boneyard_size", "scores", "ends", "to_move"):
            assert getattr(built, field) == getattr(view, field)
        # The line doesn't show whether a seat has used up its draws.
        assert built.legal_actions == view.legal_actions or view.legal_actions == (rules.pass_action,)
        checked_view(dataclasses.replace(built))


def test_nothing_is_known_about_the_unseen_tiles():
    chances = Beliefs(View.from_line(**POSITION)).probabilities()
    assert len(chances) == 19
    assert np.allclose(list(chances.values()), (8 / 19, 0, 11 / 19))


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_plays_from_it(name):
    view = View.from_line(**POSITION)
    assert load_agent(name).act(view, np.random.default_rng(0)) in view.legal_actions


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"line": ["2-6", "6-6", "4-1", "6-4"]}, "line: 4-1 doesn't join on to 6-6"),
        ({"line": ["6-6", "6-2", "6-4", "4-1"]}, "line: 6-4 doesn't join on to 6-2"),
        ({"line": ["6-6", "6-3"]}, "6-3 is both in hand and on the line"),
        ({"line": ["6-4", "4-6"]}, "line has 6-4 twice"),
        ({"hand_sizes": [5, 8]}, "hand has 5 tiles, but hand_sizes gives seat 1 8"),
        ({"hand_sizes": [0, 5]}, "each of hand_sizes must be a whole number from 1"),
        ({"hand_sizes": [20, 5]}, "more than the set's 28 tiles"),
        ({"hand_sizes": [2, 5]}, "add up to 11 tiles, which 2 hands of 7 can't come to"),
        ({"rules": Rules(draw=False)}, "add up to 17 tiles, which 2 hands of 7 can't come to in Block"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        View.from_line(**POSITION | changes)
