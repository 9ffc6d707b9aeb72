"""Stable-Baselines3's `VecEnv`, natively. It needs torch, so the package loads it only on request."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine import Rules
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.envs.batch import checked_actions
from dominoes_rl.envs.options import RENDER_FPS, checked_render_mode, draw_view, known_keywords
from dominoes_rl.envs.single_seat.seated import OpponentSpec, SeatedGames


class SB3VecEnv(VecEnv):
    """Many games against fixed opponents, as a Stable-Baselines3 `VecEnv` that MaskablePPO can train on.

    Args:
        num_envs: How many games there are.
        rules: Which game is played.
        render_mode: "ansi", "human", "rgb_array" or None.
        **options: `opponent`, `seat`, `episode`, `reward`, `illegal` and `skip_forced`, as for the Gymnasium
            environment "dominoes/Draw-v0".

    >>> env = SB3VecEnv(8, opponent="heuristic")
    >>> env.reset().shape, env.action_masks().shape
    ((8, 341), (8, 51))
    """

    def __init__(
        self, num_envs: int, rules: Rules | None = None, *, render_mode: str | None = None, **options: Any
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        games = SeatedGames(num_envs, rules, **known_keywords(options, SeatedGames))
        self._games = games
        self.rules = games.rules
        super().__init__(games.size, games.observation_space, games.action_space)
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": RENDER_FPS}  # for VecVideoRecorder

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Set the `seed` for the next reset, at which game i gets `seed + i`."""
        return super().seed(checked_seed(seed))  # given None, the base class would use NumPy's global state

    def reset(self) -> np.ndarray:
        """Start every game, and return their observations."""
        games = self._games
        games.reset(games.all, self._seeds)
        for game, options in enumerate(self._options):
            if options.get("deal") is not None:
                games.reset(games.all[game : game + 1], games.seeds[game : game + 1], options["deal"])
        self._reset_seeds()
        self._reset_options()
        return games.observation.astype(np.float32)

    def step_async(self, actions: np.ndarray) -> None:
        """Take the learner's `actions`, one for each game. `step_wait` plays them."""
        self._actions = checked_actions(actions, self.num_envs)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        """Play the actions, and return observations, rewards, dones and infos. Games reset themselves."""
        games = self._games
        games.step(games.all, self._actions)
        rewards = games.rewards.astype(np.float32)
        done = games.done.copy()
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = done.nonzero()[0]
        if len(ended):
            for game, last in zip(ended.tolist(), games.observation[ended].astype(np.float32), strict=True):
                infos[game] = {"terminal_observation": last, "TimeLimit.truncated": False}
            games.reset(ended)
        return games.observation.astype(np.float32), rewards, done, infos

    def action_masks(self) -> np.ndarray:
        """A row a game, true for each legal action."""
        self._games.check_started()
        return self._games.mask.view(bool).copy()

    @property
    def forfeits(self) -> int:
        """How many episodes the learner has lost by an illegal action, since the environment was made."""
        return self._games.forfeits

    def set_opponent(self, opponent: OpponentSpec) -> None:
        """Change the `opponent` option of every game. It takes effect from the opponents' next move."""
        self._games.set_opponent(opponent)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        """Call `method_name` for these `indices` of games: action_masks, view, render or set_opponent."""
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        if method_name == "set_opponent" and indices is None:
            self.set_opponent(*args, **kwargs)
            return [None] * self.num_envs
        if method_name in ("view", "render"):
            views = [self._games.view(game) for game in self._get_indices(indices)]
            return views if method_name == "view" else [draw_view(view, self.render_mode) for view in views]
        raise AttributeError(
            f"env_method has action_masks, view, render and, for all games, set_opponent; not {method_name}"
        )

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute `attr_name`, which all games share, once for each of the `indices`."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Refuse: `attr_name` can't be given a `value` for any `indices`, as the options are fixed."""
        raise InputError(f"{attr_name} can't be set: give options when you make the environment")

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list:
        """False for each of the `indices` and any `wrapper_class`, since no game has a wrapper."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[np.ndarray | None]:
        """A drawing of each game."""
        return self.env_method("render")

    def close(self) -> None:
        """There is no window or process to release."""


def games_of(env: SB3VecEnv) -> SeatedGames:
    """The games behind an environment, for the package's own trainer."""
    return env._games  # noqa: SLF001
