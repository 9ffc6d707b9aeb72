"""Players: rule bots, search and trained policies. An agent is anything with `act` or `act_batch`."""

from typing import TYPE_CHECKING

from dominoes_rl._leaves import leaf_loader
from dominoes_rl.agents.beliefs import Beliefs
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.load import load_agent
from dominoes_rl.agents.networks.weights_file import save_policy
from dominoes_rl.agents.protocol import Agent

if TYPE_CHECKING:
    from dominoes_rl.llm.agent import TextAgent
    from dominoes_rl.llm.replies import parse_reply

__all__ = ["Agent", "Beliefs", "Positions", "TextAgent", "load_agent", "parse_reply", "save_policy"]
__getattr__ = leaf_loader(__name__, __all__)
