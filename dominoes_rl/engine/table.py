"""The table: one record that holds a whole match, rules included.

Kernels take a single record and read its fields by name. Python code holds an array of them.
"""

import functools
from typing import Any

import numpy as np

from dominoes_rl._support.compiler.jit import inline
from dominoes_rl.engine.rules import MAX_PLAYERS, Rules
from dominoes_rl.engine.tiles import MAX_NUMBERS, MAX_TILES, SUIT

Table = Any  # one TABLE record
NOBODY = NOTHING = -1

_RECIPROCALS = np.array([2**16 // max(numbers, 1) + 1 for numbers in range(MAX_NUMBERS + 1)])
_SEATS = (MAX_PLAYERS,)
_SEATS_BY_NUMBERS = (MAX_PLAYERS, MAX_NUMBERS)

TABLE = np.dtype(
    [
        # Hidden. Code that chooses a move reads only the mover's own entry of `hands`.
        ("hands", "i8", _SEATS),
        ("seed", "i8"),
        ("rng", "i8"),
        ("stock", "i1", (MAX_TILES,)),  # the shuffle: the hands in seat order, then the boneyard
        # The rules.
        ("players", "i1"),
        ("numbers", "i1"),  # max_pip + 1
        ("tiles", "i1"),
        ("tiles_each", "i1"),
        ("reserve", "i1"),  # the whole set in the Block game
        ("winner_leads", "?"),
        ("total_scoring", "?"),
        ("teams", "?"),
        ("target", "i2"),
        # The match.
        ("scores", "i2", _SEATS),
        ("hands_played", "i4"),
        ("match_winner", "i1"),
        # The hand.
        ("seat", "i1"),  # who moves
        ("left", "i1"),
        ("right", "i1"),
        ("boneyard", "i1"),  # its size: the last tiles of `stock`
        ("sizes", "i1", _SEATS),
        ("passes_in_a_row", "i1"),
        ("turns", "i2"),  # the length of the history
        ("over", "?"),
        ("blocked", "?"),
        ("hand_winner", "i1"),
        ("points", "i2"),
        # What everyone has seen this hand.
        ("line", "i8"),
        ("laid", "i8", _SEATS),
        ("exposed", "i8", _SEATS),
        ("opening", "i1"),
        ("opener", "i1"),
        ("opening_forced", "?"),
        ("draws", "i1", _SEATS),
        ("passes", "i1", _SEATS),
        ("last_covered", "i1", _SEATS),
        ("last_opened", "i1", _SEATS),
        ("last_stuck", "i1", _SEATS),  # the last action: 0 a tile, 1 a draw, 2 a pass
        ("could_outrank", "i1", _SEATS),  # held tiles that could outrank a forced opening
        ("could_hold", "i1", _SEATS_BY_NUMBERS),  # held tiles that could show each number
        ("drew_at", "i1", _SEATS_BY_NUMBERS),
        ("passed_at", "i1", _SEATS_BY_NUMBERS),
        ("covered", "i1", _SEATS_BY_NUMBERS),
        ("opened", "i1", _SEATS_BY_NUMBERS),
        ("left_open", "i1", _SEATS_BY_NUMBERS),
    ],
    align=True,
)


def new_tables(rules: Rules, how_many: int = 1) -> np.ndarray:
    """Tables set for these rules, with nothing dealt."""
    return np.frombuffer(bytearray(_blank(rules)) * how_many, TABLE)


def copy_tables(tables: np.ndarray, how_many: int = 1) -> np.ndarray:
    """Copies end to end. They go by bytes, which is many times faster than NumPy's field by field."""
    return np.frombuffer(bytearray(tables.tobytes() * how_many), TABLE)


@functools.lru_cache(maxsize=256)
def _blank(rules: Rules) -> bytes:
    table = np.zeros(1, TABLE)
    table["players"] = rules.players
    table["numbers"] = rules.max_pip + 1
    table["tiles"] = rules.num_tiles
    table["tiles_each"] = rules.tiles_each
    table["reserve"] = rules.reserve if rules.draw else rules.num_tiles
    table["winner_leads"] = rules.lead == "winner"
    table["total_scoring"] = rules.blocked_scoring == "total"
    table["teams"] = rules.teams
    table["target"] = rules.target
    table["match_winner"] = table["hand_winner"] = NOBODY
    return table.tobytes()


@inline
def seat_after(table: Table, seat: int, steps: int) -> int:
    later = seat + steps
    return later - table.players if later >= table.players else later


@inline
def same_side(table: Table, a: int, b: int) -> bool:
    return (a ^ b) & 1 == 0 if table.teams else a == b


@inline
def draw_action(table: Table) -> int:
    """The draw action. Lower ones lay tiles, and the next one passes."""
    return table.numbers * table.numbers


@inline
def placement(table: Table, action: int) -> tuple[int, int]:
    """An action's matched and opened numbers."""
    matched = action * _RECIPROCALS[table.numbers] >> 16  # exact, and several times faster than dividing
    return matched, action - matched * table.numbers


@inline
def drawable(table: Table) -> int:
    return max(table.boneyard - table.reserve, 0)


@inline
def fitting(table: Table) -> int:
    """The tiles that may go on the line: any of them before a lead."""
    return -1 if table.left == NOTHING else SUIT[table.left] | SUIT[table.right]


@inline
def unseen_by(table: Table, seat: int) -> int:
    """The tiles that are neither on the line nor in this seat's hand."""
    return ((1 << table.tiles) - 1) & ~table.line & ~table.hands[seat]
