"""Each remedy, and what stays true however sloppy the table is."""

import pickle
import random
from collections import Counter

import pytest
from hypothesis import given

from dominoes_rl import Game, Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.observation import decode_observation, upper_bounds
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.engine.table_errors import TableErrors
from tests.engine.helpers import (
    SEEDS,
    any_rules,
    assert_could_hold_is_truthful,
    deal_of,
    examples,
    observed,
    play,
    sloppy,
    state,
    tiles,
)
from tests.engine.reference import all_tiles, tile_of

RULES = Rules(hand_size=4)


@pytest.fixture
def game():
    """The 6-6 is down, and seat 1 is to move."""
    return Game(RULES, 0, deal_of(RULES, "6-6 6-3 3-1 1-0", "6-4 5-1 2-2 2-0", boneyard="5-5 4-4 4-3"))


def test_an_exposed_tile_shows_to_all_once_called_and_stays_in_the_hand(game):
    error = game.expose(1, (4, 6))
    assert game.view(0).exposed == ((), ())
    assert game.call(error) and not game.call(error)
    assert game.view(0).exposed == game.view(1).exposed == ((), ((6, 4),))
    assert decode_observation(observation_of(game.view(0)), RULES)["exposed"] == [[], [(6, 4)]]
    assert (6, 4) in game.hands[1] and len(game.history) == 1
    assert play(game, "6-4").view(0).exposed == ((), ())


def test_a_guess_must_keep_an_exposed_tile_in_its_hand(game):
    game.call(game.expose(1, (2, 0)))
    guess = {"hands": [game.hands[0], tiles("6-4 5-1 2-2 5-5")], "boneyard": [(2, 0), *game.boneyard[1:]]}
    with pytest.raises(InputError, match="seat 1 is known to hold"):
        Game.from_view(game.view(0), guess)


def test_an_overdraw_goes_back_unseen_and_the_boneyard_is_reshuffled(game):
    hands, boneyard = game.hands, game.boneyard
    error = game.overdraw(1, 2)
    assert set(game.hands[1]) == {*hands[1], (5, 5), (4, 4)} and game.view(0).hand_sizes == (3, 6)
    assert game.call(error)
    assert game.hands == hands and game.view(0).exposed == ((), ()) and len(game.history) == 1
    assert sorted(game.boneyard) == sorted(boneyard)
    assert [tile for tile in game.boneyard if tile in boneyard[2:]] != list(boneyard[2:])


def test_when_the_surplus_was_played_another_tile_goes_back(game):
    error = game.overdraw(0, 3)
    play(game, "6-4 4-4")
    assert game.call(error)
    assert len(game.hands[0]) == 2 and {(5, 5), (4, 3)} < set(game.boneyard)


def test_an_underdraw_is_made_up_from_the_boneyard(game):
    error = game.underdraw(1, 2)
    assert set(game.hands[1]) == set(tiles("6-4 5-1")) and game.view(0).boneyard_size == 22
    play(game, "6-4")
    assert game.call(error)
    assert set(game.hands[1]) == set(tiles("5-1 5-5 4-4")) and game.view(0).boneyard_size == 20


def test_a_misplay_called_in_time_is_taken_back_and_exposed(game):
    before = game.view(1)
    error = game.play_out_of_turn(0, RULES.action(6, 3))
    assert (game.seat, game.view(1).ends) == (1, (6, 3))
    assert game.call(error)
    after = game.view(1)
    assert after.exposed == (((6, 3),), ()) and (6, 3) in game.hands[0]
    assert (after.ends, after.history, after.hand_sizes) == (before.ends, before.history, before.hand_sizes)


def test_a_misplay_called_late_stands(game):
    error = game.play_out_of_turn(0, RULES.action(6, 3))
    before = state(play(game, "6-4"))
    assert not game.call(error)
    assert state(game) == before and game.view(0).ends == (4, 3)


@pytest.mark.parametrize("target", [5, 100])
def test_going_out_out_of_turn_is_undone_by_a_prompt_call(target):
    rules = Rules(hand_size=2, target=target)
    game = Game(rules, 0, deal_of(rules, "6-6 6-3", "6-4 5-1"))
    error = game.play_out_of_turn(0, rules.action(6, 3))
    assert game.scores == (16, 0) and game.winner == (0 if target == 5 else None)
    assert pickle.loads(pickle.dumps(game)).uncalled == (error,)
    assert game.call(error)
    assert (game.scores, game.results, game.winner, game.seat) == ((0, 0), (), None, 1)
    assert play(game, "6-4 6-3").scores == (6, 0)


def test_a_late_misplay_stands_with_its_score():
    rules = Rules(hand_size=2)
    game = Game(rules, 0, deal_of(rules, "6-6 6-3", "6-4 5-1"))
    error = game.play_out_of_turn(0, rules.action(6, 3))
    game.play(game.legal_actions[0])
    assert not game.call(error)
    assert game.scores == (16, 0) and game.results[0].incidents == (error,)


@pytest.mark.parametrize(
    ("commit", "reason"),
    [
        (lambda game: game.expose(0, (6, 4)), "doesn't hold"),
        (lambda game: game.expose(2, (6, 4)), "seat must be"),
        (lambda game: game.overdraw(0, 21), "from 1 to 20"),
        (lambda game: game.underdraw(0, 3), "from 1 to 2"),
        (lambda game: game.play_out_of_turn(1, RULES.action(6, 4)), "another seat must be to move"),
        (lambda game: game.play_out_of_turn(0, RULES.action(3, 1)), "must fit"),
        (lambda game: game.play_out_of_turn(0, RULES.draw_action), "from 0 to 48"),
        (lambda game: game.call("overdraw"), "what committing an error returned"),
    ],
)
def test_an_impossible_error_is_refused(game, commit, reason):
    before = state(game)
    with pytest.raises(InputError, match=reason):
        commit(game)
    assert state(game) == before


@examples(120)
@given(any_rules(), SEEDS)
def test_every_tile_is_in_one_place_and_every_view_is_true(rules, seed):
    rng, most = random.Random(seed), upper_bounds(rules)
    for game in sloppy(Game(rules, seed), rng):
        line = [tile_of(*rules.placement(action)) for _, action in game.history if action < rules.draw_action]
        places = Counter([*line, *game.boneyard, *(tile for hand in game.hands for tile in hand)])
        assert places == Counter(all_tiles(rules))
        view = game.view(rng.randrange(rules.players))
        assert (view.hand_sizes, view.boneyard_size) == (tuple(map(len, game.hands)), len(game.boneyard))
        assert all(set(shown) <= set(hand) for shown, hand in zip(view.exposed, game.hands, strict=True))
        assert game.winner is not None or all(game.hands)
        assert_could_hold_is_truthful(game)
        vector = observed(state_of(game).tables, rules, view.seat)[0]
        assert (observation_of(view) == vector).all() and (vector >= 0).all() and (vector <= most).all()


@examples(100)
@given(any_rules(), SEEDS)
def test_the_incidents_replay_a_sloppy_match_without_its_seed(rules, seed):
    *_, game = sloppy(Game(rules, seed), random.Random(seed))
    again = Game(rules, seed + 1, game.results[0].deal, later_deals=[r.deal for r in game.results[1:]])
    for played, result in enumerate(game.results):
        for incident in (*result.incidents, None):
            while len(again.results) == played and (not incident or len(again.history) < incident.turn):
                again.play(result.history[len(again.history)][1])
            if incident:
                TableErrors(state_of(again)).repeat(incident)
    assert again.results == game.results
