"""What a tournament found."""

from dataclasses import dataclass
from typing import Any

from dominoes_rl._support.checks import printable
from dominoes_rl.engine import Rules
from dominoes_rl.engine.rules import as_stored
from dominoes_rl.evaluate.running.seating import sides
from dominoes_rl.evaluate.stats.formatting import duration, signed, table
from dominoes_rl.evaluate.stats.intervals import Interval
from dominoes_rl.evaluate.stats.scores import Score, fallback_notes

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Rating:
    """One agent's place in a tournament.

    Attributes:
        name: The agent's name.
        rating: Its strength on the Elo scale, where `random` is 0. None if it forfeited.
        rating_ci: The 95% interval of that, as (low, high).
        seconds_per_decision: Its mean time for a real decision, or None if none was timed.
        sha256: A hash of its weights or source, or None if it shows neither.
    """

    name: str
    rating: float | None
    rating_ci: Interval | None
    seconds_per_decision: float | None
    sha256: str | None


@dataclass(frozen=True)
class Forfeit:
    """A pairing that the agent `name` lost to `opponent` by misbehaving. `reason` says how."""

    name: str
    opponent: str
    reason: str


@dataclass(frozen=True)
class Standings:
    """What `tournament` found. Printing it gives the ratings, the cross-table and any forfeits.

    Attributes:
        agents: A `Rating` for each agent, the best first.
        cross_table: `cross_table[a][b]` is the `Score` of the agent named a against b. With three or four
            sides, a played alone at a table of b.
        forfeits: A `Forfeit` for each pairing in which an agent misbehaved.
        rules: Which game was played.
        seed: The seed of the deals.
        matches: How many matches each pairing played.
        versions: The versions of dominoes-rl, Python, NumPy and Numba that played the games.
    """

    agents: tuple[Rating, ...]
    cross_table: dict[str, dict[str, Score]]
    forfeits: tuple[Forfeit, ...]
    rules: Rules
    seed: int
    matches: int
    versions: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        """The object that `dominoes-rl tournament --json` prints."""
        return {"format_version": FORMAT_VERSION, **as_stored(self)}

    def __str__(self) -> str:
        ratings = [
            [a.name, signed(a.rating, a.rating_ci, 0) or "forfeited", duration(a.seconds_per_decision)]
            for a in self.agents
        ]
        cross = [
            [f"{place} {a.name}", *(cell(self, a.name, b.name) for b in self.agents)]
            for place, a in enumerate(self.agents, 1)
        ]
        places = [str(place) for place in range(1, len(self.agents) + 1)]
        parts = [
            f"{self.rules}: {self.matches:,} matches a pairing, seed {self.seed}. 95% intervals in brackets.",
            table(["Agent", "Rating", "A decision"], ratings),
            f"{cross_title(self.rules)}:",
            table(["", *places], cross),
        ]
        parts += fallback_notes_of(self)
        for name in dict.fromkeys(each.name for each in self.forfeits):
            first, *others = (each for each in self.forfeits if each.name == name)
            opponents = ", ".join(each.opponent for each in others)
            also = f"\nIt also forfeited against {opponents}." if others else ""
            parts.append(printable(f"Forfeit against {first.opponent}: {first.reason}{also}"))
        return "\n\n".join(parts)


def fallback_notes_of(standings: Standings) -> list[str]:
    return [
        note for name, row in standings.cross_table.items() for note in fallback_notes(name, row.values())
    ]


def cell(standings: Standings, row: str, column: str) -> str:
    if score := standings.cross_table[row].get(column):
        return f"{score.match_win_rate:.1%}"
    if row == column:
        return "-"
    gave_up = any((each.name, each.opponent) == (row, column) for each in standings.forfeits)
    return "forfeit" if gave_up else "walkover"


def cross_title(rules: Rules) -> str:
    if sides(rules) == 2:
        return "Matches won by the row against the column"
    return f"Matches won by the row, alone at a table of the column (a fair share is {1 / rules.players:.1%})"
