"""Environments: PettingZoo AEC, Gymnasium, and batches of games in compiled code."""

from typing import TYPE_CHECKING, Any

from dominoes_rl._leaves import leaf_loader
from dominoes_rl.engine.observation import decode_observation, observation_slices
from dominoes_rl.engine.rebuild import observation_of
from dominoes_rl.envs.batch import BatchEnv
from dominoes_rl.envs.self_play import SelfPlay, link_decisions

if TYPE_CHECKING:
    from dominoes_rl.envs.single_seat.sb3 import SB3VecEnv
    from dominoes_rl.llm.env import TextEnv

__all__ = [
    "BatchEnv",
    "SB3VecEnv",
    "SelfPlay",
    "TextEnv",
    "decode_observation",
    "link_decisions",
    "observation_of",
    "observation_slices",
]


def __getattr__(name: str) -> Any:
    if name == "SB3VecEnv":  # on first use, because it imports torch
        from dominoes_rl.envs.single_seat.sb3 import SB3VecEnv

        return SB3VecEnv
    return leaf_loader(__name__, __all__)(name)
