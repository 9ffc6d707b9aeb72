"""The four table errors and their remedies: the part of `Game` that a tidy table never uses."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief, one_of, whole_number
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.chance import TABLE_ERRORS, stream
from dominoes_rl.engine.deals import checked_tile
from dominoes_rl.engine.play import can_lay, lay
from dominoes_rl.engine.public import note_changed_hand
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.tiles import TILES, Tile, index_of, mask_of, tiles_in

KINDS = ("exposed_tile", "overdraw", "underdraw", "out_of_turn")


class Incident(NamedTuple):
    """A table error, or the call of one, with all that a replay needs."""

    turn: int  # the length of the history when it happened
    kind: str  # one of KINDS, or "call"
    seat: int
    value: int  # the action played out of turn, the number of tiles, or the index of the incident called
    tiles: tuple[Tile, ...] = ()  # the tiles concerned; for a called overdraw, the reshuffled boneyard


class TableErrors(ABC):
    """Each error is committed by its own method, and stays as it is until it is given to `call`."""

    rules: Rules
    _tables: np.ndarray
    _seed: int
    _history: list[tuple[int, int]]
    _incidents: tuple[Incident, ...] = ()
    _uncalled: tuple[int, ...] = ()  # indexes into _incidents
    _changed_hands: tuple[tuple[int, int], ...] = ()
    _before_misplay: "TableErrors | None" = None  # kept until the next play, to take the tile back

    @property
    def uncalled(self) -> tuple[Incident, ...]:
        """This hand's errors that a call would still remedy."""
        if self._before_misplay:
            return (*self._before_misplay.uncalled, self._before_misplay._incidents[-1])
        return tuple(self._incidents[index] for index in self._uncalled)

    def expose(self, seat: int, tile: Tile) -> Incident:
        """Someone glimpses a tile. Once that is called, every view shows it."""
        seat, index = self._offender(seat), checked_tile(tile, self.rules)
        if not self._hand(seat) >> index & 1:
            raise InputError(f"seat {seat} doesn't hold {TILES[index]}")
        return self._commit("exposed_tile", seat, 1, [index])

    def overdraw(self, seat: int, tiles: int = 1) -> Incident:
        """A seat takes tiles from the boneyard that it has no right to."""
        seat, boneyard = self._offender(seat), self._boneyard()
        if not boneyard:
            raise InputError("nobody can overdraw from an empty boneyard")
        tiles = whole_number("the tiles overdrawn", tiles, 1, len(boneyard))
        self._rearrange(
            seat, self._hand(seat) | sum(1 << tile for tile in boneyard[:tiles]), boneyard[tiles:]
        )
        return self._commit("overdraw", seat, tiles, boneyard[:tiles])

    def underdraw(self, seat: int, tiles: int = 1) -> Incident:
        """A seat turns out to have taken too few tiles at the deal: the rest lie in the boneyard."""
        seat = self._offender(seat)
        held = [
            index_of(*tile) for tile in tiles_in(self._hand(seat) & ~int(self._tables[0]["exposed"][seat]))
        ]
        if not self._may_underdraw(seat):
            raise InputError("a seat can underdraw only before its first move, and must keep a tile")
        tiles = whole_number("the tiles underdrawn", tiles, 1, len(held) - 1)
        dealt = self._tables[0]["stock"].tolist()
        left = sorted(held, key=lambda tile: (dealt + held).index(tile))[-tiles:]  # the last ones dealt
        self._rearrange(seat, self._hand(seat) & ~sum(1 << tile for tile in left), self._boneyard() + left)
        return self._commit("underdraw", seat, tiles, left)

    def play_out_of_turn(self, seat: int, action: int) -> Incident:
        """A seat lays a fitting tile on another's turn. The turn stays where it was."""
        seat = self._offender(seat)
        action = whole_number("an action played out of turn", action, 0, self.rules.draw_action - 1)
        if action not in self._misplays(seat):
            raise InputError(
                f"seat {seat} can't play {self.rules.describe(action)} out of turn: "
                "it must hold the tile, the tile must fit an end, and another seat must be to move"
            )
        matched, opened = divmod(action, self.rules.max_pip + 1)
        incident = Incident(
            len(self._history), "out_of_turn", seat, action, (TILES[index_of(matched, opened)],)
        )
        self._incidents += (incident,)
        before = self.copy()
        _lay(self._tables, seat, matched, opened)
        self._history.append((seat, action))
        if self._tables[0]["over"]:
            self._finish_hand()
        self._before_misplay = before
        return incident

    def call(self, error: Incident) -> bool:
        """Apply an error's remedy. Returns False, and changes nothing, if it is too late for that."""
        return self._call(error, None)

    def _call(self, error: Incident, boneyard: Sequence[Tile] | None) -> bool:
        if not isinstance(error, Incident):
            raise InputError(f"call takes what committing an error returned, not {brief(error)}")
        if error not in self.uncalled:
            return False
        seat, tiles = error.seat, mask_of(error.tiles)
        if self._before_misplay and error.kind == "out_of_turn":
            before = self._before_misplay.copy()
            self.__dict__.clear()
            self.__dict__.update(before.__dict__)
            index = len(self._incidents) - 1
        else:
            self._offender(seat)
            index = next(index for index in self._uncalled if self._incidents[index] == error)
        if error.kind == "overdraw":
            boneyard = self._return_surplus(seat, error, boneyard)
        elif error.kind == "underdraw":
            pile = self._boneyard()
            self._rearrange(
                seat, self._hand(seat) | sum(1 << t for t in pile[: error.value]), pile[error.value :]
            )
        else:
            self._tables[0]["exposed"][seat] |= tiles & self._hand(seat)
        self._uncalled = tuple(other for other in self._uncalled if other != index)
        self._incidents += (Incident(len(self._history), "call", seat, index, tuple(boneyard or ())),)
        return True

    def _return_surplus(self, seat: int, error: Incident, recorded: Sequence[Tile] | None) -> list[Tile]:
        """Take back the extra tiles, or random ones in place of any that were played. One always stays."""
        hand, pile = tiles_in(self._hand(seat)), [TILES[tile] for tile in self._boneyard()]
        surplus = min(error.value, len(hand) - 1)
        if recorded is None:
            moment = 1000 * int(self._tables[0]["hands_played"]) + len(self._incidents)
            rng = np.random.default_rng(stream(self._seed, TABLE_ERRORS, moment))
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

    def _repeat(self, incident: Incident) -> None:
        """Make a recorded incident happen again, without the random generator."""
        kind = one_of("incident", incident.kind, (*KINDS, "call"))
        if kind == "call":
            incidents = (self._before_misplay or self)._incidents
            index = whole_number("the incident called", incident.value, 0, len(incidents) - 1)
            error = incidents[index]
            if not self._call(error, incident.tiles if error.kind == "overdraw" else None):
                raise InputError(f"incident {index} can't be called at turn {incident.turn}")
        elif kind == "exposed_tile":
            self.expose(incident.seat, incident.tiles[0] if incident.tiles else ())  # type: ignore[arg-type]
        else:
            commit: Any = self.play_out_of_turn if kind == "out_of_turn" else getattr(self, kind)
            commit(incident.seat, incident.value)

    def _may_underdraw(self, seat: int) -> bool:
        table = self._tables[0]
        moved = any(mover == seat for mover, _ in self._history[int(table["opening_forced"]) :])
        return not moved and (self._hand(seat) & ~int(table["exposed"][seat])).bit_count() > 1

    def _misplays(self, seat: int) -> list[int]:
        """The actions that a seat could play out of turn."""
        table, numbers = self._tables[0], self.rules.max_pip + 1
        if seat == table["seat"] or not self._history:
            return []
        ends = sorted({int(table["left"]), int(table["right"])})
        return [
            numbers * end + n for end in ends for n in range(numbers) if _fits(self._tables, seat, end, n)
        ]

    def _offender(self, seat: int) -> int:
        if self._tables[0]["over"]:
            raise InputError("the match is over")
        if self._before_misplay:
            raise InputError("a tile was just played out of turn: call that, or play on, first")
        return whole_number("seat", seat, 0, self.rules.players - 1)

    def _commit(self, kind: str, seat: int, value: int, tiles: Sequence[int]) -> Incident:
        self._uncalled += (len(self._incidents),)
        self._incidents += (Incident(len(self._history), kind, seat, value, tuple(TILES[t] for t in tiles)),)
        return self._incidents[-1]

    def _hand(self, seat: int) -> int:
        return int(self._tables[0]["hands"][seat])

    def _boneyard(self) -> list[int]:
        table = self._tables[0]
        return table["stock"][table["tiles"] - table["boneyard"] : table["tiles"]].tolist()

    def _rearrange(self, seat: int, hand: int, boneyard: Sequence[int]) -> None:
        table = self._tables[0]
        table["hands"][seat] = hand
        table["exposed"][seat] &= hand
        table["stock"][table["tiles"] - len(boneyard) : table["tiles"]] = boneyard
        _note_changed_hand(self._tables, seat, hand.bit_count())
        self._changed_hands = tuple(sorted({**dict(self._changed_hands), seat: len(self._history)}.items()))

    @abstractmethod
    def copy(self) -> Self: ...

    @abstractmethod
    def _finish_hand(self) -> None: ...


@kernel
def _fits(tables: np.ndarray, seat: int, matched: int, opened: int) -> bool:
    return can_lay(tables[0], seat, matched, opened)


@kernel
def _lay(tables: np.ndarray, seat: int, matched: int, opened: int) -> None:
    lay(tables[0], seat, matched, opened)


@kernel
def _note_changed_hand(tables: np.ndarray, seat: int, size: int) -> None:
    note_changed_hand(tables[0], seat, size)
