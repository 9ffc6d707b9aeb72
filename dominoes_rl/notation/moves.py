"""From a written tile or move, such as "6-3", "3|6 left", (6, 3) or "draw", to what it means."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.tiles import Tile
from dominoes_rl.engine.view import View

# Places in a pair of ends.
LEFT = 0
RIGHT = 1
MAX_TYPED = 100  # characters

_TILE = re.compile(r"\W*([0-9])[\W_]*([0-9])(?![0-9])(.*)")
_END = re.compile(r"\W*(?:on|at|to)?\W*(?:the)?\W*(left|right|l|r|[0-9])(?: end)?\W*")


class NotATileError(InputError):
    pass


class WrittenTile(NamedTuple):
    first: int
    second: int
    end: str = ""  # any words after the tile, such as "left" or "on the 6"

    @property
    def tile(self) -> Tile:
        return max(self.first, self.second), min(self.first, self.second)

    def __str__(self) -> str:
        return "{}-{}".format(*self.tile)

    def sides(self, ends: Sequence[int]) -> list[int]:
        """The ends that it may go on, LEFT or RIGHT. The one that its first number matches comes first."""
        fitting = [side for side in (RIGHT, LEFT) if ends[side] in self.tile]
        if not fitting:
            raise InputError(f"{self} fits neither end: they show {ends[LEFT]} and {ends[RIGHT]}")
        if not self.end:
            return sorted(fitting, key=lambda side: ends[side] != self.first)
        side = side_named(self.end, ends)
        if side not in fitting:
            raise InputError(f"{self} doesn't fit the {ends[side]}")
        return [side]

    def action(self, matched: int, rules: Rules) -> int:
        return rules.action(matched, self.first + self.second - matched)


def tidy(typed: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", typed[:MAX_TYPED]).lower().split())


def read_tile(written: Any, rules: Rules) -> WrittenTile:
    """A tile of this set, written as text or as a pair of numbers."""
    if isinstance(written, str) and (found := _TILE.fullmatch(tidy(written))):
        tile = WrittenTile(int(found[1]), int(found[2]), found[3] if re.search(r"\w", found[3]) else "")
    elif is_list(written) and len(written) == 2:
        first, second = (whole_number("each number of a tile", number, 0, 9) for number in written)
        tile = WrittenTile(first, second)
    else:
        raise NotATileError(f'{brief(written)} isn\'t a tile; write one like "6-3"')
    if max(tile.tile) > rules.max_pip:
        raise InputError(f"a double-{rules.max_pip} set has no {tile}")
    return tile


def read_move(written: Any, rules: Rules) -> WrittenTile | int:
    """A tile, or the action of a draw or a pass."""
    stuck = {"draw": rules.draw_action, "pass": rules.pass_action}
    if isinstance(written, str) and (word := tidy(written).strip(".!")) in stuck:
        return stuck[word]
    try:
        return read_tile(written, rules)
    except NotATileError:
        raise InputError(
            f'{brief(written)} isn\'t a move; write a tile like "6-3", "draw" or "pass"'
        ) from None


def side_named(words: str, ends: Sequence[int]) -> int:
    """LEFT or RIGHT, for an end that is named by its side or by its number."""
    sides = {"l": LEFT, "r": RIGHT, str(ends[LEFT]): LEFT, str(ends[RIGHT]): RIGHT}
    found = _END.fullmatch(tidy(words))
    if not found or found[1][0] not in sides:
        raise InputError(f"name an end: {ends[LEFT]} (left) or {ends[RIGHT]} (right)")
    return sides[found[1][0]]


def ways_to_lay(written: WrittenTile, view: View) -> list[int]:
    """The actions that a held tile could mean: two if it fits both ends, and names neither."""
    numbers = [view.ends[side] for side in written.sides(view.ends)] if view.ends else [max(written.tile)]
    return [written.action(matched, view.rules) for matched in dict.fromkeys(numbers)]


def parse_move(written: Any, view: View) -> int:
    if not checked_view(view).legal_actions:
        raise InputError(f"seat {view.seat} isn't to move")
    move = read_move(written, view.rules)
    if isinstance(move, WrittenTile):
        if move.tile not in {(max(tile), min(tile)) for tile in view.hand}:
            raise InputError(f"seat {view.seat} doesn't hold {move}")
        return ways_to_lay(move, view)[0]
    if move not in view.legal_actions:
        legal = ", ".join(map(view.rules.describe, view.legal_actions))
        raise InputError(f"seat {view.seat} may not {view.rules.describe(move)}; its legal moves are {legal}")
    return move


def is_list(value: Any) -> bool:
    """Whether it is a list, a tuple or an array. Text is none of those."""
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
