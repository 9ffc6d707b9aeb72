"""The settings of `algorithm = "maskable-ppo"`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.config import Section
from dominoes_rl.agents.compiled.state import MAX_LAYERS, MAX_WIDTH

MAX_ROLLOUT = 2**18  # decisions held in memory at once
Layers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=MAX_WIDTH)], ...], Field(min_length=1, max_length=MAX_LAYERS - 1)
]


class MaskablePPOSettings(Section):
    """Where Stable-Baselines3 has a name for a setting, it keeps that name."""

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
            raise InputError(f"n_envs times n_steps must be at most {MAX_ROLLOUT:,}; lower one of them")
        if rollout % self.batch_size:
            raise InputError(f"batch_size must divide n_envs times n_steps, which is {rollout:,}")
        return self
