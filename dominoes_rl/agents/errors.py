"""The errors for an agent that misbehaves."""

import traceback
from typing import Any, Literal

from dominoes_rl._support.checks import InputError
from dominoes_rl.engine.match import IllegalActionError
from dominoes_rl.engine.view import View

FaultKind = Literal["error", "illegal", "timeout", "exit", "rules"]

MAX_QUOTE = 300  # characters of an agent's own error


class AgentError(InputError):
    """An agent raised, answered with no legal action, ran out of time or killed its process.

    Args:
        message: What happened, and how to repeat it.
        agent: The agent's place in the list of agents, counted from 0.
        seed: The seed of the `Game` in which it happened, or None if it happened in no game.
        view: The position that it was asked about, or None if it failed while it loaded.

    The last three are also attributes.

    Attributes:
        kind: "error" if it raised or couldn't be loaded, "illegal" if its answer was no legal action,
            "timeout", "exit" if it ended its process, or "rules" if it wasn't made for the rules in play.
    """

    kind: FaultKind = "error"

    def __init__(self, message: str, agent: int, seed: int | None = None, view: View | None = None) -> None:
        super().__init__(message)
        self.agent = agent
        self.seed = seed
        self.view = view
        self.reason = message  # without where it happened

    def __reduce__(self) -> tuple:
        return type(self), (str(self), self.agent), vars(self)


class IllegalAnswerError(AgentError, IllegalActionError):
    """`act` or `act_batch` didn't answer with a legal action. `row` is the first row at fault."""

    kind: FaultKind = "illegal"

    def __init__(self, name: str, why: str, view: View, row: int = 0) -> None:
        super().__init__(f"{name} broke the rules: {why}.\n{position_in_words(view)}", 0, None, view)
        self.fault = f"broke the rules: {why}"
        self.row = row

    def __reduce__(self) -> tuple:
        return type(self), ("", "", self.view), vars(self) | {"args": self.args}


class ProgramError(InputError):
    """A program didn't answer with a legal move."""

    def __init__(self, fault: str, kind: FaultKind = "error") -> None:
        super().__init__(fault)
        self.fault = fault  # the message will start with the program's name
        self.kind = kind


def agent_error(kind: FaultKind, reason: str, agent: int, where: str = "", **position: Any) -> AgentError:
    """`position` is the error's `seed` and `view`."""
    error = AgentError(f"{reason}\n{where}".rstrip(), agent, **position)
    error.kind = kind
    error.reason = reason
    return error


def what_it_raised(error: BaseException) -> str:
    if isinstance(error, ProgramError | IllegalAnswerError):
        return error.fault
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
