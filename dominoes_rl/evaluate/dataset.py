"""Prompts whose moves have been valued, for training a language model, and the reward that goes with them."""

import contextlib
import functools
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.files import line_writer
from dominoes_rl.agents import load_agent
from dominoes_rl.engine import Rules, View
from dominoes_rl.evaluate.coach import default_coach
from dominoes_rl.evaluate.matches import MAX_GAMES, Progress
from dominoes_rl.evaluate.quizzes import FOLDER, STANDARD, read_questions
from dominoes_rl.evaluate.running.job import Entrant, Job, Played
from dominoes_rl.evaluate.running.pool import WorkerPool, pack
from dominoes_rl.evaluate.running.referee import Referee
from dominoes_rl.notation.moves import WrittenTile, read_tile
from dominoes_rl.notation.prose import answer_in
from dominoes_rl.records.file import parse_records
from dominoes_rl.render import prompt
from dominoes_rl.render.words import counted

FORMAT_VERSION = 1
PLAYERS = {"master": ("expert@3", "expert@20"), "search": ("heuristic", "greedy@3")}  # by the judge
SHARE_KEPT = 0.2  # of the decisions, so that few come from the same hand
MARKS = 2**27  # bits that mark the positions so far. Two may share one, which only costs the later its row.
PATIENCE = 2000  # hands in a row with no new position
PENALTY = 5.0  # points below the worst move, for a completion with no legal answer
_EVERY_TILE = Rules(max_pip=9)


@dataclass(frozen=True)
class _Valuing(Job):
    judge: str = ""


class _Valuer(Referee):
    """It plays hands, and hands back a row for some of their decisions in `records`, marked in `actions`."""

    job: _Valuing

    @functools.cached_property
    def _judge(self) -> Any:
        return load_agent(self.job.judge)

    def play(self, start: int, stop: int) -> Played:
        played, rows, marks = super().play(start, stop), [], []
        for number, line in enumerate(played.records, start):
            rng = np.random.default_rng([self.job.seed, number])
            for view in (each.view for each in parse_records(line).records[0].positions()):
                if len(view.legal_actions) > 1 and rng.random() < SHARE_KEPT:
                    rows.append(_row(view, self._judge.decide(view, rng).values))
                    marks.append(_mark(view))
        return replace(played, records=rows, actions=marks)


def _row(view: View, values: dict[int, float]) -> str:
    row = {
        "prompt": prompt(view),
        "moves": list(map(view.rules.describe, view.legal_actions)),
        "values": [round(values[action], 2) for action in view.legal_actions],
        "ends": view.ends,
        "format_version": FORMAT_VERSION,
    }
    return json.dumps(row)


def _mark(view: View) -> int:
    """The same number for the same position, whichever seat has it and in whatever order it drew."""
    moves = [((seat - view.seat) % view.rules.players, action) for seat, action in view.history]
    return zlib.crc32(repr((view.hand, moves)).encode()) % MARKS


def write_dataset(
    path: Path,
    positions: int,
    rules: Rules,
    *,
    seed: int,
    samples: int,
    workers: int | None = None,
    progress: Progress | None = None,
) -> None:
    search = default_coach(rules)
    players, judge = tuple(map(Entrant.of, PLAYERS[search])), f"{search}(samples={samples})"
    job, written = _Valuing(players, rules, seed, single_hand=True, record=True, judge=judge), 0
    with (
        line_writer(path, lambda lines: counted(lines, "position")) as write,
        contextlib.closing(_new_rows(job, workers)) as rows,
    ):
        for written, row in zip(range(1, positions + 1), rows, strict=False):
            write([row])
            if progress:
                progress(written, positions)
        if written < positions:
            raise InputError("these rules have few more positions; ask for fewer, or play a larger game")


def _new_rows(job: _Valuing, workers: int | None) -> Any:
    """Yield rows for positions that are neither in the quiz nor repeats, until no more turn up."""
    marked = bytearray(MARKS // 8)  # of a fixed size, so that memory doesn't grow with the file

    def is_new(mark: int) -> bool:
        before = marked[mark // 8]
        marked[mark // 8] |= 1 << mark % 8
        return marked[mark // 8] != before

    for question in read_questions(FOLDER / f"{STANDARD}.jsonl"):
        is_new(_mark(question.view))
    Entrant.of(job.judge).check(job.rules)
    with WorkerPool(workers) as pool:
        pool.new_referee, last_new = _Valuer, 0
        play = _Valuer(job).play if pool.workers == 1 else functools.partial(pool.in_worker, job, pack(job))
        for played in pool.spread(job, MAX_GAMES, play):
            for row, mark in zip(played.records, played.actions, strict=True):
                if is_new(mark):
                    last_new = played.start
                    yield row
            if played.start > last_new + PATIENCE:
                return


def move_reward(
    prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
) -> list[float]:
    """Score a language model's completions for rows of `dominoes-rl dataset`, as TRL's `GRPOTrainer` asks.

    The best move scores 0, and any other the negative of the points that it loses. A completion with no
    answer, or an illegal one, scores 5 less than the worst move. They are read as by `parse_reply`.

    Args:
        prompts: They aren't read, so you may reword them.
        completions: Each is text, or a list of chat messages of which the assistant's last is the reply.
        columns: The data set's `moves`, `values` and `ends`, each with an entry for every completion. Without
            `ends`, an end that a reply names is ignored. So are other keywords.

    >>> move_reward(completions=["Move: 6-3", "4-2", "5-5"], moves=[["4-2", "6-3"]] * 3, values=[[1, 3]] * 3)
    [0.0, -2.0, -7.0]
    """
    rows = [columns.get("moves", ()), columns.get("values", ()), columns.get("ends", [()] * len(completions))]
    if any(len(column) != len(completions) for column in rows):
        raise InputError("give the data set's columns moves and values, with an entry for each completion")
    rewards = []
    for completion, moves, values, ends in zip(completions, *rows, strict=True):
        worth, meant = dict(zip(moves, values, strict=True)), _moves_meant(_reply_in(completion), ends)
        value = next((worth[move] for move in meant if move in worth), min(values) - PENALTY)
        rewards.append(float(value - max(values)))
    return rewards


def _reply_in(completion: Any) -> Any:
    if isinstance(completion, str | None):
        return completion
    if not (isinstance(completion, list) and all(isinstance(message, dict) for message in completion)):
        raise InputError(f"a completion must be text or a list of chat messages, not {brief(completion)}")
    said = [each.get("content") for each in completion if each.get("role", "assistant") == "assistant"]
    reply = said[-1] if said else None
    return "".join(part.get("text") or "" for part in reply) if isinstance(reply, list) else reply


def _moves_meant(reply: Any, ends: Sequence[int]) -> Iterator[str]:
    """Each way to lay the tile that a reply answers with, starting with the one that `parse_move` picks."""
    answer = answer_in(reply)
    with contextlib.suppress(InputError):
        tile: WrittenTile = read_tile(answer, _EVERY_TILE)
        for matched in [ends[side] for side in tile.sides(ends)] if len(ends) else (tile.first, tile.second):
            yield _EVERY_TILE.describe(tile.action(matched, _EVERY_TILE))
