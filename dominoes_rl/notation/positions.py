"""`View.from_moves` and `View.from_line`: positions as people and other programs write them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief, flag, whole_number
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.engine.contradictions import MAX_HISTORY, MAX_POINTS, HandSoFar, check_scores
from dominoes_rl.engine.play import next_mover
from dominoes_rl.engine.public import could_be, note_action, note_deal
from dominoes_rl.engine.rules import Rules, checked_rules
from dominoes_rl.engine.table import new_tables
from dominoes_rl.engine.tiles import OUTRANKING, Tile, index_of, mask_of, tiles_in
from dominoes_rl.engine.view import View, view_of
from dominoes_rl.notation.moves import WrittenTile, is_list, read_move, read_tile

CHOSEN = "if the seat chose that tile, set opening_forced to false"


class Known(NamedTuple):
    rules: Rules
    seat: int
    hand: frozenset[Tile]
    scores: tuple[int, ...]

    @classmethod
    def checked(cls, rules: Any, seat: Any, hand: Any, scores: Any) -> Self:
        rules = checked_rules(rules)
        seat = whole_number("seat", seat, 0, rules.players - 1)
        tiles = frozenset(each.tile for each in read_tiles("hand", hand, rules))
        return cls(rules, seat, tiles, _checked_scores(scores, rules))

    def put_on(self, table: np.void) -> None:
        """Give the hand and the scores to a table that has only what everyone has seen."""
        check_scores(self.scores, self.rules, hand_goes_on=not table["over"])
        table["hands"][self.seat] = mask_of(self.hand)
        table["scores"][: self.rules.players] = self.scores


def listed(name: str, values: Any, example: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list such as {example}, not {brief(values)}")
    entries = [value for value, _ in zip(values, range(MAX_HISTORY + 1), strict=False)]
    if len(entries) > MAX_HISTORY:
        raise InputError(f"{name} has more than {MAX_HISTORY} entries; give only the hand in play")
    return entries


def read_tiles(name: str, values: Any, rules: Rules) -> list[WrittenTile]:
    """A list of different tiles."""
    tiles: dict[Tile, WrittenTile] = {}
    for value in listed(name, values, '["6-3", "4-2"]'):
        try:
            written = read_tile(value, rules)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if written.end:
            raise InputError(f"{name}: {brief(value)} has more than a tile; give each its own entry")
        if written.tile in tiles:
            raise InputError(f"{name} has {written} twice")
        tiles[written.tile] = written
    return list(tiles.values())


def for_each_seat(name: str, values: list[Any], rules: Rules, low: int, high: int) -> tuple[int, ...]:
    if len(values) != rules.players:
        raise InputError(f"{name} needs a number for each of the {rules.players} seats, not {brief(values)}")
    return tuple(whole_number(f"each of {name}", value, low, high) for value in values)


def _checked_scores(scores: Any, rules: Rules) -> tuple[int, ...]:
    given = [0] * rules.players if scores is None else listed("scores", scores, "[30, 12]")
    if rules.teams and len(given) == 2:
        given *= 2
    points = for_each_seat("scores", given, rules, 0, rules.target + MAX_POINTS - 1)
    check_scores(points, rules, hand_goes_on=False)  # only the moves will tell that
    return points


class Watched:
    """A table with empty hands. The caller checks each action before it is noted."""

    def __init__(self, rules: Rules, opening_forced: bool, leader: int) -> None:
        self.tables = new_tables(rules)
        self.table = self.tables[0]
        self.history: list[tuple[int, int]] = []
        # How many of a seat's tiles, newest first, could be a tile. engine/public.py explains the order.
        self.room = np.full((rules.players, rules.num_tiles), rules.tiles_each)
        _start(self.tables, opening_forced, leader)

    def note(self, seat: int, action: int) -> None:
        _note(self.tables, seat, action, self.room)
        self.history.append((seat, action))


def some_deal_fits(watched: Watched, candidates: np.ndarray) -> bool:
    """Whether every seat's hand can be filled at once, each from its own set of candidates."""
    from scipy.optimize import linear_sum_assignment

    tiles = np.arange(watched.room.shape[1])
    room = watched.room * ((candidates[:, None] & ~watched.table["line"]) >> tiles & 1)
    # A row for each place in a hand, which is true for the tiles that can't be there.
    ruled_out = np.concatenate(
        [row <= np.arange(size)[:, None] for row, size in zip(room, watched.table["sizes"], strict=False)]
    )
    return not ruled_out[linear_sum_assignment(ruled_out)].any()


@kernel
def _start(tables: np.ndarray, opening_forced: bool, leader: int) -> None:
    note_deal(tables[0], opening_forced)
    tables[0].seat = leader


@kernel
def _note(tables: np.ndarray, seat: int, action: int, room: np.ndarray) -> None:
    table = tables[0]
    note_action(table, seat, action)
    table.seat = next_mover(table, seat, action)
    table.over = table.sizes[seat] == 0 or table.passes_in_a_row >= table.players
    for each in range(table.players):
        for tile in range(table.tiles):
            room[each, tile] = could_be(table, each, tile)


def view_from_moves(rules: Any, seat: Any, hand: Any, moves: Any, scores: Any, opening_forced: Any) -> View:
    known = Known.checked(rules, seat, hand, scores)
    moves = listed("moves", moves, '[(0, "6-6"), (1, "draw")]')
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
        self.known = known
        self.rules = known.rules
        self.opening_forced = opening_forced
        self.watched = Watched(known.rules, opening_forced, known.seat)
        self.table = self.watched.table
        self.so_far = HandSoFar(known.rules)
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
        action = self._laying(seat, move) if isinstance(move, WrittenTile) else move
        self.so_far.add(seat, action)
        self.watched.note(seat, action)

    def _laying(self, seat: int, move: WrittenTile) -> int:
        self.so_far.check_unlaid(move.tile)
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
        matched = self.ends[side]
        self.ends[side] = sum(move.tile) - matched
        return move.action(matched, self.rules)

    def _why_not_held(self, seat: int, move: WrittenTile) -> str:
        for number in move.tile:
            if not self.table["could_hold"][seat, number]:
                return f"seat {seat} can't hold {move}, since it was stuck when a {number} was open"
        return f"seat {seat} can't hold {move}, which would have opened the hand; {CHOSEN} at move 1"

    def view(self) -> View:
        seat = self.known.seat
        hand = self.known.hand
        size = self.table["sizes"][seat]
        if len(hand) != size:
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
        again = Watched(self.rules, self.opening_forced, self.known.seat)
        candidates = self._candidates()
        for seat, action in self.watched.history:
            again.note(seat, action)
            if not some_deal_fits(again, candidates):
                break
        number = len(again.history)
        table = again.table
        if number == 1:
            better = tiles_in(OUTRANKING[table["opening"]] & mask_of(self.known.hand))
            holder = "seat {} holds {}-{}".format(self.known.seat, *better[-1]) if better else ""
            cause = holder or "some seat was dealt a tile that comes before it"
            return (
                f"move 1: the rules wouldn't open with {self.rules.describe(action)}, since {cause}; {CHOSEN}"
            )
        if action < self.rules.draw_action:
            return f"move {number}: no deal gives seat {seat} this tile, going by the hand and the moves"
        did = "drew" if action == self.rules.draw_action else "passed"
        ends = f"{table['left']} and {table['right']}"
        return f"move {number}: seat {seat} {did} at ends {ends}, but it must have held a tile that fits"


def view_from_line(rules: Any, seat: Any, hand: Any, line: Any, hand_sizes: Any, scores: Any) -> View:
    known = Known.checked(rules, seat, hand, scores)
    rules = known.rules
    seat = known.seat
    tiles = read_tiles("line", line, known.rules)
    sizes = for_each_seat("hand_sizes", listed("hand_sizes", hand_sizes, "[5, 6]"), rules, 1, rules.num_tiles)
    if both := [each for each in tiles if each.tile in known.hand]:
        raise InputError(f"{both[0]} is both in hand and on the line")
    if len(known.hand) != sizes[seat]:
        raise InputError(f"hand has {len(known.hand)} tiles, but hand_sizes gives seat {seat} {sizes[seat]}")
    boneyard = rules.num_tiles - len(tiles) - sum(sizes)
    if boneyard < 0:
        raise InputError(f"the line and hand_sizes add up to more than the set's {rules.num_tiles} tiles")
    dealt = rules.players * rules.tiles_each
    seen = len(tiles) + sum(sizes)
    if seen < dealt or (seen > dealt and not (rules.draw and boneyard >= rules.reserve)):
        raise InputError(
            f"the line and hand_sizes add up to {seen} tiles, which {rules.players} hands of "
            f"{rules.tiles_each} can't come to in {rules}"
        )

    # A view needs a history. This one credits the whole line to the seat itself, so that agents read nothing
    # into it about the others, and marks every hand as changed since.
    watched = Watched(rules, False, seat)
    for matched, opened in _joined(tiles):
        watched.note(seat, rules.action(matched, opened))
    table = watched.table
    table["sizes"][: rules.players] = sizes
    table["boneyard"] = boneyard
    table["seat"] = seat
    table["over"] = False
    known.put_on(table)
    changed_hands = tuple((each, len(tiles)) for each in range(rules.players) if tiles)
    return view_of(rules, watched.tables, 0, seat, watched.history, changed_hands)


def _joined(tiles: list[WrittenTile]) -> list[tuple[int, int]]:
    """The tiles, each turned so that its first number meets the tile before it."""
    if not tiles:
        return []
    turned = len(tiles) > 1 and tiles[0].second not in tiles[1].tile
    end = tiles[0].second if turned else tiles[0].first
    pairs = []
    for place, written in enumerate(tiles):
        if end not in written.tile:
            raise InputError(
                f"line: {written} doesn't join on to {tiles[place - 1]}; list the tiles as they lie, "
                "from one end to the other"
            )
        opened = sum(written.tile) - end
        pairs.append((end, opened))
        end = opened
    return pairs
