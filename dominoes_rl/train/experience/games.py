"""The games that a learner practises on: a `BatchEnv` for each rule set, seen as rows of move features."""

from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.features import describe_move, num_features
from dominoes_rl.agents.compiled.hand_estimates import peek_at_hands, read_hands
from dominoes_rl.agents.compiled.state import new_minds
from dominoes_rl.agents.search.match_odds import match_gain, typical_points
from dominoes_rl.engine.play import MAX_CHOICES, forced_action, is_legal, legal_actions, next_hand
from dominoes_rl.engine.table import NOBODY
from dominoes_rl.envs import BatchEnv
from dominoes_rl.envs.batch.kernels import log_opening, play_and_log
from dominoes_rl.train.config import SELF, TrainConfig
from dominoes_rl.train.experience.critic_features import describe_hidden, num_hidden_features


class Moves(NamedTuple):
    """The learner's decisions on one turn. Their legal moves lie one after another, a row each."""

    games: np.ndarray
    counts: np.ndarray  # how many rows each decision has
    actions: np.ndarray
    features: np.ndarray
    hidden: np.ndarray  # for the critic alone


class Practice:
    """Each game keeps one kind of opponent. Against a fixed agent, the learner holds one side."""

    def __init__(self, config: TrainConfig, games: int, rng: np.random.Generator) -> None:
        rule_sets = config.rule_sets
        self.players, self._for_match = config.rules.players, config.objective == "match"
        self._each = max(games // len(rule_sets), 1)
        self.games = self._each * len(rule_sets)
        reward = "win" if self._for_match else "points"
        self._envs = [
            BatchEnv(self._each, rules, reward=reward, illegal="raise", skip_forced=True)
            for rules in rule_sets
        ]
        self.seats = np.concatenate([env.reset(int(rng.integers(2**63))).seat for env in self._envs])
        self._minds = new_minds()

        shares = np.cumsum(list(config.opponents.values()))
        kinds = rng.permutation(
            np.searchsorted(shares, (np.arange(self.games) + 0.5) / self.games * shares[-1])
        )
        self._rivals = [
            (load_agent(name), kinds == kind) for kind, name in enumerate(config.opponents) if name != SELF
        ]
        self._learner_holds = np.ones((self.games, self.players), bool)
        for _, where in self._rivals:
            for game in np.flatnonzero(where):
                rules, seat = rule_sets[game // self._each], int(rng.integers(self.players))
                self._learner_holds[game] = [
                    rules.side(other) == rules.side(seat) for other in range(self.players)
                ]

    def moves(self) -> Moves:
        mine = self._learner_holds[np.arange(self.games), self.seats]
        counts = np.empty(self.games, np.int64)
        for env, span in self._spans():
            _count_moves(env._tables, mine[span], counts[span])
        rows, games = int(counts.sum()), np.flatnonzero(counts)
        actions = np.empty(rows, np.int64)
        features = np.empty((rows, num_features(self.players)), np.float32)
        hidden = np.empty((rows, num_hidden_features(self.players)), np.float32)
        row = 0
        for env, span in self._spans():
            row = _describe_moves(env._tables, counts[span], self._minds, actions, features, hidden, row)
        return Moves(games, counts[games], actions, features, hidden)

    def step(
        self, games: np.ndarray, chosen: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Play these actions and the rivals'. Returns where a hand ended, and each seat's pay there."""
        actions = np.full(self.games, NOBODY)
        actions[games] = chosen
        ended, rewards = np.empty(self.games, bool), np.zeros((self.games, self.players), np.float32)
        seats = []
        for env, span in self._spans():
            for agent, where in self._rivals:
                theirs = where[span] & (actions[span] == NOBODY)
                actions[span][theirs] = env.ask(agent, rng, theirs)
            _fill_forced(env._tables, actions[span])
            scores, hands = env._tables["scores"].copy(), env._tables["hands_played"].copy()
            step = env.step(actions[span])
            ended[span] = step.done | (env._tables["hands_played"] != hands)
            if self._for_match:
                _pay_for_match(
                    env._tables, scores, ended[span], step.rewards, typical_points(env.rules), rewards[span]
                )
            else:
                rewards[span] = step.rewards / typical_points(env.rules)
            seats.append(step.seat)
        self.seats = np.concatenate(seats)
        return ended, rewards

    def positions(self) -> dict[str, np.ndarray]:
        """Enough to replay every game to where it stands, whatever the layout of a table."""
        tables = np.concatenate([env._tables for env in self._envs])
        leader = np.where(tables["turns"] == 0, tables["seat"], tables["opener"])
        width = max(env._logs.shape[1] for env in self._envs)
        history = [
            np.pad(env._logs[:, :, 1], [(0, 0), (0, width - env._logs.shape[1])]) for env in self._envs
        ]
        return {
            **{name: tables[name].copy() for name in ("seed", "hands_played", "scores", "turns")},
            "leader": np.where(tables["opening_forced"], NOBODY, leader).astype(np.int8),
            "history": np.concatenate(history),
        }

    def restore(self, positions: dict[str, np.ndarray]) -> None:
        for env, span in self._spans():
            for name in ("seed", "hands_played", "scores"):
                env._tables[name] = positions[name][span]
            env._tables["hand_winner"] = np.clip(positions["leader"][span], NOBODY, self.players - 1)
            history, turns = (positions[name][span].astype(np.int64) for name in ("history", "turns"))
            if not _replay(env._tables, env._logs, history, turns):
                raise ValueError("a saved game has an illegal move")
        self.seats = np.concatenate([env._tables["seat"] for env in self._envs]).astype(np.int64)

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
    tables: np.ndarray, counts: np.ndarray, minds: np.ndarray, actions: np.ndarray,
    features: np.ndarray, hidden: np.ndarray, row: int,
) -> int:  # fmt: skip
    mind = minds[0]
    for game in range(len(tables)):
        if counts[game]:
            table, first = tables[game], row
            row += legal_actions(table, actions[row:])
            read_hands(table, mind)
            for move in range(first, row):
                describe_move(table, mind, actions[move], features[move])
            peek_at_hands(table, mind)
            for move in range(first, row):
                describe_hidden(table, mind, actions[move], hidden[move])
    return row


@kernel
def _fill_forced(tables: np.ndarray, actions: np.ndarray) -> None:
    """`BatchEnv` still shows the forced moves of a first hand that has no choice in it."""
    for game in range(len(tables)):
        if actions[game] == NOBODY:
            actions[game] = forced_action(tables[game])


@kernel
def _pay_for_match(
    tables: np.ndarray,
    before: np.ndarray,
    ended: np.ndarray,
    wins: np.ndarray,
    typical: float,
    out: np.ndarray,
) -> None:
    for game in range(len(tables)):
        if ended[game]:
            champion = NOBODY
            for seat in range(tables[game].players):
                champion = seat if wins[game, seat] > 0 else champion
            for seat in range(tables[game].players):
                out[game, seat] = match_gain(tables[game], before[game], seat, champion, typical)


@kernel
def _replay(tables: np.ndarray, logs: np.ndarray, history: np.ndarray, turns: np.ndarray) -> bool:
    for game in range(len(tables)):
        table = tables[game]
        next_hand(table)
        log_opening(table, logs[game])
        while table.turns < min(turns[game], history.shape[1]):
            if not is_legal(table, history[game, table.turns]):
                return False
            play_and_log(table, logs[game], history[game, table.turns])
    return True
