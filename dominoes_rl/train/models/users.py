"""A user's torch module, behind the same interface as the built-in policy."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import nn

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.names import AgentName, weights_path
from dominoes_rl.agents.networks.torch_model import (
    A_MODEL,
    TorchAgent,
    build_model,
    in_eval_mode,
    load_weights,
    model_class,
    read_model,
    scores_of,
    stored_instance,
)
from dominoes_rl.agents.networks.weights_file import holds_torch_model
from dominoes_rl.agents.user_code.copies import code_of
from dominoes_rl.engine import Rules
from dominoes_rl.envs import BatchEnv
from dominoes_rl.train.config import TrainConfig, checked_model_name
from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.models.built_in import PolicyOutputs


class UserModel:
    """What a user asked to train: a class by its name, the class itself, or an instance."""

    def __init__(self, given: Any, run_folder: Path | None = None) -> None:
        self._instance = copy_of(given).cpu() if isinstance(given, nn.Module) else None
        named = AgentName.of(checked_model_name(given)) if isinstance(given, str) else None
        self.kind = given if self._instance is None else type(given)
        if named:
            self.kind = model_class(named)
        if not (isinstance(self.kind, type) and issubclass(self.kind, nn.Module)):
            raise InputError(f"a model is {A_MODEL}, not {brief(given)}")
        self.name = named or AgentName("class", self.kind.__module__, self.kind.__name__)
        if named and run_folder and run_folder.resolve() in Path(named.source).resolve().parents:
            self._instance = stored_instance(run_folder, named)  # the folder's code is trusted already
        self.code, self.files = code_of(self.kind, named, self._instance)

    def build(self, rules: Rules) -> nn.Module:
        return build_model(self.kind, self.name, rules) if self._instance is None else copy_of(self._instance)


class UserPolicy(nn.Module):
    """The model learns in eval mode, as it plays. In train mode, dropout and batch statistics would make
    it another policy than the one whose moves it learns from."""

    def __init__(self, model: UserModel, config: TrainConfig) -> None:
        super().__init__()
        self.module = in_eval_mode(model.build(config.rules))
        self._code = str(model.code)
        self._config = config
        self._learned_from: Positions | None = None
        if not any(parameter.requires_grad for parameter in self.module.parameters()):
            raise InputError(f"{model.name} has no parameters to train; make its layers in __init__")
        env = BatchEnv(5, config.rules, skip_forced=True)
        env.reset(0)
        with torch.no_grad():  # this gives lazy layers their weights
            scores_of(self.module, env.positions())

    def forward(self, decisions: Decisions) -> PolicyOutputs:
        if not len(decisions):
            return PolicyOutputs(decisions.decision.float())
        # New `Positions` each time, so that a rollout doesn't keep every array that the model has read.
        positions = [Positions(rules, games, game_ids=0) for rules, games in decisions.known]
        if torch.is_grad_enabled():
            self._learned_from = max(positions, key=len)
        parts = [scores_of(self.module, each) for each in positions]
        width = max(part.shape[1] for part in parts)
        scores = torch.cat([nn.functional.pad(part, (0, width - part.shape[1])) for part in parts])  # (D, A)
        return PolicyOutputs(
            scores[decisions.decision, torch.as_tensor(decisions.actions, device=scores.device)]
        )

    def end_update(self) -> None:
        positions = self._learned_from
        self._learned_from = None
        if positions:
            update_statistics(self.module, positions)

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


def copy_of(module: Any) -> Any:
    """`deepcopy` alone refuses the weights that hooks compute, such as `weight_norm`'s."""
    tensors = [each for layer in module.modules() for each in vars(layer).values() if torch.is_tensor(each)]
    return copy.deepcopy(module, {id(each): each.detach().clone() for each in tensors if not each.is_leaf})


@torch.no_grad()
def update_statistics(module: nn.Module, positions: Positions) -> None:
    """One pass in train mode, for buffers such as BatchNorm's. Those of frozen layers stay as they are."""
    if len(positions) > 1 and list(module.buffers()):
        for layer in module.train().modules():
            if {parameter.requires_grad for parameter in layer.parameters()} == {False}:
                layer.eval()
        try:
            scores_of(module, positions)
        finally:
            in_eval_mode(module)
