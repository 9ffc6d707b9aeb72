import itertools

import numpy as np
import pytest

from dominoes_rl.evaluate import statistics as module
from dominoes_rl.evaluate.statistics import ratings


def test_odds_of_ten_to_one_are_400_points():
    fitted = ratings(np.array([[1, 0]]), np.full((1, 100), 1000), np.full(100, 1100), rivals=1, anchor=0)
    assert fitted[:, 0] == pytest.approx([0, 400], abs=0.1)


def test_a_fair_share_at_a_table_of_four_is_an_equal_rating():
    fitted = ratings(np.array([[0, 1], [1, 0]]), np.full((2, 100), 1), np.full(100, 4), rivals=3, anchor=1)
    assert fitted[:, 0] == pytest.approx([0, 0], abs=0.1)


@pytest.mark.parametrize("agents", [2, 12])
def test_clean_sweeps_have_finite_ratings_and_real_intervals(agents):
    pairs = np.array(list(itertools.combinations(range(agents), 2)))
    rating, low, high = ratings(pairs, np.zeros((len(pairs), 50)), np.full(50, 2), rivals=1, anchor=0).T
    assert np.isfinite(high).all()
    assert (np.diff(rating) > 100).all()
    assert ((low > 0) & (low < rating) & (rating < high))[1:].all()


@pytest.mark.parametrize("rivals", [1, 3])
def test_intervals_cover_the_true_ratings(rivals, monkeypatch):
    monkeypatch.setattr(module, "RESAMPLES", 400)
    rng, truth = np.random.default_rng(0), np.array([0, 60, 450, 600])
    pairs = np.array(list(itertools.permutations(range(4), 2)))
    chances = 1 / (1 + rivals * 10 ** ((truth[pairs[:, 1]] - truth[pairs[:, 0]]) / 400))
    covered = []
    for _ in range(300):
        # Half of the games go as their deal does, in every pairing alike.
        rolls = np.where(
            rng.random((len(pairs), 100, 2)) < 0.5, rng.random((100, 1)), rng.random((len(pairs), 100, 2))
        )
        wins = (rolls < chances[:, None, None]).sum(2)
        _, low, high = ratings(pairs, wins, np.full(100, 2), rivals, anchor=0).T
        covered.append(((low <= truth) & (truth <= high))[1:])
    print(np.mean(covered))
    assert 0.92 <= np.mean(covered) <= 0.98
