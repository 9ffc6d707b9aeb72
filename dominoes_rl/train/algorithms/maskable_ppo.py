"""Stable-Baselines3's MaskablePPO, unchanged, against fixed agents or a pool of its own snapshots."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import Agent
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.engine.observation import observation_size, observation_slices, parts
from dominoes_rl.envs.pool import SELF
from dominoes_rl.envs.single_seat.sb3 import SB3VecEnv, games_of
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.runs.devices import private_generators, seed_generators
from dominoes_rl.train.runs.run import Run

POINTS_SCALE = 1 / 20  # to bring rewards near 1
COUNT_SCALE = 1 / 2  # and inputs
METRICS = {
    "loss": "train/loss",
    "critic_loss": "train/value_loss",
    "kl": "train/approx_kl",
    "approx_kl": "train/approx_kl",
    "clip_fraction": "train/clip_fraction",
}


def learn(run: Run) -> None:
    config = run.config
    settings = run.config.maskable_ppo
    if config.variants or config.start_from or config.model or config.partner or run.ranks.size > 1:
        raise InputError('variants, start_from, model, partner and torchrun need algorithm = "ppo"')
    with private_generators(run.device), _unchecked_distributions():
        env = ScaledEnv(config, run.agents)
        seed_generators(int(run.rng(0).integers(2**32)), run.device)
        model = MaskablePPO(
            "MlpPolicy",
            env,
            learning_rate=lambda _: settings.learning_rate * (1 - run.progress),
            policy_kwargs={
                "net_arch": {"pi": list(settings.policy_layers), "vf": list(settings.critic_layers)},
                "activation_fn": torch.nn.ReLU,
            },
            device=run.device,
            **settings.model_dump(
                include={"n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "clip_range"}
            ),
        )
        model.set_logger(Logger(None, []))
        model.policy.action_net.register_forward_hook(_check_logits)
        env.remember(env.export(model))
        env.seed(int(run.rng(0).integers(2**62)))
        env.reset()
        run.start(lambda: env.export(model), policy=model.policy, optimizer=model.policy.optimizer, env=env)
        # With these set, `learn` goes on with the games in play instead of resetting them.
        vars(model).update(_last_obs=env.observation(), _last_episode_starts=np.zeros(env.num_envs, bool))

        while run.going():
            seed_generators(int(run.rng().integers(2**32)), run.device)  # so that a resumed run repeats it
            model.ent_coef = settings.ent_coef * (1 - run.progress)
            metrics = _update(model)
            if math.isfinite(metrics["loss"]) and (run.updates + 1) % settings.updates_per_snapshot == 0:
                env.remember(env.export(model))
            run.advance(settings.n_envs * settings.n_steps, metrics)


class _DivergedError(Exception):
    pass


def _check_logits(_: torch.nn.Module, __: object, logits: torch.Tensor) -> None:
    """Sampling from logits that aren't finite would end in an error of torch's own, with no type to catch."""
    if not logits.detach().sum().isfinite():
        raise _DivergedError


def _update(model: MaskablePPO) -> dict[str, float]:
    """One rollout, and the learning from it. A loss of NaN says that the run diverged."""
    try:
        model.learn(model.n_envs * model.n_steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
    except _DivergedError:
        return {"loss": math.nan}
    if not all(parameter.isfinite().all() for parameter in model.policy.parameters()):
        return {"loss": math.nan}
    logged = model.logger.name_to_value
    metrics = {name: float(logged[key]) for name, key in METRICS.items()}
    explained = float(np.nan_to_num(logged["train/explained_variance"]))  # NaN if the returns are all alike
    return {**metrics, "entropy": -float(logged["train/entropy_loss"]), "explained_variance": explained}


class ScaledEnv(VecEnvWrapper):
    """The native environment with scaled inputs and rewards, and the policy's snapshots as opponents."""

    def __init__(self, config: TrainConfig, agents: Mapping[str, Agent]) -> None:
        self._config = config
        self._for_points = config.objective == "points"
        self._fixed = {
            agents.get(name, name): share for name, share in config.opponents.items() if name != SELF
        }
        self._snapshots: list[Network] = []
        self._scale = _input_scale(config)
        self._used = np.flatnonzero(self._scale)
        self._native = SB3VecEnv(
            config.maskable_ppo.n_envs,
            config.rules,
            opponent=self._fixed or "random",  # until the first snapshot
            episode="hand" if self._for_points else "match",
            reward="points" if self._for_points else "win",
        )
        super().__init__(self._native, spaces.Box(0, np.inf, self._used.shape, np.float32))

    def observation(self) -> np.ndarray:
        return games_of(self._native).observation.take(self._used, axis=1) * self._scale[self._used]

    def reset(self) -> np.ndarray:
        self._native.reset()
        return self.observation()

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        # Episodes are never cut short, so PPO never reads the terminal observations, which stay unscaled.
        _, rewards, done, infos = self._native.step_wait()
        return self.observation(), rewards * (POINTS_SCALE if self._for_points else 1), done, infos

    def export(self, model: MaskablePPO) -> Network:
        """The policy, with the scaling folded into its first layer."""
        modules = [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
        linear = [module for module in modules if isinstance(module, torch.nn.Linear)]
        layers = [(m.weight.numpy(force=True).copy(), m.bias.numpy(force=True).copy()) for m in linear]
        first = np.zeros((len(layers[0][1]), len(self._scale)), np.float32)
        first[:, self._used] = layers[0][0]
        return self._network([(first * self._scale, layers[0][1]), *layers[1:]])

    def remember(self, snapshot: Network) -> None:
        if SELF in self._config.opponents:
            self._seat_opponents([*self._snapshots, snapshot][-self._config.maskable_ppo.snapshots :])

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = games_of(self._native).snapshot()
        for age, snapshot in enumerate(self._snapshots):
            for depth, (weight, bias) in enumerate(snapshot.layers):
                arrays |= {f"weight {age} {depth}": weight, f"bias {age} {depth}": bias}
        return arrays

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        if self._snapshots:
            depths = range(len(self._snapshots[0].layers))
            ages = range(sum(name.startswith("bias") for name in arrays) // len(depths))
            self._seat_opponents(
                [
                    self._network([(arrays[f"weight {a} {d}"], arrays[f"bias {a} {d}"]) for d in depths])
                    for a in ages
                ]
            )
        games_of(self._native).restore(arrays)

    def _seat_opponents(self, snapshots: list[Network]) -> None:
        self._snapshots = snapshots
        share = self._config.opponents[SELF] / len(snapshots)
        self._native.set_opponent(self._fixed | {Policy(snapshot, 1.0): share for snapshot in snapshots})

    def _network(self, layers: list[tuple[np.ndarray, np.ndarray]]) -> Network:
        return Network("flat", "relu", layers, [self._config.rules], {"algorithm": "maskable-ppo"})


def _input_scale(config: TrainConfig) -> np.ndarray:
    """Inputs that never vary in training get 0: their weights would stay random, and mislead in play."""
    scale = np.ones(observation_size(config.rules), np.float32)
    slices = observation_slices(config.rules)
    for part in parts(config.rules):
        if part.name == "exposed" or (part.holds == "digits" and config.objective == "points"):
            scale[slices[part.name]] = 0
        elif part.holds == "digits":
            scale[slices[part.name]] = np.resize([1000, 100, 10, 1], part.shape).ravel() / config.rules.target
        elif part.most > 1:
            scale[slices[part.name]] = COUNT_SCALE
    return scale


@contextlib.contextmanager
def _unchecked_distributions() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        distribution = torch.distributions.Distribution
        stack.callback(distribution.set_default_validate_args, distribution._validate_args)  # noqa: SLF001 - no getter
        distribution.set_default_validate_args(False)  # `_update` makes one check instead of thousands
        yield
