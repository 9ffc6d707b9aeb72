"""Players: rule bots, search and trained policies. An agent is anything with `act` or `act_batch`."""

from dominoes_rl.agents.beliefs import Beliefs
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.load import load_agent
from dominoes_rl.agents.networks.weights_file import save_policy
from dominoes_rl.agents.protocol import Agent
from dominoes_rl.agents.text_agent import TextAgent
from dominoes_rl.notation.prose import parse_reply

__all__ = ["Agent", "Beliefs", "Positions", "TextAgent", "load_agent", "parse_reply", "save_policy"]
