"""Refereeing one hand-in's matches and reviewing a few, and keeping the result for a later run."""

import contextlib
import functools
import math
import struct
import time
from collections.abc import Generator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import gymnasium

from dominoes_rl import __version__, upgrades
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.workers import SHARED_SIZE
from dominoes_rl.agents.errors import AgentError
from dominoes_rl.engine import Rules
from dominoes_rl.envs import BatchEnv, SelfPlay
from dominoes_rl.evaluate.coach import Verdict, load_coach, move_in_words, review_record, severity
from dominoes_rl.evaluate.matches import evaluate
from dominoes_rl.evaluate.provenance import fingerprint
from dominoes_rl.evaluate.running.job import Entrant, Job, Played
from dominoes_rl.evaluate.running.pool import WorkerPool, unpack
from dominoes_rl.evaluate.running.referee import Referee
from dominoes_rl.evaluate.running.watching import PendingDecision
from dominoes_rl.evaluate.tournaments.pairings import Pairing, digest, load_checked, save_checked
from dominoes_rl.grading.hand_ins import Fault, HandIn, HandInError
from dominoes_rl.grading.notebooks import is_notebook
from dominoes_rl.grading.remote import GARBLED, HandInProcess, Limits, agent_for
from dominoes_rl.grading.student_process import AGENT, load_kernels
from dominoes_rl.records.file import parse_records
from dominoes_rl.render import text
from dominoes_rl.render.pictures import svg_of_mistake

FORMAT_VERSION = 2
REVIEWED_MATCHES = 3  # the coach is far slower than most agents
SHOWN_MOVES = 4
SHOWN_CELLS = 20
PLAYED = struct.Struct("q")  # how many matches a worker has played, at the end of the memory that it shares
PLAYED_AT = SHARED_SIZE - PLAYED.size


@dataclass(frozen=True)
class Assignment:
    """All that is the same for every hand-in."""

    opponents: tuple[Entrant, ...]
    rules: Rules
    matches: int  # against each opponent
    seed: int
    limits: Limits
    reviewed: int = REVIEWED_MATCHES

    @property
    def all_matches(self) -> int:
        return self.matches * len(self.opponents)


@dataclass(frozen=True)
class CostlyMove:
    """A `Verdict` as a student's page shows it."""

    played: str
    best: str
    cost: float  # in net points of the hand
    picture: str  # the position as SVG
    words: str  # and as text
    points: list[float] = field(default_factory=list)  # after the move that was played, and after the best
    chances: list[float] = field(default_factory=list)  # of the match, likewise
    exact: bool = False

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        view = verdict.view
        actions = verdict.played, verdict.best
        names = ["You" if seat == view.seat else f"Seat {seat}" for seat in range(view.rules.players)]
        return cls(
            played=move_in_words(verdict.played, view),
            best=move_in_words(verdict.best, view),
            cost=verdict.points_lost,
            picture=svg_of_mistake(view, names, *actions),
            words=text(view, names),
            points=[verdict.points[action] for action in actions],
            chances=[verdict.chances[action] for action in actions] if verdict.chances else [],
            exact=bool(verdict.exact),
        )


@dataclass(frozen=True)
class HandInResult:
    """What came of a hand-in. With a fault, it has no pairings and no review."""

    fault: Fault | None = None
    pairings: list[Pairing] = field(default_factory=list)  # one for each opponent
    decisions: int = 0  # how many were reviewed
    moves: list[CostlyMove] = field(default_factory=list)  # the costliest of them
    agent: str = ""  # the file, and the class or the variable
    in_batches: bool = False
    failed_cells: list[Fault] = field(default_factory=list)  # the first of them
    failed_cell_count: int = 0
    warnings: list[str] = field(default_factory=list)
    loads: list[str] = field(default_factory=list)  # the strong built-in agents

    @property
    def may_change(self) -> bool:
        """Whether the same files may do better next time."""
        return any(fault and fault.may_pass for fault in (self.fault, *self.failed_cells))

    def save(self, path: Path) -> None:
        save_checked(path, "result", FORMAT_VERSION, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        saved = load_checked(path, "result", FORMAT_VERSION)
        if not saved:
            return None
        saved = upgrades.grading_result(saved)
        saved["fault"] = saved["fault"] and Fault(**saved["fault"])
        for key, kind in (("pairings", Pairing), ("moves", CostlyMove), ("failed_cells", Fault)):
            saved[key] = [kind(**each) for each in saved[key]]
        return cls(**saved)


def file_name(hand_in: HandIn, assignment: Assignment) -> str | None:
    """Named after all that decides the result. None if an opponent has no hash."""
    hashes = [fingerprint(each) for each in assignment.opponents]
    names = [each.name for each in assignment.opponents]  # which pick their deals
    settings = vars(assignment) | {
        "opponents": [hashes, names],
        "rules": asdict(assignment.rules),
        "limits": asdict(assignment.limits),
    }
    code = [hand_in.name, hand_in.sha256, hand_in.file, hand_in.named]
    return digest([__version__, code, settings])[:32] + ".json" if all(hashes) else None


class Marker(WorkerPool):
    """What a worker runs, to mark one hand-in after another. It plays all their games itself."""

    def __init__(self, memory: Any) -> None:
        super().__init__(workers=1)
        self._memory = memory

    def __call__(self, packed: bytes, hand_in: HandIn) -> HandInResult:
        assignment: Assignment = unpack(packed)
        # What a hand-in compiles is thrown away with its folder, and counts against its time.
        load_kernels(assignment.rules)
        if is_notebook(hand_in.file):
            _load_training_kernels()
        process = HandInProcess(hand_in, assignment.rules, assignment.limits)
        try:
            result = self._marked(process, assignment)
        except HandInError as error:
            result = _failed(hand_in, error.fault)
        except AgentError as error:
            if error.agent != 0:
                raise InputError(f"an opponent failed against {hand_in.name}: {error}") from error
            result = _failed(hand_in, _fault_behind(error))
        finally:
            process.stop()
        return replace(
            result,
            agent=process.report.agent,
            in_batches=process.report.in_batches,
            failed_cells=process.failed_cells[:SHOWN_CELLS],
            failed_cell_count=len(process.failed_cells),
            warnings=process.report.warnings,
            loads=process.report.loads,
        )

    def play(self, job: Job, games: int, first: int = 0) -> Generator[Played, None, None]:
        yield from self.play_here(
            Referee(job, PendingDecision(self._memory), owns_process=True), games, first
        )

    def _marked(self, process: HandInProcess, assignment: Assignment) -> HandInResult:
        process.load()
        agent = Entrant(AGENT, agent_for(process, process.report.in_batches))
        limits = assignment.limits
        began = time.monotonic()
        process.too_slow_at = began + 60 * limits.minutes
        pairings: list[Pairing] = []

        def advance(done: int, _: int) -> None:
            done += len(pairings) * assignment.matches
            PLAYED.pack_into(self._memory, PLAYED_AT, done)
            # An agent that is far too slow needn't use up all its time to show that.
            if time.monotonic() - began > 60 * limits.minutes * max(done / assignment.all_matches, 0.2):
                pace = f"{assignment.all_matches:,} matches would take over {limits.minutes:g} minutes"
                raise HandInError(Fault("too slow", f"At its pace, {pace}."))

        for opponent in assignment.opponents:
            series = "grade", opponent.name
            job = Job(
                (agent, opponent), assignment.rules, assignment.seed, False, limits.action, series=series
            )
            pairings.append(Pairing.play(job, assignment.matches, self, advance))
        process.too_slow_at = math.inf
        verdicts = self._review(job, min(assignment.reviewed, assignment.matches))
        mistakes = sorted((each for each in verdicts if each.is_mistake), key=severity, reverse=True)
        return HandInResult(None, pairings, len(verdicts), list(map(CostlyMove.of, mistakes[:SHOWN_MOVES])))

    def _review(self, job: Job, matches: int) -> list[Verdict]:
        """The coach's verdicts on the agent's decisions in a few further matches."""
        if not matches:
            return []
        with contextlib.closing(self.play(replace(job, record=True, series=("review",)), matches)) as chunks:
            lines = [line for played in chunks for line in played.records]
        coach = load_coach(job.rules, "search")  # `master` would take longer than the games
        verdicts = []
        for record in parse_records("\n".join(lines)).records:
            seats = [seat for seat, name in enumerate(record.agents) if name == AGENT]
            verdicts += review_record(record, coach, seats=seats)
        return verdicts


def _fault_behind(error: AgentError) -> Fault:
    """The referee's own message isn't used, since it would tell students the seed."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, HandInError):
            return cause.fault
        cause = cause.__cause__
    return GARBLED  # an illegal answer that got past the checks in its own process


def _failed(hand_in: HandIn, fault: Fault) -> HandInResult:
    """Without a better line, point to the agent."""
    return HandInResult(replace(fault, line=fault.line or hand_in.line))


@functools.cache
def _load_training_kernels() -> None:
    """Those that notebooks commonly call."""
    evaluate(["greedy", "random"], hands=2, workers=1)
    batch = BatchEnv(2)
    batch.reset(seed=0)
    batch.step(batch.positions().moves[:, 0])
    self_play = SelfPlay(2, seed=0)
    self_play.step(self_play.turn().positions.moves[:, 0])
    vector = gymnasium.make_vec("dominoes/Draw-v0", 2)
    _, info = vector.reset(seed=0)
    vector.step(info["action_mask"].argmax(axis=1))
