"""Players: rule bots, search and trained policies. An agent is anything with `act(view, rng)`."""

from dominoes_rl.agents.base import Agent
from dominoes_rl.agents.load import load_agent

__all__ = ["Agent", "load_agent"]
