"""From a `View` back to a table, so that compiled code can serve agents that are given only a view."""

import itertools

import numpy as np

from dominoes_rl._support.checks import brief, of_kind
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.contradictions import check_fields, contradiction, size_at
from dominoes_rl.engine.observation import observation_size, observe
from dominoes_rl.engine.public import note_action, note_changed_hand, note_deal
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, NOTHING, new_tables
from dominoes_rl.engine.tiles import mask_of
from dominoes_rl.engine.view import View, actions_at, is_from_a_game

_NO_CHANGES = np.full((MAX_PLAYERS, 2), NOTHING)  # the turn at which each hand changed, and its size then


def checked_view(view: object) -> View:
    """Raise `InputError`, naming the field, unless this is a view whose fields agree."""
    view = of_kind(View, view, "game.view(seat) or env.view()")
    if not is_from_a_game(view):
        check_fields(view)
        legal = actions_at(_rebuilt(view), 0) if view.to_move == view.seat else ()
        if tuple(view.legal_actions) != legal:
            raise contradiction(
                "legal_actions", f"are {brief(view.legal_actions)}, but its position has {legal}"
            )
    return view


def table_from_view(view: View) -> np.ndarray:
    """One table with everything public, the seat's own hand, and the other hands left empty."""
    return _rebuilt(checked_view(view))


def _rebuilt(view: View) -> np.ndarray:
    tables, changes = new_tables(view.rules), _NO_CHANGES
    if view.changed_hands:
        changes = changes.copy()
        for seat, turn in view.changed_hands:
            changes[seat] = turn, size_at(view, seat, turn)
    to_move = NOBODY if view.to_move is None else view.to_move
    known = [view.opening_forced, to_move, view.seat, mask_of(view.hand), *view.scores]
    known += map(mask_of, view.exposed)
    _replay(tables, history_array(view), changes, np.array(known, np.int64))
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


@kernel
def _replay(tables: np.ndarray, history: np.ndarray, changes: np.ndarray, known: np.ndarray) -> None:
    """Note the history on a blank table, and then what is `known` now, in the order of `_rebuilt`."""
    table = tables[0]
    opening_forced, to_move, observer, hand = known[0] != 0, known[1], known[2], known[3]
    note_deal(table, opening_forced)
    for turn in range(len(history) + 1):
        for seat in range(table.players):
            if changes[seat, 0] == turn:
                note_changed_hand(table, seat, changes[seat, 1])
        if turn < len(history):
            note_action(table, history[turn, 0], history[turn, 1])
    table.seat, table.over, table.hands[observer] = max(to_move, 0), to_move == NOBODY, hand
    for seat in range(table.players):
        table.scores[seat], table.exposed[seat] = known[4 + seat], known[4 + table.players + seat]


@kernel
def _observe_first(tables: np.ndarray, seat: int, out: np.ndarray) -> None:
    observe(tables[0], seat, out)
