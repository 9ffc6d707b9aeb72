"""`SelfPlay`: the games that a learning algorithm collects its experience from, ours or a user's."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, one_of, whole_number
from dominoes_rl.agents import Positions
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.engine import IllegalActionError, Rules
from dominoes_rl.engine.batch import first_illegal
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.match import why_illegal
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.engine.table import NOTHING
from dominoes_rl.engine.view import actions_at
from dominoes_rl.envs.batch import checked_actions
from dominoes_rl.envs.collector import Collector, Result
from dominoes_rl.envs.games import LEARNER, MAX_GAMES
from dominoes_rl.envs.pool import SELF, NumberedPool, choose_holders, share_out, weighted_pool
from dominoes_rl.envs.state import Hidden

Pool = AgentSpec | Sequence[AgentSpec] | Mapping[Any, float]
GONE = -1  # the index of an opponent that has left the pool


@dataclass(frozen=True, eq=False)
class Turn:
    """What `SelfPlay.turn` returns: one decision of the learner in each game. Later steps don't change it.

    Attributes:
        positions: The decisions, each as its mover knows it. Each has two or more legal actions.
        games: (B,) the game of each row.
        seats: (B,) the seat that moves.
        opponents: (B,) the match's opponent, as an index into the pool. It is -1 where the match began
            before `set_opponents`, against an opponent that has left the pool.
    """

    positions: Positions
    games: np.ndarray
    seats: np.ndarray
    opponents: np.ndarray
    _hidden: Hidden = field(repr=False)

    @functools.cached_property
    def state(self) -> np.ndarray:
        """(B, size) int8, for a critic only: the observation and the hidden tiles, as in `BatchEnv.state`."""
        return self._hidden.states(self.positions)


class SelfPlay:
    """Many matches at once, which stop only where the learner has a choice. It doesn't need torch.

    Forced moves and the fixed agents' moves are played inside. Each game keeps its opponent, and the learner
    keeps its seats in it, from one match to the next, until `set_opponents` is called.

    Args:
        num_games: How many games there are.
        rules: Which game is played.
        opponents: "self" gives the learner every seat. Against an agent, or the name of one, it holds one
            side. A list gives each of its entries an equal share of the games, and a dict such as
            {"self": 2, "greedy": 1} gives the shares. Every share above 0 gets at least one game.
        partner: In teams, an agent that takes the seat opposite each of the learner's.
        objective: "match" pays the rise in a seat's chance of winning the match, and "points" its net points.
        seed: Fixes the deals, the seats and the fixed agents' random numbers. None picks one at random.

    >>> games = SelfPlay(1000, opponents="greedy", seed=0)
    >>> turn = games.turn()
    >>> result = games.step(turn.positions.moves[:, 0])
    >>> turn.positions.observation.shape, turn.state.shape, result.rewards.shape
    ((1000, 341), (1000, 425), (1000, 2))
    """

    num_games: int
    rules: Rules

    def __init__(
        self,
        num_games: int,
        rules: Rules | None = None,
        opponents: Pool = SELF,
        partner: AgentSpec | None = None,
        objective: str = "match",
        seed: int | None = 0,
    ) -> None:
        self.num_games = whole_number("num_games", num_games, 1, MAX_GAMES)
        self.rules = checked_rules(rules)
        seed = checked_seed(seed)
        self._rng = np.random.default_rng(seed)
        self._pool = NumberedPool.of(_weighted(opponents), partner, self.rules)
        self._opponents = share_out(self._pool.weights, self.num_games, self._rng)
        self._next_opponents = self._opponents.copy()
        holders = self._holders(self._opponents)
        self._collector = Collector(self.rules, objective, seed, self._pool.agents, holders)
        self._games = self._collector.games
        self._has_begun = False
        self._turn: Turn | None = None
        self._answers: np.ndarray | None = None  # of the fixed agents, for a move that one of them broke off
        self._unfinished: tuple[np.ndarray, Result] | None = None  # such a step's actions, and its result

    def turn(self) -> Turn:
        """The learner's next decision in every game. After a step that raised, it is still the same turn."""
        if self._unfinished and self._turn:
            return self._turn
        self._check_finished()
        self._begin()
        games = np.arange(self.num_games)
        positions = self._games.positions(games)
        seats = self._games.batch.tables["seat"].astype(np.int64)
        hidden = Hidden.of(self._games.batch.tables)
        self._turn = Turn(positions, games, seats, self._opponents.copy(), hidden)
        return self._turn

    def step(self, actions: Any) -> Result:
        """Play `actions`, an integer for each row of the turn. A mistake in them changes nothing.

        If a fixed agent raises, call this again with the same actions. It goes on from where it stopped.
        """
        actions = checked_actions(actions, self.num_games, "one for each row of the turn")
        if not (self._unfinished and np.array_equal(actions, self._unfinished[0])):
            self._check_finished()
            self._begin()
            self._check_legal(actions)
            self._unfinished = actions, self._move(np.arange(self.num_games), actions)
        _, result = self._unfinished
        self._play_to_the_learner(result)
        self._unfinished = None
        self._turn = None
        return result

    def set_opponents(self, pool: Pool) -> None:
        """Share the games among a new `pool`, which is written as `opponents` is.

        A match in play keeps its opponent to its end. An agent that was in the last pool too, as the same
        object or by the same name of an unchanged file, isn't loaded again.
        """
        self._check_finished()
        self._begin()
        in_play = set(np.unique(self._games.holders).tolist())
        old = self._pool
        self._pool = old.changed(_weighted(pool), in_play, self.rules)
        self._games.agents = self._pool.agents
        numbers = self._pool.numbers.tolist()
        indices = [numbers.index(each) if each in numbers else GONE for each in old.numbers.tolist()]
        self._opponents = np.where(self._opponents == GONE, GONE, np.array(indices)[self._opponents])
        self._seat_next_matches(
            np.arange(self.num_games), share_out(self._pool.weights, self.num_games, self._rng)
        )

    def _begin(self) -> None:
        """The fixed agents may move first. Later, each step plays on to the learner itself."""
        if not self._has_begun:
            self._play_to_the_learner()
            self._has_begun = True

    def _check_finished(self) -> None:
        if self._unfinished:
            raise InputError("an agent raised in the last step; call step again with the same actions first")

    def _check_legal(self, actions: np.ndarray) -> None:
        tables = self._games.batch.tables
        row = first_illegal(tables, actions)
        if row != NOTHING:
            seat = int(tables[row]["seat"])
            why = why_illegal(int(actions[row]), seat, actions_at(tables, row), self.rules)
            raise IllegalActionError(f"in row {row}, {why}")

    def _play_to_the_learner(self, result: Result | None = None) -> None:
        waits_for = self._games.waits_for
        games = np.flatnonzero(waits_for != LEARNER)
        while len(games):
            if self._answers is None:
                self._answers = np.full(len(games), NOTHING)
            more = self._move(games, self._answers)
            self._answers = None
            if result is not None:
                # What a new match pays before the learner's first decision isn't its doing.
                rows = np.flatnonzero(more.ended & ~result.done[games])
                paid = games[rows]
                result.rewards[paid] += more.rewards[rows]
                result.ended[paid] = True
                result.done[paid] = more.done[rows]
                result.winner[paid] = more.winner[rows]
            games = games[waits_for[games] != LEARNER]
        self._games.tell_of_deals()

    def _move(self, games: np.ndarray, actions: np.ndarray) -> Result:
        result = self._collector.move(games, actions, self._rng)
        dealt = games[result.done]
        self._opponents[dealt] = self._next_opponents[dealt]
        weights = self._pool.weights
        if len(dealt) and np.count_nonzero(weights) > self.num_games:  # too many to have a game each
            self._seat_next_matches(
                dealt, self._rng.choice(len(weights), len(dealt), p=weights / weights.sum())
            )
        return result

    def _seat_next_matches(self, games: np.ndarray, opponents: np.ndarray) -> None:
        self._next_opponents[games] = opponents
        self._collector.seat_next_matches(games, self._holders(opponents))

    def _holders(self, opponents: np.ndarray) -> np.ndarray:
        rules = [self.rules] * len(opponents)
        return choose_holders(rules, self._pool.numbers[opponents], self._pool.partner, self._rng)


def _weighted(opponents: Pool) -> list[tuple[Any, float]]:
    pool = (
        [(each, 1.0) for each in opponents]
        if isinstance(opponents, list | tuple)
        else weighted_pool(opponents)
    )
    if not pool:
        raise InputError('name at least one opponent, or "self"')
    return pool


class Links(NamedTuple):
    """What followed each decision, for the seat that made it. Every array is (steps, games).

    A decision whose sequel hasn't been collected yet leads to itself, with no reward. So its target is its
    own value, and its advantage is 0.

    Attributes:
        next: The seat's next decision, as an index for `take` in any (steps, games) array or tensor. Where
            there is none, it is the decision's own.
        rewards: float32: what the seat was paid between the two.
        ended: Whether it was the seat's last decision, so that nothing follows the reward.
        complete: Whether its sequel is known: either it `ended`, or the next decision was collected.
    """

    next: np.ndarray
    rewards: np.ndarray
    ended: np.ndarray
    complete: np.ndarray


def link_decisions(results: Sequence[Result], until: str = "hand") -> Links:
    """Link each decision to the same seat's next. Seats don't alternate, and a loss comes on another's move.

    Args:
        results: What `SelfPlay.step` returned at some steps in a row.
        until: "hand" ends a seat's chain of decisions with each hand, and "match" only with the match.

    >>> games = SelfPlay(100)
    >>> links = link_decisions([games.step(games.turn().positions.moves[:, 0]) for _ in range(16)])
    >>> values = np.zeros((16, 100))  # such as the best Q-value at each decision
    >>> targets = links.rewards + ~links.ended * values.take(links.next)
    """
    by_hand = one_of("until", until, ("hand", "match")) == "hand"
    results = list(results)
    if not results or not all(isinstance(result, Result) for result in results):
        raise InputError("give a list of what SelfPlay.step returned, at one or more steps in a row")
    size, players = results[0].rewards.shape
    games = np.arange(size)
    own = np.arange(len(results) * size).reshape(-1, size)
    links = Links(own.copy(), np.zeros(own.shape, np.float32), *np.zeros((2, *own.shape), bool))
    # Going backwards, each seat of each game carries what lies ahead of it.
    following = np.full((size, players), NOTHING)
    paid = np.zeros((size, players), np.float32)
    ends = np.zeros((size, players), bool)
    for step, result in reversed(list(enumerate(results))):
        over = result.ended if by_hand else result.done
        movers = (games, result.seats)
        following[over] = NOTHING
        paid[over] = 0
        ends[over] = True
        paid += result.rewards
        goes_on = following[movers] != NOTHING
        links.next[step, goes_on] = following[movers][goes_on]
        links.ended[step] = ends[movers]
        links.complete[step] = ends[movers] | goes_on
        links.rewards[step] = paid[movers] * links.complete[step]
        following[movers] = own[step]
        paid[movers] = 0
        ends[movers] = False
    return links
