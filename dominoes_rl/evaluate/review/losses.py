"""A player's loss per decision, beside what built-in agents would have lost in the same positions."""

from collections.abc import Iterable
from typing import Any

from dominoes_rl.agents import load_agent
from dominoes_rl.engine import Rules
from dominoes_rl.evaluate.review.coach import Verdict, plays

FOR_SCALE = ("random", "greedy", "heuristic", "expert")


class Losses:
    """Running totals, for decisions under any of these rules."""

    def __init__(self, rule_sets: Iterable[Rules]) -> None:
        rule_sets = set(rule_sets)
        names = [name for name in FOR_SCALE if all(plays(name, rules) for rules in rule_sets)]
        self._agents: dict[str, Any] = {name: load_agent(name) for name in names}
        self._own, self._theirs = 0.0, dict.fromkeys(names, 0.0)
        self.decisions = 0

    def add(self, verdict: Verdict) -> None:
        self.decisions += 1
        self._own += verdict.cost
        for name, agent in self._agents.items():
            for action, chance in agent.probabilities(verdict.view).items():
                self._theirs[name] += chance * (verdict.values[verdict.best] - verdict.values[action])

    @property
    def own(self) -> float:
        return self._own / self.decisions

    @property
    def built_in(self) -> dict[str, float]:
        return {name: total / self.decisions for name, total in self._theirs.items()}
