"""The `policy.safetensors` format: a network's layers, and a JSON header that says what they suit."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.numpy

from dominoes_rl import upgrades
from dominoes_rl._support.checks import InputError, one_of, readable_version
from dominoes_rl._support.files import MEGABYTE, read_bytes, write_atomically
from dominoes_rl._support.shell import command_line
from dominoes_rl.agents.compiled.feature_names import num_features
from dominoes_rl.agents.compiled.state import MAX_LAYERS, MAX_WIDTH, end_to_end
from dominoes_rl.engine import Rules
from dominoes_rl.engine.observation import observation_size
from dominoes_rl.engine.rules import checked_rules, rules_from

FORMAT_VERSION = 1
MAX_FILE_SIZE = 64 * MEGABYTE
HEADER_KEY = "dominoes-rl-policy"  # one key, since safetensors writes several in no fixed order

MODEL_KEY = "dominoes-rl-model"  # in its place, for a model of the user's own; see torch_model.py


class Setting(NamedTuple):
    """The rules that a policy must have been trained on. It plays any value of the others."""

    players: int
    draw: bool
    teams: bool
    max_pip: int
    tiles_each: int

    @classmethod
    def of(cls, rules: Rules) -> Self:
        return cls(rules.players, rules.draw, rules.teams, rules.max_pip, rules.tiles_each)


@dataclass(frozen=True)
class Network:
    """A "per-move" network maps features to (score, value); a "flat" one, an observation to logits."""

    architecture: str
    activation: str  # "relu" or "tanh"
    layers: list[tuple[np.ndarray, np.ndarray]]  # (weight, bias), with weight shaped (outputs, inputs)
    rules: list[Rules]  # what it was trained on
    notes: dict[str, Any] = field(default_factory=dict)
    packed: np.ndarray = field(init=False, repr=False)  # the layers end to end, as kernels read them
    file: dict[str, str] = field(init=False, default_factory=dict)  # if it was loaded, {name: SHA-256}

    def __post_init__(self) -> None:
        for name, known in (("architecture", ("per-move", "flat")), ("activation", ("relu", "tanh"))):
            object.__setattr__(self, name, one_of(name, getattr(self, name), known))
        if not self.rules or not 1 <= len(self.layers) <= MAX_LAYERS:
            raise InputError(f"it needs the rules that it suits, and 1 to {MAX_LAYERS} layers")
        for rules in self.rules:
            flat = self.architecture == "flat"
            width = observation_size(rules) if flat else num_features(rules.players)
            outputs = rules.num_actions if flat else 2
            for weight, bias in self.layers:
                if bias.ndim != 1 or weight.shape != (len(bias), width):
                    raise InputError(
                        f"its layers' shapes don't fit each other and {rules}: "
                        f"a weight is {weight.shape} where {(bias.size, width)} is needed"
                    )
                width = len(bias)
                if not 1 <= width <= MAX_WIDTH:
                    raise InputError(f"a layer is {width} wide, and the limit is {MAX_WIDTH}")
            if width != outputs:
                raise InputError(f"it has {width} outputs, and {rules} needs {outputs}")
        if not all(np.isfinite(array).all() for layer in self.layers for array in layer):
            raise InputError("its weights hold NaN or infinity; use an earlier checkpoint")
        parts = [part.ravel() for weight, bias in self.layers for part in (weight.T, bias)]
        object.__setattr__(self, "packed", end_to_end(parts))

    @property
    def has_values(self) -> bool:
        return self.architecture == "per-move" and bool(self.layers[-1][0][1].any())

    def to_bytes(self) -> bytes:
        header = {
            "format_version": FORMAT_VERSION,
            "architecture": self.architecture,
            "activation": self.activation,
            "rules": [asdict(rules) for rules in self.rules],
            "notes": self.notes,
        }
        tensors = {
            f"{index}.{name}": np.ascontiguousarray(array, np.float32)
            for index, layer in enumerate(self.layers)
            for name, array in zip(("weight", "bias"), layer, strict=True)
        }
        return safetensors.numpy.save(tensors, {HEADER_KEY: json.dumps(header)})

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | Path, name: str | None = None) -> Self:
        """`name` is what results call the file, if not by its path."""
        if holds_torch_model(path):
            raise InputError(
                f"{path} is a model with code of its own, which loading runs; "
                f"if you trust it, write {command_line(f'torch:{path}')}"
            )
        data = read_bytes(path, MAX_FILE_SIZE)
        tensors, header = _tensors_in(data, path, HEADER_KEY, FORMAT_VERSION)
        try:
            layers = [
                (tensors[f"{index}.weight"].astype(np.float32), tensors[f"{index}.bias"].astype(np.float32))
                for index in range(len(tensors) // 2)
            ]
            header = upgrades.policy_header(header)
            rules = list(map(rules_from, header["rules"]))
            network = cls(header["architecture"], header["activation"], layers, rules, dict(header["notes"]))
        except InputError as error:
            raise InputError(f"can't use {path}: {error}") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else "its header is malformed"
            raise InputError(
                f"{path} is damaged: {cause}; copy it again, or write it with save_policy"
            ) from error
        network.file[name or Path(path).as_posix()] = hashlib.sha256(data).hexdigest()
        return network


def save_policy(
    path: str | Path,
    layers: Iterable[tuple[Any, Any]],
    rules: Rules | None = None,
    *,
    activation: str = "relu",
) -> None:
    """Write a perceptron as a `flat` policy, which plays at compiled speed and without torch.

    Args:
        path: The file to write, such as "mine.safetensors". `load_agent` takes it.
        layers: One to five (weight, bias) pairs, as arrays or tensors shaped as in torch's `Linear`. The
            first takes an observation as it is, and the last scores every action. A bias may be None.
        rules: The game that it plays. The default is `Rules()`.
        activation: "relu" or "tanh", which follows every layer but the last.

    >>> from dominoes_rl.agents import load_agent
    >>> save_policy("mine.safetensors", [(np.zeros((51, 341)), np.arange(51))])
    >>> agent = load_agent("mine.safetensors")
    """

    def array(values: Any) -> np.ndarray:
        return np.array(values.tolist() if hasattr(values, "tolist") else values, np.float32)

    try:
        arrays = [(array(w), array([0] * len(w) if b is None else b)) for w, b in layers]
    except (TypeError, ValueError) as error:
        raise InputError("layers must be a list of (weight, bias) pairs of numbers") from error
    try:
        network = Network("flat", activation, arrays, [checked_rules(rules)])
    except InputError as error:
        raise InputError(f"can't save this policy: {error}") from None
    network.save(path)


def holds_torch_model(path: str | Path) -> bool:
    """A file that can't be read doesn't, and whatever reads it next says what is wrong."""
    with contextlib.suppress(OSError, safetensors.SafetensorError):
        if os.path.isfile(path):
            with safetensors.safe_open(path, "np") as file:
                return MODEL_KEY in (file.metadata() or {})
    return False


def read_tensors(path: str | Path, key: str, version: int, limit: int) -> tuple[dict[str, np.ndarray], Any]:
    """The arrays of a safetensors file, and the versioned JSON header stored under `key`."""
    return _tensors_in(read_bytes(path, limit), path, key, version)


def _tensors_in(data: bytes, path: str | Path, key: str, version: int) -> tuple[dict[str, np.ndarray], Any]:
    kind = key.rpartition("-")[2]
    try:
        tensors = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is cut short, or isn't a safetensors file; copy or train it again"
        ) from error
    try:
        header = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"][key])
        found = int(header["format_version"])
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} isn't a dominoes-rl {kind}; in a folder from `dominoes-rl train`, "
            "policy.safetensors plays and the checkpoints are for --resume"
        ) from error
    readable_version(path, found, version)
    return tensors, header
