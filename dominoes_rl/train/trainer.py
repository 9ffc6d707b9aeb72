"""`train`: open a run folder, and hand it to an algorithm. Torch loads only then."""

from pathlib import Path

from dominoes_rl._support.checks import InputError, of_kind
from dominoes_rl.train.config import TrainConfig


def train(config: TrainConfig, out: str | Path, *, resume: bool = False, progress: bool = False) -> Path:
    """Train a policy. Ctrl-C saves a checkpoint and the policy before it raises `KeyboardInterrupt`.

    Args:
        config: The settings, from `load_config`.
        out: The run folder, which gets the policy, the checkpoints and the metrics.
        resume: Whether to go on from the latest checkpoint in that folder.
        progress: Whether to show a progress bar.

    Returns:
        The path of the policy, which `load_agent` takes.

    >>> from dominoes_rl.train import load_config
    >>> train(load_config(steps=500, ppo={"games": 64}), "runs/first").name
    'policy.safetensors'
    """
    if checked_config(config).sweep:
        raise InputError("this config has a sweep table, so it is many runs; call train_sweep")
    from dominoes_rl.train.runs.run import open_run

    with open_run(config, Path(out), resume, progress) as run:
        if config.algorithm == "ppo":
            from dominoes_rl.train.algorithms.ppo import learn
        else:
            from dominoes_rl.train.algorithms.maskable_ppo import learn

        learn(run)
    return run.folder.policy


def checked_config(config: TrainConfig) -> TrainConfig:
    return of_kind(TrainConfig, config, "load_config(path)")
