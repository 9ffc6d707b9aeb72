"""Make `master`'s guide: python scripts/distil_guide.py OUT.safetensors

The guide is a small network that learns the scores and values of `expert`'s, and runs twice as fast.
"""

import itertools
import sys

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_rl import Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.envs import BatchEnv
from dominoes_rl.train.soap import Soap

SEED = 1
WIDTHS = (32, 32)
GAMES = 1024
TURNS = {100: 450, 300: 150}  # for each target, the decisions that each game gives
STEPS, MINIBATCH, LEARNING_RATE = 5000, 1024, 0.02
TEMPERATURE = 4.0  # of the softmax that is matched; at 1, all but the best move would hardly count
POINTS = 20.0  # the unit in which values are learned


def decisions() -> tuple[Tensor, Tensor]:
    """The features of every move (M, F), and each decision's rows among them, padded with -1 (D, most)."""
    player = load_agent("expert@5")  # a search also meets the positions that follow poor moves
    features, counts, rng = [], [], np.random.default_rng(SEED)
    for target, turns in TURNS.items():
        batch = BatchEnv(GAMES, Rules(target=target), skip_forced=True)
        batch.reset(SEED + target)
        for _ in range(turns):
            positions = batch.positions()
            features.append(positions.move_features[positions.moves >= 0])
            counts.append((positions.moves >= 0).sum(axis=1))
            batch.step(batch.ask(player, rng))
    sizes = np.concatenate(counts)[:, None]
    places = np.arange(sizes.max())
    rows = np.where(places < sizes, sizes.cumsum(axis=0) - sizes + places, -1)
    return torch.tensor(np.concatenate(features)), torch.tensor(rows)


def outputs_of(network: Network, inputs: Tensor) -> Tensor:
    for index, (weight, bias) in enumerate(network.layers):
        inputs = (inputs.relu() if index else inputs) @ torch.tensor(weight).T + torch.tensor(bias)
    return inputs


def main(path: str) -> None:
    torch.manual_seed(SEED)
    teacher = load_agent("expert").network_for(Rules())
    features, rows = decisions()
    units = torch.tensor([TEMPERATURE, POINTS])
    taught = torch.cat([outputs_of(teacher, part) for part in features.split(2**14)]) / units
    layers = [nn.Linear(*shape) for shape in itertools.pairwise([features.shape[1], *WIDTHS, 2])]
    guide = nn.Sequential(layers[0], *(part for layer in layers[1:] for part in (nn.ReLU(), layer)))
    optimizer = Soap(guide.parameters())
    for step in range(STEPS):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(step / 100, 1 - step / STEPS)
        chosen = rows[torch.randint(len(rows), (MINIBATCH,))]
        legal = chosen >= 0
        outputs, targets = guide(features[chosen[legal]]), taught[chosen[legal]]
        logits, target_logits = (
            torch.full(legal.shape, -1e9).masked_scatter(legal, each[:, 0]) for each in (outputs, targets)
        )
        value_loss = nn.functional.mse_loss(outputs[:, 1], targets[:, 1])
        loss = nn.functional.cross_entropy(logits, target_logits.softmax(dim=1)) + 3 * value_loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    agreement = (logits.argmax(dim=1) == target_logits.argmax(dim=1)).float().mean()
    print(f"Same move: {agreement:.0%}. Values differ by {POINTS * value_loss.sqrt():.1f} points.")
    arrays = [(layer.weight.numpy(force=True), layer.bias.numpy(force=True)) for layer in layers]
    arrays[-1] = arrays[-1][0] * units.numpy()[:, None], arrays[-1][1] * units.numpy()
    Network("per-move", "relu", arrays, [Rules()], {"seed": SEED}).save(path)


if __name__ == "__main__":
    main(sys.argv[1])
