"""Neural fictitious self-play (Heinrich and Silver, 2016, arXiv:1603.01121).

There are two networks. The best response learns by DQN how to beat the way that everyone plays now. The
policy learns to imitate all the best responses that there have been, and that average nears an equilibrium.
For each hand, a seat plays the best response with probability `anticipatory`, and otherwise the policy.

The run saves the policy. It is meant to be sampled from, which is what a temperature of 1 does.

Shapes: D is the number of decisions, and M the number of their legal moves.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from dominoes_rl.train.algorithms.dqn import q_loss
from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.experience.replay import ReplayBuffer, Reservoir, Transitions
from dominoes_rl.train.runs.learner import Learner, Loss, Networks
from dominoes_rl.train.runs.run import Run
from dominoes_rl.train.settings import NFSP

Minibatch = tuple[Transitions, tuple[Decisions, Tensor]]  # from the replay buffer, and from the reservoir


def learn(run: Run) -> None:
    with Learner(run) as learner:
        settings = run.config.nfsp
        networks = learner.networks
        buffers = learner.memories("replay", ReplayBuffer, settings.capacity)
        reservoirs = learner.memories("reservoir", Reservoir, settings.reservoir)
        for buffer in buffers:  # which seats of each game play the best response in this hand
            buffer.others["responding"] = np.zeros((buffer.games.size, buffer.games.players), bool)

        for _ in learner.updates():
            if run.updates % settings.target_updates == 0:
                networks.target.load_state_dict(networks.best_response.state_dict())
            epsilon = run.annealed(settings.epsilon, settings.final_epsilon)
            for minibatch in learner.collect(
                partial(collect, networks, settings, epsilon), buffers, reservoirs
            ):
                learner.step(partial(nfsp_loss, networks), minibatch)


def collect(
    networks: Networks,
    settings: NFSP,
    epsilon: float,
    buffer: ReplayBuffer,
    reservoir: Reservoir,
    rng: np.random.Generator,
) -> list[Minibatch]:
    """Every decision goes into the replay buffer, and the best response's also into the reservoir."""
    responding = buffer.others["responding"]
    for _ in range(settings.turns):
        decisions = buffer.games.decisions()
        average = decisions.sample(
            decisions.log_softmax(networks.policy(decisions).logits).exp(), rng
        )  # (D,)
        best = decisions.epsilon_greedy(networks.best_response(decisions).logits, epsilon, rng)  # (D,)
        responds = responding[decisions.games, decisions.seats]  # (D,)
        reservoir.add(decisions.games[responds], decisions.actions[best.cpu().numpy()[responds]], rng)
        played = torch.where(torch.as_tensor(responds, device=best.device), best, average)
        ended = buffer.play(decisions, played, rng).ended
        responding[ended] = rng.random(responding[ended].shape) < settings.anticipatory
    return [(each, reservoir.sample(rng)) for each in buffer.sample_transitions(settings.minibatches, rng)]


def nfsp_loss(networks: Networks, minibatch: Minibatch) -> Loss:
    transitions, (decisions, played) = minibatch
    response_loss, metrics = q_loss(networks.best_response, networks.target, transitions)
    outputs = networks.policy(decisions)
    policy_loss = -decisions.mean(decisions.log_softmax(outputs.logits)[played])
    with torch.no_grad():  # the built-in policy also learns these, so that it can explain its moves
        q_values = networks.best_response(decisions).logits  # (M,)
    loss = response_loss + policy_loss + outputs.value_loss(q_values)
    return loss, metrics | {"response_loss": response_loss, "policy_loss": policy_loss}
