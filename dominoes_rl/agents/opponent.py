"""`Opponent`: one agent that holds seats in many games at once, in an environment or in training."""

import os

import numpy as np

from dominoes_rl.agents.asking import ask_batch, ask_one, class_name
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.load import AgentSpec, load_agent
from dominoes_rl.agents.protocol import Agent, acts_in_batches, keeps_notes
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.batch import GameBatch


class Opponent:
    """A named class that keeps notes gets an instance for each seat of each game. An object is shared."""

    def __init__(self, spec: AgentSpec) -> None:
        self.agent = load_agent(spec)
        self.in_batches = acts_in_batches(self.agent)
        self.keeps_notes = keeps_notes(self.agent)
        named = isinstance(spec, str | os.PathLike | type)
        self._spec = spec if named and self.keeps_notes and not self.in_batches else None
        self._instances: dict[tuple[int, int], Agent] = {}

    def start_game(self, game: int, seats: list[int]) -> None:
        instances = [self._instance(game, seat) for seat in seats]
        for instance in {id(each): each for each in instances}.values():
            instance.reset()  # type: ignore[attr-defined]

    def act(self, game: int, view: View, rng: np.random.Generator) -> int:
        return ask_one(self._instance(game, view.seat), view, rng, f"the opponent {class_name(self.agent)}: ")

    def act_batch(
        self, rules: Rules, batch: GameBatch, games: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return ask_batch(self.agent, Positions(rules, batch.as_movers_know(games)), rng)

    def _instance(self, game: int, seat: int) -> Agent:
        if self._spec is None:
            return self.agent
        if (game, seat) not in self._instances:
            self._instances[game, seat] = load_agent(self._spec)
        return self._instances[game, seat]
