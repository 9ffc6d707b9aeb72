import math

import numpy as np
import pytest
import torch

from dominoes_rl import Rules
from dominoes_rl.agents.search.match_odds import typical_points
from dominoes_rl.train import load_config
from dominoes_rl.train.experience.rollouts import TrainingGames


def hands_played(objective, turns=300):
    """For each hand that ends: the scores before it, the scores after it, and the rewards."""
    rng = np.random.default_rng(0)
    games = TrainingGames(load_config(objective=objective), 16, rng, torch.device("cpu"))
    for _ in range(turns):
        before, decisions = games.snapshot()["scores"][:, :2], games.decisions()
        first_moves = torch.as_tensor(np.cumsum(decisions.counts) - decisions.counts)
        ended, rewards = games.step(decisions, first_moves, rng)
        assert not rewards[~ended].any()
        yield from zip(before[ended], games.snapshot()["scores"][ended, :2], rewards[ended], strict=True)


def chance_of_match(scores, typical):
    strengths = [math.exp(-1.72 * math.sqrt((100 - score) / typical + 0.55)) for score in scores]
    return strengths[0] / sum(strengths)


def test_the_match_reward_is_the_rise_in_the_chance_of_winning_over_the_stake():
    typical, matches, others = typical_points(Rules()), 0, 0
    for before, after, rewards in hands_played("match"):
        was = chance_of_match(before, typical)
        match_ended = after.sum() < before.sum() or (not after.any() and rewards.any())
        now = float(rewards[0] > 0) if match_ended else chance_of_match(after, typical)
        stake = 1.5 * (was * (1 - was) + 0.03) / math.sqrt(1 + 4 * (100 - before.mean()) / typical)
        assert rewards == pytest.approx([(now - was) / stake, (was - now) / stake], abs=1e-4)
        matches, others = matches + match_ended, others + (not match_ended)
    assert matches > 20 and others > 200


def test_games_under_house_rules_go_on_from_a_snapshot():
    config = load_config(rules={"players": 3, "draw_limit": 1, "lead": "rotate", "target": 200})
    games, twin = (TrainingGames(config, 16, np.random.default_rng(s), torch.device("cpu")) for s in (0, 1))
    for turn in range(60):
        if turn == 30:
            twin.restore(games.snapshot())
        for each in (games, twin):
            decisions = each.decisions()
            each.step(decisions, decisions.argmax(decisions.decision), np.random.default_rng(0))
    assert (games.snapshot()["leader"] >= 0).any()
    for name in ("scores", "turns", "leader"):
        assert np.array_equal(games.snapshot()[name], twin.snapshot()[name])


def test_the_points_reward_is_in_typical_hands():
    hands = [each for each in hands_played("points") if each[1].sum() > each[0].sum()]
    assert len(hands) > 200
    for before, after, rewards in hands:
        gains = after - before
        assert rewards * typical_points(Rules()) == pytest.approx(gains - gains[::-1], abs=1e-3)
