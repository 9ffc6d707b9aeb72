"""What an agent can say about a decision."""

import functools
from dataclasses import dataclass, field

import numpy as np

from dominoes_rl.agents.beliefs.guesses import Guesses
from dominoes_rl.agents.beliefs.posterior import Whereabouts
from dominoes_rl.agents.compiled.agent import CompiledAgent
from dominoes_rl.engine import View

GUESSES = 600


@dataclass(frozen=True)
class Explanation:
    """What an agent's `explain` says about a decision.

    Attributes:
        action: The action that the agent picks.
        values: For each legal action, the mover's expected net points in this hand, adjusted for the score of
            the match. It is empty for a draw or a pass.
        probabilities: For each legal action, the probability that the agent picks it.
    """

    action: int
    values: dict[int, float]
    probabilities: dict[int, float]
    _view: View = field(repr=False)
    _guide: CompiledAgent = field(repr=False, compare=False)

    @functools.cached_property
    def beliefs(self) -> Whereabouts:
        """As `Beliefs.probabilities`, but sampled, and reading the other seats' choices too."""
        return Guesses(self._view, self._guide, GUESSES, np.random.default_rng(0)).whereabouts()
