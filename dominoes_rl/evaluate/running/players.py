"""The agents of a job, loaded, and held to the rules and the time limit when they are asked."""

import random
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.asking import OneAtATime
from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.agents.load import load_agent
from dominoes_rl.agents.protocol import AgentError, acts_in_batches, fallbacks_of, is_ours, keeps_notes
from dominoes_rl.engine import IllegalActionError
from dominoes_rl.evaluate.running.job import Job, PendingDecision, what_it_raised


class Player:
    """One instance of an entrant's agent."""

    def __init__(self, job: Job, index: int) -> None:
        self.index = index  # among the entrants
        self.agent: Any = load_agent(job.entrants[index].agent)
        self.is_ours, self.keeps_notes = is_ours(self.agent), keeps_notes(self.agent)
        # A compiled agent reads the table itself, with the random numbers that it gets in `play_games`.
        self.compiled = self.agent.compile(job.rules) if is_compiled(self.agent) else None
        self.in_batches = not self.compiled and acts_in_batches(self.agent)
        self.has_fallback = not self.in_batches and fallbacks_of(self.agent) is not None
        self.skips_forced_moves = self.is_ours or isinstance(self.agent, OneAtATime)
        self.warm = False  # whether it has decided yet; its first decision may include compiling


class Players:
    def __init__(self, job: Job, pending: PendingDecision, owns_process: bool) -> None:
        self.job, self.pending, self._owns_process = job, pending, owns_process
        self._loaded: dict[tuple[int, int], Player] = {}

    def get(self, agent: int, copy: int = 0) -> Player:
        """A named class gets an instance for each of its seats, so that none sees another's tiles."""
        if (agent, copy) not in self._loaded:
            self.pending.ask(agent, PendingDecision.LOADING)
            try:
                self._loaded[agent, copy] = Player(self.job, agent)
            except InputError as error:
                raise AgentError(str(error), agent) from error
            finally:
                self.pending.answered()
        return self._loaded[agent, copy]

    def seed_globals(self, seed: int) -> None:
        """In a worker, even an agent that ignores its `rng` then repeats its games."""
        if self._owns_process:
            random.seed(seed)
            np.random.seed(seed % 2**32)

    def timed(self, method: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
        """Call an agent about the pending question. Returns its answer, and the seconds that it took."""
        began = time.perf_counter()
        try:
            answer = method(*arguments)
        except BaseException as error:
            fault = self.job.overdue(self.pending) or self.job.blame(self.pending, what_it_raised(error))
            if fault is None or (isinstance(error, KeyboardInterrupt) and not self._owns_process):
                raise
            raise fault from error
        seconds = time.perf_counter() - began
        if seconds > self.job.time_limit and (late := self.job.overdue(self.pending)):
            raise late
        return answer, seconds

    def broke_the_rules(self, why: str) -> InputError:
        return self.job.blame(self.pending, f"broke the rules: {why}") or IllegalActionError(why)
