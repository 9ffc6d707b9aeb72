"""Agents that misbehave: the error that names them, and a note of where a silent one stopped."""

import struct
import time
import traceback
from typing import Any

import numpy as np

from dominoes_rl.agents.program import ProgramError
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.batch import GameBatch, most_turns
from dominoes_rl.engine.table import Table

TIME_LIMIT = 60.0  # seconds an action
MAX_QUOTE = 300


def what_it_raised(error: BaseException) -> str:
    if isinstance(error, ProgramError):
        return error.fault
    frame = traceback.extract_tb(error.__traceback__)[-1]
    text = "".join(traceback.format_exception_only(error)).strip()[:MAX_QUOTE]
    return f"raised {text} (at {frame.filename}, line {frame.lineno})"


class PendingDecision:
    """The decision that an agent was asked for, in memory that the parent of a worker can read too."""

    _HEAD = struct.Struct("dqq")  # since when (0 between questions), agent, game
    _SINCE = struct.Struct("d")
    SIZE = 4096
    LOADING = -1  # in place of a game

    def __init__(self, memory: Any = None) -> None:
        self._memory = bytearray(self.SIZE) if memory is None else memory

    def game(self, rules: Rules) -> GameBatch:
        """The part of the memory that holds the game in question, as a batch of one."""
        tables = np.frombuffer(self._memory, Table.dtype, 1, self._HEAD.size)
        history = np.frombuffer(self._memory, np.int8, 2 * most_turns(rules), self._HEAD.size + tables.nbytes)
        return GameBatch(tables, history.reshape(1, -1, 2))

    def ask(self, agent: int, number: int) -> None:
        """Note a question about game `number`, which stands as `game` has it."""
        self._HEAD.pack_into(self._memory, 0, time.monotonic(), agent, number)

    def answered(self) -> None:
        self._SINCE.pack_into(self._memory, 0, 0.0)

    def question(self) -> tuple[float, int, int] | None:
        """The seconds that it has been open, the agent and the game."""
        since, agent, number = self._HEAD.unpack_from(self._memory)
        return (time.monotonic() - since, agent, number) if since else None

    def table_and_view(self, rules: Rules) -> tuple[np.void, View]:
        copy = PendingDecision(bytearray(self._memory)).game(rules)
        return copy.tables[0], copy.view(rules, 0)
