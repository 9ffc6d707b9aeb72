"""`BatchEnv`: thousands of games stepped by one call."""

import functools
import os
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents import Agent, Positions
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import IllegalActionError, Rules, View
from dominoes_rl.engine.batch import GameBatch, first_illegal
from dominoes_rl.engine.chance import EPISODES, checked_seed, stream
from dominoes_rl.engine.deals import Deal
from dominoes_rl.engine.match import why_illegal
from dominoes_rl.engine.observation import observation_size, observe, write_mask
from dominoes_rl.engine.play import is_legal
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.engine.table import NOBODY, NOTHING, Table
from dominoes_rl.engine.view import actions_at
from dominoes_rl.envs.episodes import (
    EpisodeOptions,
    game_seeds,
    next_episode_seeds,
    warn_of_forfeit,
)
from dominoes_rl.envs.games import (
    AT_DECISIONS,
    AT_EVERY_MOVE,
    MAX_GAMES,
    GameArrays,
    Games,
    forfeit,
    play_on,
    start_at_a_stop,
)
from dominoes_rl.envs.guessed_games import alike_to_movers, fill_with_guesses
from dominoes_rl.envs.state import Hidden

MAX_THREADS = 256
SLICE = 2048  # games that a thread takes at once


class StepArrays(NamedTuple):
    """Where the kernels write the fields of a `Step`, a row for each game."""

    observation: np.ndarray
    action_mask: np.ndarray
    seat: np.ndarray
    rewards: np.ndarray
    done: np.ndarray
    final_observation: np.ndarray


@kernel
def _reset_games(games: GameArrays, seeds: np.ndarray, out: StepArrays) -> None:
    for game in range(len(seeds)):
        start_at_a_stop(games.tables[game], games.histories[game], games.episodes[game], seeds[game])
        _show(games.tables[game], game, out)


@kernel
def _step_games(games: GameArrays, actions: np.ndarray, out: StepArrays, start: int, stop: int) -> int:
    """Step games `start` to `stop`, and return how many were forfeited."""
    forfeits = 0
    for game in range(start, stop):
        table = games.tables[game]
        history = games.histories[game]
        episode = games.episodes[game]
        mover = table.seat
        if is_legal(table, actions[game]):
            play_on(table, history, episode, None, actions[game], out.rewards[game])
        else:
            forfeit(table, episode, out.rewards[game])
            forfeits += 1
        if episode.waits_for == NOBODY:
            out.done[game] = True
            observe(table, mover, out.final_observation[game])
            start_at_a_stop(table, history, episode, stream(table.seed, EPISODES, 0))
        _show(table, game, out)
    return forfeits


@inline
def _show(table: Table, game: int, out: StepArrays) -> None:
    observe(table, table.seat, out.observation[game])
    write_mask(table, table.seat, out.action_mask[game])
    out.seat[game] = table.seat


@dataclass(frozen=True, eq=False)
class Step:
    """What `BatchEnv.reset` and `step` return. Every array has a row for each game, and is yours to keep.

    Where `done`, the game has been reset, so the first three arrays already show its next episode.

    Attributes:
        observation: What the seat to move sees, as int8.
        action_mask: 1 for each legal action of that seat, as int8.
        seat: The seat to move.
        rewards: What this step paid, as float32, with a column for each seat.
        done: Whether this step ended the episode.
    """

    observation: np.ndarray
    action_mask: np.ndarray
    seat: np.ndarray
    rewards: np.ndarray
    done: np.ndarray
    _endings: tuple[np.ndarray, np.ndarray] = field(repr=False)

    @functools.cached_property
    def final_observation(self) -> np.ndarray:
        """Where `done`, the hand that ended, seen by the seat whose action you gave. Zeros elsewhere."""
        games, rows = self._endings
        final = np.zeros(self.observation.shape, np.int8)
        final[games] = rows
        return final


class StepMaker:
    """Each step's arrays are the caller's to keep. Their memory is reused only once no view of them is left.

    Fresh memory would do, but touching it for the first time costs as much as playing the games.
    """

    def __init__(self, rules: Rules, games: int) -> None:
        self._rules = rules
        self._games = games
        self._endings = np.empty((games, observation_size(rules)), np.int8)
        self._lent: list[tuple[memoryview, weakref.ref[np.ndarray]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return StepMaker, (self._rules, self._games)

    def blank(self) -> StepArrays:
        games = self._games
        split = self._endings.size
        free = next((i for i, (_, loan) in enumerate(self._lent) if loan() is None), None)
        size = split + games * self._rules.num_actions
        memory = np.empty(size, np.int8).data if free is None else self._lent.pop(free)[0]
        loan = np.frombuffer(memory, np.int8)  # every view of it keeps it alive
        self._lent = [*self._lent[-2:], (memory, weakref.ref(loan))]
        return StepArrays(
            loan[:split].reshape(games, -1),
            loan[split:].reshape(games, -1),
            np.empty(games, np.int64),
            np.zeros((games, self._rules.players), np.float32),
            np.zeros(games, bool),
            self._endings,
        )

    def finish(self, arrays: StepArrays) -> Step:
        observation, mask, seat, rewards, done, endings = arrays
        games = np.flatnonzero(done)
        return Step(observation, mask, seat, rewards, done, (games, endings[games]))


class _Asked(NamedTuple):
    """An agent that `ask` keeps seated, since it has a memory or was the last to be asked."""

    agent: Agent
    seats: Seats


class BatchEnv:
    """Games that are stepped together, each from the seat to move, and reset themselves when they end.

    Args:
        num_games: How many games there are.
        rules: Which game is played.
        episode: "match", or "hand" for a single hand.
        reward: "win" pays 1 to the winner of the episode, and "points" pays each hand's points. The other
            sides share the loss of the same amount.
        illegal: "forfeit" makes an illegal action lose the episode, and "raise" makes it an error.
        skip_forced: Whether an action that is the only legal one, such as a draw, is made automatically.
        threads: How many threads share the work of a step.

    Attributes:
        forfeits: How many episodes an illegal action has lost, since the environment was made.

    >>> env = BatchEnv(1000)
    >>> step = env.reset(seed=0)
    >>> step = env.step(step.action_mask.argmax(axis=1))
    >>> step.observation.shape, step.rewards.shape
    ((1000, 341), (1000, 2))
    """

    forfeits: int

    def __init__(
        self,
        num_games: int,
        rules: Rules | None = None,
        *,
        episode: str = "match",
        reward: str = "win",
        illegal: str = "forfeit",
        skip_forced: bool = False,
        threads: int = 1,
    ) -> None:
        self.num_games = whole_number("num_games", num_games, 1, MAX_GAMES)
        self.rules = checked_rules(rules)
        options = EpisodeOptions.of(episode, reward, illegal, skip_forced)
        self._forfeits_illegal = options.forfeits
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._games = Games(
            self.rules, self.num_games, single_hand=options.single_hand, pays_points=options.pays_points
        )
        self._games.episodes["stops"] = AT_DECISIONS if options.skip_forced else AT_EVERY_MOVE
        self._steps = StepMaker(self.rules, self.num_games)
        self._asked: list[_Asked] = []
        self._started = False
        self._from_one_view = False
        self.forfeits = 0

    @classmethod
    def from_view(
        cls,
        view: View,
        guesses: Sequence[Deal],
        *,
        episode: str = "hand",
        reward: str = "points",
        skip_forced: bool = True,
        seed: int | None = None,
        **options: Any,
    ) -> Self:
        """A game in each guess at the hidden tiles, at a view's position and ready to `step`.

        A game that ends is dealt afresh, as in any batch, so a play-out is over at its first `done`.

        Args:
            view: A seat's view of a hand that isn't over.
            guesses: Each has every hand and the boneyard as they are now, as from `Beliefs(view).samples`.
            episode: As for `BatchEnv`.
            reward: As for `BatchEnv`.
            skip_forced: As for `BatchEnv`. The view's own move is always yours to give.
            seed: Fixes the deals of the later hands.
            **options: `illegal` and `threads`, as for `BatchEnv`.

        >>> from dominoes_rl import Game
        >>> from dominoes_rl.agents import Beliefs
        >>> game = Game(seed=3)
        >>> view = game.view(game.seat)
        >>> batch = BatchEnv.from_view(view, Beliefs(view).samples(100, np.random.default_rng(0)))
        >>> batch.step(np.full(100, view.legal_actions[0])).observation.shape
        (100, 341)
        """
        rules = checked_view(view).rules
        if not isinstance(guesses, Sequence) or not 1 <= len(guesses) <= MAX_GAMES:
            raise InputError(f"give a list of 1 to {MAX_GAMES:,} guesses, as from Beliefs(view).samples")
        env = cls(len(guesses), rules, episode=episode, reward=reward, skip_forced=skip_forced, **options)
        fill_with_guesses(env._games.batch, view, guesses)
        env._games.batch.tables["seed"] = game_seeds(checked_seed(seed), env.num_games)
        env._games.note_dealt(np.arange(env.num_games))
        env._started = True
        env._from_one_view = True
        return env

    def reset(self, seed: int | Sequence[int] | None = None) -> Step:
        """Start every game, from one `seed` or one each. With none, they go on to their next episodes."""
        if isinstance(seed, Sequence) or np.ndim(seed):  # type: ignore[arg-type]
            seeds = np.array([checked_seed(each) for each in seed], np.int64)  # type: ignore[union-attr]
            if len(seeds) != self.num_games:
                raise InputError(
                    f"give one seed, or one for each of the {self.num_games} games, not {len(seeds)}"
                )
        elif seed is None and self._started:
            seeds = next_episode_seeds(self.seeds)
        else:
            seeds = game_seeds(checked_seed(seed), self.num_games)
        arrays = self._steps.blank()
        _reset_games(self._games.arrays, seeds, arrays)
        self._games.note_dealt(np.arange(self.num_games))
        self._started = True
        return self._steps.finish(arrays)

    def step(self, actions: Any) -> Step:
        """Play `actions`, an integer array with one for every game."""
        self._check_started()
        actions = checked_actions(actions, self.num_games)
        # Only a mistake needs explaining, so under "forfeit" the legal moves aren't checked twice.
        if not self._forfeits_illegal:
            game = first_illegal(self._games.batch.tables, actions)
            if game != NOTHING:
                raise IllegalActionError(self._why_illegal(game, int(actions[game])))
        arrays = self._steps.blank()
        run = functools.partial(_step_games, self._games.arrays, actions, arrays)
        forfeits = run(0, self.num_games) if self._threads == 1 else self._share(run)
        if forfeits:
            self.forfeits += forfeits
            warn_of_forfeit("An action in the batch is illegal", "step.action_mask", self.forfeits)
        step = self._steps.finish(arrays)
        done = step._endings[0]  # noqa: SLF001
        if len(done):
            self._games.note_dealt(done)
        return step

    @property
    def seeds(self) -> np.ndarray:
        """Each game's current seed: `Game(rules, seed)` has the same deals."""
        return self._games.batch.tables["seed"].copy()

    def view(self, game: int) -> View:
        """What the seat to move in one `game`, given by its number, knows."""
        self._check_started()
        game = whole_number("game", game, 0, self.num_games - 1)
        return self._games.batch.view(self.rules, game, game_id=int(self._games.ids[game]))

    def state(self) -> np.ndarray:
        """(games, size) int8, for a critic only: the mover's observation, and then the hidden tiles.

        Those are a flag for each tile in each hand, from the mover's on, and each tile's place in the
        boneyard, counted from 1.
        """
        return Hidden.of(self._games.batch.tables).states(self.positions())

    def ask(self, agent: Agent, rng: np.random.Generator, where: Any = None) -> np.ndarray:
        """An agent's actions, without playing them.

        Args:
            agent: Any agent, such as `load_agent("greedy")`. One with `act_batch` is asked once, about the
                games in which it has a choice. One with a memory is reset or told to forget as episodes
                begin and end, so ask the same object each time.
            rng: The source of its randomness.
            where: A boolean for each game, to ask about only some of them.

        Returns:
            An action for each game that was asked about, in order.
        """
        if not (hasattr(agent, "act") or hasattr(agent, "act_batch")):
            raise InputError(f'ask takes an agent, as from load_agent("greedy"), not {brief(agent)}')
        games = self._games_where(where)
        seats = self._seated(agent, games)
        if self._from_one_view and seats.is_compiled and isinstance(agent, Policy) and not agent.temperature:
            # Many guesses look the same to the mover, and a network then has one answer for them all.
            first, copies = alike_to_movers(self._games.batch, games)
            return self._games.ask(seats, games[first], rng)[copies]
        return self._games.ask(seats, games, rng)

    def positions(self, where: Any = None) -> Positions:
        """What the seat to move knows in every game, or in those `where` a boolean for each game is true.

        Later steps don't change it. Without `skip_forced`, some rows have just one legal action.
        """
        return self._games.positions(self._games_where(where))

    def __getstate__(self) -> dict[str, Any]:
        """The agents that have been asked are the caller's, and no part of the games."""
        return vars(self) | {"_asked": []}

    def _seated(self, agent: Agent, games: np.ndarray) -> Seats:
        """The agent, in the seats that are to move in these games."""
        self._end_finished_games(keep=agent)
        seats = next((each.seats for each in self._asked if each.agent is agent), None)
        ids = self._games.ids[games]
        if seats is None:
            seats = Seats(agent)
            is_stateless = not (seats.keeps_notes or seats.forgets or isinstance(agent, type))
            if is_stateless and seats.needs_starting:  # it needs only the ids, and isn't kept
                seats.game_ids.update(zip(games.tolist(), ids.tolist(), strict=True))
                return seats
            self._asked.append(_Asked(agent, seats))
        if seats.needs_starting:
            movers = self._games.batch.tables["seat"][games]
            for game, seat, game_id in zip(games.tolist(), movers.tolist(), ids.tolist(), strict=True):
                seats.join(game, seat, game_id)
        return seats

    def _end_finished_games(self, keep: Agent) -> None:
        """Tell the agents that have been asked, and drop those that are left with no game."""
        ids = self._games.ids
        for each in self._asked:
            each.seats.end(*[game for game, old in each.seats.game_ids.items() if old != ids[game]])
        self._asked = [each for each in self._asked if each.agent is keep or each.seats.game_ids]

    def _games_where(self, where: Any) -> np.ndarray:
        self._check_started()
        if where is not None and (np.shape(where) != (self.num_games,) or np.asarray(where).dtype != bool):
            raise InputError(f"where must be {self.num_games} booleans, one a game")
        return np.arange(self.num_games) if where is None else np.flatnonzero(where)

    def _share(self, run: Callable[[int, int], int]) -> int:
        """Threads take the games a slice at a time, so that a slow core holds nobody up."""
        size = min(SLICE, -(-self.num_games // self._threads))
        starts = iter(range(0, self.num_games, size))

        def work() -> int:
            return sum(run(start, min(start + size, self.num_games)) for start in starts)

        others = [_pool(os.getpid()).submit(work) for _ in range(self._threads - 1)]
        return work() + sum(other.result() for other in others)

    def _check_started(self) -> None:
        if not self._started:
            raise InputError("call reset() first")

    def _why_illegal(self, game: int, action: Any) -> str:
        tables = self._games.batch.tables
        why = why_illegal(action, int(tables[game]["seat"]), actions_at(tables, game), self.rules)
        return f"in game {game}, {why}"


def checked_actions(actions: Any, games: int, each: str = "one a game") -> np.ndarray:
    """A private int64 copy, so that nothing can change an action between its check and its use."""
    try:
        array = np.asarray(actions)
    except ValueError as error:
        raise InputError(f"actions must be {games} integers, {each}") from error
    if array.shape != (games,):
        raise InputError(f"actions must have shape ({games},), {each}, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise InputError(f"actions must be 64-bit integers or smaller, not {array.dtype}; use .astype(int)")
    return array.astype(np.int64)


def batch_of(env: BatchEnv) -> GameBatch:
    """The games behind an environment, hidden tiles and all, for the package's own trainers."""
    return env._games.batch  # noqa: SLF001


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: threads don't survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, "dominoes-rl")
