"""A trained network as an agent."""

import numpy as np

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.base import CompiledAgent
from dominoes_rl.agents.mind import FLAT, PER_MOVE, new_minds
from dominoes_rl.agents.weights_file import Network, Setting
from dominoes_rl.engine import Rules


class Policy(CompiledAgent):
    """Plays the move its network scores highest, or samples at a temperature above 0."""

    def __init__(self, network: Network, temperature: float = 0.0, name: str = "this policy") -> None:
        super().__init__(temperature)
        self._network, self._name = network, name
        self._settings = set(map(Setting.of, network.rules))
        self._weights = np.concatenate(
            [part.ravel() for w, b in network.layers for part in (w.T, b)], dtype="f4"
        )
        self._widths = [network.layers[0][0].shape[1], *(len(bias) for _, bias in network.layers)]

    def _brain(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        if Setting.of(rules) not in self._settings:
            raise InputError(
                f"{self._name} was trained for {self._network.rules[0]} and doesn't suit {rules}; "
                f"train one with: {training_command(rules)}"
            )
        minds = new_minds()
        mind = minds[0]
        mind["kind"] = FLAT if self._network.architecture == "flat" else PER_MOVE
        mind["tanh"] = self._network.activation == "tanh"
        mind["temperature"] = self.temperature
        mind["depth"] = len(self._widths) - 1
        mind["widths"][: len(self._widths)] = self._widths
        return minds, self._weights


def training_command(rules: Rules) -> str:
    flags = {
        f"--players {rules.players}": rules.players != 2,
        "--block": not rules.draw,
        "--teams": rules.teams,
        f"--max-pip {rules.max_pip}": rules.max_pip != 6,
        f"--hand-size {rules.hand_size}": rules.hand_size is not None,
    }
    return " ".join(
        ["dominoes-rl train", *(flag for flag, needed in flags.items() if needed), "--out runs/mine"]
    )
