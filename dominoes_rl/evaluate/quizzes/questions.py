"""A quiz's file of positions. scripts/make_quiz.py writes one, and docs/quiz.md has the format."""

import functools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dominoes_rl.engine import Rules, View
from dominoes_rl.notation.messages import position_of

FORMAT, VERSION = "dominoes-rl quiz", 1
FOLDER = Path(__file__).parent  # a released quiz never changes; a new one gets a new file
STANDARD = "draw-v1"


class Question(NamedTuple):
    view: View
    values: dict[int, float]  # what each legal action is worth, in net points
    error: float  # the largest standard error among the gaps to the best move; 0 if the values are exact
    weight: float  # how many decisions of real play it stands for, on average 1


@functools.cache
def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()[1:]


def count_questions(path: Path) -> int:
    return len(_lines(path))


def read_questions(path: Path, how_many: int | None = None) -> list[Question]:
    """The first questions of a file. They are in random order, so any start of it is a fair sample."""
    return list(map(_question, _lines(path)[:how_many]))


@functools.cache
def _question(line: str) -> Question:
    entry = json.loads(line)
    view = View.from_moves(Rules(), entry["seat"], entry["hand"], entry["moves"])
    values = {action: entry["values"][view.rules.describe(action)] for action in view.legal_actions}
    return Question(view, values, entry["error"], entry["weight"])


def write_questions(path: Path, questions: Iterable[Question], notes: dict[str, object]) -> None:
    entries = [{"format": FORMAT, "version": VERSION, **notes}]
    for view, values, error, weight in questions:
        entry = {key: value for key, value in position_of(view).items() if key in ("seat", "hand", "moves")}
        entry["values"] = {view.rules.describe(action): round(value, 2) for action, value in values.items()}
        entries.append(entry | {"error": round(error, 2), "weight": round(weight, 4)})
    lines = (json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)
    path.write_text("".join(lines), encoding="utf-8", newline="\n")
