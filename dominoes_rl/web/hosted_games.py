"""`HostedGame`: one game on the server, whether played, watched or opened from a file."""

import dataclasses
import secrets
from collections.abc import Sequence
from typing import Self

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine import Game
from dominoes_rl.records.record import Record
from dominoes_rl.web.frames import VISITOR, Frame, final_frame, live_frame
from dominoes_rl.web.refusals import MissingError
from dominoes_rl.web.roster import Roster

MAX_HANDS = 200  # in a saved game


@dataclasses.dataclass(frozen=True)
class HostedGame:
    """A game between two requests. A move makes a new one, so a failure part-way changes nothing."""

    mode: str  # "play", "watch" or "replay"
    record: Record  # the finished hands
    game: Game | None = None  # a replay has none
    frames: Sequence[Frame] = ()  # what the latest change showed the visitor, if there is one playing
    turn: int = 0  # counts the changes, so that a request can say which one it answers
    id: str = dataclasses.field(default_factory=lambda: secrets.token_urlsafe(16))
    rng: np.random.Generator = dataclasses.field(default_factory=np.random.default_rng)  # for the agents

    @classmethod
    def opened(cls, record: Record) -> Self:
        if len(record.results) > MAX_HANDS:
            raise InputError(
                f"This game has {len(record.results):,} hands, and the table shows up to {MAX_HANDS}; "
                "dominoes-rl review reads longer ones."
            )
        return cls("replay", record)

    @classmethod
    def started(cls, game: Game, agents: Sequence[str], roster: Roster, seed: int | None = None) -> Self:
        """With an agent for every seat the game is watched, a whole hand at a time."""
        players = game.rules.players
        if len(agents) not in (players - 1, players):
            raise InputError(f"Name {players - 1} agents to play against, or {players} to watch.")
        for name in agents:
            roster.check(name, game.rules)
        mode = "watch" if len(agents) == players else "play"
        record = Record.of(game, ["You", *agents][-players:])
        return cls(mode, record, game, rng=np.random.default_rng(seed)).play_on(roster)

    @property
    def awaits_visitor(self) -> bool:
        return self.mode == "play" and not self.frames[-1].result

    def record_with(self, hand: int) -> Record:
        if not 0 <= hand < len(self.record.results):
            raise MissingError("Only a finished hand can be shown.")
        return self.record

    def obstacle(self, roster: Roster) -> str | None:
        """Why the game can't go on here. The server that began it may have offered other agents."""
        if self.game is None or self.game.winner is not None:
            return None
        for name in self.record.agents[self.mode == "play" :]:
            if not roster.suits(name, self.record.rules):
                return (
                    f"This match needs {name}, which is no longer offered for it. "
                    "To go on with it, name that agent to dominoes-rl serve again."
                )
        return None

    def move(self, action: int, roster: Roster, keep_drawing: bool = False) -> Self:
        if not self.awaits_visitor:
            raise InputError("It isn't your move.")
        return self.play_on(roster, action, keep_drawing)

    def deal(self, roster: Roster) -> Self:
        if self.game is None or self.game.winner is not None:
            raise InputError("This game has no more hands.")
        if self.awaits_visitor:
            raise InputError("This hand isn't over.")
        return self.play_on(roster)

    def play_on(self, roster: Roster, action: int | None = None, keep_drawing: bool = False) -> Self:
        """Make the visitor's move, if any, and the agents' moves up to the next one or the hand's end."""
        assert self.game is not None
        if obstacle := self.obstacle(roster):
            raise InputError(obstacle)
        game, frames = self.game.copy(), []
        finished, draw = len(game.results), game.rules.draw_action
        if action is not None:
            game.play(action)
        while keep_drawing and action == draw and game.legal_actions == (draw,):
            frames.append(live_frame(game))
            game.play(draw)
        while len(game.results) == finished:
            if self.mode == "play":
                frames.append(live_frame(game))
                if game.seat == VISITOR:
                    break
            game.play(roster.act(self.record.agents[game.seat], game.view(game.seat), self.rng, self.id))
        if self.mode == "play" and len(game.results) > finished:
            frames.append(final_frame(game))
        record = Record.of(game, self.record.agents)
        return dataclasses.replace(self, record=record, game=game, frames=frames, turn=self.turn + 1)
