"""The agents on offer. All are named at start-up, so a request or a stored game can only pick among them."""

import copy
import functools
import logging
import threading
import time
import traceback
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, printable, suggest
from dominoes_rl._support.shell import plural
from dominoes_rl._support.workers import Worker, WorkerEndedError
from dominoes_rl.agents.errors import AgentError, IllegalAnswerError, ProgramError, agent_error
from dominoes_rl.agents.names import BUILT_IN
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Rules, View
from dominoes_rl.evaluate.coach import load_coach
from dominoes_rl.evaluate.matches import checked_time_limit
from dominoes_rl.evaluate.running.job import LOADING_LIMIT, TIME_LIMIT, Entrant
from dominoes_rl.play.web.store import UnavailableError

PATIENCE = 10  # seconds to wait for a user's agent that is busy with another game
MAX_GAMES = 50  # for which such an agent keeps its notes

log = logging.getLogger("dominoes_rl.play.web")
coach_for = functools.lru_cache(maxsize=128)(load_coach)


class Roster:
    """Close it when it is done with, to stop the processes of users' agents."""

    def __init__(self, extras: Iterable[str] = (), time_limit: float = TIME_LIMIT) -> None:
        time_limit = checked_time_limit(time_limit)
        named = list(map(Entrant.of, [*BUILT_IN, *extras]))
        self.names = list(dict.fromkeys(each.name for each in named))
        self.extras = [each.name for each in named[len(BUILT_IN) :]]
        self._ours: dict[str, Seats] = {}  # which threads can share
        self._processes: dict[str, _AgentProcess] = {}
        try:
            for entrant in {each.name: each for each in named}.values():
                self._load(entrant, time_limit)
        except BaseException:
            self.close()
            raise
        self._locks = {name: threading.Lock() for name in self._processes}
        self._policies: dict[str, Any] = {}  # whose probabilities the teaching panel can show
        for name, seats in self._ours.items():
            agent = seats.agent
            self._policies[name] = agent
            if isinstance(agent, Policy) and not agent.temperature:
                softmax = copy.copy(agent)
                self._policies[f"{name}@1"] = softmax
                softmax.temperature = 1.0

    def _load(self, entrant: Entrant, time_limit: float) -> None:
        if isinstance(entrant.agent, str):
            process = _AgentProcess(entrant.agent, time_limit)
            if not process.is_ours:
                self._processes[entrant.name] = process
                return
            process.close()  # the user's code only sets up one of our agents
        self._ours[entrant.name] = entrant.seats()

    def close(self) -> None:
        for process in self._processes.values():
            process.close()

    def check(self, name: str, rules: Rules) -> None:
        """Raise `InputError` unless this agent is on offer and can play these rules."""
        if name not in self.names:
            raise InputError(f"This table has no agent {brief(name)}; {suggest(name, self.names)}")
        if name in self._ours and (reason := _why_not(self._ours[name].agent, rules)):
            raise InputError(reason)

    def suits(self, name: str, rules: Rules) -> bool:
        return name in self._processes or (name in self._ours and not _why_not(self._ours[name].agent, rules))

    def act(self, name: str, view: View, rng: np.random.Generator, game: str, seats: Sequence[int]) -> int:
        """`seats` are all those that this agent holds in the game."""
        if name in self._locks and not self._locks[name].acquire(timeout=PATIENCE):
            raise UnavailableError(f"{name} is busy with another game. Try again, or choose another agent.")
        try:
            if name in self._ours:
                return self._ours[name].ask(view, rng)
            return self._processes[name].ask(game, seats, view, int(rng.integers(2**63)))
        except Exception as error:
            if isinstance(error, AgentError) and error.kind == "timeout":
                log.error(printable(f"{error}, so it was stopped; --time-limit allows it longer"))
                raise UnavailableError(f"{error}, so the game is unchanged.") from None
            # The cause may name the agent's tiles, so only the server's terminal gets it.
            log.error(printable(str(error)), exc_info=not isinstance(error, InputError))
            raise UnavailableError(
                f"{name} failed to move, so the game is unchanged. The server's terminal has the cause."
            ) from None
        finally:
            if name in self._locks:
                self._locks[name].release()

    def policies_for(self, rules: Rules) -> list[str]:
        return [name for name, policy in self._policies.items() if not _why_not(policy, rules)]

    def probabilities(self, name: str, view: View) -> dict[int, float]:
        policy = self._policies[name]
        if hasattr(policy, "probabilities"):
            return policy.probabilities(view)
        return policy.decide(view, np.random.default_rng(0)).probabilities


class _AgentProcess:
    """A user's agent in a worker. If that has to be stopped, the next question starts another."""

    def __init__(self, spec: str, time_limit: float) -> None:
        self._spec = spec
        self._time_limit = time_limit
        self._closed = False
        self.is_ours = self._start()

    def ask(self, *question: Any) -> int:
        if self._closed:
            raise InputError(f"{self._spec} has been stopped with the server")
        if not self._worker.alive:
            self._start()
        return self._exchange(question, self._time_limit)

    def close(self) -> None:
        self._closed = True
        self._worker.stop()

    def _start(self) -> bool:
        self._worker = Worker(_AgentServer)
        try:
            return self._exchange((self._spec,), max(self._time_limit, LOADING_LIMIT))
        except BaseException:
            self._worker.stop()
            raise

    def _exchange(self, request: tuple, seconds: float) -> Any:
        limit = f"{seconds:g} {plural(seconds, 'second')}"
        late = agent_error("timeout", f"{self._spec} took longer than the time limit of {limit}", 0)
        deadline = time.monotonic() + seconds
        try:
            return self._worker.ask(request, lambda: late if time.monotonic() > deadline else None)
        except WorkerEndedError as error:
            self._worker.stop()
            raise InputError(f"{self._spec} ended its process ({error.how})") from None


class _AgentServer:
    """The worker's side. The first request names the agent, and each later one asks it for a move."""

    def __init__(self, _: Any) -> None:
        self._spec = ""
        self._games: dict[str, None] = {}  # longest idle first

    def __call__(self, *request: Any) -> int:
        if self._spec:
            return self._answer(*request)
        self._spec = request[0]
        self._seats = Seats(request[0])
        self._seats.one_at_a_time()
        return self._seats.is_ours

    def _answer(self, game: str, seats: Sequence[int], view: View, seed: int) -> int:
        try:
            if game not in self._games:  # it is new, or older than this process
                if len(self._games) == MAX_GAMES:
                    oldest = next(iter(self._games))
                    self._seats.end(oldest)
                    del self._games[oldest]
                self._seats.start(game, seats)
            self._games[game] = self._games.pop(game, None)
            return self._seats.ask(view, np.random.default_rng(seed), game)
        except (IllegalAnswerError, ProgramError) as error:
            raise InputError(f"{self._spec} {error.fault}") from None
        except BaseException:
            raise InputError(f"{self._spec} raised an exception:\n{traceback.format_exc().strip()}") from None


@functools.lru_cache(maxsize=1024)  # some agents are checked by asking them for a move
def _why_not(agent: Any, rules: Rules) -> str | None:
    try:
        Entrant("", agent).check(rules)
    except InputError as error:
        return str(error)
    return None
