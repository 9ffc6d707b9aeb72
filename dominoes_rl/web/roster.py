"""The agents on offer. All are named at start-up, so a request or a stored game can only pick among them."""

import copy
import functools
import logging
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, printable, suggest
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.names import BUILT_IN
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.engine import Rules, View
from dominoes_rl.evaluate.coach import load_coach
from dominoes_rl.evaluate.matches import checked_time_limit
from dominoes_rl.evaluate.running.job import TIME_LIMIT, Entrant
from dominoes_rl.web.agent_process import AgentProcess, FailedMoveError, LateMoveError
from dominoes_rl.web.store import UnavailableError

PATIENCE = 10  # seconds to wait for a user's agent that is busy with another game

log = logging.getLogger("dominoes_rl.web")
coach_for = functools.lru_cache(maxsize=128)(load_coach)


class Roster:
    """Close it when it is done with, to stop the processes of users' agents."""

    def __init__(self, extras: Iterable[str] = (), time_limit: float = TIME_LIMIT) -> None:
        time_limit = checked_time_limit(time_limit)
        # With brackets, a name is the built-in even beside a run folder called `easy`.
        named = [*(Entrant.of(f"{name}()", name) for name in BUILT_IN), *map(Entrant.of, extras)]
        self.names = list(dict.fromkeys(each.name for each in named))
        self.extras = [each.name for each in named[len(BUILT_IN) :]]
        self._ours: dict[str, Any] = {}  # which threads can share
        self._processes: dict[str, AgentProcess] = {}
        try:
            for entrant in {each.name: each for each in named}.values():
                self._load(entrant, time_limit)
        except BaseException:
            self.close()
            raise
        self._locks = {name: threading.Lock() for name in self._processes}
        self._policies: dict[str, Any] = {}  # whose probabilities the teaching panel can show
        for name, agent in self._ours.items():
            self._policies[name] = agent
            if isinstance(agent, Policy) and not agent.temperature:
                softmax = self._policies[f"{name}@1"] = copy.copy(agent)
                softmax.temperature = 1.0

    def _load(self, entrant: Entrant, time_limit: float) -> None:
        if isinstance(entrant.agent, str):
            process = AgentProcess(entrant.agent, time_limit)
            if not process.is_ours:
                self._processes[entrant.name] = process
                return
            process.close()  # the user's code only sets up one of our agents
        self._ours[entrant.name] = load_agent(entrant.agent)

    def close(self) -> None:
        for process in self._processes.values():
            process.close()

    def check(self, name: str, rules: Rules) -> None:
        """Raise `InputError` unless this agent is on offer and can play these rules."""
        if name not in self.names:
            raise InputError(f"This table has no agent {brief(name)}; {suggest(name, self.names)}")
        if name in self._ours and (reason := _why_not(self._ours[name], rules)):
            raise InputError(reason)

    def suits(self, name: str, rules: Rules) -> bool:
        return name in self._processes or (name in self._ours and not _why_not(self._ours[name], rules))

    def act(self, name: str, view: View, rng: np.random.Generator, game: str) -> int:
        if name in self._locks and not self._locks[name].acquire(timeout=PATIENCE):
            raise UnavailableError(f"{name} is busy with another game. Try again, or choose another agent.")
        try:
            if name in self._ours:
                return self._ours[name].act(view, rng)
            return self._processes[name].act(view, rng, game)
        except LateMoveError as error:
            log.error(printable(f"{error}, so it was stopped; --time-limit allows it longer"))
            raise UnavailableError(f"{error}, so the game is unchanged.") from None
        except Exception as error:
            # The cause may name the agent's tiles, so only the server's terminal gets it.
            log.error(printable(str(error)), exc_info=not isinstance(error, FailedMoveError))
            raise UnavailableError(
                f"{name} failed to move, so the game is unchanged. The server's terminal has the cause."
            ) from None
        finally:
            if name in self._locks:
                self._locks[name].release()

    def policies_for(self, rules: Rules) -> list[str]:
        return [name for name, policy in self._policies.items() if not _why_not(policy, rules)]

    def probabilities(self, name: str, view: View) -> dict[int, float]:
        if hasattr(policy := self._policies[name], "probabilities"):
            return policy.probabilities(view)
        return policy.explain(view, np.random.default_rng(0)).probabilities


@functools.lru_cache(maxsize=1024)  # some agents are checked by asking them for a move
def _why_not(agent: Any, rules: Rules) -> str | None:
    try:
        Entrant("", agent).check(rules)
    except InputError as error:
        return str(error)
    return None
