"""Passes over a tree, for best responses and for CFR+. Each array has an entry for every sequence.

reach      the chance that a seat's own choices follow the sequence
strategy   the probability of its last move
"""

import numpy as np

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.evaluate.exact.tree import Ending, GameTree, State


def values_against(tree: GameTree, reach: np.ndarray) -> np.ndarray:
    """What each sequence earns in the endings where it is its seat's last, if the other has this reach."""
    values = np.zeros(reach.shape)
    for row_of_reach, row_of_values in zip(np.atleast_2d(reach), np.atleast_2d(values), strict=True):
        _add_payoffs(tree.endings, row_of_reach, row_of_values)
    return values


@kernel
def _add_payoffs(endings: np.ndarray, reach: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(endings)):
        ending: Ending = endings[index]
        values[ending.sequences[0]] += ending.payoff * reach[ending.sequences[1]]
        values[ending.sequences[1]] -= ending.payoff * reach[ending.sequences[0]]


@kernel
def back_up_best(states: np.ndarray, values: np.ndarray, best_moves: np.ndarray) -> None:
    """Add the value of each state's best move to its parent's, and flag that move."""
    for index in range(len(states) - 1, -1, -1):
        state: State = states[index]
        best = state.first_sequence
        for sequence in range(state.first_sequence, state.first_sequence + state.choices):
            if values[sequence] > values[best]:
                best = sequence
        best_moves[best] = 1
        values[state.parent] += values[best]


@kernel
def match_regrets(states: np.ndarray, regrets: np.ndarray, strategy: np.ndarray, reach: np.ndarray) -> None:
    """Fill in the strategy that plays each move in proportion to its regret, and its reach."""
    for index in range(len(states)):
        state: State = states[index]
        total = 0.0
        for sequence in range(state.first_sequence, state.first_sequence + state.choices):
            total += regrets[sequence]
        for sequence in range(state.first_sequence, state.first_sequence + state.choices):
            strategy[sequence] = regrets[sequence] / total if total > 0 else 1 / state.choices
            reach[sequence] = reach[state.parent] * strategy[sequence]


@kernel
def add_regrets(
    states: np.ndarray, seat: int, strategy: np.ndarray, values: np.ndarray, regrets: np.ndarray
) -> None:
    """Add what each of a seat's moves would gain over the strategy. As in CFR+, no regret goes below 0."""
    for index in range(len(states) - 1, -1, -1):
        state: State = states[index]
        if state.seat != seat:
            continue
        value = 0.0
        for sequence in range(state.first_sequence, state.first_sequence + state.choices):
            value += strategy[sequence] * values[sequence]
        for sequence in range(state.first_sequence, state.first_sequence + state.choices):
            regrets[sequence] = max(regrets[sequence] + values[sequence] - value, 0.0)
        values[state.parent] += value
