"""`BatchEnv`: thousands of games a call."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents import Agent, Positions
from dominoes_rl.agents.asking import ask_batch, ask_one
from dominoes_rl.agents.compiled.agent import choose_in, is_compiled
from dominoes_rl.agents.protocol import acts_in_batches
from dominoes_rl.engine import IllegalActionError, Rules, View
from dominoes_rl.engine.batch import GameBatch, first_illegal, forced_actions
from dominoes_rl.engine.chance import EPISODES, SLOTS, checked_seed, stream
from dominoes_rl.engine.match import why_illegal
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.engine.table import NOTHING
from dominoes_rl.engine.view import actions_at
from dominoes_rl.envs.batch.kernels import reset_games, step_games
from dominoes_rl.envs.batch.step import Step, StepMaker
from dominoes_rl.envs.episodes import EpisodeOptions, warn_of_forfeit

MAX_GAMES = 2**21
MAX_THREADS = 256
SLICE = 2048  # games that a thread takes at once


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
        self._options = EpisodeOptions.of(episode, reward, illegal, skip_forced)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._batch = GameBatch.blank(self.rules, self.num_games)
        self._steps = StepMaker(self.rules, self.num_games)
        self._started = False
        self.forfeits = 0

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
            seeds = slot_seeds(checked_seed(seed), self.num_games)
        arrays = self._steps.blank()
        reset_games(self._batch, seeds, self._options, arrays)
        self._started = True
        return self._steps.finish(arrays)

    def step(self, actions: Any) -> Step:
        """Play `actions`, an integer array with one for every game."""
        self._check_started()
        actions = checked_actions(actions, self.num_games)
        # Only a mistake needs explaining, so under "forfeit" the legal moves aren't checked twice.
        if not self._options.forfeits and (game := first_illegal(self._batch.tables, actions)) != NOTHING:
            raise IllegalActionError(self._why_illegal(game, int(actions[game])))
        arrays = self._steps.blank()
        run = functools.partial(step_games, self._batch, actions, self._options, arrays)
        forfeits = run(0, self.num_games) if self._threads == 1 else self._share(run)
        if forfeits:
            self.forfeits += forfeits
            warn_of_forfeit("An action in the batch is illegal", "step.action_mask")
        return self._steps.finish(arrays)

    @property
    def seeds(self) -> np.ndarray:
        """Each game's current seed: `Game(rules, seed)` has the same deals."""
        return self._batch.tables["seed"].copy()

    def view(self, game: int) -> View:
        """What the seat to move in one `game`, given by its number, knows."""
        self._check_started()
        game = whole_number("game", game, 0, self.num_games - 1)
        return self._batch.view(self.rules, game)

    def ask(self, agent: Agent, rng: np.random.Generator, where: Any = None) -> np.ndarray:
        """An agent's actions, without playing them.

        Args:
            agent: Any agent, such as `load_agent("greedy")`. One with `act_batch` is asked once, about the
                games in which it has a choice.
            rng: The source of its randomness.
            where: A boolean for each game, to ask about only some of them.

        Returns:
            An action for each game that was asked about, in order.
        """
        if not (hasattr(agent, "act") or hasattr(agent, "act_batch")):
            raise InputError(f'ask takes an agent, as from load_agent("greedy"), not {brief(agent)}')
        games = self._games_where(where)
        if is_compiled(agent):
            return choose_in(agent, self.rules, self._batch.tables, games, rng)
        actions = np.empty(len(games), np.int64)
        if acts_in_batches(agent):
            forced_actions(self._batch.tables, games, actions)
            if (decisions := actions == NOTHING).any():
                positions = Positions(self.rules, self._batch.as_movers_know(games[decisions]))
                actions[decisions] = ask_batch(agent, positions, rng)
            return actions
        for i, game in enumerate(games.tolist()):
            actions[i] = ask_one(agent, self.view(game), rng, f"{type(agent).__name__}: in game {game}, ")
        return actions

    def positions(self, where: Any = None) -> Positions:
        """What the seat to move knows in every game, or in those `where` a boolean for each game is true.

        Later steps don't change it. Without `skip_forced`, some rows have just one legal action.
        """
        return Positions(self.rules, self._batch.as_movers_know(self._games_where(where)))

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
        seat = int(self._batch.tables[game]["seat"])
        return (
            f"in game {game}, {why_illegal(action, seat, actions_at(self._batch.tables, game), self.rules)}"
        )


def checked_actions(actions: Any, games: int) -> np.ndarray:
    """A private int64 copy, so that nothing can change an action between its check and its use."""
    try:
        array = np.asarray(actions)
    except ValueError as error:
        raise InputError(f"actions must be {games} integers, one a game") from error
    if array.shape != (games,):
        raise InputError(f"actions must have shape ({games},), one a game, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise InputError(f"actions must be 64-bit integers or smaller, not {array.dtype}; use .astype(int)")
    return array.astype(np.int64)


def batch_of(env: BatchEnv) -> GameBatch:
    """The games behind an environment, hidden tiles and all, for the package's own trainers."""
    return env._batch  # noqa: SLF001


def slot_seeds(seed: int, games: int) -> np.ndarray:
    """Game 0 plays the seed itself, and the others streams hashed from it."""
    seeds = np.full(games, seed, np.int64)
    _hash_seeds(seeds[1:], SLOTS, 1)
    return seeds


def next_episode_seeds(seeds: np.ndarray) -> np.ndarray:
    _hash_seeds(seeds := seeds.copy(), EPISODES, 0)
    return seeds


@kernel
def _hash_seeds(seeds: np.ndarray, purpose: int, stride: int) -> None:
    for i in range(len(seeds)):
        seeds[i] = stream(seeds[i], purpose, stride * (i + 1))


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: threads don't survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, "dominoes-rl")
