"""The written sum of a hand says what the engine scored."""

import random
import re

import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.engine import HandResult
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.scoring import terms_of
from dominoes_rl.render.words import MINUS, sum_in_words

# Seat 0 opens with the top double, and nobody holds another tile of that suit, so Block ends at once.
DOTS_4_10_15 = [[(6, 6), (0, 0), (2, 2)], [(1, 0), (3, 1), (4, 1)], [(2, 0), (5, 1), (4, 3)]]
DOTS_32_21_12_21 = [
    [(9, 9), (8, 8), (8, 7), (1, 0)],
    [(6, 6), (4, 3), (2, 0), (0, 0)],
    [(1, 1), (2, 1), (3, 0), (2, 2)],
    [(4, 2), (3, 3), (3, 1), (3, 2)],
]
EVERY_SCORING = [
    Rules(players=players, teams=teams, draw=draw, blocked_scoring=scoring)
    for players, teams in [(2, False), (3, False), (4, False), (4, True)]
    for draw in (True, False)
    for scoring in ("differences", "total")
] + [
    Rules(players=players, teams=teams, draw=False, capicua=25, **house)
    for players, teams in [(2, False), (3, False), (4, True)]
    for house in ({"blocked_scoring": "opponents"}, {"count": "all"})
]


def dealt(hands, **options):
    rules = Rules(players=len(hands), hand_size=len(hands[0]), draw=False, **options)
    tiles = [(high, low) for high in range(rules.max_pip + 1) for low in range(high + 1)]
    boneyard = [tile for tile in tiles if not any(tile in hand for hand in hands)]
    return Game(rules, 0, {"hands": hands, "boneyard": boneyard})


def play_out(game, choose=min) -> tuple[HandResult, str, str]:
    """The first hand's result, the sentence and the sum, with an ASCII minus."""
    while not game.results:
        game.play(choose(game.legal_actions))
    sentence, written = sum_in_words(game.results[0], terms_of(state_of(game).ended), game.rules)
    return game.results[0], sentence, written.replace(MINUS, "-")


@pytest.mark.parametrize(
    ("scoring", "points", "sentence", "written"),
    [
        (
            "differences",
            17,
            "The fewest dots score the difference to each other hand.",
            "(10 - 4) + (15 - 4)",
        ),
        ("total", 21, "The fewest dots score all other hands, less their own.", "10 + 15 - 4"),
    ],
)
def test_a_block_of_three(scoring, points, sentence, written):
    result, *words = play_out(dealt(DOTS_4_10_15, blocked_scoring=scoring))
    assert (result.blocked, result.winner, result.points) == (True, 0, points)
    assert words == [sentence, written]


@pytest.mark.parametrize("scoring", ["differences", "total"])
def test_a_team_block_goes_to_the_lighter_team_not_the_lightest_hand(scoring):
    result, *words = play_out(dealt(DOTS_32_21_12_21, max_pip=9, teams=True, blocked_scoring=scoring))
    assert (result.blocked, result.winner % 2, result.points) == (True, 1, 2)
    assert words == ["The team with fewer dots scores the difference.", "(32 + 12) - (21 + 21)"]


@pytest.mark.parametrize(
    ("others", "teams", "points", "whose", "written"),
    [
        ([[(5, 4), (2, 1)]], False, 12, "other hand", "3 + 9"),
        ([[(5, 4), (6, 1)]], False, 9, "other hand", ""),
        ([[(5, 4), (2, 1)], [(3, 3), (1, 0)]], False, 19, "other hands", "12 + 7"),
        ([[(5, 4), (2, 1)], [(5, 5), (4, 4)], [(3, 3), (1, 0)]], True, 19, "opposing hands", "12 + 7"),
    ],
)
def test_going_out(others, teams, points, whose, written):
    result, *words = play_out(dealt([[(6, 6), (6, 0)], *others], teams=teams))
    assert (result.blocked, result.winner, result.points) == (False, 0, points)
    assert words == [f"That scores the dots in the {whose}.", written]


@pytest.mark.parametrize(
    ("house", "sentence", "written"),
    [
        ({"blocked_scoring": "opponents"}, "The fewest dots score the other hands in full.", "10 + 15"),
        ({"count": "all"}, "The fewest dots score every hand, the winner's too.", "4 + 10 + 15"),
    ],
)
def test_a_block_with_nothing_taken_off(house, sentence, written):
    assert play_out(dealt(DOTS_4_10_15, **house))[1:] == (sentence, written)


def test_a_capicua_is_a_term_of_its_own():
    hands = [[(6, 6), (6, 3), (4, 3)], [(6, 4), (1, 0), (1, 1)]]
    _, *words = play_out(dealt(hands, capicua=25))
    assert words == ["That scores the dots in the other hand. The capicúa adds 25.", "1 + 2 + 25"]


def test_a_tied_block_has_no_sum():
    result, *words = play_out(dealt([[(6, 6), (2, 2)], [(3, 0), (1, 0)]]))
    assert result.winner is None
    assert words == ["The fewest dots are shared, so nobody scores.", ""]


@pytest.mark.parametrize("rules", EVERY_SCORING, ids=str)
def test_the_written_sum_comes_to_the_points(rules):
    rng, endings = random.Random(0), set()
    for seed in range(100):
        result, _, written = play_out(Game(rules, seed), rng.choice)
        if written:
            assert re.fullmatch(r"[\d ()+-]+", written)
            assert eval(written) == result.points
            endings.add(result.blocked)
        elif result.winner is None:
            assert result.points == 0
        elif result.blocked:  # one hand is scored whole, which needs no sum
            assert sum(map(sum, result.hands[1 - result.winner])) == result.points
            endings.add(True)
        else:  # one tile is left, which needs no sum
            assert [sum(tile) for hand in result.hands for tile in hand] == [result.points]
    assert endings == {True, False}
