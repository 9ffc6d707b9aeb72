import dataclasses
import random

import numpy as np
import pytest
from hypothesis import given

from dominoes_rl import Game, Rules, View
from dominoes_rl.agents import Beliefs, load_agent
from dominoes_rl.agents.names import BUILT_IN
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.rebuild import checked_view
from tests.engine.helpers import SEEDS, any_rules, examples, positions

HAND = ["6-3", "3-1", "1-0", "4-2", "5-5", "0-2"]
OPENING = [(0, "6-6"), (1, "6-4")]
BLOCK, TEAMS = Rules(draw=False), Rules(players=4, teams=True)


def written(view):
    """The arguments of `from_moves`, as a program that followed the game would have them."""
    moves = [(seat, view.rules.describe(action)) for seat, action in view.history]
    return {"rules": view.rules, "seat": view.seat, "hand": view.hand, "moves": moves, "scores": view.scores}


@examples(60)
@given(any_rules(), SEEDS)
def test_any_games_moves_give_its_own_view(rules, seed):
    rng, game = random.Random(seed), Game(rules, seed)
    for _ in positions(game, rng, hands=3):
        view = game.view(rng.randrange(rules.players) if game.history else game.seat)
        assert View.from_moves(**written(view), opening_forced=view.opening_forced) == view
    ended = state_of(game).final_view(0)
    assert View.from_moves(**written(ended), opening_forced=ended.opening_forced) == ended


@pytest.mark.parametrize("name", BUILT_IN)
@examples(8)
@given(any_rules(), SEEDS)
def test_every_built_in_answers_as_it_does_from_the_games_view(name, rules, seed):
    if name in ("expert", "master"):
        rules = dataclasses.replace(rules, max_pip=6, hand_size=min(rules.tiles_each, 7), reserve=0)
    agent, rng = (
        load_agent(f"{name}(samples=8)" if name in ("search", "master") else name),
        random.Random(seed),
    )
    views = [game.view(game.seat) for game in positions(Game(rules, seed), rng)]
    decisions = [view for view in views if len(view.legal_actions) > 1]
    for view in rng.sample(decisions, min(len(decisions), 4)):
        built = View.from_moves(**written(view), opening_forced=view.opening_forced)
        assert agent.act(built, np.random.default_rng(1)) == agent.act(view, np.random.default_rng(1))


@examples(30)
@given(any_rules(), SEEDS)
def test_the_opening_is_worked_out_unless_a_hand_scored_nothing(rules, seed):
    for game in positions(Game(rules, seed), random.Random(seed), hands=3):
        if len(game.history) < 3 and all(result.points for result in game.results):
            assert View.from_moves(**written(game.view(game.seat))) == game.view(game.seat)


@examples(150)
@given(any_rules(), SEEDS)
def test_a_changed_position_is_refused_or_else_some_game_leads_to_it(rules, seed):
    rng = random.Random(seed)
    view = rng.choice([game.view(game.seat) for game in positions(Game(rules, seed), rng, hands=1)])
    position, anything = written(view), rules.describe(rng.randrange(rules.num_actions))
    if rng.random() < 0.6:
        position["hand"] = [anything, *rng.sample(view.hand, len(view.hand) - 1)]
    else:
        position["moves"][-1] = view.history[-1][0], anything
    try:
        built = View.from_moves(**position, opening_forced=True)
    except ValueError:
        return
    checked_view(dataclasses.replace(built))
    if built.to_move is not None:
        # Beliefs find a deal by a method of their own. From another seat, they check this seat's moves too.
        guess = Beliefs(built).sample(np.random.default_rng(0))
        other = Game.from_view(built, guess).view((built.seat + 1) % rules.players)
        chances = Beliefs(other).probabilities() if rules.num_tiles <= 15 else None
        assert chances is None or all(chances[tile][built.seat] > 0 for tile in built.hand)


def test_tiles_may_be_written_in_any_way_that_play_takes():
    hand = ["3|6", (1, 3), "10", [4, 2], " [5 5] ", np.array([0, 2])]
    assert View.from_moves(Rules(), 0, hand, [[0, (6, 6)], (1, "４–６")]) == View.from_moves(  # noqa: RUF001
        Rules(), seat=0, hand=HAND, scores=(0, 0), moves=OPENING
    )


@pytest.mark.parametrize(
    ("move", "end"), [("6-4", 4), ("4-6", 6), ((4, 6), 6), ("4-6 on the 6", 4), ("6-4 right", 6), ("46 L", 4)]
)
def test_a_tile_that_fits_both_ends_matches_its_first_number_unless_an_end_is_named(move, end):
    moves = [(0, "6-6"), (1, "6-1"), (0, "1-4"), (1, move)]
    assert View.from_moves(Rules(), 0, HAND[:5], moves).ends == (end, end)


def test_left_and_right_are_the_callers_own():
    moves = [(0, "6-6"), (1, "6-1 left"), (0, "1-4 left"), (1, "6-4 left")]
    assert View.from_moves(Rules(), 0, HAND[:5], moves).ends == (6, 6)


def test_teams_may_give_one_score_each():
    assert View.from_moves(TEAMS, 0, HAND, OPENING, [30, 12]).scores == (30, 12, 30, 12)


STUCK = [(0, "6-6"), (1, "pass"), (0, "6-2")]
SIXES = ["6-0", "6-1", "6-2", "6-3", "6-4", "6-5"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"moves": [*OPENING, (0, "4-6")]}, "move 3: 6-4 is already on the line"),
        ({"moves": [*OPENING, (0, "6-3")]}, "move 3: 6-3 is also in hand"),
        ({"moves": [*OPENING, (0, "5-2")]}, "move 3: 5-2 fits neither end: they show 6 and 4"),
        ({"moves": [*OPENING, (0, "6-1 right")]}, "move 3: 6-1 doesn't fit the 4"),
        ({"moves": [*OPENING, (1, "6-1")]}, "move 3: it is seat 0's turn, not seat 1's"),
        ({"moves": [(0, "6-6"), (1, "pass")]}, "move 2: seat 1 passed with 14 tiles left to draw"),
        ({"moves": [(0, "6-6"), (1, "draw")], "rules": BLOCK}, "move 2: seat 1 drew, but nobody draws"),
        ({"moves": [(0, "6-6"), (1, "draw")], "rules": TEAMS}, "move 2: seat 1 drew, but no tile was left"),
        (
            {"moves": [*STUCK, (1, "6-1")], "rules": BLOCK},
            "move 4: seat 1 can't hold 6-1, since it was stuck",
        ),
        ({"moves": [*OPENING, (0, "pass")], "rules": BLOCK}, "move 3: seat 0 passed at ends 6 and 4, but it"),
        (
            {"moves": [*STUCK[:2], (0, "pass"), (1, "pass")], "rules": BLOCK},
            "move 4: the hand was already over",
        ),
        ({"moves": [(0, "4-4")]}, "move 1: the rules wouldn't open with 4-4, since seat 0 holds 5-5"),
        ({"moves": [(0, "5-5")], "hand": SIXES, "rules": TEAMS}, "move 1: .* since some seat was dealt"),
        ({"moves": [(0, "4-4"), (1, "4-6"), (0, "6-6")]}, "move 3: seat 0 can't hold 6-6, which would have"),
        (
            {"moves": [(0, "6-6"), *((seat, "pass") for seat in (1, 2, 3))], "rules": TEAMS},
            "move 4: seat 3 pas",
        ),
        (
            {"moves": [(0, "6-6"), (1, "draw"), (1, "draw")], "rules": Rules(draw_limit=1)},
            "move 3: seat 1 drew more tiles than the draw limit allows",
        ),
        ({"moves": [(0, "draw")]}, "move 1: a hand opens with a tile"),
        ({"moves": [(0, "6-6 6-4")]}, "move 1: 6-6 opens the hand, so there is no end"),
        ({"moves": [(0, "7-7")]}, "move 1: a double-6 set has no 7-7"),
        ({"moves": [(0, 48)]}, "move 1: 48 isn't a move"),
        ({"moves": [(2, "6-6")]}, "move 1: the seat must be a whole number from 0 to 1"),
        ({"moves": ["66"]}, "move 1: write a seat and its move"),
        ({"moves": []}, "moves is empty, but the rules lay the opening tile"),
        ({"moves": "6-6 6-4"}, "moves must be a list"),
        ({"moves": iter(int, 1)}, "moves has more than 400 entries"),
        ({"hand": HAND[1:]}, "hand has 5 tiles, but a deal of 7 and these moves leave seat 0 with 6"),
        ({"hand": [*HAND[1:], "2-4"]}, "hand has 4-2 twice"),
        ({"hand": ["6-3 3-1"]}, "hand: '6-3 3-1' has more than a tile"),
        ({"hand": [6, 3]}, "hand: 6 isn't a tile"),
        ({"seat": 2}, "seat must be a whole number from 0 to 1"),
        ({"scores": [0]}, "scores needs a number for each of the 2 seats"),
        ({"scores": [0, 120]}, "a score of 120 has already won a match to 100"),
        ({"scores": [1, 2, 3, 4], "rules": TEAMS}, "seats 0 and 2 share a score"),
        ({"rules": "standard"}, "rules must be a Rules object"),
        ({"opening_forced": "no"}, "opening_forced must be true or false"),
    ],
)
def test_a_mistake_is_named_with_its_move_and_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        View.from_moves(**{"rules": Rules(), "seat": 0, "hand": HAND, "moves": OPENING} | changes)
