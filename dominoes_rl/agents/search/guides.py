"""Making any policy fit to guide a search.

The search expects what `expert` gives: logits of a certain spread, and values that foretell a hand's result.
DQN's scores are Q-values, imitation never trains the values, and a flat network has none. A file needn't say
how it was trained, so both are measured, in some seeded hands.
"""

from dataclasses import replace

import numpy as np

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.agent import CompiledAgent, compile_all
from dominoes_rl.agents.compiled.choose import choose
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.agents.search.match_odds import match_gain, typical_points
from dominoes_rl.engine.play import forced_action, play, start_match
from dominoes_rl.engine.table import NOTHING, new_tables, same_side

DECISIONS = 4000  # that are watched
MOST_HANDS = 20_000  # since under some rules a seat seldom has a choice
SPREAD = 15.0  # the mean gap between a decision's highest and lowest logit; `expert`'s is 9 to 19
EXPLAINED = 0.1  # the least share of the results' variance that values must explain, to be used


def as_guide(network: Network, name: str, rival: CompiledAgent | None = None) -> Policy:
    """A policy with the network's best moves, whose scores have `expert`'s spread.

    It keeps its values only if they hold against the `rival`, which by default is itself.
    """
    spread, explained = _measure(network, rival)
    weight, bias = network.layers[-1]
    factors = np.full(len(bias), SPREAD / spread if spread else 1, np.float32)
    if network.architecture == "per-move":
        factors[1] = explained > EXPLAINED  # its second output is the value, which 0 takes away
    scaled = replace(network, layers=[*network.layers[:-1], (weight * factors[:, None], bias * factors)])
    scaled.file.update(network.file)
    return Policy(scaled, name=name)


def _measure(network: Network, rival: CompiledAgent | None = None) -> tuple[float, float]:
    """The mean spread of its scores, and the share of the results' variance that its values explain."""
    rules = network.rules[0]
    typical = typical_points(rules)
    policy = Policy(network)
    rows = np.zeros((DECISIONS, 3))
    seen = _watch(new_tables(rules, 2), compile_all([policy, rival or policy], rules), typical, rows)
    if not seen:
        return 0.0, 0.0
    spreads, values, gains = rows[:seen].T
    unexplained = np.square(gains - values / typical).mean() / (gains.var() + 1e-9)
    return float(spreads.mean()), float(1 - unexplained)


@kernel
def _watch(tables: np.ndarray, agents: CompiledAgents, typical: float, out: np.ndarray) -> int:
    """Play the first hands of matches, and return how many rows of `out` that filled.

    A row has the spread of the first agent's scores at a decision, its value, and what the hand gained it.
    """
    table = tables[0]
    at_the_start = tables[1].scores
    state = agents.states[0]
    rows = 0
    for hand in range(MOST_HANDS):
        start_match(table, hand)
        seat = hand % table.players
        first_row = rows
        while not table.over:
            mover = agents.states[0 if same_side(table, table.seat, seat) else 1]
            action = choose(table, mover, agents.weights)
            if table.seat == seat and forced_action(table) == NOTHING and rows < len(out):
                best = 0
                worst = 0
                for i in range(state.choices):
                    best = i if state.scores[i] > state.scores[best] else best
                    worst = i if state.scores[i] < state.scores[worst] else worst
                out[rows, 0] = state.scores[best] - state.scores[worst]
                out[rows, 1] = state.values[best]
                rows += 1
            play(table, action)
        for row in range(first_row, rows):
            out[row, 2] = match_gain(table, at_the_start, seat, table.match_winner, typical)
        if rows == len(out):
            break
    return rows
