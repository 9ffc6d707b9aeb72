"""A network, with all that lies between it and the environment, as one ONNX model."""

import json
from dataclasses import asdict

import numpy as np
import onnx
from onnx import TensorProto, helper

from dominoes_rl import __version__
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.engine import Rules
from dominoes_rl.engine.observation import observation_size, observation_slices
from dominoes_rl.export.features import describe_moves, ends_the_hand
from dominoes_rl.export.tensor import Loop, Tensor, graph_of, join, where

FORMAT_VERSION = 1
# Old versions, which more runtimes can open.
OPSET = 17
IR_VERSION = 8

OBSERVATION = Tensor("Input", name="observation").floats()
LEGAL = Tensor("Input", name="action_mask").floats() > 0


def policy_model(network: Network, rules: Rules) -> onnx.ModelProto:
    if network.architecture == "flat":
        outputs = {"scores": where(LEGAL, _forward(network, OBSERVATION), -np.inf)}
    else:
        outputs = _score_each_move(network, rules)
    best = Tensor("ArgMax", outputs["scores"], axis=1).floats()
    model = model_of({"action": where(LEGAL.max(), best, -1).without_axis(1).integers(), **outputs}, rules)
    slices = {name: [part.start, part.stop] for name, part in observation_slices(rules).items()}
    notes = {"format_version": FORMAT_VERSION, "rules": asdict(rules), "observation_slices": slices}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in notes.items()})
    return model


def legal_moves(rules: Rules) -> Loop:
    return Loop(LEGAL[0 : rules.draw_action], rules.draw_action)


def _score_each_move(network: Network, rules: Rules) -> dict[str, Tensor]:
    moves = legal_moves(rules)
    outputs = _forward(network, describe_moves(OBSERVATION, moves, rules))
    scores = moves.results(outputs[0:1], -np.inf)
    values = moves.results(outputs[1:2], -np.inf)
    # As in Policy.explain, the scores set the order of the values.
    _, order = scores.largest(rules.draw_action)
    values, _ = values.largest(rules.draw_action)
    values = Tensor("ScatterElements", values, order.integers(), values, axis=1)
    values = _shared_by_moves_alike(values, moves, rules)
    stuck = LEGAL[rules.draw_action : rules.num_actions]
    return {
        "scores": join([scores, where(stuck, 0, -np.inf)]),
        "values": join([where(moves.mask, values, 0), stuck * 0]),
    }


def _shared_by_moves_alike(values: Tensor, moves: Loop, rules: Rules) -> Tensor:
    """As `first_alike` says, moves that end the hand and shed equal dots are one move, worth the most."""
    ending = moves.results(ends_the_hand(OBSERVATION, moves, rules))
    dots = np.add(*np.divmod(np.arange(rules.draw_action), rules.max_pip + 1))
    unless_equal = np.where(dots[:, None] == dots, 0, -np.inf)
    best_alike = (where(ending, values, -np.inf).with_axis(2) + unless_equal).max(keep=False)
    return where(ending, best_alike, values)


def _forward(network: Network, inputs: Tensor) -> Tensor:
    for depth, (weight, bias) in enumerate(network.layers):
        inputs = Tensor(network.activation.title(), inputs) if depth else inputs
        inputs = Tensor("Gemm", inputs, weight, bias, transB=1)
    return inputs


def model_of(outputs: dict[str, Tensor], rules: Rules, shape: tuple | None = None) -> onnx.ModelProto:
    """A model from the environment's arrays to these outputs: floats for each action, unless `shape` says."""
    describe = helper.make_tensor_value_info
    by_action = ("batch", rules.num_actions)
    inputs = [
        describe("observation", TensorProto.INT8, ("batch", observation_size(rules))),
        describe("action_mask", TensorProto.INT8, by_action),
    ]
    kinds = {"action": (TensorProto.INT64, ("batch",))}
    results = [describe(name, *kinds.get(name, (TensorProto.FLOAT, shape or by_action))) for name in outputs]
    return helper.make_model(
        graph_of(str(rules), inputs, results, outputs),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="dominoes-rl",
        producer_version=__version__,
    )
