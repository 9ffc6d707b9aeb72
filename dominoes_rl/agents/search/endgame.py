"""Exact play for two seats once the boneyard is empty, when each knows the other's hand."""

import numpy as np

from dominoes_rl._support.compiler.bits import count
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.beliefs import unseen_tiles
from dominoes_rl.engine import View
from dominoes_rl.engine.chance import stream
from dominoes_rl.engine.play import legal_actions, play
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.table import Table, copy_tables, other_end, placement
from dominoes_rl.engine.tiles import MAX_NUMBERS, MAX_TILES, SUIT

MAX_DEPTH = 2 * MAX_TILES + 2  # every tile, with a pass after each
MAX_POSITIONS = 1_000_000  # only large sets and huge hands need more; they fall back on play-outs
REMEMBERED = 2**16  # positions
BEYOND = 2**14  # more points than any hand can score


class Node(Struct):
    """A position on the path that the solver is searching. Points are the solving seat's net points."""

    actions: np.ndarray = field("i8", 2 * MAX_NUMBERS)  # its legal actions, the most promising last
    untried: int = field("i8")  # how many of them, from the start, are still to be searched
    alpha: int = field("i8")  # the least that the solving seat is sure to get
    beta: int = field("i8")  # the most that its opponent need allow
    window: np.ndarray = field("i8", 2)  # alpha and beta as they were when its search began


class Bounds(Struct):
    """What an earlier search proved about a position. Many orders of the same moves lead to it."""

    key: int = field("i8")  # a hash of the position
    least: int = field("i4")
    most: int = field("i4")


def solved_values(view: View) -> np.ndarray | None:
    """The net points of each legal move under best play, or None unless the position can be solved.

    More points never hurt the chance of the match, so the best move for the hand is the best for the match.
    """
    if view.rules.players > 2 or view.boneyard_size or not view.history:
        return None
    position = table_from_view(view)
    position[0]["hands"][1 - view.seat] = unseen_tiles(view)
    tables = copy_tables(position, MAX_DEPTH)
    nodes = np.empty(MAX_DEPTH, Node.dtype)
    values = np.empty(len(view.legal_actions))
    proved = Bounds.zeros(REMEMBERED)
    return values if _solve_each(tables, nodes, proved, np.array(view.legal_actions), values) else None


@kernel
def _solve_each(
    tables: np.ndarray, nodes: np.ndarray, proved: np.ndarray, actions: np.ndarray, out: np.ndarray
) -> bool:
    """Value each action at `tables[0]`. Returns False if that takes too long.

    Alpha-beta with its own stack: `tables` and `nodes` have an entry for each depth.
    """
    me = tables[0].seat
    depth = 0
    solved = 0
    _start(nodes[0], actions[0])
    for _ in range(2 * MAX_POSITIONS):
        table = tables[depth]
        node = nodes[depth]
        if table.over:
            value = table.points if table.hand_winner == me else -table.points
        elif node.untried and node.alpha < node.beta:
            node.untried -= 1
            depth += 1
            tables[depth] = table
            play(tables[depth], node.actions[node.untried])
            _enter(nodes[depth], node, tables[depth], proved)
            continue
        else:
            value = node.alpha if table.seat == me else node.beta
            if depth:
                _remember(proved, table, node, value)
        if depth == 0:
            out[solved] = value
            solved = solved + 1
            if solved == len(actions):
                return True
            _start(node, actions[solved])
            continue
        depth -= 1
        if tables[depth].seat == me:
            nodes[depth].alpha = max(nodes[depth].alpha, value)
        else:
            nodes[depth].beta = min(nodes[depth].beta, value)
    return False


@inline
def _start(root: Node, action: int) -> None:
    root.actions[0] = action
    root.untried = 1
    root.alpha = -BEYOND
    root.beta = BEYOND


@inline
def _enter(node: Node, parent: Node, table: Table, proved: np.ndarray) -> None:
    node.alpha = parent.alpha
    node.beta = parent.beta
    known = _bounds_of(proved, table)
    # Narrow the window to the bounds. If they lie outside it, it closes on the nearer one.
    node.alpha = node.window[0] = min(max(node.alpha, known.least), known.most)
    node.beta = node.window[1] = min(max(node.beta, known.least), known.most)
    node.untried = legal_actions(table, node.actions)
    for i in range(1, node.untried):  # an insertion sort
        action = node.actions[i]
        while i and _promise(table, node.actions[i - 1]) > _promise(table, action):
            node.actions[i] = node.actions[i - 1]
            node.actions[i - 1] = action
            i -= 1


@inline
def _promise(table: Table, action: int) -> int:
    """The best move is usually the one that leaves the fewest replies, and then the heaviest tile."""
    matched, opened = placement(table, action)
    replies = count(table.hands[1 - table.seat] & (SUIT[opened] | SUIT[other_end(table, matched)]))
    return matched + opened + 20 * (matched == opened) - 40 * replies


@inline
def _remember(proved: np.ndarray, table: Table, node: Node, value: int) -> None:
    """A value at the edge of the window says only that the true one is there or beyond."""
    known = _bounds_of(proved, table)
    if value > node.window[0]:
        known.least = max(known.least, min(value, node.window[1]))
    if value < node.window[1]:
        known.most = min(known.most, max(value, node.window[0]))


@inline
def _bounds_of(proved: np.ndarray, table: Table) -> Bounds:
    """The position's entry. Another position that had its place is forgotten."""
    ends = min(table.left, table.right) << 4 | max(table.left, table.right)
    key = stream(table.line, ends << 8 | table.seat << 4 | table.passes_in_a_row, table.hands[0])
    known = proved[key & (len(proved) - 1)]
    if known.key != key:
        known.key = key
        known.least = -BEYOND
        known.most = BEYOND
    return known
