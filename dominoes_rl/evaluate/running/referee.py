"""Playing some of an evaluation's games. Game i is the same wherever, and by whichever path, it is played."""

import random
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.compiled.agent import choose_at, compile_all, is_compiled
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.agents.load import load_agent
from dominoes_rl.engine import Game, IllegalActionError, Rules
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.match import as_action, why_illegal
from dominoes_rl.engine.table import new_tables
from dominoes_rl.evaluate.luck.estimator import LuckEstimator
from dominoes_rl.evaluate.running.compiled_games import (
    Outcome,
    Schedule,
    deal_seed,
    note_hand,
    play_games,
    seat_seed,
)
from dominoes_rl.evaluate.running.entrants import Entrant
from dominoes_rl.evaluate.running.faults import (
    TIME_LIMIT,
    AgentError,
    PendingDecision,
    position_in_words,
    what_it_raised,
)
from dominoes_rl.evaluate.running.seating import seated, seatings
from dominoes_rl.records.record import Record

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

    @cached_property
    def seating(self) -> np.ndarray:
        return seatings(len(self.entrants), self.rules)

    @property
    def rotations(self) -> int:
        return self.seating.shape[1]

    @property
    def is_compiled(self) -> bool:
        """Whether whole games can run in a kernel, which keeps no history of them."""
        needs_history = self.record or self.luck_estimator
        return not needs_history and all(is_compiled(entrant.agent) for entrant in self.entrants)

    def overdue(self, pending: PendingDecision) -> AgentError | None:
        if question := pending.question():
            seconds, _, number = question
            loading = number == PendingDecision.LOADING
            limit = max(self.time_limit, LOADING_LIMIT) if loading else self.time_limit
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

    def first(self, games: int) -> "Played":
        return Played(self.start, self.outcomes[:games], self.clock, self.records[:games])


def play_compiled(job: Job, start: int, stop: int) -> Played:
    agents: list[Any] = [entrant.agent for entrant in job.entrants]
    states, weights = compile_all(agents, job.rules)
    one_for_each_seat = CompiledAgents(np.repeat(states, job.rules.players), weights)
    outcomes = Outcome.zeros(stop - start)
    schedule = Schedule(job.seed, start, job.rotations, job.single_hand)
    play_games(new_tables(job.rules), one_for_each_seat, seated(job.seating, start, stop), schedule, outcomes)
    return Played(start, outcomes)


class Referee:
    """Plays move by move on a `Game`, and holds each agent to the rules and the time limit."""

    def __init__(self, job: Job, pending: PendingDecision, owns_process: bool = False) -> None:
        self.job, self.pending, self._owns_process = job, pending, owns_process
        self._players: dict[tuple[int, int], _Player] = {}

    def play(self, start: int, stop: int) -> Played:
        played = Played(start, Outcome.zeros(stop - start))
        for number, agents in enumerate(seated(self.job.seating, start, stop).tolist(), start):
            players = [self._player(agent, agents[:seat].count(agent)) for seat, agent in enumerate(agents)]
            game = self._play_game(number, players, played)
            if estimator := self.job.luck_estimator:
                luck = estimator.luck(game.results, agents, self.job.seed, number // self.job.rotations)
                played.outcomes["luck"][number - start, : len(luck)] = luck
            if self.job.record:
                names = [self.job.entrants[agent].name for agent in agents]
                played.records.append(Record.of(game, agents=names).to_line())
        return played

    def _player(self, agent: int, copy: int) -> "_Player":
        """A named class gets an instance for each of its seats, so that none sees another's tiles."""
        if (agent, copy) not in self._players:
            self.pending.ask(agent, PendingDecision.LOADING)
            try:
                self._players[agent, copy] = _Player(agent, self.job.entrants[agent], self.job.rules)
            except InputError as error:
                raise AgentError(str(error), agent) from error
            finally:
                self.pending.answered()
        return self._players[agent, copy]

    def _play_game(self, number: int, players: list["_Player"], played: Played) -> Game:
        job = self.job
        game = Game(job.rules, deal_seed(job.seed, number // job.rotations))
        for seat, player in enumerate(players):
            player.reseed(seat_seed(job.seed, number, seat))
        if self._owns_process:  # even an agent that ignores its `rng` then repeats its games
            shared = seat_seed(job.seed, number, len(players))
            random.seed(shared)
            np.random.seed(shared % 2**32)
        while game.winner is None and not (job.single_hand and game.results):
            hands = len(game.results)
            game.play(self._ask(players[game.seat], game, number, played))
            if len(game.results) > hands:
                note_hand(state_of(game).ended, played.outcomes, number - played.start)
        return game

    def _ask(self, player: "_Player", game: Game, number: int, played: Played) -> int:
        view = None if player.compiled else game.view(game.seat)
        legal = view.legal_actions if view else game.legal_actions
        if player.is_ours and len(legal) == 1:
            return legal[0]
        if not player.is_ours:
            self.pending.ask(player.index, number, game)
        began = time.perf_counter()
        try:
            if view:
                answer = player.agent.act(view, player.rng)
            else:
                answer = choose_at(state_of(game).tables, *player.compiled or ())
        except BaseException as error:
            fault = self.job.overdue(self.pending) or self.job.blame(self.pending, what_it_raised(error))
            if fault is None or (isinstance(error, KeyboardInterrupt) and not self._owns_process):
                raise
            raise fault from error
        seconds = time.perf_counter() - began
        if seconds > self.job.time_limit and (late := self.job.overdue(self.pending)):
            raise late
        if (action := as_action(answer)) not in legal:
            why = why_illegal(answer, game.seat, legal, game.rules)
            raise self.job.blame(self.pending, f"broke the rules: {why}") or IllegalActionError(why)
        self.pending.answered()
        if len(legal) > 1:
            if player.warm:  # its first decision may include compiling
                played.clock[player.index] += seconds, 1
            player.warm = True
        return action


class _Player:
    def __init__(self, index: int, entrant: Entrant, rules: Rules) -> None:
        self.index, self.is_ours, self.warm = index, entrant.is_ours, False
        self.agent = cast(Any, load_agent(entrant.agent))
        # A compiled agent reads the table itself, with the random numbers that it gets in `play_games`.
        self.compiled = self.agent.compile(rules) if is_compiled(self.agent) else None

    def reseed(self, seed: int) -> None:
        if self.compiled:
            self.compiled.states[0]["rng"] = seed
        else:
            self.rng = np.random.default_rng(seed)
