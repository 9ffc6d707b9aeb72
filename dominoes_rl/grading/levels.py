"""Marks, from the levels that a teacher states."""

import contextlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dominoes_rl._support.checks import InputError, brief, suggest

NO_LEVEL = "none"  # the mark of an agent that plays, and misses the first level


class Level(NamedTuple):
    """An agent earns the mark by winning at least this share of its matches against the opponent."""

    mark: str
    opponent: str
    rate: float

    def __str__(self) -> str:
        return f"{self.mark} for {100 * self.rate:g}% against {self.opponent}"


def checked_levels(levels: Iterable[Sequence[Any]], opponents: Sequence[str]) -> tuple[Level, ...]:
    names = {name.casefold(): name for name in opponents}
    checked: list[Level] = []
    for level in levels:
        if not isinstance(level, list | tuple) or len(level) != 3:
            raise InputError(f'a level is like ("B", "greedy", 0.7), not {brief(level)}')
        mark, opponent, rate = (str(each).strip() for each in level)
        if not mark:
            raise InputError(f"the level {brief(level)} needs a mark")
        if opponent.casefold() not in names:
            fix = suggest(opponent, opponents)
            raise InputError(f"a level names {brief(opponent)}, which isn't an opponent; {fix}")
        new = Level(mark, names[opponent.casefold()], _checked_rate(rate))
        if any(each.opponent == new.opponent and each.rate > new.rate for each in checked):
            raise InputError(f"{new} comes after a harder level; give the levels from the lowest up")
        checked.append(new)
    return tuple(checked)


def _checked_rate(text: str) -> float:
    with contextlib.suppress(ValueError):
        number = float(text.removesuffix("%").replace(",", "."))
        rate = round(number / 100, 12) if text.endswith("%") else number
        if 0 <= rate <= 1:
            return rate
    raise InputError(f"a level's share of matches is like 70% or 0.7, not {brief(text)}")


def mark_for(rates: Mapping[str, float], levels: Sequence[Level]) -> str:
    """The last mark before the first that is missed. A mark that is given twice in a row needs both."""
    earned = NO_LEVEL if levels else ""
    for mark, needed in itertools.groupby(levels, lambda level: level.mark):
        if any(rates[level.opponent] < level.rate for level in needed):
            break
        earned = mark
    return earned
