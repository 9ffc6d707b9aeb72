import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.choose import forward
from dominoes_rl.agents.compiled.state import AgentState


@kernel
def run(states, weights):
    return forward(states[0], weights)


@given(st.lists(st.integers(1, 200), min_size=2, max_size=4), st.sampled_from([0, 0.6, 1]))
def test_layers_of_any_width_give_what_numpy_does(widths, share_of_zeros):
    rng, states, parts = np.random.default_rng(widths), AgentState.zeros(), []
    state = states[0]
    expected = rng.normal(size=widths[0]) * (rng.random(widths[0]) >= share_of_zeros)
    state["depth"], state["widths"][: len(widths)] = len(widths) - 1, widths
    state["layers"] = np.nan  # so that reading beyond a layer spoils the result
    state["layers"][0, : widths[0]] = expected
    for layer, shape in enumerate(itertools.pairwise(widths)):
        weight, bias = rng.normal(size=shape) / shape[0] ** 0.5, rng.normal(size=shape[1])
        expected = (expected.clip(0) if layer else expected) @ weight + bias
        parts += [weight.ravel(), bias]
    row = run(states, np.concatenate(parts, dtype=np.float32))
    np.testing.assert_allclose(state["layers"][row, : widths[-1]], expected, atol=1e-4)
    assert np.isnan(state["layers"][:, max(widths) :]).all()
