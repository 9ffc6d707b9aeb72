"""The agents on offer. All are loaded at start-up, so a request can only pick one by its name."""

import copy
import functools
import logging
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, printable, suggest
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.load import BUILT_IN
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.match import as_action
from dominoes_rl.evaluate.review.coach import load_coach
from dominoes_rl.evaluate.running.entrants import Entrant
from dominoes_rl.web.refusals import UnavailableError

PATIENCE = 10  # seconds to wait for a user's agent that is busy with another game

log = logging.getLogger("dominoes_rl.web")
coach_for = functools.lru_cache(maxsize=128)(load_coach)


class Roster:
    def __init__(self, extras: Iterable[str] = ()) -> None:
        named = [Entrant.of(spec) for spec in (*BUILT_IN, *extras)]
        self._entrants = {each.name: Entrant(each.name, load_agent(each.agent)) for each in named}
        # Our agents can be shared between threads. A user's code may not expect that.
        self._locks = {name: threading.Lock() for name, each in self._entrants.items() if not each.is_ours}
        self.names = list(self._entrants)
        self.extras = [each.name for each in named[len(BUILT_IN) :]]
        self.policies: dict[str, Any] = {}  # whose probabilities the teaching panel can show
        for name, each in self._entrants.items():
            if each.is_ours:
                self.policies[name] = each.agent
            if isinstance(each.agent, Policy) and each.is_ours and not each.agent.temperature:
                softmax = self.policies[f"{name}@1"] = copy.copy(each.agent)
                softmax.temperature = 1.0

    def check(self, name: str, rules: Rules) -> None:
        """Raise `InputError` unless this agent is on offer and can play these rules."""
        if name not in self._entrants:
            raise InputError(f"this table has no agent {brief(name)}; {suggest(name, self.names)}")
        self._entrants[name].check(rules)

    def act(self, name: str, view: View, rng: np.random.Generator) -> int:
        agent: Any = self._entrants[name].agent
        lock = self._locks.get(name)
        if lock and not lock.acquire(timeout=PATIENCE):
            raise UnavailableError(f"{name} isn't answering; try again, or choose another opponent")
        try:
            if as_action(action := agent.act(view, rng)) not in view.legal_actions:
                raise ValueError(f"it returned {brief(action)}, which isn't one of {view.legal_actions}")
            return as_action(action)
        except (Exception, SystemExit) as error:
            # The cause may name the agent's tiles, so only the server's terminal gets it.
            log.error(printable(f"{name} failed to move: {type(error).__name__}: {error}"))
            raise UnavailableError(
                f"{name} failed to move, so the game is unchanged; the server's terminal has the cause"
            ) from None
        finally:
            if lock:
                lock.release()

    def probabilities(self, name: str, view: View) -> dict[int, float]:
        if name not in self.policies:
            raise InputError(f"{brief(name)} gives no probabilities; {suggest(name, self.policies)}")
        if hasattr(policy := self.policies[name], "probabilities"):
            Entrant(name, policy).check(view.rules)
            return policy.probabilities(view)
        return policy.explain(view, np.random.default_rng(0)).probabilities
