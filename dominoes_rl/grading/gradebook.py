"""What grading found: as text, as CSV, as a leaderboard and as a page for each student."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_rl._support.output import OutputFolder
from dominoes_rl.agents.networks.policy import WEIGHTS
from dominoes_rl.agents.user_code.files import file_hash
from dominoes_rl.engine.rules import Rules
from dominoes_rl.evaluate import formatting
from dominoes_rl.evaluate.formatting import percent, table
from dominoes_rl.evaluate.results import BaseResult
from dominoes_rl.evaluate.scores import Score
from dominoes_rl.evaluate.statistics import Interval, rate_interval, ratio_of
from dominoes_rl.evaluate.tournaments.pairings import digest, games_by_block
from dominoes_rl.grading.hand_ins import HandIn
from dominoes_rl.grading.levels import Level, mark_for
from dominoes_rl.grading.marking import Assignment, HandInResult

OK = "ok"
READY = "ready"
CELL_FAILED = "cell failed"
GRADES = "grades.csv"
LEADERBOARD = "leaderboard.html"
REPORTS = GRADES, LEADERBOARD
MAX_LISTED = 8  # of a student's ignored files, in the terminal
MAX_CELLS_LISTED = 3  # of those that failed, in a row
TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Grade:
    """One hand-in's row of the gradebook. If it couldn't play, it has no rank and no figures.

    Attributes:
        file: The name of its file or folder in the download.
        status: "ok", or a word or two on what went wrong, such as "syntax error". With "cell failed", it
            played all the same.
        reason: What went wrong, in full.
        line: The line of the file at which it went wrong, or None.
        rank: Its place, from 1. Net points part those that won equally many matches.
        match_win_rate: The share of all its matches that it won.
        match_win_rate_ci: The 95% interval of that, as (low, high).
        within_noise: The other files whose gap to this one could be luck.
        scores: Its `Score` against each opponent, which bears that opponent's name.
        student: The student's name as the course site gives it, or else as the file has it.
        student_id: The site's id for the student, or "" if it gives none.
        late: Whether it was late, or None if the download doesn't say.
        agent: The file, and the class or the variable, that were graded, such as "bot.py:Bot".
        ignored: The student's other files, which the agent neither imports nor names.
        mark: What the levels give it: "none" below the first, and "" without levels or if it couldn't play.
        borderline: Whether a rate within its intervals would give another mark, or None if it has no mark.
        built_in: The strong built-in agents that its own code loads, or whose weights it holds.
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
    student: str = ""
    student_id: str = ""
    late: bool | None = None
    agent: str = ""
    ignored: tuple[str, ...] = ()
    mark: str = ""
    borderline: bool | None = None
    built_in: tuple[str, ...] = ()


@dataclass(frozen=True)
class Gradebook(BaseResult):
    """What `grade` found. Printing it gives a table, and the reason for each hand-in that couldn't play.

    Attributes:
        grades: A `Grade` for each hand-in, the best first.
        opponents: The names of the opponents.
        rules: Which game was played.
        seed: The seed of the deals.
        matches: How many matches each hand-in played in all.
        skipped: The names of the things in the folder that aren't hand-ins.
        levels: What earns each mark, as (mark, opponent, rate), from the lowest up.
        confined: Whether the hand-ins were confined.
    """

    grades: tuple[Grade, ...]
    opponents: tuple[str, ...]
    rules: Rules
    seed: int
    matches: int
    skipped: tuple[str, ...]
    levels: tuple[Level, ...] = ()
    confined: bool = True

    def _paragraphs(self) -> Iterator[str]:
        dry_run = any(each.status == READY for each in self.grades)
        title = f"{self.rules}: {self.matches:,} matches each"
        if dry_run:
            title += ". Nothing has been played."
        else:
            title += f", seed {self.seed}. 95% intervals in brackets."
        if self.levels:
            title += f"\nLevels: {'; '.join(map(str, self.levels))}."
        yield title
        header = ["Hand-in", "Id", "Late", "Status", "Agent", "Rank", "Mark", "Matches won"]
        header += [f"Against {name}" for name in self.opponents]
        yield table(header, [self._row(each, dry_run) for each in self.grades])
        yield "\n".join(self._faults())
        yield "\n".join(self._left_out())

    def _row(self, grade: Grade, dry_run: bool) -> list[str]:
        against = [percent(score.match_win_rate, score.match_win_rate_ci) for score in grade.scores]
        return [
            name_of(grade.file, grade.student),
            grade.student_id,
            "late" if grade.late else "",
            grade.status,
            grade.agent if dry_run else "",
            str(grade.rank or ""),
            f"{grade.mark} (borderline)" if grade.borderline else grade.mark,
            percent(grade.match_win_rate, grade.match_win_rate_ci),
            *(against or [""] * len(self.opponents)),
        ]

    def _faults(self) -> Iterator[str]:
        for grade in self.grades:
            name = name_of(grade.file, grade.student)
            if grade.reason:
                line = f", line {grade.line}" if grade.line else ""
                yield f"{name}{line}: {grade.reason}"
            if grade.built_in:
                yield f"{name} loads the built-in {' and '.join(grade.built_in)}."

    def _left_out(self) -> Iterator[str]:
        for grade in self.grades:
            if grade.ignored:
                listed = ", ".join(grade.ignored[:MAX_LISTED])
                if len(grade.ignored) > MAX_LISTED:
                    listed += f" and {len(grade.ignored) - MAX_LISTED:,} more"
                yield f"Ignored for {name_of(grade.file, grade.student)}: {listed}"
        if self.skipped:
            yield f"Skipped, since they are nobody's hand-in: {', '.join(self.skipped)}"


def name_of(file: str, student: str) -> str:
    """What a hand-in is called in reports: after its student, where that says more than its file's name."""
    return file if student in ("", os.path.splitext(file)[0]) else student


def cells_in_words(result: HandInResult) -> str:
    listed = [fault.reason.removesuffix(".") + "." for fault in result.failed_cells[:MAX_CELLS_LISTED]]
    others = result.failed_cell_count - len(listed)
    if others > 0:
        listed.append(f"{others:,} more failed too.")
    return " ".join(listed)


def loads_of(hand_in: HandIn, result: HandInResult) -> tuple[str, ...]:
    copied = not _shipped_weights().isdisjoint(hand_in.weights_files.values())
    return tuple(sorted({*result.loads, "expert"} if copied else set(result.loads)))


@functools.cache
def _shipped_weights() -> set[str]:
    return set(map(file_hash, WEIGHTS.glob("*.safetensors")))


def _unranked(hand_in: HandIn, result: HandInResult | None) -> Grade:
    status = READY
    if result:
        status = CELL_FAILED if result.failed_cells else OK
    result = result or HandInResult(hand_in.fault)
    fault = result.fault
    return Grade(
        file=hand_in.name,
        status=fault.status if fault else status,
        reason=f"{fault.reason if fault else ''} {cells_in_words(result)}".strip(),
        line=fault.line if fault else None,
        student=hand_in.student.name,
        student_id=hand_in.student.id,
        late=hand_in.student.late,
        agent=result.agent or hand_in.agent,
        ignored=hand_in.ignored,
        built_in=loads_of(hand_in, result),
    )


def _with_mark(grade: Grade, levels: Sequence[Level]) -> Grade:
    if not levels:
        return grade
    rates: dict[str, Any] = {
        each.name: (each.match_win_rate, *(each.match_win_rate_ci or ())) for each in grade.scores
    }
    mark, lowest, highest = (mark_for({name: rates[name][i] for name in rates}, levels) for i in range(3))
    return replace(grade, mark=mark, borderline=lowest != highest)


def grades_of(
    hand_ins: Sequence[HandIn],
    results: dict[str, HandInResult],
    assignment: Assignment,
    levels: Sequence[Level] = (),
) -> tuple[Grade, ...]:
    """A hand-in that has no result hasn't been played."""
    grades = {each.name: _unranked(each, results.get(each.name)) for each in hand_ins}
    # A block has the same games for every hand-in, so it is one sample of the gap between two.
    games = games_by_block(assignment.rules, assignment.matches) * len(assignment.opponents)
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
    close = {name: list[str]() for name in ranked}
    for name, other in itertools.combinations(ranked, 2):
        if could_be_luck(wins[name] - wins[other], games):
            close[name].append(other)
            close[other].append(name)
    played = []
    for name in ranked:
        won = ratio_of(wins[name], games)
        pairings = zip(results[name].pairings, assignment.opponents, strict=True)
        scores = tuple(pairing.score(0, opponent.name) for pairing, opponent in pairings)
        grade = replace(
            grades.pop(name),
            rank=1 + sum(total > totals[name] for total in totals.values()),
            match_win_rate=won.value,
            match_win_rate_ci=rate_interval(won) if len(scores) > 1 else scores[0].match_win_rate_ci,
            within_noise=tuple(close[name]),
            scores=scores,
        )
        played.append(_with_mark(grade, levels))
    return (*played, *grades.values())


def could_be_luck(lead: np.ndarray, games: np.ndarray) -> bool:
    """Whether the interval of one agent's lead in wins, taken deal by deal, includes no lead at all."""
    low, high = rate_interval(ratio_of(games + lead, 2 * games))  # as a share, in which a half is level
    return low <= 0.5 <= high


def write_reports(
    book: Gradebook, result_of: Callable[[str], HandInResult | None], out: OutputFolder
) -> None:
    pages = formatting.templates(TEMPLATES)
    pages.globals.update(
        book=book,
        formatting=formatting,
        page_of=page_of,
        name_of=name_of,
        address=lambda picture: formatting.svg_address(picture.encode()),
        ranks_within_noise=lambda grade: _ranks_within_noise(grade, book),
    )
    for grade in book.grades:
        page = pages.get_template("student.html").render(grade=grade, result=result_of(grade.file))
        out.write(page_of(grade), page)
    out.remove_others("students", kept=map(page_of, book.grades))
    out.write(LEADERBOARD, pages.get_template("leaderboard.html").render())
    # Last, since a spreadsheet may hold it open. Without the byte-order mark, Excel garbles accents.
    out.write(GRADES, _csv(book).encode("utf-8-sig"))


def page_of(grade: Grade) -> str:
    """A name that any system takes, and that no other file of the class gets."""
    name = name_of(grade.file, grade.student)
    plain = re.sub(r"\W+", "-", os.path.splitext(name)[0] if name == grade.file else name).strip("-")[:40]
    return f"students/{plain}-{digest(grade.file)[:6]}.html"


def _csv(book: Gradebook) -> str:
    rows = [
        _row(grade, book.opponents) for grade in sorted(book.grades, key=lambda each: each.file.casefold())
    ]
    return formatting.csv_text([name for name, _ in rows[0]], [[cell for _, cell in row] for row in rows])


def _row(grade: Grade, opponents: Sequence[str]) -> list[tuple[str, object]]:
    """Each column's name and cell. New columns go at the end, so that a teacher's formulas keep working."""

    def figures(name: str, scored: Grade | Score | None, low: str, high: str) -> list[tuple[str, object]]:
        interval = (scored and scored.match_win_rate_ci) or (None, None)
        rates = scored.match_win_rate if scored else None, *interval
        return [
            (name + end, rate and round(rate, 6)) for end, rate in zip(("", low, high), rates, strict=True)
        ]

    scores = itertools.zip_longest(opponents, grade.scores)
    against = [figures(f"against {name}", score, " low", " high") for name, score in scores]
    yes_or_no = {True: "yes", False: "no", None: ""}
    return [
        ("rank", grade.rank),
        ("file", grade.file),
        ("status", grade.status),
        *figures("match_win_rate", grade, "_low", "_high"),
        *(rate for rate, *_ in against),
        ("line", grade.line),
        ("reason", grade.reason),
        ("page", page_of(grade)),
        ("student", grade.student),
        ("student_id", grade.student_id),
        ("late", yes_or_no[grade.late]),
        ("agent", grade.agent),
        ("ignored", "; ".join(grade.ignored)),
        ("mark", grade.mark),
        ("borderline", yes_or_no[grade.borderline]),
        *(end for _, *interval in against for end in interval),
        ("built_in", "; ".join(grade.built_in)),
    ]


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
