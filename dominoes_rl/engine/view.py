"""`View`: all that one seat may know."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dominoes_rl._support.checks import of_kind
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.play import MAX_CHOICES, legal_actions
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.table import NOTHING
from dominoes_rl.engine.tiles import Tile, tiles_in

History = tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class View:
    """A seat's knowledge of the hand in play. Seats are numbered as in the `Game`."""

    rules: Rules
    seat: int
    hand: tuple[Tile, ...]
    hand_sizes: tuple[int, ...]
    boneyard_size: int
    scores: tuple[int, ...]
    ends: tuple[int, ...]  # left then right; () before a lead
    legal_actions: tuple[int, ...]  # ascending; () unless this seat is to move
    history: History  # (seat, action) from the opening tile on
    opening_forced: bool
    exposed: tuple[tuple[Tile, ...], ...]
    to_move: int | None  # None once the hand is over
    # For each seat whose hand a table error changed: (seat, length of the history at the latest change).
    # What that seat did earlier says nothing about its tiles now.
    changed_hands: tuple[tuple[int, int], ...] = ()

    def __str__(self) -> str:
        from dominoes_rl import render

        return render.text(self)

    def _repr_svg_(self) -> str:
        from dominoes_rl import render

        return render.svg(self)


def checked_view(view: object) -> View:
    return of_kind(View, view, "game.view(seat) or env.view()")


def view_of(
    rules: Rules,
    tables: np.ndarray,
    game: int,
    seat: int,
    history: Sequence[tuple[int, int]],
    changed_hands: tuple[tuple[int, int], ...] = (),
) -> View:
    table, seats = tables[game], rules.players
    to_move = None if table["over"] else int(table["seat"])
    left, right = int(table["left"]), int(table["right"])
    return View(
        rules=rules,
        seat=seat,
        hand=tiles_in(table["hands"][seat]),
        hand_sizes=tuple(table["sizes"].tolist()[:seats]),
        boneyard_size=int(table["boneyard"]),
        scores=tuple(table["scores"].tolist()[:seats]),
        ends=() if left == NOTHING else (left, right),
        legal_actions=actions_at(tables, game) if seat == to_move else (),
        history=tuple(history),
        opening_forced=bool(table["opening_forced"]),
        exposed=tuple(map(tiles_in, table["exposed"].tolist()[:seats])),
        to_move=to_move,
        changed_hands=changed_hands,
    )


def actions_at(tables: np.ndarray, game: int) -> tuple[int, ...]:
    actions = np.empty(MAX_CHOICES, np.int64)
    return tuple(actions[: _list_actions(tables, game, actions)].tolist())


@kernel
def _list_actions(tables: np.ndarray, game: int, out: np.ndarray) -> int:
    return 0 if tables[game].over else legal_actions(tables[game], out)
