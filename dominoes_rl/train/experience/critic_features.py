"""What the critic is told beyond the policy's features. It sees every hand, so this is for training only."""

import numpy as np

from dominoes_rl._support.compiler.bits import count, lowest, scratch_words, write_floats
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.features import SHAPE, shape
from dominoes_rl.agents.compiled.outlook import num_outlook_features, outlook
from dominoes_rl.agents.compiled.state import Mind
from dominoes_rl.agents.heuristic import other_end
from dominoes_rl.engine.table import Table, drawable, placement, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOTS, SUIT, bit, dots

SHALLOW, DEEP = 2, 4  # tiles laid in a skirmish
UNBEATEN = 10_000


def num_hidden_features(players: int) -> int:
    return num_outlook_features(players) + (players - 1) * SHAPE + 6


@kernel
def describe_hidden(table: Table, mind: Mind, action: int, out: np.ndarray) -> None:
    """Write `num_hidden_features` numbers. `peek_at_hands` has been called for this position."""
    covered, opened = placement(table, action)
    other = other_end(table, covered)
    kept, fits = table.hands[table.seat] ^ bit(covered, opened), SUIT[opened] | SUIT[other]
    at = outlook(table, mind, kept, (covered, opened, other), out, 0)
    boneyard = unseen_by(table, table.seat)
    for step in range(1, table.players):
        seat = seat_after(table, table.seat, step)
        boneyard &= ~table.hands[seat]
        at = shape(table, table.hands[seat], unseen_by(table, seat) & ~bit(covered, opened), fits, out, at)
    theirs = table.hands[seat_after(table, table.seat, 1)]
    shallow = -_skirmish(table, theirs, kept, boneyard, opened, other, SHALLOW)
    deep = -_skirmish(table, theirs, kept, boneyard, opened, other, DEEP)
    write_floats(out, at, (
        count(boneyard & fits) / 4,
        boneyard & fits == 0,
        dots(boneyard) / 50,
        shallow / 25,
        deep / 25,
        min(max(deep, -1), 1),
    ))  # fmt: skip


@kernel
def _skirmish(table: Table, first: int, second: int, boneyard: int, a: int, b: int, plies: int) -> int:
    """Roughly the points that `first` gains if two open hands lay a few tiles, stopping when one is stuck.

    Negamax with alpha-beta. Each stack has an entry a ply, and `hand[ply + 1]` is the hand that moves.
    """
    hand, laid, end, stays = scratch_words(8), scratch_words(8), scratch_words(8), scratch_words(8)
    on_end, on_other, low, high = scratch_words(8), scratch_words(8), scratch_words(8), scratch_words(8)
    hand[0], hand[1], end[0], stays[0], low[0], high[0] = second, first, a, b, -UNBEATEN, UNBEATEN
    ply, arrived = 0, True
    while True:
        mover, waiter = hand[ply + 1], hand[ply]
        if arrived:
            on_end[ply] = mover & SUIT[end[ply]]
            on_other[ply] = mover & SUIT[stays[ply]] if stays[ply] != end[ply] else 0
            if waiter == 0 or on_end[ply] | on_other[ply] == 0 or ply == plies:
                low[ply] = _verdict(table, mover, waiter, boneyard, SUIT[end[ply]] | SUIT[stays[ply]])
                on_end[ply] = on_other[ply] = 0
        if on_end[ply] == 0:
            end[ply], stays[ply], on_end[ply], on_other[ply] = stays[ply], end[ply], on_other[ply], 0
        arrived = on_end[ply] != 0 and low[ply] < high[ply]
        if arrived:
            tile = lowest(on_end[ply])
            on_end[ply] ^= 1 << tile
            hand[ply + 1] = mover ^ 1 << tile
            hand[ply + 2], laid[ply] = waiter, tile
            end[ply + 1], stays[ply + 1] = DOTS[tile] - end[ply], stays[ply]
            low[ply + 1], high[ply + 1] = -high[ply], -low[ply]
            ply += 1
        elif ply == 0:
            return low[0]
        else:
            ply -= 1
            hand[ply + 1] |= 1 << laid[ply]
            low[ply] = max(low[ply], -low[ply + 1])


@inline
def _verdict(table: Table, mover: int, waiter: int, boneyard: int, fits: int) -> int:
    if waiter == 0:
        return -8 - dots(mover)
    if mover & fits:
        return 0
    if drawable(table) and boneyard & fits:
        return -4 - 3 * count(boneyard & ~fits) // (1 + count(boneyard & fits))
    drawn = dots(boneyard) * drawable(table) // max(count(boneyard), 1)
    return -4 - 3 * drawn // 5 if waiter & fits else dots(waiter) - dots(mover) - drawn
