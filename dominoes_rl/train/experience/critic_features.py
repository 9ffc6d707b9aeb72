"""What the critic is told beyond the policy's features. It sees every hand, so this is for training only."""

import functools

import numpy as np

from dominoes_rl._support.compiler.bits import count, lowest, scratch_words, write_floats
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.feature_names import HAND, Features, other_seats, outlook_features, under
from dominoes_rl.agents.compiled.features import describe_hand
from dominoes_rl.agents.compiled.outlook import outlook
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.engine.table import Table, drawable, other_end, placement, seat_after, unseen_by
from dominoes_rl.engine.tiles import SUIT, bit, dots, other_number

# How many tiles the two look-aheads lay.
SHALLOW = 2
DEEP = 4
UNBEATEN = 10_000

BONEYARD = {
    "fitting": "how many of its tiles fit an end",
    "none_fitting": "none of them does",
    "dots": "the dots in it",
}
LOOKAHEAD = {
    "shallow": "the mover's gain if it and the next seat, seeing both hands, lay two more tiles",
    "deep": "the same over four tiles",
    "deep_sign": "whether that is a gain or a loss",
}


@functools.cache
def hidden_features(players: int) -> Features:
    """Their names and meanings, in order. The outlook is the policy's, with certainty for its estimates."""
    hands = under(other_seats(players), under("hand", HAND))
    return outlook_features(players) | hands | under("boneyard", BONEYARD) | under("lookahead", LOOKAHEAD)


@kernel
def describe_hidden(table: Table, state: AgentState, action: int, out: np.ndarray) -> None:
    """Write the `hidden_features` of a move. `see_hands` has been called for this position."""
    matched, opened = placement(table, action)
    other = other_end(table, matched)
    kept = table.hands[table.seat] ^ bit(matched, opened)
    fits = SUIT[opened] | SUIT[other]
    at = outlook(table, state, kept, (matched, opened, other), out, 0)
    boneyard = unseen_by(table, table.seat)
    for step in range(1, table.players):
        seat = seat_after(table, table.seat, step)
        boneyard &= ~table.hands[seat]
        at = describe_hand(
            table, table.hands[seat], unseen_by(table, seat) & ~bit(matched, opened), fits, out, at
        )
    theirs = table.hands[seat_after(table, table.seat, 1)]
    shallow = -_look_ahead(table, theirs, kept, boneyard, opened, other, SHALLOW)
    deep = -_look_ahead(table, theirs, kept, boneyard, opened, other, DEEP)
    write_floats(out, at, (
        count(boneyard & fits) / 4,
        boneyard & fits == 0,
        dots(boneyard) / 50,
        shallow / 25,
        deep / 25,
        min(max(deep, -1), 1),
    ))  # fmt: skip


@kernel
def _look_ahead(table: Table, first: int, second: int, boneyard: int, a: int, b: int, plies: int) -> int:
    """Roughly the points that `first` gains if two open hands lay a few tiles, stopping when one is stuck.

    Negamax with alpha-beta. Each stack has an entry a ply, and `hand[ply + 1]` is the hand that moves.
    """
    hand = scratch_words(8)
    laid = scratch_words(8)
    end = scratch_words(8)
    stays = scratch_words(8)
    on_end = scratch_words(8)
    on_other = scratch_words(8)
    alpha = scratch_words(8)
    beta = scratch_words(8)
    hand[0] = second
    hand[1] = first
    end[0] = a
    stays[0] = b
    alpha[0] = -UNBEATEN
    beta[0] = UNBEATEN
    ply = 0
    arrived = True
    while True:
        mover = hand[ply + 1]
        waiter = hand[ply]
        if arrived:
            on_end[ply] = mover & SUIT[end[ply]]
            on_other[ply] = mover & SUIT[stays[ply]] if stays[ply] != end[ply] else 0
            if waiter == 0 or on_end[ply] | on_other[ply] == 0 or ply == plies:
                alpha[ply] = _leaf_value(table, mover, waiter, boneyard, SUIT[end[ply]] | SUIT[stays[ply]])
                on_end[ply] = 0
                on_other[ply] = 0
        if on_end[ply] == 0:
            end[ply], stays[ply] = stays[ply], end[ply]
            on_end[ply] = on_other[ply]
            on_other[ply] = 0
        arrived = on_end[ply] != 0 and alpha[ply] < beta[ply]
        if arrived:
            tile = lowest(on_end[ply])
            on_end[ply] ^= 1 << tile
            hand[ply + 1] = mover & ~(1 << tile)
            hand[ply + 2] = waiter
            laid[ply] = tile
            end[ply + 1] = other_number(tile, end[ply])
            stays[ply + 1] = stays[ply]
            alpha[ply + 1] = -beta[ply]
            beta[ply + 1] = -alpha[ply]
            ply += 1
        elif ply == 0:
            return alpha[0]
        else:
            ply -= 1
            hand[ply + 1] |= 1 << laid[ply]
            alpha[ply] = max(alpha[ply], -alpha[ply + 1])


@inline
def _leaf_value(table: Table, mover: int, waiter: int, boneyard: int, fits: int) -> int:
    """A rough value in points for the mover: being stuck costs more, the more tiles it must draw."""
    if waiter == 0:
        return -8 - dots(mover)
    if mover & fits:
        return 0
    if drawable(table) and boneyard & fits:
        return -4 - 3 * count(boneyard & ~fits) // (1 + count(boneyard & fits))
    drawn = dots(boneyard) * drawable(table) // max(count(boneyard), 1)
    return -4 - 3 * drawn // 5 if waiter & fits else dots(waiter) - dots(mover) - drawn
