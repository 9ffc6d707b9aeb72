"""PPO by self-play, with a critic that sees every hand. Copy this file, and change it.

    python examples/ppo.py                         # train for a minute, then play the rule bots
    python examples/ppo.py --inputs observation    # learn from the raw observation, which is far slower
    dominoes-rl evaluate examples/ppo.py:Agent expert

In the shapes, T is STEPS and B is GAMES. M is the most legal moves in a row, which varies from turn to turn.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from dominoes_rl import Rules
from dominoes_rl.agents import Positions
from dominoes_rl.envs import SelfPlay, link_decisions
from dominoes_rl.evaluate import evaluate

RULES = Rules()
GAMES = 1024
STEPS = 16  # T: the turns that an update plays
EPOCHS = 4  # how often it then goes through them
LEARNING_RATE = 1e-3
GAE_LAMBDA = 0.6
CLIP = 0.2
ENTROPY = 0.02


def network(outputs: int, width: int = 128) -> nn.Module:
    layers = nn.LazyLinear(width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
    return nn.Sequential(*layers)  # a lazy layer takes its size from its first input


class Policy(nn.Module):
    def __init__(self, inputs: str = "move_features") -> None:
        super().__init__()
        self.by_move = {"move_features": True, "observation": False}[inputs]
        self.layers = network(1 if self.by_move else RULES.num_actions)

    def read(self, positions: Positions) -> tuple[Tensor, Tensor]:
        """A row for each legal move, or else for each decision; and the moves, (B, M), padded with -1."""
        seen = positions.move_features[positions.moves >= 0] if self.by_move else positions.observation
        return torch.from_numpy(seen).float(), torch.from_numpy(positions.moves)

    def forward(self, seen: Tensor, moves: Tensor) -> Categorical:
        """A choice among the M columns of `moves`."""
        outputs = self.layers(seen)
        legal = moves >= 0
        logits = outputs if self.by_move else outputs.gather(1, moves.clamp(min=0))[legal]
        logits = torch.full(moves.shape, -1e9).masked_scatter(legal, logits)  # (B, M)
        return Categorical(logits=logits, validate_args=False)

    @torch.no_grad()
    def act_batch(self, positions: Positions, rng: np.random.Generator) -> Tensor:
        seen, moves = self.read(positions)
        return moves[torch.arange(len(moves)), self(seen, moves).mode]


class Agent(Policy):
    def __init__(self, path: str = "runs/ppo.pt") -> None:
        saved = torch.load(path)
        super().__init__(saved["inputs"])
        self.load_state_dict(saved["weights"])


def ppo_loss(new: Categorical, old: Categorical, choices: Tensor, advantages: Tensor) -> Tensor:
    ratio = (new.log_prob(choices) - old.log_prob(choices)).exp()  # (B,)
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return -gain.mean() - ENTROPY * new.entropy().mean()


def train(policy: Policy, seed: int, policy_loss: Callable[..., Tensor] = ppo_loss) -> Iterator[str]:
    """Trains for as long as it is iterated over, and yields a line of figures after each update."""
    games = SelfPlay(GAMES, RULES, opponents="self", seed=seed)
    critic = network(1)
    optimizer = torch.optim.Adam([*policy.parameters(), *critic.parameters()], LEARNING_RATE, fused=True)
    while True:
        turns = []
        results = []
        values = torch.zeros(STEPS, GAMES)
        with torch.no_grad():
            for t in range(STEPS):
                turn = games.turn()
                seen, moves = policy.read(turn.positions)
                state = torch.from_numpy(turn.state).float()  # (B, size): it has the hidden tiles
                old = policy(seen, moves)
                values[t] = critic(state).squeeze(1)
                choices = old.sample()  # (B,)
                results.append(games.step(moves[torch.arange(GAMES), choices]))
                turns.append((seen, moves, state, old, choices))

        # GAE, along each seat's own decisions. All of these are (T, B).
        following, rewards, ended, _ = map(torch.from_numpy, link_decisions(results))
        advantages = rewards + ~ended * values.take(following) - values
        for t in reversed(range(STEPS)):
            advantages[t] += GAE_LAMBDA * ~ended[t] * advantages.take(following[t])
        returns = values + advantages
        advantages = advantages / advantages.std()

        for _ in range(EPOCHS):
            for t in torch.randperm(STEPS).tolist():  # a turn's rows are separate games, so it is a minibatch
                seen, moves, state, old, choices = turns[t]
                new = policy(seen, moves)
                critic_loss = (critic(state).squeeze(1) - returns[t]).square().mean()
                optimizer.zero_grad()
                (policy_loss(new, old, choices, advantages[t]) + critic_loss).backward()
                optimizer.step()
        yield f"entropy {old.entropy().mean():.2f}, critic's loss {(returns - values).square().mean():.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--inputs", choices=["move_features", "observation"], default="move_features")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="runs/ppo.pt")
    args = parser.parse_args()
    args.out.parent.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(args.seed)
    policy = Policy(args.inputs)
    start = time.monotonic()
    for update, figures in enumerate(train(policy, args.seed), 1):
        print(f"{update * STEPS * GAMES:>10,} decisions: {figures}")
        if time.monotonic() - start > args.seconds:
            break
    torch.save({"inputs": args.inputs, "weights": policy.state_dict()}, args.out)
    for bot in ("random", "greedy", "heuristic"):
        print(evaluate({"ppo": Agent(args.out), bot: bot}, RULES, matches=1000), end="\n\n")
