"""The networks that self-play trains. Both judge one move at a time, from agents/compiled/features.py."""

import itertools

import torch
from torch import Tensor, nn

from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.compiled.features import num_features
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.agents.search.match_odds import typical_points
from dominoes_rl.train.config import TrainConfig
from dominoes_rl.train.experience.critic_features import num_hidden_features

# The policy also learns to guess these hidden features: the next seat's tiles in the covered, opened and
# other number, and whether it is stuck. The guesses are thrown away; what it learns by making them stays.
GUESSED = [0, 1, 3, 4, 6, 7, 9]


class Model(nn.Module):
    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self._config = config
        seen, hidden = num_features(config.rules.players), num_hidden_features(config.rules.players)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)  # torch.manual_seed would reseed GPUs too
            self.policy = _perceptron(seen, *config.ppo.policy_layers, 2 + len(GUESSED))
            self.critic = _perceptron(seen + hidden, *config.ppo.critic_layers, 1)
        if config.start_from:
            self._start_from(config.start_from)

    def judge(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The policy's score for each move, its value, and its guesses."""
        outputs = self.policy(features)
        return outputs[:, 0], outputs[:, 1], outputs[:, 2:]

    def criticise(self, features: Tensor, hidden: Tensor) -> Tensor:
        """The value of each move to someone who sees every hand."""
        first, seen = _linear(self.critic)[0], features.shape[1]  # two products are cheaper than a join
        mixed = torch.addmm(first.bias, features, first.weight[:, :seen].T).addmm_(
            hidden, first.weight[:, seen:].T
        )
        return self.critic[1:](mixed)[:, 0]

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
        network = agent._network_for(rules) if hasattr(agent, "_network_for") else None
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


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [nn.Linear(inputs, outputs) for inputs, outputs in itertools.pairwise(widths)]
    layers[-1].weight.data *= 0.1
    return nn.Sequential(
        layers[0], *(part for layer in layers[1:] for part in (nn.ReLU(inplace=True), layer))
    )


def _linear(perceptron: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in perceptron if isinstance(layer, nn.Linear)]
