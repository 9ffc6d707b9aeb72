"""The files of a run folder."""

import contextlib
import csv
import functools
import io
import json
import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import tomli_w

from dominoes_rl import __version__, upgrades
from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, read_text, read_toml, write_atomically
from dominoes_rl._support.output import OutputFolder
from dominoes_rl.agents.names import MODEL_FOLDER, POLICY_FILE, AgentName
from dominoes_rl.agents.networks.weights_file import read_tensors
from dominoes_rl.train.config import RUN_CONFIG, TrainConfig, as_toml, budget_spent, read_config

FORMAT_VERSION = 1  # of run.json, metrics.csv and checkpoints
CHECKPOINT_KEY = "dominoes-rl-checkpoint"
CHECKPOINTS_KEPT = 2
MAX_CHECKPOINT_SIZE = 2048 * MEGABYTE
MAY_CHANGE = {"steps", "seconds", "device", "checkpoint_seconds"}  # when a run is resumed
ABOUT = "run.json"
METRICS = "metrics.csv"
CURVE = "learning_curve.png"
FILES = (ABOUT, POLICY_FILE, METRICS, CURVE)

Row = dict[str, float]


class Checkpoint(NamedTuple):
    arrays: dict[str, np.ndarray]
    updates: int
    steps: int
    seconds: float
    rows: list[Row]
    policy_steps: int
    finished: bool | None  # whether the budget was spent; None if the checkpoint doesn't say


def write_files(files: dict[str, bytes], output: OutputFolder) -> None:
    # The config first and the policy after the checkpoints, so that a folder cut short still resumes.
    for name in sorted(files, key=lambda name: (name != RUN_CONFIG, name)):
        output.write(name, files[name])


def write_config(output: OutputFolder, config: TrainConfig) -> None:
    """A file that says the same stays as it is, since it may be the user's own, with their comments."""
    path = output.path / RUN_CONFIG
    if not path.exists() or _differences(read_config(path), config):
        output.write(RUN_CONFIG, as_toml(config, seconds=config.time_limit))


def adopt_files(output: OutputFolder, names: Iterable[str]) -> None:
    """A folder may lack a journal. These files then count as its job's, and so does an unedited config."""
    config = output.path / RUN_CONFIG
    is_untouched = config.exists() and _is_as_written(config)
    output.adopt([*names, RUN_CONFIG] if is_untouched else names)


def _is_as_written(config: Path) -> bool:
    return read_text(config, MEGABYTE).splitlines() == tomli_w.dumps(read_toml(config)).splitlines()


def _differences(stored: TrainConfig, given: TrainConfig) -> list[str]:
    both: list[dict[str, Any]] = [
        each.model_dump() | {"seconds": each.time_limit} for each in (stored, given)
    ]
    for each in both:  # a model's file may have moved
        each["model"] = each["model"] and AgentName.of(each["model"]).call
    return [key for key in both[1] if both[0][key] != both[1][key]]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / RUN_CONFIG
        self.policy = path / POLICY_FILE
        self.metrics = path / METRICS
        self.curve = path / CURVE
        self.checkpoints = path / "checkpoints"

    @functools.cached_property
    def output(self) -> OutputFolder:
        return OutputFolder(self.path)

    def admit(self, config: TrainConfig, resume: bool) -> Checkpoint | None:
        """Check that this run may use the folder, and return the checkpoint that it goes on from."""
        if resume and self._holds_a_run():
            code = (self.path / MODEL_FOLDER).rglob("*")
            adopt_files(self.output, [*FILES, *(path.relative_to(self.path).as_posix() for path in code)])
        work = [self.checkpoints.name]
        if self.output.owns(RUN_CONFIG):
            work.append(RUN_CONFIG)
        self.output.admit(resume, work, FILES)
        if not self.config.exists() and not self.checkpoints.exists():
            return None
        differences = _differences(read_config(self.config), config)
        if changed := [key for key in differences if key not in MAY_CHANGE]:
            raise InputError(f"{changed[0]} differs from {self.config}; use that one, or pick another --out")
        if differences:
            self.output.check(RUN_CONFIG)
        return self.latest_checkpoint()

    def _holds_a_run(self) -> bool:
        return self.config.exists() and (self.path / ABOUT).exists()

    def keep_finished_policy(self, checkpoint: Checkpoint) -> Path | None:
        """Copy the policy if its run had ended, since further training may make it worse."""
        finished = checkpoint.finished
        if finished is None:
            finished = budget_spent(read_config(self.config), checkpoint.steps, checkpoint.seconds) == 1
        if not (finished and self.policy.exists()):
            return None
        kept = self.policy.with_stem(f"policy-{checkpoint.steps}")
        self.output.write(kept.name, self.policy.read_bytes())
        return kept

    def describe(self, config: TrainConfig, code: dict[str, bytes]) -> None:
        """Write the config, the versions in use, and the files of a user's model."""
        write_config(self.output, config)
        versions = {name: metadata.version(name) for name in ("numpy", "numba", "torch", "stable-baselines3")}
        versions |= {"dominoes-rl": __version__, "python": platform.python_version()}
        about = {"format_version": FORMAT_VERSION, "seed": config.seed, "versions": versions}
        self.output.write(ABOUT, json.dumps(about, indent=2) + "\n")
        write_files(code, self.output)

    def write_metrics(self, rows: list[Row]) -> None:
        """A row needn't have every column."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        self.output.write(METRICS, text.getvalue())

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
            header = upgrades.checkpoint_header(header)
            return Checkpoint(
                arrays,
                int(header["updates"]),
                int(header["steps"]),
                float(header["seconds"]),
                list(header["rows"]),
                int(header["policy_steps"]),
                header["finished"],
            )
        except (KeyError, TypeError, ValueError) as error:
            cause = error if isinstance(error, InputError) else f"{files[0]} is damaged"
            fix = "; or remove it, to go on from the one before" if len(files) > 1 else ""
            raise InputError(f"{cause}{fix}") from error
