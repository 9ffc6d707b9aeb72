"""How every example ends: its network becomes an agent, which has to beat `random`."""

import sys
from collections.abc import Callable

import numpy as np
import torch

from dominoes_rl import Rules, View
from dominoes_rl.envs import observation_of
from dominoes_rl.evaluate import evaluate

HANDS = 4000


class NetworkAgent:
    """Plays the legal action to which a network gives the highest number."""

    def __init__(self, network: Callable[[torch.Tensor], torch.Tensor]) -> None:
        self.network = network

    @torch.no_grad()
    def act(self, view: View, rng: np.random.Generator) -> int:
        scores = self.network(torch.tensor(observation_of(view)).float()).tolist()
        return max(view.legal_actions, key=scores.__getitem__)


def must_beat_random(network: torch.nn.Module) -> None:
    agents = [NetworkAgent(network), "random"]
    score = evaluate(agents, Rules(draw=False), hands=HANDS, seed=1, workers=1).agents[0]
    low, high = score.points_per_hand_ci
    print(f"Net points a hand against random: {score.points_per_hand:+.2f} ({low:+.2f} to {high:+.2f})")
    if low <= 0:
        sys.exit("That isn't clearly above random.")
