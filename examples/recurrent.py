"""A recurrent PPO: a GRU carries a memory from each decision of a seat to its next, through the match.

    python examples/recurrent.py                         # train for five minutes, then play the rule bots
    python examples/recurrent.py --inputs observation    # do without the move features, which is far slower
    dominoes-rl play examples/recurrent.py:Agent

Read ppo.py first. In the shapes, T is STEPS, B is GAMES, H is WIDTH, and M is the most legal moves in a row.
"""

import argparse
import time
from collections.abc import Iterator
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
GAMES = 256
STEPS = 16
EPOCHS = 3
WIDTH = 64
LEARNING_RATE = 3e-3
GAE_LAMBDA = 0.6
CLIP = 0.2
ENTROPY = 0.02


class Policy(nn.Module):
    def __init__(self, inputs: str = "move_features") -> None:
        super().__init__()
        self.by_move = {"move_features": True, "observation": False}[inputs]
        self.encoder = nn.Sequential(nn.LazyLinear(WIDTH), nn.ReLU())  # its first input gives its size
        self.gru = nn.GRUCell(WIDTH, WIDTH)
        outputs = 1 if self.by_move else RULES.num_actions
        self.head = nn.Sequential(nn.LazyLinear(WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))
        self.memories: dict[int, Tensor] = {}  # (H,) for each id, which stands for one seat of one match

    def forward(self, positions: Positions) -> Categorical:
        """A choice among the M columns of `positions.moves`. It updates the memory of each row's id."""
        ids = positions.ids.tolist()
        blank = torch.zeros(WIDTH)
        legal = positions.moves >= 0
        memory = torch.stack([self.memories.get(each, blank) for each in ids])  # (B, H)
        memory = self.gru(self.encoder(torch.from_numpy(positions.observation).float()), memory)
        self.memories.update(zip(ids, memory, strict=True))

        rows = legal.nonzero()[0]  # for each legal move, the row that it is in
        if self.by_move:
            logits = self.head(torch.hstack([torch.from_numpy(positions.move_features[legal]), memory[rows]]))
        else:
            logits = self.head(memory)[rows, positions.moves[legal]]
        logits = torch.full(legal.shape, -1e9).masked_scatter(torch.from_numpy(legal), logits)  # (B, M)
        return Categorical(logits=logits, validate_args=False)

    @torch.no_grad()
    def act_batch(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        return positions.moves[np.arange(len(positions)), self(positions).mode.numpy()]

    def forget(self, ids: np.ndarray) -> None:
        """Called with ids whose match is over."""
        for each in ids.tolist():
            self.memories.pop(each, None)


class Agent(Policy):
    def __init__(self, path: str = "runs/recurrent.pt") -> None:
        saved = torch.load(path)
        super().__init__(saved["inputs"])
        self.load_state_dict(saved["weights"])


def train(policy: Policy, seed: int) -> Iterator[str]:
    """Trains for as long as it is iterated over, and yields a line of figures after each update."""
    games = SelfPlay(GAMES, RULES, opponents="self", seed=seed)
    critic = nn.Sequential(nn.LazyLinear(WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))  # sees all, so has no memory
    optimizer = torch.optim.Adam([*policy.parameters(), *critic.parameters()], LEARNING_RATE, fused=True)
    ids = np.full((GAMES, RULES.players), -1)  # the id in each seat of each game
    memories = {}
    while True:
        turns = []
        results = []
        choices = []
        log_probs = []
        policy.memories = dict(memories)
        with torch.no_grad():
            for _ in range(STEPS):
                turns.append(turn := games.turn())
                old = policy(turn.positions)
                choices.append(choice := old.sample())  # (B,)
                log_probs.append(old.log_prob(choice))
                results.append(games.step(turn.positions.moves[turn.games, choice.numpy()]))
                ids[turn.games, turn.seats] = turn.positions.ids
                policy.forget(ids[results[-1].done].ravel())
            states = torch.from_numpy(np.stack([turn.state for turn in turns])).float()  # (T, B, size)
            values = critic(states).squeeze(2)
        before = memories
        memories = policy.memories

        # GAE, along each seat's own decisions. All of these are (T, B).
        following, rewards, ended, _ = map(torch.from_numpy, link_decisions(results))
        advantages = rewards + ~ended * values.take(following) - values
        for t in reversed(range(STEPS)):
            advantages[t] += GAE_LAMBDA * ~ended[t] * advantages.take(following[t])
        returns = values + advantages
        advantages = advantages / advantages.std()

        for _ in range(EPOCHS):
            # Replay the turns in order from the memories before them, so that gradients flow back in time.
            policy.memories = dict(before)
            loss = (critic(states).squeeze(2) - returns).square().mean()
            for t, turn in enumerate(turns):
                new = policy(turn.positions)
                ratio = (new.log_prob(choices[t]) - log_probs[t]).exp()  # (B,)
                gain = torch.minimum(ratio * advantages[t], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[t])
                loss = loss - (gain + ENTROPY * new.entropy()).mean() / STEPS
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(policy.parameters(), 0.5)
            optimizer.step()
        policy.memories = {}  # games outside training have ids of their own, which may be the same numbers
        yield f"entropy {old.entropy().mean():.2f}, critic's loss {(returns - values).square().mean():.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--inputs", choices=["move_features", "observation"], default="move_features")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="runs/recurrent.pt")
    args = parser.parse_args()
    args.out.parent.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(args.seed)
    policy = Policy(args.inputs)
    start = time.monotonic()
    for update, figures in enumerate(train(policy, args.seed), 1):
        if update % 10 == 0:
            print(f"{update * STEPS * GAMES:>10,} decisions: {figures}")
        if time.monotonic() - start > args.seconds:
            break
    torch.save({"inputs": args.inputs, "weights": policy.state_dict()}, args.out)
    for bot in ("random", "greedy", "heuristic"):
        print(evaluate({"recurrent": Agent(args.out), bot: bot}, RULES, matches=1000), end="\n\n")
