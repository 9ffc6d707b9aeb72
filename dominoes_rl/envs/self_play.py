"""`SelfPlay`: the games that a learning algorithm collects its experience from, ours or a user's."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, one_of, whole_number
from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents import Positions
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.search.match_odds import match_gain, typical_points
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import IllegalActionError, Rules
from dominoes_rl.engine.batch import GameBatch, first_illegal, restore_batch
from dominoes_rl.engine.chance import EPISODES, checked_seed, stream
from dominoes_rl.engine.match import why_illegal
from dominoes_rl.engine.play import forced_action
from dominoes_rl.engine.rules import MAX_PLAYERS, checked_rules
from dominoes_rl.engine.table import NOTHING, Table
from dominoes_rl.engine.view import actions_at
from dominoes_rl.envs.batch import (
    MAX_GAMES,
    advance,
    begin,
    checked_actions,
)
from dominoes_rl.envs.episodes import EpisodeOptions, GameIds, slot_seeds
from dominoes_rl.envs.options import weighted_pool
from dominoes_rl.envs.state import Hidden

SELF = "self"
LEARNER, FORCED = -1, -2  # in place of a fixed agent's number: who holds a seat, or what a game waits for


@dataclass(frozen=True, eq=False)
class Turn:
    """What `SelfPlay.turn` returns: one decision of the learner in each game. Later steps don't change it.

    Attributes:
        positions: The decisions, each as its mover knows it. Each has two or more legal actions.
        games: (B,) the game of each row.
        seats: (B,) the seat that moves.
    """

    positions: Positions
    games: np.ndarray
    seats: np.ndarray
    _hidden: Hidden = field(repr=False)

    @functools.cached_property
    def state(self) -> np.ndarray:
        """(B, size) int8, for a critic only: the observation and the hidden tiles, as in `BatchEnv.state`."""
        return self._hidden.states(self.positions)


class Result(NamedTuple):
    """What `SelfPlay.step` returns: all that happened in each game, up to the learner's next decision.

    Attributes:
        rewards: (games, players) float32. Only the end of a hand pays, and a typical win is worth about 1.
        ended: (games,) whether a hand ended.
        done: (games,) whether the match ended with it. A new one has then been dealt.
        winner: (games,) where `done`, the seat that won the match, or a team's lower seat. Elsewhere, -1.
        seats: (games,) the seat whose action was given.
    """

    rewards: np.ndarray
    ended: np.ndarray
    done: np.ndarray
    winner: np.ndarray
    seats: np.ndarray


class SelfPlay:
    """Many matches at once, which stop only where the learner has a choice. It needs nothing but NumPy.

    Forced moves and the fixed agents' moves are played inside. Each game keeps its opponent, and the learner
    keeps its seats in it, from one match to the next.

    Args:
        num_games: How many games there are.
        rules: Which game is played.
        opponents: "self" gives the learner every seat. Against an agent, or the name of one, it holds one
            side. A list gives each of its entries an equal share of the games, and a dict such as
            {"self": 2, "greedy": 1} gives the shares.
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
        opponents: AgentSpec | Sequence[AgentSpec] | Mapping[Any, float] = SELF,
        partner: AgentSpec | None = None,
        objective: str = "match",
        seed: int | None = 0,
    ) -> None:
        num_games, rules = whole_number("num_games", num_games, 1, MAX_GAMES), checked_rules(rules)
        listed = isinstance(opponents, list | tuple)
        pool = [(each, 1.0) for each in opponents] if listed else weighted_pool(opponents)  # type: ignore[union-attr]
        if not pool:
            raise InputError('name at least one opponent, or "self"')
        self._rng = np.random.default_rng(seed := checked_seed(seed))
        agents, holders = assign_seats([rules] * num_games, pool, partner, self._rng)
        self._collector = Collector(rules, objective, seed, agents, holders)
        self.num_games, self.rules = num_games, rules

    def turn(self) -> Turn:
        """The learner's next decision in every game."""
        self._play_to_the_learner()  # there is something to play at first, and after an opponent has raised
        batch, games = self._collector.batch, np.arange(self.num_games)
        game_ids = self._collector.ids.current
        positions = Positions(self.rules, batch.as_movers_know(games), game_ids)
        return Turn(positions, games, positions.ids - game_ids, Hidden.of(batch.tables))

    def step(self, actions: Any) -> Result:
        """Play `actions`, an integer for each row of the turn. A mistake in them changes nothing."""
        tables = self._collector.batch.tables
        actions = checked_actions(actions, self.num_games, "one for each row of the turn")
        self._play_to_the_learner()
        if (row := first_illegal(tables, actions)) != NOTHING:
            why = why_illegal(
                int(actions[row]), int(tables[row]["seat"]), actions_at(tables, row), self.rules
            )
            raise IllegalActionError(f"in row {row}, {why}")
        result = self._collector.move(np.arange(self.num_games), actions, self._rng)
        self._play_to_the_learner(result)
        return result

    def _play_to_the_learner(self, result: Result | None = None) -> None:
        while len(games := np.flatnonzero(self._collector.waits_for != LEARNER)):
            more = self._collector.move(games, np.full(len(games), NOTHING), self._rng)
            if result is not None:
                # What a new match pays before the learner's first decision isn't its doing.
                rows = np.flatnonzero(more.ended & ~result.done[games])
                result.rewards[games[rows]] += more.rewards[rows]
                for whole, part in zip(result[1:4], more[1:4], strict=True):
                    whole[games[rows]] = part[rows]


def assign_seats(
    rules_of_games: Sequence[Rules],
    pool: Sequence[tuple[Any, float]],
    partner: AgentSpec | None,
    rng: np.random.Generator,
) -> tuple[list[AgentSpec], np.ndarray]:
    """The fixed agents, and (games, players) which of them holds each seat, or LEARNER."""
    size, players = len(rules_of_games), rules_of_games[0].players
    shares = np.cumsum([share for _, share in pool])
    kinds = rng.permutation(np.searchsorted(shares, (np.arange(size) + 0.5) / size * shares[-1]))
    agents, holders = list[AgentSpec](), np.full((size, players), LEARNER)
    for kind, (spec, _) in enumerate(pool):
        if not (isinstance(spec, str) and spec == SELF):
            for game in np.flatnonzero(kinds == kind).tolist():
                side, own = rules_of_games[game].side, int(rng.integers(players))
                holders[game] = [
                    LEARNER if side(seat) == side(own) else len(agents) for seat in range(players)
                ]
            agents.append(spec)
    if partner is not None and not (isinstance(partner, str) and partner == SELF):
        if not all(rules.teams for rules in rules_of_games):
            raise InputError(
                'a partner needs teams, as in Rules(players=4, teams=True) or Rules.named("latin")'
            )
        lower = rng.random((size, 2)) < 0.5  # for each team, whether the partner takes its lower seat
        holders[np.hstack([lower, ~lower]) & (holders == LEARNER)] = len(agents)
        agents.append(partner)
    return agents, holders


class Collector:
    """The games of a `SelfPlay`, a move at a time. The built-in trainer has one for each set of its rules."""

    def __init__(
        self, rules: Rules, objective: str, seed: int, agents: Sequence[AgentSpec], holders: np.ndarray
    ) -> None:
        for_points = one_of("objective", objective, ("match", "points")) == "points"
        self._options = EpisodeOptions.of("match", "points" if for_points else "win", "raise", True)
        self.rules, self._typical, self._holders = rules, typical_points(rules), holders
        self.batch, self.ids = GameBatch.blank(rules, len(holders)), GameIds(len(holders))
        self.waits_for = np.empty(len(holders), np.int64)  # a fixed agent's number, LEARNER or FORCED
        self._seated: list[tuple[Seats, np.ndarray]] = []
        self._agents = [self._seat(spec, holders == number) for number, spec in enumerate(agents)]
        is_shown = np.array([*(seats.needs_forced_moves for seats in self._agents), False])[holders]
        self._shown = is_shown @ (1 << np.arange(rules.players))  # the seats whose forced moves are asked for
        _begin_games(self.batch, slot_seeds(seed, len(holders)), self._shown)
        _find_movers(self.batch.tables, holders, self.waits_for)

    def teacher(self, spec: AgentSpec) -> Seats:
        """An agent that looks over the learner's shoulder, for `ask`."""
        return self._seat(spec, self._holders == LEARNER)

    def ask(self, seats: Seats, games: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return seats.ask_games(self.rules, self.batch, games, itertools.repeat(rng))

    def move(self, games: np.ndarray, actions: np.ndarray, rng: np.random.Generator) -> Result:
        """One move in each of these games. `actions` has the learner's, which are legal, and else NOTHING."""
        for number, seats in enumerate(self._agents):
            theirs = self.waits_for[games] == number
            actions[theirs] = self.ask(seats, games[theirs], rng)
        size, seating = len(games), (self._holders, self._shown, self.waits_for)
        rewards, flags = np.zeros((size, self.rules.players), np.float32), np.empty((2, size), bool)
        result = Result(rewards, flags[0], flags[1], np.empty(size, np.int64), np.empty(size, np.int64))
        _move_games(self.batch, games, actions, seating, self._options, self._typical, result)
        if self._options.pays_points:
            rewards /= self._typical
        self.ids.renew(done := games[result.done])
        for seats, held in self._seated:
            _start(seats, done, held)
        return result

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        restore_batch(self.batch, snapshot)
        _find_movers(self.batch.tables, self._holders, self.waits_for)

    def _seat(self, spec: AgentSpec, held: np.ndarray) -> Seats:
        self._seated.append((seats := Seats(spec, self.rules), held))
        _start(seats, np.arange(len(held)), held)
        return seats


def _start(seats: Seats, games: np.ndarray, held: np.ndarray) -> None:
    if seats.needs_starting:
        games = games[held[games].any(1)]
        seats.start_games(games, held[games])


@kernel
def _begin_games(batch: GameBatch, seeds: np.ndarray, shown: np.ndarray) -> None:
    for game in range(len(seeds)):
        begin(batch.tables[game], batch.histories[game], seeds[game], shown[game])


@kernel
def _move_games(
    batch: GameBatch, games: np.ndarray, actions: np.ndarray, seating: tuple[np.ndarray, ...],
    options: EpisodeOptions, typical: float, out: Result,
) -> None:  # fmt: skip
    holders, shown, waits_for = seating
    scores = scratch_words(MAX_PLAYERS)
    for row in range(len(games)):
        game = games[row]
        table, history = batch.tables[game], batch.histories[game]
        out.seats[row], hands = table.seat, table.hands_played
        for seat in range(MAX_PLAYERS):
            scores[seat] = table.scores[seat]
        action = forced_action(table) if actions[row] == NOTHING else actions[row]
        out.done[row] = advance(table, history, action, options, shown[game], out.rewards[row])
        out.ended[row], out.winner[row] = table.hands_played != hands, table.match_winner
        if out.ended[row] and not options.pays_points:
            for seat in range(table.players):
                out.rewards[row, seat] = match_gain(table, scores, seat, table.match_winner, typical)
        if out.done[row]:
            begin(table, history, stream(table.seed, EPISODES, 0), shown[game])
        # Elsewhere, the learner's forced moves have just been played.
        waits_for[game] = _mover(table, holders[game]) if out.done[row] else holders[game, table.seat]


@kernel
def _find_movers(tables: np.ndarray, holders: np.ndarray, waits_for: np.ndarray) -> None:
    for game in range(len(tables)):
        waits_for[game] = _mover(tables[game], holders[game])


@inline
def _mover(table: Table, holders: np.ndarray) -> int:
    """A first hand with no choice in it starts with a forced move, whoever has it."""
    holder = holders[table.seat]
    return FORCED if holder == LEARNER and forced_action(table) != NOTHING else holder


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
    games, own = np.arange(size), np.arange(len(results) * size).reshape(-1, size)
    links = Links(own.copy(), np.zeros(own.shape, np.float32), *np.zeros((2, *own.shape), bool))
    # Going backwards, each seat of each game carries what lies ahead of it.
    following, paid = np.full((size, players), NOTHING), np.zeros((size, players), np.float32)
    ends = np.zeros((size, players), bool)
    for step, result in reversed(list(enumerate(results))):
        over, movers = result.ended if by_hand else result.done, (games, result.seats)
        following[over], paid[over], ends[over] = NOTHING, 0, True
        paid += result.rewards
        goes_on = following[movers] != NOTHING
        links.next[step, goes_on] = following[movers][goes_on]
        links.ended[step], links.complete[step] = ends[movers], ends[movers] | goes_on
        links.rewards[step] = paid[movers] * links.complete[step]
        following[movers], paid[movers], ends[movers] = own[step], 0, False
    return links
