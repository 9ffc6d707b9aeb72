"""The three rule bots. Each gives every legal move a score, and plays the highest.

    random      scores them all alike, and so picks any
    greedy      scores a move by the dots on its tile, and picks any of the heaviest
    heuristic   follows a club player's advice, which is in heuristic.py

`score_moves` in compiled/choose.py does the scoring.
"""

from dominoes_rl.agents.compiled.agent import NO_WEIGHTS, CompiledAgent
from dominoes_rl.agents.compiled.state import GREEDY, HEURISTIC, RANDOM, AgentState, CompiledAgents
from dominoes_rl.engine import Rules

RULE_BOTS = {"random": RANDOM, "greedy": GREEDY, "heuristic": HEURISTIC}


class RuleBot(CompiledAgent):
    """`random`, `greedy` or `heuristic`, as `load_agent` returns them. They play by any rules."""

    def compile(self, rules: Rules) -> CompiledAgents:
        states = AgentState.zeros()
        states[0]["kind"], states[0]["temperature"] = RULE_BOTS[self.name], self.temperature
        return CompiledAgents(states, NO_WEIGHTS)
