"""Deep Monte Carlo, the method of DouZero (Zha et al., 2021, arXiv:2106.06135), in self-play.

The network's score for a move is its Q-value, and every seat plays epsilon-greedily by it. The target of each
decision in a hand is the reward with which that hand ended. Unlike DQN's, it rests on no estimate, so it has
no bias and much noise. Only recent hands are kept, since older ones were played by a worse policy.

Shapes: D is the number of decisions in a minibatch.
"""

import numpy as np

from dominoes_rl.train.algorithms.dqn import play_epsilon_greedily
from dominoes_rl.train.experience.replay import Outcomes, ReplayBuffer
from dominoes_rl.train.runs.learner import Learner, Loss
from dominoes_rl.train.runs.run import Run


def learn(run: Run) -> None:
    with Learner(run) as learner:
        settings = run.config.dmc
        q_network = learner.networks.policy
        buffers = learner.memories("replay", ReplayBuffer, settings.capacity)

        def collect(buffer: ReplayBuffer, rng: np.random.Generator) -> list[Outcomes]:
            epsilon = run.annealed(settings.epsilon, settings.final_epsilon)
            play_epsilon_greedily(q_network, buffer, settings.turns, epsilon, rng)
            return buffer.sample_outcomes(settings.minibatches, rng)

        def monte_carlo_loss(outcomes: Outcomes) -> Loss:
            decisions, played, returns = outcomes
            q_played = q_network(decisions).logits[played]  # (D,)
            return decisions.mean((q_played - returns).square()), {"q_value": decisions.mean(q_played)}

        for _ in learner.updates():
            for minibatch in learner.collect(collect, buffers):
                learner.step(monte_carlo_loss, minibatch)
