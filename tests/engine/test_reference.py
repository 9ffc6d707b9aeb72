"""The engine against the plain reference, under any rules and deals."""

import itertools
import random

import pytest
from hypothesis import example, given

from dominoes_rl import Game, IllegalActionError, Rules
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.observation import observation_slices, upper_bounds
from dominoes_rl.engine.rebuild import observation_of
from tests.engine import reference
from tests.engine.helpers import SEEDS, any_rules, examples, observed, shuffled_deal

HANDS = 3


def side_by_side(rules, seed):
    """Yield the game, the reference hand and the engine's table, at each position and each hand's end."""
    rng = random.Random(seed)
    deals = [shuffled_deal(rules, rng) for _ in range(HANDS)]
    game = Game(rules, seed, deals[0], later_deals=deals[1:])
    scores, leader = [0] * rules.players, None
    for deal in deals:
        hand = reference.Hand(rules, deal, scores, leader)
        while not hand.over:
            yield game, hand, state_of(game).tables
            action = rng.choice(hand.legal_actions())
            hand.play(action)
            game.play(action)
        yield game, hand, state_of(game).ended
        assert game.results[-1].deal == deal
        scores, leader = hand.scores, hand.next_leader()
        if max(scores) >= rules.target:
            return


def in_order(hands):
    return tuple(tuple(sorted(hand)) for hand in hands)


@examples(400)
@given(any_rules(), SEEDS)
def test_the_engine_plays_as_the_reference_does(rules, seed):
    for game, hand, _ in side_by_side(rules, seed):
        assert game.scores == tuple(hand.scores)
        if hand.over:
            result = game.results[-1]
            assert (result.winner, result.points, result.blocked) == (hand.winner, hand.points, hand.blocked)
            assert (result.history, result.hands) == (tuple(hand.history), in_order(hand.hands))
            reached = [seat for seat, score in enumerate(hand.scores) if score >= rules.target]
            assert game.winner == min(reached, default=None)
            continue
        assert (game.seat, game.hands, game.boneyard) == (hand.seat, in_order(hand.hands), (*hand.boneyard,))
        view = game.view(game.seat)
        assert view.legal_actions == game.legal_actions == tuple(hand.legal_actions())
        assert (view.ends, view.history, view.opening_forced) == (hand.ends, (*hand.history,), hand.forced)
        assert (view.hand_sizes, view.boneyard_size) == (tuple(map(len, hand.hands)), len(hand.boneyard))
        assert view.hand == game.hands[game.seat]


@examples(20)
@given(any_rules(), SEEDS)
def test_every_other_action_is_refused(rules, seed):
    for game, hand, tables in itertools.islice(side_by_side(rules, seed), 60):
        before = tables.tobytes()
        for action in () if hand.over else set(range(-1, rules.num_actions + 1)) - set(hand.legal_actions()):
            with pytest.raises(IllegalActionError):
                game.play(action)
        assert tables.tobytes() == before


@examples(50)
@given(any_rules(), SEEDS)
@example(Rules(lead="winner"), 0)  # the table that has its own unrolled code
@example(Rules(max_pip=2, hand_size=2), 0)  # the shortest parts, where a spill would show
@example(Rules(max_pip=9, hand_size=27, lead="winner", target=10_000), 0)
def test_observations_and_masks_match_the_reference(rules, seed):
    slices, most = observation_slices(rules), upper_bounds(rules)
    for turn, (game, hand, tables) in enumerate(side_by_side(rules, seed)):
        for seat in {hand.seat, turn % rules.players}:
            vector, mask = observed(tables, rules, seat)
            expected = reference.observation(hand, seat)
            assert {name: vector[where].tolist() for name, where in slices.items()} == expected
            assert vector.tolist() == list(itertools.chain(*expected.values()))
            assert (vector >= 0).all() and (vector <= most).all()
            assert mask.nonzero()[0].tolist() == (hand.legal_actions() if seat == hand.seat else [])
            if tables is state_of(game).tables:
                assert (observation_of(game.view(seat)) == vector).all()
