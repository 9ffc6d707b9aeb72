"""Replaying a record's hands in compiled code, which checks every deal and every move on the way.

It serves only plain records: those without table errors, whose numbers are all written as integers. It says
whether such a record is legal, and not why. Any other is left to `replay_hand`, which is slow and explains.
"""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from operator import countOf, iadd
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.compiler.bits import count
from dominoes_rl._support.compiler.jit import direct_kernel, inline, kernel
from dominoes_rl.engine import HandResult, Rules
from dominoes_rl.engine.match import ending_of, result_of
from dominoes_rl.engine.play import deal, is_legal, play
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, Table, action_of, new_tables
from dominoes_rl.engine.tiles import INDEX, MAX_NUMBERS, bit

# Every record shares these pairs, which halves its memory.
_MOVES = np.fromiter(itertools.product(range(MAX_PLAYERS), range(MAX_NUMBERS**2 + 2)), object)
_MOVES = _MOVES.reshape(MAX_PLAYERS, -1)

BY_THE_RULES = -2  # in place of a leader


class PackedHands(NamedTuple):
    """The hands of a record, as kernels take them. Its shapes have been checked, and its values haven't."""

    tiles: np.ndarray  # (hands, tiles, 2): the two numbers of each tile, in the order of the stock
    moves: np.ndarray  # (moves, 2): the seat and the action, with the histories end to end
    starts: np.ndarray  # (hands + 1,): where each history starts, and where the last one ends
    leaders: np.ndarray  # (hands,): as in `MatchState.fixed_leaders`, or BY_THE_RULES


def packed_hands(
    rules: Rules, deals: Sequence[Any], histories: Sequence[Any], fixed_leaders: Mapping[int, int]
) -> PackedHands | None:
    """None unless the deals and the histories are of the right shape, and made of small integers."""
    sizes = [rules.tiles_each] * rules.players + [rules.num_tiles - rules.players * rules.tiles_each]
    if not all(type(each) is dict and len(each) == 2 for each in deals):
        return None
    try:
        piles = [(*each["hands"], each["boneyard"]) for each in deals]
        if any(list(map(len, each)) != sizes for each in piles):
            return None
        tiles = _pairs(_joined(_joined(piles)))
        moves = _pairs(_joined(histories))
        starts = np.array([0, *itertools.accumulate(map(len, histories))], np.int64)
    except (KeyError, TypeError, ValueError):
        return None
    leaders = np.array([fixed_leaders.get(hand, BY_THE_RULES) for hand in range(len(deals))], np.int64)
    return PackedHands(tiles.reshape(len(deals), rules.num_tiles, 2), moves, starts, leaders)


def _pairs(pairs: list[Any]) -> np.ndarray:
    """Raises TypeError or ValueError unless each is two integers from 0 to 255. True isn't one."""
    numbers = _joined(pairs)
    if countOf(map(len, pairs), 2) < len(pairs) or countOf(map(type, numbers), int) < len(numbers):
        raise TypeError
    return np.frombuffer(bytes(numbers), np.uint8).astype(np.int64).reshape(-1, 2)


def _joined(parts: Iterable[Iterable[Any]]) -> list[Any]:
    return functools.reduce(iadd, parts, [])  # faster than itertools.chain


def results_of(
    rules: Rules, deals: Sequence[Any], histories: Sequence[Any], fixed_leaders: Mapping[int, int]
) -> tuple[HandResult, ...] | None:
    """What these hands come to, or None unless they are plain and legal."""
    packed = packed_hands(rules, deals, histories, fixed_leaders)
    endings = np.empty((len(deals), 4 + MAX_PLAYERS), np.int64)
    if packed is None or not _replay(new_tables(rules), packed, endings):
        return None
    stocks = INDEX[packed.tiles[..., 0], packed.tiles[..., 1]].tolist()
    moves = tuple(_MOVES[*packed.moves.T].tolist())
    spans = itertools.pairwise(packed.starts.tolist())
    return tuple(
        result_of(rules, ending, stock, moves[start:stop])
        for ending, stock, (start, stop) in zip(endings.tolist(), stocks, spans, strict=True)
    )


@direct_kernel
def _replay(tables: np.ndarray, packed: PackedHands, endings: np.ndarray) -> bool:
    table = tables[0]
    for hand in range(len(packed.tiles)):
        if not replay(table, packed, hand):
            return False
        out = endings[hand]
        out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = ending_of(table)
    return True


@kernel
def replay(table: Table, packed: PackedHands, hand: int) -> bool:
    """Deal one hand and play it. Returns whether that was all legal, and brought the hand to its end."""
    moves = packed.moves[packed.starts[hand] : packed.starts[hand + 1]]
    if len(moves) == 0 or not deal_hand(table, packed, hand):
        return False
    opening = action_of(table, table.left, table.right)
    if table.opening_forced and (moves[0, 0] != table.opener or moves[0, 1] != opening):
        return False
    for turn in range(table.turns, len(moves)):
        if moves[turn, 0] != table.seat or not is_legal(table, moves[turn, 1]):
            return False
        play(table, moves[turn, 1])
    return table.over


@inline
def deal_hand(table: Table, packed: PackedHands, hand: int) -> bool:
    """Deal a hand, if its tiles are the whole set, its leader is at the table and the match goes on."""
    tiles = packed.tiles[hand]
    leader = packed.leaders[hand]
    seen = 0
    for place in range(table.tiles):
        a = tiles[place, 0]
        b = tiles[place, 1]
        if max(a, b) >= table.numbers:
            return False
        table.stock[place] = INDEX[a, b]
        seen |= bit(a, b)
    if count(seen) != table.tiles or table.match_winner != NOBODY or leader >= table.players:
        return False
    if leader != BY_THE_RULES:
        table.next_leader = leader
    deal(table)
    return True
