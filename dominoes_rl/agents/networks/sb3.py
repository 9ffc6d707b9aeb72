"""A user's Stable-Baselines3 model as an agent. Its zip holds pickles, so opening one can run code."""

import pickle
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, read_bytes
from dominoes_rl._support.shell import command_line
from dominoes_rl.agents.compiled.positions import Positions, best_legal, legal_probabilities
from dominoes_rl.agents.names import AgentName
from dominoes_rl.agents.protocol import PackageAgent, checked_temperature, choices, softmax
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.observation import observation_size

MAX_UNPACKED = 1024 * MEGABYTE


class SB3Agent(PackageAgent):
    """Plays the legal action that the model rates highest, whether or not it was trained with masks.

    Torch runs the model itself, so any architecture of MaskablePPO, PPO, A2C or DQN works.
    """

    def __init__(self, name: AgentName) -> None:
        statistics = name.statistics_file()
        self.temperature = checked_temperature(name.temperature)
        self._path = name.zip_file()
        self._policy, was_normalised = _load_policy(self._path)
        self._normaliser = statistics and _load_normaliser(statistics, self._policy.observation_space.shape)
        if was_normalised and not self._normaliser:
            named = command_line(f"sb3:{name.source}(vecnormalize='stats.pkl')")
            raise InputError(
                f"{self._path} was trained on normalised observations, and a zip lacks the statistics. "
                f'Save the VecNormalize with env.save("stats.pkl"), and name the model as {named}'
            )

    def act(self, view: View, rng: np.random.Generator) -> int:
        probabilities = self.probabilities(view)
        return list(probabilities)[rng.choice(len(probabilities), p=list(probabilities.values()))]

    def act_batch(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        return best_legal(self._scores(positions), positions, self.temperature, rng)

    def probabilities(self, view: View) -> dict[int, float]:
        """The chance that `act` returns each legal action."""
        legal = choices(view)
        self.check_rules(view.rules)
        if len(legal) == 1:
            return {legal[0]: 1.0}
        probabilities = softmax(self._scores(Positions.of([view]))[0, list(legal)], self.temperature)
        return dict(zip(legal, probabilities.tolist(), strict=True))

    def probabilities_batch(self, positions: Positions) -> np.ndarray:
        """(B, num_actions): for each row of `positions`, the probability that it plays each action."""
        return legal_probabilities(self._scores(positions), positions, self.temperature)

    def check_rules(self, rules: Rules) -> None:
        sizes = self._policy.observation_space.shape[0], self._policy.action_space.n
        if sizes != (observation_size(rules), rules.num_actions):
            raise InputError(
                f"{self._path} doesn't suit {rules}: it takes {sizes[0]} inputs and has {sizes[1]} actions, "
                f"not {observation_size(rules)} and {rules.num_actions}; give the rules it was trained on"
            )

    def _scores(self, positions: Positions) -> np.ndarray:
        import torch

        self.check_rules(positions.rules)
        policy = self._policy
        seen = self._normaliser.apply(positions.observation) if self._normaliser else positions.observation
        observation = torch.tensor(seen, dtype=torch.float32)
        with torch.no_grad():
            if hasattr(policy, "q_net"):
                scores = policy.q_net(observation)
            else:  # not get_distribution, which keeps its result on the policy, where threads would race
                features = policy.extract_features(observation)
                features = features[0] if isinstance(features, tuple) else features
                scores = policy.action_net(policy.mlp_extractor.forward_actor(features))
        return scores.double().numpy()


class _Normaliser(NamedTuple):
    """What `VecNormalize` does to observations. Once unpickled, the wrapper itself can't go to a worker."""

    mean: np.ndarray
    deviation: np.ndarray
    clip: float

    def apply(self, observation: np.ndarray) -> np.ndarray:
        return np.clip((observation - self.mean) / self.deviation, -self.clip, self.clip)


def _load_normaliser(path: Path, shape: tuple[int, ...]) -> _Normaliser | None:
    """None if only the rewards were normalised."""
    data = read_bytes(path, MAX_UNPACKED)
    try:
        saved = vars(pickle.loads(data))
        if not saved["norm_obs"]:
            return None
        moments = saved["obs_rms"]
        normaliser = _Normaliser(moments.mean, np.sqrt(moments.var + saved["epsilon"]), saved["clip_obs"])
    except Exception as error:  # it runs whatever the pickle holds
        raise InputError(f"{path} isn't a file that VecNormalize.save wrote") from error
    if normaliser.mean.shape != shape:
        raise InputError(f"{path} is for other observations than the model's; give the one from its training")
    return normaliser


def _was_normalised(data: dict[str, Any], policy: Any) -> bool:
    """A zip has the last observation that the model was shown. Ours are whole numbers."""
    shown = data.get("_last_obs")
    if shown is not None:
        return bool((shown % 1).any())
    # Only a VecNormalize sets this, except in DQN.
    return data.get("_last_original_obs") is not None and not hasattr(policy, "q_net")


def _load_policy(path: Path) -> tuple[Any, bool]:
    """The policy, and whether it was trained on normalised observations."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path} is cut short, or isn't a zip; save the model again") from error
    if unpacked > MAX_UNPACKED:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED // MEGABYTE} MB")

    import torch
    from gymnasium import spaces
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        data: Any
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        seen = data["observation_space"]
        actions = data["action_space"]
        with torch.random.fork_rng(devices=[]):  # making a network draws from torch's global generator
            policy = data["policy_class"](seen, actions, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(parameters["policy"])
    except Exception as error:  # it runs whatever the zip holds
        raise InputError(
            f"can't load {path} as a Stable-Baselines3 model ({type(error).__name__}: {str(error)[:200]}); "
            "use a file from model.save(), with any class of your own importable"
        ) from error
    if not (isinstance(seen, spaces.Box) and len(seen.shape) == 1 and isinstance(actions, spaces.Discrete)):
        raise InputError(f"{path} wasn't trained on the flat observation and actions of dominoes/Draw-v0")
    if hasattr(policy, "lstm_actor") or not (hasattr(policy, "q_net") or hasattr(policy, "action_net")):
        raise InputError(f"{path} isn't MaskablePPO, PPO, A2C or DQN; wrap it in a class with act(view, rng)")
    if not all(parameter.isfinite().all() for parameter in policy.parameters()):
        raise InputError(f"the weights in {path} hold NaN or infinity; use an earlier checkpoint")
    policy.set_training_mode(False)
    return policy, _was_normalised(data, policy)
