"""From a `View` back to a table, so that compiled code can serve agents that are given only a view."""

import itertools

import numpy as np

from dominoes_rl._support.checks import brief, of_kind
from dominoes_rl._support.compiler.jit import direct_kernel, kernel
from dominoes_rl.engine.contradictions import check_fields, contradiction, size_at
from dominoes_rl.engine.observation import observation_size, observe
from dominoes_rl.engine.public import note_action, note_changed_hand, note_deal
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.table import NOBODY, NOTHING, new_tables
from dominoes_rl.engine.tiles import mask_of
from dominoes_rl.engine.view import View, actions_at, is_from_a_game

# What table errors did to a seat: the turn at which its hand changed, its size then, and its exposed tiles.
CHANGED_AT, SIZE_THEN, EXPOSED = range(3)
_NO_TABLE_ERRORS = np.array([(NOTHING, NOTHING, 0)] * MAX_PLAYERS)


def checked_view(view: object) -> View:
    """Raise `InputError`, naming the field, unless this is a view whose fields agree."""
    if type(view) is View and is_from_a_game(view):
        return view
    view = of_kind(View, view, "game.view(seat) or env.view()")
    check_fields(view)
    legal = actions_at(_rebuilt(view), 0) if view.to_move == view.seat else ()
    if tuple(view.legal_actions) != legal:
        raise contradiction("legal_actions", f"are {brief(view.legal_actions)}, but its position has {legal}")
    return view


def table_from_view(view: View) -> np.ndarray:
    """One table with everything public, the seat's own hand, and the other hands left empty."""
    return _rebuilt(checked_view(view))


def _rebuilt(view: View) -> np.ndarray:
    tables = new_tables(view.rules)
    rebuild(view, tables)
    return tables


def rebuild(view: View, tables: np.ndarray) -> None:
    """`table_from_view` for a view that has been checked, into a table that is set for its rules."""
    errors = _NO_TABLE_ERRORS
    if view.changed_hands or any(view.exposed):
        errors = errors.copy()
        errors[: len(view.exposed), EXPOSED] = list(map(mask_of, view.exposed))
        for seat, turn in view.changed_hands:
            errors[seat, CHANGED_AT] = turn
            errors[seat, SIZE_THEN] = size_at(view, seat, turn)
    history = bytes(itertools.chain.from_iterable(view.history))
    to_move = NOBODY if view.to_move is None else view.to_move
    known = bool(view.opening_forced), to_move, view.seat, mask_of(view.hand)
    _replay(tables, history, errors, known, (*view.scores, 0, 0)[:MAX_PLAYERS])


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


@direct_kernel
def _replay(
    tables: np.ndarray,
    history: bytes,
    errors: np.ndarray,
    known: tuple[int, ...],
    scores: tuple[int, ...],
) -> None:
    """Note the history, whose seats and actions lie end to end, on a cleared table. Then add the rest."""
    table = tables[0]
    turns = len(history) // 2
    opening_forced, to_move, observer, hand = known
    note_deal(table, opening_forced != 0)
    for turn in range(turns + 1):
        for seat in range(table.players):
            if errors[seat, CHANGED_AT] == turn:
                note_changed_hand(table, seat, errors[seat, SIZE_THEN])
        if turn < turns:
            mover = np.int64(history[2 * turn])
            action = np.int64(history[2 * turn + 1])
            note_action(table, mover, action)  # type: ignore[arg-type]
    table.seat = max(to_move, 0)
    table.over = to_move == NOBODY
    for seat in range(table.players):
        table.hands[seat] = hand if seat == observer else 0
        table.scores[seat] = scores[seat]
        table.exposed[seat] = errors[seat, EXPOSED]


@kernel
def _observe_first(tables: np.ndarray, seat: int, out: np.ndarray) -> None:
    observe(tables[0], seat, out)
