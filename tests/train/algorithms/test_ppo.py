import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dominoes_rl.train.algorithms.ppo import Minibatch, add_returns, advantages_of, ppo_loss
from dominoes_rl.train.experience.rollouts import Feedback
from dominoes_rl.train.settings import PPO
from tests.train.worked import decisions_of


@pytest.mark.parametrize(
    ("trace", "returns"),
    [
        (0.0, [2.5, 3.5, -6, -6, 12, 6.5, 7]),
        (0.5, [2.5 + (-6 - 3) / 2, 3.5 + (-6 - 4) / 2, -6, -6, 12, 6.5, 7]),
        (1.0, [2.5 - 6 - 3, 3.5 - 6 - 4, -6, -6, 12, 6.5, 7]),
    ],
)
def test_the_returns_of_a_worked_three_player_hand(trace, returns):
    # Seat 1 is stuck at first, so seat 2 follows seat 0. Seat 1 then goes out on turn 4 and is paid 12, a
    # loss that the others never decide after. Turns 5 and 6 start a hand that doesn't finish.
    turns = []
    for number, seat in enumerate([0, 2, 0, 2, 1, 2, 2]):
        q_values, ended = torch.tensor([number + 1.0, number]), number == 4
        feedback = Feedback(np.array([ended]), ended * np.array([[-6.0, 12, -6]]))
        probs, played = torch.tensor([0.5, 0.5]), torch.tensor([0])
        turns.append(
            Minibatch(decisions_of([2], [seat]), probs, q_values, q_values.mean()[None], played, feedback)
        )
    add_returns(turns, trace)
    assert [turn.returns.item() for turn in turns] == returns


def worked_turn():
    """Two decisions, with values of 0.5 * 3 + 0.5 * 1 = 2 and 0.25 * 4 = 1."""
    probs, q_values = torch.tensor([0.5, 0.5, 0.25, 0.25, 0.5]), torch.tensor([3.0, 1, 4, 0, 0])
    turn = Minibatch(
        decisions_of([2, 3]), probs, q_values, torch.tensor([2.0, 1]), torch.tensor([0, 4]), None
    )
    turn.returns = torch.tensor([4.0, -2])
    return turn


def test_the_advantages_of_a_worked_turn():
    assert advantages_of(worked_turn(), 0).tolist() == [0.5, -0.5, 0.75, -0.25, -0.5]
    assert advantages_of(worked_turn(), 0.5).tolist() == [0.5 + 0.5, -0.5, 0.75, -0.25, -0.5 - 1]


def test_the_loss_of_a_worked_turn():
    # The ratios are 1.5 and 0.5, both clipped; then 0.6 and 1.2, which count as they are, and 1.1.
    probs = [0.75, 0.25, 0.15, 0.3, 0.55]
    logits = torch.tensor(probs).log().requires_grad_()
    outputs = SimpleNamespace(
        logits=logits, value_loss=lambda _: torch.tensor(2.0), belief_loss=lambda _: torch.tensor(3.0)
    )
    model = SimpleNamespace(policy=lambda _: outputs, critic=lambda *_: torch.tensor([3.0, 1]))
    settings = PPO(clip=0.25, outcome_weight=0.5, value_weight=0.5, belief_weight=0.1)
    loss, metrics = ppo_loss(model, settings, 0.01, worked_turn())

    objective = (1.25 * 1 + 0.75 * -0.5 + 0.6 * 0.75 + 1.2 * -0.25 + 1.1 * -1.5) / 2
    entropy = -sum(p * math.log(p) for p in probs) / 2
    critic_loss = (1**2 + 3**2) / 2
    assert loss.item() == pytest.approx(-objective - 0.01 * entropy + critic_loss + 0.5 * 2 + 0.1 * 3)
    assert {name: value.item() for name, value in metrics.items()} == pytest.approx(
        {
            "entropy": entropy,
            "critic_loss": critic_loss,
            "belief_loss": 3,
            "approx_kl": (0.5 - math.log(1.5) + 0.1 - math.log(1.1)) / 2,
            "clip_fraction": 0.5,
            "explained_variance": 1 - 1.5**2 / 3**2,
        },
        rel=1e-5,
    )
    ppo_loss(model, settings, 0, worked_turn())[0].backward()
    assert logits.grad[:2].tolist() == [0, 0]  # a decision whose moves are all clipped learns no more
    assert logits.grad[2] < 0 < logits.grad[4]
