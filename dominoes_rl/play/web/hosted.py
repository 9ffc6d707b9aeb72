"""One game on the server, whether played, watched or opened from a file, and what a visitor sees of it."""

import dataclasses
import secrets
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import InputError, whole_number
from dominoes_rl.engine import Game, HandResult, View
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.scoring import Term, terms_of
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.play.session import PERSON, play_hand_on
from dominoes_rl.play.web.roster import Roster
from dominoes_rl.play.web.store import MissingError
from dominoes_rl.records.record import Record, game_before, replay_hand
from dominoes_rl.render.words import counted

MAX_HANDS = 200  # in a saved game


class Frame(NamedTuple):
    hand: int
    step: int  # how many actions this hand has had, not counting an automatic opening
    view: View
    face_up: tuple[tuple[Tile, ...], ...]  # for each seat
    # On the last step: how the hand ended, and the sum that scored it.
    result: HandResult | None = None
    terms: tuple[Term, ...] = ()


def live_frame(game: Game) -> Frame:
    """The hand in play, built from the visitor's `View` alone."""
    view = game.view(PERSON)
    face_up = tuple(view.hand if seat == PERSON else tiles for seat, tiles in enumerate(view.exposed))
    return Frame(len(game.results), len(view.history) - view.opening_forced, view, face_up)


def final_frame(game: Game) -> Frame:
    """The latest finished hand as it ended, with nothing of the one that the game has dealt since."""
    result = game.results[-1]
    state = state_of(game)
    view = state.final_view(PERSON)
    step = len(view.history) - view.opening_forced
    return Frame(len(game.results) - 1, step, view, result.hands, result, terms_of(state.ended))


def past_frames(record: Record, hand: int) -> list[Frame]:
    """Every step of a finished hand with all tiles face up, and the view of whoever was to move."""
    so_far = dataclasses.replace(record, results=record.results[: hand + 1])
    game = game_before(so_far)
    frames = []
    for number, result in enumerate(so_far.results):
        for step, _ in enumerate(replay_hand(game, result.history, result.incidents)):
            if number == hand:
                frames.append(Frame(hand, step, game.view(game.seat), game.hands))
    return [*frames, final_frame(game)._replace(step=len(frames))]


def past_frame(record: Record, hand: int, step: int) -> Frame:
    frames = past_frames(record, hand)
    return frames[whole_number("step", step, 0, len(frames) - 1)]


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
            raise InputError(f"Name {counted(players - 1, 'agent')} to play against, or {players} to watch.")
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
        agents = self.record.agents[1:] if self.mode == "play" else self.record.agents
        for name in agents:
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
        game = self.game.copy()
        finished = len(game.results)
        draw = game.rules.draw_action
        chosen = [] if action is None else [action]

        def visitor(view: View) -> int | None:
            if chosen:
                return chosen.pop()
            is_still_drawing = view.history[-1:] == ((PERSON, draw),) and view.legal_actions == (draw,)
            return draw if keep_drawing and is_still_drawing else None

        def agents(view: View) -> int:
            name = self.record.agents[view.seat]
            seats = [seat for seat, each in enumerate(self.record.agents) if each == name]
            return roster.act(name, view, self.rng, self.id, seats)

        is_played = self.mode == "play"
        frames = [live_frame(game)] if is_played and action is None else []
        for _ in play_hand_on(game, visitor if is_played else None, agents):
            if is_played:
                frames.append(final_frame(game) if len(game.results) > finished else live_frame(game))
        record = Record.of(game, self.record.agents)
        return dataclasses.replace(self, record=record, game=game, frames=frames, turn=self.turn + 1)
