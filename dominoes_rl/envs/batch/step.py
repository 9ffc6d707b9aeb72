"""What a `BatchEnv` returns, and where the memory for it comes from."""

import functools
import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dominoes_rl.engine import Rules
from dominoes_rl.engine.observation import observation_size
from dominoes_rl.envs.batch.kernels import StepArrays


@dataclass(frozen=True, eq=False)
class Step:
    """What `BatchEnv.reset` and `step` return. Every array has a row for each game, and is yours to keep.

    Where `done`, the game has been reset, so the first three arrays already show its next episode.

    Attributes:
        observation: What the seat to move sees, as int8.
        action_mask: 1 for each legal action of that seat, as int8.
        seat: The seat to move.
        rewards: What this step paid, as float32, with a column for each seat.
        done: Whether this step ended the episode.
    """

    observation: np.ndarray
    action_mask: np.ndarray
    seat: np.ndarray
    rewards: np.ndarray
    done: np.ndarray
    _endings: tuple[np.ndarray, np.ndarray] = field(repr=False)

    @functools.cached_property
    def final_observation(self) -> np.ndarray:
        """Where `done`, the hand that ended, seen by the seat whose action you gave. Zeros elsewhere."""
        games, rows = self._endings
        final = np.zeros(self.observation.shape, np.int8)
        final[games] = rows
        return final


class StepMaker:
    """Each step's arrays are the caller's to keep. Their memory is reused only once no view of them is left.

    Fresh memory would do, but touching it for the first time costs as much as playing the games.
    """

    def __init__(self, rules: Rules, games: int) -> None:
        self._rules, self._games = rules, games
        self._endings = np.empty((games, observation_size(rules)), np.int8)
        self._lent: list[tuple[memoryview, weakref.ref[np.ndarray]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return StepMaker, (self._rules, self._games)

    def blank(self) -> StepArrays:
        games, split = self._games, self._endings.size
        free = next((i for i, (_, loan) in enumerate(self._lent) if loan() is None), None)
        size = split + games * self._rules.num_actions
        memory = np.empty(size, np.int8).data if free is None else self._lent.pop(free)[0]
        loan = np.frombuffer(memory, np.int8)  # every view of it keeps it alive
        self._lent = [*self._lent[-2:], (memory, weakref.ref(loan))]
        return StepArrays(
            loan[:split].reshape(games, -1),
            loan[split:].reshape(games, -1),
            np.empty(games, np.int64),
            np.zeros((games, self._rules.players), np.float32),
            np.zeros(games, bool),
            self._endings,
        )

    def finish(self, arrays: StepArrays) -> Step:
        observation, mask, seat, rewards, done, endings = arrays
        games = np.flatnonzero(done)
        return Step(observation, mask, seat, rewards, done, (games, endings[games]))
