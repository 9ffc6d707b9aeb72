"""The table: one record that holds a whole match, rules included.

Kernels take a single `Table` and read its fields by name. Python code holds an array of them, `tables`.
A set of tiles is a bit mask, as tiles.py explains.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dominoes_rl._support.compiler.jit import inline
from dominoes_rl._support.compiler.structs import Field, Struct, field
from dominoes_rl.engine.rules import MAX_PLAYERS, Rules
from dominoes_rl.engine.tiles import EVERY_TILE, MAX_NUMBERS, MAX_TILES, SUIT

NOBODY = -1
NOTHING = -1
NO_LIMIT = 127  # a draw limit that no seat reaches

_RECIPROCALS = np.array([2**16 // max(numbers, 1) + 1 for numbers in range(MAX_NUMBERS + 1)])
_BY_SEAT = (MAX_PLAYERS,)
_BY_SEAT_AND_NUMBER = (MAX_PLAYERS, MAX_NUMBERS)


class _RuleField(Field):
    def __init__(self, kind: str, value_in: Callable[[Rules], int]) -> None:
        super().__init__(kind)
        self.value_in = value_in


def _rule(kind: str, value_in: Callable[[Rules], int]) -> Any:
    """A field that `new_tables` fills in from the `Rules`."""
    return _RuleField(kind, value_in)


class Table(Struct):
    """A match in play. Arrays have room for the most seats and numbers, and smaller games use the start."""

    # Hidden. Code that chooses a move reads only the mover's own entry of `hands`.
    hands: np.ndarray = field("i8", *_BY_SEAT)  # the set of tiles that each seat holds
    seed: int = field("i8")  # fixes every shuffle of the match
    rng: int = field("i8")  # the state of the random numbers of the latest shuffle
    stock: np.ndarray = field("i1", MAX_TILES)  # the shuffled tiles: each seat's in turn, then the boneyard

    # The rules. `Rules` describes them.
    players: int = _rule("i1", lambda rules: rules.players)
    numbers: int = _rule("i1", lambda rules: rules.max_pip + 1)  # how many different ones the tiles show
    tiles: int = _rule("i1", lambda rules: rules.num_tiles)  # how many the set has
    tiles_each: int = _rule("i1", lambda rules: rules.tiles_each)  # how many a seat is dealt
    # How many boneyard tiles are never drawn. The Block game is the Draw game with every tile in reserve.
    reserve: int = _rule("i1", lambda rules: rules.reserve if rules.draw else rules.num_tiles)
    draw_limit: int = _rule("i1", lambda rules: rules.draw_limit or NO_LIMIT)
    winner_leads: bool = _rule("?", lambda rules: rules.lead == "winner")
    lead_rotates: bool = _rule("?", lambda rules: rules.lead == "rotate")
    total_scoring: bool = _rule("?", lambda rules: rules.blocked_scoring == "total")
    opponents_scoring: bool = _rule("?", lambda rules: rules.blocked_scoring == "opponents")
    all_dots_count: bool = _rule("?", lambda rules: rules.count == "all")
    teams: bool = _rule("?", lambda rules: rules.teams)
    target: int = _rule("i2", lambda rules: rules.target)
    capicua: int = _rule("i2", lambda rules: rules.capicua)

    # The match.
    scores: np.ndarray = field("i2", *_BY_SEAT)  # partners have equal entries
    hands_played: int = field("i4")  # how many hands have ended
    match_winner: int = field("i1")  # a seat (the lower one of a team), or NOBODY while the match goes on
    next_leader: int = field("i1")  # once a hand ends, the seat that leads the next, or NOBODY if none does

    # The hand in play.
    seat: int = field("i1")  # the seat to move
    left: int = field("i1")  # the number at the left end of the line, or NOTHING before the first tile
    right: int = field("i1")  # the same for the right end
    boneyard: int = field("i1")  # how many tiles it has; they are the last ones of `stock`
    sizes: np.ndarray = field("i1", *_BY_SEAT)  # how many tiles each seat holds
    passes_in_a_row: int = field("i1")  # the hand is blocked when this reaches `players`
    turns: int = field("i2")  # how many actions the hand has had: the length of its history
    over: bool = field("?")  # whether the hand has ended
    blocked: bool = field("?")  # whether it ended because nobody could play
    hand_winner: int = field("i1")  # a seat, or NOBODY
    points: int = field("i2")  # what the winner of the hand scored

    # What everyone has seen in this hand. public.py keeps these.
    line: int = field("i8")  # the set of tiles that have been laid
    laid: np.ndarray = field("i8", *_BY_SEAT)  # the set that each seat has laid
    exposed: np.ndarray = field("i8", *_BY_SEAT)  # the set of held tiles that a table error has shown
    opening: int = field("i1")  # the first tile, or NOTHING
    opener: int = field("i1")  # the seat that laid it, or NOBODY
    opening_forced: bool = field("?")  # whether the rules picked that tile, rather than the seat
    draws: np.ndarray = field("i1", *_BY_SEAT)  # how many tiles each seat has drawn
    draws_this_turn: np.ndarray = field("i1", *_BY_SEAT)  # how many since it last laid a tile or passed
    passes: np.ndarray = field("i1", *_BY_SEAT)  # how often it has passed
    last_matched: np.ndarray = field("i1", *_BY_SEAT)  # the end that its latest tile went on, or NOTHING
    last_opened: np.ndarray = field("i1", *_BY_SEAT)  # the number that its latest tile left open, or NOTHING
    last_stuck: np.ndarray = field("i1", *_BY_SEAT)  # its latest action: 0 a tile, 1 a draw, 2 a pass
    could_outrank: np.ndarray = field("i1", *_BY_SEAT)  # how many of its tiles could outrank a forced opening
    could_hold: np.ndarray = field("i1", *_BY_SEAT_AND_NUMBER)  # how many of its tiles could show the number
    drew_at: np.ndarray = field("i1", *_BY_SEAT_AND_NUMBER)  # how often it drew while the number was open
    passed_at: np.ndarray = field("i1", *_BY_SEAT_AND_NUMBER)  # how often it passed while the number was open
    matched: np.ndarray = field("i1", *_BY_SEAT_AND_NUMBER)  # how often it laid a tile on the number
    opened: np.ndarray = field("i1", *_BY_SEAT_AND_NUMBER)  # how often its tile made the number an end
    left_open: np.ndarray = field("i1", *_BY_SEAT_AND_NUMBER)  # how often it played at the other end instead


def new_tables(rules: Rules, how_many: int = 1) -> np.ndarray:
    """Tables set for these rules, with nothing dealt."""
    return np.frombuffer(bytearray(_blank(rules)) * how_many, Table.dtype)


def copy_tables(tables: np.ndarray, how_many: int = 1) -> np.ndarray:
    """Copies end to end. They go by bytes, which is many times faster than NumPy's field by field."""
    return np.frombuffer(bytearray(tables.tobytes() * how_many), Table.dtype)


@functools.lru_cache(maxsize=256)
def _blank(rules: Rules) -> bytes:
    table = Table.zeros()
    for each in Table.fields:
        if isinstance(each, _RuleField):
            table[each.name] = each.value_in(rules)
    table["match_winner"] = NOBODY
    table["hand_winner"] = NOBODY
    table["next_leader"] = NOBODY
    return table.tobytes()


@inline
def seat_after(table: Table, seat: int, steps: int) -> int:
    """The seat that is some steps further round the table."""
    later = seat + steps
    return later - table.players if later >= table.players else later


@inline
def same_side(table: Table, a: int, b: int) -> bool:
    """Whether two seats share a score: they are the same seat, or partners."""
    return (a & 1) == (b & 1) if table.teams else a == b


@inline
def partner_of(seat: int) -> int:
    """The seat opposite, at a table of four."""
    return seat ^ 2


@inline
def num_sides(table: Table) -> int:
    """How many scores there are. Seats 0 up to this number are each on a different side."""
    return 2 if table.teams else table.players


@inline
def draw_action(table: Table) -> int:
    """The action that draws. Every lower one lays a tile."""
    return table.numbers * table.numbers


@inline
def pass_action(table: Table) -> int:
    return draw_action(table) + 1


@inline
def action_of(table: Table, matched: int, opened: int) -> int:
    """The action that lays a tile on the end showing `matched`, and leaves `opened` there."""
    return table.numbers * matched + opened


@inline
def placement(table: Table, action: int) -> tuple[int, int]:
    """An action's matched and opened numbers."""
    matched = action * _RECIPROCALS[table.numbers] >> 16  # exact, and several times faster than dividing
    return matched, action - matched * table.numbers


@inline
def other_end(table: Table, matched: int) -> int:
    """The number that stays open when a tile goes on `matched`."""
    return matched if table.left == NOTHING else table.left + table.right - matched


@inline
def drawable(table: Table) -> int:
    """How many tiles may still be drawn."""
    return max(table.boneyard - table.reserve, 0)


@inline
def may_draw(table: Table, seat: int) -> bool:
    """Whether a stuck seat draws: a tile is left that may be drawn, and it hasn't reached the draw limit."""
    return (drawable(table) > 0) & (table.draws_this_turn[seat] < table.draw_limit)


@inline
def next_in_boneyard(table: Table) -> int:
    return table.stock[table.tiles - table.boneyard]


@inline
def fitting(table: Table) -> int:
    """The tiles that may go on the line: any of them before a lead."""
    return EVERY_TILE if table.left == NOTHING else SUIT[table.left] | SUIT[table.right]


@inline
def unseen_by(table: Table, seat: int) -> int:
    """The tiles that are neither on the line nor in this seat's hand."""
    return ((1 << table.tiles) - 1) & ~table.line & ~table.hands[seat]
