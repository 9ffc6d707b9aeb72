"""Self-play PPO with RLlib, through its own PettingZoo wrapper, on a Ray that stays on this machine."""

import os

# Ray reads these when it is imported.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too: use loopback, and look up no address
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # only the `ray.init` below may start it

from typing import Any
from unittest import mock

import pettingzoo
import ray
import torch
from against_random import must_beat_random
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import nn

import dominoes_rl  # noqa: F401  (registers the environments)

STEPS = 20_000
STEPS_A_BATCH = 1000


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """RLlib has no built-in masking: illegal actions get a logit that is never sampled."""

    def setup(self) -> None:
        inputs = self.observation_space["observation"].shape[0]
        self.actor = nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, self.action_space.n))
        self.critic = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 1))

    def _forward(self, batch: dict, **_: Any) -> dict:
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"].float())
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict, embeddings: Any = None) -> torch.Tensor:
        return self.critic(batch[Columns.OBS]["observation"].float()).squeeze(-1)


def make_env(_: Any) -> PettingZooEnv:
    # RLlib's check of a new environment sends an unmasked action, so illegal="raise" wouldn't do.
    return PettingZooEnv(pettingzoo.make("aec", "dominoes/block-v0", episode="hand", reward="points"))


def start_ray() -> None:
    # Even with the dashboard and usage reports off, Ray starts the dashboard's process, which asks the
    # cloud providers' metadata addresses where it is running. No option stops that, so leave the process out.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init(
            "local", num_cpus=1, resources={"TPU": 0}, include_dashboard=False, _node_ip_address="127.0.0.1"
        )


def main() -> None:
    start_ray()
    register_env("dominoes", make_env)
    ppo = (
        PPOConfig()
        .environment("dominoes")
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
        .training(
            lr=2e-3,
            gamma=1.0,
            lambda_=0.8,
            train_batch_size_per_learner=STEPS_A_BATCH,
            minibatch_size=256,
            num_epochs=2,
            vf_clip_param=1e4,
            use_kl_loss=False,
        )
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(STEPS // STEPS_A_BATCH):
        ppo.train()
    actor = ppo.get_module("shared").actor
    ppo.stop()
    ray.shutdown()
    must_beat_random(actor)


if __name__ == "__main__":
    main()
