import numpy as np
import pytest

from dominoes_rl import Rules
from dominoes_rl.evaluate import SequentialTest, evaluate, read_records
from dominoes_rl.evaluate.statistics import moments


def share_of(verdict, test, draw, even, trials=600):
    verdicts = []
    for _ in range(trials):
        tops = draw().astype(float)
        verdicts.append(test.first_verdict(moments(tops, np.full_like(tops, 2)).cumsum(0), even))
    assert verdicts.count(None) <= trials / 100
    return np.mean([found is not None and found[1] == verdict for found in verdicts])


@pytest.mark.parametrize(("alpha", "beta"), [(0.05, 0.05), (0.01, 0.2)])
def test_error_rates_hold_in_simulation(alpha, beta):
    rng = np.random.default_rng(0)
    matches, points = (SequentialTest(margin=margin, alpha=alpha, beta=beta) for margin in (0.05, 2))

    def skewed(lead):
        return lambda: 2 * lead + rng.exponential(30, 4000) - 30

    for verdict, rate, edge in (("better", alpha, 0), ("not better", beta, 1)):
        noise = 2.5 * np.sqrt(rate * (1 - rate) / 600)
        for wrong in (
            share_of(verdict, matches, lambda edge=edge: rng.binomial(2, 0.5 + 0.05 * edge, 4000), 0.5),
            share_of(verdict, points, skewed(2 * edge), 0),
        ):
            print(verdict, rate, wrong)
            assert wrong <= rate + noise


@pytest.mark.slow
def test_equal_agents_are_seldom_called_better_in_real_games():
    test = SequentialTest(margin=2, alpha=0.1)
    results = [
        evaluate(["random"] * 2, hands=10**5, seed=seed, sequential=test, workers=1) for seed in range(150)
    ]
    verdicts = [result.verdict for result in results]
    assert set(verdicts) == {"better", "not better"}
    assert verdicts.count("better") <= 0.15 * len(verdicts)


@pytest.mark.parametrize(
    ("agents", "rules", "verdict"),
    [
        (["heuristic", "greedy"], Rules(), "better"),
        (["greedy", "heuristic"], Rules(), "not better"),
        (["heuristic", "heuristic"], Rules(), "not better"),
        (["heuristic", "greedy"], Rules(players=4), "better"),
    ],
)
def test_it_stops_early(agents, rules, verdict):
    result = evaluate(agents, rules, sequential=SequentialTest())
    assert (result.verdict, result.matches < 5000, "Settled" in str(result)) == (verdict, True, True)


def test_it_stops_at_the_same_deal_on_every_path(tmp_path):
    options = {"hands": 10**5, "sequential": SequentialTest(margin=4)}
    result = evaluate(["greedy", "random"], workers=3, **options)
    assert result == evaluate(
        ["greedy", "random"], workers=1, record=tmp_path / "games.jsonl", distinct=False, **options
    )
    assert len(read_records(tmp_path / "games.jsonl").records) == result.hands < 10**4
    assert evaluate(["greedy", "random"], hands=result.hands).agents == result.agents


def test_too_few_games_settle_nothing():
    assert evaluate(["heuristic", "greedy"], matches=50, sequential=SequentialTest()).verdict == "unsettled"


@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"beta": 5}, {"margin": -1}, {"alpha": None}, {"margin": 2}]
)
def test_impossible_settings_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        evaluate(["heuristic", "greedy"], sequential=SequentialTest(**options))
