"""`expert`: the shipped networks, and which of them plays which rules."""

import functools
from pathlib import Path

from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.engine import Rules

WEIGHTS = Path(__file__).parents[1] / "weights"
STANDARD = ("block-2", "draw-2", "four", "teams", "three")  # the others are for house rules


class Expert(Policy):
    """Plays double-six under any rules, with the network whose training came nearest to them."""

    def __init__(self, temperature: float = 0.0, name: str = "expert") -> None:
        super().__init__(list(map(_shipped, STANDARD)), temperature, name)

    def network_for(self, rules: Rules) -> Network:
        if rules.max_pip != 6:
            raise self.refusal(rules, "it knows only the double-six set")
        return _shipped(nearest_network(rules))

    def networks_behind(self, rules: Rules) -> list[Network]:
        nearest = nearest_network(rules)
        return super().networks_behind(rules) + ([] if nearest in STANDARD else [_shipped(nearest)])


class Guide(Expert):
    """What plays `master`'s play-outs: `expert`, or in the standard game a smaller and quicker copy of it."""

    def network_for(self, rules: Rules) -> Network:
        is_standard = rules == Rules(target=rules.target)
        return _shipped("guide") if is_standard else super().network_for(rules)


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
    return Network.load(WEIGHTS / f"{name}.safetensors")
