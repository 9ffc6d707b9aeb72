"""Agents that misbehave: the error that names them, and a note of where a silent one stopped."""

import itertools
import struct
import time
import traceback
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine import Game, Rules, View
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.table import Table
from dominoes_rl.engine.view import view_of

TIME_LIMIT = 60.0  # seconds an action
MAX_QUOTE = 300


class AgentError(InputError):
    """An agent raised, answered with no legal action, ran out of time or killed its process.

    Args:
        message: What happened, and how to repeat it.
        agent: The agent's place in the list of agents, counted from 0.
        seed: The seed of the `Game` in which it happened, or None if the agent failed while it loaded.
        view: The position that it was asked about, or None if it failed while it loaded.

    The last three are also attributes.
    """

    def __init__(self, message: str, agent: int, seed: int | None = None, view: View | None = None) -> None:
        super().__init__(message)
        self.agent, self.seed, self.view = agent, seed, view

    def __reduce__(self) -> tuple:
        return type(self), (str(self), self.agent, self.seed, self.view)


def what_it_raised(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    text = "".join(traceback.format_exception_only(error)).strip()[:MAX_QUOTE]
    return f"raised {text} (at {frame.filename}, line {frame.lineno})"


def position_in_words(view: View) -> str:
    hand = " ".join(f"{high}-{low}" for high, low in view.hand)
    moves = ", ".join(f"{seat}: {view.rules.describe(action)}" for seat, action in view.history)
    return (
        f"Position: seat {view.seat} holds {hand}; ends {view.ends}; scores {view.scores}; "
        f"legal actions {view.legal_actions}.\nMoves this hand, by seat: {moves or 'none'}."
    )


class PendingDecision:
    """The decision that an agent was asked for, in memory that the parent of a worker can read too."""

    _HEAD = struct.Struct("dqqq")  # since when (0 between questions), agent, game, bytes of history
    SIZE = 4096
    LOADING = -1  # in place of a game

    def __init__(self, memory: Any = None) -> None:
        self._memory = bytearray(self.SIZE) if memory is None else memory

    def ask(self, agent: int, number: int, game: Game | None = None) -> None:
        history = bytes(itertools.chain.from_iterable(state_of(game).history)) if game else b""
        body = state_of(game).tables.tobytes() + history if game else b""
        self._memory[self._HEAD.size : self._HEAD.size + len(body)] = body
        self._HEAD.pack_into(self._memory, 0, time.monotonic(), agent, number, len(history))

    def answered(self) -> None:
        self._memory[:8] = bytes(8)

    def question(self) -> tuple[float, int, int] | None:
        """The seconds that it has been open, the agent and the game."""
        since, agent, number, _ = self._HEAD.unpack_from(self._memory)
        return (time.monotonic() - since, agent, number) if since else None

    def table_and_view(self, rules: Rules) -> tuple[np.void, View]:
        length = self._HEAD.unpack_from(self._memory)[-1]
        body = bytearray(self._memory[self._HEAD.size :])
        tables = np.frombuffer(body, Table.dtype, 1)
        history = body[Table.dtype.itemsize :][:length]
        pairs = list(zip(history[::2], history[1::2], strict=True))
        return tables[0], view_of(rules, tables, 0, int(tables[0]["seat"]), pairs)
