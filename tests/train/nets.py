"""Users' models."""

import torch
from torch import nn


def named(name):
    return f"{__file__}:{name}"


class Small(nn.Module):
    """It scores each move from its features."""

    def __init__(self, rules, width=16):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(143, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, positions):
        scores = self.layers(positions.move_features)[..., 0] * (positions.moves >= 0)
        blank = scores.new_zeros(len(positions), positions.rules.num_actions)
        return blank.scatter_add(1, positions.moves.clamp(min=0), scores)


class Everything(nn.Module):
    """Every kind of parameter, with dropout and running statistics."""

    def __init__(self, rules):
        super().__init__()
        self.embedding = nn.Embedding(rules.num_actions + 1, 8, padding_idx=0)
        self.gru = nn.GRU(8, 8, batch_first=True)
        self.attention = nn.MultiheadAttention(8, 2, dropout=0.1, batch_first=True)
        self.convolution = nn.Conv1d(8, 8, 1)
        self.norms = nn.Sequential(nn.BatchNorm1d(8), nn.LayerNorm(8))
        self.wide = nn.Linear(8, 1100, bias=False)
        self.head = nn.Linear(1100, rules.num_actions, bias=False)
        self.scale, self.unused = nn.Parameter(torch.tensor(1.0)), nn.Linear(2, 2)
        self.frozen = nn.Parameter(torch.ones(3), requires_grad=False)

    def forward(self, positions):
        turns = self.gru(self.embedding(positions.history[:, :6, 1] + 1))[0]
        turns = self.convolution(self.attention(turns, turns, turns)[0].transpose(1, 2))
        return self.scale * self.head(self.wide(self.norms(turns.mean(2))))
