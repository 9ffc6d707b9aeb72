"""`Learner`: the threads, the ranks, the optimizer and the warm-up, kept out of the algorithms' way.

Each thread plays its own games and takes the gradient of its own part of a minibatch, which is faster than
sharing such small matrix products. The gradients of all threads and ranks are then averaged. A user's model
or agent object may not expect threads, so with one of those there is one thread, and torch shares the work.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_rl.train.config import TrainConfig, settings_of
from dominoes_rl.train.experience.rollouts import TrainingGames
from dominoes_rl.train.models.built_in import Critic, MovePolicy
from dominoes_rl.train.models.users import UserModel, UserPolicy, copy_of
from dominoes_rl.train.runs.devices import private_generators, seed_generators
from dominoes_rl.train.runs.model_check import check_model
from dominoes_rl.train.runs.run import Run
from dominoes_rl.train.settings import DQN, NFSP, WithCritic
from dominoes_rl.train.soap import Soap

WARM_UP_RATE = 0.01

Loss = tuple[Tensor, dict[str, Tensor]]  # what to minimise, and metrics to report beside it
Part = TypeVar("Part")  # one thread's part of a minibatch
Memory = TypeVar("Memory")


class Networks(nn.Module):
    """Every algorithm has a `policy`, which is what the run saves. The others exist where they are needed."""

    policy: MovePolicy | UserPolicy
    critic: Critic  # PPO and MMD
    best_response: MovePolicy | UserPolicy  # NFSP's Q-network
    target: MovePolicy | UserPolicy  # DQN and NFSP: an earlier copy of the Q-network

    def __init__(self, config: TrainConfig, model: UserModel | None, is_resumed: bool = False) -> None:
        super().__init__()
        settings = settings_of(config)

        def new_policy() -> MovePolicy | UserPolicy:
            return UserPolicy(model, config) if model else MovePolicy(config)

        cpu = torch.device("cpu")
        with private_generators(cpu):
            seed_generators(config.seed, cpu)
            self.policy = new_policy()
            if isinstance(settings, WithCritic):
                self.critic = Critic(config.rules.players, settings.critic_layers)
            if isinstance(settings, NFSP):
                self.best_response = new_policy()
            if model:
                check_model(self.policy.get_submodule("module"), model, config)
        if config.start_from and not is_resumed:  # a checkpoint has the weights, whatever has become of that
            self.policy.start_from(config.start_from)
        if isinstance(settings, DQN):
            self.target = copy_of(getattr(self, "best_response", self.policy)).requires_grad_(False)


class Learner:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._settings = settings_of(run.config)
        self.networks = Networks(run.config, run.model, bool(run.checkpoint)).to(run.device)
        self._parameters = [each for each in self.networks.parameters() if each.requires_grad]
        # An optimizer's small steps are lost in 16 bits, so it moves float32 copies of such parameters.
        self._masters = {
            each: nn.Parameter(each.detach().float()) for each in self._parameters if each.element_size() < 4
        }
        optimizer = Soap if self._settings.optimizer == "soap" else torch.optim.Adam
        self._optimizer = optimizer([self._masters.get(each, each) for each in self._parameters])
        self._threads = 1 if run.model or run.agents else torch.get_num_threads()
        torch.set_num_threads(torch.get_num_threads() // self._threads)
        games = self._share_of(self._settings.games)
        self.games = [self._new_games(games, rng) for rng in self._one_each(run.rng(0))]
        self._saved: dict[str, Any] = {"model": self.networks, "optimizer": self._optimizer}
        self._saved["masters"] = nn.ParameterList(self._masters.values())
        for thread, each in enumerate(self.games):
            self._saved[f"practice{thread or ''}"] = each  # the name in stored checkpoints
        self._minibatches: list[Any] = []
        self._metrics: list[dict[str, float]] = []

    def __enter__(self) -> Self:
        self._stack = contextlib.ExitStack()
        self._stack.enter_context(private_generators(self._run.device))
        pool = self._stack.enter_context(ThreadPoolExecutor(self._threads))
        self._map: Any = pool.map if self._threads > 1 else map
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def memories(
        self, name: str, kind: Callable[[TrainingGames, int], Memory], capacity: int
    ) -> list[Memory]:
        """A memory for each thread, with its share of the capacity. Checkpoints hold them under this name."""
        memories = [kind(games, self._share_of(capacity)) for games in self.games]
        self._saved |= {f"{name}{thread}": each for thread, each in enumerate(memories)}
        return memories

    def updates(self) -> Iterator[np.random.Generator]:
        """Yield each update's random numbers until the budget is spent. Between them, report and save."""
        run = self._run
        self._compile_kernels()
        run.start(self.networks.policy.export, **self._saved)
        while run.going():
            rate = WARM_UP_RATE if self._warming_up else self._settings.learning_rate
            self._optimizer.param_groups[0]["lr"] = rate * (1 - run.progress)
            self._rng = run.rng()
            decided = self._decided()
            policy_learns = not self._warming_up
            seed_generators(int(run.rng().integers(2**32)), run.device)
            yield self._rng
            for network in self.networks.children():
                if isinstance(network, UserPolicy) and policy_learns:
                    network.end_update()
            means = {name: fmean(each[name] for each in self._metrics) for name in self._metrics[0]}
            self._metrics.clear()
            self._minibatches.clear()  # before the next ones are played, not after
            run.advance(self._decided() - decided, means, policy_learns)

    def collect(self, play: Callable[..., list[Part]], *own: Sequence[Any]) -> list[Sequence[Part]]:
        """Call `play` in every thread, with that thread's item of each of `own` and then its random numbers.

        Minibatch i is the i-th item of each thread's list.
        """
        parts = self._map(torch.no_grad()(play), *own, self._one_each(self._rng))
        self._minibatches = list(zip(*parts, strict=True))
        return self._minibatches

    def step(self, loss_of: Callable[[Part], Loss], minibatch: Sequence[Part]) -> None:
        """One step of the optimizer down the gradient of a loss."""

        def gradient_of(part: Part) -> tuple[Sequence[Any], dict[str, float]]:
            loss, metrics = loss_of(part)
            numbers = {name: value.item() for name, value in {"loss": loss, **metrics}.items()}
            if not loss.requires_grad:  # an empty minibatch
                return list(map(torch.zeros_like, self._parameters)), numbers
            if not self._run.model:
                return torch.autograd.grad(loss, self._parameters, materialize_grads=True), numbers
            for parameter in self._parameters:  # a sparse gradient is added to this, and so becomes dense
                parameter.grad = torch.zeros_like(parameter)
            loss.backward()  # which threads can't share, but which a reentrant `checkpoint` needs
            return [parameter.grad for parameter in self._parameters], numbers

        gradients, metrics = zip(*self._map(gradient_of, minibatch), strict=True)
        for parameter, *parts in zip(self._parameters, *gradients, strict=True):
            parameter.grad = torch.stack(parts).mean(0)
        self._run.ranks.average_gradients(self.networks)
        if self._warming_up:
            self.networks.policy.zero_grad(set_to_none=False)
        for parameter, master in self._masters.items():
            master.grad = None if parameter.grad is None else parameter.grad.float()
        self._optimizer.step()
        for parameter, master in self._masters.items():
            parameter.data.copy_(master.data)
        self._metrics += metrics

    @property
    def _warming_up(self) -> bool:
        """A new critic would mislead a policy that can already play, so at first it learns alone."""
        has_critic = isinstance(self._settings, WithCritic)
        return (
            has_critic and bool(self._run.config.start_from) and self._run.progress < self._settings.warm_up
        )

    def _share_of(self, total: int) -> int:
        """One thread's share of a number of games, or of decisions to keep."""
        return total // (self._threads * self._run.ranks.size)

    def _new_games(self, how_many: int, rng: np.random.Generator) -> TrainingGames:
        return TrainingGames(self._run.config, how_many, rng, self._run.device, self._run.agents)

    def _one_each(self, rng: np.random.Generator) -> list[np.random.Generator]:
        return [rng, *rng.spawn(self._threads - 1)]

    def _decided(self) -> int:
        return sum(games.decided for games in self.games)

    def _compile_kernels(self) -> None:
        """Play a turn of throwaway games, so that compiling isn't on the run's clock."""
        rng = self._run.rng()
        games = self._new_games(8 + len(self._run.config.opponents) * len(self._run.config.rule_sets), rng)
        games.restore(games.snapshot())
        decisions = games.decisions()
        games.step(decisions, decisions.argmax(decisions.decision), rng)
