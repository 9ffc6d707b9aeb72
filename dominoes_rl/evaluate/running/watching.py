"""Holding an agent to the rules and the time limit, and blaming it when it misbehaves.

Every call of an agent's code is first noted as the pending decision. If the call raises, hangs or ends its
process, that note says whose fault it was, and in which position.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.shell import plural
from dominoes_rl._support.workers import SHARED_SIZE
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.errors import (
    AgentError,
    FaultKind,
    IllegalAnswerError,
    ProgramError,
    agent_error,
    position_in_words,
    what_it_raised,
)
from dominoes_rl.agents.protocol import check_rules
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.batch import GameBatch, most_turns
from dominoes_rl.engine.table import Table
from dominoes_rl.evaluate.running.job import LOADING_LIMIT, Job, Played

# In place of a game's number.
LOADING = -1
UNWATCHED: Final = None  # for the package's own code, which is timed, but never blamed


class PendingDecision:
    """The decision that an agent was asked for, in memory that the parent of a worker can read too."""

    _HEAD = 24  # bytes: since when (0 between questions), the entrant and the game's number

    def __init__(self, memory: Any = None) -> None:
        self._memory = bytearray(SHARED_SIZE) if memory is None else memory
        self._since: Any = memoryview(self._memory)[:8].cast("d")
        self._about = memoryview(self._memory)[8 : self._HEAD].cast("q")

    def game(self, rules: Rules) -> GameBatch:
        """The part of the memory that holds the game in question, as a batch of one."""
        tables = np.frombuffer(self._memory, Table.dtype, 1, self._HEAD)
        history = np.frombuffer(self._memory, np.int8, 2 * most_turns(rules), self._HEAD + tables.nbytes)
        return GameBatch(tables, history.reshape(1, -1, 2))

    def show(self, rules: Rules, batch: GameBatch, row: int) -> None:
        """Copy a game that is played elsewhere to that memory."""
        for shown, real in zip(self.game(rules), batch, strict=True):
            shown[0] = real[row]

    def note_question(self, entrant: int, number: int) -> float:
        """Note a question about game `number`, which stands as `game` has it. Returns the time."""
        now = time.perf_counter()  # which all processes share
        self._about[0] = entrant
        self._about[1] = number
        self._since[0] = now
        return now

    def answered(self) -> None:
        self._since[0] = 0.0

    def question(self) -> tuple[float, int, int] | None:
        """The seconds that it has been open, the entrant and the game's number."""
        since = self._since[0]
        entrant, number = self._about
        return (time.perf_counter() - since, entrant, number) if since else None

    def overdue(self, job: Job) -> AgentError | None:
        """The error for an entrant that has had a question open for too long, if one has."""
        question = self.question()
        if not question:
            return None
        seconds, entrant, number = question
        limit = max(job.time_limit, LOADING_LIMIT) if number == LOADING else job.time_limit
        if seconds <= limit or job.entrants[entrant].keeps_time_itself:
            return None
        return self.blame(
            job, "timeout", f"took longer than the time limit of {limit:g} {plural(limit, 'second')}"
        )

    def blame(self, job: Job, kind: FaultKind, fault: str) -> AgentError | None:
        """The error for the entrant that has a question open, if one has."""
        question = self.question()
        if not question:
            return None
        _, entrant, number = question
        reason = f"{job.entrants[entrant].name} {fault}"
        if number == LOADING:
            return agent_error(kind, f"{reason} while it loaded.", entrant)
        if job.questions:
            view = job.questions[number]
            seed = None
            place = f"position {number + 1} of the quiz, with seed {job.seed}"
        else:
            game = PendingDecision(bytearray(self._memory)).game(job.rules)  # a copy, which stands still
            view = game.view(job.rules, 0)
            seed = int(game.tables[0]["seed"])
            hand = game.tables[0]["hands_played"] + 1
            place = (
                f"game {number + 1} of seed {job.seed}, which is hand {hand} of "
                f"Game(rules, seed={seed}); the same call repeats it"
            )
        where = f"It happened in {place}.\n{position_in_words(view)}"
        return agent_error(kind, f"{reason}.", entrant, where, seed=seed, view=view)


class WatchedEntrant:
    """An entrant's `Seats`, whose calls are watched and timed. Making one loads the agent.

    Args:
        job: The job that it plays in.
        index: Its place among the job's entrants.
        pending: Where its calls are noted.
        reported: What agents have reported since the last call ended.
        owns_process: Whether this is a worker, where even a `KeyboardInterrupt` comes from the agent.
    """

    def __init__(
        self, job: Job, index: int, pending: PendingDecision, reported: Counter[str], owns_process: bool
    ) -> None:
        self.index = index
        self._job = job
        self._pending = pending
        self._reported = reported
        self._owns_process = owns_process
        self._counts: list[tuple[int, int, dict[str, int]]] = []  # as `Played` has them
        self._seconds = 0.0
        self._decisions = 0
        self._is_warm = False  # its first decision may include compiling, so that isn't timed
        self.seats: Seats = self._load("error", job.entrants[index].seats)

    def prepare(self, side_by_side: bool) -> None:
        """Check that it can play the rules. For one game at a time, build its instances now."""
        self._load("rules", check_rules, self.seats.agent, self._job.rules)
        if not side_by_side:
            self._load("error", self.seats.one_at_a_time, self._job.seats_held(self.index))

    def start(self, number: int, key: int, holders: Sequence[int]) -> None:
        """Seat it in game `number`, which `Seats` knows by the `key`. `holders` has each seat's entrant."""
        if self.seats.needs_starting:
            held = [seat for seat, holder in enumerate(holders) if holder == self.index]
            self.call(number, 0, self.seats.start, key, held)

    def end(self, number: int) -> None:
        """End all its games in play, so that the next ones find its instances free."""
        if self.seats.game_ids:
            self.call(number, 0, self.seats.end, *self.seats.game_ids)

    def prefetch(self, number: int, view: View) -> None:
        self.call(number, 0, self.seats.prefetch, view)

    def ask_batch(self, positions: Positions, rng: np.random.Generator, show: Callable[[int], int]) -> Any:
        """`show` makes a row's game the pending decision's, and returns that game's number."""

        def ask() -> np.ndarray:
            try:
                return self.seats.ask_batch(positions, rng)
            except IllegalAnswerError as error:
                self._pending.note_question(self.index, show(error.row))
                raise

        return self.call(show(0), len(positions), ask)

    def call(self, number: int | None, decisions: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run the agent's code for game `number`, in which it makes this many real `decisions`."""
        began = (
            time.perf_counter() if number is UNWATCHED else self._pending.note_question(self.index, number)
        )
        try:
            answer = function(*arguments)
        except BaseException as error:
            self._raise_if_to_blame(error)
            raise
        seconds = time.perf_counter() - began
        if seconds > self._job.time_limit and (late := self._pending.overdue(self._job)):
            raise late
        self._pending.answered()
        if decisions and self._is_warm:
            self._seconds += seconds
            self._decisions += decisions
        elif decisions:
            self._is_warm = True
        if self._reported and number is not UNWATCHED:
            self._counts.append((number, self.index, dict(self._reported)))
            self._reported.clear()
        return answer

    def finish(self, played: Played) -> None:
        """Add its time and its counts to a chunk that has ended, be that by an error."""
        self.seats.cancel_prefetches()
        self.seats.leave()
        played.clock[self.index] = self._seconds, self._decisions
        played.counts += self._counts
        self._counts = []
        self._seconds = 0.0
        self._decisions = 0

    def _load(self, kind: FaultKind, function: Callable[..., Any], *arguments: Any) -> Any:
        self._pending.note_question(self.index, LOADING)
        try:
            return function(*arguments)
        except InputError as error:
            raise agent_error(kind, str(error), self.index) from error
        finally:
            self._pending.answered()

    def _raise_if_to_blame(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt) and not self._owns_process:
            return
        kind: FaultKind = "error"
        if isinstance(error, ProgramError | IllegalAnswerError):
            kind = error.kind
        elif isinstance(error, SystemExit):
            kind = "exit"
        fault = self._pending.overdue(self._job) or self._pending.blame(
            self._job, kind, what_it_raised(error)
        )
        if fault:
            raise fault from error
