"""`View.from_moves`: the moves are noted on a table one by one, and each is checked against the rules."""

from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, flag, whole_number
from dominoes_rl.engine.tiles import OUTRANKING, Tile, index_of, mask_of, tiles_in
from dominoes_rl.engine.view import View, actions_at, view_of
from dominoes_rl.notation.known import Known, listed
from dominoes_rl.notation.moves import WrittenTile, is_list, read_move
from dominoes_rl.notation.watching import Watched, some_deal_fits

CHOSEN = "if the seat chose that tile, set opening_forced to false"


def view_from_moves(rules: Any, seat: Any, hand: Any, moves: Any, scores: Any, opening_forced: Any) -> View:
    known, moves = (
        Known.checked(rules, seat, hand, scores),
        listed("moves", moves, '[(0, "6-6"), (1, "draw")]'),
    )
    if opening_forced is not None:
        return _replayed(known, moves, flag("opening_forced", opening_forced))
    if known.rules.lead == "highest":
        return _replayed(known, moves, True)
    if any(known.scores):
        return _replayed(known, moves, False)
    try:
        return _replayed(known, moves, True)  # with no points yet, this is probably the first hand
    except InputError:
        return _replayed(known, moves, False)


def _replayed(known: Known, moves: list[Any], opening_forced: bool) -> View:
    if opening_forced and not moves:
        raise InputError(
            "moves is empty, but the rules lay the opening tile; list it as the first move or, "
            "if this seat may choose it, set opening_forced to false"
        )
    replay = _Replay(known, opening_forced)
    for number, entry in enumerate(moves, 1):
        try:
            replay.add(entry)
        except InputError as error:
            raise InputError(f"move {number}: {error}") from None
    return replay.view()


class _Replay:
    def __init__(self, known: Known, opening_forced: bool) -> None:
        self.known, self.rules, self.opening_forced = known, known.rules, opening_forced
        self.watched = Watched(known.rules, opening_forced, known.seat)
        self.table = self.watched.table
        # The ends as the caller has them, which may be the mirror image of the table's.
        self.ends: list[int] = []
        self.laid: list[list[Tile]] = [[] for _ in range(known.rules.players)]

    def add(self, entry: Any) -> None:
        if not is_list(entry) or len(entry) != 2:
            raise InputError(f'write a seat and its move, such as (1, "6-4"), not {brief(entry)}')
        seat = whole_number("the seat", entry[0], 0, self.rules.players - 1)
        move = read_move(entry[1], self.rules)
        if self.table["over"]:
            raise InputError("the hand was already over; list only the moves of the hand in play")
        if self.ends and seat != self.table["seat"]:
            raise InputError(
                f"it is seat {self.table['seat']}'s turn, not seat {seat}'s; list every draw and pass"
            )
        self.watched.note(
            seat, self._laying(seat, move) if isinstance(move, WrittenTile) else self._stuck(seat, move)
        )

    def _laying(self, seat: int, move: WrittenTile) -> int:
        if any(move.tile in tiles for tiles in self.laid):
            raise InputError(f"{move} is already on the line")
        if move.tile in self.known.hand:
            raise InputError(f"{move} is also in hand, which is what seat {self.known.seat} holds now")
        self.laid[seat].append(move.tile)
        if not self.ends:
            if move.end:
                raise InputError(f"{move} opens the hand, so there is no end to name")
            self.ends = [move.first, move.second]
            return self.rules.action(*move.tile)
        side = move.sides(self.ends)[0]
        if not self.watched.room[seat, index_of(*move.tile)]:
            raise InputError(self._why_not_held(seat, move))
        matched, self.ends[side] = self.ends[side], sum(move.tile) - self.ends[side]
        return move.action(matched, self.rules)

    def _why_not_held(self, seat: int, move: WrittenTile) -> str:
        for number in move.tile:
            if not self.table["could_hold"][seat, number]:
                return f"seat {seat} can't hold {move}, since it was stuck when a {number} was open"
        return f"seat {seat} can't hold {move}, which would have opened the hand; {CHOSEN} at move 1"

    def _stuck(self, seat: int, action: int) -> int:
        if not self.ends:
            raise InputError("a hand opens with a tile")
        # The table has no hands, so its mover's one legal action is what a stuck seat must do.
        if (action,) == actions_at(self.watched.tables, 0):
            return action
        left = max(int(self.table["boneyard"] - self.table["reserve"]), 0)
        if action == self.rules.pass_action:
            raise InputError(f"seat {seat} passed with {left} tile{'s' * (left > 1)} left to draw")
        if left:
            raise InputError(f"seat {seat} drew more tiles than the draw limit allows")
        why = "no tile was left to draw" if self.rules.draw else "nobody draws in the Block game"
        raise InputError(f"seat {seat} drew, but {why}")

    def view(self) -> View:
        seat, hand = self.known.seat, self.known.hand
        if len(hand) != (size := self.table["sizes"][seat]):
            raise InputError(
                f"hand has {len(hand)} tiles, but a deal of {self.rules.tiles_each} and these moves "
                f"leave seat {seat} with {size}"
            )
        if not some_deal_fits(self.watched, self._candidates()):
            raise InputError(self._first_impossible_move())
        self.known.put_on(self.table)
        return view_of(self.rules, self.watched.tables, 0, seat, self.watched.history)

    def _candidates(self) -> np.ndarray:
        """For each seat, the set of tiles that it may have held at some time in this hand."""
        hand = mask_of(self.known.hand)
        unseen = (1 << self.rules.num_tiles) - 1 - hand - int(self.table["line"])
        still_held = [hand if seat == self.known.seat else unseen for seat in range(self.rules.players)]
        return np.array([mask_of(laid) | held for laid, held in zip(self.laid, still_held, strict=True)])

    def _first_impossible_move(self) -> str:
        again, candidates = Watched(self.rules, self.opening_forced, self.known.seat), self._candidates()
        for seat, action in self.watched.history:
            again.note(seat, action)
            if not some_deal_fits(again, candidates):
                break
        number, table = len(again.history), again.table
        if number == 1:
            better = tiles_in(OUTRANKING[table["opening"]] & mask_of(self.known.hand))
            holder = "seat {} holds {}-{}".format(self.known.seat, *better[-1]) if better else ""
            cause = holder or "some seat was dealt a tile that comes before it"
            return (
                f"move 1: the rules wouldn't open with {self.rules.describe(action)}, since {cause}; {CHOSEN}"
            )
        if action < self.rules.draw_action:
            return f"move {number}: no deal gives seat {seat} this tile, going by the hand and the moves"
        did, ends = (
            "drew" if action == self.rules.draw_action else "passed",
            f"{table['left']} and {table['right']}",
        )
        return f"move {number}: seat {seat} {did} at ends {ends}, but it must have held a tile that fits"
