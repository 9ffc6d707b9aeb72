"""A user's torch module, behind the same interface as the built-in policy."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.names import AgentName, weights_path
from dominoes_rl.agents.networks.torch_model import (
    A_MODEL,
    TorchAgent,
    build_model,
    load_weights,
    model_class,
    read_model,
    scores_of,
)
from dominoes_rl.agents.networks.weights_file import holds_torch_model
from dominoes_rl.engine import Rules
from dominoes_rl.envs import BatchEnv
from dominoes_rl.train.config import TrainConfig, checked_model_name
from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.models.built_in import PolicyOutputs
from dominoes_rl.train.models.source import code_of


class UserModel:
    """What a user asked to train: a class by its name, the class itself, or an instance with its weights."""

    def __init__(self, given: Any) -> None:
        self._instance = given if isinstance(given, nn.Module) else None
        named = AgentName.of(checked_model_name(given)) if isinstance(given, str) else None
        self._class = model_class(named) if named else type(given) if self._instance is not None else given
        if not (isinstance(self._class, type) and issubclass(self._class, nn.Module)):
            raise InputError(f"a model is {A_MODEL}, not {brief(given)}")
        self.name = named or AgentName("class", self._class.__module__, self._class.__name__)
        self.code, self.files = code_of(self._class, named)

    def build(self, rules: Rules) -> nn.Module:
        module = build_model(self._class, self.name, rules)
        if self._instance is not None:  # through a new instance, which is how it will be loaded
            arrays = {key: value.numpy(force=True) for key, value in self._instance.state_dict().items()}
            load_weights(module, arrays, "the instance given")
        return module


class UserPolicy(nn.Module):
    def __init__(self, model: UserModel, config: TrainConfig) -> None:
        super().__init__()
        self.module, self._code, self._config = model.build(config.rules), str(model.code), config
        if not any(parameter.requires_grad for parameter in self.module.parameters()):
            raise InputError(f"{model.name} has no parameters to train; make its layers in __init__")
        for rules in config.rule_sets:
            self._try_out(rules)

    def forward(self, decisions: Decisions) -> PolicyOutputs:
        if not len(decisions):
            return PolicyOutputs(decisions.decision.float())
        # New `Positions` each time, so that a rollout doesn't keep every array that the model has read.
        parts = [scores_of(self.module, Positions(*known)) for known in decisions.known]
        width = max(part.shape[1] for part in parts)
        scores = torch.cat([nn.functional.pad(part, (0, width - part.shape[1])) for part in parts])  # (D, A)
        return PolicyOutputs(
            scores[decisions.decision, torch.as_tensor(decisions.actions, device=scores.device)]
        )

    def export(self) -> TorchAgent:
        return TorchAgent(self.module, self._code, list(dict.fromkeys(self._config.rule_sets)))

    def start_from(self, name: str) -> None:
        """Only the weights are read, so none of that run's code runs."""
        path = weights_path(AgentName.of(name).source)
        if not (path and holds_torch_model(path)):
            raise InputError(
                f"start_from needs a run of this model, and {name} isn't one. To begin as another agent "
                'plays, first train with algorithm = "imitation"'
            )
        load_weights(self.module, read_model(path)[0], path)

    def _try_out(self, rules: Rules) -> None:
        """Refuse a model that can't work now, and not in the middle of a run."""
        env, module = BatchEnv(5, rules, skip_forced=True), copy.deepcopy(self.module)
        env.reset(0)
        for games in (5, 3):  # two sizes, so that no fixed shape passes by chance
            positions = env.positions(np.arange(5) < games)
            legal = scores_of(module, positions)[torch.as_tensor(positions.action_mask == 1)]
            if not legal.requires_grad:
                raise InputError(f"the scores of {type(module).__name__} have no gradient; don't detach them")
            if not legal.isfinite().all():
                raise InputError(f"{type(module).__name__} scores a legal action as NaN or infinity")
