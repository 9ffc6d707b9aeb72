"""`Game`: a match, with every input checked."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.deals import Deal, deal_of, stock_of
from dominoes_rl.engine.play import deal, is_legal, play, shuffle_stock
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.table import NOBODY, copy_tables, new_tables
from dominoes_rl.engine.table_errors import Incident, TableErrors
from dominoes_rl.engine.tiles import TILES, Tile, tiles_in
from dominoes_rl.engine.view import History, View, actions_at, checked_view, view_of

REFUSED, HAND_OVER = -2, -1


class IllegalActionError(InputError):
    """The action isn't legal in this position. The game is unchanged."""


@dataclass(frozen=True)
class HandResult:
    """A finished hand."""

    winner: int | None
    points: int
    blocked: bool
    deal: Deal | None  # None for a hand that `Game.from_view` joined part-way
    history: History
    hands: tuple[tuple[Tile, ...], ...]  # as they ended
    incidents: tuple[Incident, ...] = ()  # table errors and their calls


class Game(TableErrors):
    """A match. `play` deals the next hand when one ends, until `winner` is set.

    `deal` fixes the first hand and `later_deals` those after it; the rest come from the seed.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        deal: Deal | None = None,
        *,
        later_deals: Iterable[Deal] = (),
    ) -> None:
        rules = checked_rules(rules)
        self._sit_down(rules, new_tables(rules), seed)
        self._fixed_stocks = (
            None if deal is None else stock_of(deal, rules),
            *(stock_of(later, rules) for later in later_deals),
        )
        self._deal()

    def _sit_down(self, rules: Rules, tables: np.ndarray, seed: int | None) -> None:
        self.rules = rules
        self._tables = tables
        self._seed = tables[0]["seed"] = checked_seed(seed)
        self._fixed_stocks = ()
        self._results: tuple[HandResult, ...] = ()
        self._ended = tables  # the table as the last finished hand left it
        self._winner: int | None = None
        self._stock: list[int] | None = None
        self._history = []
        self._seat = int(tables[0]["seat"])

    @classmethod
    def from_view(cls, view: View, guess: Deal, seed: int | None = None) -> Self:
        """The game that a view shows, if every hand and the boneyard are now as in `guess`."""
        if checked_view(view).to_move is None:
            raise InputError("this view's hand is over, so there is no game to go on with")
        rules, tables = view.rules, table_from_view(view)
        table = tables[0]
        stock = iter(stock_of(guess, rules, view.hand_sizes, int(table["line"])))
        for seat, size in enumerate(view.hand_sizes):
            hand = sum(1 << next(stock) for _ in range(size))
            if missing := tiles_in((table["hands"][seat] | table["exposed"][seat]) & ~hand):
                raise InputError(
                    f"seat {seat} is known to hold {missing[0]}; put it in that hand of the guess"
                )
            table["hands"][seat] = hand
        table["stock"][rules.num_tiles - view.boneyard_size : rules.num_tiles] = list(stock)
        game = cls.__new__(cls)
        game._sit_down(rules, tables, seed)
        game._history = list(view.history)
        game._changed_hands = view.changed_hands
        return game

    @property
    def seat(self) -> int:
        """The seat to move."""
        return self._seat

    @property
    def winner(self) -> int | None:
        """The seat that won the match (the lower one of a team), or None while it goes on."""
        return self._winner

    @property
    def scores(self) -> tuple[int, ...]:
        return tuple(self._tables[0]["scores"].tolist()[: self.rules.players])

    @property
    def results(self) -> tuple[HandResult, ...]:
        return self._results

    @property
    def legal_actions(self) -> tuple[int, ...]:
        return actions_at(self._tables, 0)

    @property
    def history(self) -> History:
        """This hand's (seat, action) pairs."""
        return tuple(self._history)

    @property
    def hands(self) -> tuple[tuple[Tile, ...], ...]:
        """Every seat's tiles. Like `boneyard`, this is for referees and never for agents."""
        return tuple(map(tiles_in, self._tables[0]["hands"].tolist()[: self.rules.players]))

    @property
    def boneyard(self) -> tuple[Tile, ...]:
        """In drawing order."""
        return tuple(TILES[tile] for tile in self._boneyard())

    def view(self, seat: int) -> View:
        seat = whole_number("seat", seat, 0, self.rules.players - 1)
        return view_of(self.rules, self._tables, 0, seat, self._history, self._changed_hands)

    def play(self, action: int) -> None:
        """Make the mover's action, or raise `IllegalActionError` and change nothing."""
        number = action if type(action) is int and 0 <= action < 128 else as_action(action)
        outcome = _try_action(self._tables, number)
        if outcome == REFUSED:
            raise IllegalActionError(self._why_illegal(action))
        self._history.append((self._seat, number))
        self._before_misplay = None
        if outcome == HAND_OVER:
            self._finish_hand()
        else:
            self._seat = outcome

    def copy(self) -> Self:
        """An independent game in the same position, with the same deals to come."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _tables=copy_tables(self._tables), _history=self._history.copy())
        return twin

    __copy__ = copy

    def _deal(self) -> None:
        table, hand = self._tables[0], len(self._results)
        _shuffle(self._tables)
        if hand < len(self._fixed_stocks) and self._fixed_stocks[hand]:
            table["stock"][: self.rules.num_tiles] = self._fixed_stocks[hand]
        self._stock = table["stock"].tolist()
        self._seat, opener, opening = _deal(self._tables)
        self._history = [] if opener == NOBODY else [(opener, opening)]
        self._incidents = self._uncalled = self._changed_hands = ()

    def _finish_hand(self) -> None:
        table = self._tables[0]
        winner, champion = int(table["hand_winner"]), int(table["match_winner"])
        result = HandResult(
            winner=None if winner == NOBODY else winner,
            points=int(table["points"]),
            blocked=bool(table["blocked"]),
            deal=self._dealt(),
            history=self.history,
            hands=self.hands,
            incidents=self._incidents,
        )
        self._results += (result,)
        self._ended = copy_tables(self._tables)
        if champion == NOBODY:
            self._deal()
        else:
            self._winner, self._seat, self._uncalled = champion, int(table["seat"]), ()

    def _dealt(self) -> Deal | None:
        """The deal of the hand in play."""
        return None if self._stock is None else deal_of(self._stock, self.rules)

    def _why_illegal(self, action: Any) -> str:
        if self._winner is not None:
            return f"action {brief(action)} is illegal: the match is over"
        return why_illegal(action, self._seat, self.legal_actions, self.rules)

    def __repr__(self) -> str:
        state = f"seat {self._seat} to move" if self._winner is None else f"won by seat {self._winner}"
        return f"<Game: {self.rules}; scores {self.scores}; {state}>"

    def __str__(self) -> str:
        return str(self.view(self._seat))

    def _repr_svg_(self) -> str:
        return self.view(self._seat)._repr_svg_()


def checked_rules(rules: Any) -> Rules:
    if rules is not None and not isinstance(rules, Rules):
        raise InputError(f"rules must be a Rules object, such as Rules(players=3), not {brief(rules)}")
    return rules or Rules()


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


@kernel
def _try_action(tables: np.ndarray, action: int) -> int:
    """Returns REFUSED, HAND_OVER or the next seat."""
    table = tables[0]
    if not is_legal(table, action):
        return REFUSED
    play(table, action)
    return HAND_OVER if table.over else table.seat


@kernel
def _shuffle(tables: np.ndarray) -> None:
    shuffle_stock(tables[0])


@kernel
def _deal(tables: np.ndarray) -> tuple[int, int, int]:
    """Returns the seat to move, and the seat and action of a forced opening."""
    table = tables[0]
    deal(table)
    return table.seat, table.opener, table.numbers * table.left + table.right
