"""The built-in policy, and the critic. Both take the features of one move at a time."""

import itertools
import operator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents.compiled.feature_names import ROLES, num_features
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.agents.search.match_odds import typical_points
from dominoes_rl.train.config import TrainConfig, settings_of
from dominoes_rl.train.experience.critic_features import hidden_features
from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.models.starting import hidden_widths, starting_network

# The hidden features that the policy also learns to predict. The predictions are thrown away, and what it
# learns by making them stays.
PREDICTED = [*(f"seat1.{role}.{name}" for role in ROLES for name in ("expected", "lacks")), "seat1.stuck"]


class PolicyOutputs(NamedTuple):
    """What a policy says of each move. A user's model gives only the first."""

    logits: Tensor  # (M,) in DQN and DMC, these are Q-values
    values: Tensor | None = None  # (M,) its estimate of the Q-values, which lets a policy explain its moves
    predictions: Tensor | None = None  # (M, len(PREDICTED))
    columns: list[int] | None = None  # where those are among the hidden features

    def value_loss(self, q_values: Tensor) -> Tensor:
        """The mean squared error of `values`."""
        if self.values is None:
            return self.logits.new_zeros(())
        return (self.values - q_values).square().sum() / max(len(self.logits), 1)

    def belief_loss(self, hidden: Tensor) -> Tensor:
        """The mean squared error of `predictions`."""
        if self.predictions is None:
            return self.logits.new_zeros(())
        errors = self.predictions - hidden[:, self.columns]
        return errors.square().sum() / max(len(self.logits), 1) / len(PREDICTED)


class MovePolicy(nn.Sequential):
    """A perceptron from a move's features to its logit."""

    def __init__(self, config: TrainConfig) -> None:
        players = config.rules.players
        widths = settings_of(config).policy_layers
        super().__init__(*_perceptron(num_features(players), *widths, 2 + len(PREDICTED)))
        self._config = config
        self._columns = [list(hidden_features(players)).index(name) for name in PREDICTED]

    def forward(self, decisions: Decisions) -> PolicyOutputs:
        outputs = super().forward(decisions.features)  # (M, 2 + len(PREDICTED))
        return PolicyOutputs(outputs[:, 0], outputs[:, 1], outputs[:, 2:], self._columns)

    def export(self) -> Network:
        """The network as it is stored: a score and a value in points for each move."""
        config = self._config
        layers = [
            (each.weight.numpy(force=True).copy(), each.bias.numpy(force=True).copy())
            for each in _linear(self)
        ]
        # Where the scores are Q-values, they are the values too.
        rows = [0, 0] if config.algorithm in ("dqn", "dmc") else [0, 1]
        weight, bias = (array[rows] for array in layers[-1])
        layers[-1] = weight, bias
        weight[1] *= typical_points(config.rules)
        bias[1] *= typical_points(config.rules)
        notes = {"objective": config.objective, "seed": config.seed}
        return Network("per-move", "relu", layers, list(dict.fromkeys(config.rule_sets)), notes)

    @torch.no_grad()
    def start_from(self, name: str) -> None:
        config = self._config
        network = starting_network(name, config.rules)
        widths = hidden_widths(network)
        wanted = settings_of(config).policy_layers
        if len(widths) != len(wanted) or any(map(operator.gt, widths, wanted)):
            raise InputError(
                f"to start from {name}, set {config.algorithm}.policy_layers = {list(widths)}, or wider"
            )
        for layer, (weight, bias) in zip(_linear(self), network.layers, strict=True):
            outputs, inputs = weight.shape
            layer.weight[:outputs] = 0  # the units of a wider layer count for nothing until they have learned
            layer.weight[:outputs, :inputs] = torch.tensor(weight)
            layer.bias[:outputs] = torch.tensor(bias)
        layer.weight[1] /= typical_points(config.rules)
        layer.bias[1] /= typical_points(config.rules)


class Critic(nn.Sequential):
    """A perceptron from a move's features, hidden ones included, to its value."""

    def __init__(self, players: int, widths: tuple[int, ...]) -> None:
        super().__init__(*_perceptron(num_features(players) + len(hidden_features(players)), *widths, 1))

    def forward(self, features: Tensor, hidden: Tensor) -> Tensor:  # type: ignore[override]
        first = _linear(self)[0]
        seen = features.shape[1]
        # Two products are cheaper than joining the inputs.
        outputs = torch.addmm(first.bias, features, first.weight[:, :seen].T)
        outputs.addmm_(hidden, first.weight[:, seen:].T)
        for layer in itertools.islice(self, 1, None):
            outputs = layer(outputs)
        return outputs[:, 0]


def _perceptron(*widths: int) -> list[nn.Module]:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in itertools.pairwise(widths)]
    layers[-1].weight.data *= 0.1
    return [layers[0], *(part for layer in layers[1:] for part in (nn.ReLU(inplace=True), layer))]


def _linear(perceptron: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in perceptron if isinstance(layer, nn.Linear)]
