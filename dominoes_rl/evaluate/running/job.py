"""A `Job` is all that decides an evaluation's games, and `Played` is what came of some of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.agents.protocol import AgentError, position_in_words
from dominoes_rl.engine import Rules, View
from dominoes_rl.evaluate.luck.estimator import LuckEstimator
from dominoes_rl.evaluate.running.entrants import Entrant
from dominoes_rl.evaluate.running.faults import TIME_LIMIT, PendingDecision
from dominoes_rl.evaluate.running.seating import seatings

LOADING_LIMIT = 120.0  # seconds, unless the limit for an action is longer


@dataclass(frozen=True)
class Job:
    """All that decides how an evaluation's games go. A game is a match, or else a single hand."""

    entrants: tuple[Entrant, ...]
    rules: Rules
    seed: int
    single_hand: bool
    time_limit: float = TIME_LIMIT
    record: bool = False
    luck_estimator: LuckEstimator | None = None
    loading_limit: float = LOADING_LIMIT
    questions: tuple[View, ...] = ()  # for a quiz: game i is only the first entrant's move in view i

    @cached_property
    def seating(self) -> np.ndarray:
        return seatings(len(self.entrants), self.rules)

    @property
    def rotations(self) -> int:
        return 1 if self.questions else self.seating.shape[1]

    @property
    def needs_history(self) -> bool:
        return bool(self.record or self.luck_estimator)

    @property
    def is_compiled(self) -> bool:
        """Whether whole games can run in a kernel, which keeps no history of them."""
        all_compiled = all(is_compiled(entrant.agent) for entrant in self.entrants)
        return all_compiled and not (self.needs_history or self.questions)

    def overdue(self, pending: PendingDecision) -> AgentError | None:
        if question := pending.question():
            seconds, _, number = question
            loading = number == PendingDecision.LOADING
            limit = max(self.time_limit, self.loading_limit) if loading else self.time_limit
            if seconds > limit:
                return self.blame(pending, f"took longer than the time limit of {limit:g} seconds")
        return None

    def blame(self, pending: PendingDecision, fault: str) -> AgentError | None:
        """The error for the agent that has a question open, if one has."""
        if not (question := pending.question()):
            return None
        _, agent, number = question
        name = self.entrants[agent].name
        if number == PendingDecision.LOADING:
            return AgentError(f"{name} {fault} while it loaded.", agent)
        if self.questions:
            view = self.questions[number]
            where = f"It happened in position {number + 1} of the quiz, with seed {self.seed}."
            return AgentError(f"{name} {fault}.\n{where}\n{position_in_words(view)}", agent, None, view)
        table, view = pending.table_and_view(self.rules)
        return AgentError(
            f"{name} {fault}.\nIt happened in game {number + 1} of seed {self.seed}, which is hand "
            f"{table['hands_played'] + 1} of Game(rules, seed={table['seed']}); the same call repeats it.\n"
            f"{position_in_words(view)}",
            agent, int(table["seed"]), view,
        )  # fmt: skip


@dataclass
class Played:
    """What came of a chunk, which is some consecutive games of a job."""

    start: int
    outcomes: np.ndarray
    # For each agent, the seconds that it took over real decisions, and how many they were.
    clock: np.ndarray = field(default_factory=lambda: np.zeros((4, 2)))
    records: list[str] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)  # the answers to a job's questions
    in_batches: bool = False  # whether the job's games are played side by side, for `act_batch`
    # For each decision of an agent that has a fallback: the game, the agent, and whether the fallback moved.
    fallbacks: list[tuple[int, int, bool]] = field(default_factory=list)

    def first(self, games: int) -> "Played":
        fallbacks = [each for each in self.fallbacks if each[0] < self.start + games]
        return replace(
            self, outcomes=self.outcomes[:games], records=self.records[:games], fallbacks=fallbacks
        )
