"""Exact play for two seats once the boneyard is empty, when each knows the other's hand."""

import math

import numpy as np

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.beliefs.slots import unseen_tiles
from dominoes_rl.agents.search.match_odds import match_gain
from dominoes_rl.engine import View
from dominoes_rl.engine.play import legal_actions, play
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.table import copy_tables
from dominoes_rl.engine.tiles import MAX_NUMBERS, MAX_TILES

MAX_DEPTH = 2 * MAX_TILES + 2  # every tile, with a pass after each
MAX_POSITIONS = 300_000  # only large sets need more; they fall back on rollouts

FRAME = np.dtype([("actions", "i8", (2 * MAX_NUMBERS,)), ("untried", "i8"), ("low", "f8"), ("high", "f8")])


def solved_values(view: View, typical: float) -> np.ndarray | None:
    """Each legal move's exact value, or None unless the position is one that can be solved."""
    if view.rules.players > 2 or view.boneyard_size or not view.history:
        return None
    position = table_from_view(view)
    position[0]["hands"][1 - view.seat] = unseen_tiles(view)
    tables, frames = copy_tables(position, MAX_DEPTH), np.empty(MAX_DEPTH, FRAME)
    values = np.array([_solve(tables, frames, action, typical) for action in view.legal_actions])
    return None if np.isnan(values).any() else values


@kernel
def _solve(tables: np.ndarray, frames: np.ndarray, action: int, typical: float) -> float:
    """The `match_gain` of an action at `tables[0]` under best play, or NaN if that takes too long to find.

    Alpha-beta with its own stack: `tables` and `frames` have an entry for each depth.
    """
    me, depth = tables[0].seat, 0
    frames[0].actions[0], frames[0].untried = action, 1
    frames[0].low, frames[0].high = -math.inf, math.inf
    for _ in range(2 * MAX_POSITIONS):
        table, frame = tables[depth], frames[depth]
        if table.over:
            value = match_gain(table, tables[0].scores, me, table.match_winner, typical)
        elif frame.untried and frame.low < frame.high:
            frame.untried -= 1
            depth += 1
            tables[depth] = table
            play(tables[depth], frame.actions[frame.untried])
            frames[depth].untried = legal_actions(tables[depth], frames[depth].actions)
            frames[depth].low, frames[depth].high = frame.low, frame.high
            continue
        else:
            value = frame.low if table.seat == me else frame.high
        if depth == 0:
            return value
        depth -= 1
        if tables[depth].seat == me:
            frames[depth].low = max(frames[depth].low, value)
        else:
            frames[depth].high = min(frames[depth].high, value)
    return math.nan
