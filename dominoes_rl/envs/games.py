"""The one stepper of many games, `play_on`, and the `Games` that it steps.

It plays a game until a seat must be asked, or the episode ends. Training, evaluation and every environment
but PettingZoo's are faces over it, which differ in where they make it stop and in what they write out:

    face                  it stops for                          it writes out
    batch.py              every seat                            observations and rewards, and deals again
    collector.py          every seat, a move at a time          rewards for `SelfPlay` and training
    single_seat/          the learner, and agents in Python     what the learner sees and is paid
    evaluate/running/     agents in Python                      how each game ended
"""

import itertools
import secrets
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules
from dominoes_rl.engine.batch import GameBatch, play_and_record, record_opening
from dominoes_rl.engine.play import forced_action, next_hand, start_match
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, NOTHING, Table, same_side
from dominoes_rl.envs.episodes import settle_forfeit, settle_hand

MAX_GAMES = 2**21
NEVER, AT_DECISIONS, AT_EVERY_MOVE = range(3)  # when the stepper stops for a seat

# A seat's holder is an agent's number, from 0 up, or else this.
LEARNER = -2  # the caller gives its actions
# An episode waits for the mover's holder, for NOBODY once it is over, or else for what a face has set.
FORCED = -3  # the learner is to move, and has no choice
JUST_DEALT = -4  # nobody has been asked yet


class Episode(Struct):
    """What the stepper needs beside a game's table. Arrays have an entry for each seat."""

    holders: np.ndarray = field("i4", MAX_PLAYERS)  # an agent's number, or LEARNER
    stops: np.ndarray = field("i1", MAX_PLAYERS)  # NEVER, AT_DECISIONS or AT_EVERY_MOVE
    waits_for: int = field("i4")  # see above
    single_hand: bool = field("?")  # the episode is one hand, and not a match
    pays_points: bool = field("?")  # the reward is each hand's points, and not 1 for a win
    shares_rng: bool = field("?")  # every seat draws from the first of `rngs`
    hands_won: np.ndarray = field("i4", MAX_PLAYERS)
    rngs: np.ndarray = field("i8", MAX_PLAYERS)  # the states of compiled agents' random numbers


class GameArrays(NamedTuple):
    """`Games`, as kernels take them. Every array has a row for each game."""

    tables: np.ndarray
    histories: np.ndarray
    episodes: np.ndarray


@inline
def play_on(
    table: Table,
    history: np.ndarray,
    episode: Episode,
    agents: CompiledAgents | None,
    action: int,
    rewards: np.ndarray,
) -> None:
    """Play a legal action, or NOTHING, and then on to the next stop or the end. It adds to `rewards`.

    A face that stops for every seat passes no `agents`, which spares it compiling them. No seat's
    stop may then be NEVER, since nothing would move for it.
    """
    while True:
        if action != NOTHING:
            play_and_record(table, history, action)
        if table.over:
            _count_hand(table, episode)
            if settle_hand(table, episode.single_hand, episode.pays_points, rewards):
                episode.waits_for = NOBODY
                return
            next_hand(table)
            record_opening(table, history)
        stops = episode.stops[table.seat]
        action = NOTHING if stops == AT_EVERY_MOVE else forced_action(table)
        if action == NOTHING:
            if stops != NEVER:
                episode.waits_for = episode.holders[table.seat]
                return
            if agents is not None:
                action = compiled_action(table, episode, agents)


@inline
def compiled_action(table: Table, episode: Episode, agents: CompiledAgents) -> int:
    """What the compiled agent that holds the mover's seat plays."""
    state = agents.states[episode.holders[table.seat]]
    stream = 0 if episode.shares_rng else table.seat
    state.rng = episode.rngs[stream]
    action = choose(table, state, agents.weights)
    episode.rngs[stream] = state.rng
    return action


@inline
def _count_hand(table: Table, episode: Episode) -> None:
    if table.hand_winner != NOBODY:
        for seat in range(table.players):
            episode.hands_won[seat] += same_side(table, seat, table.hand_winner)


@inline
def start(table: Table, history: np.ndarray, episode: Episode, seed: int) -> None:
    """Deal an episode's first hand. Nobody moves until `play_on`."""
    start_match(table, seed)
    record_opening(table, history)
    episode.waits_for = episode.holders[table.seat]
    for seat in range(MAX_PLAYERS):
        episode.hands_won[seat] = 0


@kernel
def start_at_a_stop(table: Table, history: np.ndarray, episode: Episode, seed: int) -> None:
    """`start`, and play on to the first stop."""
    start(table, history, episode, seed)
    unpaid = scratch_words(MAX_PLAYERS)
    play_on(table, history, episode, None, NOTHING, unpaid)
    if table.hands_played:  # a hand with no stop in it is shown from its start, so that its reward has a step
        start(table, history, episode, seed)


@inline
def forfeit(table: Table, episode: Episode, rewards: np.ndarray) -> None:
    """The mover's side loses the episode."""
    settle_forfeit(table, episode.pays_points, rewards)
    table.over = True
    episode.waits_for = NOBODY


class Games:
    """Games side by side, and the agents that hold seats in them.

    A face steps `arrays` with a kernel of its own, and calls `note_dealt` for the games that it has dealt.

    Attributes:
        agents: The `Seats` of each agent, by its number in `holders`. A number that is free has None.
        ids: The id of each game's episode. A seat's id is that plus the seat.
    """

    def __init__(
        self,
        rules: Rules,
        size: int,
        *,
        single_hand: bool = False,
        pays_points: bool = False,
        batch: GameBatch | None = None,
    ) -> None:
        self.rules = rules
        self.size = size
        self.batch = batch or GameBatch.blank(rules, size)
        self.episodes = Episode.zeros(size)
        self.episodes["holders"] = LEARNER
        self.episodes["single_hand"] = single_hand
        self.episodes["pays_points"] = pays_points
        self.arrays = GameArrays(*self.batch, self.episodes)
        self.agents: list[Seats | None] = []
        self.ids = np.zeros(size, np.int64)
        self._watchers: list[Seats] = []
        self._dealt: list[np.ndarray] = []  # games that their agents haven't been told of yet

    @property
    def waits_for(self) -> np.ndarray:
        return self.episodes["waits_for"]

    @property
    def holders(self) -> np.ndarray:
        return self.episodes["holders"][:, : self.rules.players]

    def numbered_agents(self) -> list[tuple[int, Seats]]:
        return [(number, seats) for number, seats in enumerate(self.agents) if seats]

    def note_dealt(self, games: np.ndarray) -> None:
        """These games have begun new episodes. This runs none of the agents' code, so it can't fail."""
        if not len(games):
            return
        self.ids[games] = _new_ids(len(games))
        if any(seats and seats.needs_starting for seats in (*self.agents, *self._watchers)):
            self._dealt.append(games)

    def tell_of_deals(self) -> None:
        """Tell the agents of the episodes that have ended and begun. If one raises, call this again."""
        while self._dealt:
            for holder, seats in self._with_holders():
                seats.end(*self._dealt[0].tolist())
                self._join(seats, holder, self._dealt[0])
            del self._dealt[0]

    def join_changed_seats(self) -> None:
        """Seat the agents where `holders` has changed in mid-episode. The other seats keep their notes."""
        for holder, seats in self._with_holders():
            self._join(seats, holder, np.arange(self.size))

    def watch(self, seats: Seats) -> None:
        """Let an agent follow the learner's seats, so that it can be asked what it would do."""
        self._watchers.append(seats)
        self.join_changed_seats()

    def ask(
        self,
        seats: Seats,
        games: np.ndarray,
        rngs: Iterator[np.random.Generator] | np.random.Generator,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """An agent's actions in these games, as from `Seats.ask_games`."""
        self.tell_of_deals()
        each = itertools.repeat(rngs) if isinstance(rngs, np.random.Generator) else rngs
        return seats.ask_games(self.rules, self.batch, games, each, out)

    def positions(self, games: np.ndarray) -> Positions:
        return Positions(self.rules, self.batch.as_movers_know(games), self.ids[games])

    def _with_holders(self) -> list[tuple[int, Seats]]:
        everyone = [*self.numbered_agents(), *((LEARNER, seats) for seats in self._watchers)]
        return [(holder, seats) for holder, seats in everyone if seats.needs_starting]

    def _join(self, seats: Seats, holder: int, games: np.ndarray) -> None:
        rows, held = np.nonzero(self.holders[games] == holder)
        for game, seat in zip(games[rows].tolist(), held.tolist(), strict=True):
            seats.join(game, seat)


# These ids lie far below those of single games. The start is random so that games which are unpickled in
# another process still have ids of their own.
_next_id = 2**61 + (secrets.randbits(40) << 20)
_id_lock = threading.Lock()


def _new_ids(games: int) -> np.ndarray:
    """Ids that no other game in this process has. They only count, so they say nothing of a deal."""
    global _next_id
    with _id_lock:
        first = _next_id
        _next_id += games * MAX_PLAYERS
    return np.arange(first, first + games * MAX_PLAYERS, MAX_PLAYERS)
