"""Agents that misbehave: the error that names them, and a note of where a silent one stopped."""

import struct
import time
import traceback
from typing import Any

import numpy as np

from dominoes_rl.agents.program import ProgramError
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.batch import GameBatch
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

    _HEAD = struct.Struct("dqqq")  # since when (0 between questions), agent, game, bytes of history
    SIZE = 4096
    LOADING = -1  # in place of a game

    def __init__(self, memory: Any = None) -> None:
        self._memory = bytearray(self.SIZE) if memory is None else memory

    def ask(self, agent: int, number: int, tables: bytes = b"", history: bytes | bytearray = b"") -> None:
        """Note a question about game `number`: the bytes of its table, and of its (seat, action) pairs."""
        body = tables + history
        self._memory[self._HEAD.size : self._HEAD.size + len(body)] = body
        self._HEAD.pack_into(self._memory, 0, time.monotonic(), agent, number, len(history))

    def answered(self) -> None:
        self._memory[:8] = b"\0" * 8

    def question(self) -> tuple[float, int, int] | None:
        """The seconds that it has been open, the agent and the game."""
        since, agent, number, _ = self._HEAD.unpack_from(self._memory)
        return (time.monotonic() - since, agent, number) if since else None

    def table_and_view(self, rules: Rules) -> tuple[np.void, View]:
        length = self._HEAD.unpack_from(self._memory)[-1]
        body = bytearray(self._memory[self._HEAD.size :])
        tables = np.frombuffer(body, Table.dtype, 1)
        history = np.frombuffer(body, np.int8, length, Table.dtype.itemsize).reshape(1, -1, 2)
        return tables[0], GameBatch(tables, history).view(rules, 0)
