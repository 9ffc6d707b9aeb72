"""How the rule bots judge a move. `heuristic` follows a club player's advice, each piece worth some points.

The arithmetic is exact to the last bit, since a tie that rounding broke would differ between processors.
"""

from dominoes_rl._support.compiler.bits import count, lowest
from dominoes_rl._support.compiler.jit import exact_inline
from dominoes_rl.engine.table import Table, drawable, other_end, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOUBLES, SUIT, bit, dots, other_number, without_lowest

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
    chance = 1.0
    pool = count(unseen)
    for number, tiles in ((a, unseen & SUIT[a]), (b, unseen & SUIT[b] & ~SUIT[a])):
        misses = 1 - count(tiles) / pool
        for _ in range(table.could_hold[seat, number]):
            chance *= misses
        pool = max(pool - count(tiles), 1)
    return chance


# How `easy`, `medium` and `hard` judge a move. Each knows more of the game than the one before.
#
#     easy     sheds heavy tiles, doubles and odd numbers, and minds only its own end of the line
#     medium   counts the numbers, but forgets what the draws and passes revealed
#     hard     remembers those too, and watches the next seat, but looks only one move ahead
#
# None of them uses random numbers.


# The numbers in this file were set so that each bot wins about a third of its matches against the next.


@exact_inline
def easy_worth(table: Table, matched: int, opened: int) -> float:
    """How good it looks to a beginner to lay matched-opened. Only the first line is good advice."""
    kept = table.hands[table.seat] ^ bit(matched, opened)
    points = 1.0 * (matched + opened) + 3.0 * (matched == opened)

    # Even out the hand: play on a number of which it has plenty, and be rid of one of which it has few.
    points += 6.0 * (count(kept & SUIT[matched]) - count(kept & SUIT[opened]))

    # Leave the next seat's end of the line alone.
    return points - 6.0 * _covers_their_end(table, matched)


@exact_inline
def easy_overlooks(table: Table) -> float:
    """The most points that a move may lose before even a beginner sees that it is a mistake.

    The fewer tiles are unseen, the plainer a mistake is.
    """
    return 4.0 + 11.0 * count(unseen_by(table, table.seat)) / table.tiles


@exact_inline
def medium_worth(table: Table, matched: int, opened: int) -> float:
    """How good it looks to a player who sees the line and its own hand, and recalls nothing else."""
    kept = table.hands[table.seat] ^ bit(matched, opened)
    unseen = unseen_by(table, table.seat)
    other = other_end(table, matched)
    points = 0.5 * (matched + opened) + 3.0 * (matched == opened)

    # Leave ends of which it holds a good share, and which few unseen tiles fit.
    points += 6.0 * (share(kept, unseen, opened) + share(kept, unseen, other))
    return points + (8.0 + 2.0 * drawable(table)) / (1 + count(unseen & (SUIT[opened] | SUIT[other])))


@exact_inline
def hard_worth(table: Table, matched: int, opened: int) -> float:
    """How good it looks to a player who knows the advice of `worth`, and watches the next seat."""
    points = worth(table, matched, opened)

    # Shed weight faster as that seat nears going out, and cover the number that it chose to open.
    points += 0.4 * (matched + opened) / table.sizes[seat_after(table, table.seat, 1)]
    points += 1.5 * _covers_their_end(table, matched)

    # Look one move ahead, for replies that would leave it stuck.
    return points - 2.7 * _draws_feared(table, matched, opened)


@exact_inline
def _draws_feared(table: Table, matched: int, opened: int) -> float:
    """About how many tiles the mover will draw after the next seat lays any one unseen tile that fits."""
    kept = table.hands[table.seat] ^ bit(matched, opened)
    unseen = unseen_by(table, table.seat)
    other = other_end(table, matched)
    replies = 0
    draws = 0.0
    for end, stays in ((opened, other), (other, opened)):
        tiles = unseen & SUIT[end]
        while tiles:
            fits = SUIT[other_number(lowest(tiles), end)] | SUIT[stays]
            tiles = without_lowest(tiles)
            replies += 1
            if kept and kept & fits == 0:
                draws += min(drawable(table) / count(unseen & fits), table.draw_limit)
    return draws / max(replies, 1)


@exact_inline
def _covers_their_end(table: Table, matched: int) -> bool:
    return matched == table.last_opened[seat_after(table, table.seat, 1)]
