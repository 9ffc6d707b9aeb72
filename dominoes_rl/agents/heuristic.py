"""The `heuristic` bot: a club player's advice, each piece worth some points.

Its arithmetic is exact to the last bit, since a tie that rounding broke would differ between processors.
"""

from dominoes_rl._support.compiler.bits import count
from dominoes_rl._support.compiler.jit import exact_inline
from dominoes_rl.engine.table import Table, drawable, other_end, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOUBLES, SUIT, bit, dots

# Fitted so that the advice agrees as often as it can with a self-play network.
SHED_A_DOT = 0.15
SHED_A_DOUBLE = 1.3
AWAIT_A_DOUBLE = 0.7
KEEP_A_NUMBER = 0.6
OWN_AN_END = 3.4
MATCH_THEIR_NUMBER = 0.75
STOP_A_RIVAL = 5.3
FEED_A_RIVAL = 1.0
WIN_A_BLOCK = 0.11


@exact_inline
def worth(table: Table, matched: int, opened: int) -> float:
    """How good it looks for the mover to lay matched-opened."""
    kept = table.hands[table.seat] ^ bit(matched, opened)
    unseen = unseen_by(table, table.seat)
    other = other_end(table, matched)
    fits = SUIT[opened] | SUIT[other]

    # Shed weight, since it counts against you, and doubles, since they fit only one number.
    points = SHED_A_DOT * (matched + opened) + SHED_A_DOUBLE * (matched == opened)

    # Keep a reply: don't match an end with your last tile of that number, and leave an end for your double.
    loses_the_number = kept & SUIT[matched] == 0 and matched != opened and matched != other
    points -= KEEP_A_NUMBER * loses_the_number
    points += AWAIT_A_DOUBLE * count(kept & fits & DOUBLES)

    # Count the seven of each number: match those that the others hold, and open those that you do.
    points += MATCH_THEIR_NUMBER * count(unseen & SUIT[matched])
    points += OWN_AN_END * (share(kept, unseen, opened) + share(kept, unseen, other))

    # Use what draws revealed: leave numbers that the next seat lacks. The fewer fit, the more it must draw.
    stuck = _chance_stuck(table, seat_after(table, table.seat, 1), unseen, opened, other)
    points += stuck * (STOP_A_RIVAL + FEED_A_RIVAL * drawable(table) / (1 + count(unseen & fits)))

    # Close the line only with a light hand.
    line_is_closed = (kept | unseen) & fits == 0
    if line_is_closed:
        rivals_tiles = table.sizes[seat_after(table, table.seat, 1)] + drawable(table)
        points += WIN_A_BLOCK * (rivals_tiles * dots(unseen) / count(unseen) - dots(kept))
    return points


@exact_inline
def share(kept: int, unseen: int, number: int) -> float:
    """Roughly the mover's share of the unplayed tiles that show a number."""
    return count(kept & SUIT[number]) / (1 + count((kept | unseen) & SUIT[number]))


@exact_inline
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
