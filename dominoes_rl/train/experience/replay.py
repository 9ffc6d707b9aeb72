"""Decisions kept for later. Each is stored as a seed and a history, and replayed when it is sampled."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dominoes_rl.train.experience.decisions import Decisions
from dominoes_rl.train.experience.rollouts import Feedback, TrainingGames

# In place of the row of a seat's next decision.
UNKNOWN = -1
HAND_ENDED = -2


class Transitions(NamedTuple):
    """Some decisions, and what followed each for the seat that made it."""

    decisions: Decisions
    played: Tensor  # (D,) the row of the move that was played
    rewards: Tensor  # (D,) 0 unless the hand then ended
    goes_on: Tensor  # (D,) whether the seat decided again in that hand
    following: Decisions  # those next decisions


class Outcomes(NamedTuple):
    """Some decisions, and how their hands ended for the seats that made them."""

    decisions: Decisions
    played: Tensor  # (D,) the row of the move that was played
    returns: Tensor  # (D,) the reward at the end of the hand


class Memory:
    """Room for a number of decisions. Every array of `rows` has an entry for each."""

    def __init__(self, games: TrainingGames, capacity: int) -> None:
        self.games = games
        self.capacity = capacity
        self.rows = {
            name: np.zeros((capacity, *each.shape[1:]), each.dtype) for name, each in games.snapshot().items()
        }
        self._position_names = list(self.rows)
        self.rows |= {"game": np.zeros(capacity, np.int32), "action": np.zeros(capacity, np.int8)}
        self.others = {"offered": np.zeros(1, np.int64)}  # the rest of what a checkpoint must hold

    def __len__(self) -> int:
        return min(int(self.others["offered"][0]), self.capacity)

    def offer(self, how_many: int) -> np.ndarray:
        """Count some more decisions, and return their numbers."""
        self.others["offered"] += how_many
        return self.others["offered"] - how_many + np.arange(how_many)

    def store(self, rows: np.ndarray, games: np.ndarray, actions: np.ndarray) -> None:
        """Keep these games as they stand now, and the action about to be played in each."""
        for name, array in self.games.snapshot().items():
            self.rows[name][rows] = array[games]
        self.rows["game"][rows] = games
        self.rows["action"][rows] = actions

    def pick(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A minibatch of these rows, in the order that `replay` needs."""
        picked = rng.choice(rows, self.games.size) if len(rows) else rows
        return picked[np.argsort(self.rows["game"][picked], kind="stable")]

    def replay(self, rows: np.ndarray) -> tuple[Decisions, Tensor]:
        """The decisions in these rows, and which of each one's moves was played."""
        decisions = self.games.replayed(
            {name: self.rows[name][rows] for name in self._position_names}, self.rows["game"][rows]
        )
        return decisions, decisions.rows_of(self.rows["action"][rows])

    def snapshot(self) -> dict[str, np.ndarray]:
        return {name: array[: len(self)] for name, array in self.rows.items()} | self.others

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        for name, array in (self.rows | self.others).items():
            array[: len(snapshot[name])] = snapshot[name]


class ReplayBuffer(Memory):
    """The latest decisions. Each is linked to the same seat's next one, since seats don't alternate."""

    def __init__(self, games: TrainingGames, capacity: int) -> None:
        super().__init__(games, max(capacity, 16 * games.size))  # room for a hand of every game
        self.rows |= {
            "next": np.zeros(self.capacity, np.int32),
            "reward": np.zeros(self.capacity, np.float32),
        }
        self.others["latest"] = np.full((games.size, games.players), UNKNOWN)  # the number of a seat's last

    def play(self, decisions: Decisions, played: Tensor, rng: np.random.Generator) -> Feedback:
        """Make the moves in the rows `played`, and remember them."""
        numbers = self.offer(len(decisions))
        latest = self.others["latest"]
        rows = numbers % self.capacity
        deciders = (decisions.games, decisions.seats)
        self.store(rows, decisions.games, decisions.actions[played.cpu().numpy()])
        self._link(numbers, UNKNOWN, 0)
        self._link(latest[deciders], rows, 0)
        latest[deciders] = numbers
        feedback = self.games.step(decisions, played, rng)
        ended, rewards = feedback
        self._link(latest[ended], HAND_ENDED, rewards[ended])
        latest[ended] = UNKNOWN
        return feedback

    def sample_transitions(self, minibatches: int, rng: np.random.Generator) -> list[Transitions]:
        """Minibatches of the decisions whose sequel is known."""
        complete = np.flatnonzero(self.rows["next"][: len(self)] != UNKNOWN)
        return [self._transitions(self.pick(complete, rng)) for _ in range(minibatches)]

    def sample_outcomes(self, minibatches: int, rng: np.random.Generator) -> list[Outcomes]:
        """Minibatches of the decisions of finished hands."""
        last = np.arange(len(self))  # each seat's last decision of the hand
        following = self.rows["next"]
        while (goes_on := following[last] >= 0).any():
            last[goes_on] = following[last[goes_on]]
        finished = np.flatnonzero(following[last] == HAND_ENDED)
        samples = []
        for _ in range(minibatches):
            rows = self.pick(finished, rng)
            decisions, played = self.replay(rows)
            returns = torch.as_tensor(self.rows["reward"][last[rows]], device=played.device)
            samples.append(Outcomes(decisions, played, returns))
        return samples

    def _transitions(self, rows: np.ndarray) -> Transitions:
        decisions, played = self.replay(rows)
        following = self.rows["next"][rows]
        next_decisions, _ = self.replay(following[following != HAND_ENDED])
        rewards = torch.as_tensor(self.rows["reward"][rows], device=played.device)
        goes_on = torch.as_tensor(following != HAND_ENDED, device=played.device)
        return Transitions(decisions, played, rewards, goes_on, next_decisions)

    def _link(self, numbers: np.ndarray, following: np.ndarray | int, rewards: np.ndarray | int) -> None:
        """Note what followed these decisions, where they are still kept."""
        kept = (numbers != UNKNOWN) & (numbers >= self.others["offered"] - self.capacity)
        for name, values in (("next", following), ("reward", rewards)):
            self.rows[name][numbers[kept] % self.capacity] = np.broadcast_to(values, kept.shape)[kept]


class Reservoir(Memory):
    """An even sample of all the decisions that were ever offered to it."""

    def add(self, games: np.ndarray, actions: np.ndarray, rng: np.random.Generator) -> None:
        numbers = self.offer(len(games))
        rows = np.where(numbers < self.capacity, numbers, rng.integers(numbers + 1))
        rows, first = np.unique(rows, return_index=True)  # no two may be written to one row
        kept = first[rows < self.capacity]
        self.store(rows[rows < self.capacity], games[kept], actions[kept])

    def sample(self, rng: np.random.Generator) -> tuple[Decisions, Tensor]:
        return self.replay(self.pick(np.arange(len(self)), rng))
