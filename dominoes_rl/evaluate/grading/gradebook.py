"""What grading found, and which gaps between hand-ins are within the noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dominoes_rl._support.checks import printable
from dominoes_rl.engine.rules import Rules, as_stored
from dominoes_rl.evaluate.grading.marking import Result, Terms
from dominoes_rl.evaluate.stats.formatting import percent, table
from dominoes_rl.evaluate.stats.intervals import Interval, Ratio, moments, rate_interval
from dominoes_rl.evaluate.stats.scores import Score
from dominoes_rl.evaluate.tournaments.pairings import games_by_block

FORMAT_VERSION = 1
OK = "ok"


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
    """

    grades: tuple[Grade, ...]
    opponents: tuple[str, ...]
    rules: Rules
    seed: int
    matches: int
    skipped: tuple[str, ...]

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
        return "\n\n".join(filter(None, [title, table(header, rows), printable("\n".join(notes))]))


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
