"""A hand as an onlooker follows it, who sees every move and no tiles."""

import numpy as np

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.public import could_be, note_action, note_deal
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.table import draw_action, new_tables, seat_after


class Watched:
    """A table with empty hands. The caller checks each action before it is noted."""

    def __init__(self, rules: Rules, opening_forced: bool, leader: int) -> None:
        self.tables = new_tables(rules)
        self.table = self.tables[0]
        self.history: list[tuple[int, int]] = []
        # How many of a seat's tiles, newest first, could be a tile. engine/public.py explains the order.
        self.room = np.full((rules.players, rules.num_tiles), rules.tiles_each)
        _start(self.tables, opening_forced, leader)

    def note(self, seat: int, action: int) -> None:
        _note(self.tables, seat, action, self.room)
        self.history.append((seat, action))


def some_deal_fits(watched: Watched, candidates: np.ndarray) -> bool:
    """Whether every seat's hand can be filled at once, each from its own set of candidates."""
    from scipy.optimize import linear_sum_assignment

    tiles = np.arange(watched.room.shape[1])
    room = watched.room * ((candidates[:, None] & ~watched.table["line"]) >> tiles & 1)
    # A row for each place in a hand, which is true for the tiles that can't be there.
    ruled_out = np.concatenate(
        [row <= np.arange(size)[:, None] for row, size in zip(room, watched.table["sizes"], strict=False)]
    )
    return not ruled_out[linear_sum_assignment(ruled_out)].any()


@kernel
def _start(tables: np.ndarray, opening_forced: bool, leader: int) -> None:
    note_deal(tables[0], opening_forced)
    tables[0].seat = leader


@kernel
def _note(tables: np.ndarray, seat: int, action: int, room: np.ndarray) -> None:
    table = tables[0]
    note_action(table, seat, action)
    table.seat = seat if action == draw_action(table) else seat_after(table, seat, 1)
    table.over = table.sizes[seat] == 0 or table.passes_in_a_row >= table.players
    for each in range(table.players):
        for tile in range(table.tiles):
            room[each, tile] = could_be(table, each, tile)
