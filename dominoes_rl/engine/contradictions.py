"""The one checker of positions that no `Game` has made, since kernels would index by them unchecked.

`View.from_moves` and `View.from_line` use it as they read, and `check_fields` for a view that was filled in.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.shell import plural
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.tiles import mask_of, tiles_in
from dominoes_rl.engine.view import View

MAX_HISTORY = 400
MAX_POINTS = 1000  # more than `most_points` under any rules


class HandSoFar:
    """The public course of a hand, which refuses an action that can't come next.

    It doesn't check whose turn it is, because a tile may have been played out of turn.

    Args:
        rules: The rules of the game.
        had_table_errors: Whether any hand was changed, after which the boneyard's size is unknown.

    Attributes:
        line: The set of the tiles that have been laid.
        ends: The numbers at the ends, in no order.
    """

    def __init__(self, rules: Rules, had_table_errors: bool = False) -> None:
        self.line = 0
        self.ends: list[int] = []
        self._rules = rules
        self._had_table_errors = had_table_errors
        boneyard = rules.num_tiles - rules.players * rules.tiles_each
        self._left_to_draw = max(boneyard - rules.reserve, 0) if rules.draw else 0
        self._draws_this_turn = [0] * rules.players
        self._passes = 0  # in a row, toward a block

    @property
    def is_blocked(self) -> bool:
        return self._passes == self._rules.players

    def add(self, seat: int, action: int) -> None:
        """Raises `InputError`, with the reason."""
        if self.is_blocked:
            raise InputError("the hand was already blocked")
        placement = self._rules.placement(action)
        if placement:
            self._lay(*placement)
        elif not self.ends:
            raise InputError("a hand opens with a tile")
        elif action == self._rules.draw_action:
            self._draw(seat)
        else:
            self._pass(seat)
        if action != self._rules.draw_action:
            self._draws_this_turn[seat] = 0

    def check_unlaid(self, tile: tuple[int, int]) -> None:
        if self.line & mask_of([tile]):
            raise InputError(f"{max(tile)}-{min(tile)} is already on the line")

    def _lay(self, matched: int, opened: int) -> None:
        self.check_unlaid((matched, opened))
        if self.ends and matched not in self.ends:
            raise InputError(f"the ends were {tuple(self.ends)}")
        self.line |= mask_of([(matched, opened)])
        self.ends = [sum(self.ends) - matched, opened] if self.ends else [matched, opened]
        self._passes = 0

    def _draw(self, seat: int) -> None:
        if not (self._left_to_draw or self._had_table_errors):
            why = "no tile was left to draw" if self._rules.draw else "nobody draws in the Block game"
            raise InputError(f"seat {seat} drew, but {why}")
        if self._is_at_the_limit(seat):
            raise InputError(f"seat {seat} drew more tiles than the draw limit allows")
        self._draws_this_turn[seat] += 1
        self._left_to_draw = max(self._left_to_draw - 1, 0)

    def _pass(self, seat: int) -> None:
        left = self._left_to_draw
        at_the_limit = self._is_at_the_limit(seat)
        if left and not (at_the_limit or self._had_table_errors):
            raise InputError(f"seat {seat} passed with {left} {plural(left, 'tile')} left to draw")
        will_draw_again = at_the_limit and (left or self._had_table_errors)
        self._passes = 0 if will_draw_again else self._passes + 1

    def _is_at_the_limit(self, seat: int) -> bool:
        return self._draws_this_turn[seat] == self._rules.draw_limit


def check_scores(scores: Sequence[int], rules: Rules, hand_goes_on: bool) -> None:
    """Raises `InputError`, with the reason."""
    if rules.teams and tuple(scores[:2]) != tuple(scores[2:]):
        raise InputError(
            f"scores are {tuple(scores)}, but seats 0 and 2 share a score, and so do seats 1 and 3"
        )
    if hand_goes_on and max(scores) >= rules.target:
        raise InputError(
            f"a score of {max(scores)} has already won a match to {rules.target}; "
            "set the rules' target to that of your game"
        )


def contradiction(field: str, cause: str) -> InputError:
    return InputError(f"this View's {field} {cause}; get views from Game.view", key=field)


def check_fields(view: View) -> None:
    """Check all but `legal_actions`, which takes the rules themselves."""
    _check_kinds(view)
    hand = _checked_history(view)
    _check_sizes(view, hand.line)
    _check_tiles(view, hand.line)
    if sorted(view.ends) != sorted(hand.ends):
        raise contradiction("ends", f"are {brief(view.ends)}, but its history leaves {tuple(hand.ends)}")
    if view.to_move is not None:
        _check_mover(view, hand)
    try:
        check_scores(view.scores, view.rules, hand_goes_on=view.to_move is not None)
    except InputError as error:
        raise contradiction("scores", f"can't be: {error}") from None


def _checked_history(view: View) -> HandSoFar:
    if view.opening_forced and not len(view.history):
        raise contradiction("history", "is empty, but opening_forced says that a tile was laid")
    hand = HandSoFar(view.rules, had_table_errors=len(view.changed_hands) > 0)
    for turn, (seat, action) in enumerate(view.history):
        try:
            hand.add(seat, action)
        except InputError as error:
            move = view.rules.describe(action)
            raise contradiction("history", f"can't have {move} at turn {turn}: {error}") from None
    return hand


def _check_mover(view: View, hand: HandSoFar) -> None:
    if 0 in view.hand_sizes or hand.is_blocked:
        raise contradiction("to_move", "must be None, since its history has ended the hand")
    if len(view.history):
        seat, action = view.history[-1]
        if action == view.rules.draw_action and seat != view.to_move:
            raise contradiction("to_move", f"must be seat {seat}, which has just drawn")


def size_at(view: View, seat: int, turn: int) -> int:
    """How many tiles a seat held before a turn, provided no table error has changed its hand since."""
    draw = view.rules.draw_action
    since = [action for mover, action in view.history[turn:] if mover == seat]
    return view.hand_sizes[seat] + sum(action < draw for action in since) - since.count(draw)


def _check_kinds(view: View) -> None:
    rules = view.rules
    if not isinstance(rules, Rules):
        raise contradiction("rules", f"must be a Rules, not {brief(rules)}")
    seats = rules.players
    tiles = rules.num_tiles
    numbers = rules.max_pip + 1

    def are_tiles(values: Any) -> bool:
        return _are_pairs(values, numbers, numbers, tiles)

    a_seat = f"a seat from 0 to {seats - 1}"
    some_tiles = "tiles of this set, as pairs of numbers"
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


def _check_sizes(view: View, line: int) -> None:
    rules = view.rules
    changed = dict(view.changed_hands)
    for seat in range(rules.players):
        first = changed.get(seat, 0)
        dealt = size_at(view, seat, 0)
        if seat not in changed and dealt != rules.tiles_each:
            right = view.hand_sizes[seat] + rules.tiles_each - dealt
            raise contradiction(
                "hand_sizes",
                f"give seat {seat} {view.hand_sizes[seat]} tiles, but its history leaves {right}",
            )
        sizes = [size_at(view, seat, turn) for turn in range(first, max(len(view.history), first + 1))]
        if not all(0 < size < rules.num_tiles for size in sizes):
            raise contradiction("history", f"goes on when seat {seat} has no tile left, going by hand_sizes")
    right = rules.num_tiles - sum(view.hand_sizes) - line.bit_count()
    if view.boneyard_size != right:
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
