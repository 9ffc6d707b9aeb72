"""What grading found: as text, as CSV, as a leaderboard and as a page for each student."""

import base64
import itertools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_rl._support.checks import printable
from dominoes_rl._support.files import write_atomically
from dominoes_rl.engine.rules import Rules, as_stored
from dominoes_rl.evaluate import formatting
from dominoes_rl.evaluate.formatting import made_with, percent, table
from dominoes_rl.evaluate.grading.marking import Result, Terms
from dominoes_rl.evaluate.running.sources import versions
from dominoes_rl.evaluate.scores import Score
from dominoes_rl.evaluate.statistics import Interval, Ratio, moments, rate_interval
from dominoes_rl.evaluate.tournaments.pairings import digest, games_by_block

FORMAT_VERSION = 1
OK = "ok"

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Grade:
    """One hand-in's row of the gradebook. If it couldn't play, it has no rank and no figures.

    Attributes:
        file: The name of its file or run folder.
        status: "ok", or a word or two on what went wrong, such as "syntax error".
        reason: What went wrong, in full.
        line: The line of the file at which it went wrong, or None.
        rank: Its place, from 1. Net points part those that won equally many matches.
        match_win_rate: The share of all its matches that it won.
        match_win_rate_ci: The 95% interval of that, as (low, high).
        within_noise: The other files whose gap to this one could be luck.
        scores: Its `Score` against each opponent, which bears that opponent's name.
    """

    file: str
    status: str
    reason: str = ""
    line: int | None = None
    rank: int | None = None
    match_win_rate: float | None = None
    match_win_rate_ci: Interval | None = None
    within_noise: tuple[str, ...] = ()
    scores: tuple[Score, ...] = ()


@dataclass(frozen=True)
class Gradebook:
    """What `grade` found. Printing it gives a table, and the reason for each hand-in that couldn't play.

    Attributes:
        grades: A `Grade` for each hand-in, the best first.
        opponents: The names of the opponents.
        rules: Which game was played.
        seed: The seed of the deals.
        matches: How many matches each hand-in played in all.
        skipped: The names of the things in the folder that aren't hand-ins.
        versions: The versions of dominoes-rl, Python, NumPy and Numba that played the games.
        weights_files: The SHA-256 of each weights file that played, by the file's name in the folder.
    """

    grades: tuple[Grade, ...]
    opponents: tuple[str, ...]
    rules: Rules
    seed: int
    matches: int
    skipped: tuple[str, ...]
    versions: dict[str, str] = field(default_factory=versions, compare=False)
    weights_files: dict[str, str] = field(default_factory=dict, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The object that `dominoes-rl grade --json` prints."""
        return {"format_version": FORMAT_VERSION, **as_stored(self)}

    def __str__(self) -> str:
        header = ["File", "Status", "Rank", "Matches won", *(f"Against {name}" for name in self.opponents)]
        rows = [
            [
                each.file,
                each.status,
                str(each.rank or ""),
                percent(each.match_win_rate, each.match_win_rate_ci),
            ]
            + ([f"{score.match_win_rate:.1%}" for score in each.scores] or [""] * len(self.opponents))
            for each in self.grades
        ]
        notes = [
            f"{each.file}{f', line {each.line}' if each.line else ''}: {each.reason}"
            for each in self.grades
            if each.status != OK
        ]
        if self.skipped:
            notes.append(f"Skipped, being neither .py files nor run folders: {', '.join(self.skipped)}")
        title = f"{self.rules}: {self.matches:,} matches each, seed {self.seed}. 95% intervals in brackets."
        ending = made_with(self.versions, self.weights_files)
        return "\n\n".join(filter(None, [title, table(header, rows), printable("\n".join(notes)), ending]))


def grades_of(results: dict[str, Result], terms: Terms) -> tuple[Grade, ...]:
    # All the opponents are played on the same deals, so a block of deals is one sample.
    games = games_by_block(terms.rules, terms.matches) * len(terms.opponents)
    wins = {
        name: np.sum([pairing.wins for pairing in result.pairings], axis=0)
        for name, result in results.items()
        if not result.fault
    }
    totals = {
        name: (
            int(each.sum()),
            sum(pairing.score(0, name).points_per_hand for pairing in results[name].pairings),
        )
        for name, each in wins.items()
    }
    ranked = sorted(wins, key=totals.__getitem__, reverse=True)
    grades = []
    for name in ranked:
        won = _ratio(wins[name], games)
        pairings = zip(results[name].pairings, terms.opponents, strict=True)
        grade = Grade(
            file=name,
            status=OK,
            rank=1 + sum(total > totals[name] for total in totals.values()),
            match_win_rate=won.value,
            match_win_rate_ci=rate_interval(won),
            within_noise=tuple(
                other for other in ranked if other != name and could_be_luck(wins[name] - wins[other], games)
            ),
            scores=tuple(pairing.score(0, opponent.name) for pairing, opponent in pairings),
        )
        grades.append(grade)
    faults = {name: result.fault for name, result in results.items() if result.fault}
    return (*grades, *(Grade(name, fault.status, fault.reason, fault.line) for name, fault in faults.items()))


def could_be_luck(lead: np.ndarray, games: np.ndarray) -> bool:
    """Whether the interval of one agent's lead in wins, taken deal by deal, includes no lead at all."""
    low, high = rate_interval(_ratio(games + lead, 2 * games))  # as a share, in which a half is level
    return low <= 0.5 <= high


def _ratio(tops: np.ndarray, bottoms: np.ndarray) -> Ratio:
    return Ratio(*moments(tops, bottoms).sum(axis=0).tolist())


def write_reports(book: Gradebook, results: dict[str, Result], out: Path) -> None:
    pages = formatting.templates(TEMPLATES)
    pages.globals.update(book=book, formatting=formatting, page_of=page_of, address=_data_address)
    pages.globals["ranks_within_noise"] = lambda grade: _ranks_within_noise(grade, book)
    (out / "students").mkdir(exist_ok=True)
    for grade in book.grades:
        page = pages.get_template("student.html").render(grade=grade, result=results[grade.file])
        write_atomically(out / page_of(grade), page)
    write_atomically(out / "leaderboard.html", pages.get_template("leaderboard.html").render())
    # Last, since a spreadsheet may hold it open. Without the byte-order mark, Excel garbles accents.
    write_atomically(out / "grades.csv", _csv(book).encode("utf-8-sig"))


def page_of(grade: Grade) -> str:
    """A name that any system takes, and that no other file of the class gets."""
    plain = re.sub(r"\W+", "-", os.path.splitext(grade.file)[0]).strip("-")[:40]
    return f"students/{plain}-{digest(grade.file)[:6]}.html"


def _csv(book: Gradebook) -> str:
    figures = ["match_win_rate", "match_win_rate_low", "match_win_rate_high"]
    against = [f"against {name}" for name in book.opponents]
    rows: list[list[Any]] = []
    for grade in sorted(book.grades, key=lambda each: each.file.casefold()):
        rates = [grade.match_win_rate, *(grade.match_win_rate_ci or (None, None))]
        rates += [score.match_win_rate for score in grade.scores] or [None] * len(against)
        rounded = [rate and round(rate, 6) for rate in rates]
        rows.append(
            [grade.rank, grade.file, grade.status, *rounded, grade.line, grade.reason, page_of(grade)]
        )
    return formatting.csv_text(["rank", "file", "status", *figures, *against, "line", "reason", "page"], rows)


def _ranks_within_noise(grade: Grade, book: Gradebook) -> str:
    """Such as "1, 3 to 6". A range may run over the grade's own rank."""
    close = {grade.file, *grade.within_noise}
    runs = [
        [each.rank for each in run if each is not grade]
        for within, run in itertools.groupby(book.grades, lambda each: each.file in close)
        if within
    ]
    words = [str(run[0]) if run[0] == run[-1] else f"{run[0]} to {run[-1]}" for run in runs if run]
    return ", ".join(words) or "none"


def _data_address(picture: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(picture.encode()).decode()
