"""A tournament's standings as CSV, and as one self-contained page."""

import base64
import io
import math
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from dominoes_rl._support.checks import printable
from dominoes_rl.evaluate.running.seating import sides
from dominoes_rl.evaluate.stats import formatting
from dominoes_rl.evaluate.tournaments.standings import Rating, Standings, cell, cross_title, fallback_notes_of

MEASURES = ("match_win_rate", "hand_win_rate", "points_per_hand")
BLUE = "#2563a8"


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
        fallback_notes=fallback_notes_of(standings),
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
    gap, height = (agents[0].rating - agents[-1].rating) / (len(agents) + 12), math.inf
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


def _figure(agents: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(5.4, max(3, 0.28 * agents + 1)), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def _label(agent: Rating) -> str:
    name = printable(agent.name).replace("\n", " ")
    return name if len(name) <= 24 else f"…{name[-23:]}"


def _data_address(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
