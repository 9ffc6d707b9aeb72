"""The games that a learner trains on: a `BatchEnv` for each set of rules, shown as `Decisions`."""

from typing import NamedTuple

import numpy as np
import torch

from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.feature_names import num_features
from dominoes_rl.agents.compiled.features import describe_move
from dominoes_rl.agents.compiled.hand_estimates import estimate_hands, see_hands
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.agents.search.match_odds import match_gain, typical_points
from dominoes_rl.engine.batch import restore_batch, snapshot_of
from dominoes_rl.engine.play import MAX_CHOICES, forced_action, legal_actions
from dominoes_rl.engine.table import NOBODY, NOTHING
from dominoes_rl.envs.batch.env import BatchEnv, batch_of
from dominoes_rl.train.config import SELF, TrainConfig
from dominoes_rl.train.experience.critic_features import describe_hidden, hidden_features
from dominoes_rl.train.experience.decisions import Decisions


class Feedback(NamedTuple):
    """What one turn of every game led to.

    Only the end of a hand is rewarded, and winning a typical hand is worth about 1. With objective="points"
    the reward is the seat's net points, and with "match" it is the rise in its chance of winning the match.
    """

    ended: np.ndarray  # (games,) whether a hand ended
    rewards: np.ndarray  # (games, players)


class TrainingGames:
    """Each game keeps one kind of opponent. Against a fixed agent, the learner holds one side."""

    def __init__(
        self, config: TrainConfig, games: int, rng: np.random.Generator, device: torch.device
    ) -> None:
        rule_sets = config.rule_sets
        self.players, self._for_match = config.rules.players, config.objective == "match"
        self._each = max(games // len(rule_sets), 1)
        self.size = self._each * len(rule_sets)
        reward = "win" if self._for_match else "points"
        self._envs = [
            BatchEnv(self._each, rules, reward=reward, illegal="raise", skip_forced=True)
            for rules in rule_sets
        ]
        for env in self._envs:
            env.reset(int(rng.integers(2**63)))
        self._states, self._device = AgentState.zeros(), device
        self.decided = 0  # how many decisions the learner has made

        shares = np.cumsum(list(config.opponents.values()))
        kinds = rng.permutation(
            np.searchsorted(shares, (np.arange(self.size) + 0.5) / self.size * shares[-1])
        )
        self._opponents = [
            (load_agent(name), kinds == kind) for kind, name in enumerate(config.opponents) if name != SELF
        ]
        self._learner_holds = np.ones((self.size, self.players), bool)
        for _, where in self._opponents:
            for game in np.flatnonzero(where):
                rules, seat = rule_sets[game // self._each], int(rng.integers(self.players))
                self._learner_holds[game] = [
                    rules.side(other) == rules.side(seat) for other in range(self.players)
                ]

    def decisions(self) -> Decisions:
        """The learner's decisions on this turn: one in each game where it is to move, and has a choice."""
        seats = np.concatenate([batch_of(env).tables["seat"] for env in self._envs]).astype(np.int64)
        mine = self._learner_holds[np.arange(self.size), seats]
        counts = np.empty(self.size, np.int64)
        for env, span in self._spans():
            _count_moves(batch_of(env).tables, mine[span], counts[span])
        moves, games = int(counts.sum()), np.flatnonzero(counts)
        actions = np.empty(moves, np.int64)
        features = np.empty((moves, num_features(self.players)), np.float32)
        hidden = np.empty((moves, len(hidden_features(self.players))), np.float32)
        row = 0
        for env, span in self._spans():
            row = _describe_moves(
                batch_of(env).tables, counts[span], self._states, actions, features, hidden, row
            )
        decision = np.repeat(np.arange(len(games)), counts[games])
        tensors = (torch.as_tensor(array, device=self._device) for array in (decision, features, hidden))
        return Decisions(games, seats[games], counts[games], actions, *tensors)

    def step(self, decisions: Decisions, played: torch.Tensor, rng: np.random.Generator) -> Feedback:
        """Make the moves in the rows `played`, and the opponents' moves in the other games."""
        self.decided += len(decisions)
        actions = np.full(self.size, NOTHING)
        actions[decisions.games] = decisions.actions[played.cpu().numpy()]
        ended, rewards = np.empty(self.size, bool), np.zeros((self.size, self.players), np.float32)
        for env, span in self._spans():
            tables, typical = batch_of(env).tables, typical_points(env.rules)
            for agent, where in self._opponents:
                theirs = where[span] & (actions[span] == NOTHING)
                actions[span][theirs] = env.ask(agent, rng, theirs)
            _fill_forced(tables, actions[span])
            scores, hands = tables["scores"].copy(), tables["hands_played"].copy()
            step = env.step(actions[span])
            ended[span] = step.done | (tables["hands_played"] != hands)
            if self._for_match:
                _match_rewards(tables, scores, ended[span], step.rewards, typical, rewards[span])
            else:
                rewards[span] = step.rewards / typical
        return Feedback(ended, rewards)

    def snapshot(self) -> dict[str, np.ndarray]:
        return snapshot_of([batch_of(env) for env in self._envs])

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        for env, span in self._spans():
            restore_batch(batch_of(env), {name: array[span] for name, array in snapshot.items()})

    def _spans(self) -> list[tuple[BatchEnv, slice]]:
        return [(env, slice(i * self._each, (i + 1) * self._each)) for i, env in enumerate(self._envs)]


@kernel
def _count_moves(tables: np.ndarray, mine: np.ndarray, counts: np.ndarray) -> None:
    actions = scratch_words(MAX_CHOICES)
    for game in range(len(tables)):
        choices = legal_actions(tables[game], actions) if mine[game] else 0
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
            estimate_hands(table, state)
            for move in range(first, row):
                describe_move(table, state, actions[move], features[move])
            see_hands(table, state)
            for move in range(first, row):
                describe_hidden(table, state, actions[move], hidden[move])
    return row


@kernel
def _fill_forced(tables: np.ndarray, actions: np.ndarray) -> None:
    """`BatchEnv` still shows the forced moves of a first hand that has no choice in it."""
    for game in range(len(tables)):
        if actions[game] == NOTHING:
            actions[game] = forced_action(tables[game])


@kernel
def _match_rewards(
    tables: np.ndarray,
    before: np.ndarray,
    ended: np.ndarray,
    wins: np.ndarray,
    typical: float,
    out: np.ndarray,
) -> None:
    for game in range(len(tables)):
        if ended[game]:
            match_winner = NOBODY
            for seat in range(tables[game].players):
                match_winner = seat if wins[game, seat] > 0 else match_winner
            for seat in range(tables[game].players):
                out[game, seat] = match_gain(tables[game], before[game], seat, match_winner, typical)
