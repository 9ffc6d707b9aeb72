"""Every training setting and its default."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, field_validator, model_validator

from dominoes_rl._support.checks import InputError, brief, one_of
from dominoes_rl._support.config import AnyCase, Section, Seed, validate
from dominoes_rl._support.files import read_toml
from dominoes_rl.agents.load import BUILT_IN
from dominoes_rl.engine import Rules
from dominoes_rl.train.settings import Layers, MaskablePPOSettings

FORMAT_VERSION = 1
DEFAULT_SECONDS = 120.0
MAX_BATCH = 2**20  # decisions held in memory at once
MAX_SWEEP = 1000  # runs
SELF = "self"


def _rules(value: Any) -> Rules:
    if not isinstance(value, Rules | dict):
        raise InputError(f"this must be a table of rules, such as {{players = 3}}, not {brief(value)}")
    return value if isinstance(value, Rules) else Rules._from_keywords(value)


def _shares(value: Any) -> Any:
    """One name, or a list of them, means equal shares."""
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        value = dict.fromkeys(names, 1.0)
    return {_opponent(name): share for name, share in value.items()} if isinstance(value, dict) else value


def _opponent(name: Any) -> Any:
    """A bare word is a built-in, so a misspelt one is caught here, where the error can give its line."""
    if isinstance(name, str) and name.strip().isalpha() and not Path(name[:200]).exists():
        return one_of("opponent", name, (SELF, *BUILT_IN))
    return name


def _choices(table: Any) -> Any:
    """TOML reads `ppo.entropy = [...]` as a table within the table; this joins such keys up again."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
    for key, values in flat.items():
        if key.partition(".")[0] == "sweep":
            raise InputError("a sweep can't hold another")
        if not isinstance(values, list | tuple) or not 1 <= len(values) <= MAX_SWEEP:
            raise InputError(f"{key} needs a list of 1 to {MAX_SWEEP:,} values to try, not {brief(values)}")
        if any(value in values[:place] for place, value in enumerate(values)):
            raise InputError(f"{key} lists a value twice; a repeat would count as a second sample")
    if math.prod([len(values) for values in flat.values()]) > MAX_SWEEP:
        raise InputError(f"these lists make more than the limit of {MAX_SWEEP:,} runs; shorten them")
    return flat


Share = Annotated[float, Field(ge=0, le=1)]
RulesTable = Annotated[
    Rules,
    PlainValidator(_rules),
    PlainSerializer(
        lambda rules: {name: value for name, value in asdict(rules).items() if value is not None}
    ),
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
    outcome_weight: Share = 0.3  # how far the move that was played is judged by its return
    belief_weight: float = Field(0.1, ge=0, le=100)  # of the loss for guessing the next seat's tiles
    value_weight: float = Field(0.5, ge=0, le=100)
    optimizer: Annotated[Literal["soap", "adam"], AnyCase] = "soap"

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.games * self.turns > MAX_BATCH:
            raise InputError(f"games times turns must be at most {MAX_BATCH:,}; lower one of them")
        return self


class TrainConfig(Section):
    """A training run. It ends at `steps` decisions or after `seconds`: two minutes if neither is given."""

    format_version: int = Field(FORMAT_VERSION, ge=1)
    algorithm: Annotated[Literal["ppo", "maskable-ppo"], AnyCase] = "ppo"
    seed: Seed = 0
    steps: int | None = Field(None, ge=1, le=10**13)
    seconds: float | None = Field(None, gt=0, le=1e8)
    objective: Annotated[Literal["match", "points"], AnyCase] = "match"
    opponents: Annotated[dict[str, Annotated[float, Field(gt=0, le=1e9)]], BeforeValidator(_shares)] = Field(
        {SELF: 1.0}, min_length=1, max_length=64
    )
    start_from: str | None = None  # a policy whose weights the run begins with
    device: Annotated[str, AnyCase] = Field("cpu", pattern=r"^(cpu|cuda(:\d{1,3})?)$")
    threads: int = Field(2, ge=1, le=256)
    checkpoint_seconds: float = Field(30.0, ge=0)
    rules: RulesTable = Rules()
    variants: tuple[dict[str, Any], ...] = Field(
        (), max_length=32
    )  # changes to `rules`, each with an equal share
    ppo: PPO = PPO()
    maskable_ppo: MaskablePPOSettings = MaskablePPOSettings()
    sweep: Annotated[dict[str, list[Any]], BeforeValidator(_choices)] = Field({})  # values to try, by key

    @field_validator("format_version")
    @classmethod
    def _not_newer(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise InputError(
                f"format {version} is newer than the {FORMAT_VERSION} that this release reads; upgrade"
            )
        return version

    @model_validator(mode="after")
    def _one_network_serves_all(self) -> Self:
        if any(rules.players != self.rules.players for rules in self.rule_sets):
            raise InputError("variants can't change players: train a policy for each number of players")
        return self

    @property
    def rule_sets(self) -> list[Rules]:
        return [self.rules, *(_rules(asdict(self.rules) | changes) for changes in self.variants)]

    @property
    def time_limit(self) -> float | None:
        return DEFAULT_SECONDS if self.steps is None and self.seconds is None else self.seconds


def load_config(path: str | Path | None = None, **overrides: Any) -> TrainConfig:
    """A TOML config, or the defaults, with keywords laid over it. A budget given here replaces the file's."""
    values = read_toml(path) if path else {}
    if "steps" in overrides or "seconds" in overrides:
        values = {key: value for key, value in values.items() if key not in ("steps", "seconds")}
    for key, value in overrides.items():
        merges = key != "opponents" and isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if merges else value
    return validate(TrainConfig, values, path)
