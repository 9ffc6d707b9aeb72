"""Games in which a learner holds one seat and agents hold the rest: the core of the Gymnasium-style envs."""

import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from dominoes_rl._support.checks import InputError, one_of, whole_number
from dominoes_rl.agents.compiled.agent import compile_all
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import IllegalActionError, Rules, View
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.deals import stock_of
from dominoes_rl.engine.match import why_illegal
from dominoes_rl.engine.observation import upper_bounds
from dominoes_rl.engine.rules import MAX_PLAYERS, checked_rules
from dominoes_rl.engine.table import NOBODY, NOTHING, new_tables
from dominoes_rl.envs.episodes import EpisodeOptions, warn_of_forfeit
from dominoes_rl.envs.games import AT_DECISIONS, AT_EVERY_MOVE, MAX_GAMES, NEVER, Games
from dominoes_rl.envs.pool import Opponent, load_opponents, weighted_pool
from dominoes_rl.envs.single_seat.kernels import (
    LearnerArrays,
    LearnerState,
    Seating,
    deal_games,
    play_games,
    reseat_games,
    seeds_for_agents,
)
from dominoes_rl.envs.single_seat.snapshots import restore_games, snapshot_games

OpponentPool = AgentSpec | Mapping[Any, float]
OpponentSpec = OpponentPool | Sequence[OpponentPool]

NO_STOCK = np.zeros(0, np.int64)
NO_GAMES = np.zeros(0, np.int64)
MASK_ADVICE = (
    "env.action_masks(), which MaskablePPO needs in predict(action_masks=...) "
    "and gets from sb3_contrib's own evaluate_policy"
)


def _refuse_unmasked_evaluation() -> None:
    """A forfeit teaches a learner, but in an evaluation it would be reported as if it were play.

    Stable-Baselines3 doesn't tell an environment that it is evaluating, so only the callers show that.
    """
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    if "stable_baselines3.common.evaluation" in callers:
        raise IllegalActionError(
            "Stable-Baselines3's evaluate_policy and EvalCallback ignore the action mask, so they would "
            "score forfeits and not play. Use evaluate_policy or MaskableEvalCallback from "
            "sb3_contrib.common.maskable or, for any model, `dominoes-rl evaluate sb3:model.zip greedy`"
        )


def _odds(pools: list[list[tuple[Any, float]]], seats: int) -> np.ndarray:
    """`Seating.odds`, for one pool that fills every other seat, or for a pool for each."""
    shares = np.zeros((len(pools), sum(map(len, pools))))
    first = 0
    for row, pool in zip(shares, pools, strict=True):
        row[first : first + len(pool)] = [weight for _, weight in pool]
        first += len(pool)
    totals = np.cumsum(shares / shares.max(axis=1, keepdims=True), axis=1)
    return np.repeat(totals / totals[:, -1:], seats // len(pools), axis=0)


def _stop_for(seats: Seats) -> int:
    if seats.is_compiled:
        return NEVER
    return AT_EVERY_MOVE if seats.needs_forced_moves else AT_DECISIONS


class SeatedGames:
    """After `reset` or `step`, the arrays `observation`, `mask`, `rewards` and `done` have a row a game.

    They are overwritten, so each environment hands out copies. Nothing here resets by itself.
    """

    def __init__(
        self,
        num_envs: int,
        rules: Rules | None = None,
        *,
        opponent: OpponentSpec = "greedy",
        seat: int | str = "random",
        episode: str = "match",
        reward: str = "win",
        illegal: str = "forfeit",
        skip_forced: bool = True,
    ) -> None:
        self.size = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        rules = checked_rules(rules)
        self.rules = rules
        if isinstance(seat, str):
            one_of("seat", seat, ["random"])
        self._seat = NOBODY if isinstance(seat, str) else whole_number("seat", seat, 0, rules.players - 1)
        self._options = EpisodeOptions.of(episode, reward, illegal, skip_forced)
        self._games = Games(
            rules, self.size, single_hand=self._options.single_hand, pays_points=self._options.pays_points
        )
        self._games.episodes["shares_rng"] = True
        self._opponents: list[Opponent] = []
        self._load(opponent)

        bounds = upper_bounds(rules).astype(np.float32)
        self.observation_space = spaces.Box(np.zeros_like(bounds), bounds, dtype=np.float32)
        self.action_space: spaces.Discrete = spaces.Discrete(rules.num_actions)
        self.all = np.arange(self.size)
        self.started = False
        self.forfeits = 0

        self._own = LearnerArrays(
            learners=LearnerState.zeros(self.size),
            held=new_tables(rules, self.size),
            pay=np.zeros((self.size, MAX_PLAYERS)),
            observation=np.zeros((self.size, len(bounds)), np.int8),
            mask=np.zeros((self.size, rules.num_actions), np.int8),
            rewards=np.zeros(self.size),
            done=np.zeros(self.size, bool),
        )
        self.observation = self._own.observation
        self.mask = self._own.mask
        self.rewards = self._own.rewards
        self.done = self._own.done

    @property
    def seats(self) -> np.ndarray:
        """The learner's seat in each game."""
        return self._own.learners["seat"]

    @property
    def seeds(self) -> np.ndarray:
        return self._games.batch.tables["seed"]

    def set_opponent(self, opponent: OpponentSpec) -> None:
        """Change the `opponent` option. An agent that keeps a seat keeps its notes on it."""
        before = self._opponents
        self._load(opponent)
        reseat_games(self._games.arrays, self._own.learners, self._seating)
        for each in before:
            if each.seats not in self._games.agents:
                each.seats.end(*each.seats.game_ids)
        if self.started:
            self._games.join_changed_seats()

    def reset(self, games: np.ndarray, seeds: Any = None, deal: Any = None) -> None:
        """Start these games from their seeds. One with no seed goes on to its next episode."""
        if len(games) < self.size:
            self.check_started()
        stock = NO_STOCK if deal is None else np.array(stock_of(deal, self.rules))
        if seeds is None and self.started:
            starts = np.full(len(games), NOTHING)
        else:
            seeds = [None] * len(games) if seeds is None else seeds
            starts = np.array([NOTHING if s is None and self.started else checked_seed(s) for s in seeds])
        self._deal(games, starts, stock)
        self._play(games, np.full(len(games), NOTHING))

    def step(self, games: np.ndarray, actions: np.ndarray, restart: np.ndarray = NO_GAMES) -> None:
        """Play the learner's action in each of these games, none of which is done.

        The games in `restart` go on to their next episodes meanwhile, so that opponents are asked less often.
        """
        self.check_started()
        if not self._options.forfeits:
            exists = (actions >= 0) & (actions < self.rules.num_actions)
            is_legal = exists & (self.mask[games, np.where(exists, actions, 0)] == 1)
            if not is_legal.all():
                first = is_legal.argmin()
                self.refuse(games[first], int(actions[first]))
        if len(restart):
            nothing = np.full(len(restart), NOTHING)  # neither seeds nor actions
            self._deal(restart, nothing, NO_STOCK)
            games = np.concatenate([games, restart])
            actions = np.concatenate([actions, nothing])
        if forfeits := self._play(games, actions):
            self.forfeits += forfeits
            _refuse_unmasked_evaluation()
            warn_of_forfeit("The learner chose an illegal action", MASK_ADVICE, self.forfeits)

    def refuse(self, game: int, action: Any) -> None:
        """Raise the error for an illegal action, unless such actions forfeit."""
        if not self._options.forfeits:
            view = self.view(game)
            place = f"in game {game}, " if self.size > 1 else ""
            raise IllegalActionError(place + why_illegal(action, view.seat, view.legal_actions, self.rules))

    def view(self, game: int) -> View:
        """What the learner knows in one game."""
        self.check_started()
        batch = self._games.batch
        if self._games.waits_for[game] == NOBODY and not self._own.learners["stepped"][game]:
            batch = batch._replace(tables=self._own.held)
        return batch.view(self.rules, game, self.seats[game], int(self._games.ids[game]))

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that changes in play, for a checkpoint."""
        return snapshot_games(self._games.arrays, self._own)

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        """Return to that moment."""
        self._games.batch.tables[:] = new_tables(self.rules, self.size)
        self._own.held[:] = self._games.batch.tables
        restore_games(self._games.arrays, self._own, snapshot)
        self._games.episodes["stops"] = self._seating.stops[self._games.episodes["holders"].clip(0)]
        self._games.note_dealt(self.all)

    def check_started(self) -> None:
        if not self.started:
            raise InputError("call reset() first, and again after an opponent has raised an error")

    def _load(self, opponent: OpponentSpec) -> None:
        """The option is one agent, a pool {agent: weight}, or a list with one for each other seat."""
        others = self.rules.players - 1
        if isinstance(opponent, list | tuple) and len(opponent) != others:
            raise InputError(
                f"a list of opponents needs one for each of the {others} other seats, not {len(opponent)}; "
                'for a pool to draw from, give weights, as in {"greedy": 3, "random": 1}'
            )
        pools = list(map(weighted_pool, opponent if isinstance(opponent, list | tuple) else [opponent]))
        specs = [spec for pool in pools for spec, _ in pool]
        self._opponents = load_opponents(specs, self.rules, self._opponents)
        agents = [each.seats for each in self._opponents]
        self._games.agents = [*agents]
        self._compiled = compile_all([seats.agent for seats in agents], self.rules)
        self._seating = Seating(self._seat, np.array(list(map(_stop_for, agents))), _odds(pools, others))

    def _deal(self, games: np.ndarray, seeds: np.ndarray, stock: np.ndarray) -> None:
        deal_games(self._games.arrays, self._own.learners, games, seeds, stock, self._seating)
        self._games.note_dealt(games)

    def _play(self, games: np.ndarray, actions: np.ndarray) -> int:
        """Play until every game waits for the learner or is done. Returns how many were forfeited."""
        arrays = self._games.arrays
        forfeits = 0
        rngs: dict[int, np.random.Generator] = {}
        self.started = False  # until the end: an opponent that raises leaves its game half played
        self._games.tell_of_deals()
        while True:
            waiting, forfeited = play_games(
                arrays, self._own, games, actions, self._compiled, self._options.skip_forced
            )
            forfeits += forfeited
            if not waiting:
                self.started = True
                return forfeits
            games = games[self._games.waits_for[games] >= 0]
            actions = self._ask(games, rngs)

    def _ask(self, games: np.ndarray, rngs: dict[int, np.random.Generator]) -> np.ndarray:
        """The actions of the agents in Python that these games wait for. `rngs` are for their `act_batch`."""
        seeds, actions = np.empty((2, len(games)), np.int64)
        seeds_for_agents(self._games.arrays, games, seeds)
        movers = self._games.waits_for[games]
        for number, seats in self._games.numbered_agents():
            rows = (movers == number).nonzero()[0]
            if len(rows):
                if seats.in_batches and number not in rngs:
                    rngs[number] = np.random.default_rng(seeds[rows[0]])
                own = rngs[number] if seats.in_batches else map(np.random.default_rng, seeds[rows].tolist())
                actions[rows] = self._games.ask(seats, games[rows], own)
        return actions
