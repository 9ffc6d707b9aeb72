"""The luck-adjusted estimate: unbiased for any agents and stand-ins, and much narrower than the raw one."""

import random
from dataclasses import replace

import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl.evaluate import SmallGame, evaluate
from dominoes_rl.evaluate.luck import TRAITS, TRUST, LuckEstimator

SMALL = Rules(max_pip=3, hand_size=3)


def odd_estimator(rules):
    """Its stand-ins play like nobody, and it takes few play-outs. Neither may bias it."""
    habits = np.random.default_rng(0).normal(size=(2, TRAITS))
    return LuckEstimator(rules, tuple(map(tuple, habits)), play_outs=4)


def played(rules, seed, hands):
    """Seat 0 peeks at every tile to leave the next seat stuck; the others play at random."""
    game, rng = Game(rules, seed), random.Random(seed)
    while game.winner is None and len(game.results) < hands:
        actions = game.legal_actions
        if game.seat == 0 and len(actions) > 1:
            theirs = [number for tile in game.hands[1] for number in tile]
            game.play(min(actions, key=lambda action: theirs.count(rules.placement(action)[1])))
        else:
            game.play(rng.choice(actions))
    return game


def spread(interval):
    return interval[1] - interval[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "hands"),
    [
        (Rules(), 1),
        (Rules(lead="winner", target=30, hand_size=3), 99),
        (Rules(draw=False, players=3, blocked_scoring="total"), 1),
        (Rules(players=4, teams=True, hand_size=4, reserve=2), 1),
        (Rules(lead="rotate", draw_limit=1, capicua=10, target=25, hand_size=3), 99),
    ],
    ids=str,
)
def test_luck_averages_zero_for_any_players_and_any_stand_ins(rules, hands):
    estimator, seated = odd_estimator(rules), [seat % 2 for seat in range(rules.players)]
    games = [played(rules, seed, hands) for seed in range(2000)]
    luck = np.array([estimator.luck(game.results, seated, 0, number) for number, game in enumerate(games)])
    error = luck.std(0) / len(games) ** 0.5
    assert (abs(luck.mean(0)) < 3 * error).all()
    assert abs(luck.sum(1)).max() < 1e-9
    # The sample is large enough to show seat 0's skill.
    assert np.mean([game.scores[0] - game.scores[1] for game in games]) > 2.5 * error[0]


def test_it_finds_the_exact_value_of_a_small_game():
    class Lightest:
        def act(self, view, rng):
            return min(view.legal_actions, key=lambda action: sum(view.rules.placement(action) or ()))

    rules = Rules(max_pip=3, hand_size=3, draw=False)
    exact = SmallGame(rules).points_per_hand("random", Lightest())
    score = evaluate(["random", Lightest()], rules, hands=4500, luck=True).agents[0]
    width = spread(score.adjusted_points_per_hand_ci)
    assert abs(score.adjusted_points_per_hand - exact) < 0.75 * width < exact / 2


def test_a_third_of_the_hands_give_the_same_interval():
    score = evaluate(["heuristic", "greedy"], hands=400, luck=True, workers=1).agents[0]
    assert (spread(score.adjusted_points_per_hand_ci) / spread(score.points_per_hand_ci)) ** 2 < 1 / 3


def test_a_hand_without_a_choice_is_all_luck():
    rules = Rules(hand_size=2, draw=False)
    hands = [[(6, 6), (6, 1)], [(6, 2), (5, 4)]]
    rest = [(a, b) for a in range(7) for b in range(a + 1) if (a, b) not in hands[0] + hands[1]]
    game = Game(rules, 0, {"hands": hands, "boneyard": rest})
    while not game.results:
        game.play(*game.legal_actions)
    estimator = LuckEstimator(rules, ((0.0,) * TRAITS,), play_outs=20_000)
    assert estimator.luck(game.results, [0, 0], 0, 0) == pytest.approx([9 * TRUST, -9 * TRUST], abs=0.3)


def test_tiles_that_were_never_drawn_change_nothing():
    game = next(game for seed in range(99) if len((game := played(Rules(), seed, 1)).results[0].history) < 16)
    result, estimator = game.results[0], replace(odd_estimator(Rules()), play_outs=20_000)
    boneyard = result.deal["boneyard"]
    reordered = replace(result, deal=result.deal | {"boneyard": boneyard[:4] + boneyard[:3:-1]})
    assert estimator.luck([reordered], [0, 1], 0, 0) == pytest.approx(
        estimator.luck([result], [0, 1], 0, 0), abs=1.5
    )


def test_an_estimator_that_saw_no_choices_has_no_habits():
    assert LuckEstimator.after_watching(SMALL, 2, []).habits == ((0.0,) * TRAITS,) * 2


def test_a_hand_with_table_errors_is_refused():
    game = Game(SMALL, 0)
    game.overdraw(0)
    while not game.results:
        game.play(game.legal_actions[0])
    with pytest.raises(ValueError, match="table errors"):
        odd_estimator(SMALL).luck(game.results, [0, 1], 0, 0)


@pytest.mark.slow
def test_the_adjusted_interval_covers_the_exact_value():
    exact = SmallGame(SMALL).points_per_hand("heuristic", "greedy")
    runs = [evaluate(["heuristic", "greedy"], SMALL, hands=200, seed=s, luck=True) for s in range(100)]
    intervals = np.array([run.agents[0].adjusted_points_per_hand_ci for run in runs])
    assert np.mean((intervals[:, 0] <= exact) & (exact <= intervals[:, 1])) >= 0.89
    assert abs(intervals.mean() - exact) < 3 * intervals.mean(1).std() / len(runs) ** 0.5
