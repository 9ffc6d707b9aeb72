"""`Record`: the finished hands of a game, in a form that replays exactly. docs/records.md has the format."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, Self

from dominoes_rl._support.checks import InputError, brief, of_kind
from dominoes_rl.engine import Game, HandResult, Rules, View
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.match import Incident
from dominoes_rl.engine.table import NOBODY
from dominoes_rl.engine.table_errors import TableErrors
from dominoes_rl.engine.view import History
from dominoes_rl.render.words import seat_names

FORMAT = "dominoes-rl record"
VERSION = 1
MAX_NAME = 1000
IF_CHOSEN = 'if the opener was free to choose, give the hand "opening_forced": false'


class Position(NamedTuple):
    """The moment before one action of a record.

    Attributes:
        hand: Which hand it is in, as an index into the record's `results`.
        game: The game as it stood, with every tile in place. It is a copy, so it may be played on.
        action: The action that came next.
    """

    hand: int
    game: Game
    action: int

    @property
    def view(self) -> View:
        """What the mover knew, as a `View`."""
        return self.game.view(self.game.seat)


@dataclasses.dataclass(frozen=True)
class Record:
    """A saved game: a match, the start of one, or a single hand. Get one from `Record.of` or `read_records`.

    Attributes:
        rules: Which game was played.
        agents: A name for each seat.
        results: A `HandResult` for each finished hand, with its deal and its history.

    >>> game = Game(Rules(target=50), seed=7)
    >>> while game.winner is None:
    ...     game.play(game.legal_actions[0])
    >>> record = Record.of(game, ["Ana", "Ben"])
    >>> record.scores == game.scores
    True
    >>> first = next(record.positions())
    >>> first.action in first.view.legal_actions
    True
    """

    rules: Rules
    agents: tuple[str, ...]
    results: tuple[HandResult, ...]

    @classmethod
    def of(cls, game: Game, agents: Sequence[str] | None = None) -> Self:
        """A record of a game's finished hands. The one in play stays out, so a record gives nothing away.

        Args:
            game: Any game that didn't come from `Game.from_view`.
            agents: A name for each seat. The default is "Seat 0", "Seat 1" and so on.
        """
        if any(result.deal is None for result in game.results):
            raise InputError("a game from Game.from_view can't be recorded, since its deal is unknown")
        return cls(game.rules, checked_names(agents, game.rules), game.results)

    @property
    def scores(self) -> tuple[int, ...]:
        """Each seat's total after the last hand."""
        by_side = [0] * self.rules.players
        for hand in self.results:
            if hand.winner is not None:
                by_side[self.rules.side(hand.winner)] += hand.points
        return tuple([by_side[self.rules.side(seat)] for seat in range(self.rules.players)])

    @property
    def winner(self) -> int | None:
        """The seat that won the match (the lower one of a team), or None if it is unfinished."""
        return next((seat for seat, score in enumerate(self.scores) if score >= self.rules.target), None)

    def positions(self) -> Iterator[Position]:
        """Replay the record, and yield a `Position` before every action, draws and passes too.

        Automatic openings and table errors are replayed, but get no position.
        """
        game = game_before(self)
        for hand, result in enumerate(self.results):
            for action in replay_hand(game, result.history, result.incidents):
                yield Position(hand, game.copy(), action)

    def to_line(self) -> str:
        """The record as JSON: one line of a records file, without its line end."""
        unusual = fixed_leaders(self)
        document = {
            "format": FORMAT,
            "version": VERSION,
            "rules": asdict(self.rules),
            "agents": self.agents,
            "hands": [_hand_document(result, hand in unusual) for hand, result in enumerate(self.results)],
        }
        return json.dumps(document, separators=(",", ":"))

    def __repr__(self) -> str:
        return (
            f"<Record: {self.rules}; agents {self.agents}; {len(self.results)} hands; scores {self.scores}>"
        )


def _hand_document(result: HandResult, opens_unusually: bool) -> dict[str, Any]:
    hand: dict[str, Any] = {
        "deal": result.deal,
        "history": result.history,
        "winner": result.winner,
        "points": result.points,
    }
    if opens_unusually:
        hand["opening_forced"] = result.opening_forced
    if result.incidents:
        hand["incidents"] = [each._asdict() for each in result.incidents]
    return hand


def fixed_leaders(record: Record) -> dict[int, int]:
    """For each hand that didn't open as the rules say, its leader, or NOBODY if its opening was forced."""
    leaders = {}
    usual = NOBODY
    for hand, result in enumerate(record.results):
        opener = result.history[0][0] if result.history else NOBODY
        leader = NOBODY if result.opening_forced else opener
        if leader != usual:
            leaders[hand] = leader
        if record.rules.lead == "rotate":
            usual = (opener + 1) % record.rules.players
        elif record.rules.lead == "winner":
            usual = NOBODY if result.winner is None else result.winner
    return leaders


def checked_names(names: Any, rules: Rules) -> tuple[str, ...]:
    if names is None:
        return tuple(seat_names(rules))
    if not (
        isinstance(names, list | tuple)
        and len(names) == rules.players
        and all(isinstance(name, str) and len(name) <= MAX_NAME for name in names)
    ):
        raise InputError(
            f"agents must be {rules.players} names of up to {MAX_NAME:,} characters, not {brief(names)}"
        )
    return tuple(names)


def game_before(record: Record) -> Game:
    """A game that deals the record's hands, and opens each as the record does."""
    return game_dealing(record.rules, [result.deal for result in record.results], fixed_leaders(record))


def game_dealing(rules: Rules, deals: Sequence[Any], leaders: Mapping[int, int]) -> Game:
    game = Game(rules, 0, deals[0] if deals else None, later_deals=deals[1:])
    state = state_of(game)
    state.fixed_leaders = leaders
    if 0 in leaders:
        state.deal()  # again, now that the first hand has a leader
    return game


def replay_hand(game: Game, history: History, incidents: Sequence[Incident]) -> Iterator[int]:
    """Play a recorded hand on a game that has just dealt it. Each action is yielded before it is played."""
    finished = len(game.results)
    turn = len(game.history)
    if history[:turn] != game.history:
        seat, action = game.history[0]
        raise InputError(
            f"the history must start with [{seat}, {action}]: "
            f"seat {seat} opens this deal with {game.rules.describe(action)}; {IF_CHOSEN}"
        )

    def play_until(stop: int) -> Iterator[int]:
        for number, (seat, action) in enumerate(history[turn:stop], turn):
            if len(game.results) > finished:
                raise InputError(f"the hand is over at turn {number}, but its history goes on")
            if seat != game.seat:
                fix = "list every draw and pass" if number else IF_CHOSEN
                raise InputError(f"turn {number} belongs to seat {game.seat}, not seat {seat}; {fix}")
            if action not in game.legal_actions:
                raise InputError(f"at turn {number}, {state_of(game).why_illegal(action)}")
            yield action
            game.play(action)

    for incident in incidents:
        yield from play_until(incident.turn)
        TableErrors(state_of(game)).repeat(incident)
        # A tile played out of turn joins the history by itself. A call at the same turn takes it back.
        turn = incident.turn + (incident.kind == "out_of_turn")
    yield from play_until(len(history))
    if len(game.results) == finished:
        raise InputError("the history stops before the hand is over")


def checked_record(record: object) -> Record:
    return of_kind(Record, record, "Record.of(game) or read_records(path).records[0]")


def checked_records(records: object) -> Iterator[Record]:
    if isinstance(records, str) or not isinstance(records, Iterable):
        raise InputError(f"give a list of records, as in read_records(path).records, not {brief(records)}")
    return map(checked_record, records)
