"""`MatchState`: a table, and what Python remembers beside it. `Game` is its public face."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.compiler.jit import direct_kernel, inline
from dominoes_rl.engine.deals import Deal, deal_of
from dominoes_rl.engine.play import deal, is_legal, play, shuffle_stock
from dominoes_rl.engine.rules import MAX_PLAYERS, Rules
from dominoes_rl.engine.table import NOBODY, Table, action_of, copy_tables, draw_action, next_in_boneyard
from dominoes_rl.engine.tiles import TILES, Tile, tiles_in
from dominoes_rl.engine.view import History, View, actions_at, new_game_id, view_of

# What came of an action, unless it is the next seat to move. A draw is DREW_TILE plus the tile.
REFUSED = -2
HAND_OVER = -1
DREW_TILE = MAX_PLAYERS

Stock = Sequence[int]  # the tiles of a deal by their indexes: each seat's in turn, then the boneyard


class IllegalActionError(InputError):
    """The action isn't legal in this position, and the game is unchanged. It is a kind of `ValueError`."""


class Incident(NamedTuple):
    """A table error, or the call of one, with all that a replay needs.

    Attributes:
        turn: The length of the hand's history when it happened.
        kind: "exposed_tile", "overdraw", "underdraw", "out_of_turn" or "call".
        seat: The seat that made the error.
        value: The action played out of turn, the number of tiles, or the index of the incident called.
        tiles: The tiles concerned. For the call of an overdraw, they are the reshuffled boneyard.
    """

    turn: int
    kind: str
    seat: int
    value: int
    tiles: tuple[Tile, ...] = ()


@dataclass(frozen=True)
class HandResult:
    """A finished hand, as `game.results` lists them.

    Attributes:
        winner: The seat that won it, or None if it was blocked with a tie for the fewest dots.
        points: What the winner scored.
        blocked: True if it ended because nobody could play, and False if a seat laid its last tile.
        deal: The "hands" and the "boneyard" as dealt. None for a hand that `Game.from_view` joined part-way.
        history: Its (seat, action) pairs.
        hands: The tiles that each seat was left with.
        incidents: Its table errors and their calls.
        opening_forced: Whether the rules picked the opening tile, rather than the seat that laid it.
    """

    winner: int | None
    points: int
    blocked: bool
    deal: Deal | None
    history: History
    hands: tuple[tuple[Tile, ...], ...]
    incidents: tuple[Incident, ...] = ()
    opening_forced: bool = True


def result_of(
    rules: Rules,
    ending: Sequence[int],
    stock: Stock | None,
    history: History,
    incidents: tuple[Incident, ...] = (),
) -> HandResult:
    """`ending` is what `ending_of` gave for the hand."""
    winner, points, blocked, opening_forced, *hands = ending
    return HandResult(
        None if winner == NOBODY else winner,
        points,
        bool(blocked),
        None if stock is None else deal_of(stock, rules),
        history,
        tuple(map(tiles_in, hands[: rules.players])),
        incidents,
        bool(opening_forced),
    )


class MatchState:
    """The moving parts of a `Game`, for the package's own use. Only `play` checks what it is given."""

    def __init__(
        self, rules: Rules, tables: np.ndarray, seed: int, stocks: Sequence[Stock | None] = ()
    ) -> None:
        self.rules = rules
        self.tables = tables  # an array of one `Table`
        self.id = new_game_id()
        self.seed = seed
        tables[0]["seed"] = seed
        self.fixed_stocks = stocks  # for the first hands; None leaves a hand to the seed
        # For hands that don't open as `rules.lead` says: the seat that leads, or NOBODY for a forced opening.
        self.fixed_leaders: Mapping[int, int] = {}
        self.results: tuple[HandResult, ...] = ()
        self.ended = tables  # the table as the latest finished hand left it
        self._as_ended: tuple[tuple, tuple] = (), ()  # and its `changed_hands` and `drawn`
        self.winner: int | None = None
        # The hand in play.
        self.seat = int(tables[0]["seat"])
        self.stock: Stock | None = None  # as dealt, if that is known
        self.history: list[tuple[int, int]] = []
        self.drawn: list[tuple[Tile, ...]] = [()] * rules.players  # by each seat, in order
        # Its table errors.
        self.incidents: tuple[Incident, ...] = ()
        self.uncalled: tuple[int, ...] = ()  # indexes into `incidents`
        self.changed_hands: tuple[tuple[int, int], ...] = ()  # as in a `View`
        self.before_out_of_turn: MatchState | None = None  # kept until the next play, to take the tile back

    def deal(self) -> None:
        """Start the next hand."""
        table = self.tables[0]
        hand = len(self.results)
        _shuffle(self.tables)
        if hand < len(self.fixed_stocks) and self.fixed_stocks[hand]:
            table["stock"][: self.rules.num_tiles] = self.fixed_stocks[hand]
        if hand in self.fixed_leaders:
            table["next_leader"] = self.fixed_leaders[hand]
        self.stock = table["stock"].tolist()
        self.seat, opener, opening = _deal(self.tables)
        self.history = [] if opener == NOBODY else [(opener, opening)]
        self.drawn = [()] * self.rules.players
        self.incidents = ()
        self.uncalled = ()
        self.changed_hands = ()

    def play(self, action: Any) -> None:
        """Make the mover's action, or raise `IllegalActionError` and change nothing."""
        number = action if type(action) is int and 0 <= action < 128 else as_action(action)
        outcome = _try_action(self.tables, number)
        if outcome == REFUSED:
            raise IllegalActionError(self.why_illegal(action))
        self.history.append((self.seat, number))
        self.before_out_of_turn = None
        if outcome >= DREW_TILE:
            self.drawn[self.seat] += (TILES[outcome - DREW_TILE],)
        elif outcome == HAND_OVER:
            self.finish_hand()
        else:
            self.seat = outcome

    def finish_hand(self) -> None:
        """Keep the result of the hand that has just been scored, and deal again unless the match is won."""
        ending, match_winner = _ending(self.tables)
        self.results += (result_of(self.rules, ending, self.stock, tuple(self.history), self.incidents),)
        self.ended = copy_tables(self.tables)
        self._as_ended = (self.changed_hands, tuple(self.drawn))
        if match_winner == NOBODY:
            self.deal()
        else:
            self.winner = match_winner
            self.seat = int(self.tables[0]["seat"])
            self.uncalled = ()

    def hands(self) -> tuple[tuple[Tile, ...], ...]:
        return tuple(map(tiles_in, self.tables[0]["hands"].tolist()[: self.rules.players]))

    def boneyard(self) -> list[int]:
        """The indexes of its tiles, in drawing order."""
        table = self.tables[0]
        return table["stock"][table["tiles"] - table["boneyard"] : table["tiles"]].tolist()

    def set_boneyard(self, tiles: Sequence[int]) -> None:
        end = self.rules.num_tiles
        self.tables[0]["stock"][end - len(tiles) : end] = tiles

    def view(self, seat: int) -> View:
        history = self.history
        drawn = self.drawn[seat]
        return view_of(self.rules, self.tables, 0, seat, history, self.changed_hands, drawn, self.id)

    def final_view(self, seat: int) -> View:
        """A seat's view of the latest finished hand, as it ended."""
        changed_hands, drawn = self._as_ended
        return view_of(self.rules, self.ended, 0, seat, self.results[-1].history, changed_hands, drawn[seat])

    def why_illegal(self, action: Any) -> str:
        if self.winner is not None:
            return f"action {brief(action)} is illegal: the match is over"
        return why_illegal(action, self.seat, actions_at(self.tables, 0), self.rules)

    def snapshot(self) -> Self:
        """An independent copy. Only three attributes change in place, so the rest is shared."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), tables=copy_tables(self.tables), history=self.history.copy())
        twin.drawn = self.drawn.copy()
        return twin

    def restore(self, snapshot: "MatchState") -> None:
        vars(self).update(vars(snapshot.snapshot()))


def as_action(action: Any) -> int:
    """Whatever an agent returned as a small integer: -1, which is never legal, unless it is one."""
    try:
        number = operator.index(action)
    except TypeError:
        return -1
    return number if 0 <= number < 128 and not isinstance(action, bool) else -1


def why_illegal(action: Any, seat: int, legal: Iterable[int], rules: Rules) -> str:
    number = as_action(action)
    shown = f"{number} ({rules.describe(number)})" if 0 <= number < rules.num_actions else brief(action)
    choices = ", ".join(f"{choice} ({rules.describe(choice)})" for choice in legal)
    kind = "" if isinstance(action, int | np.integer) else "; an action is a single integer"
    return f"action {shown} is illegal for seat {seat}; the legal actions are {choices}{kind}"


@direct_kernel
def _try_action(tables: np.ndarray, action: int) -> int:
    """Returns REFUSED, HAND_OVER, a draw or the next seat. One number costs Python less than a tuple."""
    table = tables[0]
    if not is_legal(table, action):
        return REFUSED
    if action == draw_action(table):
        tile = next_in_boneyard(table)
        play(table, action)
        return DREW_TILE + tile
    play(table, action)
    return HAND_OVER if table.over else table.seat


@inline
def ending_of(table: Table) -> tuple[int, ...]:
    """A finished hand's winner, its points, `blocked`, `opening_forced`, and the four seats' tiles."""
    outcome = table.hand_winner, table.points, table.blocked, table.opening_forced
    return (*outcome, table.hands[0], table.hands[1], table.hands[2], table.hands[3])


@direct_kernel
def _ending(tables: np.ndarray) -> tuple[tuple[int, ...], int]:
    return ending_of(tables[0]), tables[0].match_winner


@direct_kernel
def _shuffle(tables: np.ndarray) -> None:
    shuffle_stock(tables[0])


@direct_kernel
def _deal(tables: np.ndarray) -> tuple[int, int, int]:
    """Returns the seat to move, and the seat and action of a forced opening."""
    table = tables[0]
    deal(table)
    return table.seat, table.opener, action_of(table, table.left, table.right)
