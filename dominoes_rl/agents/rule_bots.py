"""The rule bots. Each gives every legal move a score, and plays the highest.

    random               scores them all alike, and so picks any
    greedy               scores a move by the dots on its tile, and picks any of the heaviest
    heuristic            follows a club player's advice, which is in heuristics.py
    easy, medium, hard   follow the habits in heuristics.py, which are weak in the ways that people are

`score_moves` in compiled/choose.py does the scoring.
"""

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.compiled.agent import NO_WEIGHTS, CompiledAgent
from dominoes_rl.agents.compiled.state import (
    EASY,
    GREEDY,
    HARD,
    HEURISTIC,
    MEDIUM,
    RANDOM,
    AgentState,
    CompiledAgents,
)
from dominoes_rl.engine import Rules

RULE_BOTS = {"random": RANDOM, "greedy": GREEDY, "heuristic": HEURISTIC, "medium": MEDIUM, "hard": HARD}


class RuleBot(CompiledAgent):
    """One of `RULE_BOTS`, as `load_agent` returns it. It plays by any rules."""

    def compile(self, rules: Rules) -> CompiledAgents:
        states = AgentState.zeros()
        states[0]["kind"] = RULE_BOTS[self.name]
        states[0]["temperature"] = self.temperature
        return CompiledAgents(states, NO_WEIGHTS)


class Easy(CompiledAgent):
    """`easy`, as `load_agent` returns it. It plays by any rules.

    A beginner's habits alone would often throw a hand away, so its `coach` rules out the worst moves. Under
    rules that the coach's networks don't know, `heuristic` does that.
    """

    def __init__(self, coach: CompiledAgent, temperature: float = 0.0) -> None:
        super().__init__("easy", temperature)
        self._coach = coach

    def compile(self, rules: Rules) -> CompiledAgents:
        try:
            states, weights = self._coach.compile(rules)
        except InputError:
            states = AgentState.zeros()
            weights = NO_WEIGHTS
        states[0]["kind"] = EASY
        states[0]["temperature"] = self.temperature
        return CompiledAgents(states, weights)
