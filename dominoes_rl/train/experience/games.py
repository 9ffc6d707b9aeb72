"""The games that a learner trains on: a `BatchEnv` for each set of rules, shown as `Decisions`."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents import Agent
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.search.match_odds import match_gain, typical_points
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine.batch import GameBatch, restore_batch, snapshot_of
from dominoes_rl.engine.play import forced_action
from dominoes_rl.engine.table import NOBODY, NOTHING
from dominoes_rl.envs.batch import BatchEnv, batch_of
from dominoes_rl.train.config import SELF, TrainConfig
from dominoes_rl.train.experience.decisions import Decisions, Describer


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
        self,
        config: TrainConfig,
        games: int,
        rng: np.random.Generator,
        device: torch.device,
        agents: Mapping[str, Agent] | None = None,
    ) -> None:
        """`agents` has the opponents that were given as objects, by their names in the config."""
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
        self._describer = Describer(config, device)
        self.decided = 0  # how many decisions the learner has made

        shares = np.cumsum(list(config.opponents.values()))
        kinds = rng.permutation(
            np.searchsorted(shares, (np.arange(self.size) + 0.5) / self.size * shares[-1])
        )
        fixed = {kind: name for kind, name in enumerate(config.opponents) if name != SELF}
        self._learner_holds = np.ones((self.size, self.players), bool)
        for kind in fixed:
            for game in np.flatnonzero(kinds == kind):
                rules, seat = rule_sets[game // self._each], int(rng.integers(self.players))
                self._learner_holds[game] = [
                    rules.side(other) == rules.side(seat) for other in range(self.players)
                ]
        self._seated: list[tuple[list[Seats], np.ndarray]] = []
        self._opponents = [
            (
                self._seat((agents or {}).get(name, name), (kinds == kind)[:, None] & ~self._learner_holds),
                kinds == kind,
            )
            for kind, name in fixed.items()
        ]

    def teacher(self, spec: AgentSpec) -> list[Seats]:
        """An agent that looks over the learner's shoulder, for `ask`."""
        return self._seat(spec, self._learner_holds)

    def decisions(self) -> Decisions:
        """The learner's decisions on this turn: one in each game where it is to move, and has a choice."""
        seats = np.concatenate([batch_of(env).tables["seat"] for env in self._envs])
        mine = self._learner_holds[np.arange(self.size), seats]
        return self._describer.describe([(env.rules, batch_of(env)) for env in self._envs], mine)

    def replayed(self, snapshot: dict[str, np.ndarray], games: np.ndarray) -> Decisions:
        """The decisions in some rows of earlier snapshots, which came from these games in ascending order."""
        parts = []
        for env, span in self._spans():
            first, last = np.searchsorted(games, [span.start, span.stop])
            parts.append((env.rules, batch := GameBatch.blank(env.rules, last - first)))
            restore_batch(batch, {name: array[first:last] for name, array in snapshot.items()})
        return self._describer.describe(parts, np.ones(len(games), bool))

    def ask(self, teacher: list[Seats], decisions: Decisions, rng: np.random.Generator) -> torch.Tensor:
        """(D,) The row of the move that a teacher would make at each of this turn's decisions."""
        deciding = np.isin(np.arange(self.size), decisions.games)
        parts = zip(teacher, self._spans(), strict=True)
        return decisions.rows_of(
            np.concatenate([_answers(seats, env, deciding[span], rng) for seats, (env, span) in parts])
        )

    def step(self, decisions: Decisions, played: torch.Tensor, rng: np.random.Generator) -> Feedback:
        """Make the moves in the rows `played`, and the opponents' moves in the other games."""
        self.decided += len(decisions)
        actions, done = np.full(self.size, NOTHING), np.empty(self.size, bool)
        actions[decisions.games] = decisions.actions[played.cpu().numpy()]
        ended, rewards = np.empty(self.size, bool), np.zeros((self.size, self.players), np.float32)
        for part, (env, span) in enumerate(self._spans()):
            tables, typical = batch_of(env).tables, typical_points(env.rules)
            for opponent, where in self._opponents:
                theirs = where[span] & (actions[span] == NOTHING)
                actions[span][theirs] = _answers(opponent[part], env, theirs, rng)
            _fill_forced(tables, actions[span])
            scores, hands = tables["scores"].copy(), tables["hands_played"].copy()
            step = env.step(actions[span])
            done[span], ended[span] = step.done, step.done | (tables["hands_played"] != hands)
            if self._for_match:
                _match_rewards(tables, scores, ended[span], step.rewards, typical, rewards[span])
            else:
                rewards[span] = step.rewards / typical
        self._start_games(done, self._seated)
        return Feedback(ended, rewards)

    def _seat(self, spec: AgentSpec, held: np.ndarray) -> list[Seats]:
        """An agent's seats under each set of rules. `held` has a flag for each seat of each game."""
        self._seated.append(([Seats(spec, env.rules) for env in self._envs], held))
        self._start_games(np.ones(self.size, bool), self._seated[-1:])
        return self._seated[-1][0]

    def _start_games(self, starting: np.ndarray, seated: list[tuple[list[Seats], np.ndarray]]) -> None:
        for parts, held in seated:
            for seats, (_, span) in zip(parts, self._spans(), strict=True):
                if seats.needs_starting:
                    games = np.flatnonzero(starting[span] & held[span].any(1))
                    seats.start_games(games, held[span][games])

    def snapshot(self) -> dict[str, np.ndarray]:
        return snapshot_of([batch_of(env) for env in self._envs])

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        for env, span in self._spans():
            restore_batch(batch_of(env), {name: array[span] for name, array in snapshot.items()})

    def _spans(self) -> list[tuple[BatchEnv, slice]]:
        return [(env, slice(i * self._each, (i + 1) * self._each)) for i, env in enumerate(self._envs)]


def _answers(seats: Seats, env: BatchEnv, where: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return seats.ask_games(env.rules, batch_of(env), np.flatnonzero(where), itertools.repeat(rng))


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
