"""A gradebook as CSV, as a leaderboard, and as a page for each student."""

import base64
import itertools
import os
import re
from pathlib import Path
from typing import Any

from dominoes_rl._support.files import write_atomically
from dominoes_rl.evaluate.grading.gradebook import Grade, Gradebook
from dominoes_rl.evaluate.grading.marking import Result
from dominoes_rl.evaluate.stats import formatting
from dominoes_rl.evaluate.tournaments.saving import digest

TEMPLATES = Path(__file__).parent / "templates"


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
