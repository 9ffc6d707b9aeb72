"""Players: rule bots, search and trained policies. An agent is anything with `act(view, rng)`."""

from dominoes_rl.agents.beliefs.posterior import Beliefs
from dominoes_rl.agents.load import load_agent
from dominoes_rl.agents.protocol import Agent

__all__ = ["Agent", "Beliefs", "load_agent"]
