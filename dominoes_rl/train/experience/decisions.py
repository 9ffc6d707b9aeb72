"""`Decisions`: one turn of many games, as tensors.

Decisions differ in how many legal moves they have, so the moves are laid end to end, a row each. Comments
give shapes with D for the number of decisions and M for the number of moves:

    counts     2      3        (D,)
    actions    8 12   3 5 40   (M,)
    decision   0 0    1 1 1    (M,)

An illegal action has no row, and that is all the masking there is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dominoes_rl.engine import Rules
from dominoes_rl.engine.batch import GameBatch


@dataclass
class Decisions:
    games: np.ndarray  # (D,) which game each is in
    seats: np.ndarray  # (D,) which seat decides
    counts: np.ndarray  # (D,) how many legal moves it has
    actions: np.ndarray  # (M,)
    decision: Tensor  # (M,) which decision each move belongs to
    features: Tensor  # (M, F) what the seat knows about each move
    hidden: Tensor  # (M, H) what only the critic may know
    known: Sequence[tuple[Rules, GameBatch]] = ()  # for a user's model: the positions under each set of rules

    def __len__(self) -> int:
        return len(self.counts)

    def sum(self, values: Tensor) -> Tensor:
        """(M,) to (D,): the sum over each decision's moves."""
        return values.new_zeros(len(self)).index_add(0, self.decision, values)

    def mean(self, values: Tensor) -> Tensor:
        """The sum of all these values over the number of decisions, or 0 if there is none."""
        return values.sum() / max(len(self), 1)

    def max(self, values: Tensor) -> Tensor:
        """(M,) to (D,): the highest among each decision's moves."""
        return values.new_zeros(len(self)).scatter_reduce(
            0, self.decision, values, "amax", include_self=False
        )

    def argmax(self, values: Tensor) -> Tensor:
        """(M,) to (D,): the row of each decision's best move, or of the first of them."""
        rows = torch.arange(len(values), device=values.device)
        is_best = ~(values < self.max(values)[self.decision])
        return -self.max(torch.where(is_best, -rows, -len(rows)))

    def rows_of(self, actions: np.ndarray) -> Tensor:
        """(D,) to (D,): the row of one action of each decision."""
        rows = np.flatnonzero(self.actions == np.repeat(actions, self.counts))
        return torch.as_tensor(rows, device=self.decision.device)

    def epsilon_greedy(self, values: Tensor, epsilon: float, rng: np.random.Generator) -> Tensor:
        """(M,) to (D,): the row of each decision's best move or, with probability epsilon, of any move."""
        any_move = np.cumsum(self.counts) - 1 - rng.integers(self.counts)
        rows = np.where(rng.random(len(self)) < epsilon, any_move, self.argmax(values).cpu().numpy())
        return torch.as_tensor(rows, device=values.device)

    def log_softmax(self, logits: Tensor) -> Tensor:
        """(M,) to (M,): the logs of probabilities that add up to 1 within each decision."""
        shifted = logits - self.max(logits.detach())[self.decision]
        return shifted - self.sum(shifted.exp()).log()[self.decision]

    def sample(self, probs: Tensor, rng: np.random.Generator) -> Tensor:
        """(M,) to (D,): the row of one move of each decision, picked with these probabilities."""
        # Decision k's probabilities fill the stretch from k to k + 1 of the running total.
        totals = np.cumsum(probs.cpu().numpy(), dtype=np.float64)
        last = np.cumsum(self.counts) - 1
        rows = np.searchsorted(totals, totals[last] - rng.random(len(last)))
        return torch.as_tensor(rows.clip(last - self.counts + 1, last), device=probs.device)
