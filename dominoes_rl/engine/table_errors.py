"""The four table errors and their remedies. A game without errors never comes here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, one_of, whole_number
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.chance import TABLE_ERRORS, stream
from dominoes_rl.engine.deals import checked_tile
from dominoes_rl.engine.match import Incident, MatchState
from dominoes_rl.engine.play import can_lay, lay
from dominoes_rl.engine.public import note_changed_hand
from dominoes_rl.engine.tiles import TILES, Tile, index_of, mask_of, tiles_in

KINDS = ("exposed_tile", "overdraw", "underdraw", "out_of_turn")


class TableErrors:
    """Commits and remedies errors in a match. The methods of the same names in `Game` describe them."""

    def __init__(self, state: MatchState) -> None:
        self.state = state
        self.rules = state.rules

    def uncalled(self) -> tuple[Incident, ...]:
        if before := self.state.before_out_of_turn:
            return (*TableErrors(before).uncalled(), before.incidents[-1])
        return tuple(self.state.incidents[index] for index in self.state.uncalled)

    def expose(self, seat: int, tile: Tile) -> Incident:
        seat = self._offender(seat)
        index = checked_tile(tile, self.rules)
        if not self._hand(seat) >> index & 1:
            raise InputError(f"seat {seat} doesn't hold {TILES[index]}")
        return self._commit("exposed_tile", seat, 1, [index])

    def overdraw(self, seat: int, tiles: int = 1) -> Incident:
        seat = self._offender(seat)
        boneyard = self.state.boneyard()
        if not boneyard:
            raise InputError("nobody can overdraw from an empty boneyard")
        tiles = whole_number("the tiles overdrawn", tiles, 1, len(boneyard))
        self._rearrange(
            seat, self._hand(seat) | sum(1 << tile for tile in boneyard[:tiles]), boneyard[tiles:]
        )
        return self._commit("overdraw", seat, tiles, boneyard[:tiles])

    def underdraw(self, seat: int, tiles: int = 1) -> Incident:
        seat = self._offender(seat)
        held = [
            index_of(*tile)
            for tile in tiles_in(self._hand(seat) & ~int(self.state.tables[0]["exposed"][seat]))
        ]
        if not self.may_underdraw(seat):
            raise InputError("a seat can underdraw only before its first move, and must keep a tile")
        tiles = whole_number("the tiles underdrawn", tiles, 1, len(held) - 1)
        dealt = self.state.tables[0]["stock"].tolist()
        left = sorted(held, key=lambda tile: (dealt + held).index(tile))[-tiles:]  # the last ones dealt
        self._rearrange(
            seat, self._hand(seat) & ~sum(1 << tile for tile in left), self.state.boneyard() + left
        )
        return self._commit("underdraw", seat, tiles, left)

    def play_out_of_turn(self, seat: int, action: int) -> Incident:
        seat = self._offender(seat)
        action = whole_number("an action played out of turn", action, 0, self.rules.draw_action - 1)
        if action not in self.actions_out_of_turn(seat):
            raise InputError(
                f"seat {seat} can't play {self.rules.describe(action)} out of turn: "
                "it must hold the tile, the tile must fit an end, and another seat must be to move"
            )
        matched, opened = divmod(action, self.rules.max_pip + 1)
        incident = Incident(
            len(self.state.history), "out_of_turn", seat, action, (TILES[index_of(matched, opened)],)
        )
        self.state.incidents += (incident,)
        before = self.state.snapshot()
        _lay(self.state.tables, seat, matched, opened)
        self.state.history.append((seat, action))
        if self.state.tables[0]["over"]:
            self.state.finish_hand()
        self.state.before_out_of_turn = before
        return incident

    def call(self, error: Incident, boneyard: Sequence[Tile] | None = None) -> bool:
        """`boneyard` is how an overdraw's remedy reshuffled it, when that is being replayed."""
        if not isinstance(error, Incident):
            raise InputError(f"call takes what committing an error returned, not {brief(error)}")
        if error not in self.uncalled():
            return False
        seat = error.seat
        tiles = mask_of(error.tiles)
        if self.state.before_out_of_turn and error.kind == "out_of_turn":
            self.state.restore(self.state.before_out_of_turn)
            index = len(self.state.incidents) - 1
        else:
            self._offender(seat)
            index = next(index for index in self.state.uncalled if self.state.incidents[index] == error)
        if error.kind == "overdraw":
            boneyard = self._return_surplus(seat, error, boneyard)
        elif error.kind == "underdraw":
            pile = self.state.boneyard()
            self._rearrange(
                seat, self._hand(seat) | sum(1 << t for t in pile[: error.value]), pile[error.value :]
            )
        else:
            self.state.tables[0]["exposed"][seat] |= tiles & self._hand(seat)
        self.state.uncalled = tuple(other for other in self.state.uncalled if other != index)
        self.state.incidents += (
            Incident(len(self.state.history), "call", seat, index, tuple(boneyard or ())),
        )
        return True

    def _return_surplus(self, seat: int, error: Incident, recorded: Sequence[Tile] | None) -> list[Tile]:
        """Take back the extra tiles, or random ones in place of any that were played. One always stays."""
        hand = tiles_in(self._hand(seat))
        pile = [TILES[tile] for tile in self.state.boneyard()]
        surplus = min(error.value, len(hand) - 1)
        if recorded is None:
            moment = 1000 * int(self.state.tables[0]["hands_played"]) + len(self.state.incidents)
            rng = np.random.default_rng(stream(self.state.seed, TABLE_ERRORS, moment))
            taken = sorted(hand, key=lambda tile: (tile not in error.tiles, rng.random()))[:surplus]
            recorded = sorted(pile + taken, key=lambda _: rng.random())
        order = [checked_tile(tile, self.rules) for tile in recorded]
        returned = {TILES[tile] for tile in order} - set(pile)
        if len(returned) != surplus or not returned <= set(hand) or len(order) != len(pile) + surplus:
            raise InputError(
                f"the reshuffled boneyard must be the old one and {surplus} of seat {seat}'s tiles"
            )
        if len(set(order)) != len(order):
            raise InputError("the reshuffled boneyard has a tile more than once")
        self._rearrange(seat, self._hand(seat) & ~mask_of(returned), order)
        return [TILES[tile] for tile in order]

    def repeat(self, incident: Incident) -> None:
        """Make a recorded incident happen again, without the random generator."""
        kind = one_of("incident", incident.kind, (*KINDS, "call"))
        if kind == "call":
            incidents = (self.state.before_out_of_turn or self.state).incidents
            index = whole_number("the incident called", incident.value, 0, len(incidents) - 1)
            error = incidents[index]
            if not self.call(error, incident.tiles if error.kind == "overdraw" else None):
                raise InputError(f"incident {index} can't be called at turn {incident.turn}")
        elif kind == "exposed_tile":
            self.expose(incident.seat, incident.tiles[0] if incident.tiles else ())  # type: ignore[arg-type]
        else:
            commit: Any = self.play_out_of_turn if kind == "out_of_turn" else getattr(self, kind)
            commit(incident.seat, incident.value)

    def may_underdraw(self, seat: int) -> bool:
        table = self.state.tables[0]
        moved = any(mover == seat for mover, _ in self.state.history[int(table["opening_forced"]) :])
        return not moved and (self._hand(seat) & ~int(table["exposed"][seat])).bit_count() > 1

    def actions_out_of_turn(self, seat: int) -> list[int]:
        """The actions that a seat could play out of turn."""
        table = self.state.tables[0]
        numbers = self.rules.max_pip + 1
        if seat == table["seat"] or not self.state.history:
            return []
        ends = sorted({int(table["left"]), int(table["right"])})
        return [
            numbers * end + n
            for end in ends
            for n in range(numbers)
            if _fits(self.state.tables, seat, end, n)
        ]

    def _offender(self, seat: int) -> int:
        if self.state.tables[0]["over"]:
            raise InputError("the match is over")
        if self.state.before_out_of_turn:
            raise InputError("a tile was just played out of turn: call that, or play on, first")
        return whole_number("seat", seat, 0, self.rules.players - 1)

    def _commit(self, kind: str, seat: int, value: int, tiles: Sequence[int]) -> Incident:
        self.state.uncalled += (len(self.state.incidents),)
        self.state.incidents += (
            Incident(len(self.state.history), kind, seat, value, tuple(TILES[t] for t in tiles)),
        )
        return self.state.incidents[-1]

    def _hand(self, seat: int) -> int:
        return int(self.state.tables[0]["hands"][seat])

    def _rearrange(self, seat: int, hand: int, boneyard: Sequence[int]) -> None:
        table = self.state.tables[0]
        table["hands"][seat] = hand
        table["exposed"][seat] &= hand
        self.state.set_boneyard(boneyard)
        _note_changed_hand(self.state.tables, seat, hand.bit_count())
        self.state.changed_hands = tuple(
            sorted({**dict(self.state.changed_hands), seat: len(self.state.history)}.items())
        )


@kernel
def _fits(tables: np.ndarray, seat: int, matched: int, opened: int) -> bool:
    return can_lay(tables[0], seat, matched, opened)


@kernel
def _lay(tables: np.ndarray, seat: int, matched: int, opened: int) -> None:
    lay(tables[0], seat, matched, opened)


@kernel
def _note_changed_hand(tables: np.ndarray, seat: int, size: int) -> None:
    note_changed_hand(tables[0], seat, size)
