"""What an agent is, and the common ground of those that run as compiled code."""

import math
from collections.abc import Sequence
from typing import Protocol, TypeGuard, runtime_checkable

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.choose import choose, score_moves
from dominoes_rl.agents.compiled.state import GREEDY, HEURISTIC, MIND, RANDOM, new_minds
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.view import checked_view

NO_WEIGHTS = np.zeros(0, np.float32)


@runtime_checkable
class Agent(Protocol):
    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of `view.legal_actions`. Take any randomness from `rng`, so that seeds repeat games."""


class CompiledAgent:
    """An agent that kernels can play without Python, through `choose`."""

    def __init__(self, temperature: float = 0.0) -> None:
        self.temperature = checked_temperature(temperature)

    def _brain(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        """A fresh array of one mind, and its weights. Raises `InputError` for rules that it can't play."""
        raise NotImplementedError

    def act(self, view: View, rng: np.random.Generator) -> int:
        actions = choices(view)
        minds, weights = self._brain(view.rules)
        if len(actions) == 1:
            return actions[0]
        minds[0]["rng"] = rng.integers(2**63)
        return _choose_first(table_from_view(view), minds, weights)

    def probabilities(self, view: View) -> dict[int, float]:
        """The chance that `act` returns each legal action."""
        if len(choices(view)) == 1:
            return {view.legal_actions[0]: 1.0}
        mind = self._think(view)
        scores = mind["scores"][: mind["choices"]]
        ties_at_random = self.temperature == 0 and mind["kind"] <= GREEDY
        odds = scores == scores.max() if ties_at_random else softmax(scores, self.temperature)
        return dict(zip(view.legal_actions, (odds / odds.sum()).tolist(), strict=True))

    def _opinion(self, view: View) -> np.ndarray:
        """Roughly what each legal move is worth, in points."""
        return self._think(view)["scores"][: len(view.legal_actions)]

    def _think(self, view: View) -> np.void:
        """The mind after scoring the moves of a seat that can lay a tile."""
        minds, weights = self._brain(view.rules)
        _score_first(table_from_view(view), minds, weights)
        return minds[0]


class RuleBot(CompiledAgent):
    """`random`, `greedy` or `heuristic`."""

    def __init__(self, name: str, temperature: float = 0.0) -> None:
        super().__init__(temperature)
        self._kind = {"random": RANDOM, "greedy": GREEDY, "heuristic": HEURISTIC}[name]

    def _brain(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        minds = new_minds()
        minds[0]["kind"], minds[0]["temperature"] = self._kind, self.temperature
        return minds, NO_WEIGHTS


def checked_temperature(temperature: float) -> float:
    if not isinstance(temperature, int | float | np.number) or not 0 <= temperature < math.inf:
        raise InputError(f"temperature must be a number from 0 up, not {brief(temperature)}")
    return float(temperature)


def softmax(scores: np.ndarray, temperature: float) -> np.ndarray:
    """Chances that favour high scores. At temperature 0, the first of the best has them all."""
    if temperature == 0:
        return np.eye(len(scores))[scores.argmax()]
    odds = np.exp((scores - scores.max()) / temperature)
    return odds / odds.sum()


def choices(view: View) -> tuple[int, ...]:
    if not checked_view(view).legal_actions:
        raise InputError(f"seat {view.seat} isn't to move; ask the agent with game.view(game.seat)")
    return view.legal_actions


def is_compiled(agent: object) -> TypeGuard[CompiledAgent]:
    """A subclass with its own `act` is Python code like any other."""
    return isinstance(agent, CompiledAgent) and getattr(agent.act, "__func__", None) is CompiledAgent.act


def line_up(agents: Sequence[CompiledAgent], rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """A mind for each agent, and all their weights in one array, ready for `choose`."""
    brains = [agent._brain(rules) for agent in agents]
    minds = np.frombuffer(bytearray(b"".join(mind.tobytes() for mind, _ in brains)), MIND)
    minds["offset"] = np.cumsum([0, *(len(weights) for _, weights in brains)])[:-1]
    return minds, np.concatenate([NO_WEIGHTS, *(weights for _, weights in brains)])


@kernel
def _choose_first(tables: np.ndarray, minds: np.ndarray, weights: np.ndarray) -> int:
    return choose(tables[0], minds[0], weights)


@kernel
def _score_first(tables: np.ndarray, minds: np.ndarray, weights: np.ndarray) -> None:
    score_moves(tables[0], minds[0], weights)
