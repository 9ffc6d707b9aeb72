"""`expert` as a partner under the `latin` rules: python benchmarks/partner.py features|cross"""

import copy
import dataclasses
import sys

from players import heading, row, won

from dominoes_rl import Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.feature_names import SEAT_AND_NUMBER, move_features
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.evaluate import cross_play, evaluate

SEED = 20_291  # used for nothing else
RULES = Rules.named("latin")


def features(matches: int = 10_000) -> None:
    """How much the network gets from what a seat has shown, by hiding that from it."""
    network = load_agent("expert").network_for(RULES)
    heading("Hidden: the numbers laid and left open by", "Won against the whole network")
    for who, seat in (("The partner", "seat2."), ("The next seat", "seat1.")):
        shown = [name.startswith(seat) and name.endswith(tuple(SEAT_AND_NUMBER)) for name in move_features(4)]
        layers = copy.deepcopy(network.layers)
        layers[0][0][:, shown] = 0
        blind = Policy(dataclasses.replace(network, layers=layers))
        row(who, won(evaluate([blind, "expert"], RULES, matches=matches, seed=SEED).agents[0]))


def cross(matches: int = 10_000) -> None:
    print(cross_play(["heuristic", "expert"], RULES, matches=matches, seed=SEED))


if __name__ == "__main__":
    {"features": features, "cross": cross}[sys.argv[1]]()
