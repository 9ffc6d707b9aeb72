"""`grade`: every hand-in of a class against the same opponents, on the same deals."""

import contextlib
import json
import math
import queue
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, brief, flag, readable_version, whole_number
from dominoes_rl._support.output import OutputFolder, claim_folder, folder_for, say_reused
from dominoes_rl._support.shell import notice
from dominoes_rl._support.workers import Worker, WorkerEndedError
from dominoes_rl.engine import Rules
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.evaluate.matches import DEFAULT_MATCHES, Progress, checked_time_limit
from dominoes_rl.evaluate.provenance import weights_files
from dominoes_rl.evaluate.running.job import LOADING_LIMIT, Agents, entrants_of
from dominoes_rl.evaluate.running.pool import WorkerPool, pack
from dominoes_rl.evaluate.running.watching import PendingDecision
from dominoes_rl.evaluate.tournaments.pairings import digest
from dominoes_rl.evaluate.tournaments.round_robin import MAX_MATCHES
from dominoes_rl.grading import confinement
from dominoes_rl.grading.downloads import hand_ins_of
from dominoes_rl.grading.gradebook import REPORTS, Gradebook, grades_of, page_of, write_reports
from dominoes_rl.grading.hand_ins import HandIn
from dominoes_rl.grading.levels import checked_levels
from dominoes_rl.grading.marking import PLAYED, PLAYED_AT, Assignment, HandInResult, Marker, file_name
from dominoes_rl.grading.remote import GRACE, KILLED, Limits, killed
from dominoes_rl.grading.untrusted import was_killed

MAX_OPPONENTS = 10
MINUTES = 10.0
MEMORY = 4096  # megabytes
MIN_MEMORY = 500  # Python and the package need nearly half of that
TRIES = 3  # for a hand-in whose process is killed from outside
RESULTS = "results"  # the folder that keeps them
SCRATCH = ".unpacked-hand-ins"  # beside the reports, so that the next run clears what a killed one left
SEED_FILE = "seed.json"
SEED_VERSION = 1


def grade(
    folder: str | Path,
    opponents: Agents = ("greedy", "heuristic"),
    rules: Rules | None = None,
    *,
    matches: int = DEFAULT_MATCHES,
    seed: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    workers: int | None = None,
    time_limit: float = 10.0,
    minutes: float = MINUTES,
    progress: Progress | None = None,
    agent: str | Sequence[str] = (),
    single: bool = False,
    dry_run: bool = False,
    levels: Iterable[Sequence[Any]] = (),
    load_limit: float = LOADING_LIMIT,
    memory: int = MEMORY,
    unconfined: bool = False,
) -> Gradebook:
    """Play every hand-in of a class against the same opponents, on the same deals.

    Each runs as its student ran it, in a confined process of its own. One that misbehaves gets a row with the
    reason and the line, and the others go on.

    Args:
        folder: A folder or zip file, from Moodle, Canvas or Gradescope, or with a file or folder for each
            student. A `.py` file, a notebook or a Stable-Baselines3 zip is one hand-in.
        opponents: A list of up to 10 agents, or a dict that names them, as `evaluate` takes.
        rules: Which game is played. The default is `Rules()`, the standard two-player Draw game.
        matches: How many matches each hand-in plays. They are shared evenly among the opponents, rounding up.
        seed: Fixes the deals and the agents' random numbers. None draws one that no student can know, or with
            `resume` takes the one that is stored.
        out: A folder for the reports and for each result as it ends. None writes nothing.
        resume: Whether to go on with the grading in that folder, and reuse the results that still hold.
        workers: How many hand-ins play at once. None is one for each core.
        time_limit: The seconds that an agent may take over one action.
        minutes: How long a hand-in may take over all its matches, and a notebook over all its cells.
        progress: Called now and then with the number of games played and the number in all.
        agent: Which agent counts where a hand-in has several: the name of a file, a class or a variable, or
            "bot.py:Bot". A list of those is tried in order.
        single: Whether all of `folder` is one student's hand-in.
        dry_run: Whether only to find the hand-ins. Those that would run get the status "ready".
        levels: What earns each mark, from the lowest up, such as [("B", "greedy", 0.7)].
        load_limit: The seconds that a script, a model or one cell of a notebook may take to load.
        memory: How many megabytes a hand-in may use.
        unconfined: Whether to let hand-ins do whatever you can. Without Linux's Landlock, a class is graded
            only with this.

    Returns:
        A `Gradebook`, with a `Grade` for each hand-in.
    """
    rules = checked_rules(rules)
    entrants = entrants_of(opponents, MAX_OPPONENTS)
    names = tuple(each.name for each in entrants)
    if not names or len(set(names)) < len(names):
        raise InputError(f"name one opponent or more, and each of them once, not {brief(names)}")
    for entrant in entrants:
        entrant.check(rules)
    each = math.ceil(whole_number("matches", matches, 1, MAX_MATCHES) / len(entrants))
    stated = checked_levels(levels, names)
    limits = Limits(
        action=checked_time_limit(time_limit),
        loading=checked_time_limit(load_limit),
        minutes=checked_time_limit(minutes, "minutes"),
        memory=whole_number("memory, in megabytes,", memory, MIN_MEMORY, 10**7),
        confined=not flag("unconfined", unconfined),
    )
    named = [agent] if isinstance(agent, str) else list(agent)
    download = Path(folder).expanduser()
    reports = folder_for(out, resume, "grades") if resume or out is not None else None
    home = None if dry_run else reports

    with contextlib.ExitStack() as stack:
        output = stack.enter_context(claim_folder(home)) if home else None
        if output:
            output.admit(resume, [RESULTS], [*REPORTS, SEED_FILE])
        scratch = stack.enter_context(scratch_folder(home))
        hand_ins, skipped = hand_ins_of(download, scratch, named, single, reports)
        if not dry_run:
            limits = as_far_as_possible(limits, hand_ins, download, scratch)
        assignment = Assignment(entrants, rules, each, 0, limits)
        if output:
            for row in grades_of(hand_ins, {}, assignment):
                output.check(page_of(row))
        assignment = replace(assignment, seed=kept_seed(seed, output, resume))
        marking = Marking(assignment, home, scratch, progress)
        results = {} if dry_run else marking.mark_all(hand_ins, workers)
        book = Gradebook(
            grades=grades_of(hand_ins, results, assignment, stated),
            opponents=names,
            rules=rules,
            seed=assignment.seed,
            matches=assignment.all_matches,
            skipped=tuple(skipped),
            weights_files=_weights_of(hand_ins) | weights_files(entrants, rules),
            levels=stated,
            confined=limits.confined,
        )
        if output:
            write_reports(book, marking.whole_result, output)
    return book


@contextlib.contextmanager
def scratch_folder(out: Path | None) -> Iterator[Path]:
    folder = out / SCRATCH if out else Path(tempfile.mkdtemp(prefix="dominoes-rl-"))
    if out:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
    try:  # a new name, in case something of an earlier run couldn't be removed
        yield Path(tempfile.mkdtemp(dir=folder)).resolve()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def as_far_as_possible(limits: Limits, hand_ins: Sequence[HandIn], *private: Path) -> Limits:
    """Where nothing can be confined, a student's check of their own hand-in runs, and a class is refused."""
    if not (limits.confined and any(each.file for each in hand_ins)):
        return limits
    if confinement.can_confine():
        confinement.check_out_of_reach(*private)
        return limits
    if len(hand_ins) > 1 or hand_ins[0].student.id:
        raise InputError(confinement.REFUSAL)
    notice("This system can't confine a hand-in, so this one runs with your own rights.")
    return replace(limits, confined=False)


def kept_seed(seed: int | None, output: OutputFolder | None, resume: bool) -> int:
    """The seed that was given, or else the stored one, or else a new one. It is stored before any game."""
    if seed is None and output and resume and output.owns(SEED_FILE):
        stored = json.loads((output.path / SEED_FILE).read_bytes())
        readable_version(output.path / SEED_FILE, stored["format_version"], SEED_VERSION)
        seed = stored["seed"]
    seed = checked_seed(seed)
    if output:
        output.write(SEED_FILE, json.dumps({"format_version": SEED_VERSION, "seed": seed}) + "\n")
    return seed


def _weights_of(hand_ins: Sequence[HandIn]) -> dict[str, str]:
    return {
        each.name if file == each.name else f"{each.name}/{file}": sha256
        for each in hand_ins
        for file, sha256 in each.weights_files.items()
    }


class Marking:
    """Marks several hand-ins at once, with a thread and a worker for each."""

    def __init__(
        self, assignment: Assignment, out: Path | None, scratch: Path, progress: Progress | None
    ) -> None:
        self._assignment = assignment
        self._out = out
        self._scratch = scratch
        self._progress = progress
        self._played: dict[str, int] = {}
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._stopping = threading.Event()

    def mark_all(self, hand_ins: Sequence[HandIn], workers: int | None) -> dict[str, HandInResult]:
        self._played = {each.name: 0 for each in hand_ins}
        if self._out and (self._out / RESULTS).exists():
            reused = sum(1 for each in hand_ins if self._saved(each))
            say_reused(f"the results of {reused:,} of {len(hand_ins):,} hand-ins", self._out)
        threads = ThreadPoolExecutor(WorkerPool(workers).workers)
        try:
            return dict(zip(self._played, threads.map(self._saved_or_marked, hand_ins), strict=True))
        finally:  # after Ctrl-C or an error, some are still playing
            self._stopping.set()
            threads.shutdown(cancel_futures=True)
            while not self._idle.empty():
                self._idle.get().stop()

    def whole_result(self, name: str) -> HandInResult | None:
        return HandInResult.load(self._scratch / f"{digest(name)}.json")

    def _path_of(self, hand_in: HandIn) -> Path | None:
        name = file_name(hand_in, self._assignment) if self._out and not hand_in.fault else None
        return self._out / RESULTS / name if self._out and name else None

    def _saved(self, hand_in: HandIn) -> HandInResult | None:
        path = self._path_of(hand_in)
        return HandInResult.load(path) if path else None

    def _saved_or_marked(self, hand_in: HandIn) -> HandInResult:
        result = HandInResult(hand_in.fault) if hand_in.fault else self._saved(hand_in)
        if not result:
            path = self._path_of(hand_in)
            for _ in range(TRIES):
                result = self._marked(hand_in)
                if not (result.fault and result.fault.status == KILLED):
                    break
            assert result
            # An opponent's file may have been edited meanwhile.
            if path and path == self._path_of(hand_in) and not result.may_change:
                result.save(path)
        self._advance(hand_in, self._assignment.all_matches)
        result.save(self._scratch / f"{digest(hand_in.name)}.json")
        return replace(result, moves=[])  # a large class's pictures would fill the memory

    def _marked(self, hand_in: HandIn) -> HandInResult:
        packed = pack(self._assignment)
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = Worker(Marker)
        PLAYED.pack_into(worker.memory, PLAYED_AT, 0)
        try:
            result = worker.ask((packed, hand_in), lambda: self._overdue(worker, hand_in))
        except BaseException as error:
            worker.stop()
            if isinstance(error, WorkerEndedError) and was_killed(str(error)):
                return HandInResult(killed(error))
            raise
        if any(each.can_remember for each in self._assignment.opponents):
            worker.stop()  # the next hand-in gets the same deals
        else:
            self._idle.put(worker)
        return result

    def _overdue(self, worker: Worker, hand_in: HandIn) -> BaseException | None:
        """The worker holds the hand-in to its limits, and can stop most opponents that hang."""
        if self._stopping.is_set():
            return InterruptedError()
        self._advance(hand_in, *PLAYED.unpack_from(worker.memory, PLAYED_AT))
        seconds, entrant, _ = PendingDecision(bytearray(worker.memory)).question() or (0, 0, 0)
        if entrant and seconds > max(self._assignment.limits.action, LOADING_LIMIT) + GRACE:
            return InputError(f"an opponent failed against {hand_in.name}: it passed the time limit")
        return None

    def _advance(self, hand_in: HandIn, played: int) -> None:
        self._played[hand_in.name] = played
        if self._progress:
            self._progress(sum(self._played.values()), self._assignment.all_matches * len(self._played))
