"""The networks that self-play trains. Both take the features of one move at a time."""

import itertools
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.feature_names import ROLES, num_features
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.agents.search.match_odds import typical_points
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.experience.critic_features import hidden_features
from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.settings import PPO

# The hidden features that the policy also learns to predict. The predictions are thrown away, and what it
# learns by making them stays.
PREDICTED = [*(f"seat1.{role}.{name}" for role in ROLES for name in ("expected", "lacks")), "seat1.stuck"]


class PolicyOutputs(NamedTuple):
    logits: Tensor  # (M,)
    values: Tensor  # (M,) its estimate of the critic's values, which lets a policy explain its moves
    predictions: Tensor  # (M, len(PREDICTED))
    columns: list[int]  # where those are among the hidden features

    def auxiliary_losses(self, q_values: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The mean squared errors of `values` and of `predictions`."""
        moves = max(len(self.logits), 1)
        value_loss = (self.values - q_values).square().sum() / moves
        belief_loss = (self.predictions - hidden[:, self.columns]).square().sum() / moves / len(PREDICTED)
        return value_loss, belief_loss


class MovePolicy(nn.Sequential):
    """A perceptron from a move's features to its logit."""

    def __init__(self, players: int, widths: tuple[int, ...]) -> None:
        super().__init__(*_perceptron(num_features(players), *widths, 2 + len(PREDICTED)))
        self._columns = [list(hidden_features(players)).index(name) for name in PREDICTED]

    def forward(self, decisions: Decisions) -> PolicyOutputs:
        outputs = super().forward(decisions.features)  # (M, 2 + len(PREDICTED))
        return PolicyOutputs(outputs[:, 0], outputs[:, 1], outputs[:, 2:], self._columns)


class Critic(nn.Sequential):
    """A perceptron from a move's features, hidden ones included, to its value."""

    def __init__(self, players: int, widths: tuple[int, ...]) -> None:
        super().__init__(*_perceptron(num_features(players) + len(hidden_features(players)), *widths, 1))

    def forward(self, features: Tensor, hidden: Tensor) -> Tensor:  # type: ignore[override]
        first, seen = _linear(self)[0], features.shape[1]  # two products are cheaper than joining the inputs
        outputs = torch.addmm(first.bias, features, first.weight[:, :seen].T)
        outputs.addmm_(hidden, first.weight[:, seen:].T)
        for layer in itertools.islice(self, 1, None):
            outputs = layer(outputs)
        return outputs[:, 0]


class ActorCritic(nn.Module):
    def __init__(self, config: TrainConfig, settings: PPO) -> None:
        super().__init__()
        self._config = config
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)  # torch.manual_seed would reseed GPUs too
            self.policy = MovePolicy(config.rules.players, settings.policy_layers)
            self.critic = Critic(config.rules.players, settings.critic_layers)
        if config.start_from:
            self._start_from(config.start_from)

    def export(self) -> Network:
        """The policy alone, with its values in points."""
        layers = [
            (layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
            for layer in _linear(self.policy)
        ]
        weight, bias = layers[-1] = layers[-1][0][:2], layers[-1][1][:2]
        weight[1] *= typical_points(self._config.rules)
        bias[1] *= typical_points(self._config.rules)
        notes = {"objective": self._config.objective, "seed": self._config.seed}
        return Network("per-move", "relu", layers, list(dict.fromkeys(self._config.rule_sets)), notes)

    @torch.no_grad()
    def _start_from(self, name: str) -> None:
        agent, rules = load_agent(name), self._config.rules
        network = agent.network_for(rules) if isinstance(agent, Policy) else None
        if network is None or network.architecture != "per-move":
            raise InputError(
                f"start_from needs `expert` or a policy that self-play trained, and {name} is neither"
            )
        widths = tuple(len(bias) for _, bias in network.layers[:-1])
        if widths != self._config.ppo.policy_layers:
            raise InputError(f"to start from {name}, set ppo.policy_layers = {list(widths)}")
        for layer, (weight, bias) in zip(_linear(self.policy), network.layers, strict=True):
            layer.weight[: len(bias)], layer.bias[: len(bias)] = torch.tensor(weight), torch.tensor(bias)
        layer.weight[1] /= typical_points(rules)
        layer.bias[1] /= typical_points(rules)


def _perceptron(*widths: int) -> list[nn.Module]:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in itertools.pairwise(widths)]
    layers[-1].weight.data *= 0.1
    return [layers[0], *(part for layer in layers[1:] for part in (nn.ReLU(inplace=True), layer))]


def _linear(perceptron: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in perceptron if isinstance(layer, nn.Linear)]
