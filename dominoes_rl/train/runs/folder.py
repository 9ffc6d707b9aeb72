"""The files of a run folder."""

import csv
import io
import json
import platform
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import tomli_w

from dominoes_rl import __version__
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, write_atomically
from dominoes_rl.agents.load import POLICY_FILE
from dominoes_rl.agents.networks.weights_file import read_tensors
from dominoes_rl.train.config import TrainConfig, load_config

FORMAT_VERSION = 1  # of run.json, metrics.csv and checkpoints
CHECKPOINT_KEY = "dominoes-rl-checkpoint"
CHECKPOINTS_KEPT = 2
MAX_CHECKPOINT_SIZE = 2048 * MEGABYTE
MAY_CHANGE = {"steps", "seconds", "device", "checkpoint_seconds"}  # when a run is resumed

Row = dict[str, float]


class Checkpoint(NamedTuple):
    arrays: dict[str, np.ndarray]
    updates: int
    steps: int
    seconds: float
    rows: list[Row]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.policy = path / POLICY_FILE
        self.metrics = path / "metrics.csv"
        self.curve = path / "learning_curve.png"
        self.checkpoints = path / "checkpoints"

    def admit(self, config: TrainConfig, resume: bool) -> Checkpoint | None:
        """Check that this run may use the folder, and return the checkpoint that it goes on from."""
        taken = [path for path in (self.config, self.policy, self.metrics, self.checkpoints) if path.exists()]
        if taken and not resume:
            raise InputError(
                f"{self.path} already holds {taken[0].name}; add --resume to go on, or pick another --out"
            )
        if not taken:
            return None
        stored, given = load_config(self.config).model_dump(), config.model_dump()
        if changed := [key for key in given if key not in MAY_CHANGE and given[key] != stored[key]]:
            raise InputError(
                f"{changed[0]} differs from {self.config}; resume with that one, or pick another --out"
            )
        return self._latest_checkpoint()

    def describe(self, config: TrainConfig) -> None:
        resolved = config.model_dump(mode="json") | {"seconds": config.time_limit}
        write_atomically(self.config, tomli_w.dumps(without_none(resolved)))
        versions = {name: metadata.version(name) for name in ("numpy", "numba", "torch", "stable-baselines3")}
        versions |= {"dominoes-rl": __version__, "python": platform.python_version()}
        about = {"format_version": FORMAT_VERSION, "seed": config.seed, "versions": versions}
        write_atomically(self.path / "run.json", json.dumps(about, indent=2) + "\n")

    def write_metrics(self, rows: list[Row]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self.metrics, text.getvalue())

    def save(self, checkpoint: Checkpoint) -> None:
        header = {"format_version": FORMAT_VERSION, **checkpoint._asdict(), "arrays": None}
        data = safetensors.numpy.save(checkpoint.arrays, {CHECKPOINT_KEY: json.dumps(header)})
        self.checkpoints.mkdir(exist_ok=True)
        write_atomically(self.checkpoints / f"{checkpoint.steps:014d}.safetensors", data)
        for old in self._checkpoint_files()[CHECKPOINTS_KEPT:]:
            old.unlink()

    def _checkpoint_files(self) -> list[Path]:
        return sorted(self.checkpoints.glob("[0-9]" * 14 + ".safetensors"), reverse=True)

    def _latest_checkpoint(self) -> Checkpoint | None:
        files = self._checkpoint_files()
        if not files and self.policy.exists():
            raise InputError(
                f"{self.path} has a policy but no checkpoint; name it as start_from in a new run"
            )
        if not files:
            return None
        try:
            arrays, header = read_tensors(files[0], CHECKPOINT_KEY, FORMAT_VERSION, MAX_CHECKPOINT_SIZE)
            return Checkpoint(
                arrays,
                int(header["updates"]),
                int(header["steps"]),
                float(header["seconds"]),
                list(header["rows"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            cause = error if isinstance(error, InputError) else f"{files[0]} is damaged"
            raise InputError(
                f"{cause}{'; or remove it, to go on from the one before' * (len(files) > 1)}"
            ) from error


def without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_none(item) for key, item in value.items() if item is not None}
    return [without_none(item) for item in value] if isinstance(value, list) else value
