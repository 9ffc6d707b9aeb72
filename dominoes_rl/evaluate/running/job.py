"""A `Job` is all that decides an evaluation's games: who plays, where they sit, and under what limits."""

import hashlib
import itertools
import json
import os
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.agents.load import AgentSpec, class_name, load_agent
from dominoes_rl.agents.names import AgentName
from dominoes_rl.agents.networks.policy import UNNAMED
from dominoes_rl.agents.protocol import Agent, PackageAgent, acts_in_batches, is_ours
from dominoes_rl.agents.seats import Seats, load_for
from dominoes_rl.engine import Game, Rules, View
from dominoes_rl.engine.chance import SEED_LIMIT
from dominoes_rl.evaluate.luck import LuckEstimator

Agents = Iterable[AgentSpec] | Mapping[str, AgentSpec]

TIME_LIMIT = 60.0  # seconds an action

LOADING_LIMIT = 120.0  # seconds, unless the limit for an action is longer


@dataclass(frozen=True)
class Entrant:
    name: str
    # A user's code stays text: only a worker runs it, in case it hangs or kills its process.
    agent: Agent | str
    spec: str | None = None  # what the user typed, unless they gave an object
    kind: Any = None  # the class of that object, if they gave the class
    job_id: str = field(default_factory=secrets.token_hex, compare=False, repr=False)  # see `load_for`

    @classmethod
    def of(cls, spec: AgentSpec, name: str | None = None, job_id: str = "") -> Self:
        job_id = job_id or secrets.token_hex()
        if not isinstance(spec, str | os.PathLike):
            agent = load_for(job_id, spec)
            kind = spec if isinstance(spec, type) else None
            return cls(name or _name_of(agent), agent, kind=kind, job_id=job_id)
        text = os.fspath(spec).strip()
        parts = AgentName.of(text)
        parts.literals()  # a mistake in the arguments is caught here, and not in a worker
        if parts.kind == "built-in" and not parts.guide:
            text = text.lower()
        return cls(name or text, text if parts.is_users_code else load_agent(spec), text, job_id=job_id)

    @property
    def is_ours(self) -> bool:
        """Whether it is this package's code, which needs no watching."""
        return is_ours(self.agent)

    @property
    def can_remember(self) -> bool:
        """Only built-in agents and plain policy files are known not to. Other models may bring code."""
        is_a_model = acts_in_batches(self.agent) and not is_compiled(self.agent)
        return is_a_model or not self.is_ours

    @property
    def is_users_object(self) -> bool:
        return not self.is_ours and not isinstance(self.agent, str)

    @property
    def keeps_time_itself(self) -> bool:
        return isinstance(self.agent, PackageAgent) and self.agent.keeps_time_itself

    def seats(self) -> Seats:
        """This runs the code of a user who named it."""
        loaded = None if isinstance(self.agent, str) else self.agent
        return Seats(self.kind or self.agent, loaded=loaded, job_id=self.job_id)

    def check(self, rules: Rules) -> None:
        """Raise `InputError` if one of our agents can't play these rules."""
        if is_compiled(self.agent):
            self.agent.check_rules(rules)
        elif self.is_ours:  # asking it also compiles it once, rather than in every worker
            game = Game(rules, seed=0)
            while game.winner is None and len(game.legal_actions) == 1:
                game.play(game.legal_actions[0])
            if game.winner is None:
                self.seats().ask(game.view(game.seat), np.random.default_rng(0))


def entrants_of(agents: Agents, most: int, job_id: str = "") -> tuple[Entrant, ...]:
    if isinstance(agents, str | bytes) or not isinstance(agents, Iterable):
        raise InputError(f'agents must be a list, such as ["heuristic", "greedy"], not {brief(agents)}')
    named: list[tuple[Any, AgentSpec]] = (
        list(agents.items()) if isinstance(agents, Mapping) else [("", spec) for spec in agents]
    )
    if len(named) > most:
        raise InputError(f"{len(named):,} agents are more than the limit of {most}")
    job_id = job_id or secrets.token_hex()
    return tuple(Entrant.of(spec, str(name), job_id) for name, spec in named)


def _name_of(agent: Agent) -> str:
    name = getattr(agent, "name", None)
    return name if isinstance(name, str) and name != UNNAMED else class_name(agent)


def seatings(agents: int, rules: Rules) -> np.ndarray:
    """The agent in each seat, indexed by (order, rotation, seat). Deals take the orders in turn.

    Rotating keeps everyone's neighbours, and it pays to sit after a weak player: hence the orders.
    """
    seats = rules.players
    orders: list[tuple[int, ...]]
    if agents == 2 and rules.teams:
        return np.array([[(0, 1, 0, 1), (1, 0, 1, 0)]])
    if agents == 2:
        orders = [(0, *[1] * (seats - 1))]
    elif agents != seats:
        fix = "name 2 agents" if seats == 2 else f"name {seats} agents, or 2 for one against the other"
        raise InputError(f"can't seat {agents} at a table for {seats}; {fix}, or change the players")
    elif rules.teams:
        orders = [(0, 1, 2, 3), (0, 3, 2, 1)]
    else:
        orders = [(0, *others) for others in itertools.permutations(range(1, seats))]
    return np.array([[np.roll(order, steps) for steps in range(seats)] for order in orders])


def seated(seating: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The agent in each seat of games `start` to `stop`."""
    rows = seating.reshape(-1, seating.shape[-1])
    return rows[np.arange(start, stop) % len(rows)]


@dataclass(frozen=True)
class Job:
    """All that decides how an evaluation's games go. A game is a match, or else a single hand."""

    entrants: tuple[Entrant, ...]
    rules: Rules
    seed: int
    single_hand: bool
    time_limit: float = TIME_LIMIT
    record: bool = False
    timing: bool = False  # whether compiled agents are timed too, which slows them
    luck_estimator: LuckEstimator | None = None
    questions: tuple[View, ...] = ()  # for a quiz: game i is only the first entrant's move in view i
    distinct: bool = False  # whether each game has a deal of its own, even if no entrant can remember
    # What tells it from the other jobs that share its seed, as a tournament's do.
    series: tuple[object, ...] = ()

    @cached_property
    def seating(self) -> np.ndarray:
        return seatings(len(self.entrants), self.rules)

    @cached_property
    def can_remember(self) -> bool:
        """Whether an entrant could know a deal again. No deal is then played twice, in any series."""
        return any(entrant.can_remember for entrant in self.entrants)

    @property
    def rotations(self) -> int:
        """How many games in a row share a deal."""
        return 1 if self.questions or self.distinct or self.can_remember else self.seating.shape[1]

    @property
    def series_seed(self) -> int:
        """What fixes its deals and the agents' random numbers."""
        if not (self.series and self.can_remember):
            return self.seed
        digest = hashlib.sha256(json.dumps([self.seed, *self.series]).encode()).digest()
        return int.from_bytes(digest[:8]) % SEED_LIMIT

    @property
    def needs_history(self) -> bool:
        return bool(self.record or self.luck_estimator)

    @property
    def is_compiled(self) -> bool:
        """Whether the stepper never has to stop, and so runs without Python."""
        all_compiled = all(is_compiled(entrant.agent) for entrant in self.entrants)
        return all_compiled and not (self.timing or self.needs_history or self.questions)

    def seats_held(self, entrant: int) -> int:
        return 1 if self.questions else self.seating[0, 0].tolist().count(entrant)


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
    concurrency: int = 1  # above 1, they are side by side so that this many views can be prefetched
    waiting_notice: str = ""  # why a worker should be left to end by itself, if it should
    # Each time that an agent reported counts: the game, the agent, and what it added to each count.
    counts: list[tuple[int, int, dict[str, int]]] = field(default_factory=list)

    def first(self, games: int) -> "Played":
        counts = [each for each in self.counts if each[0] < self.start + games]
        return replace(self, outcomes=self.outcomes[:games], records=self.records[:games], counts=counts)
