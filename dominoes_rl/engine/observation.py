"""What a seat sees, as one flat vector of small whole numbers. The v0 environments freeze its layout."""

import functools
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.compiler.bits import count, read_eight, scratch_words, write_bits, write_eight
from dominoes_rl._support.compiler.jit import inline, kernel, vector_kernel
from dominoes_rl.engine.play import MAX_CHOICES, legal_actions, stuck_action
from dominoes_rl.engine.rules import MAX_TARGET, Rules
from dominoes_rl.engine.table import NOTHING, Table, drawable, unseen_by
from dominoes_rl.engine.tiles import MAX_NUMBERS, SUIT, TILES, subsets

DIGITS = 4  # a score is written as thousands, hundreds, tens and units
PLACES = 10 ** np.arange(DIGITS)[::-1]
# The digits of every possible score, the first running to 10. Looking them up is faster than dividing.
_SCORE_DIGITS = (np.arange(MAX_TARGET + 1000)[:, None] // PLACES % [100, 10, 10, 10]).astype(np.int8)
# For each seven tiles of double-six, and each subset of those, the set of actions that lay one of them.
_LAYING = np.array(
    [
        [sum({1 << 7 * a + b for tile in some for a, b in (tile, tile[::-1])}) for some in subsets(seven)]
        for seven in (TILES[:7], TILES[7:14], TILES[14:21], TILES[21:28])
    ]
)


class Part(NamedTuple):
    name: str
    shape: tuple[int, ...]
    most: int
    holds: str  # "tiles", "number", "seat", "digits" or "counts"


@functools.cache
def parts(rules: Rules) -> tuple[Part, ...]:
    """The parts in the order that `observe` writes them. Rows are seats, counted from the observer."""
    seats = rules.players
    numbers = rules.max_pip + 1
    tiles = rules.num_tiles
    return (
        Part("hand", (tiles,), 1, "tiles"),
        Part("opening", (tiles,), 1, "tiles"),
        Part("laid", (seats, tiles), 1, "tiles"),
        Part("exposed", (seats, tiles), 1, "tiles"),
        Part("ends", (2, numbers), 1, "number"),
        # "covered" is the released name of what the code calls `matched`.
        Part("last_covered", (seats, numbers), 1, "number"),
        Part("last_opened", (seats, numbers), 1, "number"),
        Part("covered", (seats, numbers), numbers, "counts"),
        Part("opened", (seats, numbers), numbers, "counts"),
        Part("left_open", (seats, numbers), tiles, "counts"),
        Part("drew_at", (seats, numbers), 2 * tiles, "counts"),
        Part("passed_at", (seats, numbers), tiles, "counts"),
        Part("could_hold", (seats, numbers), tiles, "counts"),
        Part("held", (numbers,), numbers, "counts"),
        Part("unseen", (numbers,), numbers, "counts"),
        Part("could_outrank", (seats,), tiles, "counts"),
        Part("hand_sizes", (seats,), tiles, "counts"),
        Part("draws", (seats,), tiles, "counts"),
        Part("passes", (seats,), tiles, "counts"),
        Part("last_stuck", (seats,), 2, "counts"),
        Part("opener", (seats,), 1, "seat"),
        Part("to_move", (seats,), 1, "seat"),
        Part("boneyard", (), tiles, "counts"),
        Part("drawable", (), tiles, "counts"),
        Part("opening_forced", (), 1, "counts"),
        Part("scores", (seats, DIGITS), MAX_TARGET // 1000, "digits"),
        Part("to_go", (seats, DIGITS), MAX_TARGET // 1000, "digits"),
    )


def observation_slices(rules: Rules) -> dict[str, slice]:
    """Where each named part lies in the observations of a game with these `rules`.

    >>> from dominoes_rl import Rules
    >>> observation_slices(Rules())["hand"]
    slice(0, 28, None)
    """
    slices = {}
    start = 0
    for part in parts(rules):
        stop = start + int(np.prod(part.shape))
        slices[part.name] = slice(start, stop)
        start = stop
    return slices


def upper_bounds(rules: Rules) -> np.ndarray:
    """The largest value of each entry. The smallest is 0."""
    return np.concatenate([np.full(part.shape, part.most, np.int8).ravel() for part in parts(rules)])


@functools.cache
def observation_size(rules: Rules) -> int:
    return len(upper_bounds(rules))


def decode_observation(observation: Any, rules: Rules) -> dict[str, Any]:
    """An observation for people to read: tiles as pairs, one-hot rows as numbers and digits as scores.

    Args:
        observation: One observation, as an array or as the dict that the PettingZoo environment gives.
        rules: The rules of its environment.

    Returns:
        The value of each named part. Rows are seats, counted from the observer's.
    """
    vector = np.asarray(observation["observation"] if isinstance(observation, dict) else observation)
    if vector.shape != (observation_size(rules),):
        raise InputError(
            f"an observation of {rules} has shape ({observation_size(rules)},), not {vector.shape}; "
            "pass one observation, and the rules of its environment"
        )
    slices = observation_slices(rules)
    return {
        p.name: _decode(vector[slices[p.name]].astype(int).reshape(p.shape), p.holds) for p in parts(rules)
    }


def _decode(values: np.ndarray, holds: str) -> Any:
    if holds == "counts":
        return values.tolist()
    if values.ndim == 2:
        return [_decode(row, holds) for row in values]
    if holds == "tiles":
        return [TILES[tile] for tile in np.flatnonzero(values)]
    if holds == "digits":
        return int(values @ PLACES)
    return int(values.argmax()) if values.any() else None


@kernel
def observe(table: Table, seat: int, out: np.ndarray) -> None:
    """Fill `out`, a contiguous int8 vector of `observation_size` entries.

    The writers below store up to 32 bytes at a time. What spills past a part is overwritten by the next,
    and the closing scores are written exactly.
    """
    # With the commonest table's sizes as constants, the compiler unrolls every loop.
    if table.numbers == 7 and table.players == 2:
        _observe_standard(table, seat, out)
    else:
        _observe(table, seat, out, table.players, table.numbers)


@vector_kernel
def _observe_standard(table: Table, seat: int, out: np.ndarray) -> None:
    _observe(table, seat, out, 2, 7)


@inline
def _observe(table: Table, seat: int, out: np.ndarray, players: int, numbers: int) -> None:
    tiles = numbers * (numbers + 1) // 2
    at = _tiles(out, 0, table.hands[seat], tiles)
    at = _tiles(out, at, 0 if table.opening == NOTHING else 1 << table.opening, tiles)
    for sets in (table.laid, table.exposed):
        for step in range(players):
            at = _tiles(out, at, sets[_row(seat, step, players)], tiles)
    at = _one_hot(out, at, table.left, numbers)
    at = _one_hot(out, at, table.right, numbers)
    for last in (table.last_matched, table.last_opened):
        for step in range(players):
            at = _one_hot(out, at, last[_row(seat, step, players)], numbers)
    at = _tallies(out, at, table.matched, seat, players, numbers)
    at = _tallies(out, at, table.opened, seat, players, numbers)
    at = _tallies(out, at, table.left_open, seat, players, numbers)
    at = _tallies(out, at, table.drew_at, seat, players, numbers)
    at = _tallies(out, at, table.passed_at, seat, players, numbers)
    at = _tallies(out, at, table.could_hold, seat, players, numbers)
    at = _suit_sizes(out, at, table.hands[seat], numbers)
    at = _suit_sizes(out, at, unseen_by(table, seat), numbers)
    at = _by_seat(out, at, table.could_outrank, seat, players)
    at = _by_seat(out, at, table.sizes, seat, players)
    at = _by_seat(out, at, table.draws, seat, players)
    at = _by_seat(out, at, table.passes, seat, players)
    at = _by_seat(out, at, table.last_stuck, seat, players)
    at = _seat(out, at, table.opener, seat, players)
    at = _seat(out, at, NOTHING if table.over else table.seat, seat, players)
    out[at] = table.boneyard
    out[at + 1] = drawable(table)
    out[at + 2] = table.opening_forced
    for step in range(players):
        score = table.scores[_row(seat, step, players)]
        _digits(out, at + 3 + DIGITS * step, score)
        _digits(out, at + 3 + DIGITS * (players + step), max(table.target - score, 0))


@inline
def _row(observer: int, step: int, players: int) -> int:
    """The seat of a part's row. The `& 3` changes nothing, but spares Numba's test for a negative index."""
    seat = observer + step
    return (seat - players if seat >= players else seat) & 3


@inline
def _tiles(out: np.ndarray, at: int, tiles: int, width: int) -> int:
    write_bits(out, at, tiles, 32)
    if width > 32:
        write_bits(out, at + 32, tiles >> 32, 32)
    return at + width


@inline
def _one_hot(out: np.ndarray, at: int, number: int, width: int) -> int:
    write_bits(out, at, (1 << number + 1) >> 1, 16)  # all zeros for NOTHING
    return at + width


@inline
def _seat(out: np.ndarray, at: int, seat: int, observer: int, players: int) -> int:
    steps = seat - observer + players * (seat < observer)
    return _one_hot(out, at, NOTHING if seat == NOTHING else steps, players)


@inline
def _tallies(out: np.ndarray, at: int, tally: np.ndarray, observer: int, players: int, numbers: int) -> int:
    for step in range(players):
        seat = _row(observer, step, players)
        write_eight(out, at, read_eight(tally, seat * MAX_NUMBERS))
        for number in range(8, numbers):
            out[at + number] = tally[seat, number]
        at += numbers
    return at


@inline
def _suit_sizes(out: np.ndarray, at: int, tiles: int, numbers: int) -> int:
    for number in range(numbers):
        out[at + number] = count(tiles & SUIT[number])
    return at + numbers


@inline
def _by_seat(out: np.ndarray, at: int, values: np.ndarray, observer: int, players: int) -> int:
    for step in range(players):
        out[at + step] = values[_row(observer, step, players)]
    return at + players


@inline
def _digits(out: np.ndarray, at: int, score: int) -> None:
    for digit in range(DIGITS):
        out[at + digit] = _SCORE_DIGITS[score, digit]


@inline
def write_mask(table: Table, seat: int, out: np.ndarray) -> None:
    """Set a seat's legal actions to 1, and the rest of `out` to 0."""
    to_move = seat == table.seat and not table.over
    if to_move and table.numbers == 7 and table.left != NOTHING:
        actions = _double_six_actions(table)
        write_bits(out, 0, actions, 32)
        write_bits(out, len(out) - 32, actions >> (len(out) - 32), 32)
        return
    for action in range(0, len(out), 8):
        write_eight(out, min(action, len(out) - 8), 0)
    if to_move:
        listed = scratch_words(MAX_CHOICES)
        for i in range(legal_actions(table, listed)):
            out[listed[i]] = 1


@inline
def _double_six_actions(table: Table) -> int:
    """`legal_actions` after the opening, as a bit mask. It has no branch for a processor to guess."""
    hand = table.hands[table.seat]
    laying = 0
    for seven in range(4):
        laying |= _LAYING[seven, (hand >> (7 * seven)) & 127]
    at_an_end = (127 << (7 * table.left)) | (127 << (7 * table.right))
    placements = laying & at_an_end
    stuck = 1 << stuck_action(table)
    return placements | (stuck * (placements == 0))
