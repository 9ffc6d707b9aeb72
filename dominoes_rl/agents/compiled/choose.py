"""How every compiled agent picks a move: score the legal ones, then take the best or sample."""

import math

import numpy as np

from dominoes_rl._support.compiler.bits import add_rows
from dominoes_rl._support.compiler.jit import exact_inline, kernel, vector_kernel
from dominoes_rl.agents.compiled.features import describe_move
from dominoes_rl.agents.compiled.hand_estimates import estimate_hands
from dominoes_rl.agents.compiled.state import (
    EASY,
    FLAT,
    GREEDY,
    HEURISTIC,
    MEDIUM,
    PER_MOVE,
    RANDOM,
    AgentState,
)
from dominoes_rl.agents.heuristics import easy_overlooks, easy_worth, hard_worth, medium_worth, worth
from dominoes_rl.engine.chance import below, uniform
from dominoes_rl.engine.observation import observe
from dominoes_rl.engine.play import forced_action, legal_actions
from dominoes_rl.engine.table import NOTHING, Table, placement

LOGITS_A_POINT = 2.3  # about how far apart `expert`'s logits are, for moves that are a point apart
RULED_OUT = -1000.0  # below any score that a rule bot gives


@kernel
def choose(table: Table, state: AgentState, weights: np.ndarray) -> int:
    """The mover's action. Only a real decision uses the state's random numbers."""
    action = forced_action(table)
    if action != NOTHING:
        return action
    score_moves(table, state, weights)
    if state.temperature > 0:
        for i in range(state.choices):  # the best after Gumbel noise is a sample of the softmax
            state.scores[i] -= state.temperature * math.log(-math.log(uniform(state)))
    best = 0
    ties = 1
    for i in range(1, state.choices):
        if state.scores[i] > state.scores[best]:
            best = i
            ties = 1
        elif state.scores[i] == state.scores[best] and state.kind <= GREEDY:
            ties += 1
            best = i if below(state, ties) == 0 else best
    return state.actions[best]


@kernel
def score_moves(table: Table, state: AgentState, weights: np.ndarray) -> None:
    """Fill `choices`, `actions` and `scores`, for a mover that can lay a tile."""
    state.choices = legal_actions(table, state.actions)
    if state.kind == PER_MOVE:
        _score_by_features(table, state, weights)
    elif state.kind == FLAT:
        _score_by_observation(table, state, weights)
    elif state.kind >= EASY:
        _score_by_habit(table, state, weights)
    else:
        for i in range(state.choices):
            matched, opened = placement(table, state.actions[i])
            if state.kind == HEURISTIC:
                state.scores[i] = worth(table, matched, opened)
            else:
                state.scores[i] = 0 if state.kind == RANDOM else matched + opened


@kernel
def _score_by_habit(table: Table, state: AgentState, weights: np.ndarray) -> None:
    if state.kind == EASY:
        _score_as_easy(table, state, weights)
        return
    for i in range(state.choices):
        matched, opened = placement(table, state.actions[i])
        if state.kind == MEDIUM:
            state.scores[i] = medium_worth(table, matched, opened)
        else:
            state.scores[i] = hard_worth(table, matched, opened)


@exact_inline
def _score_as_easy(table: Table, state: AgentState, weights: np.ndarray) -> None:
    """Its habits choose among the moves that its coach, a network or else `heuristic`, doesn't rule out."""
    if state.depth:
        _score_by_features(table, state, weights)
    best = -math.inf
    for i in range(state.choices):
        matched, opened = placement(table, state.actions[i])
        state.values[i] = state.scores[i] / LOGITS_A_POINT if state.depth else worth(table, matched, opened)
        best = max(best, state.values[i])
    for i in range(state.choices):
        matched, opened = placement(table, state.actions[i])
        is_glaring = best - state.values[i] > easy_overlooks(table)
        state.scores[i] = RULED_OUT if is_glaring else easy_worth(table, matched, opened)


@kernel
def _score_by_features(table: Table, state: AgentState, weights: np.ndarray) -> None:
    estimate_hands(table, state)
    for i in range(state.choices):
        describe_move(table, state, state.actions[i], state.layers[0])
        outputs = state.layers[forward(state, weights)]
        state.scores[i] = outputs[0]
        state.values[i] = outputs[1]


@kernel
def _score_by_observation(table: Table, state: AgentState, weights: np.ndarray) -> None:
    observe(table, table.seat, state.observation)
    for i in range(state.widths[0]):
        state.layers[0, i] = state.observation[i]
    logits = state.layers[forward(state, weights)]
    for i in range(state.choices):
        state.scores[i] = logits[state.actions[i]]


# Running a stored network without torch.


@vector_kernel
def forward(state: AgentState, weights: np.ndarray) -> int:
    """Run the inputs in `state.layers[0]`, and return the row of `layers` that has the outputs.

    Each layer is stored as a row of weights for each input, then its bias.
    """
    start = state.offset
    for layer in range(state.depth):
        inputs = state.layers[layer & 1, : state.widths[layer]]
        outputs = state.layers[1 - (layer & 1), : state.widths[layer + 1]]
        _dense(inputs, weights[start:], outputs)
        start += (len(inputs) + 1) * len(outputs)
        if layer == state.depth - 1:
            break
        if state.tanh:
            for unit in range(len(outputs)):
                outputs[unit] = 1 - 2 / (1 + math.exp(min(2 * outputs[unit], 40.0)))
        else:
            for unit in range(len(outputs)):
                outputs[unit] = max(outputs[unit], np.float32(0))
    return state.depth & 1


@vector_kernel
def _dense(inputs: np.ndarray, weights: np.ndarray, outputs: np.ndarray) -> None:
    width = len(outputs)
    bias = weights[len(inputs) * width :]
    for unit in range(width):
        outputs[unit] = bias[unit]
    # Over half the inputs are zero, so only the rows of the others are added.
    for start in range(0, len(inputs), 64):
        some = inputs[start : start + 64]
        active = 0
        for i in range(len(some)):
            active |= (some[i] != 0) << i
        add_rows(outputs, weights[start * width :], some, active)
