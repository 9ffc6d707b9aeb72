"""The tree: what play-outs have taught the searcher about the decisions that follow its own.

A node is a decision, and is told apart only by what the seat that makes it can see: the tiles on the line and
the two ends. The searcher's nodes add its own hand. A rival's don't add the rival's, since guesses give it
far too many. So a node doesn't learn what a move is worth, which depends on the hand. It learns a correction:
by how much the move's outcomes beat what the guide, which does see the hand, expected of it.

Nodes are found by a hash of the position, so two orders of the same moves share one.
"""

import math
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.compiled.choose import choose, score_moves
from dominoes_rl.agents.compiled.state import FLAT, PER_MOVE, AgentState, CompiledAgents
from dominoes_rl.agents.guesses import GUIDE, GuessedDeals, OpponentModel, lay_out
from dominoes_rl.agents.search.match_odds import match_gain
from dominoes_rl.engine.chance import stream, uniform
from dominoes_rl.engine.play import forced_action, legal_actions, play
from dominoes_rl.engine.table import NOTHING, Table, num_sides, same_side
from dominoes_rl.engine.tiles import MAX_TILES

# Values are in typical hands, as `match_gain` is.
FIRST_VISITS = 2  # a position becomes a node after this many play-outs have met it
GUIDE_VISITS = 6.0  # the guide's opinion of a move counts as much as this many outcomes
EXPLORATION = 0.6  # the constant of the upper confidence bound (UCB)
# What one unit of a guide's score is worth.
NETWORK_SCORE = 0.025
HEURISTIC_SCORE = 0.075

ENTRIES_A_SAMPLE = 6
MAX_ENTRIES = 2**23
PROBES = 4


class Entry(Struct):
    """A node, one of a node's moves, or a network's remembered value of a move."""

    key: int = field("i8")  # a hash of what it stands for, or 0 while it is free
    visits: float = field("f4")
    total: float = field("f4")  # for a node's move, the sum of its outcomes less what the guide expected


class Edge(Struct):
    """A move that the tree has chosen in the play-out under way."""

    entry: int = field("i8")  # the move's place among the entries
    seat: int = field("i8")
    expected: float = field("f8")  # the guide's value of it


class SearchTree(NamedTuple):
    entries: np.ndarray  # a hash table of `Entry`
    path: np.ndarray  # an `Edge` for each move so far
    typical: float  # the points of a typical hand under the rules in play
    guides_typical: float  # the same under the rules that the guide's values are for, or 0 if it has none

    @classmethod
    def for_samples(cls, samples: int, typical: float, guides_typical: float) -> "SearchTree":
        size = min(1 << (ENTRIES_A_SAMPLE * samples + 1000).bit_length(), MAX_ENTRIES)
        entries = np.zeros(size * Entry.dtype.itemsize, np.uint8).view(Entry.dtype)  # costs only what is used
        return cls(entries, Edge.zeros(MAX_TILES), typical, guides_typical)


@inline
def node_key(table: Table, searcher: int) -> int:
    hand = table.hands[searcher] if table.seat == searcher else 0
    return stream(table.line, _ends_and_mover(table), hand)


@inline
def is_node(tree: SearchTree, key: int) -> bool:
    """Count a visit to a position, and say whether it has had enough to be a node."""
    node = tree.entries[_find(tree.entries, key)]
    node.visits += 1
    return node.visits > FIRST_VISITS


@inline
def select(tree: SearchTree, key: int, state: AgentState, step: Edge) -> int:
    """The action with the highest upper confidence bound, among those that `ask_guide` has just valued."""
    visits = 0.0
    total = 0.0
    for i in range(state.choices):
        move = tree.entries[_find_move(tree.entries, key, state.actions[i])]
        visits = visits + move.visits
        total = total + move.total
    usual = total / max(visits, 1.0)  # an untried move is taken to need the same correction as the others
    exploration = EXPLORATION * math.sqrt(math.log(1 + visits))
    best = 0
    highest = -math.inf
    for i in range(state.choices):
        move = tree.entries[_find_move(tree.entries, key, state.actions[i])]
        weight = move.visits + GUIDE_VISITS
        correction = (move.total + GUIDE_VISITS * usual) / weight
        bound = state.values[i] + correction + exploration / math.sqrt(weight)
        if bound > highest:
            best = i
            highest = bound
    step.entry = _find_move(tree.entries, key, state.actions[best])
    step.expected = state.values[best]
    return state.actions[best]


@inline
def back_up(tree: SearchTree, step: Edge, outcome: float) -> None:
    move = tree.entries[step.entry]
    move.visits += 1
    move.total += outcome - step.expected


@kernel
def ask_guide(tree: SearchTree, table: Table, state: AgentState, weights: np.ndarray) -> int:
    """Fill the state's `actions` and `values` with the guide's opinion, and return the place of the best.

    A network is slow, and play-outs meet the same position with the same hand often, so it is asked once.
    """
    if not _is_network(state):
        return _value_moves(tree, table, state, weights)
    key = stream(table.line, _ends_and_mover(table) + ((1 + table.boneyard) << 16), table.hands[table.seat])
    state.choices = legal_actions(table, state.actions)
    best = 0
    for i in range(state.choices):
        remembered = tree.entries[_find_move(tree.entries, key, state.actions[i])]
        if not remembered.visits:
            break
        state.values[i] = remembered.total
        best = i if state.values[i] > state.values[best] else best
    else:
        return best
    best = _value_moves(tree, table, state, weights)
    for i in range(state.choices):
        remembered = tree.entries[_find_move(tree.entries, key, state.actions[i])]
        remembered.visits = 1
        remembered.total = state.values[i]
    return best


@inline
def _value_moves(tree: SearchTree, table: Table, state: AgentState, weights: np.ndarray) -> int:
    """A network's scores compare moves better than its values do, so only its best move's value is used."""
    score_moves(table, state, weights)
    best = 0
    for i in range(state.choices):
        best = i if state.scores[i] > state.scores[best] else best
    value = state.values[best] / tree.guides_typical if _has_values(tree, state) else 0.0
    unit = NETWORK_SCORE if _is_network(state) else HEURISTIC_SCORE
    for i in range(state.choices):
        behind = state.scores[best] - state.scores[i]
        state.values[i] = value - behind * unit
    return best


@inline
def _is_network(state: AgentState) -> bool:
    return state.kind in (PER_MOVE, FLAT)


@inline
def _has_values(tree: SearchTree, state: AgentState) -> bool:
    return state.kind == PER_MOVE and tree.guides_typical > 0


@kernel
def _move_of(tree: SearchTree, table: Table, state: AgentState, weights: np.ndarray) -> int:
    """The action of an agent that plays as it is, with no help from the tree."""
    if not _is_network(state):
        return choose(table, state, weights)
    best = ask_guide(tree, table, state, weights)
    if state.temperature > 0:  # the best after Gumbel noise is a sample of the softmax
        for i in range(state.choices):
            state.values[i] -= NETWORK_SCORE * state.temperature * math.log(-math.log(uniform(state)))
        for i in range(state.choices):
            best = i if state.values[i] > state.values[best] else best
    return state.actions[best]


@inline
def _ends_and_mover(table: Table) -> int:
    return min(table.left, table.right) << 8 | max(table.left, table.right) << 4 | table.seat


@inline
def _find_move(entries: np.ndarray, key: int, action: int) -> int:
    return _find(entries, key ^ (action + 1))


@inline
def _find(entries: np.ndarray, key: int) -> int:
    """The place of the entry with this key. A new one starts blank, and may push out an old one."""
    place = 0
    for probe in range(PROBES):
        place = (key + probe) & (len(entries) - 1)
        if entries[place].key == key:
            return place
        if entries[place].key == 0:
            break
    entries[place].key = key
    entries[place].visits = 0
    entries[place].total = 0
    return place


# Playing a hand out in guessed deals, by the tree and then by the guide. It never sees the real deal.


@kernel
def play_out(
    deals: GuessedDeals,
    agents: CompiledAgents,
    models: np.ndarray,
    tree: SearchTree,
    actions: np.ndarray,
    out: np.ndarray,
) -> None:
    """`out[deal, move]` gets the mover's `match_gain`. All moves meet the same tiles in the same order."""
    tables = deals.tables
    now = tables[0]
    guess = tables[1]
    future = tables[2]
    for deal in range(len(deals.shuffles)):
        tables[1] = now
        model = models[deals.models[deal]]
        lay_out(guess, agents.states[GUIDE], deals.shuffles[deal], deals.owners)
        for move in range(len(actions)):
            tables[2] = guess
            play(future, actions[move])
            steps = _follow_tree(tree, future, now.seat, agents, model)
            gain = _follow_guide(tree, future, now, agents, model)
            out[deal, move] = gain
            for step in range(steps):
                seat = tree.path[step].seat
                back_up(tree, tree.path[step], _gain_of(seat, future, now, gain, tree.typical))


@inline
def _follow_tree(
    tree: SearchTree, table: Table, searcher: int, agents: CompiledAgents, model: OpponentModel
) -> int:
    """Play until the position isn't a node. Returns how many steps that put on the tree's path."""
    steps = 0
    weights = agents.weights
    while _reach_decision(table):
        state = agents.states[GUIDE if same_side(table, table.seat, searcher) else model.agent]
        # A partner that learned from these play-outs would come to play as if it knew the searcher's hand.
        if table.seat != searcher and (same_side(table, table.seat, searcher) or not model.adapts):
            play(table, _move_of(tree, table, state, weights))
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
def _follow_guide(
    tree: SearchTree, table: Table, now: Table, agents: CompiledAgents, model: OpponentModel
) -> float:
    """The searcher's gain when the guide plays on for its side, and the model's agent for its rivals.

    Between two sides, a guide with values stops at the searcher's next decision, and its value stands for
    the rest. That is quicker, and leaves out the luck of the later draws.
    """
    weights = agents.weights
    while _reach_decision(table):
        state = agents.states[GUIDE if same_side(table, table.seat, now.seat) else model.agent]
        if _has_values(tree, state) and table.seat == now.seat and num_sides(table) == 2:
            best = ask_guide(tree, table, state, weights)
            return state.values[best]
        play(table, _move_of(tree, table, state, weights))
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
