"""Every deal, draw and move of one two-player hand, as arrays in sequence form.

state      an information state: a decision, with all that its mover has seen since the deal
sequence   a state and one of its moves; 0 and 1 stand for a seat that hasn't yet had a choice
ending     one way for the hand to go, from the deal to the score

The rules treat the seats alike, so the tree has only the deals that seat 0 opens. An agent may tell the seats
apart, so `games_at` can seat the same deals the other way round.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.engine import Rules
from dominoes_rl.engine.batch import GameBatch, most_turns, play_and_record, record_opening
from dominoes_rl.engine.chance import stream
from dominoes_rl.engine.play import MAX_CHOICES, deal, forced_action, legal_actions, play
from dominoes_rl.engine.table import NOBODY, NOTHING, Table, action_of, draw_action, new_tables
from dominoes_rl.engine.tiles import HIGH, LOW

# These count both seats' openings, and so are twice what the tree holds.
MAX_DEALS = 1_000_000
MAX_STATES = 8_000_000
MAX_ENDINGS = 100_000_000

TRIAL_SHARE = 0.005  # of the deals, which are walked first to see whether the rest will fit
INDEX_SIZE = 2**23  # a power of two, and about twice the most states that a tree holds


class State(Struct):
    key: int = field("i8")  # a hash of the mover's deal, its draws and the history
    view: int = field("i8")  # a hash of its hand and the history, which in Draw several states can share
    parent: int = field("i4")  # the mover's sequence that led here
    first_sequence: int = field("i4")  # its moves' sequences are consecutive, in the order of their actions
    choices: int = field("i1")  # how many legal moves it has
    depth: int = field("i1")  # how many decisions the mover has made before it
    seat: int = field("i1")
    turns: int = field("i2")  # the length of the history


class Ending(Struct):
    sequences: np.ndarray = field("i4", 2)  # each seat's last
    payoff: float = field("f8")  # seat 0's net points, times the chance of the deal and the draws


class GameTree(NamedTuple):
    states: np.ndarray  # parents first
    stocks: np.ndarray  # (states, tiles): one deal in which each state arises
    actions: np.ndarray  # (states, turns): its history
    endings: np.ndarray

    @property
    def sequences(self) -> int:
        return 2 + int(self.states["choices"].sum())


# Building it.


class _Path(Struct):
    """How play came to a position."""

    chance: float = field("f8")
    history: int = field("i8")  # a hash of the actions
    tiles_seen: np.ndarray = field("i8", 2)  # for each seat, a hash of its deal and its draws in order
    sequences: np.ndarray = field("i4", 2)  # each seat's latest
    decisions: np.ndarray = field("i1", 2)  # how many each seat has made
    action: int = field("i1")  # the latest


class _Sizes(Struct):
    states: int = field("i8")
    sequences: int = field("i8")
    endings: int = field("i8")


class _Walk(NamedTuple):
    """A depth-first walk, and its room to work."""

    tables: np.ndarray  # a stack of the positions that are still to be visited
    paths: np.ndarray  # a `_Path` for each
    actions: np.ndarray  # the history of the one on top
    states_by_key: np.ndarray  # a hash table of each state's index plus 1, with 0 where there is none
    sizes: np.ndarray  # how much of the tree is filled


def build_tree(rules: Rules) -> GameTree:
    if rules.players != 2:
        raise InputError(f"only two-player games can be solved exactly, not {rules}")
    stocks = _every_deal(rules)
    turns = most_turns(rules)
    tree = GameTree(  # memory that is never written costs nothing
        np.empty(MAX_STATES // 2, State.dtype),
        np.empty((MAX_STATES // 2, rules.num_tiles), np.int8),
        np.empty((MAX_STATES // 2, turns), np.int8),
        np.empty(MAX_ENDINGS // 2, Ending.dtype),
    )
    stack = turns * rules.num_tiles
    walk = _Walk(
        new_tables(rules, stack),
        _Path.zeros(stack),
        np.zeros(turns, np.int8),
        np.zeros(INDEX_SIZE, np.int32),
        _Sizes.zeros(),
    )
    sizes = walk.sizes[0]
    sizes["sequences"] = 2
    in_trial = np.random.default_rng(0).random(len(stocks)) < TRIAL_SHARE
    for some, share in ((in_trial, 2 * TRIAL_SHARE), (~in_trial, 1)):
        if not _walk_deals(tree, walk, stocks[some], 2 / len(stocks), int(share * len(tree.endings))):
            raise _too_large(rules)
    for array, size in zip(tree, [sizes["states"]] * 3 + [sizes["endings"]], strict=True):
        array.resize((size, *array.shape[1:]), refcheck=False)
    return tree


def _every_deal(rules: Rules) -> np.ndarray:
    """(deals, tiles): a stock for each way to share the tiles among the two hands and the boneyard."""
    tiles = rules.num_tiles
    each = rules.tiles_each
    if math.comb(tiles, each) * math.comb(tiles - each, each) > MAX_DEALS:
        raise _too_large(rules)
    firsts = _chosen_first(tiles, each)
    seconds = [[*range(each), *(each + order)] for order in _chosen_first(tiles - each, each)]
    return firsts[:, seconds].reshape(-1, tiles)


def _chosen_first(items: int, chosen: int) -> np.ndarray:
    """A row for each way to choose among the items: those chosen, and then the others."""
    choices = itertools.combinations(range(items), chosen)
    return np.array([[*some, *(item for item in range(items) if item not in some)] for some in choices], "i1")


def _too_large(rules: Rules) -> InputError:
    return InputError(
        f"{rules} is too large to solve: the limits are {MAX_DEALS:,} deals, {MAX_STATES:,} information sets "
        f"and {MAX_ENDINGS:,} endings; try Rules(max_pip=3, hand_size=3), or Rules(max_pip=4, hand_size=5, "
        "draw=False)"
    )


@kernel
def _walk_deals(tree: GameTree, walk: _Walk, stocks: np.ndarray, chance: float, most_endings: int) -> bool:
    """Add these deals to the tree. Returns whether they fit."""
    sizes: _Sizes = walk.sizes[0]
    for row in range(len(stocks)):
        height = _start(walk, stocks[row], chance)
        while height:
            if sizes.states == len(tree.states) or sizes.endings == most_endings:
                return False
            height += _visit(tree, walk, height - 1) - 1
    return True


@kernel
def _start(walk: _Walk, stock: np.ndarray, chance: float) -> int:
    """Put a deal on the empty stack, if seat 0 opens it. Returns the stack's height."""
    table: Table = walk.tables[0]
    path: _Path = walk.paths[0]
    _deal(table, stock, 0)
    path.chance = chance
    path.action = action_of(table, HIGH[table.opening], LOW[table.opening])
    path.history = _hash(0, path.action)
    for seat in range(2):
        path.tiles_seen[seat] = _hash(table.hands[seat], seat)
        path.sequences[seat] = seat
        path.decisions[seat] = 0
    return 1 if table.opener == 0 else 0


@kernel
def _visit(tree: GameTree, walk: _Walk, top: int) -> int:
    """Replace the position on top of the stack with those that follow it. Returns how many there are."""
    table: Table = walk.tables[top]
    path: _Path = walk.paths[top]
    walk.actions[table.turns - 1] = path.action
    if table.over:
        _add_ending(tree, walk.sizes[0], table, path)
        return 0
    forced = forced_action(table)
    if forced == NOTHING:
        return _branch_on_moves(tree, walk, top)
    if forced == draw_action(table):
        return _branch_on_draws(walk, top)
    _play(table, path, forced)
    return 1


@inline
def _add_ending(tree: GameTree, sizes: _Sizes, table: Table, path: _Path) -> None:
    ending: Ending = tree.endings[sizes.endings]
    sizes.endings += 1
    ending.payoff = path.chance * (table.points if table.hand_winner == 0 else -table.points)
    for seat in range(2):
        ending.sequences[seat] = path.sequences[seat]


@inline
def _branch_on_moves(tree: GameTree, walk: _Walk, top: int) -> int:
    actions = scratch_words(MAX_CHOICES)
    choices = legal_actions(walk.tables[top], actions)
    state: State = tree.states[_find_state(tree, walk, top, choices)]
    _repeat_top(walk, top, choices)
    for move in range(choices):
        path: _Path = walk.paths[top + move]
        path.sequences[state.seat] = state.first_sequence + move
        path.decisions[state.seat] += 1
        _play(walk.tables[top + move], path, actions[move])
    return choices


@inline
def _branch_on_draws(walk: _Walk, top: int) -> int:
    boneyard = walk.tables[top].boneyard
    _repeat_top(walk, top, boneyard)
    for place in range(boneyard):
        table: Table = walk.tables[top + place]
        path: _Path = walk.paths[top + place]
        first = table.tiles - boneyard
        table.stock[first], table.stock[first + place] = table.stock[first + place], table.stock[first]
        path.chance /= boneyard
        path.tiles_seen[table.seat] = _hash(path.tiles_seen[table.seat], table.stock[first])
        _play(table, path, draw_action(table))
    return boneyard


@inline
def _repeat_top(walk: _Walk, top: int, times: int) -> None:
    for place in range(top + 1, top + times):
        walk.tables[place] = walk.tables[top]
        walk.paths[place] = walk.paths[top]


@inline
def _play(table: Table, path: _Path, action: int) -> None:
    play(table, action)
    path.action = action
    path.history = _hash(path.history, action)


@inline
def _find_state(tree: GameTree, walk: _Walk, top: int, choices: int) -> int:
    """The index of the state on top of the stack, which is added to the tree if it is new."""
    path: _Path = walk.paths[top]
    key = _hash(path.history, path.tiles_seen[walk.tables[top].seat])
    place = key % INDEX_SIZE
    while walk.states_by_key[place]:
        if tree.states[walk.states_by_key[place] - 1].key == key:
            return walk.states_by_key[place] - 1
        place = (place + 1) % INDEX_SIZE
    index = _add_state(tree, walk, top, key, choices)
    walk.states_by_key[place] = index + 1
    return index


@kernel
def _add_state(tree: GameTree, walk: _Walk, top: int, key: int, choices: int) -> int:
    table: Table = walk.tables[top]
    path: _Path = walk.paths[top]
    sizes: _Sizes = walk.sizes[0]
    index = sizes.states
    state: State = tree.states[index]
    state.key = key
    state.view = _hash(path.history, table.hands[table.seat])
    state.parent = path.sequences[table.seat]
    state.first_sequence = sizes.sequences
    state.choices = choices
    state.depth = path.decisions[table.seat]
    state.seat = table.seat
    state.turns = table.turns
    for place in range(table.tiles):
        tree.stocks[index, place] = table.stock[place]
    for turn in range(table.turns):
        tree.actions[index, turn] = walk.actions[turn]
    sizes.states += 1
    sizes.sequences += choices
    return index


@inline
def _hash(earlier: int, value: int) -> int:
    """It has 63 bits, so the chance that any two states of the largest tree collide is one in a million."""
    return stream(earlier, 0, int(value))


@inline
def _deal(table: Table, stock: np.ndarray, first_seat: int) -> None:
    """Start a match with this stock, whose first hand goes to this seat."""
    for place in range(table.tiles):
        table.stock[place] = stock[place]
    for place in range(table.tiles_each if first_seat else 0):
        table.stock[place] = stock[table.tiles_each + place]
        table.stock[table.tiles_each + place] = stock[place]
    table.scores[0] = 0
    table.scores[1] = 0
    table.hands_played = 0
    table.match_winner = NOBODY
    table.next_leader = NOBODY
    deal(table)


# Between states and games.


def games_at(tree: GameTree, rules: Rules, states: np.ndarray, opener: int, turns: np.ndarray) -> GameBatch:
    """A game that leads to each of these states, hidden tiles included, played for so many turns."""
    games = GameBatch.blank(rules, len(states))
    _replay(tree, states, opener, turns.astype(np.int64), games)
    return games


@kernel
def _replay(tree: GameTree, states: np.ndarray, opener: int, turns: np.ndarray, games: GameBatch) -> None:
    for row in range(len(states)):
        table: Table = games.tables[row]
        _deal(table, tree.stocks[states[row]], opener)
        record_opening(table, games.histories[row])
        while table.turns < turns[row]:
            play_and_record(table, games.histories[row], tree.actions[states[row], table.turns])


@kernel
def hash_views(games: GameBatch, out: np.ndarray) -> None:
    """What `State.view` is for the mover of each game."""
    for row in range(len(out)):
        table: Table = games.tables[row]
        history = 0
        for turn in range(table.turns):
            history = _hash(history, games.histories[row, turn, 1])
        out[row] = _hash(history, table.hands[table.seat])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Several runs of consecutive numbers, end to end, such as the sequences of some states."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - (ends - lengths), lengths) + np.arange(lengths.sum())
