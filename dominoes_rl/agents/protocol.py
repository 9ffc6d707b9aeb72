"""What an agent is, and the checks that all of ours share."""

import math
from typing import Protocol, runtime_checkable

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.view import View, checked_view


@runtime_checkable
class Agent(Protocol):
    """A player. Any object with an `act` method like this one is an agent; it needn't inherit from anything.

    >>> class Heaviest:
    ...     def act(self, view, rng):
    ...         return max(view.legal_actions, key=lambda action: sum(view.rules.placement(action) or ()))
    >>> isinstance(Heaviest(), Agent)
    True
    """

    def act(self, view: View, rng: np.random.Generator) -> int:
        """Choose an action.

        Args:
            view: All that the seat to move may know.
            rng: The source of any randomness, so that a seed repeats a game.

        Returns:
            One of `view.legal_actions`.
        """


def is_ours(agent: object) -> bool:
    """Whether it plays by this package's code. A subclass with an `act` of its own doesn't."""
    return str(getattr(getattr(agent, "act", None), "__module__", "")).startswith("dominoes_rl.")


def check_rules(agent: object, rules: Rules) -> None:
    """Raise `InputError` if this is one of our agents, and it can't play these rules."""
    if is_ours(agent) and hasattr(agent, "check_rules"):
        agent.check_rules(rules)


def choices(view: View) -> tuple[int, ...]:
    """The legal actions of a view that an agent is asked about."""
    if not checked_view(view).legal_actions:
        raise InputError(f"seat {view.seat} isn't to move; ask the agent with game.view(game.seat)")
    return view.legal_actions


def checked_temperature(temperature: float) -> float:
    if not isinstance(temperature, int | float | np.number) or not 0 <= temperature < math.inf:
        raise InputError(f"temperature must be a number from 0 up, not {brief(temperature)}")
    return float(temperature)


def softmax(scores: np.ndarray, temperature: float) -> np.ndarray:
    """Probabilities that favour high scores. At temperature 0, the first of the best has them all."""
    if temperature == 0:
        return np.eye(len(scores))[scores.argmax()]
    odds = np.exp((scores - scores.max()) / temperature)
    return odds / odds.sum()
