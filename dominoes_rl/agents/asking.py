"""Asking an agent about one position or many, and checking what it answers."""

from typing import Any

import numpy as np

from dominoes_rl._support.checks import brief
from dominoes_rl.agents.compiled.positions import Positions, known_of
from dominoes_rl.agents.protocol import Agent, AgentError, choices, position_in_words
from dominoes_rl.engine import IllegalActionError, View
from dominoes_rl.engine.batch import first_illegal
from dominoes_rl.engine.match import as_action, why_illegal
from dominoes_rl.engine.table import NOTHING


class BatchError(AgentError, IllegalActionError):
    """`act_batch` didn't answer with a legal action for each row."""

    row, fault = 0, ""  # the first row at fault, and what is wrong


def checked_batch(answer: Any, positions: Positions, name: str) -> np.ndarray:
    """What the `act_batch` of the agent with this name returned, as a private array of legal actions."""
    try:
        actions = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
    except (TypeError, ValueError):
        actions = np.array(None)
    row = 0
    if actions.shape != (len(positions),):
        found = f"shape {actions.shape}" if actions.ndim else brief(answer)
        fault = f"act_batch must return an action for each row, in shape ({len(positions)},), not {found}"
    elif actions.dtype.kind not in "iu":
        fault = f"act_batch must return integers, not {actions.dtype}"
    elif (row := first_illegal(known_of(positions).tables, actions := actions.astype(np.int64))) == NOTHING:
        return actions
    else:
        view = positions.view(row)
        fault = f"in row {row}, {why_illegal(int(actions[row]), view.seat, view.legal_actions, view.rules)}"
    view = positions.view(row)
    error = BatchError(f"{name} broke the rules: {fault}.\n{position_in_words(view)}", 0, None, view)
    error.row, error.fault = row, fault
    raise error


def ask_batch(agent: Any, positions: Positions, rng: np.random.Generator) -> np.ndarray:
    return checked_batch(agent.act_batch(positions, rng), positions, class_name(agent))


def ask_one(agent: Agent, view: View, rng: np.random.Generator, who: str) -> int:
    """`who` starts the message if the action is illegal."""
    answer = agent.act(view, rng)
    if (action := as_action(answer)) not in view.legal_actions:
        raise IllegalActionError(who + why_illegal(answer, view.seat, view.legal_actions, view.rules))
    return action


def best_legal(
    scores: np.ndarray, positions: Positions, temperature: float, rng: np.random.Generator
) -> np.ndarray:
    """From a score for every action, each row's best legal one, or a sample at a temperature above 0."""
    if temperature:  # the best after Gumbel noise is a sample of the softmax
        scores = scores + temperature * rng.gumbel(size=scores.shape)
    return np.where(positions.action_mask, np.nan_to_num(scores), -np.inf).argmax(axis=1)


class OneAtATime:
    """Gives `act` to an agent that has only `act_batch`. All else is passed on to that agent."""

    runs_users_code = True

    def __init__(self, agent: Any) -> None:
        self.__wrapped__ = agent

    def act(self, view: View, rng: np.random.Generator) -> int:
        if len(choices(view)) == 1:
            return view.legal_actions[0]
        return int(ask_batch(self.__wrapped__, Positions.of([view]), rng)[0])

    def act_batch(self, positions: Positions, rng: np.random.Generator) -> Any:
        return self.__wrapped__.act_batch(positions, rng)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # such as what pickle looks for, before there is an agent to ask
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)


def unwrapped(agent: Any) -> Any:
    return agent.__wrapped__ if isinstance(agent, OneAtATime) else agent


def class_name(agent: object) -> str:
    return type(unwrapped(agent)).__name__
