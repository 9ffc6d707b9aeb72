"""From a `View` back to a table, so that compiled code can serve agents that are given only a view."""

import functools
import itertools
import operator

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.observation import observation_size, observe
from dominoes_rl.engine.public import note_action, note_changed_hand, note_deal
from dominoes_rl.engine.table import NOTHING, draw_action, new_tables, placement
from dominoes_rl.engine.tiles import bit, mask_of
from dominoes_rl.engine.view import View, checked_view


def table_from_view(view: View) -> np.ndarray:
    """One table with everything public, the seat's own hand, and the other hands left empty."""
    rules = checked_view(view).rules
    seats, tables = rules.players, new_tables(rules)
    table = tables[0]
    changes = np.full((seats, 2), NOTHING)  # the turn at which a hand changed, and its size then
    for seat, turn in view.changed_hands:
        changes[seat] = turn, size_at(view, seat, turn)
    known = [mask_of(view.hand), *(mask_of(tiles) for tiles in view.exposed)]
    if not (
        _replay(tables, history_array(view), changes, view.opening_forced)
        and {view.seat, view.to_move or 0} <= set(range(seats))
        and tuple(table["sizes"].tolist()[:seats]) == view.hand_sizes
        and known[0].bit_count() == view.hand_sizes[view.seat]
        and not functools.reduce(operator.or_, known) & (int(table["line"]) | -1 << rules.num_tiles)
        and all(0 <= score < rules.target + 1000 for score in view.scores)
    ):
        raise InputError("this View contradicts itself; get views from Game.view")
    table["hands"][view.seat] = known[0]
    table["exposed"][:seats] = known[1:]
    table["scores"][:seats] = view.scores
    table["seat"] = view.to_move or 0
    table["over"] = view.to_move is None
    return tables


def observation_of(view: View) -> np.ndarray:
    """The observation, an int8 array, that the environments give to the seat whose `view` this is.

    >>> from dominoes_rl import Game
    >>> observation_of(Game(seed=1).view(0)).shape
    (341,)
    """
    tables = table_from_view(view)
    observation = np.empty(observation_size(view.rules), np.int8)
    _observe_first(tables, view.seat, observation)
    return observation


def history_array(view: View) -> np.ndarray:
    return np.fromiter(itertools.chain.from_iterable(view.history), np.int64).reshape(-1, 2)


def size_at(view: View, seat: int, turn: int) -> int:
    """How many tiles a seat held before a turn, provided no table error has changed its hand since."""
    draw = view.rules.draw_action
    since = [action for mover, action in view.history[turn:] if mover == seat]
    return view.hand_sizes[seat] + sum(action < draw for action in since) - since.count(draw)


@kernel
def _replay(tables: np.ndarray, history: np.ndarray, changes: np.ndarray, opening_forced: bool) -> bool:
    """Note the history on a blank table. Returns False if it is nonsense that would index out of bounds."""
    table = tables[0]
    note_deal(table, opening_forced)
    for turn in range(len(history) + 1):
        for seat in range(table.players):
            if changes[seat, 0] == turn:
                note_changed_hand(table, seat, changes[seat, 1])
        if turn < len(history):
            seat, action = history[turn, 0], history[turn, 1]
            highest = draw_action(table) + 1 if turn else draw_action(table) - 1
            if not (0 <= seat < table.players and 0 <= action <= highest):
                return False
            if action < draw_action(table) and table.line & bit(*placement(table, action)):
                return False
            note_action(table, seat, action)
    return table.boneyard >= 0


@kernel
def _observe_first(tables: np.ndarray, seat: int, out: np.ndarray) -> None:
    observe(tables[0], seat, out)
