"""Hands worked out on paper."""

import pytest

from dominoes_rl import Game, Rules
from tests.engine.helpers import deal_of, play, tiles


def game_of(*hands, boneyard="", **options):
    rules = Rules(players=len(hands), hand_size=len(tiles(hands[0])), **options)
    return Game(rules, 0, deal_of(rules, *hands, boneyard=boneyard))


def outcome(game):
    return game.results[0].winner, game.results[0].points, game.results[0].blocked


def test_the_ends_follow_the_line():
    game = game_of("5-5 2-6 0-0", "5-2 1-1 3-3")
    assert game.view(1).ends == (5, 5)
    assert play(game, "5-2").view(0).ends == (5, 2)
    assert play(game, "2-6").view(1).ends == (5, 6)


def test_a_seat_draws_until_a_tile_fits_and_keeps_the_others():
    rules = Rules(hand_size=4, lead="winner", target=500)
    first = deal_of(rules, "6-6 6-5 5-4 4-3", "6-1 1-2 2-3 0-0")
    second = deal_of(rules, "3-5 0-1 2-4 6-6", "5-5 1-1 2-2 0-0", boneyard="1-2 4-4 3-6")
    game = play(Game(rules, 0, first, later_deals=[second]), "6-1 6-5 1-2 5-4 2-3 4-3")
    play(game, "5-3 5-5")
    assert sorted(game.view(0).ends) == [3, 5] and set(game.view(0).hand) == set(tiles("0-1 2-4 6-6"))
    for _ in range(3):
        assert (game.seat, game.legal_actions) == (0, (rules.draw_action,))
        play(game, "draw")
    assert game.legal_actions == (rules.action(3, 6),)
    assert set(play(game, "3-6").hands[0]) == set(tiles("0-1 2-4 6-6 1-2 4-4"))


def test_a_longer_hand():
    mine, theirs = "6-6 6-3 3-1 1-0 4-2 5-5 0-2", "6-4 5-1 0-0 1-1 2-2 5-0 5-2"
    game = game_of(mine, theirs, boneyard="2-1 6-1 6-2 4-5")
    assert game.history == ((0, 48),)
    for seat, moves, ends in [
        (1, "6-4", (6, 4)),
        (0, "6-3", (3, 4)),
        (1, "draw draw draw draw 4-5", (3, 5)),
        (0, "5-5", (3, 5)),
        (1, "5-1", (3, 1)),
        (0, "3-1", (1, 1)),
    ]:
        assert game.seat == seat
        assert play(game, moves).view(0).ends == ends
    assert game.view(0).hand_sizes == (3, 8)


def test_a_tile_that_fits_both_ends_is_two_actions_and_equal_ends_give_one():
    game = game_of("6-6 6-3 0-0", "6-4 4-3 1-1")
    assert game.legal_actions == (game.rules.action(6, 4),)
    play(game, "6-4 6-3")
    assert game.legal_actions == (game.rules.action(3, 4), game.rules.action(4, 3))


@pytest.mark.parametrize(
    ("hands", "opener", "ends"),
    [
        (("6-5 6-4", "0-0 1-0"), 1, (0, 0)),
        (("1-1 6-4", "2-2 1-0"), 1, (2, 2)),
        (("5-4 1-0", "6-3 2-0"), 1, (6, 3)),
        (("5-4 1-0", "6-2 2-0"), 0, (5, 4)),
    ],
)
def test_the_opening(hands, opener, ends):
    game = game_of(*hands)
    assert (game.history[0][0], game.seat, game.view(0).ends) == (opener, 1 - opener, ends)


@pytest.mark.parametrize(("scoring", "points"), [("differences", 17), ("total", 21)])
def test_a_block_with_4_10_and_15_dots(scoring, points):
    game = game_of("6-6 1-0 2-1", "2-0 3-0 4-1", "3-1 3-2 4-2", draw=False, blocked_scoring=scoring)
    assert outcome(play(game, "pass pass pass")) == (0, points, True)


def test_nobody_wins_a_level_block_and_the_next_opening_is_forced():
    game = play(game_of("6-6 4-1 3-0", "1-0 2-0 3-2", draw=False, lead="winner"), "pass pass")
    assert outcome(game) == (None, 0, True)
    assert game.scores == (0, 0) and game.view(0).opening_forced


def test_going_out_against_the_blank_wins_no_points_and_still_leads():
    game = play(game_of("6-6 6-1", "6-2 0-0", lead="winner"), "6-2 6-1")
    assert outcome(game) == (0, 0, False)
    assert (game.seat, game.history, game.view(0).ends, game.view(0).opening_forced) == (0, (), (), False)
    assert len(game.legal_actions) == 2


def test_the_reserve_is_never_drawn():
    game = play(game_of("6-6 1-0", "2-0 3-0", boneyard="4-0 6-1", reserve=23), "draw pass pass")
    assert outcome(game) == (0, 8, True)


def test_a_team_scores_only_the_opposing_hands_and_shares_the_match():
    game = game_of("5-4 5-3", "1-0 2-0", "4-4 3-3", "6-6 6-1", teams=True, draw=False, target=20)
    assert outcome(play(game, "pass pass pass 6-1")) == (3, 31, False)
    assert (game.scores, game.winner, game.legal_actions) == ((0, 31, 0, 31), 1, ())


@pytest.mark.parametrize(("partner", "winner", "points"), [("1-0 2-0", 2, 18), ("1-0 3-0", 0, 17)])
def test_a_blocked_team_wins_through_its_lighter_hand(partner, winner, points):
    game = game_of("6-6 2-2", "5-4 5-3", partner, "4-0 3-1", teams=True, draw=False)
    assert outcome(play(game, "pass " * 4)) == (winner, points, True)
