"""The `opponent` option: who holds the seats that the learner doesn't."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents import Agent, load_agent
from dominoes_rl.agents.compiled.agent import RuleBot, is_compiled, line_up
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.engine import Rules

Pool = AgentSpec | Mapping[Any, float]
OpponentSpec = Pool | Sequence[Pool]


class Opponents:
    """One agent, a pool {agent: weight}, or a list with one of those for each seat after the learner's."""

    def __init__(self, spec: OpponentSpec, rules: Rules) -> None:
        seats = rules.players - 1
        pools = spec if isinstance(spec, list | tuple) else [spec]
        if isinstance(spec, list | tuple) and len(spec) != seats:
            raise InputError(
                f"a list of opponents needs one for each of the {seats} other seats, not {len(spec)}; "
                'for a pool to draw from, give weights, as in {"greedy": 3, "random": 1}'
            )
        self.agents: list[Agent] = []
        entries = [[self._enter(*entry) for entry in _weighted(pool)] for pool in pools]
        shares = np.zeros((len(pools), len(self.agents)))
        for row, pool in zip(shares, entries, strict=True):
            for index, weight in pool:
                row[index] = weight
        totals = np.cumsum(shares / shares.max(axis=1, keepdims=True), axis=1)
        # Row r: the chance that the seat r + 1 after the learner gets each agent or an earlier one.
        self.odds = np.repeat(totals / totals[:, -1:], seats // len(pools), axis=0)
        self.compiled = np.array([is_compiled(agent) for agent in self.agents])
        # An agent written in Python gets a mind that is never asked.
        thinkers: list[Any] = [agent if is_compiled(agent) else RuleBot("random") for agent in self.agents]
        self.minds, self.weights = line_up(thinkers, rules)

    def _enter(self, spec: AgentSpec, weight: float) -> tuple[int, float]:
        self.agents.append(load_agent(spec))
        return len(self.agents) - 1, weight


def _weighted(pool: Any) -> list[tuple[AgentSpec, float]]:
    if not isinstance(pool, Mapping):
        return [(pool, 1.0)]
    for spec, weight in pool.items():
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise InputError(f"the weight of {brief(spec)} must be a number from 0 up, not {brief(weight)}")
    if not any(pool.values()):
        raise InputError("a pool of opponents needs an agent with a weight above 0")
    return [(spec, float(weight)) for spec, weight in pool.items()]
