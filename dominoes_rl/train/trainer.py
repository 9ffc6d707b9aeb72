"""`train`: open a run folder, and hand it to an algorithm. Torch loads only then."""

import importlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError, brief, of_kind
from dominoes_rl._support.output import folder_for
from dominoes_rl.agents import Agent
from dominoes_rl.train.config import TrainConfig

Callback = Callable[[dict[str, float]], object]


def train(
    config: TrainConfig,
    out: str | Path | None = None,
    *,
    resume: bool = False,
    progress: bool = False,
    model: Any = None,
    callbacks: Iterable[Callback] = (),
) -> Path:
    """Train a policy. Ctrl-C saves a checkpoint and the policy before it raises `KeyboardInterrupt`.

    Args:
        config: The settings, from `load_config`.
        out: The run folder, which gets the policy, the checkpoints and the metrics. None is a new one.
        resume: Whether to go on from the latest checkpoint in that folder.
        progress: Whether to show a progress bar.
        model: A `torch.nn.Module` class to train in place of the built-in network, or the config's `model`.
            It is made as `model(rules)`, and its `forward(positions)` returns a score for every action of
            every row. Given an instance, a copy of it is trained, and its frozen layers stay frozen.
        callbacks: Functions that are called with each new row of metrics, as a dict. The run saves first,
            so they can load its policy. If one returns True, the run stops.

    Returns:
        The path of the policy, which `load_agent` takes. For a model of your own, put "torch:" before it.

    >>> from dominoes_rl.train import load_config
    >>> rows = []
    >>> train(load_config(steps=500, ppo={"games": 64}), "runs/first", callbacks=[rows.append]).name
    'policy.safetensors'
    >>> rows[-1]["steps"] >= 500
    True
    """
    if isinstance(callbacks, Iterable):
        callbacks = list(callbacks)
    if not isinstance(callbacks, list) or not all(map(callable, callbacks)):
        raise InputError(f"callbacks must be a list of functions, such as [print], not {brief(callbacks)}")
    folder = folder_for(out, resume, "train")
    return train_against({}, checked_config(config), folder, resume, progress, model, callbacks)


def train_against(
    agents: Mapping[str, Agent],
    config: TrainConfig,
    out: Path,
    resume: bool,
    progress: bool,
    model: Any = None,
    callbacks: Iterable[Callback] = (),
) -> Path:
    """`train`, with objects for some of the opponents that the config names."""
    if config.sweep:
        raise InputError("this config has a sweep table, so it is many runs; call train_sweep")
    from dominoes_rl.train.models.users import UserModel
    from dominoes_rl.train.runs.run import Extras, open_run

    model = config.model if model is None else model
    users = None if model is None else UserModel(model, out)
    if users:  # the stored config names a class that was given as an object by the run's own copy of it
        config = config.model_copy(update={"model": model if isinstance(model, str) else str(users.code)})
    with open_run(config, Extras(users, list(callbacks), agents), out, resume, progress) as run:
        module = config.algorithm.replace("-", "_")
        importlib.import_module(f"dominoes_rl.train.algorithms.{module}").learn(run)
    return run.folder.policy


def checked_config(config: TrainConfig) -> TrainConfig:
    return of_kind(TrainConfig, config, "load_config(path)")
