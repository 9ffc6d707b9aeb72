"""A trained network as an agent."""

from collections.abc import Sequence

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.compiled.agent import CompiledAgent, choices
from dominoes_rl.agents.compiled.state import FLAT, PER_MOVE, new_minds
from dominoes_rl.agents.explanation import Explanation
from dominoes_rl.agents.networks.weights_file import Network, Setting
from dominoes_rl.engine import Rules, View


class Policy(CompiledAgent):
    """Plays the move its network scores highest, or samples at a temperature above 0."""

    def __init__(
        self, network: Network | Sequence[Network], temperature: float = 0.0, name: str = "this policy"
    ) -> None:
        super().__init__(temperature)
        self._name = name
        self._networks: dict[Setting, tuple[Network, np.ndarray]] = {}
        for each in [network] if isinstance(network, Network) else network:
            weights = np.concatenate([part.ravel() for w, b in each.layers for part in (w.T, b)], dtype="f4")
            self._networks |= {Setting.of(rules): (each, weights) for rules in each.rules}

    def explain(self, view: View, rng: np.random.Generator | None = None) -> Explanation:
        """The value of each legal move, and where the hidden tiles probably are."""
        actions = choices(view)
        rng, values = rng or np.random.default_rng(0), {}
        if self._network_for(view.rules).architecture == "per-move" and view.rules.placement(actions[0]):
            values = dict(zip(actions, self._opinion(view).tolist(), strict=True))
        return Explanation(self.act(view, rng), values, self.probabilities(view), view, self)

    def _opinion(self, view: View) -> np.ndarray:
        mind = self._think(view)
        scores, points = (mind[name][: mind["choices"]] for name in ("scores", "values"))
        # The scores rank close moves better than the values do, so they set the order.
        points[np.argsort(-scores, kind="stable")] = np.sort(points)[::-1]
        return points

    def _network_for(self, rules: Rules) -> Network:
        if Setting.of(rules) not in self._networks:
            trained = [network.rules[0] for network, _ in self._networks.values()]
            known = (
                f"it was trained for {trained[0]}"
                if len(set(trained)) == 1
                else "it knows the standard tables"
            )
            raise InputError(
                f"{self._name} doesn't suit the rules in play ({rules}): {known}. "
                f"Train a policy for them with: {' '.join(['dominoes-rl', 'train', *table_flags(rules)])}"
            )
        return self._networks[Setting.of(rules)][0]

    def _brain(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        network, minds = self._network_for(rules), new_minds()
        widths = [network.layers[0][0].shape[1], *(len(bias) for _, bias in network.layers)]
        mind = minds[0]
        mind["kind"] = FLAT if network.architecture == "flat" else PER_MOVE
        mind["tanh"] = network.activation == "tanh"
        mind["temperature"] = self.temperature
        mind["depth"] = len(network.layers)
        mind["widths"][: len(widths)] = widths
        return minds, self._networks[Setting.of(rules)][1]


def table_flags(rules: Rules) -> list[str]:
    """The command-line flags for those of the rules that a policy has to be trained on."""
    flags = {
        f"--players {rules.players}": rules.players != 2,
        "--block": not rules.draw,
        "--teams": rules.teams,
        f"--max-pip {rules.max_pip}": rules.max_pip != 6,
        f"--hand-size {rules.hand_size}": rules.hand_size is not None,
    }
    return [word for flag, needed in flags.items() if needed for word in flag.split()]
