"""Search over guessed deals: `search` guides it with the heuristic, and `master` with a network."""

import numpy as np

from dominoes_rl._support.checks import whole_number
from dominoes_rl.agents.beliefs.guesses import Guesses
from dominoes_rl.agents.beliefs.posterior import MAX_SAMPLES
from dominoes_rl.agents.compiled.agent import CompiledAgent
from dominoes_rl.agents.explanation import Explanation, first_alike
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.protocol import checked_temperature, choices, softmax
from dominoes_rl.agents.search.endgame import solved_values
from dominoes_rl.agents.search.match_odds import typical_points
from dominoes_rl.agents.search.playouts import play_out
from dominoes_rl.agents.search.rounds import Rounds, SearchSettings
from dominoes_rl.agents.search.tree import HEURISTIC_SCORE, NETWORK_SCORE, Tree
from dominoes_rl.engine import Rules, View

DEALS_A_PLAY_OUT = 0.5  # how many deals are guessed and weighed, for each that a move is played out in


class Search:
    """`search` or `master`, as `load_agent` returns them.

    It guesses the hidden tiles many times, and plays each legal move out in each guess. The play-outs grow a
    tree of the decisions that follow, and moves that stay in the running get more of them.

    Attributes:
        samples: The most play-outs for one decision. Raise it for a stronger and slower player.
        temperature: 0 plays the best move, and more samples from a softmax of the values.
    """

    def __init__(
        self,
        player: CompiledAgent,
        settings: SearchSettings,
        temperature: float = 0.0,
        guide: CompiledAgent | None = None,
    ) -> None:
        # The player's opinion of the moves is the prior. It also guides the play-outs, unless another does.
        self._player, self._guide, self._settings = player, guide or player, settings
        self.samples, self.temperature = settings.samples, checked_temperature(temperature)

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of the legal actions in this `view`. The guesses come from `rng`."""
        actions = choices(view)
        self.check_rules(view.rules)  # even when the move is forced
        return actions[0] if len(actions) == 1 else self.explain(view, rng).action

    def explain(self, view: View, rng: np.random.Generator | None = None) -> Explanation:
        """The value of each legal move in this `view`, and the move that it picks with this `rng`."""
        rng, actions = rng or np.random.default_rng(0), choices(view)
        if not view.rules.placement(actions[0]):
            return Explanation(actions[0], {}, {actions[0]: 1.0}, view, self._player)
        exact = solved_values(view)
        points, errors = self._sampled_values(view, rng) if exact is None else (exact, np.zeros(len(exact)))
        probs = softmax(points, self.temperature)
        values, probabilities, by_action = (
            dict(zip(actions, each.tolist(), strict=True)) for each in (points, probs, errors)
        )
        action = int(rng.choice(actions, p=probs))
        return Explanation(action, values, probabilities, view, self._player, by_action, exact is not None)

    def check_rules(self, rules: Rules) -> None:
        """Raise `InputError` if it can't play these `rules`. This is for the package's own use."""
        self._player.check_rules(rules)

    def _sampled_values(self, view: View, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each legal move's value in points, and the standard error of its gap to the best."""
        settings = self._settings.with_samples(whole_number("samples", self.samples, 1, MAX_SAMPLES))
        distinct, same_as = np.unique(first_alike(view), return_inverse=True)
        actions, typical = np.array(view.legal_actions)[distinct], typical_points(view.rules)
        if isinstance(self._guide, Policy):
            unit, guides_typical = NETWORK_SCORE, typical_points(self._guide.network_for(view.rules).rules[0])
        else:
            unit, guides_typical = HEURISTIC_SCORE, typical
        rounds = Rounds(unit * self._player.move_scores(view)[distinct], view, settings)
        guesses = Guesses(view, self._guide, rng)
        tree = Tree.for_samples(settings.samples, typical, guides_typical)
        while size := rounds.next_size():
            outcomes = np.empty((size, len(rounds.running)))
            deals = guesses.sample(size, among=max(int(size * DEALS_A_PLAY_OUT), 1))
            play_out(deals, guesses.guide, tree, actions[rounds.running], outcomes)
            rounds.add(outcomes)
        return typical * rounds.values[same_as], typical * rounds.errors[same_as]
