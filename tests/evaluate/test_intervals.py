from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from dominoes_rl import Rules
from dominoes_rl.engine.contradictions import MAX_POINTS
from dominoes_rl.engine.rules import MAX_CAPICUA
from dominoes_rl.engine.scoring import most_points
from dominoes_rl.evaluate import evaluate
from dominoes_rl.evaluate.statistics import Ratio, mean_interval, moments, rate_interval
from tests.engine.helpers import any_rules, finished_match


def ratio_of(tops, bottoms):
    tops, bottoms = np.broadcast_arrays(np.asarray(tops, float), np.asarray(bottoms, float))
    return Ratio(*moments(tops, bottoms).sum(0).tolist())


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


def test_a_plain_mean_gets_students_interval():
    sample = [3, -20, 14, 0, 41, -7]
    assert mean_interval(ratio_of(sample, 1)) == pytest.approx(
        stats.ttest_1samp(sample, 0).confidence_interval()
    )


def test_independent_games_get_agresti_and_coulls_interval():
    assert rate_interval(ratio_of([1] * 300 + [0] * 700, 1)) == pytest.approx((0.2724, 0.3291), abs=1e-4)


def test_copies_of_a_game_count_once():
    wins = np.array([1] * 300 + [0] * 700)
    assert rate_interval(ratio_of(4 * wins, 4)) == pytest.approx(rate_interval(ratio_of(wins, 1)), abs=1e-4)


@pytest.mark.parametrize("wins", [[0] * 10, [2] * 10, [1] * 10, [1]])
def test_a_rate_is_never_certain(wins):
    low, high = rate_interval(ratio_of(wins, 2))
    assert 0 <= low <= np.mean(wins) / 2 <= high <= 1
    assert high - low > 0.15


def test_one_deal_says_nothing_about_points():
    assert evaluate(["greedy", "random"], hands=2).agents[0].points_per_hand_ci == (-168, 168)


@settings(max_examples=25)
@given(any_rules(), st.integers(0, MAX_CAPICUA), st.integers(0, 1000))
@example(Rules(max_pip=9), MAX_CAPICUA, 0)
def test_no_hand_scores_beyond_the_bound_and_no_interval_is_cut_short_of_it(rules, capicua, seed):
    rules = replace(rules, capicua=capicua)
    dots = sum(high + low for high in range(rules.max_pip + 1) for low in range(high + 1))
    assert most_points(rules) == dots + capicua < MAX_POINTS
    assert max(hand.points for hand in finished_match(rules, seed).results) <= most_points(rules)
    score = evaluate(["greedy", "random"], rules, hands=1, seed=seed, workers=1).agents[0]
    assert score.points_per_hand_ci == (-dots - capicua, dots + capicua)


@pytest.mark.slow
def test_a_mean_above_all_the_dots_of_the_set_lies_in_the_middle_of_its_interval():
    rules = Rules(max_pip=4, hand_size=6, capicua=500, target=10_000)
    score = evaluate(["search", "random"], rules, hands=2000, seed=2, workers=1).agents[0]
    assert score.points_per_hand == pytest.approx(89.5, abs=0.05)
    assert score.points_per_hand_ci == pytest.approx((80.8, 98.2), abs=0.1)


@pytest.mark.parametrize("deals", [5, 20, 300])
@pytest.mark.parametrize("rate", [0, 0.01, 0.1, 0.5, 0.97, 1])
@pytest.mark.parametrize("alike", [0, 0.5])
def test_rates_are_covered(deals, rate, alike):
    rng = np.random.default_rng(1)
    first, second = rng.random((2, 1000, deals)) < rate
    second = np.where(rng.random(first.shape) < alike, first, second)
    covered = coverage([rate_interval(ratio_of(wins, 2)) for wins in first * 1 + second], rate)
    assert covered >= 0.92
    if deals * rate * (1 - rate) > 20:
        assert covered <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "games"),
    [
        (Rules(), {"hands": 10}),
        (Rules(), {"matches": 10}),
        (Rules(), {"hands": 100}),
        (Rules(players=3), {"matches": 45}),
        (Rules(players=3), {"matches": 50, "distinct": True}),
        (Rules(players=4, teams=True), {"hands": 101, "distinct": True}),
    ],
)
def test_real_games_are_covered(rules, games):
    agents, unit = ["heuristic", "greedy"], next(iter(games))
    truth = evaluate(agents, rules, seed=10**6, **{unit: {"hands": 100_000, "matches": 10_000}[unit]}).agents[
        0
    ]
    scores = [evaluate(agents, rules, seed=seed, workers=1, **games).agents[0] for seed in range(400)]
    for measure in ("points_per_hand", "hand_win_rate", "match_win_rate")[: 2 + (unit == "matches")]:
        covered = coverage([getattr(score, f"{measure}_ci") for score in scores], getattr(truth, measure))
        print(games, measure, covered)
        assert 0.92 <= covered <= (0.98 if games[unit] > 10 or measure == "points_per_hand" else 1)
