"""A user's torch model as an agent, and the file of its weights. Importing this imports torch."""

import io
import json
import pickle
import traceback
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from dominoes_rl._support.checks import InputError, brief, readable_version
from dominoes_rl._support.files import MEGABYTE, read_bytes, write_atomically
from dominoes_rl.agents.compiled.positions import Positions, best_legal, legal_probabilities
from dominoes_rl.agents.names import AgentName, is_python
from dominoes_rl.agents.networks.weights_file import MODEL_KEY, Setting, read_tensors
from dominoes_rl.agents.protocol import PackageAgent, checked_temperature, choices, softmax
from dominoes_rl.agents.user_code.copies import INSTANCE_FILE, INSTANCE_VERSION
from dominoes_rl.agents.user_code.loader import blaming, construct, find_class
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.rules import rules_from

FORMAT_VERSION = 1
MAX_FILE_SIZE = 1024 * MEGABYTE
A_MODEL = "a torch.nn.Module with __init__(self, rules) and forward(self, positions)"


def _as_tensor(field: str) -> Any:
    return cached_property(lambda self: torch.as_tensor(getattr(self.arrays, field), device=self.device))


class PositionTensors:
    """What a model's `forward` gets: the fields of a `Positions`, as tensors on the model's device."""

    def __init__(self, positions: Positions, device: torch.device) -> None:
        self.arrays = positions
        self.device = device
        self.rules = positions.rules
        self.view = positions.view

    observation = _as_tensor("observation")
    action_mask = _as_tensor("action_mask")
    history = _as_tensor("history")
    moves = _as_tensor("moves")
    move_features = _as_tensor("move_features")

    @property
    def ids(self) -> Tensor:
        raise InputError("`train` shuffles decisions, so its models can have no memory; use SelfPlay for one")

    @property
    def feature_names(self) -> dict[str, str]:
        return self.arrays.feature_names

    def __len__(self) -> int:
        return len(self.arrays)


def model_class(name: AgentName) -> Any:
    return find_class(name, ("forward",), A_MODEL)


def build_model(kind: Any, name: AgentName, rules: Rules) -> nn.Module:
    model = construct(kind, name, f"a model is {A_MODEL}", rules)
    if not isinstance(model, nn.Module):
        raise InputError(f"{name} isn't a model: that is {A_MODEL}")
    return model


def stored_instance(folder: Path, code: AgentName) -> nn.Module | None:
    """The model that a run was given as an object, if it was. Unpickling runs the folder's code."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return model_class(code._replace(class_name=name))

    path = folder / INSTANCE_FILE
    if not path.exists():
        return None
    with blaming(code):
        file = io.BytesIO(read_bytes(path, MAX_FILE_SIZE))
        readable_version(path, pickle.load(file), INSTANCE_VERSION)
        return Unpickler(file).load()


def in_eval_mode(model: nn.Module) -> nn.Module:
    """Eval mode, in which a model also learns. It must score alike with and without gradients."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, nn.RNNBase):  # cuDNN gives these a gradient only in train mode
            layer.training = True
            layer.dropout = 0.0
        elif isinstance(layer, nn.TransformerEncoder):  # its shortcut would zero the outputs for padding
            layer.use_nested_tensor = False
    return model


def scores_of(model: nn.Module, positions: Positions) -> Tensor:
    """(B, num_actions): the model's output, with its shape checked."""
    name = type(model).__name__
    shape = (len(positions), positions.rules.num_actions)
    try:
        scores = model(PositionTensors(positions, next(model.parameters()).device))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        torch_folder = str(Path(torch.__file__).parent)
        own = [frame for frame in frames if not frame.filename.startswith(torch_folder)][-1]
        raise InputError(
            f"{name}.forward raised {type(error).__name__}: {error} (at {own.filename}, line {own.lineno})"
        ) from error
    if not (isinstance(scores, Tensor) and scores.shape == shape and scores.is_floating_point()):
        found = (
            f"{scores.dtype} of shape {tuple(scores.shape)}" if isinstance(scores, Tensor) else brief(scores)
        )
        raise InputError(
            f"{name}.forward must return a float tensor of shape (len(positions), rules.num_actions), "
            f"here {shape}, not {found}"
        )
    return scores.float()


class TorchAgent(PackageAgent):
    """Plays the legal action that a model scores highest, or samples one at a temperature above 0."""

    runs_users_code = True

    def __init__(
        self,
        model: nn.Module,
        code: str,
        rule_sets: Sequence[Rules],
        temperature: float = 0.0,
        name: str = "",
    ) -> None:
        """`code` names the model's class. A file in that name is relative to the file of the weights."""
        self.model = model
        self._code = code
        self._rule_sets = rule_sets
        self.temperature = checked_temperature(temperature)
        self.name = name or type(model).__name__

    def act(self, view: View, rng: np.random.Generator) -> int:
        actions = choices(view)
        return actions[0] if len(actions) == 1 else int(self.act_batch(Positions.of([view]), rng)[0])

    def act_batch(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        return best_legal(self._scores(positions), positions, self.temperature, rng)

    def probabilities(self, view: View) -> dict[int, float]:
        """For each legal action in this view, the probability that `act` returns it."""
        actions = choices(view)
        scores = self._scores(Positions.of([view]))[0, list(actions)] if len(actions) > 1 else np.zeros(1)
        return dict(zip(actions, softmax(scores.astype(float), self.temperature).tolist(), strict=True))

    def probabilities_batch(self, positions: Positions) -> np.ndarray:
        """(B, num_actions): for each row of `positions`, the probability that it plays each action."""
        return legal_probabilities(self._scores(positions), positions, self.temperature)

    def check_rules(self, rules: Rules) -> None:
        if Setting.of(rules) not in map(Setting.of, self._rule_sets):
            raise InputError(
                f"{self.name} doesn't suit the rules in play ({rules}): "
                f"it was trained for {self._rule_sets[0]}"
            )

    @torch.no_grad()
    def _scores(self, positions: Positions) -> np.ndarray:
        self.check_rules(positions.rules)
        if self.model.training:
            in_eval_mode(self.model)
        return scores_of(self.model, positions).numpy(force=True)

    def save(self, path: Path) -> None:
        write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        header = {
            "format_version": FORMAT_VERSION,
            "model": self._code,
            "rules": list(map(asdict, self._rule_sets)),
        }
        arrays = arrays_of(self.model.state_dict())
        return safetensors.numpy.save(arrays, {MODEL_KEY: json.dumps(header)})

    @classmethod
    def load(cls, path: Path, temperature: float, name: str, kind: Any = None) -> Self:
        """`kind` is the model's class, where the name that the file has for it won't do."""
        arrays, code, rule_sets = read_model(path)
        with torch.random.fork_rng(devices=[]):  # making a network draws from torch's global generator
            model = stored_instance(path.parent, code)
            if model is None:
                model = build_model(kind or model_class(code), code, rule_sets[0])
        load_weights(model, arrays, path)
        return cls(in_eval_mode(model), str(code), rule_sets, temperature, name)


def read_model(path: Path) -> tuple[dict[str, np.ndarray], AgentName, list[Rules]]:
    """A model's weights, the name of its class and the rules that it was trained on. No code runs."""
    arrays, header = read_tensors(path, MODEL_KEY, FORMAT_VERSION, MAX_FILE_SIZE)
    try:
        code = AgentName.of(header["model"])
        rule_sets = list(map(rules_from, header["rules"]))
        if code.kind != "class" or not rule_sets:
            raise ValueError(code)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged: its header doesn't name a model and rules; copy it again"
        ) from error
    if is_python(code.source):
        code = code._replace(source=str(path.parent / code.source))
    return arrays, code, rule_sets


def arrays_of(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    """Dense copies. NumPy lacks the likes of bfloat16, which float32 holds exactly."""
    arrays = {}
    for key, tensor in tensors.items():
        widen = tensor.is_floating_point() and tensor.element_size() < 4 and tensor.dtype != torch.float16
        arrays[key] = np.array((tensor.float() if widen else tensor).to_dense().numpy(force=True), order="C")
    return arrays


def load_weights(model: nn.Module, arrays: dict[str, np.ndarray], path: Path | str) -> None:
    state = model.state_dict()
    found = {key: array.shape for key, array in arrays.items()}
    # A lazy layer takes its shape from the weights.
    wanted = {key: found.get(key, ()) if is_lazy(each) else tuple(each.shape) for key, each in state.items()}
    for key in wanted | found:
        if wanted.get(key) != found.get(key):
            raise InputError(
                f"the weights in {path} don't fit {type(model).__name__}: {key} is "
                f"{found.get(key, 'missing')} there, and {wanted.get(key, 'missing')} in the model. "
                "Give the model that they were trained in, with the same arguments"
            )
        layout = state[key].layout
        tensor = torch.tensor(arrays[key])
        state[key] = tensor if layout == torch.strided else tensor.to_sparse(layout=layout)
    model.load_state_dict(state)
