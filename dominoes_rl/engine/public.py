"""What everyone at the table sees happen, and remembers. Nothing here reads a hidden tile.

A seat that draws or passes shows that the tiles it holds *then* lack both open numbers, while tiles
drawn later may have them. So `could_hold[seat, n]` counts tiles, newest first, that could show n:

    held, newest first   a  b  c  d  e      b was drawn, and kept, at ends 3 and 5, and a at 1 and 1
    could show a 2       x  x  x  x  x      could_hold[2] = 5
    could show a 3       x                  could_hold[3] = 1
    could show a 1                          could_hold[1] = 0
"""

import numpy as np

from dominoes_rl._support.compiler.jit import inline, vector_kernel
from dominoes_rl.engine.table import NOBODY, NOTHING, Table, draw_action, drawable, placement
from dominoes_rl.engine.tiles import HIGH, INDEX, LOW, MAX_NUMBERS, OUTRANKING, contains

LAID, DREW, PASSED = range(3)


@vector_kernel
def note_deal(table: Table, opening_forced: bool) -> None:
    """Forget the last hand."""
    table.left = NOTHING
    table.right = NOTHING
    table.opening = NOTHING
    table.opener = NOBODY
    table.hand_winner = NOBODY
    table.next_leader = NOBODY
    table.opening_forced = opening_forced
    table.boneyard = table.tiles - table.players * table.tiles_each
    table.line = 0
    table.turns = 0
    table.passes_in_a_row = 0
    table.points = 0
    table.over = False
    table.blocked = False
    for seat in range(table.players):
        table.sizes[seat] = table.tiles_each
        table.laid[seat] = 0
        table.exposed[seat] = 0
        table.draws[seat] = 0
        table.passes[seat] = 0
        table.last_matched[seat] = NOTHING
        table.last_opened[seat] = NOTHING
        table.last_stuck[seat] = LAID
        table.draws_this_turn[seat] = 0
        table.could_outrank[seat] = 0 if opening_forced else table.tiles_each
        for n in range(MAX_NUMBERS):
            table.could_hold[seat, n] = table.tiles_each
            table.drew_at[seat, n] = 0
            table.passed_at[seat, n] = 0
            table.matched[seat, n] = 0
            table.opened[seat, n] = 0
            table.left_open[seat, n] = 0


@inline
def note_action(table: Table, seat: int, action: int) -> None:
    if action < draw_action(table):
        note_tile(table, seat, *placement(table, action))
    elif action == draw_action(table):
        note_draw(table, seat)
    else:
        note_pass(table, seat)


@inline
def note_tile(table: Table, seat: int, matched: int, opened: int) -> None:
    """Put a tile on the line. If both ends show its number, it goes on the right."""
    tile = INDEX[matched, opened]
    if table.left == NOTHING:
        table.left = matched
        table.right = opened
        table.opening = tile
        table.opener = seat
    else:
        on_the_right = matched == table.right
        other_end = table.left if on_the_right else table.right
        table.left = table.left if on_the_right else opened
        table.right = opened if on_the_right else table.right
        table.matched[seat, matched] += 1
        table.opened[seat, opened] += 1
        table.left_open[seat, other_end] += 1
        table.last_matched[seat] = matched
        table.last_opened[seat] = opened
    table.line |= 1 << tile
    table.laid[seat] |= 1 << tile
    table.exposed[seat] &= ~(1 << tile)
    table.sizes[seat] -= 1
    table.last_stuck[seat] = LAID
    table.passes_in_a_row = 0
    table.draws_this_turn[seat] = 0
    table.turns += 1

    # Take it for the oldest tile it could have been, which rules out no possible hand.
    age = max(could_be(table, seat, tile), 1)  # 0 if `from_view` was given a guess that ignores the draws
    table.could_outrank[seat] -= table.could_outrank[seat] >= age
    for n in range(MAX_NUMBERS):
        table.could_hold[seat, n] -= table.could_hold[seat, n] >= age


@inline
def note_draw(table: Table, seat: int) -> None:
    _note_stuck(table, seat, table.drew_at, DREW)
    table.draws[seat] += 1
    table.draws_this_turn[seat] += 1
    table.boneyard -= 1
    table.sizes[seat] += 1
    table.could_outrank[seat] += 1
    for n in range(MAX_NUMBERS):
        table.could_hold[seat, n] += 1


@inline
def note_pass(table: Table, seat: int) -> None:
    _note_stuck(table, seat, table.passed_at, PASSED)
    table.passes[seat] += 1
    # A seat that only the draw limit has stopped will draw again, so its pass doesn't lead to a block.
    will_draw_again = (table.draws_this_turn[seat] >= table.draw_limit) & (drawable(table) > 0)
    table.passes_in_a_row = 0 if will_draw_again else table.passes_in_a_row + 1
    table.draws_this_turn[seat] = 0


@inline
def _note_stuck(table: Table, seat: int, tally: np.ndarray, how: int) -> None:
    tally[seat, table.left] += 1
    tally[seat, table.right] += table.right != table.left
    table.could_hold[seat, table.left] = 0
    table.could_hold[seat, table.right] = 0
    table.last_stuck[seat] = how
    table.turns += 1


@inline
def note_changed_hand(table: Table, seat: int, size: int) -> None:
    """A table error moved tiles between this hand and the boneyard, so it could hold anything again."""
    table.boneyard += table.sizes[seat] - size
    table.sizes[seat] = size
    table.could_outrank[seat] = size
    for n in range(MAX_NUMBERS):
        table.could_hold[seat, n] = size


@inline
def could_be(table: Table, seat: int, tile: int) -> int:
    """How many of a seat's tiles could be this one."""
    room = min(table.could_hold[seat, HIGH[tile]], table.could_hold[seat, LOW[tile]])
    if table.opening != NOTHING and contains(OUTRANKING[table.opening], tile):
        return min(room, table.could_outrank[seat])
    return room
