"""Exact play for two seats once the boneyard is empty, when each knows the other's hand."""

import math

import numpy as np

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.beliefs.slots import unseen_tiles
from dominoes_rl.agents.search.match_odds import match_gain
from dominoes_rl.engine import View
from dominoes_rl.engine.play import legal_actions, play
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.table import copy_tables
from dominoes_rl.engine.tiles import MAX_NUMBERS, MAX_TILES

MAX_DEPTH = 2 * MAX_TILES + 2  # every tile, with a pass after each
MAX_POSITIONS = 300_000  # only large sets need more; they fall back on play-outs


class Node(Struct):
    """A position on the path that the solver is searching."""

    actions: np.ndarray = field("i8", 2 * MAX_NUMBERS)  # its legal actions
    untried: int = field("i8")  # how many of them, from the start, are still to be searched
    alpha: float = field("f8")  # the least that the solving seat is sure to get
    beta: float = field("f8")  # the most that its opponent need allow


def solved_values(view: View, typical: float) -> np.ndarray | None:
    """Each legal move's exact value, or None unless the position is one that can be solved."""
    if view.rules.players > 2 or view.boneyard_size or not view.history:
        return None
    position = table_from_view(view)
    position[0]["hands"][1 - view.seat] = unseen_tiles(view)
    tables, nodes = copy_tables(position, MAX_DEPTH), np.empty(MAX_DEPTH, Node.dtype)
    values = np.array([_solve(tables, nodes, action, typical) for action in view.legal_actions])
    return None if np.isnan(values).any() else values


@kernel
def _solve(tables: np.ndarray, nodes: np.ndarray, action: int, typical: float) -> float:
    """The `match_gain` of an action at `tables[0]` under best play, or NaN if that takes too long to find.

    Alpha-beta with its own stack: `tables` and `nodes` have an entry for each depth.
    """
    me, depth = tables[0].seat, 0
    nodes[0].actions[0], nodes[0].untried = action, 1
    nodes[0].alpha, nodes[0].beta = -math.inf, math.inf
    for _ in range(2 * MAX_POSITIONS):
        table, node = tables[depth], nodes[depth]
        if table.over:
            value = match_gain(table, tables[0].scores, me, table.match_winner, typical)
        elif node.untried and node.alpha < node.beta:
            node.untried -= 1
            depth += 1
            tables[depth] = table
            play(tables[depth], node.actions[node.untried])
            nodes[depth].untried = legal_actions(tables[depth], nodes[depth].actions)
            nodes[depth].alpha, nodes[depth].beta = node.alpha, node.beta
            continue
        else:
            value = node.alpha if table.seat == me else node.beta
        if depth == 0:
            return value
        depth -= 1
        if tables[depth].seat == me:
            nodes[depth].alpha = max(nodes[depth].alpha, value)
        else:
            nodes[depth].beta = min(nodes[depth].beta, value)
    return math.nan
