"""A transformer over the history. Train it with: dominoes-rl train examples/models/transformer.toml

Each legal move is a token that attends to the other moves and to the latest turns. The history doesn't say
what the mover holds, so a move's token also has the observation's count of each of its two numbers.
"""

import torch
from torch import Tensor, nn

from dominoes_rl import Rules
from dominoes_rl.agents import Positions
from dominoes_rl.envs import observation_slices


class Transformer(nn.Module):
    def __init__(self, rules: Rules, width: int = 32, depth: int = 1, turns: int = 12) -> None:
        super().__init__()
        self.turns = turns
        self.numbers = rules.max_pip + 1
        self.slices = observation_slices(rules)
        self.past_action = nn.Embedding(rules.num_actions, width)
        self.seat = nn.Embedding(rules.players, width)
        self.age = nn.Embedding(turns, width)
        self.move = nn.Embedding(rules.num_actions, width)
        self.counts = nn.Linear(4, width)
        layer = nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, depth, nn.LayerNorm(width), enable_nested_tensor=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, positions: Positions) -> Tensor:
        history = positions.history  # (B, longest, 2)
        moves = positions.moves.clamp(min=0)  # (B, most)
        history = nn.functional.pad(history, (0, 0, 0, 1), value=-1)  # before a lead, it is empty
        ages = torch.arange(self.turns, device=moves.device)
        latest = (history[:, :, 0] >= 0).sum(1, keepdim=True) - 1 - ages  # (B, turns); below 0 is padding
        seats, actions = history.take_along_dim(latest.clamp(min=0)[..., None], 1).clamp(min=0).unbind(2)
        past = self.past_action(actions) + self.seat(seats) + self.age(ages)  # (B, turns, width)

        held, unseen = (positions.observation[:, self.slices[name]].float() for name in ("held", "unseen"))
        numbers = moves // self.numbers % self.numbers, moves % self.numbers  # matched, and opened
        counts = torch.stack([each.gather(1, number) for each in (held, unseen) for number in numbers], 2)
        tokens = torch.cat([self.move(moves) + self.counts(counts), past], 1)  # (B, most + turns, width)

        padding = torch.cat([positions.moves < 0, latest < 0], 1)
        scores = self.score(self.encoder(tokens, src_key_padding_mask=padding)[:, : moves.shape[1]])[..., 0]
        everything = scores.new_zeros(len(positions), positions.rules.num_actions)
        return everything.scatter_add(1, moves, scores * (positions.moves >= 0))
