"""What a tournament found: as text, as CSV and as one self-contained page."""

import io
import json
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import printable
from dominoes_rl._support.output import OutputFolder
from dominoes_rl.engine import Rules
from dominoes_rl.engine.rules import sides
from dominoes_rl.evaluate import formatting
from dominoes_rl.evaluate.formatting import duration, signed, table
from dominoes_rl.evaluate.results import BaseResult, counts_in_words
from dominoes_rl.evaluate.scores import Score
from dominoes_rl.evaluate.statistics import Interval

MEASURES = ("match_win_rate", "hand_win_rate", "points_per_hand")
REPORTS = ("tournament.json", "ratings.csv", "pairings.csv", "report.html")
BLUE = "#2563a8"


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
class Standings(BaseResult):
    """What `tournament` found. Printing it gives the ratings, the cross-table and any forfeits.

    Attributes:
        agents: A `Rating` for each agent, the best first.
        cross_table: `cross_table[a][b]` is the `Score` of the agent named a against b. With three or four
            sides, a played alone at a table of b.
        forfeits: A `Forfeit` for each pairing in which an agent misbehaved.
        rules: Which game was played.
        seed: The seed of the deals.
        matches: How many matches each pairing played.
    """

    agents: tuple[Rating, ...]
    cross_table: dict[str, dict[str, Score]]
    forfeits: tuple[Forfeit, ...]
    rules: Rules
    seed: int
    matches: int

    def _paragraphs(self) -> Iterator[str]:
        ratings = [
            [a.name, signed(a.rating, a.rating_ci, 0) or "forfeited", duration(a.seconds_per_decision)]
            for a in self.agents
        ]
        cross = [
            [f"{place} {a.name}", *(cell(self, a.name, b.name) for b in self.agents)]
            for place, a in enumerate(self.agents, 1)
        ]
        places = [str(place) for place in range(1, len(self.agents) + 1)]
        played = f"{self.matches:,} matches a pairing"
        yield f"{self.rules}: {played}, seed {self.seed}. 95% intervals in brackets."
        yield table(["Agent", "Rating", "A decision"], ratings)
        yield f"{cross_title(self.rules)}:"
        yield table(["", *places], cross)
        yield from _counts_in_words(self)
        for name in dict.fromkeys(each.name for each in self.forfeits):
            first, *others = (each for each in self.forfeits if each.name == name)
            opponents = ", ".join(each.opponent for each in others)
            also = f"\nIt also forfeited against {opponents}." if others else ""
            yield f"Forfeit against {first.opponent}: {first.reason}{also}"


def _counts_in_words(standings: Standings) -> Iterator[str]:
    for name, row in standings.cross_table.items():
        yield from counts_in_words(name, row.values())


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


def write_reports(standings: Standings, folder: OutputFolder) -> None:
    as_json = json.dumps(standings.to_dict(), indent=2) + "\n"
    contents = as_json, ratings_csv(standings), pairings_csv(standings), html(standings)
    for name, content in zip(REPORTS, contents, strict=True):
        folder.write(name, content)


def ratings_csv(standings: Standings) -> str:
    rows = [
        [a.name, a.rating, *(a.rating_ci or (None, None)), a.seconds_per_decision, a.rating is None, a.sha256]
        for a in standings.agents
    ]
    header = ["agent", "rating", "rating_low", "rating_high", "seconds_per_decision", "forfeited", "sha256"]
    return formatting.csv_text(header, rows)


def pairings_csv(standings: Standings) -> str:
    figures = [measure + end for measure in MEASURES for end in ("", "_low", "_high")]
    rows: list[list[Any]] = []
    for name, row in standings.cross_table.items():
        for opponent, score in row.items():
            values = [x for key in MEASURES for x in (getattr(score, key), *getattr(score, f"{key}_ci"))]
            rows.append([name, opponent, standings.matches, *values, None])
    rows += [
        [each.name, each.opponent, 0, *[None] * len(figures), each.reason] for each in standings.forfeits
    ]
    return formatting.csv_text(["agent", "opponent", "matches", *figures, "forfeit"], rows)


def html(standings: Standings) -> str:
    import matplotlib

    pages = formatting.templates(Path(__file__).parent / "templates")
    rated = [agent for agent in standings.agents if agent.rating is not None]
    # A name is drawn as it is written, and by the browser, which has fonts that Matplotlib lacks.
    style: Any = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "dominoes-rl"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        charts = {"Ratings": _ratings_chart(rated), "Rating against time for a decision": _cost_chart(rated)}
    return pages.get_template("tournament.html").render(
        standings=standings,
        charts=charts,
        formatting=formatting,
        cell=cell,
        counts=list(_counts_in_words(standings)),
        cross_title=cross_title(standings.rules),
        fair=1 / sides(standings.rules),
    )


def _ratings_chart(agents: list[Any]) -> str:
    figure, axes = _figure(len(agents))
    for row, agent in enumerate(agents):
        axes.plot(agent.rating_ci, [row, row], color=BLUE, marker="|", markersize=10)
        axes.plot(agent.rating, row, "o", color=BLUE, markersize=4)
    axes.set_yticks(range(len(agents)), [_label(agent) for agent in agents])
    axes.set(xlabel="Rating, with its 95% interval", ylim=(len(agents) - 0.5, -0.5))
    return _data_address(figure)


def _cost_chart(agents: list[Any]) -> str:
    figure, axes = _figure(len(agents))
    gap = (agents[0].rating - agents[-1].rating) / (len(agents) + 12)
    height = math.inf
    for agent in agents:
        if seconds := agent.seconds_per_decision:
            height = min(agent.rating, height - gap)  # each label goes below the one before
            axes.plot(seconds, agent.rating, "o", color=BLUE)
            axes.plot([seconds, seconds * 1.4], [agent.rating, height], color="gray", linewidth=0.5)
            axes.text(seconds * 1.45, height, _label(agent), fontsize=9, verticalalignment="center")
    times = [agent.seconds_per_decision for agent in agents if agent.seconds_per_decision] or [1e-6]
    axes.set(
        xscale="log", xlim=(min(times) / 3, max(times) * 30), xlabel="Time for a decision", ylabel="Rating"
    )
    axes.xaxis.set_major_formatter(lambda seconds, _: formatting.duration(seconds))
    axes.minorticks_off()
    return _data_address(figure)


def _figure(agents: int) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.4, max(3, 0.28 * agents + 1)), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def _label(agent: Rating) -> str:
    name = printable(agent.name).replace("\n", " ")
    return name if len(name) <= 24 else f"…{name[-23:]}"


def _data_address(figure: Any) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return formatting.svg_address(picture.getvalue())
