"""Prompts whose moves have been valued, for training a language model."""

import contextlib
import functools
import json
import zlib
from collections.abc import Generator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_rl import __version__, upgrades
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.output import claim_lines
from dominoes_rl.agents import load_agent
from dominoes_rl.engine import Rules, View
from dominoes_rl.evaluate.coach import default_coach
from dominoes_rl.evaluate.matches import MAX_GAMES, Progress
from dominoes_rl.evaluate.quizzes import FOLDER, STANDARD, read_questions
from dominoes_rl.evaluate.running.job import Entrant, Job, Played
from dominoes_rl.evaluate.running.pool import WorkerPool, pack
from dominoes_rl.evaluate.running.referee import Referee
from dominoes_rl.llm.prompts import prompt
from dominoes_rl.records.file import parse_records

FORMAT_VERSION = 1
PLAYERS = {"master": ("expert@3", "expert@20"), "search": ("heuristic", "greedy@3")}  # by the judge
SHARE_KEPT = 0.2  # of the decisions, so that few come from the same hand
MARKS = 2**27  # bits that mark the positions so far. Two may share one, which only costs the later its row.
PATIENCE = 2000  # hands in a row with no new position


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
        played = super().play(start, stop)
        rows = []
        marks = []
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
    resume: bool = False,
    workers: int | None = None,
    progress: Progress | None = None,
) -> None:
    search = default_coach(rules)
    players = tuple(map(Entrant.of, PLAYERS[search]))
    judge = f"{search}(samples={samples})"
    job = _Valuing(players, rules, seed, single_hand=True, record=True, judge=judge)
    settings = {"versions of dominoes-rl": __version__, "rules": asdict(rules), "options": [seed, samples]}
    with claim_lines(path, settings, resume, "position", upgrades.journal_settings) as output:
        if output.lines > positions:
            raise InputError(f"more than {positions:,} positions have been written; ask for at least as many")
        seen = _Seen()
        for question in read_questions(FOLDER / f"{STANDARD}.jsonl"):
            seen.add(_mark(question.view))
        next_hand = 0
        for note in output.notes():
            next_hand = note["next_hand"]
            for mark in note["marks"]:
                seen.add(mark)
        with contextlib.closing(_new_rows(job, workers, seen, next_hand)) as chunks:
            while output.lines < positions:
                if not (chunk := next(chunks, None)):
                    raise InputError(
                        f"these rules have only about {output.lines:,} positions; ask for that many, or "
                        "play a larger game"
                    )
                rows, note = chunk
                output.write(rows[: positions - output.lines], note)
                if progress:
                    progress(output.lines, positions)


class _Seen:
    """The marks of the positions so far. Its size is fixed, so that memory doesn't grow with the file."""

    def __init__(self) -> None:
        self._bits = bytearray(MARKS // 8)

    def add(self, mark: int) -> bool:
        """Returns whether it is new."""
        before = self._bits[mark // 8]
        self._bits[mark // 8] |= 1 << mark % 8
        return self._bits[mark // 8] != before


def _new_rows(
    job: _Valuing, workers: int | None, seen: _Seen, first_hand: int
) -> Generator[tuple[list[str], dict[str, Any]], None, None]:
    """Each chunk's rows for new positions, with a note of how to go on after it, until no more turn up."""
    Entrant.of(job.judge).check(job.rules)
    last_new = first_hand
    with WorkerPool(workers) as pool:
        pool.new_referee = _Valuer
        play = _Valuer(job).play if pool.workers == 1 else functools.partial(pool.in_worker, job, pack(job))
        for played in pool.spread(job, MAX_GAMES, play, first_hand):
            marked = zip(played.actions, played.records, strict=True)
            if new := {mark: row for mark, row in marked if seen.add(mark)}:
                last_new = played.start
                yield list(new.values()), {"next_hand": played.start + len(played.outcomes), "marks": [*new]}
            if played.start > last_new + PATIENCE:
                return
