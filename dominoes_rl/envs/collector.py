"""`Collector`: the stepper's face for learning. It plays matches a move at a time, and deals again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.checks import one_of
from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.search.match_odds import match_gain, typical_points
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules
from dominoes_rl.engine.batch import restore_batch
from dominoes_rl.engine.chance import EPISODES, stream
from dominoes_rl.engine.play import forced_action
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, NOTHING, Table
from dominoes_rl.envs.episodes import game_seeds
from dominoes_rl.envs.games import (
    AT_DECISIONS,
    AT_EVERY_MOVE,
    FORCED,
    LEARNER,
    Episode,
    GameArrays,
    Games,
    play_on,
    start_at_a_stop,
)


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


class _Seating(NamedTuple):
    """Each game's next match. The arrays are (games, players)."""

    holders: np.ndarray
    stops: np.ndarray


class Collector:
    """The games of a `SelfPlay`. The built-in trainer has one for each set of its rules."""

    def __init__(
        self, rules: Rules, objective: str, seed: int, agents: Sequence[Seats | None], holders: np.ndarray
    ) -> None:
        self._for_points = one_of("objective", objective, ("match", "points")) == "points"
        self._typical = typical_points(rules)
        self.games = Games(rules, len(holders), pays_points=self._for_points)
        self.games.agents = list(agents)
        self._next = _Seating(np.empty(holders.shape, np.int64), np.empty(holders.shape, np.int64))
        self._answered = 0  # how many agents have answered for the move that is being made
        everywhere = np.arange(len(holders))
        self.seat_next_matches(everywhere, holders)
        _start_games(self.games.arrays, game_seeds(seed, len(holders)), self._next)
        self.games.note_dealt(everywhere)
        self.games.tell_of_deals()

    def seat_next_matches(self, games: np.ndarray, holders: np.ndarray) -> None:
        """Say who holds the seats of these games from their next matches on."""
        shown = [number for number, seats in self.games.numbered_agents() if seats.needs_forced_moves]
        self._next.holders[games] = holders
        self._next.stops[games] = np.where(np.isin(holders, shown), AT_EVERY_MOVE, AT_DECISIONS)

    def move(self, games: np.ndarray, actions: np.ndarray, rng: np.random.Generator) -> Result:
        """One move in each of these games. `actions` has the learner's, which are legal, and else NOTHING.

        If an agent raises, no game has moved, and `actions` has the answers so far. Calling this again with
        the same arrays asks for only the rest.
        """
        self._ask_agents(games, actions, rng)
        size = len(games)
        result = Result(
            rewards=np.zeros((size, self.games.rules.players), np.float32),
            ended=np.empty(size, bool),
            done=np.empty(size, bool),
            winner=np.empty(size, np.int64),
            seats=np.empty(size, np.int64),
        )
        _move_games(self.games.arrays, games, actions, self._next, self._typical, result)
        if self._for_points:
            result.rewards[:] /= self._typical
        self.games.note_dealt(games[result.done])
        return result

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        restore_batch(self.games.batch, snapshot)
        _find_movers(self.games.arrays)

    def _ask_agents(self, games: np.ndarray, actions: np.ndarray, rng: np.random.Generator) -> None:
        agents = self.games.numbered_agents()
        if not agents:
            return
        waits_for = self.games.waits_for[games]
        for number, seats in agents[self._answered :]:
            rows = np.flatnonzero((waits_for == number) & (actions == NOTHING))
            answers = actions[rows]
            try:
                self.games.ask(seats, games[rows], rng, answers)
            finally:
                actions[rows] = answers
            self._answered += 1
        self._answered = 0


@kernel
def _start_games(games: GameArrays, seeds: np.ndarray, seating: _Seating) -> None:
    for game in range(len(seeds)):
        _start_match(games, game, seeds[game], seating)


@inline
def _start_match(games: GameArrays, game: int, seed: int, seating: _Seating) -> None:
    table = games.tables[game]
    episode = games.episodes[game]
    for seat in range(table.players):
        episode.holders[seat] = seating.holders[game, seat]
        episode.stops[seat] = seating.stops[game, seat]
    start_at_a_stop(table, games.histories[game], episode, seed)
    _find_mover(table, episode)


@kernel
def _move_games(
    games: GameArrays,
    which: np.ndarray,
    actions: np.ndarray,
    seating: _Seating,
    typical: float,
    out: Result,
) -> None:
    scores = scratch_words(MAX_PLAYERS)
    for row in range(len(which)):
        game = which[row]
        table = games.tables[game]
        episode = games.episodes[game]
        out.seats[row] = table.seat
        hands = table.hands_played
        for seat in range(MAX_PLAYERS):
            scores[seat] = table.scores[seat]
        action = forced_action(table) if actions[row] == NOTHING else actions[row]
        play_on(table, games.histories[game], episode, None, action, out.rewards[row])
        out.done[row] = episode.waits_for == NOBODY
        out.ended[row] = table.hands_played != hands
        out.winner[row] = table.match_winner
        if out.ended[row] and not episode.pays_points:
            for seat in range(table.players):
                out.rewards[row, seat] = match_gain(table, scores, seat, table.match_winner, typical)
        if out.done[row]:
            _start_match(games, game, stream(table.seed, EPISODES, 0), seating)


@kernel
def _find_movers(games: GameArrays) -> None:
    for game in range(len(games.tables)):
        _find_mover(games.tables[game], games.episodes[game])


@inline
def _find_mover(table: Table, episode: Episode) -> None:
    """A first hand with no choice in it starts with a forced move, whoever has it."""
    holder = episode.holders[table.seat]
    episode.waits_for = FORCED if holder == LEARNER and forced_action(table) != NOTHING else holder
