"""Magnetic mirror descent (Sokota et al., 2023, arXiv:2206.05825), in self-play.

At every decision, an update moves the policy toward the one that maximises

    the expected Q-value  -  temperature * KL(policy, magnet)  -  KL(policy, the old policy) / step_size

The magnet is uniform play. Its pull stops the cycling that plain policy gradients fall into, and as the
temperature falls, the point at which the policy comes to rest nears a Nash equilibrium.

It learns from the same experience as PPO, with the same critic. Shapes are as in ppo.py.
"""

from functools import partial

from dominoes_rl.train.algorithms.ppo import Minibatch, advantages_of, collect, critic_and_auxiliary_losses
from dominoes_rl.train.runs.learner import Learner, Loss, Networks
from dominoes_rl.train.runs.run import Run
from dominoes_rl.train.settings import MMD


def learn(run: Run) -> None:
    with Learner(run) as learner:
        settings = run.config.mmd
        networks = learner.networks
        for rng in learner.updates():
            turns = learner.collect(partial(collect, networks, settings), learner.games)
            temperature = run.annealed(settings.temperature, settings.final_temperature)
            for _ in range(settings.epochs):
                for index in rng.permutation(len(turns)):
                    learner.step(partial(mmd_loss, networks, settings, temperature), turns[index])


def mmd_loss(networks: Networks, settings: MMD, temperature: float, turn: Minibatch) -> Loss:
    decisions = turn.decisions
    outputs = networks.policy(decisions)
    log_probs = decisions.log_softmax(outputs.logits)  # (M,)
    probs = log_probs.exp()
    old_probs = turn.probs.clamp(min=1e-8)

    # The advantages are weighted by the old probabilities, so the ratio weights them by the new ones.
    gain = decisions.mean(probs / old_probs * advantages_of(turn, settings.outcome_weight))
    entropy = -decisions.mean(probs * log_probs)  # a constant less the KL divergence from uniform play
    kl = decisions.mean(probs * (log_probs - old_probs.log()))

    other_losses, metrics = critic_and_auxiliary_losses(networks, settings, outputs, turn)
    loss = -gain - temperature * entropy + kl / settings.step_size + other_losses
    return loss, {"entropy": entropy, "kl": kl} | metrics
