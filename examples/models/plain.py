"""A plain network on the observation. Train it with: dominoes-rl train examples/models/plain.toml"""

from torch import Tensor, nn

from dominoes_rl import Rules
from dominoes_rl.agents import Positions
from dominoes_rl.envs import observation_slices


class Plain(nn.Module):
    def __init__(self, rules: Rules, width: int = 128) -> None:
        super().__init__()
        size = max(part.stop for part in observation_slices(rules).values())
        self.layers = nn.Sequential(
            nn.Linear(size, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, rules.num_actions),
        )

    def forward(self, positions: Positions) -> Tensor:
        return self.layers(positions.observation.float())  # (B, num_actions)
