"""The settings of each algorithm, with their defaults."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.config import AnyCase, Integer, Number, Section
from dominoes_rl.agents.compiled.state import MAX_LAYERS, MAX_WIDTH

MAX_BATCH = 2**20  # decisions that PPO holds in memory at once
MAX_ROLLOUT = 2**18  # and that MaskablePPO does
MAX_MEMORY = 4_000_000  # decisions in a replay buffer, which a checkpoint holds too
Share = Annotated[Number, Field(ge=0, le=1)]
Layers = Annotated[
    tuple[Annotated[Integer, Field(ge=1, le=MAX_WIDTH)], ...], Field(min_length=1, max_length=MAX_LAYERS - 1)
]
Games = Annotated[Integer, Field(ge=8, le=65_536)]
Turns = Annotated[Integer, Field(ge=4, le=1024)]
Rate = Annotated[Number, Field(gt=0, le=1e6)]
Weight = Annotated[Number, Field(ge=0, le=100)]
Capacity = Annotated[Integer, Field(ge=1000, le=MAX_MEMORY)]


class Common(Section):
    """The settings that every algorithm of our own has."""

    games: Games = 4096  # played side by side; a minibatch has about this many decisions
    turns: Turns = 16  # decisions in each game between updates
    policy_layers: Layers = (64, 64)  # of the built-in network
    learning_rate: Rate = 0.015  # falls to 0 over the run
    optimizer: Annotated[Literal["soap", "adam"], AnyCase] = "soap"

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.games * self.turns > MAX_BATCH:
            message = f"games times turns must be at most {MAX_BATCH:,}; lower one of them"
            raise InputError(message, key="games")
        return self


class WithCritic(Common):
    """The settings of the algorithms that train a critic beside the policy."""

    epochs: Integer = Field(1, ge=1, le=100)
    critic_layers: Layers = (64, 64)
    trace: Share = 0.6  # lambda: how far returns follow what happened rather than the critic
    outcome_weight: Share = 0.3  # how far the move that was played is valued by its return
    belief_weight: Weight = 0.1  # of the loss for predicting the next seat's tiles
    value_weight: Weight = 0.5  # of the loss for predicting the critic's values
    warm_up: Share = 0.4  # with start_from, the share of the budget in which only the critic learns


class PPO(WithCritic):
    """The settings of `algorithm = "ppo"`."""

    entropy: Number = Field(0.05, ge=0, le=10)
    final_entropy: Number = Field(0.015, ge=0, le=10)
    clip: Number = Field(0.2, gt=0, le=10)


class MMD(WithCritic):
    """The settings of `algorithm = "mmd"`."""

    temperature: Number = Field(0.1, ge=0, le=10)  # alpha: the pull of the magnet, which is uniform play
    final_temperature: Number = Field(0.005, ge=0, le=10)
    step_size: Rate = 10.0  # eta: the higher, the further one update may go from the policy that played


class WithReplay(Common):
    """The settings of the algorithms that learn Q-values from stored decisions."""

    games: Games = 1024
    turns: Turns = 8
    learning_rate: Rate = 0.005
    minibatches: Integer = Field(8, ge=1, le=1024)  # sampled for each update
    capacity: Capacity = 200_000  # how many of the latest decisions are kept
    epsilon: Share = 0.2  # the chance of a random move
    final_epsilon: Share = 0.02


class DQN(WithReplay):
    """The settings of `algorithm = "dqn"`."""

    target_updates: Integer = Field(2, ge=1)  # how many updates pass between copies to the target network


class DMC(WithReplay):
    """The settings of `algorithm = "dmc"`."""

    capacity: Capacity = 30_000  # few, since the returns of an old policy mislead
    epsilon: Share = 0.1
    final_epsilon: Share = 0.01


class NFSP(DQN):
    """The settings of `algorithm = "nfsp"`."""

    anticipatory: Number = Field(0.1, gt=0, le=1)  # eta: the chance that a seat plays its best response
    reservoir: Capacity = 400_000  # how many of the best response's decisions are kept
    epsilon: Share = 0.06
    final_epsilon: Share = 0.0


class Imitation(Common):
    """The settings of `algorithm = "imitation"`."""

    teacher: str = "expert"  # any agent
    games: Games = 1024
    learning_rate: Rate = 0.005


class MaskablePPOSettings(Section):
    """The settings of `algorithm = "maskable-ppo"`, by Stable-Baselines3's names where it has them."""

    n_envs: Integer = Field(1024, ge=2, le=65_536)
    n_steps: Integer = Field(16, ge=1, le=4096)
    batch_size: Integer = Field(1024, ge=2, le=MAX_ROLLOUT)
    n_epochs: Integer = Field(1, ge=1, le=100)
    learning_rate: Number = Field(2e-3, gt=0, le=1e6)  # falls to 0 over the run
    gamma: Number = Field(1.0, ge=0, le=1)
    gae_lambda: Number = Field(0.6, ge=0, le=1)
    clip_range: Number = Field(0.2, gt=0, le=10)
    ent_coef: Number = Field(0.03, ge=0, le=10)  # falls to 0 over the run
    policy_layers: Layers = (128, 128)
    critic_layers: Layers = (64, 64)
    # The opponent "self" is drawn from the latest snapshots of the policy.
    snapshots: Integer = Field(8, ge=1, le=64)
    updates_per_snapshot: Integer = Field(10, ge=1)

    @model_validator(mode="after")
    def _batches_fit(self) -> Self:
        rollout = self.n_envs * self.n_steps
        if rollout > MAX_ROLLOUT:
            raise InputError(
                f"n_envs times n_steps must be at most {MAX_ROLLOUT:,}; lower one of them", key="n_envs"
            )
        if rollout % self.batch_size:
            raise InputError(
                f"batch_size must divide n_envs times n_steps, which is {rollout:,}", key="batch_size"
            )
        return self
