"""The Gymnasium environment: the learner holds one seat, and agents hold the others."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.match import as_action
from dominoes_rl.envs.options import RENDER_FPS, RENDER_MODES, checked_render_mode, draw_view, from_keywords
from dominoes_rl.envs.single_seat.seated import OpponentSpec, SeatedGames

Info = dict[str, Any]


class DominoesEnv(gymnasium.Env):
    """The Gymnasium environment, as `gymnasium.make("dominoes/Draw-v0")` returns it.

    The learner holds one seat, and fixed agents hold the others. `make` also takes any field of `Rules`.

    Args:
        rules: Which game is played.
        render_mode: "ansi", "human", "rgb_array" or None.
        opponent: An agent or its name, a dict that gives several of them weights, or a list with one of those
            for each seat after the learner's. The default is "greedy".
        seat: The learner's seat, or "random", which is the default.
        episode: "match", or "hand" for a single hand.
        reward: "win" pays 1 for winning the episode, and "points" pays each hand's net points.
        illegal: "forfeit" makes an illegal action lose the episode, and "raise" makes it an error.
        skip_forced: Whether the learner's draws, passes and only legal moves are made for it, as by default.

    >>> env = gymnasium.make("dominoes/Draw-v0", opponent="heuristic")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
    >>> terminated
    False
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, rules: Rules | None = None, *, render_mode: str | None = None, **options: Any) -> None:
        self.render_mode = checked_render_mode(render_mode)
        games = SeatedGames(1, rules, **options)
        self._games = games
        self.rules = games.rules
        self.observation_space = games.observation_space
        self.action_space = games.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """The `seed` fixes the deals, the seating and the opponents, and `options["deal"]` the first hand."""
        seed = None if seed is None else checked_seed(seed)
        super().reset(seed=seed)
        if seed is None and not self._games.started:
            seed = int(self.np_random.integers(2**63))
        self._games.reset(self._games.all, [seed], (options or {}).get("deal"))
        return self._show()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Make the learner's `action`, and play on until it has to decide again."""
        games = self._games
        reward = 0.0
        if games.done[0]:
            warnings.warn("The episode is over, so this step does nothing; call reset().", stacklevel=2)
        else:
            number = as_action(action)
            if number < 0:
                games.refuse(0, action)
            games.step(games.all, np.array([number]))
            reward = float(games.rewards[0])
        observation, info = self._show()
        return observation, reward, bool(games.done[0]), False, info

    def action_masks(self) -> np.ndarray:
        """True for each legal action. MaskablePPO looks for this name."""
        self._games.check_started()
        return self._games.mask[0].astype(bool)

    def view(self) -> View:
        """What the learner knows, as an agent would be given it."""
        return self._games.view(0)

    @property
    def forfeits(self) -> int:
        """How many episodes the learner has lost by an illegal action, since the environment was made."""
        return self._games.forfeits

    def set_opponent(self, opponent: OpponentSpec) -> None:
        """Change the `opponent` option. It takes effect from the opponents' next move."""
        self._games.set_opponent(opponent)

    def render(self) -> Any:
        """The table as the learner sees it, in the environment's `render_mode`."""
        return draw_view(self.view(), self.render_mode)

    def _show(self) -> tuple[np.ndarray, Info]:
        games = self._games
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": games.mask[0].copy(), "seat": int(games.seats[0])}
        return games.observation[0].astype(np.float32), info


def draw_env(**keywords: Any) -> DominoesEnv:
    return from_keywords(DominoesEnv, True, keywords, SeatedGames)


def block_env(**keywords: Any) -> DominoesEnv:
    return from_keywords(DominoesEnv, False, keywords, SeatedGames)


# Gymnasium reads the render modes from the entry point.
draw_env.metadata = block_env.metadata = DominoesEnv.metadata  # type: ignore[attr-defined]
