"""Policies as ONNX models, for `dominoes-rl export`. Only this file can be imported without the extra."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, brief, need_extra
from dominoes_rl._support.files import write_atomically
from dominoes_rl.agents.load import BUILT_IN, SB3_PREFIX, load_agent, split_temperature, weights_path
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.engine import Rules

__all__: list[str] = []


def export(agent: str, out: Path, changes: dict[str, Any]) -> Rules:
    """Write a model, and return its rules: the standard ones or a policy's own, with these changes."""
    need_extra("onnx", "onnx")
    from dominoes_rl.export.model import policy_model

    policy, rules = _policy_named(agent)
    rules = replace(rules, **changes)
    write_atomically(out, policy_model(policy.network_for(rules), rules).SerializeToString())
    return rules


def _policy_named(agent: str) -> tuple[Policy, Rules]:
    name, temperature = split_temperature(agent.strip())
    if name.lower() == "expert":
        policy, rules = load_agent(name), Rules()
    elif name.startswith(SB3_PREFIX) or name.lower().endswith(".zip"):
        raise InputError(
            "a Stable-Baselines3 zip can't be exported here; use torch.onnx.export on its policy, "
            "or export the policy.safetensors that `dominoes-rl train` writes"
        )
    elif name.lower() in BUILT_IN or (not weights_path(name) and ":" in name) or name.endswith(".py"):
        raise InputError(  # decided by the name, so that nobody's code is run just to be refused
            f"{brief(name)} chooses its moves with code, and only a network can be exported; "
            "export expert, a policy.safetensors or a run folder"
        )
    elif path := weights_path(name):
        network = Network.load(path)
        policy, rules = Policy(network, name=name), network.rules[0]
    else:
        raise InputError(
            f"there is no file {brief(name)}; export expert, a policy.safetensors or a run folder"
        )
    if temperature:
        raise InputError(
            "an exported model has no temperature of its own: leave out the @, "
            "and sample its actions from softmax(scores / temperature)"
        )
    assert isinstance(policy, Policy)
    return policy, rules
