"""The `opponent` option: who holds the seats that the learner doesn't."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents.compiled.agent import compile_all, is_compiled
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.opponent import Opponent
from dominoes_rl.agents.rule_bots import RuleBot
from dominoes_rl.engine import Rules
from dominoes_rl.envs.single_seat.kernels import OpponentArrays

OpponentPool = AgentSpec | Mapping[Any, float]
OpponentSpec = OpponentPool | Sequence[OpponentPool]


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
        self.agents: list[Opponent] = []
        entries = [[self._enter(*entry) for entry in _weighted(pool)] for pool in pools]
        shares = np.zeros((len(pools), len(self.agents)))
        for row, pool in zip(shares, entries, strict=True):
            for index, weight in pool:
                row[index] = weight
        totals = np.cumsum(shares / shares.max(axis=1, keepdims=True), axis=1)
        odds = np.repeat(totals / totals[:, -1:], seats // len(pools), axis=0)
        agents = [each.agent for each in self.agents]
        compiled = compile_all([each if is_compiled(each) else RuleBot("random") for each in agents], rules)
        self.arrays = OpponentArrays(*compiled, np.array(list(map(is_compiled, agents))), odds)

    def _enter(self, spec: AgentSpec, weight: float) -> tuple[int, float]:
        self.agents.append(Opponent(spec))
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
