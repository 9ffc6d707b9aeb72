"""Training: self-play PPO, or Stable-Baselines3, into a run folder. Torch loads when training starts."""

from pathlib import Path

from dominoes_rl._support.checks import InputError, of_kind
from dominoes_rl.train.best_response import Exploit, exploit
from dominoes_rl.train.config import TrainConfig, load_config

__all__ = ["Exploit", "TrainConfig", "exploit", "load_config", "train", "train_sweep"]


def train(config: TrainConfig, out: str | Path, *, resume: bool = False, progress: bool = False) -> Path:
    """Train into the folder `out`, and return the path of the policy.

    Ctrl-C saves a checkpoint and the policy before it raises `KeyboardInterrupt`.
    """
    if _checked(config).sweep:
        raise InputError("this config has a sweep table, so it is many runs; call train_sweep")
    from dominoes_rl.train.runs.run import open_run

    with open_run(config, Path(out), resume, progress) as run:
        if config.algorithm == "ppo":
            from dominoes_rl.train.algorithms.ppo import learn
        else:
            from dominoes_rl.train.algorithms.maskable_ppo import learn

        learn(run)
    return run.folder.policy


def train_sweep(
    config: TrainConfig,
    out: str | Path,
    *,
    resume: bool = False,
    progress: bool = False,
    ray: str | None = None,
) -> str:
    """Train a run for each combination in `config.sweep`, here or on the Ray cluster at that address.

    The folder `out` gets the runs and their mean curves. Returns a table of how each setting ended.
    """
    from dominoes_rl.train.sweep import run_sweep

    return run_sweep(_checked(config), Path(out), resume, progress, ray)


def _checked(config: TrainConfig) -> TrainConfig:
    return of_kind(TrainConfig, config, "load_config(path)")
