"""A quiz's file of positions. scripts/make_quiz.py writes one, and docs/quiz.md has the format."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.tiles import mask_of
from dominoes_rl.engine.view import view_of
from dominoes_rl.notation.messages import position_of
from dominoes_rl.notation.watching import Watched

FORMAT, VERSION = "dominoes-rl quiz", 1
FOLDER = Path(__file__).parent  # a released quiz never changes; a new one gets a new file
STANDARD = "draw-v1"
RULES = Rules()
_ACTIONS = {RULES.describe(action): action for action in range(RULES.num_actions)}


class Question(NamedTuple):
    view: View
    values: dict[int, float]  # what each legal action is worth, in net points
    error: float  # the largest standard error among the gaps to the best move; 0 if the values are exact
    weight: float  # how many decisions of real play it stands for, on average 1


def read_questions(path: Path, fraction: float = 1.0) -> list[Question]:
    """The first questions of a file. They are in random order, so any start of it is a fair sample."""
    _, *lines = path.read_text(encoding="utf-8").splitlines()
    return list(map(_question, lines[: math.ceil(round(len(lines) * fraction, 6)) or 1]))


def _question(line: str) -> Question:
    """The file is ours, so it is spared the checks of `View.from_moves`, which take longer than a quiz."""
    entry = json.loads(line)
    watched = Watched(RULES, opening_forced=True, leader=0)
    for seat, move in entry["moves"]:
        watched.note(seat, _ACTIONS[move])
    watched.table["hands"][entry["seat"]] = mask_of(
        divmod(_ACTIONS[tile], RULES.max_pip + 1) for tile in entry["hand"]
    )
    view = view_of(RULES, watched.tables, 0, entry["seat"], watched.history)
    values = {_ACTIONS[move]: value for move, value in entry["values"].items()}
    return Question(view, values, entry["error"], entry["weight"])


def write_questions(path: Path, questions: Iterable[Question], notes: dict[str, object]) -> None:
    entries = [{"format": FORMAT, "version": VERSION, **notes}]
    for view, values, error, weight in questions:
        entry = {key: value for key, value in position_of(view).items() if key in ("seat", "hand", "moves")}
        entry["values"] = {view.rules.describe(action): round(value, 2) for action, value in values.items()}
        entries.append(entry | {"error": round(error, 2), "weight": round(weight, 4)})
    lines = (json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)
    path.write_text("".join(lines), encoding="utf-8", newline="\n")
