"""`View.from_line`: a position whose moves aren't known."""

from typing import Any

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine.view import View, view_of
from dominoes_rl.notation.known import Known, for_each_seat, listed, read_tiles
from dominoes_rl.notation.moves import WrittenTile
from dominoes_rl.notation.watching import Watched


def view_from_line(rules: Any, seat: Any, hand: Any, line: Any, hand_sizes: Any, scores: Any) -> View:
    known = Known.checked(rules, seat, hand, scores)
    rules, seat, tiles = known.rules, known.seat, read_tiles("line", line, known.rules)
    sizes = for_each_seat("hand_sizes", listed("hand_sizes", hand_sizes, "[5, 6]"), rules, 1, rules.num_tiles)
    if both := [each for each in tiles if each.tile in known.hand]:
        raise InputError(f"{both[0]} is both in hand and on the line")
    if len(known.hand) != sizes[seat]:
        raise InputError(f"hand has {len(known.hand)} tiles, but hand_sizes gives seat {seat} {sizes[seat]}")
    if (boneyard := rules.num_tiles - len(tiles) - sum(sizes)) < 0:
        raise InputError(f"the line and hand_sizes add up to more than the set's {rules.num_tiles} tiles")
    dealt, seen = rules.players * rules.tiles_each, len(tiles) + sum(sizes)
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
    table["sizes"][: rules.players], table["boneyard"], table["seat"], table["over"] = (
        sizes,
        boneyard,
        seat,
        False,
    )
    known.put_on(table)
    changed_hands = tuple((each, len(tiles)) for each in range(rules.players) if tiles)
    return view_of(rules, watched.tables, 0, seat, watched.history, changed_hands)


def _joined(tiles: list[WrittenTile]) -> list[tuple[int, int]]:
    """The tiles, each turned so that its first number meets the tile before it."""
    if not tiles:
        return []
    turned = len(tiles) > 1 and tiles[0].second not in tiles[1].tile
    end, pairs = tiles[0].second if turned else tiles[0].first, []
    for place, written in enumerate(tiles):
        if end not in written.tile:
            raise InputError(
                f"line: {written} doesn't join on to {tiles[place - 1]}; list the tiles as they lie, "
                "from one end to the other"
            )
        pairs.append((end, end := sum(written.tile) - end))
    return pairs
