"""What an agent is, and the checks that all of ours share."""

import inspect
import math
import sys
from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine.rebuild import checked_view
from dominoes_rl.engine.rules import Rules
from dominoes_rl.engine.view import View


@runtime_checkable
class Agent(Protocol):
    """A player. Any object with an `act` method like this one is an agent; it needn't inherit from anything.

    It may have two more methods. `act_batch(positions, rng)`, beside `act` or instead of it, returns an
    action for each row of a `Positions`. `reset()` is called when a game starts, for an agent's notes.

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


class PackageAgent:
    """The base of the agents that this package defines. It says how far each can be trusted.

    Its `act` must be that of a direct subclass. One that is overridden further down counts as a user's.
    One whose code and attributes don't tell how it plays also has `own_fingerprint`: a hash, or None.
    """

    __slots__ = ()

    runs_users_code = False  # as a torch model does, so that it may remember, hang or fail
    keeps_time_itself = False  # it stands for code in another process, and holds that to the time limit

    def check_rules(self, rules: Rules) -> None:
        """Raise `InputError` if it can't play these `rules`."""


def is_ours(agent: object) -> bool:
    """Whether it plays by this package's code alone, and so needs no watching."""
    return _acts_as_packaged(agent) and not agent.runs_users_code


def check_rules(agent: object, rules: Rules) -> None:
    """Raise `InputError` if this is one of our agents, or a model that we trained, and can't play these."""
    if _acts_as_packaged(agent):
        agent.check_rules(rules)


def acts_in_batches(agent: object) -> bool:
    """Whether to ask its `act_batch`. A subclass that overrides only `act` means that to be used."""
    if not callable(getattr(agent, "act_batch", None)):
        return False
    definer = _definer_of_act(agent)
    return definer is None or "act_batch" in vars(definer)


def _acts_as_packaged(agent: object) -> TypeGuard[PackageAgent]:
    """A user's subclass with an `act` or an `act_batch` of its own doesn't."""
    return PackageAgent in getattr(_definer_of_act(agent), "__bases__", ())


def _definer_of_act(agent: object) -> object:
    """The agent itself or the nearest of its classes, whichever first has `act` or `act_batch`. Or None."""
    for place in (agent, *type(agent).__mro__):
        names = getattr(place, "__dict__", {})
        if "act" in names or "act_batch" in names:
            return place
    return None


def takes(function: Any, *arguments: object) -> bool:
    """Whether this is something to call, with this many arguments."""
    if not callable(function):
        return False
    try:
        signature_of(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature to read
        pass
    return True


def signature_of(function: Any) -> inspect.Signature:
    """The signature of a user's function. From Python 3.14, its annotations may name what doesn't exist."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, follow_wrapped=False, annotation_format=Format.STRING)
    return inspect.signature(function, follow_wrapped=False)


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
