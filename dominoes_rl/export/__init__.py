"""Policies as ONNX models, for `dominoes-rl export`. This file can be imported without the extra."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, brief, need_extra
from dominoes_rl._support.files import write_atomically
from dominoes_rl.agents.load import load_agent
from dominoes_rl.agents.names import AgentName, is_python, weights_path
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.engine import Rules
from dominoes_rl.export.vectors import vectors_text

__all__: list[str] = []


def export(agent: str, out: Path, changes: dict[str, Any], vectors: Path | None = None) -> Rules:
    """Write a model and any test vectors. Returns their rules: the policy's own, with these changes."""
    need_extra("onnx", "onnx")
    from dominoes_rl.export.model import policy_model

    policy, rules = _policy_named(agent)
    rules = replace(rules, **changes)
    write_atomically(out, policy_model(policy.network_for(rules), rules).SerializeToString())
    if vectors:
        write_atomically(vectors, vectors_text(policy, rules))
    return rules


def _policy_named(agent: str) -> tuple[Policy, Rules]:
    name = AgentName.of(agent)
    fix = "export expert, a policy.safetensors or a run folder"
    built_in = load_agent(name.source) if name.kind == "built-in" else None
    if isinstance(built_in, Policy):
        policy = built_in
        rules = Rules()
    elif name.kind in ("sb3", "torch") or name.source.lower().endswith(".zip"):
        kind = "a model of your own" if name.kind == "torch" else "a Stable-Baselines3 zip"
        raise InputError(
            f"{kind} can't be exported here; use torch.onnx.export on its policy, "
            "or export the policy.safetensors that `dominoes-rl train` writes"
        )
    elif name.kind in ("built-in", "class", "program") or is_python(name.source):
        # Decided by the name, so that nobody's code is run just to be refused.
        raise InputError(
            f"{brief(agent)} chooses its moves with code, and only a network can be exported; {fix}"
        )
    elif path := weights_path(name.source):
        network = Network.load(path)
        policy = Policy(network, name=name.source)
        rules = network.rules[0]
    else:
        raise InputError(f"there is no file {brief(name.source)}; {fix}")
    if name.temperature or name.arguments:
        raise InputError(
            "an exported model has no temperature of its own: leave out the @, "
            "and sample its actions from softmax(scores / temperature)"
        )
    return policy, rules
