"""Deals that fit a view, weighted by how well they explain the other seats' choices."""

import numpy as np

from dominoes_rl.agents.beliefs.posterior import Beliefs, Whereabouts
from dominoes_rl.agents.compiled.agent import CompiledAgent
from dominoes_rl.agents.compiled.state import HEURISTIC
from dominoes_rl.agents.search.playouts import roll_out, weigh
from dominoes_rl.engine import View
from dominoes_rl.engine.rebuild import history_array
from dominoes_rl.engine.table import copy_tables

# The other seats are taken to play like the guide at a temperature, and a share of the time at random.
LIKE_THE_HEURISTIC, LIKE_A_NETWORK = (1.0, 0.2), (5.0, 0.1)


class Guesses:
    def __init__(self, view: View, guide: CompiledAgent, how_many: int, rng: np.random.Generator) -> None:
        self._beliefs, self._rng = Beliefs(view), rng
        minds, network = guide._brain(view.rules)
        minds["rng"], minds["temperature"] = rng.integers(2**63), 0
        self._workshop = copy_tables(self._beliefs._tables, 3), minds, network
        self._shuffles, self._weights = self._beliefs._shuffles(how_many, rng), np.ones(how_many)
        if not view.changed_hands:  # after an overdraw or underdraw, nobody knows what a seat held before
            since = np.array([slot.since for slot in self._beliefs._slots], np.int64)
            manner = LIKE_THE_HEURISTIC if minds[0]["kind"] == HEURISTIC else LIKE_A_NETWORK
            history, owners = history_array(view), self._beliefs._owners
            weigh(*self._workshop, history, self._shuffles, owners, since, *manner, self._weights)

    def whereabouts(self) -> Whereabouts:
        return self._beliefs._tally(self._shuffles, self._weights)

    def play_out(self, actions: np.ndarray, samples: int, typical: float) -> np.ndarray:
        """The outcome of each action in each of `samples` deals, picked evenly by weight."""
        running = np.cumsum(self._weights)
        picks = np.searchsorted(running, (np.arange(samples) + self._rng.random()) / samples * running[-1])
        shuffles, outcomes = (
            self._shuffles.take(picks, axis=0, mode="clip"),
            np.empty((samples, len(actions))),
        )
        roll_out(*self._workshop, shuffles, self._beliefs._owners, actions, typical, outcomes)
        return outcomes
