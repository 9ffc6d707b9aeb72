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

from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.feature_names import num_features
from dominoes_rl.agents.compiled.features import describe_move
from dominoes_rl.agents.compiled.hand_estimates import estimate_hands, see_hands
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.engine import Rules
from dominoes_rl.engine.batch import GameBatch
from dominoes_rl.engine.play import MAX_CHOICES, legal_actions
from dominoes_rl.train.config import TrainConfig, settings_of
from dominoes_rl.train.experience.critic_features import describe_hidden, hidden_features
from dominoes_rl.train.settings import WithCritic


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


class Describer:
    def __init__(self, config: TrainConfig, device: torch.device) -> None:
        players = config.rules.players
        has_critic = isinstance(settings_of(config), WithCritic)
        self._for_user = config.model is not None
        self._features = num_features(players) if has_critic or not self._for_user else 0
        self._hidden = len(hidden_features(players)) if has_critic else 0
        self._states = AgentState.zeros()
        self._device = device

    def describe(self, parts: Sequence[tuple[Rules, GameBatch]], wanted: np.ndarray) -> Decisions:
        """The real decisions among the `wanted` games, which are numbered through all the parts."""
        counts = np.empty(len(wanted), np.int64)
        stops = np.cumsum([len(batch.tables) for _, batch in parts]).tolist()
        spans = [slice(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]
        for (_, batch), span in zip(parts, spans, strict=True):
            _count_moves(batch.tables, wanted[span], counts[span])
        moves = int(counts.sum())
        games = np.flatnonzero(counts)
        actions = np.empty(moves, np.int64)
        features, hidden = (np.empty((moves, width), np.float32) for width in (self._features, self._hidden))
        row = 0
        known = []
        for (rules, batch), span in zip(parts, spans, strict=True):
            row = _describe_moves(batch.tables, counts[span], self._states, actions, features, hidden, row)
            if self._for_user and counts[span].any():
                known.append((rules, batch.as_movers_know(np.flatnonzero(counts[span]))))
        seats = np.concatenate([batch.tables["seat"] for _, batch in parts])[games].astype(np.int64)
        decision = np.repeat(np.arange(len(games)), counts[games])
        tensors = [torch.as_tensor(each, device=self._device) for each in (decision, features, hidden)]
        return Decisions(games, seats, counts[games], actions, tensors[0], tensors[1], tensors[2], known)


@kernel
def _count_moves(tables: np.ndarray, wanted: np.ndarray, counts: np.ndarray) -> None:
    actions = scratch_words(MAX_CHOICES)
    for game in range(len(tables)):
        choices = legal_actions(tables[game], actions) if wanted[game] else 0
        counts[game] = choices if choices > 1 else 0


@kernel
def _describe_moves(
    tables: np.ndarray, counts: np.ndarray, states: np.ndarray, actions: np.ndarray,
    features: np.ndarray, hidden: np.ndarray, row: int,
) -> int:  # fmt: skip
    state = states[0]
    for game in range(len(tables)):
        if counts[game]:
            table = tables[game]
            first = row
            row += legal_actions(table, actions[row:])
            if features.shape[1]:
                estimate_hands(table, state)
                for move in range(first, row):
                    describe_move(table, state, actions[move], features[move])
            if hidden.shape[1]:
                see_hands(table, state)
                for move in range(first, row):
                    describe_hidden(table, state, actions[move], hidden[move])
    return row
