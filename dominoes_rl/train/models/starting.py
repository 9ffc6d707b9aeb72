"""The stored networks that the built-in policy can start from. Nothing here imports torch."""

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.names import AgentName
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.engine import Rules


def starting_network(name: str, rules: Rules) -> Network:
    agent = None if AgentName.of(name).is_users_code else load_agent(name)
    network = agent.network_for(rules) if isinstance(agent, Policy) else None
    if not network or network.architecture != "per-move":
        raise InputError(
            f"start_from needs `expert` or a run of the built-in network, and {name} is neither. "
            "For a run of your own model, give that model too"
        )
    return network


def hidden_widths(network: Network) -> tuple[int, ...]:
    return tuple(len(bias) for _, bias in network.layers[:-1])
