"""A graph network over the seven numbers, beside the move features. See graph.toml for how to train it.

The numbers are the nodes, and a tile is an edge between two of them. There are three kinds of edge: the
mover's tiles, the unseen tiles, and those of the unseen tiles that the next seat is likely to hold. No weight
belongs to one number, so what it learns about fives it also knows about twos.
"""

import torch
from torch import Tensor, nn

from dominoes_rl import Game, Rules
from dominoes_rl.agents import Positions
from dominoes_rl.envs import observation_slices

COUNTS = (
    "held",
    "unseen",
    "could_hold",
    "opened",
    "covered",
    "left_open",
    "ends",
)  # a row or more of numbers


class Graph(nn.Module):
    def __init__(self, rules: Rules, width: int = 32, rounds: int = 2) -> None:
        super().__init__()
        self.numbers = rules.max_pip + 1
        self.slices = observation_slices(rules)
        high, low = torch.tril_indices(self.numbers, self.numbers)  # tiles in the observation's order
        tile = torch.zeros(self.numbers, self.numbers, dtype=torch.long)
        tile[high, low] = tile[low, high] = torch.arange(len(high))
        self.register_buffer("tile", tile, persistent=False)

        game = Game(rules, seed=0)
        features = len(Positions.of([game.view(game.seat)]).feature_names)
        inputs = 2 + 4 * rules.players + 1 + 4
        self.embed = nn.Linear(inputs, width)
        self.rounds = nn.ModuleList(nn.Linear(4 * width, width) for _ in range(rounds))
        self.head = nn.Sequential(
            nn.Linear(features + 4 * width, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, positions: Positions) -> Tensor:
        batch = len(positions)
        observation = positions.observation.float()
        part = {name: observation[:, where] for name, where in self.slices.items()}
        rows = {name: part[name].view(batch, -1, self.numbers) for name in COUNTS}
        ends = rows.pop("ends").sum(1)  # (B, numbers): how many ends show each

        mine = part["hand"]  # (B, tiles)
        unseen = (1 - mine - part["laid"].view(batch, -1, mine.shape[1]).sum(1))[:, self.tile]  # (B, 7, 7)
        room = rows["could_hold"][:, 1] / part["unseen"].sum(1, keepdim=True).clamp(min=1)
        likely = unseen * torch.minimum(room[:, :, None], room[:, None, :])
        edges = torch.stack([mine[:, self.tile], unseen, likely], 2)  # (B, 7, 3, 7)

        number = torch.arange(self.numbers, device=ends.device).expand(batch, -1) / 6
        doubles = edges.diagonal(dim1=1, dim2=3)  # (B, 3, 7)
        inputs = torch.cat([*(row / 3 for row in rows.values()), ends[:, None], number[:, None], doubles], 1)
        nodes = self.embed(inputs.transpose(1, 2)).relu()  # (B, 7, width)
        for layer in self.rounds:
            messages = (edges.flatten(1, 2) @ nodes).view(batch, self.numbers, -1) / 2  # (B, 7, 3 * width)
            nodes = nodes + layer(torch.cat([nodes, messages], 2)).relu()

        # Score each legal move from its features, the nodes that it touches and the mean of all nodes.
        row, place = (positions.moves >= 0).nonzero(as_tuple=True)  # (M,)
        action = positions.moves[row, place]
        matched = action // self.numbers % self.numbers
        opened = action % self.numbers
        both_ends = (ends[:, None] @ nodes)[:, 0]
        context = [nodes[row, matched], nodes[row, opened], both_ends[row], nodes.mean(1)[row]]
        scores = self.head(torch.cat([positions.move_features[row, place], *context], 1))[:, 0]
        return scores.new_zeros(batch, positions.rules.num_actions).index_put((row, action), scores)
