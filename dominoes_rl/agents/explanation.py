"""What an agent can say about a decision."""

import functools
from dataclasses import dataclass, field

import numpy as np

from dominoes_rl.agents.beliefs import Whereabouts, unseen_tiles
from dominoes_rl.agents.compiled.agent import CompiledAgent
from dominoes_rl.agents.guesses import Guesses
from dominoes_rl.engine import View
from dominoes_rl.engine.tiles import SUIT, mask_of

GUESSES = 600


@dataclass(frozen=True)
class Explanation:
    """What an agent's `explain` says about a decision.

    Attributes:
        action: The action that the agent picks.
        values: For each legal action, the mover's expected net points in this hand, adjusted for the score of
            the match unless they are exact. It is empty for a draw or a pass.
        probabilities: For each legal action, the probability that the agent picks it.
        errors: For each action in `values`, the standard error of how far it is behind the best.
        exact: Whether the position was solved, so that the values are the net points under best play.
    """

    action: int
    values: dict[int, float]
    probabilities: dict[int, float]
    _view: View = field(repr=False)
    _guide: CompiledAgent = field(repr=False, compare=False)
    errors: dict[int, float] = field(default_factory=dict)
    exact: bool = False

    @functools.cached_property
    def beliefs(self) -> Whereabouts:
        """As `Beliefs.probabilities`, but sampled, and reading the other seats' choices too."""
        return Guesses(self._view, self._guide, np.random.default_rng(0)).whereabouts(GUESSES)


def first_alike(view: View) -> list[int]:
    """For each legal move, the place of the first that is sure to end the hand as it does, or else its own.

    The last tile goes out at either end. Moves that close the line differ only in the dots that they shed.
    """
    if len(view.hand) == 1:
        return [0] * len(view.legal_actions)
    unlaid = unseen_tiles(view) | mask_of(view.hand)
    places = []
    closing = dict[int, int]()
    for place, action in enumerate(view.legal_actions):
        matched, opened = divmod(action, view.rules.max_pip + 1)
        other = sum(view.ends) - matched if view.ends else matched
        closes = not unlaid & ~mask_of([(matched, opened)]) & int(SUIT[opened] | SUIT[other])
        places.append(closing.setdefault(matched + opened, place) if closes else place)
    return places
