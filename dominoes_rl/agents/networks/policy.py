"""A trained network as an agent, and `expert`, which picks one of the shipped networks for the rules."""

import functools
from pathlib import Path

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.compiled.agent import CompiledAgent
from dominoes_rl.agents.compiled.state import FLAT, PER_MOVE, AgentState, CompiledAgents
from dominoes_rl.agents.explanation import Explanation, first_alike
from dominoes_rl.agents.networks.weights_file import Network, Setting
from dominoes_rl.agents.protocol import choices
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.rules import training_flags

UNNAMED = "this policy"
VALUE_ERROR = 3.0  # points; what is stated as the standard error of a network's gap between two moves

WEIGHTS = Path(__file__).parents[1] / "weights"


class Policy(CompiledAgent):
    """A trained network as an agent, as `load_agent` returns it for `expert` or a policy file.

    It plays the move that its network scores highest or, at a temperature above 0, samples one.
    """

    def __init__(self, network: Network, temperature: float = 0.0, name: str = UNNAMED) -> None:
        super().__init__(name, temperature)
        self.network = network

    def explain(self, view: View, rng: np.random.Generator | None = None) -> Explanation:
        """The value of each legal move in this `view`, and the move that it picks with this `rng`."""
        actions = choices(view)
        rng = rng or np.random.default_rng(0)
        values = {}
        if self.network_for(view.rules).architecture == "per-move" and view.rules.placement(actions[0]):
            values = dict(zip(actions, self.move_values(view).tolist(), strict=True))
        errors = dict.fromkeys(values, VALUE_ERROR)
        return Explanation(self.act(view, rng), values, self.probabilities(view), view, self, errors)

    # The rest is for the package's own use.

    def move_values(self, view: View) -> np.ndarray:
        state = self.scored(view)
        scores, points = (state[name][: state["choices"]] for name in ("scores", "values"))
        # The scores rank close moves better than the values do, so they set the order.
        points[np.argsort(-scores, kind="stable")] = np.sort(points)[::-1]
        alike = first_alike(view)
        return np.array([points[np.equal(alike, first)].max() for first in alike])

    def network_for(self, rules: Rules) -> Network:
        """The network that plays these `rules`. Raises `InputError` if there is none."""
        if Setting.of(rules) not in map(Setting.of, self.network.rules):
            raise self.refusal(rules, f"it was trained for {self.network.rules[0]}")
        return self.network

    def refusal(self, rules: Rules, reason: str) -> InputError:
        """The error for `rules` that it can't play, for this `reason`."""
        return InputError(
            f"{self.name} doesn't suit the rules in play ({rules}): {reason}. "
            f"Train a policy for them with: {' '.join(['dominoes-rl', 'train', *training_flags(rules)])}"
        )

    def compile(self, rules: Rules) -> CompiledAgents:
        network = self.network_for(rules)
        states = AgentState.zeros()
        widths = [network.layers[0][0].shape[1], *(len(bias) for _, bias in network.layers)]
        state = states[0]
        state["kind"] = FLAT if network.architecture == "flat" else PER_MOVE
        state["tanh"] = network.activation == "tanh"
        state["temperature"] = self.temperature
        state["depth"] = len(network.layers)
        state["widths"][: len(widths)] = widths
        return CompiledAgents(states, network.packed)


class Expert(Policy):
    """Plays double-six under any rules, with the network whose training came nearest to them."""

    def __init__(self, temperature: float = 0.0) -> None:
        super().__init__(_shipped("draw-2"), temperature, "expert")

    def network_for(self, rules: Rules) -> Network:
        if rules.max_pip != 6:
            raise self.refusal(rules, "it knows only the double-six set")
        return _shipped(nearest_network(rules))


def nearest_network(rules: Rules) -> str:
    """The name of a weights file. Where two could serve, this one won more against `heuristic`."""
    if rules.players == 3:
        return "three"
    if rules.players == 2:
        if rules.tiles_each > 10:  # few tiles are out of play, as late in a hand of Draw
            return "draw-2"
        if not rules.draw:
            return "block-2"
        return "draw-one" if rules.draw_limit in (1, 2) else "draw-2"
    if not rules.teams or (not rules.draw and rules.tiles_each < 6):  # teams trained with no tile out of play
        return "four"
    return "latin" if rules.blocked_scoring == "opponents" or rules.count == "all" else "teams"


@functools.cache
def _shipped(name: str) -> Network:
    return Network.load(WEIGHTS / f"{name}.safetensors", f"dominoes_rl/agents/weights/{name}.safetensors")
