"""Deals as people write them: {"hands": [[(6, 6), ...], ...], "boneyard": [(2, 1), ...]}."""

import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.tiles import TILES, index_of

Deal = dict[str, Any]


def checked_tile(tile: Any, rules: Rules) -> int:
    """The index of a tile given as a pair of numbers, in either order."""
    try:
        a, b = tile
    except (TypeError, ValueError):
        raise InputError(f"a tile is a pair of numbers such as (6, 3), not {brief(tile)}") from None
    if type(a) is type(b) is int and 0 <= a <= rules.max_pip and 0 <= b <= rules.max_pip:
        return index_of(a, b)  # without the cost of wording an error
    return index_of(
        *(whole_number(f"each number of tile {brief(tile)}", n, 0, rules.max_pip) for n in (a, b))
    )


def stock_of(deal: Any, rules: Rules, sizes: Sequence[int] | None = None, line: int = 0) -> list[int]:
    """A deal's tiles, hands first. With the `line`, they must be the whole set."""
    sizes = sizes or [rules.tiles_each] * rules.players
    if not isinstance(deal, Mapping) or set(deal) != {"hands", "boneyard"}:
        raise InputError('a deal is a dict with the keys "hands" and "boneyard"')
    try:
        found = [len(hand) for hand in deal["hands"]]
        piles = [*deal["hands"], deal["boneyard"]]
        stock = [checked_tile(tile, rules) for pile in piles for tile in pile]
    except TypeError:
        raise InputError("a deal's hands and boneyard must be lists of tiles") from None
    if found != list(sizes):
        raise InputError(f"the deal has hands of {brief(found)} tiles, but needs {list(sizes)}")
    copies = Counter(stock)
    for tile in range(rules.num_tiles):
        places = copies[tile] + (line >> tile & 1)
        if places > 1:
            raise InputError(f"the deal has {TILES[tile]} more than once; each tile goes in one place")
    for tile in range(rules.num_tiles):
        if not copies[tile] and not line >> tile & 1:
            raise InputError(f"the deal lacks {TILES[tile]}; tiles in no hand go in the boneyard")
    return stock


def deal_of(stock: Sequence[int], rules: Rules) -> Deal:
    tiles = list(operator.itemgetter(*stock[: rules.num_tiles])(TILES))
    each = rules.tiles_each
    hands = [tiles[start : start + each] for start in range(0, rules.players * each, each)]
    return {"hands": hands, "boneyard": tiles[rules.players * each :]}
