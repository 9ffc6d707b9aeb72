"""Training: self-play PPO, or Stable-Baselines3, into a run folder. Torch loads when training starts."""

from pathlib import Path
from typing import Any

from dominoes_rl._support.output import folder_for
from dominoes_rl.train.config import TrainConfig, load_config
from dominoes_rl.train.exploiting.responses import exploit
from dominoes_rl.train.exploiting.result import Exploit
from dominoes_rl.train.trainer import checked_config, train

__all__ = ["Exploit", "TrainConfig", "exploit", "load_config", "train", "train_sweep"]


def train_sweep(
    config: TrainConfig,
    out: str | Path | None = None,
    *,
    resume: bool = False,
    progress: bool = False,
    ray: str | None = None,
    model: Any = None,
) -> str:
    """Train a run for each combination of the values in `config.sweep`.

    Args:
        config: The settings, from `load_config`.
        out: The folder that gets the runs and their mean curves. None is a new one.
        resume: Whether to go on with the runs in that folder.
        progress: Whether to show progress.
        ray: The address of a Ray cluster to train on, instead of this machine.
        model: A class to train, as for `train`.

    Returns:
        A table, as text, of how each setting ended.
    """
    from dominoes_rl.train.sweep import run_sweep

    return run_sweep(checked_config(config), folder_for(out, resume, "sweep"), resume, progress, ray, model)
