"""Deep Q-learning (Mnih et al., 2015) in self-play, with double DQN's targets (van Hasselt et al., 2016).

The network's score for a move is its Q-value. Every seat plays epsilon-greedily by it, and its decisions go
into a replay buffer. The target of a decision is the hand's reward if it was the seat's last, and otherwise
the value of the best move at the seat's next one. There is no discount, and no critic.

Shapes: D is the number of decisions in a minibatch, and M the number of their legal moves.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_rl.train.experience.replay import ReplayBuffer, Transitions
from dominoes_rl.train.runs.learner import Learner, Loss
from dominoes_rl.train.runs.run import Run


def learn(run: Run) -> None:
    with Learner(run) as learner:
        settings = run.config.dqn
        q_network = learner.networks.policy
        target = learner.networks.target
        buffers = learner.memories("replay", ReplayBuffer, settings.capacity)

        def collect(buffer: ReplayBuffer, rng: np.random.Generator) -> list[Transitions]:
            epsilon = run.annealed(settings.epsilon, settings.final_epsilon)
            play_epsilon_greedily(q_network, buffer, settings.turns, epsilon, rng)
            return buffer.sample_transitions(settings.minibatches, rng)

        for _ in learner.updates():
            if run.updates % settings.target_updates == 0:
                target.load_state_dict(q_network.state_dict())
            for minibatch in learner.collect(collect, buffers):
                learner.step(partial(q_loss, q_network, target), minibatch)


def play_epsilon_greedily(
    q_network: nn.Module, buffer: ReplayBuffer, turns: int, epsilon: float, rng: np.random.Generator
) -> None:
    for _ in range(turns):
        decisions = buffer.games.decisions()
        buffer.play(decisions, decisions.epsilon_greedy(q_network(decisions).logits, epsilon, rng), rng)


def q_loss(q_network: nn.Module, target: nn.Module, batch: Transitions) -> Loss:
    q_played = q_network(batch.decisions).logits[batch.played]  # (D,)
    loss = batch.decisions.mean((q_played - q_targets(q_network, target, batch)).square())
    return loss, {"q_value": batch.decisions.mean(q_played)}


@torch.no_grad()
def q_targets(q_network: nn.Module, target: nn.Module, batch: Transitions) -> Tensor:
    """(D,) One network picks the next move and the other values it, so that neither's errors are favoured."""
    best = batch.following.argmax(q_network(batch.following).logits)
    targets = batch.rewards.clone()
    targets[batch.goes_on] = target(batch.following).logits[best]
    return targets
