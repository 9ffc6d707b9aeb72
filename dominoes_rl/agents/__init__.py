"""Players: rule bots, search and trained policies. An agent is anything with `act(view, rng)`."""

from dominoes_rl.agents.beliefs.posterior import Beliefs
from dominoes_rl.agents.compiled.agent import Agent
from dominoes_rl.agents.load import load_agent

__all__ = ["Agent", "Beliefs", "load_agent"]
