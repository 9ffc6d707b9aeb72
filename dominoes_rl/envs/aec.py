"""The PettingZoo environment: every seat is an agent, and they move one at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine import Game, IllegalActionError, Rules
from dominoes_rl.engine.chance import EPISODES, checked_seed, stream
from dominoes_rl.engine.game import checked_rules
from dominoes_rl.engine.observation import observe, upper_bounds, write_mask
from dominoes_rl.engine.table import copy_tables
from dominoes_rl.engine.view import History, view_of
from dominoes_rl.envs.episodes import Terms, settle_forfeit, settle_hand, warn_of_forfeit
from dominoes_rl.envs.options import RENDER_MODES, checked_render_mode, draw_view, from_keywords
from dominoes_rl.envs.random_errors import SloppyTable, checked_rates


class DominoesAEC(AECEnv):
    """It makes its own checks, because PettingZoo's wrappers cost more than a move does."""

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
        self.rules = rules = checked_rules(rules)
        self.render_mode = checked_render_mode(render_mode)
        self.metadata = {
            "name": f"dominoes_{'draw' if rules.draw else 'block'}_v0",
            "render_modes": list(RENDER_MODES),
            "render_fps": 2,
            "is_parallelizable": False,
        }
        self._terms = Terms.of(episode, reward, illegal)
        self._error_rates = checked_rates(table_errors)
        self._names = tuple(f"player_{seat}" for seat in range(rules.players))
        self._seats = {name: seat for seat, name in enumerate(self._names)}
        self.possible_agents = list(self._names)

        bounds = upper_bounds(rules)
        self._observation_size, self._mask_size = len(bounds), rules.num_actions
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

    @property
    def game(self) -> Game:
        """The match in play. It knows every tile, so give an agent only `game.view(seat)`."""
        if self._game is None:
            raise InputError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode. `options["deal"]` fixes its first hand, and other options are ignored."""
        if seed is None and self._game is not None:
            seed = stream(self._game._seed, EPISODES, 0)
        seed = checked_seed(seed)
        self._game = game = Game(self.rules, seed, (options or {}).get("deal"))
        self._ended: tuple[np.ndarray, History] | None = None  # the table that the episode's end left
        self._hands_paid = 0
        self._just_paid = False
        self._sloppy = SloppyTable(self._error_rates, seed) if self._error_rates else None
        if self._sloppy:
            self._sloppy.before_move(game, may_end_hand=False)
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
        game = self.game
        if self._ended:
            self._retire(action)
            return
        try:
            game.play(action)
        except IllegalActionError:
            if not self._terms.forfeits:
                raise
            warn_of_forfeit(f"{self.agent_selection} chose an illegal action", 'observation["action_mask"]')
            self._clear_pay()
            self._forfeit(game)
        else:
            self._clear_pay()
            if len(game._results) > self._hands_paid:
                self._settle(game)
            if self._sloppy and not self._ended:
                self._sloppy.before_move(game)
                if len(game._results) > self._hands_paid:
                    self._settle(game)
        if not self._ended:
            self.agent_selection = self._names[game._seat]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        seat = self._seats.get(agent)
        if seat is None:
            seat = self._seats[one_of("agent", agent, self._names)]
        observation, mask = np.empty(self._observation_size, np.int8), np.empty(self._mask_size, np.int8)
        _show(self._tables(), seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def state(self) -> np.ndarray:
        """Seat 0's observation, then every seat's tiles, then each tile's place in the boneyard, from 1."""
        table, tiles = self._tables()[0], self.rules.num_tiles
        hidden = np.zeros((self.rules.players + 1, tiles), np.int8)
        hidden[:-1] = table["hands"][: self.rules.players, None] >> np.arange(tiles) & 1
        boneyard = table["stock"][tiles - table["boneyard"] : tiles]
        hidden[-1, boneyard] = np.arange(1, len(boneyard) + 1)
        return np.concatenate([self.observe(self._names[0])["observation"], hidden.ravel()])

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._tables()  # before a reset, say so instead of yielding nobody
        return super().agent_iter(max_iter)

    def render(self) -> str | np.ndarray | None:
        """The table as the selected agent sees it."""
        tables, history = self._ended or (self.game._tables, self.game.history)
        view = view_of(self.rules, tables, 0, self._seats[self.agent_selection], history)
        return draw_view(view, self.render_mode)

    def close(self) -> None:
        """There is no window or process to release."""

    def _tables(self) -> np.ndarray:
        game = self.game
        return self._ended[0] if self._ended else game._tables

    def _clear_pay(self) -> None:
        self._cumulative_rewards[self.agent_selection] = 0.0
        if self._just_paid:
            self.rewards, self._just_paid = dict.fromkeys(self._names, 0.0), False

    def _settle(self, game: Game) -> None:
        self._hands_paid += 1
        pay = np.zeros(self.rules.players)
        done = _settle_hand(game._ended, self._terms.single_hand, self._terms.pays_points, pay)
        self._pay(pay, (game._ended, game.results[-1].history) if done else None)

    def _forfeit(self, game: Game) -> None:
        tables, pay = copy_tables(game._tables), np.zeros(self.rules.players)
        _forfeit(tables, self._terms.pays_points, pay)
        self._pay(pay, (tables, game.history))

    def _pay(self, pay: np.ndarray, ended: tuple[np.ndarray, History] | None) -> None:
        """Every seat is paid, and ends, on the same move. Some trainers look at no other."""
        for name, amount in zip(self._names, pay.tolist(), strict=True):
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
        self.rewards = dict(self.rewards)  # a caller may still hold the final pay
        self._was_dead_step(None)


def draw_env(**keywords: Any) -> DominoesAEC:
    return from_keywords(DominoesAEC, True, keywords)


def block_env(**keywords: Any) -> DominoesAEC:
    return from_keywords(DominoesAEC, False, keywords)


@kernel
def _show(tables: np.ndarray, seat: int, observation: np.ndarray, mask: np.ndarray) -> None:
    observe(tables[0], seat, observation)
    write_mask(tables[0], seat, mask)


@kernel
def _settle_hand(tables: np.ndarray, single_hand: bool, pays_points: bool, pay: np.ndarray) -> bool:
    return settle_hand(tables[0], single_hand, pays_points, pay)


@kernel
def _forfeit(tables: np.ndarray, pays_points: bool, pay: np.ndarray) -> None:
    settle_forfeit(tables[0], pays_points, pay)
    tables[0].over = True
