"""Environments: PettingZoo AEC, Gymnasium, and batches of games in compiled code."""

from dominoes_rl.engine.observation import decode_observation, observation_slices
from dominoes_rl.envs.batch import BatchEnv

__all__ = ["BatchEnv", "decode_observation", "observation_slices"]
