"""Tiles as numbers, and sets of tiles as bit masks.

    tile    0-0  1-0  1-1  2-0  2-1  2-2  3-0  ...  9-9
    index     0    1    2    3    4    5    6  ...   54

A smaller set is a prefix of a larger one, so the same arrays serve them all.

A set of tiles is an integer in which bit i stands for tile i. So `a | b` joins two sets, `a & b` is what they
share, `a & ~b` is a without b, and an empty set is 0. A loop visits each tile of a set like this:

    while tiles:
        tile = lowest(tiles)
        tiles = without_lowest(tiles)
"""

from collections.abc import Iterable

import numpy as np

from dominoes_rl._support.compiler.bits import count
from dominoes_rl._support.compiler.jit import inline

Tile = tuple[int, int]

MAX_NUMBERS = 10
TILES: tuple[Tile, ...] = tuple((high, low) for high in range(MAX_NUMBERS) for low in range(high + 1))
MAX_TILES = len(TILES)
EVERY_TILE = -1  # the set with every bit on


def index_of(a: int, b: int) -> int:
    high = max(a, b)
    low = min(a, b)
    return high * (high + 1) // 2 + low


def subsets(tiles: Iterable[Tile]) -> list[tuple[Tile, ...]]:
    """Every choice among these tiles. Entry m has those for which m has a bit set."""
    found: list[tuple[Tile, ...]] = [()]
    for tile in tiles:
        found += [(*subset, tile) for subset in found]
    return found


# Python looks these up far faster than it works them out.
_BITS = {(a, b): 1 << index_of(a, b) for a in range(MAX_NUMBERS) for b in range(MAX_NUMBERS)}
_SUBSETS_OF_EACH_TEN = [subsets(TILES[start : start + 10]) for start in range(0, MAX_TILES, 10)]


def mask_of(tiles: Iterable[Tile]) -> int:
    mask = 0
    for a, b in tiles:
        mask |= _BITS[a, b]
    return mask


def tiles_in(mask: int) -> tuple[Tile, ...]:
    first, second, third, fourth, fifth, sixth = _SUBSETS_OF_EACH_TEN
    tiles = first[mask & 1023] + second[mask >> 10 & 1023] + third[mask >> 20 & 1023]
    if mask >> 30:  # never in double-six
        tiles += fourth[mask >> 30 & 1023] + fifth[mask >> 40 & 1023] + sixth[mask >> 50]
    return tiles


def _opening_rank(tile: Tile) -> tuple[bool, int, int]:
    high, low = tile
    return high == low, high + low, high


HIGH = np.array([high for high, _ in TILES])  # each tile's higher number
LOW = np.array([low for _, low in TILES])
DOTS = HIGH + LOW
INDEX = np.array([[index_of(a, b) for b in range(MAX_NUMBERS)] for a in range(MAX_NUMBERS)])
# For each number, the set of tiles that show it.
SUIT = np.array([mask_of(tile for tile in TILES if number in tile) for number in range(MAX_NUMBERS)])
DOUBLES = mask_of((number, number) for number in range(MAX_NUMBERS))
# For each tile, the tiles that would open a hand ahead of it.
OUTRANKING = np.array([mask_of(t for t in TILES if _opening_rank(t) > _opening_rank(tile)) for tile in TILES])
# For each binary digit, the tiles whose dots have that digit set.
_DOT_DIGITS = np.array([mask_of(tile for tile in TILES if sum(tile) >> digit & 1) for digit in range(5)])


@inline
def bit(a: int, b: int) -> int:
    """The set that holds only the tile a-b."""
    return 1 << INDEX[a, b]


@inline
def contains(tiles: int, tile: int) -> bool:
    return tiles >> tile & 1 != 0


@inline
def without_lowest(tiles: int) -> int:
    return tiles & (tiles - 1)


@inline
def other_number(tile: int, number: int) -> int:
    """The number on the other half of a tile that shows `number`."""
    return DOTS[tile] - number


@inline
def dots(tiles: int) -> int:
    """All the dots on a set of tiles. Counting a binary digit at a time spares a loop over the tiles."""
    total = 0
    for digit in range(5):
        total += count(tiles & _DOT_DIGITS[digit]) << digit
    return total
