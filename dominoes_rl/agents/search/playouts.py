"""Playing a hand out in guessed deals, by the tree and then by the guide. It never sees the real deal."""

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.beliefs.guesses import GuessedDeals
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.state import PER_MOVE, AgentState, CompiledAgents
from dominoes_rl.agents.search.match_odds import match_gain
from dominoes_rl.agents.search.tree import Tree, ask_guide, back_up, is_node, node_key, select
from dominoes_rl.engine.chance import shuffle
from dominoes_rl.engine.play import forced_action, play
from dominoes_rl.engine.table import NOTHING, Table, num_sides, same_side


@kernel
def play_out(
    deals: GuessedDeals, guide: CompiledAgents, tree: Tree, actions: np.ndarray, out: np.ndarray
) -> None:
    """`out[deal, move]` gets the mover's `match_gain`. All moves meet the same tiles in the same order."""
    tables, state = deals.tables, guide.states[0]
    now, guess, future = tables[0], tables[1], tables[2]
    for deal in range(len(deals.shuffles)):
        tables[1] = now
        _lay_out(guess, state, deals.shuffles[deal], deals.owners)
        for move in range(len(actions)):
            tables[2] = guess
            play(future, actions[move])
            steps = _follow_tree(tree, future, now.seat, state, guide.weights)
            out[deal, move] = gain = _follow_guide(tree, future, now, state, guide.weights)
            for step in range(steps):
                seat = tree.path[step].seat
                back_up(tree, tree.path[step], _gain_of(seat, future, now, gain, tree.typical))


@inline
def _follow_tree(tree: Tree, table: Table, searcher: int, state: AgentState, weights: np.ndarray) -> int:
    """Play until the position isn't a node. Returns how many steps that put on the tree's path."""
    steps = 0
    while _reach_decision(table):
        # A partner that learned from these play-outs would come to play as if it knew the searcher's hand.
        if table.seat != searcher and same_side(table, table.seat, searcher):
            best = ask_guide(tree, table, state, weights)
            play(table, state.actions[best])
            continue
        key = node_key(table, searcher)
        if not is_node(tree, key):
            break
        ask_guide(tree, table, state, weights)
        tree.path[steps].seat = table.seat
        play(table, select(tree, key, state, tree.path[steps]))
        steps += 1
    return steps


@inline
def _follow_guide(tree: Tree, table: Table, now: Table, state: AgentState, weights: np.ndarray) -> float:
    """The searcher's gain when the guide plays on in every seat.

    Between two sides, a network stops at the searcher's next decision, and its value stands for the rest.
    That is quicker, and leaves out the luck of the later draws.
    """
    while _reach_decision(table):
        if state.kind != PER_MOVE:
            play(table, choose(table, state, weights))
            continue
        best = ask_guide(tree, table, state, weights)
        if table.seat == now.seat and num_sides(table) == 2:
            return state.values[best]
        play(table, state.actions[best])
    return match_gain(table, now.scores, now.seat, table.match_winner, tree.typical)


@inline
def _gain_of(seat: int, table: Table, now: Table, searchers_gain: float, typical: float) -> float:
    if seat == now.seat:
        return searchers_gain
    if num_sides(table) == 2:
        return -searchers_gain
    return match_gain(table, now.scores, seat, table.match_winner, typical)


@kernel
def _reach_decision(table: Table) -> bool:
    """Play forced moves until a seat has a choice. Returns False if the hand ends first."""
    while not table.over:
        action = forced_action(table)
        if action == NOTHING:
            return True
        play(table, action)
    return False


@inline
def _lay_out(table: Table, state: AgentState, tiles: np.ndarray, owners: np.ndarray) -> None:
    """Put each slot's tile in its owner's hand, unless it has since been laid, or in the boneyard."""
    for slot in range(len(owners)):
        if owners[slot] < table.players:
            table.hands[owners[slot]] |= (1 << tiles[slot]) & ~table.line
        else:  # the boneyard's slots come last, as in the stock
            table.stock[table.tiles - len(owners) + slot] = tiles[slot]
    shuffle(state, table.stock, table.tiles - table.boneyard, table.tiles)
