"""`Game` and `Rules`: seeds, copies and refusals."""

import copy
import dataclasses
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dominoes_rl import Game, IllegalActionError, Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.engine.observation import decode_observation
from dominoes_rl.engine.rebuild import observation_of
from tests.engine.helpers import (
    SEEDS,
    any_rules,
    deal_of,
    examples,
    finished_match,
    play,
    positions,
    shuffled_deal,
    state,
)

SMALL = Rules(max_pip=2, hand_size=2)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 7) | st.floats() | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["hands", "boneyard"]), inner)
    ),
)


def test_a_seed_gives_the_same_match_in_another_process():
    code = (
        "from dominoes_rl import Rules; from tests.engine.helpers import finished_match;"
        "print([finished_match(Rules(players=3), seed).results for seed in (7, 10**30)])"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "123", "PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert run.stdout.strip() == str([finished_match(Rules(players=3), s).results for s in (7, 10**30)])


def test_neighbouring_seeds_share_no_deals():
    deals = [str(result.deal) for seed in range(40) for result in finished_match(Rules(), seed).results]
    assert len(set(deals)) == len(deals)
    assert Game().boneyard != Game().boneyard


def test_a_seed_fixes_every_deal_however_the_match_is_played():
    rules = Rules(target=10_000)
    games = [Game(rules, 3), Game(rules, 3, shuffled_deal(rules, random.Random(0)))]
    for style, game in enumerate(games):
        list(positions(game, random.Random(style), hands=4))
    ours, theirs = ([result.deal for result in game.results] for game in games)
    assert ours[0] != theirs[0] and ours[1:] == theirs[1:]


def test_the_results_replay_the_match():
    game = finished_match(Rules(players=3, lead="winner", target=250), 1)
    again = Game(game.rules, 2, game.results[0].deal, later_deals=(r.deal for r in game.results[1:]))
    for result in game.results:
        for _, action in result.history[len(again.history) :]:
            again.play(action)
    assert state(again) == state(game)


@pytest.mark.parametrize(
    "clone", [Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_is_independent_and_has_the_same_future(clone):
    game = Game(Rules(target=500), 4)
    game.play(game.legal_actions[0])
    twin, before = clone(game), state(game)
    list(positions(twin, random.Random(0), hands=3))
    assert state(game) == before
    list(positions(game, random.Random(0), hands=3))
    assert state(game) == state(twin)


@examples(60)
@given(any_rules(), SEEDS)
def test_from_view_with_the_true_tiles_plays_on_as_the_game_does(rules, seed):
    rng = random.Random(seed)
    game = rng.choice([game.copy() for game in positions(Game(rules, seed), rng)])
    truth = {"hands": game.hands, "boneyard": game.boneyard}
    twin = Game.from_view(game.view(rng.randrange(rules.players)), truth)
    while not twin.results:
        assert state(twin)[:3] == state(game)[:3]
        action = rng.choice(game.legal_actions)
        game.play(action)
        twin.play(action)
    assert twin.results[0] == dataclasses.replace(game.results[-1], deal=None)
    assert (twin.scores, twin.winner) == (game.scores, game.winner)


def test_from_view_refuses_what_the_view_rules_out():
    game = Game(SMALL, 0, deal_of(SMALL, "2-2 1-0", "2-1 0-0"))
    view = game.view(0)
    with pytest.raises(InputError, match=r"seat 0 is known to hold \(1, 0\)"):
        Game.from_view(view, {"hands": [[(0, 0)], [(2, 1), (1, 0)]], "boneyard": game.boneyard})
    with pytest.raises(InputError, match="more than once"):
        Game.from_view(view, {"hands": [[(1, 0)], [(2, 2), (0, 0)]], "boneyard": game.boneyard})
    with pytest.raises(InputError, match="hand is over"):
        Game.from_view(finished_match(SMALL, 0).view(0), {})


@pytest.mark.parametrize(
    "change",
    [
        {"history": ((0, 8), (5, 1))},
        {"history": ((0, 8), (1, 99))},
        {"history": ((0, 8), (1, 8))},
        {"history": ((0, 9),)},
        {"hand": ((2, 2),)},
        {"hand": ((9, 9),)},
        {"hand_sizes": (1, 1)},
        {"seat": 3},
        {"to_move": -1},
        {"scores": (0, 10**6)},
    ],
    ids=str,
)
def test_a_view_that_contradicts_itself_never_reaches_a_kernel(change):
    view = Game(SMALL, 0, deal_of(SMALL, "2-2 1-0", "2-1 0-0")).view(0)
    with pytest.raises(InputError, match="this View's"):
        observation_of(dataclasses.replace(view, **change))


def test_an_observation_decodes_for_people():
    rules = Rules(hand_size=3, target=1234)
    game = play(Game(rules, 0, deal_of(rules, "6-6 5-4 4-3", "0-0 1-0 2-0", boneyard="6-5")), "draw 6-5")
    seen = decode_observation(observation_of(game.view(1)), rules)
    assert seen["hand"] == [(0, 0), (1, 0), (2, 0)] and seen["laid"] == [[(6, 5)], [(6, 6)]]
    assert (seen["ends"], seen["to_move"], seen["to_go"]) == ([6, 5], 1, [1234, 1234])
    assert seen["could_hold"][0] == [3, 3, 3, 3, 3, 3, 0]
    with pytest.raises(InputError, match="the rules of its environment"):
        decode_observation(observation_of(game.view(1)), Rules(players=3))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"players": 5}, "players must be a whole number from 2 to 4"),
        ({"players": "2"}, "players must be"),
        ({"target": 0}, "target must be"),
        ({"target": 10_001}, "from 1 to 10,000"),
        ({"target": float("nan")}, "target must be"),
        ({"target": True}, "target must be"),
        ({"draw": "no"}, "true or false"),
        ({"reserve": -1}, "reserve must be"),
        ({"lead": "winer"}, "did you mean 'winner'"),
        ({"blocked_scoring": None}, "choose from differences, total"),
        ({"teams": True}, "teams need players=4"),
        ({"max_pip": 10}, "from 2 to 9"),
        ({"max_pip": 3}, "set hand_size to 5 or less"),
        ({"max_pip": 2, "players": 4, "hand_size": 2}, "raise max_pip"),
        ({"hand_size": 1}, "hand_size must be"),
        ({"hand_size": 15}, "set hand_size to 14 or less"),
    ],
    ids=str,
)
def test_impossible_rules_are_refused_with_the_reason(options, reason):
    with pytest.raises(ValueError, match=reason):
        Rules(**options)


def test_rules_read_as_people_write_them():
    assert Rules(players=np.int8(3), target=1e2, lead=" Winner") == Rules(players=3, lead="winner")
    assert [Rules(players=n).tiles_each for n in (2, 3, 4)] == [7, 5, 5]
    assert (Rules(players=4, teams=True).tiles_each, Rules().num_actions) == (7, 51)


@pytest.mark.parametrize(
    ("hands", "boneyard", "reason"),
    [
        ([[(2, 2), (1, 0)], [(2, 1), (0, 1)]], [(1, 1), (2, 0)], r"\(1, 0\) more than once"),
        ([[(2, 2), (1, 0)], [(2, 1), (0, 0)]], [(1, 1)], r"lacks \(2, 0\)"),
        ([[(2, 2), (1, 0)], [(2, 1), (3, 0)]], [(1, 1), (2, 0)], "from 0 to 2"),
        ([[(2, 2)], [(2, 1), (0, 0), (1, 0)]], [(1, 1), (2, 0)], r"needs \[2, 2\]"),
        ([[(2, 2), (1, 0)], [(2, 1), 0]], [(1, 1), (2, 0)], "a pair of numbers"),
        (None, [], "lists of tiles"),
    ],
)
def test_impossible_deals_are_refused_with_the_reason(hands, boneyard, reason):
    deal = {"hands": hands, "boneyard": boneyard}
    for keywords in ({"deal": deal}, {"later_deals": [deal]}):
        with pytest.raises(InputError, match=reason):
            Game(SMALL, 0, **keywords)


@examples(150)
@given(JUNK, JUNK)
def test_junk_is_never_a_deal(hands, boneyard):
    with pytest.raises(InputError):
        Game(SMALL, 0, {"hands": hands, "boneyard": boneyard})


@pytest.mark.parametrize(
    "arguments", [({"players": 2},), (None, -1), (None, 1.5), (None, "7"), (None, 0, [])]
)
def test_other_bad_arguments(arguments):
    with pytest.raises(InputError):
        Game(*arguments)


@pytest.mark.parametrize(
    "action", [None, "7", 7.0, True, -1, 2**70, 7 + 256, [7], np.array([7, 7])], ids=repr
)
def test_nonsense_is_an_illegal_action(action):
    game = Game(SMALL, 0, deal_of(SMALL, "2-2 1-0", "2-1 0-0"))
    before = state(game)
    with pytest.raises(IllegalActionError, match=r"for seat 1; the legal actions are 7 \(2-1\)"):
        game.play(action)
    assert state(game) == before
    game.play(np.uint8(7))
    assert [type(action) for _, action in game.history] == [int, int]


def test_a_finished_match_takes_no_action_and_shows_its_last_hand():
    game = finished_match(Rules(), 0)
    with pytest.raises(IllegalActionError, match="the match is over"):
        game.play(game.rules.pass_action)
    assert game.view(0).history == game.results[-1].history and game.view(game.seat).legal_actions == ()
    for seat in (-1, 2, None):
        with pytest.raises(InputError, match="seat must be"):
            game.view(seat)
