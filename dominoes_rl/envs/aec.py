"""The PettingZoo environment: every seat is an agent, and they move one at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.env import AECIterable

from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl._support.compiler.jit import direct_kernel, kernel
from dominoes_rl.engine import Game, IllegalActionError, Rules
from dominoes_rl.engine.chance import EPISODES, checked_seed, stream
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.match import MatchState
from dominoes_rl.engine.observation import observe, upper_bounds, write_mask
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.engine.table import copy_tables
from dominoes_rl.engine.view import History, view_of
from dominoes_rl.envs.episodes import EpisodeOptions, settle_forfeit, settle_hand, warn_of_forfeit
from dominoes_rl.envs.options import RENDER_FPS, RENDER_MODES, checked_render_mode, draw_view, from_keywords
from dominoes_rl.envs.random_errors import RandomErrors, checked_rates
from dominoes_rl.envs.state import Hidden

_INT8 = np.dtype(np.int8)  # NumPy makes a small array faster from this than from the type


class _Turns(AECIterable):
    """PettingZoo's iterable over the agents to move, as a generator, which is several times faster."""

    def __iter__(self) -> Iterator[str]:
        env = self.env
        left = self.max_iter
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection


class DominoesAEC(AECEnv):
    """The PettingZoo environment, as `pettingzoo.make("aec", "dominoes/draw-v0")` returns it.

    The agents are "player_0", "player_1" and so on, one for each seat. `make` also takes any field of
    `Rules`. The environment makes its own checks, because PettingZoo's wrappers cost more than a move does.

    Args:
        rules: Which game is played.
        episode: "match", or "hand" for a single hand.
        reward: "win" pays 1 to the winner of the episode, and "points" pays each hand's points. The other
            sides share the loss of the same amount.
        illegal: "forfeit" makes an illegal action lose the episode, and "raise" makes it an error.
        table_errors: The probability of each kind of table error before a move: one number, or a dict.
        render_mode: "ansi", "human", "rgb_array" or None.

    >>> import pettingzoo
    >>> env = pettingzoo.make("aec", "dominoes/draw-v0", episode="hand")
    >>> env.reset(seed=7)
    >>> for agent in env.agent_iter():
    ...     observation, reward, terminated, truncated, info = env.last()
    ...     env.step(None if terminated else observation["action_mask"].argmax())
    >>> len(env.game.results)
    1
    """

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        episode: str = "match",
        reward: str = "win",
        illegal: str = "forfeit",
        table_errors: float | Mapping[str, float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        rules = checked_rules(rules)
        self.rules = rules
        self.render_mode = checked_render_mode(render_mode)
        self.metadata = {
            "name": f"dominoes_{'draw' if rules.draw else 'block'}_v0",
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self._options = EpisodeOptions.of(episode, reward, illegal)
        self._error_rates = checked_rates(table_errors)
        self._names = tuple(f"player_{seat}" for seat in range(rules.players))
        self._seats = {name: seat for seat, name in enumerate(self._names)}
        self.possible_agents = list(self._names)

        bounds = upper_bounds(rules)
        self._observation_size = len(bounds)
        self._mask_size = rules.num_actions
        self.action_spaces = {name: spaces.Discrete(rules.num_actions) for name in self._names}
        self.observation_spaces = {
            name: spaces.Dict(
                observation=spaces.Box(0, bounds, dtype=np.int8),
                action_mask=spaces.Box(0, 1, (rules.num_actions,), np.int8),
            )
            for name in self._names
        }
        hidden = np.repeat(np.array([1] * rules.players + [rules.num_tiles], np.int8), rules.num_tiles)
        self.state_space = spaces.Box(0, np.concatenate([bounds, hidden]), dtype=np.int8)

        self.agents: list[str] = []
        self.agent_selection = self._names[0]
        self._game: Game | None = None
        self._state: MatchState  # of that game

    @property
    def game(self) -> Game:
        """The match in play. It knows every tile, so give an agent only `game.view(seat)`."""
        if self._game is None:
            raise InputError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Space:
        """The space of an `agent`'s observations: a dict of "observation" and "action_mask"."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """The space of an `agent`'s actions, legal or not."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode, whose deals the `seed` fixes.

        With no seed, it is the next episode of the last one. `options["deal"]` fixes the first hand, and
        other options are ignored.
        """
        if seed is None and self._game is not None:
            seed = stream(self._state.seed, EPISODES, 0)
        seed = checked_seed(seed)
        game = Game(self.rules, seed, (options or {}).get("deal"))
        self._game = game
        self._state = state_of(game)
        self._ended: tuple[np.ndarray, History] | None = None  # the table that the episode's end left
        self._hands_paid = 0
        self._just_paid = False
        self._errors = RandomErrors(self._error_rates, seed) if self._error_rates else None
        if self._errors:
            self._errors.before_move(game, may_end_hand=False)
        self.agents = list(self._names)
        self.rewards = dict.fromkeys(self._names, 0.0)
        self._cumulative_rewards = dict.fromkeys(self._names, 0.0)
        self.terminations = dict.fromkeys(self._names, False)
        self.truncations = dict.fromkeys(self._names, False)
        self.infos: dict[str, dict] = {name: {} for name in self._names}
        self.agent_selection = self._names[game.seat]
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Make an `action` for `agent_selection`. Once the episode is over, each agent steps with None.

        A wrapper may end the episode early by setting `truncations` or `terminations`. Nobody is then paid.
        """
        game = self._game or self.game
        state = self._state
        agent = self.agent_selection
        if self._ended or self.truncations.get(agent) or self.terminations.get(agent):
            self._retire(action)
            return
        try:
            state.play(action)
        except IllegalActionError:
            if not self._options.forfeits:
                raise
            warn_of_forfeit(f"{self.agent_selection} chose an illegal action", 'observation["action_mask"]')
            self._forget_paid_rewards()
            self._forfeit(state)
        else:
            self._forget_paid_rewards()
            if len(state.results) > self._hands_paid:
                self._settle(state)
            if self._errors and not self._ended:
                self._errors.before_move(game)
                if len(state.results) > self._hands_paid:
                    self._settle(state)
        if not self._ended:
            self.agent_selection = self._names[state.seat]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        """An `agent`'s "observation", and its "action_mask", which is 1 for each of its legal actions."""
        seat = self._seats.get(agent)
        if seat is None:
            seat = self._seats[one_of("agent", agent, self._names)]
        observation = np.empty(self._observation_size, _INT8)
        mask = np.empty(self._mask_size, _INT8)
        _show(self._tables(), seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def state(self) -> np.ndarray:
        """Seat 0's observation, then every seat's tiles, then each tile's place in the boneyard, from 1."""
        hidden = Hidden.of(self._tables()).laid_out(self.rules, self._tables(), from_mover=False)[0]
        return np.concatenate([self.observe(self._names[0])["observation"], hidden])

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the agent to move, until the episode is over or `max_iter` have been yielded."""
        self._tables()  # before a reset, say so instead of yielding nobody
        return _Turns(self, max_iter)

    def render(self) -> str | np.ndarray | None:
        """The table as the selected agent sees it."""
        tables = self._tables()
        history = self._ended[1] if self._ended else self.game.history
        view = view_of(self.rules, tables, 0, self._seats[self.agent_selection], history)
        return draw_view(view, self.render_mode)

    def close(self) -> None:
        """There is no window or process to release."""

    def _tables(self) -> np.ndarray:
        if self._game is None:
            raise InputError("call reset() first")
        return self._ended[0] if self._ended else self._state.tables

    def _forget_paid_rewards(self) -> None:
        self._cumulative_rewards[self.agent_selection] = 0.0
        if self._just_paid:
            self.rewards = dict.fromkeys(self._names, 0.0)
            self._just_paid = False

    def _settle(self, state: MatchState) -> None:
        self._hands_paid += 1
        rewards = np.zeros(self.rules.players)
        done = _settle_hand(state.ended, self._options.single_hand, self._options.pays_points, rewards)
        self._pay(rewards, (state.ended, state.results[-1].history) if done else None)

    def _forfeit(self, state: MatchState) -> None:
        tables = copy_tables(state.tables)
        rewards = np.zeros(self.rules.players)
        _forfeit(tables, self._options.pays_points, rewards)
        self._pay(rewards, (tables, tuple(state.history)))

    def _pay(self, rewards: np.ndarray, ended: tuple[np.ndarray, History] | None) -> None:
        """Every seat is paid, and ends, on the same move. Some trainers look at no other."""
        for name, amount in zip(self._names, rewards.tolist(), strict=True):
            self.rewards[name] += amount
            self._cumulative_rewards[name] += amount
        self._just_paid = True
        if ended:
            self._ended = ended
            self.terminations = dict.fromkeys(self._names, True)

    def _retire(self, action: Any) -> None:
        if not self.agents:
            raise InputError("the episode is over; call reset()")
        if action is not None:
            raise InputError(f"the episode is over, so {self.agent_selection} must step(None)")
        if not self._ended:  # ended from outside, and the game can't go on without this seat
            self._ended = copy_tables(self._state.tables), tuple(self._state.history)
            self.terminations = {name: self.terminations.get(name, False) for name in self.agents}
            self.truncations = {
                name: self.truncations.get(name) or not self.terminations[name] for name in self.agents
            }
        self.rewards = dict(self.rewards)  # a caller may still hold the final rewards
        self._was_dead_step(None)


def draw_env(**keywords: Any) -> DominoesAEC:
    return from_keywords(DominoesAEC, True, keywords)


def block_env(**keywords: Any) -> DominoesAEC:
    return from_keywords(DominoesAEC, False, keywords)


@direct_kernel
def _show(tables: np.ndarray, seat: int, observation: np.ndarray, mask: np.ndarray) -> None:
    observe(tables[0], seat, observation)
    write_mask(tables[0], seat, mask)


@direct_kernel
def _settle_hand(tables: np.ndarray, single_hand: bool, pays_points: bool, rewards: np.ndarray) -> bool:
    return settle_hand(tables[0], single_hand, pays_points, rewards)


@kernel
def _forfeit(tables: np.ndarray, pays_points: bool, rewards: np.ndarray) -> None:
    settle_forfeit(tables[0], pays_points, rewards)
    tables[0].over = True
