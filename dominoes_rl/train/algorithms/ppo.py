"""Self-play PPO (proximal policy optimisation), top to bottom: collect, compute returns, update, repeat.

One policy plays every seat. It differs from textbook PPO in one way. The critic sees the hidden tiles and
values every legal move, so a decision also teaches something about the moves that weren't played.

Shapes: D is the number of decisions on one turn of all the games, and M the number of their legal moves,
which lie end to end. `decisions.sum` adds up each decision's moves, and `x[decisions.decision]` gives each
move the entry of its decision.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.experience.rollouts import Feedback, TrainingGames
from dominoes_rl.train.models.built_in import PolicyOutputs
from dominoes_rl.train.runs.learner import Learner, Loss, Networks
from dominoes_rl.train.runs.run import Run
from dominoes_rl.train.settings import PPO, WithCritic


@dataclass
class Minibatch:
    """One turn of all the games, as it was played."""

    decisions: Decisions
    probs: Tensor  # (M,) the policy's probability of each move
    q_values: Tensor  # (M,) the critic's value of each move, to the seat that decides
    values: Tensor  # (D,) the value of each decision: the mean of its q_values under the policy
    played: Tensor  # (D,) the row of the move that was played
    feedback: Feedback
    returns: Tensor = field(init=False)  # (D,) what the played move turned out to be worth


def learn(run: Run) -> None:
    with Learner(run) as learner:
        settings = run.config.ppo
        networks = learner.networks
        for rng in learner.updates():
            turns = learner.collect(partial(collect, networks, settings), learner.games)
            entropy_weight = run.annealed(settings.entropy, settings.final_entropy)
            for _ in range(settings.epochs):
                for index in rng.permutation(len(turns)):
                    learner.step(partial(ppo_loss, networks, settings, entropy_weight), turns[index])


def collect(
    networks: Networks, settings: WithCritic, games: TrainingGames, rng: np.random.Generator
) -> list[Minibatch]:
    """Play some turns with the present policy."""
    turns = []
    for _ in range(settings.turns):
        decisions = games.decisions()
        probs = decisions.log_softmax(networks.policy(decisions).logits).exp()  # (M,)
        played = decisions.sample(probs, rng)  # (D,)
        q_values = networks.critic(decisions.features, decisions.hidden)  # (M,)
        values = decisions.sum(probs * q_values)  # (D,)
        turns.append(
            Minibatch(decisions, probs, q_values, values, played, games.step(decisions, played, rng))
        )
    add_returns(turns, settings.trace)
    return turns


def add_returns(turns: list[Minibatch], trace: float) -> None:
    """Expected-SARSA(lambda) returns, where lambda is `trace`. There is no discount.

    A seat's last decision of a hand returns the hand's reward. Each earlier one returns

        value + trace * (return - q_value of the move played)       all at that seat's next decision

    Seats don't alternate, and a seat's loss comes on another's move. So, going backwards through time, each
    seat of each game carries its own target, and takes it up again only at its own decisions.
    """
    targets = np.full_like(turns[0].feedback.rewards, np.nan)  # (games, players); NaN until there is one
    for turn in reversed(turns):
        ended, rewards = turn.feedback
        targets[ended] = rewards[ended]
        deciders = turn.decisions.games, turn.decisions.seats
        q_played = turn.q_values[turn.played].cpu().numpy()  # (D,)
        values = turn.values.cpu().numpy()  # (D,)
        # Nothing has followed a seat's latest decision of an unfinished hand, so the critic's value stands.
        returns = np.where(np.isnan(targets[deciders]), q_played, targets[deciders])  # (D,)
        targets[deciders] = values + trace * (returns - q_played)
        turn.returns = torch.as_tensor(returns, device=turn.values.device)


def advantages_of(turn: Minibatch, outcome_weight: float) -> Tensor:
    """(M,) How much better each move is than its decision's average, weighted by its probability.

    Textbook PPO samples one move of a decision. This sums over them all, so each needs that weight.
    """
    advantages = turn.probs * (turn.q_values - turn.values[turn.decisions.decision])
    # The critic errs. For the move that was played, its return says in which direction.
    advantages[turn.played] += outcome_weight * (turn.returns - turn.q_values[turn.played])
    return advantages


def ppo_loss(networks: Networks, settings: PPO, entropy_weight: float, turn: Minibatch) -> Loss:
    """The loss of one minibatch, and its metrics."""
    decisions = turn.decisions
    outputs = networks.policy(decisions)
    log_probs = decisions.log_softmax(outputs.logits)  # (M,)
    probs = log_probs.exp()

    # The clipped objective: a move gains nothing by changing its probability more than `clip` allows.
    advantages = advantages_of(turn, settings.outcome_weight)  # (M,)
    ratio = probs / turn.probs.clamp(min=1e-8)  # (M,)
    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
    policy_loss = -decisions.mean(torch.min(ratio * advantages, clipped * advantages))
    entropy = -decisions.mean(probs * log_probs)

    other_losses, metrics = critic_and_auxiliary_losses(networks, settings, outputs, turn)
    loss = policy_loss - entropy_weight * entropy + other_losses
    return loss, {"entropy": entropy} | metrics | diagnostics(turn, ratio[turn.played], settings.clip)


def critic_and_auxiliary_losses(
    networks: Networks, settings: WithCritic, outputs: PolicyOutputs, turn: Minibatch
) -> Loss:
    decisions = turn.decisions
    played = turn.played
    q_played = networks.critic(decisions.features[played], decisions.hidden[played])  # (D,)
    critic_loss = decisions.mean((q_played - turn.returns).square())

    # The built-in policy has two auxiliary tasks: predict the critic's values, and what the next seat holds.
    value_loss = outputs.value_loss(turn.q_values)
    belief_loss = outputs.belief_loss(decisions.hidden)
    loss = critic_loss + settings.value_weight * value_loss + settings.belief_weight * belief_loss
    return loss, {"critic_loss": critic_loss, "belief_loss": belief_loss}


@torch.no_grad()
def diagnostics(turn: Minibatch, ratio: Tensor, clip: float) -> dict[str, Tensor]:
    """The usual checks on an update. `ratio` (D,) is the new probability of each played move over the old."""
    mean = turn.decisions.mean

    def variance(values: Tensor) -> Tensor:
        return mean((values - mean(values)).square())

    unexplained = variance(turn.returns - turn.q_values[turn.played]) / variance(turn.returns).clamp(min=1e-8)
    return {
        "approx_kl": mean(ratio - 1 - ratio.clamp(min=1e-8).log()),  # how far the policy has moved
        "clip_fraction": mean(((ratio - 1).abs() > clip).float()),  # how often it has moved too far
        "explained_variance": 1 - unexplained,  # 1 for a critic that foresees every return
    }
