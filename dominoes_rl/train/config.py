"""Every training setting and its default."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from dominoes_rl import upgrades
from dominoes_rl._support.checks import InputError, brief, known_key, one_of, readable_version
from dominoes_rl._support.config import AnyCase, Integer, Number, Section, Seed, validate
from dominoes_rl._support.files import read_toml
from dominoes_rl.agents.names import BUILT_IN, MODEL_FOLDER, PROGRAM, AgentName
from dominoes_rl.engine import Rules
from dominoes_rl.engine.rules import rules_from
from dominoes_rl.envs.pool import SELF
from dominoes_rl.train.settings import DMC, DQN, MMD, NFSP, PPO, Imitation, MaskablePPOSettings

FORMAT_VERSION = 1
DEFAULT_SECONDS = 120.0
MAX_SWEEP = 1000  # runs
RUN_CONFIG = "config.toml"  # the name under which a run folder keeps its settings


def _rules(value: Any) -> Rules:
    if not isinstance(value, Rules | dict | str):
        raise InputError(f'this must be a table such as {{players = 3}}, or "latin", not {brief(value)}')
    return value if isinstance(value, Rules) else rules_from(value)


def _shares(value: Any) -> Any:
    """One name, or a list of them, means equal shares."""
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {_opponent(name, one_of): 1.0 for name in names}
    if isinstance(value, dict):
        shares = {_opponent(name, known_key): share for name, share in value.items()}
        if len(shares) < len(value):
            raise InputError(f"{brief(list(value))} names an opponent twice; give each one share")
        return shares
    return value


def _opponent(name: Any, check: Callable[..., str], role: str = "opponent") -> Any:
    """A bare word is a built-in, so a misspelt one is caught here, where the error can give its line."""
    if isinstance(name, str) and name.strip().isalpha() and not Path(name[:200]).exists():
        return check(role, name, (SELF, *BUILT_IN))
    return name


def _partner(name: Any) -> Any:
    """TOML has no None, so a sweep or an option asks for no fixed partner with "self"."""
    name = _opponent(name, one_of, "partner")
    return None if name == SELF else name


def _device(name: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d{1,3})?", name):
        raise InputError(f'training runs on "cpu", "cuda" or a GPU such as "cuda:1", not on {brief(name)}')
    return name


def checked_model_name(model: str) -> str:
    if AgentName.of(model).kind != "class":
        raise InputError(f'name a file and a class in it, as in "my_net.py:MyNet", not {brief(model)}')
    AgentName.of(model).literals()
    return model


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
            raise InputError(
                f"{key} needs a list of 1 to {MAX_SWEEP:,} values to try, not {brief(values)}", key=key
            )
        if any(value in values[:place] for place, value in enumerate(values)):
            raise InputError(f"{key} lists a value twice; a repeat would count as a second sample", key=key)
    if math.prod([len(values) for values in flat.values()]) > MAX_SWEEP:
        raise InputError(f"these lists make more than the limit of {MAX_SWEEP:,} runs; shorten them")
    return flat


RulesTable = Annotated[
    Rules,
    PlainValidator(_rules),
    PlainSerializer(
        lambda rules: {name: value for name, value in asdict(rules).items() if value is not None}
    ),
]


class TrainConfig(Section):
    """The settings of a training run. Make one with `load_config`; docs/training.md has the defaults.

    Attributes:
        algorithm: How the policy learns. Each algorithm's own settings are in the attribute of its name.
        model: A class of your own to train, as "my_net.py:MyNet". None is the built-in network.
        seed: Fixes the first weights and every game.
        steps: Stop after this many decisions.
        seconds: Stop after this long. With neither limit, a run takes two minutes.
        objective: "match" plays to win matches, and "points" for the net points of each hand.
        opponents: The share of the games played against each agent. "self" is the policy itself.
        partner: In teams, an agent that holds the seat of the policy's partner. None is the policy itself.
        start_from: A policy whose weights the run begins with.
        device: "cpu", "cuda" or "cuda:1".
        threads: How many processor threads it uses.
        checkpoint_seconds: How often it saves a checkpoint.
        exact_measurements: How many times to measure the exact exploitability, on a game that `SmallGame`
            takes: at the end of the budget, at half of it, at a quarter and so on.
        rules: Which game is played.
        variants: Changes to `rules`, each of which gets an equal share of the games.
        sweep: For `train_sweep`, the values to try for each key.
    """

    format_version: Integer = Field(FORMAT_VERSION, ge=1)
    algorithm: Annotated[
        Literal["ppo", "mmd", "dqn", "dmc", "nfsp", "imitation", "maskable-ppo"], AnyCase
    ] = "ppo"
    model: Annotated[str, AfterValidator(checked_model_name)] | None = None
    seed: Seed = 0
    steps: Integer | None = Field(None, ge=1, le=10**13)
    seconds: Number | None = Field(None, gt=0, le=1e8)
    objective: Annotated[Literal["match", "points"], AnyCase] = "match"
    opponents: Annotated[dict[str, Annotated[Number, Field(gt=0, le=1e9)]], BeforeValidator(_shares)] = Field(
        {SELF: 1.0}, min_length=1, max_length=64
    )
    partner: Annotated[str | None, BeforeValidator(_partner)] = Field(None, min_length=1)
    start_from: str | None = None
    device: Annotated[str, AnyCase, AfterValidator(_device)] = "cpu"
    threads: Integer = Field(2, ge=1, le=256)
    checkpoint_seconds: Number = Field(30.0, ge=0)
    exact_measurements: Integer = Field(0, ge=0, le=40)
    rules: RulesTable = Rules()
    variants: tuple[dict[str, Any], ...] = Field((), max_length=32)
    ppo: PPO = PPO()
    mmd: MMD = MMD()
    dqn: DQN = DQN()
    dmc: DMC = DMC()
    nfsp: NFSP = NFSP()
    imitation: Imitation = Imitation()
    maskable_ppo: MaskablePPOSettings = MaskablePPOSettings()
    sweep: Annotated[dict[str, list[Any]], BeforeValidator(_choices)] = Field({})

    @field_validator("format_version")
    @classmethod
    def _readable(cls, version: int) -> int:
        return readable_version("the config", version, FORMAT_VERSION)

    @model_validator(mode="after")
    def _one_network_serves_all(self) -> Self:
        if any(rules.players != self.rules.players for rules in self.rule_sets):
            raise InputError(
                "variants can't change players: train a policy for each number of players", key="variants"
            )
        return self

    @model_validator(mode="after")
    def _partner_has_a_seat(self) -> Self:
        if self.partner and not all(rules.teams for rules in self.rule_sets):
            raise InputError(
                "a partner needs teams, in the rules and in every variant: --players 4 --teams", key="partner"
            )
        return self

    @property
    def rule_sets(self) -> list[Rules]:
        """The `rules`, and then each variant of them."""
        return [self.rules, *(_rules(asdict(self.rules) | changes) for changes in self.variants)]

    @property
    def time_limit(self) -> float | None:
        """The seconds after which the run stops, if it has such a limit."""
        return DEFAULT_SECONDS if self.steps is None and self.seconds is None else self.seconds


def load_config(path: str | Path | None = None, **overrides: Any) -> TrainConfig:
    """The settings of a training run, checked.

    Args:
        path: A TOML file. With None, the defaults are used.
        **overrides: Fields of `TrainConfig`, which replace the file's. Either of `steps` and `seconds`
            replaces both.

    >>> config = load_config(seconds=30, rules={"players": 3}, ppo={"entropy": 0.1})
    >>> config.rules.players, config.ppo.entropy
    (3, 0.1)
    """
    config = read_config(path, **overrides)
    programs = _programs_in(config.model_dump()) - _programs_in(overrides)
    if programs and path and Path(path).name.lower() == RUN_CONFIG:  # a run folder may come from anyone
        raise InputError(
            f"{path} names the program {brief(min(programs))}, and a run folder's {RUN_CONFIG} can't start "
            "one; if you trust it, name it again with --opponent or --partner, or train from a copy with "
            "another name"
        )
    return config


def _programs_in(value: Any) -> set[str]:
    if isinstance(value, dict):
        return _programs_in([*value, *value.values()])
    if isinstance(value, list | tuple):
        return set().union(*map(_programs_in, value))
    return {value} if isinstance(value, str) and value.strip().startswith(PROGRAM) else set()


def read_config(path: str | Path | None, **overrides: Any) -> TrainConfig:
    """`load_config`, for settings that are only looked at."""
    values = upgrades.training_config(read_toml(path)) if path else {}
    if path and isinstance(values.get("model"), str):
        values["model"] = _found_beside(Path(path), values["model"])
    if "steps" in overrides or "seconds" in overrides:
        values = {key: value for key, value in values.items() if key not in ("steps", "seconds")}
    if isinstance(values.get("rules"), str) and isinstance(overrides.get("rules"), dict):
        values["rules"] = asdict(validate(TrainConfig, {"rules": values["rules"]}, path).rules)
    for key, value in overrides.items():
        merges = key != "opponents" and isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if merges else value
    return validate(TrainConfig, values, path)


def _found_beside(config: Path, model: str) -> str:
    """A model's file is looked for in the working directory and then beside the config.

    A run folder's own copy comes before both, so that a resumed run goes on with the code that it had.
    """
    name = AgentName.of(model)
    places: list[str | Path] = [name.source, config.parent / name.source]
    if config.with_name("run.json").exists():
        places.insert(0, config.parent / MODEL_FOLDER / Path(name.source).name)
    found = next(filter(os.path.isfile, places), name.source)
    return str(name._replace(source=str(found))) if name.kind == "class" else model


def budget_spent(config: TrainConfig, steps: int, seconds: float) -> float:
    """The share of the budget that so many decisions and seconds use up."""
    by_steps = steps / (config.steps or math.inf)
    by_seconds = seconds / (config.time_limit or math.inf)
    return min(max(by_steps, by_seconds), 1.0)


def settings_of(config: TrainConfig) -> Any:
    """The table of the config's own algorithm."""
    return getattr(config, config.algorithm.replace("-", "_"))


def as_toml(config: TrainConfig, **changes: Any) -> str:
    """Every setting, except the tables of the other algorithms where those have their defaults."""
    others = [
        name for name, value in config if isinstance(value, Section) and value is not settings_of(config)
    ]
    unused = {name for name in others if getattr(config, name) == TrainConfig.model_fields[name].default}
    return tomli_w.dumps(_without_none(config.model_dump(mode="json", exclude=unused) | changes))


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value
