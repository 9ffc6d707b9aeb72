import itertools

import numpy as np
import pytest
import torch

from dominoes_rl.train import load_config
from dominoes_rl.train.experience.replay import ReplayBuffer, Reservoir
from dominoes_rl.train.experience.rollouts import TrainingGames

CONFIG = load_config(algorithm="dqn", rules={"players": 3, "lead": "winner"}, variants=[{"draw": False}])


def key_of(decisions, row):
    """All the features of a decision, and of the move in this row."""
    return decisions.features[
        decisions.decision == decisions.decision[row]
    ].numpy().tobytes(), decisions.actions[row]


def test_samples_have_what_really_followed_for_that_seat_after_the_buffer_wraps():
    rng = np.random.default_rng(0)
    buffer = ReplayBuffer(TrainingGames(CONFIG, 8, rng, torch.device("cpu")), 200)
    open_hands, following, outcomes = {}, {}, {}
    for _ in range(70):
        decisions = buffer.games.decisions()
        played = decisions.epsilon_greedy(decisions.features[:, 0], 1, rng)
        for game, seat, row in zip(decisions.games, decisions.seats, played, strict=True):
            open_hands.setdefault((game, seat), []).append(key_of(decisions, row))
        ended, rewards = buffer.play(decisions, played, rng)
        for seat, keys in list(open_hands.items()):
            following |= {key: after[0] for key, after in itertools.pairwise(keys)}
            if ended[seat[0]]:
                outcomes |= dict.fromkeys(open_hands.pop(seat), rewards[seat])

    ends = 0
    for batch in buffer.sample_transitions(20, rng):
        firsts = iter(np.cumsum(batch.following.counts) - 1)
        for row, reward, goes_on in zip(batch.played, batch.rewards, batch.goes_on, strict=True):
            key = key_of(batch.decisions, row)
            if goes_on:
                assert (reward, following[key]) == (0, key_of(batch.following, next(firsts))[0])
            else:
                assert key not in following and reward == outcomes[key]
                ends += 1
    assert 20 < ends < 140
    for decisions, played, returns in buffer.sample_outcomes(20, rng):
        assert returns.tolist() == [outcomes[key_of(decisions, row)] for row in played] and len(played) == 8


def test_the_reservoir_keeps_old_and_new_decisions_alike():
    rng = np.random.default_rng(0)
    reservoir = Reservoir(TrainingGames(CONFIG, 50, rng, torch.device("cpu")), 1000)
    for age in range(100):
        reservoir.add(np.arange(50), np.full(50, age), rng)
    assert np.bincount(reservoir.rows["action"] // 25) == pytest.approx([250] * 4, abs=50)
