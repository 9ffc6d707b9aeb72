"""Measuring agents: matches, statistics and tournaments."""

from dominoes_rl.evaluate.faults import AgentError
from dominoes_rl.evaluate.matches import evaluate
from dominoes_rl.evaluate.scores import Evaluation, Score

__all__ = ["AgentError", "Evaluation", "Score", "evaluate"]
