"""The games that a learner trains on: `SelfPlay`'s collector for each set of rules, shown as `Decisions`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import Agent
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine.batch import GameBatch, restore_batch, snapshot_of
from dominoes_rl.engine.table import NOTHING
from dominoes_rl.envs.collector import Collector
from dominoes_rl.envs.games import LEARNER
from dominoes_rl.envs.pool import NumberedPool, choose_holders, share_out
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.experience.decisions import Decisions, Describer


class Feedback(NamedTuple):
    """What one turn of every game led to.

    Only the end of a hand is rewarded, and winning a typical hand is worth about 1. With objective="points"
    the reward is the seat's net points, and with "match" it is the rise in its chance of winning the match.
    """

    ended: np.ndarray  # (games,) whether a hand ended
    rewards: np.ndarray  # (games, players)


class TrainingGames:
    """A turn is one move of every game, so a game that waits for a fixed agent has no decision on it."""

    def __init__(
        self,
        config: TrainConfig,
        games: int,
        rng: np.random.Generator,
        device: torch.device,
        agents: Mapping[str, Agent] | None = None,
    ) -> None:
        """`agents` has those that were given as objects, by their names in the config."""
        rule_sets = config.rule_sets
        given = agents or {}
        each = max(games // len(rule_sets), 1)
        self.players = config.rules.players
        self.size = each * len(rule_sets)
        self.decided = 0  # how many decisions the learner has made
        self._describer = Describer(config, device)
        seeds = [int(rng.integers(2**63)) for _ in rule_sets]
        pool = [(given.get(name, name), share) for name, share in config.opponents.items()]
        partner = config.partner and given.get(config.partner, config.partner)
        if len(pool) > self.size:
            raise InputError(
                f"{len(pool)} opponents need a game each, and a thread has {self.size}; raise games"
            )
        pools = [NumberedPool.of(pool, partner, rules) for rules in rule_sets]  # their numbers are the same
        opponents = pools[0].numbers[share_out(pools[0].weights, self.size, rng)]
        holders = choose_holders(
            [rules for rules in rule_sets for _ in range(each)], opponents, pools[0].partner, rng
        )
        self._spans = [slice(start, start + each) for start in range(0, self.size, each)]
        self._collectors = [
            Collector(rules, config.objective, seed, numbered.agents, holders[span])
            for rules, seed, numbered, span in zip(rule_sets, seeds, pools, self._spans, strict=True)
        ]
        self._parts = [collector.games for collector in self._collectors]

    def teacher(self, spec: AgentSpec) -> list[Seats]:
        """An agent that looks over the learner's shoulder, for `ask`."""
        teacher = [Seats(spec, part.rules) for part in self._parts]
        for part, seats in zip(self._parts, teacher, strict=True):
            part.watch(seats)
        return teacher

    def decisions(self) -> Decisions:
        """The learner's decisions on this turn: one in each game where it is to move, and has a choice."""
        mine = np.concatenate([part.waits_for == LEARNER for part in self._parts])
        return self._describer.describe([(part.rules, part.batch) for part in self._parts], mine)

    def replayed(self, snapshot: dict[str, np.ndarray], games: np.ndarray) -> Decisions:
        """The decisions in some rows of earlier snapshots, which came from these games in ascending order."""
        batches = []
        for part, span in zip(self._parts, self._spans, strict=True):
            first, last = np.searchsorted(games, [span.start, span.stop])
            batch = GameBatch.blank(part.rules, last - first)
            batches.append((part.rules, batch))
            restore_batch(batch, {name: array[first:last] for name, array in snapshot.items()})
        return self._describer.describe(batches, np.ones(len(games), bool))

    def ask(self, teacher: list[Seats], decisions: Decisions, rng: np.random.Generator) -> torch.Tensor:
        """(D,) The row of the move that a teacher would make at each of this turn's decisions."""
        answers = [
            part.ask(seats, np.flatnonzero(part.waits_for == LEARNER), rng)
            for part, seats in zip(self._parts, teacher, strict=True)
        ]
        return decisions.rows_of(np.concatenate(answers))

    def step(self, decisions: Decisions, played: torch.Tensor, rng: np.random.Generator) -> Feedback:
        """Make the moves in the rows `played`, and the fixed agents' moves in the other games."""
        self.decided += len(decisions)
        actions = np.full(self.size, NOTHING)
        actions[decisions.games] = decisions.actions[played.cpu().numpy()]
        results = [
            collector.move(np.arange(span.stop - span.start), actions[span], rng)
            for collector, span in zip(self._collectors, self._spans, strict=True)
        ]
        return Feedback(*map(np.concatenate, zip(*((r.ended, r.rewards) for r in results), strict=True)))

    def snapshot(self) -> dict[str, np.ndarray]:
        return snapshot_of([part.batch for part in self._parts])

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        for collector, span in zip(self._collectors, self._spans, strict=True):
            collector.restore({name: array[span] for name, array in snapshot.items()})
