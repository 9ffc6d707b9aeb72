"""Every deal, draw and move of one two-player hand, written down in sequence form.

move       one of the actions of a view that has a real choice
state      an information state: a view, with the mover's earlier views and moves
sequence   a state and one of its moves; 0 and 1 stand for a seat that hasn't yet had a choice
payoffs    for a sequence of each seat: seat 0's net points times their chance, over the hands that end so
"""

import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.play import deal, forced_action, play
from dominoes_rl.engine.table import NOTHING, copy_tables, fitting, new_tables
from dominoes_rl.engine.view import History, view_of

MAX_DEALS, MAX_POSITIONS = 500_000, 10_000_000


class InformationState(Struct):
    """A view, with the mover's earlier views and moves. Its moves are consecutive, as are its sequences."""

    first_move: int = field("i8")  # where its view's moves start in a strategy
    choices: int = field("i8")  # how many legal moves it has
    first_sequence: int = field("i8")  # the sequence that ends with the first of them
    parent: int = field("i8")  # the mover's sequence that led here


class _Path(NamedTuple):
    """How play came to a position."""

    history: History
    sequences: tuple[int, int]  # each seat's latest
    chance: float
    misfits: tuple[int, ...] = ()  # drawn on this turn


class Tree:
    def __init__(self, rules: Rules) -> None:
        if rules.players != 2:
            raise InputError(f"only two-player games can be solved exactly, not {rules}")
        self.rules, self.moves, self.sequences, self.positions = rules, 0, 2, 0
        self.views: list[View] = []
        self.payoffs: dict[tuple[int, int], float] = defaultdict(float)
        self._views: dict[tuple[int, History], tuple[int, tuple[int, ...]]] = {}
        self._states: dict[tuple[int, int], tuple[int, int, int, int]] = {}
        self._deal_every_way()
        self.states = np.array(list(self._states.values()), InformationState.dtype)  # parents first

    def _deal_every_way(self) -> None:
        tiles, each = range(self.rules.num_tiles), self.rules.tiles_each
        deals = math.comb(len(tiles), each) * math.comb(len(tiles) - each, each)
        if deals > MAX_DEALS:
            raise self._too_large()
        stocks = [
            bytes([*first, *second, *(tile for tile in tiles if tile not in first + second)])
            for first in itertools.combinations(tiles, each)
            for second in itertools.combinations([tile for tile in tiles if tile not in first], each)
        ]
        # In a mixed order, the first few deals show whether the rest will fit.
        for done, index in enumerate(np.random.default_rng(0).permutation(deals)):
            self._allowance = MAX_POSITIONS * min(done / deals + 0.02, 1)
            tables = new_tables(self.rules)
            tables[0]["stock"][: len(tiles)] = list(stocks[index])
            self._walk(tables, _Path((_deal(tables),), (0, 1), 1 / deals))

    def _walk(self, tables: np.ndarray, path: _Path) -> None:
        self.positions += 1
        if self.positions > self._allowance:
            raise self._too_large()
        over, points, seat, hand, forced = _look(tables)
        if over:
            self.payoffs[path.sequences] += path.chance * points
        elif forced == NOTHING:
            self._choose(tables, path, seat, hand)
        elif forced == self.rules.draw_action:
            self._draw(tables, path._replace(history=(*path.history, (seat, forced))))
        else:
            _play(tables, forced)
            self._walk(tables, _Path((*path.history, (seat, forced)), path.sequences, path.chance))

    def _choose(self, tables: np.ndarray, path: _Path, seat: int, hand: int) -> None:
        if (hand, path.history) not in self._views:
            self.views.append(view_of(self.rules, tables, 0, seat, path.history))
            self._views[hand, path.history] = self.moves, self.views[-1].legal_actions
            self.moves += len(self.views[-1].legal_actions)
        first_move, actions = self._views[hand, path.history]
        parent = path.sequences[seat]
        if (first_move, parent) not in self._states:
            self._states[first_move, parent] = first_move, len(actions), self.sequences, parent
            self.sequences += len(actions)
        _, _, first_sequence, _ = self._states[first_move, parent]
        for sequence, action in enumerate(actions, first_sequence):
            after = copy_tables(tables)
            _play(after, action)
            sequences = (path.sequences[0], sequence) if seat else (sequence, path.sequences[1])
            self._walk(after, _Path((*path.history, (seat, action)), sequences, path.chance))

    def _draw(self, tables: np.ndarray, path: _Path) -> None:
        """No view shows the order in which misfits were drawn, so the ascending one stands for them all."""
        size = int(tables[0]["boneyard"])
        for place in range(size):
            after = copy_tables(tables)
            tile, fits = _draw(after, place, self.rules.draw_action)
            if fits:
                self._walk(after, path._replace(chance=path.chance / size))
            elif tile > max(path.misfits, default=-1):
                misfits = (*path.misfits, tile)
                self._walk(after, path._replace(chance=path.chance * len(misfits) / size, misfits=misfits))

    def _too_large(self) -> InputError:
        return InputError(
            f"{self.rules} is too large to solve: the limits are {MAX_DEALS:,} deals and {MAX_POSITIONS:,} "
            "positions; try Rules(max_pip=3, hand_size=3)"
        )


@kernel
def _deal(tables: np.ndarray) -> tuple[int, int]:
    table = tables[0]
    deal(table)
    return table.opener, table.numbers * table.left + table.right


@kernel
def _look(tables: np.ndarray) -> tuple[bool, int, int, int, int]:
    table = tables[0]
    net = table.points if table.hand_winner == 0 else -table.points
    return table.over, net, table.seat, table.hands[table.seat], forced_action(table)


@kernel
def _play(tables: np.ndarray, action: int) -> None:
    play(tables[0], action)


@kernel
def _draw(tables: np.ndarray, place: int, action: int) -> tuple[int, bool]:
    """Draw the tile at this place in the boneyard. Returns it, and whether it fits."""
    table = tables[0]
    top = table.tiles - table.boneyard
    table.stock[top], table.stock[top + place] = table.stock[top + place], table.stock[top]
    play(table, action)
    tile = table.stock[top]
    return tile, (fitting(table) >> tile) & 1 == 1
