"""Running a stored network without torch."""

import math

import numpy as np

from dominoes_rl._support.compiler.jit import vector_kernel
from dominoes_rl.agents.compiled.state import AgentState


@vector_kernel
def forward(state: AgentState, weights: np.ndarray) -> int:
    """Run the inputs in `state.layers[0]`, and return the row of `layers` that has the outputs.

    Each layer is stored as a row of weights for each input, then its bias.
    """
    start = state.offset
    for layer in range(state.depth):
        inputs = state.layers[layer & 1, : state.widths[layer]]
        outputs = state.layers[1 - (layer & 1), : state.widths[layer + 1]]
        _dense(inputs, weights[start:], outputs, state.active)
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
def _dense(inputs: np.ndarray, weights: np.ndarray, outputs: np.ndarray, active: np.ndarray) -> None:
    # Over half the inputs are zero, so list the others and add their rows, four to a pass.
    width, found = len(outputs), 0
    for i in range(len(inputs)):
        active[found] = i
        found += inputs[i] != 0
    bias = weights[len(inputs) * width :]
    for unit in range(width):
        outputs[unit] = bias[unit]
    for at in range(0, found - 3, 4):
        i, j, k, m = active[at], active[at + 1], active[at + 2], active[at + 3]
        a, b, c, d = weights[i * width :], weights[j * width :], weights[k * width :], weights[m * width :]
        w, x, y, z = inputs[i], inputs[j], inputs[k], inputs[m]
        for unit in range(width):
            outputs[unit] += w * a[unit] + x * b[unit] + y * c[unit] + z * d[unit]
    for at in range(found - found % 4, found):
        w, a = inputs[active[at]], weights[active[at] * width :]
        for unit in range(width):
            outputs[unit] += w * a[unit]
