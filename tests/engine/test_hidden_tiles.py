"""What a seat sees is true, and owes nothing to hidden tiles."""

import dataclasses
import pickle
import random

import pytest
from hypothesis import given

from dominoes_rl import Game, Rules, View
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.observation import upper_bounds
from dominoes_rl.engine.tiles import index_of, mask_of
from tests.engine.helpers import (
    SEEDS,
    any_rules,
    assert_could_hold_is_truthful,
    deal_of,
    examples,
    observed,
    play,
    positions,
)


def redealt(game, seat, rng):
    """A guess that keeps one seat's hand, and shuffles every tile that it can't see."""
    hidden = [tile for other, hand in enumerate(game.hands) if other != seat for tile in hand]
    hidden = rng.sample([*hidden, *game.boneyard], len(hidden) + len(game.boneyard))
    hands = [hand if s == seat else [hidden.pop() for _ in hand] for s, hand in enumerate(game.hands)]
    return {"hands": hands, "boneyard": hidden}


@examples(40)
@given(any_rules(), SEEDS)
def test_redealing_hidden_tiles_changes_no_view_or_observation(rules, seed):
    rng = random.Random(seed)
    for game in positions(Game(rules, seed), rng):
        seat = rng.randrange(rules.players)
        guess, twin = redealt(game, seat, rng), game.copy()
        table = state_of(twin).tables[0]
        table["hands"][: rules.players] = [mask_of(hand) for hand in guess["hands"]]
        table["stock"][: rules.num_tiles] = [
            index_of(*tile) for tile in [(0, 0)] * rules.num_tiles + guess["boneyard"]
        ][-rules.num_tiles :]
        table["seed"], table["rng"] = rng.getrandbits(63), rng.getrandbits(63)
        assert pickle.dumps(twin.view(seat)) == pickle.dumps(game.view(seat))
        for theirs, ours in zip(
            *(observed(state_of(g).tables, rules, seat) for g in (twin, game)), strict=True
        ):
            assert (theirs == ours).all()
        assert Game.from_view(game.view(seat), guess).view(seat) == game.view(seat)


def test_two_deals_that_differ_only_in_secret_look_the_same():
    rules = Rules(hand_size=3)
    games = [
        play(Game(rules, seed, deal_of(rules, "6-6 5-4 4-3", theirs, boneyard=boneyard)), "draw draw 6-5")
        for seed, theirs, boneyard in [(1, "0-0 1-0 2-0", "3-0 6-5"), (2, "1-1 2-1 2-2", "5-5 6-5")]
    ]
    assert games[0].view(0) == games[1].view(0)
    assert games[0].view(1) != games[1].view(1)


@examples(60)
@given(any_rules(), SEEDS)
def test_could_hold_never_rules_out_the_real_hand(rules, seed):
    for game in positions(Game(rules, seed), random.Random(seed)):
        assert_could_hold_is_truthful(game)


@examples(40)
@given(any_rules(), SEEDS)
def test_a_guess_that_ignores_the_draws_still_plays_within_bounds(rules, seed):
    rng, most = random.Random(seed), upper_bounds(rules)
    game = rng.choice([game.copy() for game in positions(Game(rules, seed), rng, hands=1)])
    guessed = Game.from_view(game.view(0), redealt(game, 0, rng), seed)
    for game in positions(guessed, rng, hands=1):
        vector = observed(state_of(game).tables, rules, 0)[0]
        assert (vector >= 0).all() and (vector <= most).all()


def test_a_view_is_made_of_plain_immutable_values():
    def plain(value):
        if type(value) in (View, Rules):
            return all(plain(getattr(value, field.name)) for field in dataclasses.fields(value))
        return all(map(plain, value)) if type(value) is tuple else type(value) in (int, bool, str, type(None))

    for game in positions(Game(Rules(players=3, lead="winner", target=500), 5), random.Random(5)):
        view = game.view(1)
        assert plain(view) and not hasattr(view, "__dict__")
        assert pickle.loads(pickle.dumps(view)) == view and hash(view) == hash(game.view(1))
        assert bool(view.legal_actions) == (game.seat == 1)
        assert view == View(*(getattr(view, field.name) for field in dataclasses.fields(View)))
        with pytest.raises(dataclasses.FrozenInstanceError):
            view.seat = 0
