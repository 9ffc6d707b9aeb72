"""Self-play DQN with Tianshou, through its own PettingZoo wrapper."""

import logging

import numpy as np
import pettingzoo
import torch
from against_random import must_beat_random
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import dominoes_rl  # noqa: F401  (registers the environments)

GAMES = 32
STEPS = 30_000


def make_env() -> PettingZooEnv:
    return PettingZooEnv(
        pettingzoo.make("aec", "dominoes/block-v0", episode="hand", reward="points", illegal="raise")
    )


def main() -> None:
    logging.getLogger("tianshou").setLevel(logging.ERROR)  # it remarks on every batch that has two seats
    np.random.seed(0)
    torch.manual_seed(0)
    env = make_env()
    envs = DummyVectorEnv([make_env] * GAMES)
    envs.seed(0)
    net = Net(
        state_shape=env.observation_space["observation"].shape,
        action_shape=env.action_space.n,
        hidden_sizes=[64],
    )
    dqn = DQN(
        policy=DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.5),
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=1.0,
        # Tianshou would bootstrap from the next row of its buffer, which is usually the other seat's
        # position. A horizon longer than any hand makes every target the hand's real outcome.
        n_step_return_horizon=32,
    )
    both_seats = MultiAgentOffPolicyAlgorithm(algorithms=[dqn, dqn], env=env)
    collector = Collector(both_seats, envs, VectorReplayBuffer(STEPS, GAMES), exploration_noise=True)
    both_seats.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=STEPS,
            collection_step_num_env_steps=32 * GAMES,
            batch_size=256,
            update_step_num_gradient_steps_per_sample=1 / 64,
            show_progress=False,
        )
    )
    must_beat_random(net.model.model)


if __name__ == "__main__":
    main()
