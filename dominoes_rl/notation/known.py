"""What every written position starts from: the rules, a seat, its hand and the scores."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl.engine.contradictions import MAX_HISTORY, MAX_POINTS
from dominoes_rl.engine.rules import Rules, checked_rules
from dominoes_rl.engine.tiles import Tile, mask_of
from dominoes_rl.notation.moves import WrittenTile, read_tile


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
        if max(self.scores) >= self.rules.target and not table["over"]:
            raise InputError(
                f"a score of {max(self.scores)} has already won a match to {self.rules.target}; "
                "set the rules' target to that of your game"
            )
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
    if rules.teams and points[:2] != points[2:]:
        raise InputError(f"scores are {points}, but seats 0 and 2 share a score, and so do seats 1 and 3")
    return points
