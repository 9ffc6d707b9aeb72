"""Checking that the fields of a hand-built `View` agree, since kernels would index by them unchecked.

The order of the seats in the history isn't checked, because a tile may have been played out of turn.
"""

from numbers import Integral
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.tiles import mask_of, tiles_in
from dominoes_rl.engine.view import View

MAX_HISTORY = 400
MAX_POINTS = 1000  # more than `most_points` under any rules


def contradiction(field: str, cause: str) -> InputError:
    return InputError(f"this View's {field} {cause}; get views from Game.view", key=field)


def check_fields(view: View) -> None:
    """Check all but `legal_actions`, which takes the rules themselves."""
    _check_kinds(view)
    line, ends, passes = _line_of(view)
    _check_sizes(view, line)
    _check_tiles(view, line)
    if sorted(view.ends) != sorted(ends):
        raise contradiction("ends", f"are {brief(view.ends)}, but its history leaves {tuple(ends)}")
    if view.to_move is not None:
        if 0 in view.hand_sizes or passes == view.rules.players:
            raise contradiction("to_move", "must be None, since its history has ended the hand")
        if max(view.scores) >= view.rules.target:
            raise contradiction("scores", "reach the target, but the hand goes on")
        if (
            view.history
            and view.history[-1][1] == view.rules.draw_action
            and view.history[-1][0] != view.to_move
        ):
            raise contradiction("to_move", f"must be seat {view.history[-1][0]}, which has just drawn")
    if view.rules.teams and tuple(view.scores[:2]) != tuple(view.scores[2:]):
        raise contradiction("scores", "differ between partners")


def size_at(view: View, seat: int, turn: int) -> int:
    """How many tiles a seat held before a turn, provided no table error has changed its hand since."""
    draw = view.rules.draw_action
    since = [action for mover, action in view.history[turn:] if mover == seat]
    return view.hand_sizes[seat] + sum(action < draw for action in since) - since.count(draw)


def _check_kinds(view: View) -> None:
    rules = view.rules
    if not isinstance(rules, Rules):
        raise contradiction("rules", f"must be a Rules, not {brief(rules)}")
    seats, tiles, numbers = rules.players, rules.num_tiles, rules.max_pip + 1

    def are_tiles(values: Any) -> bool:
        return _are_pairs(values, numbers, numbers, tiles)

    a_seat, some_tiles = f"a seat from 0 to {seats - 1}", "tiles of this set, as pairs of numbers"
    kinds = {
        "seat": (_are_below([view.seat], seats), a_seat),
        "to_move": (view.to_move is None or _are_below([view.to_move], seats), f"None or {a_seat}"),
        "opening_forced": (isinstance(view.opening_forced, bool | np.bool_), "True or False"),
        "boneyard_size": (_are_below([view.boneyard_size], tiles), "a number of tiles"),
        "hand_sizes": (_are_below(view.hand_sizes, tiles, seats), f"{seats} numbers of tiles"),
        "scores": (_are_below(view.scores, rules.target + MAX_POINTS, seats), f"{seats} possible scores"),
        "ends": (_are_below(view.ends, numbers), "numbers of this set"),
        "legal_actions": (_are_below(view.legal_actions, rules.num_actions), "actions of these rules"),
        "history": (_are_pairs(view.history, seats, rules.num_actions, MAX_HISTORY), "(seat, action) pairs"),
        "hand": (are_tiles(view.hand), some_tiles),
        "drawn": (_are_pairs(view.drawn, numbers, numbers, MAX_HISTORY), some_tiles),
        "exposed": (
            _is_list(view.exposed) and len(view.exposed) == seats and all(map(are_tiles, view.exposed)),
            f"{seats} lists of tiles",
        ),
        "changed_hands": (_are_pairs(view.changed_hands, seats, MAX_HISTORY, seats), "(seat, turn) pairs"),
    }
    for field, (is_right, kind) in kinds.items():
        if not is_right:
            raise contradiction(field, f"must be {kind}, not {brief(getattr(view, field))}")
    changed = dict(view.changed_hands)
    if len(changed) < len(view.changed_hands) or max(changed.values(), default=0) > len(view.history):
        raise contradiction("changed_hands", "must name a seat once, with a turn of its history")


def _is_list(values: Any) -> bool:
    return isinstance(values, tuple | list) or (isinstance(values, np.ndarray) and values.ndim > 0)


def _are_below(values: Any, limit: int, length: int | None = None) -> bool:
    if not _is_list(values) or len(values) > MAX_HISTORY or length not in (None, len(values)):
        return False
    return all(isinstance(each, Integral) and 0 <= int(each) < limit for each in values)


def _are_pairs(values: Any, first_limit: int, second_limit: int, most: int) -> bool:
    return (
        _is_list(values)
        and len(values) <= most
        and all(_are_below(pair, max(first_limit, second_limit), 2) for pair in values)
        and all(first < first_limit and second < second_limit for first, second in values)
    )


def _line_of(view: View) -> tuple[int, list[int], int]:
    """The set of tiles laid, the ends, and how many passes toward a block close the history."""
    rules, line, passes = view.rules, 0, 0
    ends: list[int] = []
    boneyard = rules.num_tiles - rules.players * rules.tiles_each
    draws_this_turn = [0] * rules.players
    if view.opening_forced and not len(view.history):
        raise contradiction("history", "is empty, but opening_forced says that a tile was laid")
    for turn, (seat, action) in enumerate(view.history):
        move, placement = f"{rules.describe(action)} at turn {turn}", rules.placement(action)
        tiles_left = rules.draw and boneyard > rules.reserve
        at_the_limit = draws_this_turn[seat] == rules.draw_limit
        may_draw, draws = tiles_left and not at_the_limit, action == rules.draw_action
        draws_this_turn[seat] = draws_this_turn[seat] + 1 if draws else 0
        if passes == rules.players:
            raise contradiction("history", f"has {move}, after the hand was blocked")
        if placement:
            matched, opened = placement
            if line & mask_of([placement]):
                raise contradiction("history", f"has {move}, when that tile was already on the line")
            if ends and matched not in ends:
                raise contradiction("history", f"has {move}, when the ends were {tuple(ends)}")
            line, passes = line | mask_of([placement]), 0
            ends = [sum(ends) - matched, opened] if ends else [matched, opened]
        elif not ends:
            raise contradiction("history", f"has {move}, before the first tile")
        elif draws and at_the_limit:
            raise contradiction("history", f"has {move}, past the draw limit of {rules.draw_limit}")
        elif draws != may_draw and not len(view.changed_hands):
            raise contradiction(
                "history", f"has {move}, when {'a' if may_draw else 'no'} tile could be drawn"
            )
        elif draws:
            boneyard -= 1
        else:  # after a table error, the boneyard's size at this turn is unknown
            will_draw_again = at_the_limit and (tiles_left or len(view.changed_hands))
            passes = 0 if will_draw_again else passes + 1
    return line, ends, passes


def _check_sizes(view: View, line: int) -> None:
    rules, changed = view.rules, dict(view.changed_hands)
    for seat in range(rules.players):
        first = changed.get(seat, 0)
        if seat not in changed and (dealt := size_at(view, seat, 0)) != rules.tiles_each:
            right = view.hand_sizes[seat] + rules.tiles_each - dealt
            raise contradiction(
                "hand_sizes",
                f"give seat {seat} {view.hand_sizes[seat]} tiles, but its history leaves {right}",
            )
        sizes = [size_at(view, seat, turn) for turn in range(first, max(len(view.history), first + 1))]
        if not all(0 < size < rules.num_tiles for size in sizes):
            raise contradiction("history", f"goes on when seat {seat} has no tile left, going by hand_sizes")
    if view.boneyard_size != (right := rules.num_tiles - sum(view.hand_sizes) - line.bit_count()):
        raise contradiction(
            "boneyard_size", f"is {view.boneyard_size}, but the hands and the line leave {right}"
        )


def _check_tiles(view: View, line: int) -> None:
    def set_of(field: str, tiles: Any, elsewhere: int) -> int:
        mask = mask_of(set(map(tuple, map(sorted, tiles))))
        if mask.bit_count() < len(tiles) or mask & elsewhere:
            twice = "{}-{}".format(*tiles_in(mask & elsewhere)[0]) if mask & elsewhere else "a tile"
            raise contradiction(field, f"has {twice}, which is in another place too")
        return mask

    hand = set_of("hand", view.hand, line)
    if len(view.hand) != view.hand_sizes[view.seat]:
        raise contradiction(
            "hand", f"has {len(view.hand)} tiles, but seat {view.seat} holds {view.hand_sizes[view.seat]}"
        )
    known = line | hand
    for seat, tiles in enumerate(view.exposed):
        exposed = set_of("exposed", tiles, 0 if seat == view.seat else known)
        if len(tiles) > view.hand_sizes[seat] or (seat == view.seat and exposed & ~hand):
            raise contradiction("exposed", f"has tiles that seat {seat} can't be holding")
        known |= exposed
