"""Gymnasium's `VectorEnv`, natively. It gives exactly what `SyncVectorEnv` over the single env gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl.engine import Rules
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.envs.batch import checked_actions
from dominoes_rl.envs.options import RENDER_FPS, RENDER_MODES, checked_render_mode, draw_view, from_keywords
from dominoes_rl.envs.single_seat.seated import OpponentSpec, SeatedGames

Info = dict[str, Any]
MODES = {mode.value.lower(): mode for mode in AutoresetMode}


class DominoesVectorEnv(VectorEnv):
    """Many games at once, as `gymnasium.make_vec("dominoes/Draw-v0", num_envs)` returns them.

    Args:
        num_envs: How many games there are.
        rules: Which game is played.
        autoreset_mode: When a finished game starts again: "NextStep", "SameStep" or "Disabled".
        render_mode: "ansi", "human", "rgb_array" or None.
        **options: Those of the single environment.
    """

    def __init__(
        self,
        num_envs: int,
        rules: Rules | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = MODES[one_of("autoreset_mode", autoreset_mode, MODES)]
        self.autoreset_mode = autoreset_mode
        self.render_mode = checked_render_mode(render_mode)
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "autoreset_mode": autoreset_mode,
        }
        games = SeatedGames(num_envs, rules, **options)
        self._games = games
        self.num_envs = games.size
        self.rules = games.rules
        self.single_observation_space = games.observation_space
        self.single_action_space = games.action_space
        self.observation_space = batch_space(games.observation_space, games.size)
        self.action_space = batch_space(games.action_space, games.size)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Game i gets `seed + i`, or `seed[i]`. `options["reset_mask"]` resets only some games."""
        games = self._games
        options = options or {}
        chosen = np.asarray(options.get("reset_mask", np.ones(games.size, bool)))
        if chosen.shape != (games.size,) or chosen.dtype != bool or not chosen.any():
            raise InputError(f"reset_mask must be {games.size} booleans, one a game, with at least one true")
        which = np.flatnonzero(chosen)
        if isinstance(seed, Sequence) or np.ndim(seed):
            if len(seed) != games.size:
                raise InputError(f"give one seed, or one for each of the {games.size} games, not {len(seed)}")
            seed = [seed[game] for game in which]
        elif seed is not None:
            super().reset(seed=checked_seed(seed))
            seed = [int(seed) + game for game in which.tolist()]
        games.reset(which, seed, options.get("deal"))
        return self._show(), self._info(chosen)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Make the learner's `actions`, one for each game, and play on until it has to decide again."""
        games = self._games
        actions = checked_actions(actions, self.num_envs)
        ended = np.flatnonzero(games.done)
        playing = np.flatnonzero(~games.done)
        if len(ended) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise InputError(f'game {ended[0]} is over; reset it with options={{"reset_mask": terminated}}')
        games.step(playing, actions[playing], restart=ended)
        rewards = games.rewards.copy()
        done = games.done.copy()
        info = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and done.any():
            info = self._final_info(done)
            games.reset(np.flatnonzero(done))
        info.update(self._info(np.ones_like(done)))
        return self._show(), rewards, done, np.zeros_like(done), info

    def action_masks(self) -> np.ndarray:
        """A row a game, true for each legal action."""
        self._games.check_started()
        return self._games.mask.astype(bool)

    @property
    def forfeits(self) -> int:
        """How many episodes the learner has lost by an illegal action, since the environment was made."""
        return self._games.forfeits

    def set_opponent(self, opponent: OpponentSpec) -> None:
        """Change the `opponent` option. It takes effect from the opponents' next move."""
        self._games.set_opponent(opponent)

    def render(self) -> Any:
        """Each game as the learner sees it, in the environment's `render_mode`."""
        return tuple(draw_view(self._games.view(game), self.render_mode) for game in range(self.num_envs))

    def _show(self) -> np.ndarray:
        if self.render_mode == "human":
            self.render()
        return self._games.observation.astype(np.float32)

    def _info(self, where: np.ndarray) -> Info:
        mask = self._games.mask.copy()
        seats = self._games.seats * where
        mask[~where] = 0
        return {"action_mask": mask, "_action_mask": where.copy(), "seat": seats, "_seat": where.copy()}

    def _final_info(self, done: np.ndarray) -> Info:
        observations = np.full(self.num_envs, None, object)
        for game in np.flatnonzero(done):
            observations[game] = self._games.observation[game].astype(np.float32)
        return {
            "final_obs": observations,
            "_final_obs": done.copy(),
            "final_info": self._info(done),
            "_final_info": done.copy(),
        }


def draw_env(**keywords: Any) -> DominoesVectorEnv:
    return from_keywords(DominoesVectorEnv, True, keywords, SeatedGames)


def block_env(**keywords: Any) -> DominoesVectorEnv:
    return from_keywords(DominoesVectorEnv, False, keywords, SeatedGames)
