"""`Networks`: all that one run trains."""

import copy

import torch
from torch import nn

from dominoes_rl.train.config import TrainConfig, settings_of
from dominoes_rl.train.models.built_in import Critic, MovePolicy
from dominoes_rl.train.models.users import UserModel, UserPolicy
from dominoes_rl.train.settings import DQN, NFSP, WithCritic


class Networks(nn.Module):
    """Every algorithm has a `policy`, which is what the run saves. The others exist where they are needed."""

    policy: MovePolicy | UserPolicy
    critic: Critic  # PPO and MMD
    best_response: MovePolicy | UserPolicy  # NFSP's Q-network
    target: MovePolicy | UserPolicy  # DQN and NFSP: an earlier copy of the Q-network

    def __init__(self, config: TrainConfig, model: UserModel | None) -> None:
        super().__init__()
        settings = settings_of(config)

        def new_policy() -> MovePolicy | UserPolicy:
            return UserPolicy(model, config) if model else MovePolicy(config)

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)  # torch.manual_seed would reseed GPUs too
            self.policy = new_policy()
            if isinstance(settings, WithCritic):
                self.critic = Critic(config.rules.players, settings.critic_layers)
            if isinstance(settings, NFSP):
                self.best_response = new_policy()
        if config.start_from:
            self.policy.start_from(config.start_from)
        if isinstance(settings, DQN):
            self.target = copy.deepcopy(getattr(self, "best_response", self.policy)).requires_grad_(False)
