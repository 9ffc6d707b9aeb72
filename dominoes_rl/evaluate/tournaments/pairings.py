"""One pairing of a tournament: playing it, and keeping it so that it is played only once."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from dominoes_rl import __version__
from dominoes_rl._support.checks import readable_version
from dominoes_rl._support.files import MEGABYTE, read_bytes, write_atomically
from dominoes_rl.engine.rules import Rules
from dominoes_rl.evaluate.matches import Progress, play_job
from dominoes_rl.evaluate.running.job import Job, Played, seated, seatings
from dominoes_rl.evaluate.running.pool import WorkerPool
from dominoes_rl.evaluate.scores import Score

FORMAT_VERSION = 1
# One round of the seats goes in each block in turn, so a pairing takes the same room however long it is.
BLOCKS = 500


@dataclass(frozen=True)
class Pairing:
    scores: list[dict[str, Any]]  # of the first agent and the second, without their names
    wins: list[int]  # the first agent's, in each block of deals
    clock: list[list[float]]  # each agent's seconds and real decisions

    @classmethod
    def play(
        cls, job: Job, matches: int, pool: WorkerPool, progress: Progress | None, timing: bool = True
    ) -> Self:
        wins = np.zeros_like(games_by_block(job.rules, matches))

        def count_wins(played: Played) -> None:
            games = np.arange(played.start, played.start + len(played.outcomes))
            seat = seated(job.seating, games[0], games[-1] + 1).argmin(1)
            won = played.outcomes["matches_won"][games - played.start, seat]
            np.add.at(wins, games // job.seating.shape[1] % BLOCKS, won)

        tally = play_job(job, matches, pool, timing=timing, progress=progress, watch=count_wins)
        scores = [asdict(score) for score in tally.evaluation().agents]
        for score in scores:
            del score["name"], score["seconds_per_decision"]
        return cls(**json.loads(json.dumps(asdict(cls(scores, wins.tolist(), tally.clock.tolist())))))

    def score(self, agent: int, name: str) -> Score:
        figures = {key: tuple(v) if isinstance(v, list) else v for key, v in self.scores[agent].items()}
        return Score(name=name, **figures)  # type: ignore[arg-type]

    def save(self, path: Path) -> None:
        save_checked(path, "pairing", FORMAT_VERSION, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if it is missing or damaged: either way, the pairing is played again."""
        saved = load_checked(path, "pairing", FORMAT_VERSION)
        return cls(**saved) if saved else None


def games_by_block(rules: Rules, matches: int) -> np.ndarray:
    rotations = seatings(2, rules).shape[1]
    return np.bincount(np.arange(matches) // rotations % BLOCKS)


def file_name(job: Job, matches: int, hashes: list[str | None]) -> str:
    """Named after all that decides the games, so a changed agent or rule can't meet an old result."""
    return digest([__version__, asdict(job.rules), job.series_seed, matches, hashes])[:32] + ".json"


# Finished work in a JSON file with a checksum, so that a damaged file is noticed and its work done again.


def save_checked(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    document = {"format_version": version, "checksum": digest(content), kind: content}
    write_atomically(path, json.dumps(document) + "\n")


def load_checked(path: Path, kind: str, newest: int) -> dict[str, Any] | None:
    """None if the file is missing or damaged."""
    try:
        document = json.loads(read_bytes(path, MEGABYTE))
        version = int(document["format_version"])
        content = document.get(kind)
        is_whole = document.get("checksum") == digest(content)
    except (KeyError, OverflowError, TypeError, ValueError, RecursionError):
        return None
    readable_version(path, version, newest)
    return content if is_whole else None


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
