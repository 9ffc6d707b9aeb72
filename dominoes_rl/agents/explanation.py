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
    """`values` are the mover's expected net points this hand, adjusted for the match score."""

    action: int
    values: dict[int, float]  # empty for a draw or a pass
    probabilities: dict[int, float]  # of playing each legal action
    _view: View = field(repr=False)
    _reader: CompiledAgent = field(repr=False, compare=False)

    @functools.cached_property
    def beliefs(self) -> Whereabouts:
        """As `Beliefs.probabilities`, but sampled, and reading the other seats' choices too."""
        return Guesses(self._view, self._reader, GUESSES, np.random.default_rng(0)).whereabouts()
