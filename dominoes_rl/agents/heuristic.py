"""The `heuristic` bot: a club player's advice, each piece worth some points."""

from dominoes_rl._support.compiler.bits import count
from dominoes_rl._support.compiler.jit import inline
from dominoes_rl.engine.table import NOTHING, Table, drawable, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOUBLES, SUIT, bit, dots

# Fitted so that the advice agrees as often as it can with a self-play network.
SHED_A_DOT = 0.15
SHED_A_DOUBLE = 1.3
AWAIT_A_DOUBLE = 0.7
KEEP_A_NUMBER = 0.6
OWN_AN_END = 3.4
COVER_THEIR_TILE = 0.75
STOP_A_RIVAL = 5.3
FEED_A_RIVAL = 1.0
WIN_A_BLOCK = 0.11


@inline
def other_end(table: Table, matched: int) -> int:
    """The number that stays open when a tile goes on `matched`."""
    return matched if table.left == NOTHING else table.left + table.right - matched


@inline
def worth(table: Table, matched: int, opened: int) -> float:
    """How good it looks for the mover to lay matched-opened."""
    kept = table.hands[table.seat] ^ bit(matched, opened)
    unseen = unseen_by(table, table.seat)
    other = other_end(table, matched)
    fits = SUIT[opened] | SUIT[other]

    # Shed weight, since it counts against you, and doubles, since they fit only one number.
    points = SHED_A_DOT * (matched + opened) + SHED_A_DOUBLE * (matched == opened)

    # Keep a reply: don't cover a number with your last tile of it, and leave an end for your double.
    points -= KEEP_A_NUMBER * (kept & SUIT[matched] == 0 and matched != opened and matched != other)
    points += AWAIT_A_DOUBLE * count(kept & fits & DOUBLES)

    # Count the seven of each number: cover those that the others hold, and open those that you do.
    points += COVER_THEIR_TILE * count(unseen & SUIT[matched])
    points += OWN_AN_END * (_share(kept, unseen, opened) + _share(kept, unseen, other))

    # Use what draws revealed: leave numbers that the next seat lacks. The fewer fit, the more it must draw.
    stuck = _chance_stuck(table, seat_after(table, table.seat, 1), unseen, opened, other)
    points += stuck * (STOP_A_RIVAL + FEED_A_RIVAL * drawable(table) / (1 + count(unseen & fits)))

    # Close the line only with a light hand.
    if (kept | unseen) & fits == 0:
        rival = table.sizes[seat_after(table, table.seat, 1)] + drawable(table)
        points += WIN_A_BLOCK * (rival * dots(unseen) / count(unseen) - dots(kept))
    return points


@inline
def _share(kept: int, unseen: int, number: int) -> float:
    return count(kept & SUIT[number]) / (1 + count((kept | unseen) & SUIT[number]))


@inline
def _chance_stuck(table: Table, seat: int, unseen: int, a: int, b: int) -> float:
    """Roughly: each tile that could show an open number misses it independently."""
    if table.exposed[seat] & (SUIT[a] | SUIT[b]):
        return 0.0
    chance, pool = 1.0, count(unseen)
    for number, tiles in ((a, unseen & SUIT[a]), (b, unseen & SUIT[b] & ~SUIT[a])):
        misses = 1 - count(tiles) / pool
        for _ in range(table.could_hold[seat, number]):
            chance *= misses
        pool = max(pool - count(tiles), 1)
    return chance
