"""The settings of each algorithm, with their defaults."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.config import AnyCase, Section
from dominoes_rl.agents.compiled.state import MAX_LAYERS, MAX_WIDTH

MAX_BATCH, MAX_ROLLOUT = 2**20, 2**18  # decisions held in memory at once: by PPO, and by MaskablePPO
Share = Annotated[float, Field(ge=0, le=1)]
Layers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=MAX_WIDTH)], ...], Field(min_length=1, max_length=MAX_LAYERS - 1)
]


class PPO(Section):
    """The settings of `algorithm = "ppo"`."""

    games: int = Field(4096, ge=8, le=65_536)  # played side by side; one turn of them all is a minibatch
    turns: int = Field(16, ge=4, le=1024)  # decisions in each game between updates
    epochs: int = Field(1, ge=1, le=100)
    policy_layers: Layers = (64, 64)
    critic_layers: Layers = (64, 64)
    learning_rate: float = Field(0.015, gt=0, le=1e6)  # falls to 0 over the run
    entropy: float = Field(0.05, ge=0, le=10)
    final_entropy: float = Field(0.015, ge=0, le=10)
    clip: float = Field(0.2, gt=0, le=10)
    trace: Share = 0.6  # lambda: how far returns follow what happened rather than the critic
    outcome_weight: Share = 0.3  # how far the move that was played is valued by its return
    belief_weight: float = Field(0.1, ge=0, le=100)  # of the loss for predicting the next seat's tiles
    value_weight: float = Field(0.5, ge=0, le=100)
    optimizer: Annotated[Literal["soap", "adam"], AnyCase] = "soap"

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.games * self.turns > MAX_BATCH:
            raise InputError(
                f"games times turns must be at most {MAX_BATCH:,}; lower one of them", key="games"
            )
        return self


class MaskablePPOSettings(Section):
    """The settings of `algorithm = "maskable-ppo"`, by Stable-Baselines3's names where it has them."""

    n_envs: int = Field(1024, ge=2, le=65_536)
    n_steps: int = Field(16, ge=1, le=4096)
    batch_size: int = Field(1024, ge=2, le=MAX_ROLLOUT)
    n_epochs: int = Field(1, ge=1, le=100)
    learning_rate: float = Field(2e-3, gt=0, le=1e6)  # falls to 0 over the run
    gamma: float = Field(1.0, ge=0, le=1)
    gae_lambda: float = Field(0.6, ge=0, le=1)
    clip_range: float = Field(0.2, gt=0, le=10)
    ent_coef: float = Field(0.03, ge=0, le=10)  # falls to 0 over the run
    policy_layers: Layers = (128, 128)
    critic_layers: Layers = (64, 64)
    # The opponent "self" is drawn from the latest snapshots of the policy.
    snapshots: int = Field(8, ge=1, le=64)
    updates_per_snapshot: int = Field(10, ge=1)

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
