"""The files of a run folder."""

import contextlib
import csv
import io
import json
import platform
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from dominoes_rl import __version__
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, write_atomically
from dominoes_rl.agents.names import POLICY_FILE, AgentName
from dominoes_rl.agents.networks.weights_file import read_tensors
from dominoes_rl.train.config import RUN_CONFIG, TrainConfig, as_toml, read_config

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
    policy_steps: int


def write_files(files: dict[str, bytes], folder: Path) -> None:
    # The config first and the policy after the checkpoints, so that a folder cut short still resumes.
    for name in sorted(files, key=lambda name: (name != RUN_CONFIG, name)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / RUN_CONFIG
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
        stored, given = read_config(self.config).model_dump(), config.model_dump()
        for each in (stored, given):  # a model's file may have moved
            each["model"] = each["model"] and AgentName.of(each["model"]).call
        if changed := [key for key in given if key not in MAY_CHANGE and given[key] != stored[key]]:
            raise InputError(
                f"{changed[0]} differs from {self.config}; resume with that one, or pick another --out"
            )
        return self.latest_checkpoint()

    def describe(self, config: TrainConfig, code: dict[str, bytes]) -> None:
        """Write the config, the versions in use, and the files of a user's model."""
        write_atomically(self.config, as_toml(config, seconds=config.time_limit))
        versions = {name: metadata.version(name) for name in ("numpy", "numba", "torch", "stable-baselines3")}
        versions |= {"dominoes-rl": __version__, "python": platform.python_version()}
        about = {"format_version": FORMAT_VERSION, "seed": config.seed, "versions": versions}
        write_atomically(self.path / "run.json", json.dumps(about, indent=2) + "\n")
        write_files(code, self.path)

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
            with contextlib.suppress(OSError):  # on Windows, something else may have it open
                old.unlink()

    def _checkpoint_files(self) -> list[Path]:
        return sorted(self.checkpoints.glob("[0-9]" * 14 + ".safetensors"), reverse=True)

    def latest_checkpoint(self) -> Checkpoint | None:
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
                int(header.get("policy_steps", header["steps"])),
            )
        except (KeyError, TypeError, ValueError) as error:
            cause = error if isinstance(error, InputError) else f"{files[0]} is damaged"
            raise InputError(
                f"{cause}{'; or remove it, to go on from the one before' * (len(files) > 1)}"
            ) from error
