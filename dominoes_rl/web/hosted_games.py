"""`HostedGame`: one game on the server, whether played, watched or opened from a file."""

import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine import Game
from dominoes_rl.records.record import Record
from dominoes_rl.web.frames import Frame, final_frame, live_frame
from dominoes_rl.web.refusals import MissingError, StaleError
from dominoes_rl.web.roster import Roster

MAX_HANDS = 200  # in a saved game


class HostedState(NamedTuple):
    """A hosted game between two requests. It is replaced, never changed, so reading it needs no lock."""

    turn: int  # counts the changes, so that a request can say which state it answers
    record: Record  # the finished hands
    frames: Sequence[Frame] = ()  # what the latest change showed the visitor, if there is one playing


class HostedGame:
    """Finished hands to step through."""

    mode = "replay"

    def __init__(self, record: Record) -> None:
        if len(record.results) > MAX_HANDS:
            raise InputError(
                f"this game has {len(record.results):,} hands, and the table shows up to {MAX_HANDS}; "
                "dominoes-rl review reads longer ones"
            )
        self.id = secrets.token_urlsafe(16)
        self.state = HostedState(0, record)

    def record_with(self, hand: int) -> Record:
        record = self.state.record
        if not 0 <= hand < len(record.results):
            raise MissingError("only a finished hand can be shown")
        return record

    def move(self, turn: int, action: int) -> HostedState:
        raise InputError("a saved game can't be played on")

    def deal(self, turn: int) -> HostedState:
        raise InputError("a saved game has no more hands")


class LiveGame(HostedGame):
    """A game in play. With an agent for every seat it is watched, a whole hand at a time."""

    def __init__(self, game: Game, agents: Sequence[str], roster: Roster, seed: int | None = None) -> None:
        players = game.rules.players
        if len(agents) not in (players - 1, players):
            raise InputError(f"name {players - 1} agents to play against, or {players} to watch")
        for name in set(agents):
            roster.check(name, game.rules)
        self.mode = "watch" if len(agents) == players else "play"
        self._agents = [None, *agents][-players:]
        super().__init__(Record.of(game, [name or "You" for name in self._agents]))
        self._game, self._roster = game, roster
        self._rng = np.random.default_rng(seed)  # for the agents, and unrelated to the deals
        self._lock = threading.Lock()
        self._play_on(game.copy())

    def move(self, turn: int, action: int) -> HostedState:
        with self._changing(turn) as game:
            if self.mode == "watch" or self.state.frames[-1].result:
                raise InputError("it isn't your move")
            return self._play_on(game, action)

    def deal(self, turn: int) -> HostedState:
        with self._changing(turn) as game:
            if game.winner is not None:
                raise InputError("the match is over")
            if self.mode == "play" and not self.state.frames[-1].result:
                raise InputError("this hand isn't over")
            return self._play_on(game)

    @contextmanager
    def _changing(self, turn: int) -> Iterator[Game]:
        """Lends a copy of the game, so that a failure part-way changes nothing."""
        if not self._lock.acquire(blocking=False):
            raise StaleError("another move is being made, so that click was ignored")
        try:
            if turn != self.state.turn:
                raise StaleError("the game had moved on, so that click was ignored")
            yield self._game.copy()
        finally:
            self._lock.release()

    def _play_on(self, game: Game, action: int | None = None) -> HostedState:
        """Make the visitor's move, if any, and the agents' moves up to the next one or the hand's end."""
        finished, frames = len(game.results), []
        if action is not None:
            game.play(action)
        while len(game.results) == finished:
            if self.mode == "play":
                frames.append(live_frame(game))
            if (agent := self._agents[game.seat]) is None:
                break
            game.play(self._roster.act(agent, game.view(game.seat), self._rng))
        if self.mode == "play" and len(game.results) > finished:
            frames.append(final_frame(game))
        self._game = game
        self.state = HostedState(self.state.turn + 1, Record.of(game, self.state.record.agents), frames)
        return self.state
