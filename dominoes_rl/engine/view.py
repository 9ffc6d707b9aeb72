"""`View`: all that one seat may know."""

import itertools
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import direct_kernel, inline, kernel
from dominoes_rl.engine.play import MAX_CHOICES, legal_actions
from dominoes_rl.engine.rules import MAX_PLAYERS, Rules
from dominoes_rl.engine.table import NOBODY, NOTHING, Table
from dominoes_rl.engine.tiles import Tile, tiles_in

History = tuple[tuple[int, int], ...]
Written = str | Sequence[int]  # a tile or a move, as text or as a pair of numbers


# A seat's id is its game's plus the seat. The ids of batch environments lie far below these. The start
# is random so that a game that is unpickled in another process still has ids of its own.
new_game_id = itertools.count(2**62 + (secrets.randbits(40) << 20), MAX_PLAYERS).__next__


class _Marked:
    __slots__ = ("_from_a_game", "_game_id")  # not fields, so that no copy of a view inherits them


@dataclass(frozen=True, slots=True)
class View(_Marked):
    """All that one seat may know of the hand in play. Agents choose their actions from it.

    Get one from `game.view(seat)`, or for a game of your own from `View.from_moves` or `View.from_line`. It
    can't be changed, and it holds no hidden tile. Seats are numbered as in the `Game`, and a tile is a pair
    of numbers with the higher one first. A view whose fields you fill in or edit is checked wherever it is
    used, and refused if they contradict each other.

    Attributes:
        rules: The rules of the game.
        seat: The seat whose view this is.
        hand: The tiles that this seat holds.
        hand_sizes: How many tiles each seat holds.
        boneyard_size: How many tiles the boneyard has, any reserve included.
        scores: Each seat's points in the match.
        ends: The numbers at the left and the right end of the line, or () before the first tile.
        legal_actions: This seat's legal actions in ascending order, or () unless it is to move.
        history: A (seat, action) pair for everything that has happened, from the opening tile on.
        opening_forced: Whether the rules picked the opening tile, rather than the seat that laid it.
        exposed: For each seat, the tiles in its hand that a table error has shown to everyone.
        to_move: The seat to move, or None once the hand is over.
        changed_hands: A (seat, length of the history) pair for the latest time that a table error changed a
            seat's tiles. What that seat did earlier says nothing about its tiles now.
        drawn: The tiles that this seat has drawn in this hand, in order, as far as they are known. Two views
            that differ only in this are equal.

    >>> from dominoes_rl import Game
    >>> view = Game(seed=7).view(0)
    >>> len(view.hand) == view.hand_sizes[0], view.boneyard_size
    (True, 14)
    """

    rules: Rules
    seat: int
    hand: tuple[Tile, ...]
    hand_sizes: tuple[int, ...]
    boneyard_size: int
    scores: tuple[int, ...]
    ends: tuple[int, ...]
    legal_actions: tuple[int, ...]
    history: History
    opening_forced: bool
    exposed: tuple[tuple[Tile, ...], ...]
    to_move: int | None
    changed_hands: tuple[tuple[int, int], ...] = ()
    drawn: tuple[Tile, ...] = field(default=(), compare=False)

    @staticmethod
    def from_moves(
        rules: Rules,
        seat: int,
        hand: Iterable[Written],
        moves: Iterable[tuple[int, Written]],
        scores: Sequence[int] | None = None,
        *,
        opening_forced: bool | None = None,
    ) -> "View":
        """A seat's view of a game that is played elsewhere.

        Args:
            rules: The rules of the game.
            seat: The seat whose view this is.
            hand: The tiles that it holds now, such as ["6-3", (4, 2)].
            moves: A (seat, move) pair for everything that has happened in this hand, from the opening tile
                on. A move is written as for `parse_move`, and each tile drawn is one "draw".
            scores: Each seat's points in the match, or each team's. None is 0 for all.
            opening_forced: Whether the rules picked the opening tile. None means that they did under
                `lead="highest"`, and otherwise only if nobody has scored and the tile could be their pick.

        Raises:
            ValueError: If the rules don't allow this position. It names the move and the cause.

        >>> view = View.from_moves(Rules(), seat=0, hand=["6-3", "3-1", "1-0", "4-2", "5-5", "2-0"],
        ...                        moves=[(0, "6-6"), (1, "6-4")])
        >>> view.ends, [view.rules.describe(action) for action in view.legal_actions]
        ((6, 4), ['4-2', '6-3'])
        """
        from dominoes_rl import notation

        return notation.view_from_moves(rules, seat, hand, moves, scores, opening_forced)

    @staticmethod
    def from_line(
        rules: Rules,
        seat: int,
        hand: Iterable[Written],
        line: Iterable[Written],
        hand_sizes: Sequence[int],
        scores: Sequence[int] | None = None,
    ) -> "View":
        """The view of the seat to move, when the moves aren't known.

        An agent plays worse from it than from `from_moves`, since it can't tell what the other seats have
        shown about their tiles. Its `history` is made up: it has this seat laying the whole line.

        Args:
            rules: The rules of the game.
            seat: The seat to move.
            hand: The tiles that it holds, such as ["6-3", (4, 2)].
            line: The tiles that have been laid, as they lie from left to right.
            hand_sizes: How many tiles each seat holds.
            scores: Each seat's points in the match, or each team's. None is 0 for all.

        >>> View.from_line(Rules(), seat=0, hand=["6-3", "3-1", "1-0", "4-2", "5-5", "2-0"],
        ...                line=["6-6", "6-4"], hand_sizes=[6, 6]).ends
        (6, 4)
        """
        from dominoes_rl import notation

        return notation.view_from_line(rules, seat, hand, line, hand_sizes, scores)

    def parse_move(self, move: Written) -> int:
        """The legal action that a written `move` stands for. `rules.describe` goes the other way.

        A move is "draw", "pass" or a tile, such as "6-3", "3|6", "63" or (6, 3). Where a tile fits both ends,
        its first number is the one matched, unless an end is named, as in "6-3 left" or "6-3 on the 3".

        Raises:
            ValueError: If it is no move, or isn't legal here. It says why.

        >>> view = View.from_line(Rules(hand_size=2), 0, ["6-3", "1-0"], ["6-4"], hand_sizes=[2, 1])
        >>> view.rules.describe(view.parse_move("[3|6]"))
        '6-3'
        """
        from dominoes_rl import notation

        return notation.parse_move(move, self)

    def __str__(self) -> str:
        from dominoes_rl import render

        return render.text(self)

    def _repr_svg_(self) -> str:
        from dominoes_rl import render

        return render.svg(self)


class _Unfinished(View):
    """A view whose fields can still be set. `view_of` fills one in, and then makes it a `View`.

    A view is made at every move. With a frozen dataclass's `__init__`, evaluating a bot in Python takes half
    as long again.
    """

    __slots__ = ()
    __init__ = object.__init__
    __setattr__ = object.__setattr__
    __delattr__ = object.__delattr__


def is_from_a_game(view: View) -> bool:
    """Whether `view_of` made this very object. A copy, edited or not, has to be checked."""
    return hasattr(view, "_from_a_game")


set_game_id: Callable[[View, int], None] = vars(_Marked)["_game_id"].__set__  # though a view is frozen


def game_id_of(view: View) -> int:
    """A view that stands alone is a new game each time."""
    game_id = getattr(view, "_game_id", None)
    return new_game_id() if game_id is None else game_id


def view_of(  # noqa: PLR0917 (keywords would slow every view)
    rules: Rules,
    tables: np.ndarray,
    game: int,
    seat: int,
    history: Sequence[tuple[int, int]],
    changed_hands: tuple[tuple[int, int], ...] = (),
    drawn: tuple[Tile, ...] = (),
    game_id: int | None = None,
) -> View:
    # One call of a kernel costs Python far less than reading the table's fields one by one.
    hand, sizes, boneyard, scores, ends, choices, actions, forced, exposed, to_move = _shown(
        tables, game, seat
    )
    seats = rules.players
    view: Any = _Unfinished()
    view.rules = rules
    view.seat = seat
    view.hand = tiles_in(hand)
    view.hand_sizes = sizes[:seats]
    view.boneyard_size = boneyard
    view.scores = scores[:seats]
    view.ends = () if ends[0] == NOTHING else ends
    view.legal_actions = actions[:choices] if choices <= 4 else actions_at(tables, game)
    view.history = tuple(history)
    view.opening_forced = forced
    view.exposed = tuple(map(tiles_in, tables[game]["exposed"][:seats])) if exposed else ((),) * seats
    view.to_move = None if to_move == NOBODY else to_move
    view.changed_hands = changed_hands
    view.drawn = drawn
    view._from_a_game = True  # noqa: SLF001
    view._game_id = game_id  # noqa: SLF001
    view.__class__ = View  # which freezes it
    return view


def actions_at(tables: np.ndarray, game: int) -> tuple[int, ...]:
    choices, first = _first_actions(tables, game)
    if choices <= 4:  # nearly always, and a tuple from a kernel is cheaper than an array
        return first[:choices]
    actions = np.empty(MAX_CHOICES, np.int64)
    return tuple(actions[: _list_actions(tables, game, actions)].tolist())


@kernel
def _list_actions(tables: np.ndarray, game: int, out: np.ndarray) -> int:
    return legal_actions(tables[game], out)


@direct_kernel
def _first_actions(tables: np.ndarray, game: int) -> tuple[int, tuple[int, ...]]:
    return _choices(tables[game], tables[game].seat)


@direct_kernel
def _shown(tables: np.ndarray, game: int, seat: int) -> tuple[Any, ...]:
    """What a seat is shown, in the order that `view_of` reads it."""
    table = tables[game]
    choices, actions = _choices(table, seat)
    return (
        table.hands[seat],
        _first_four(table.sizes),
        table.boneyard,
        _first_four(table.scores),
        (table.left, table.right),
        choices,
        actions,
        table.opening_forced,
        (table.exposed[0] | table.exposed[1] | table.exposed[2] | table.exposed[3]) != 0,
        NOBODY if table.over else table.seat,
    )


@inline
def _choices(table: Table, seat: int) -> tuple[int, tuple[int, ...]]:
    """How many legal actions a seat has, and four numbers that start with them."""
    actions = scratch_words(MAX_CHOICES)
    actions[0] = 0
    actions[1] = 0
    actions[2] = 0
    actions[3] = 0
    choices = legal_actions(table, actions) if seat == table.seat and not table.over else 0
    return choices, _first_four(actions)


@inline
def _first_four(values: np.ndarray) -> tuple[int, int, int, int]:
    return values[0], values[1], values[2], values[3]
