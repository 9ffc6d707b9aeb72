"""The figures in README.md: python -m benchmarks.models opponent | suite | train [CONFIG] | score AGENT

The first two use the untrained network of examples/models/plain.py, which has two layers of 128 units.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch

from benchmarks.players import SEED, heading, points, row, won
from dominoes_rl import Rules, View
from dominoes_rl.agents import Positions, load_agent
from dominoes_rl.envs import observation_of
from dominoes_rl.evaluate import benchmark, evaluate
from dominoes_rl.train import load_config, train
from examples.models.plain import Plain

GAMES = 512
ROUNDS = 5
PLAIN = Path(__file__).parents[1] / "examples" / "models" / "plain.toml"


class Networks:
    """A network for each set of rules that it meets, so that it can play the whole suite."""

    def __init__(self) -> None:
        self._by_rules: dict[Rules, torch.nn.Module] = {}

    @torch.no_grad()
    def scores(self, rules: Rules, observation: np.ndarray) -> np.ndarray:
        if rules not in self._by_rules:
            torch.manual_seed(0)
            self._by_rules[rules] = Plain(rules).layers
        return self._by_rules[rules](torch.from_numpy(observation).float()).numpy()


class OneByOne(Networks):
    def act(self, view: View, rng: np.random.Generator) -> int:
        scores = self.scores(view.rules, observation_of(view))
        return max(view.legal_actions, key=scores.__getitem__)


class Batched(Networks):
    def act_batch(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        scores = self.scores(positions.rules, positions.observation)
        return np.where(positions.action_mask, scores, -np.inf).argmax(axis=1)


def steps_a_second(agent: Networks, seconds: float = 1.0) -> float:
    envs = gymnasium.make_vec("dominoes/Draw-v0", GAMES, opponent=agent)
    info = envs.reset(seed=0)[1]
    steps = 0
    began = time.process_time()
    while (taken := time.process_time() - began) < seconds:
        info = envs.step(info["action_mask"].argmax(axis=1))[-1]
        steps = steps + GAMES
    return steps / taken


def opponent() -> None:
    """As the opponent in a vector environment, on one core. The two take turns."""
    torch.set_num_threads(1)
    rates = [[steps_a_second(agent) for agent in (Batched(), OneByOne())] for _ in range(ROUNDS + 1)][1:]
    batched, single = map(statistics.median, zip(*rates, strict=True))
    ratios = [a / b for a, b in rates]
    print(f"act_batch {batched:,.0f} and act {single:,.0f} steps a second", end="; ")
    print(f"{statistics.median(ratios):.1f} times ({min(ratios):.1f} to {max(ratios):.1f})")


def suite() -> None:
    """The whole standard suite, the workers' start included, beside `expert`'s time for it."""
    for agent in ("benchmarks.models:Batched", "expert"):
        began = time.perf_counter()
        played = sum(each.matches for each in benchmark(agent).rounds if each.score)
        print(f"{agent}: {played:,} matches in {time.perf_counter() - began:.1f} s")


def trained(config: str | Path = PLAIN) -> None:
    """Train an example as its config says, on seed 7."""
    rows: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        train(load_config(config, seed=7), folder, callbacks=[rows.append])
        print(f"{rows[-1]['steps']:,} decisions in {rows[-1]['seconds']:.0f} s\n")
        score(f"torch:{folder}")


def score(name: str, matches: str = "4000", *rivals: str) -> None:
    heading("Against", f"Won, of {int(matches):,} matches", "Net points a hand")
    for rival in rivals or ("greedy", "heuristic", "expert"):
        result = evaluate([load_agent(name), rival], matches=int(matches), seed=SEED).agents[0]
        row(f"`{rival}`", won(result), points(result))


if __name__ == "__main__":
    {"opponent": opponent, "suite": suite, "train": trained, "score": score}[sys.argv[1]](*sys.argv[2:])
