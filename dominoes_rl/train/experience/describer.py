"""From games to `Decisions`, with just the inputs that a run's networks read."""

from collections.abc import Sequence

import numpy as np
import torch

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
from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.settings import WithCritic


class Describer:
    def __init__(self, config: TrainConfig, device: torch.device) -> None:
        players, has_critic = config.rules.players, isinstance(settings_of(config), WithCritic)
        self._for_user = config.model is not None
        self._features = num_features(players) if has_critic or not self._for_user else 0
        self._hidden = len(hidden_features(players)) if has_critic else 0
        self._states, self._device = AgentState.zeros(), device

    def describe(self, parts: Sequence[tuple[Rules, GameBatch]], wanted: np.ndarray) -> Decisions:
        """The real decisions among the `wanted` games, which are numbered through all the parts."""
        counts = np.empty(len(wanted), np.int64)
        stops = np.cumsum([len(batch.tables) for _, batch in parts]).tolist()
        spans = [slice(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]
        for (_, batch), span in zip(parts, spans, strict=True):
            _count_moves(batch.tables, wanted[span], counts[span])
        moves, games = int(counts.sum()), np.flatnonzero(counts)
        actions = np.empty(moves, np.int64)
        features, hidden = (np.empty((moves, width), np.float32) for width in (self._features, self._hidden))
        row, known = 0, []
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
            table, first = tables[game], row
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
