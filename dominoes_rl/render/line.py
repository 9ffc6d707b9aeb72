"""The line of play: which tiles it has from left to right, and where they lie on a table."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from dominoes_rl.engine import Rules


class Laid(NamedTuple):
    """A tile in the line. Its `right` number touches the `left` number of the next."""

    left: int
    right: int
    seat: int
    turn: int  # its place in the history; 0 for the opening tile


def line_of(history: Sequence[tuple[int, int]], rules: Rules) -> list[Laid]:
    """The tiles laid so far, from the left end to the right one."""
    line: deque[Laid] = deque()
    for turn, (seat, action) in enumerate(history):
        if placement := rules.placement(action):
            matched, opened = placement
            if not line or line[-1].right == matched:
                line.append(Laid(matched, opened, seat, turn))
            else:
                line.appendleft(Laid(opened, matched, seat, turn))
    return list(line)


def snake(line: Sequence[Laid], width: float) -> list[tuple[complex, complex]]:
    """The centres of each tile's left and right halves, as x + yj, where a half is a square of side 1.

    Rows turn at about `width`. A double lies crosswise, and never makes the turn itself:

        [6|4][4|2]|2|[2|5]
                        |5|
                        |1|
           [0|3][3|6][6|1]
    """
    places = []
    across = 1
    tip = 0j  # the centre of the open half
    heading = 1 + 0j  # the way it points
    after_double = False
    for tile in line:
        if tile.left == tile.right:
            tip += heading
            places.append((tip - heading * 0.5j, tip + heading * 0.5j))
            after_double = True
            continue
        way = heading
        if heading == 1j:
            across = -across
            way = across
        elif not 1 <= tip.real + 2 * across <= width:
            way = 1j
        corner = 1.5 * way if after_double else 1j  # off the end of a double, or below the open half
        first = tip + (way if way == heading else corner)
        tip = first + way
        heading = way
        after_double = False
        places.append((first, tip))
    return places
