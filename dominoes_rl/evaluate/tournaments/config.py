"""A tournament as a TOML file."""

from typing import Any

from pydantic import Field, field_validator

from dominoes_rl._support.checks import InputError, UnknownKeyError, brief, readable_version
from dominoes_rl._support.config import Integer, Number, Section, Seed
from dominoes_rl.engine.rules import preset, rules_from
from dominoes_rl.evaluate.matches import DEFAULT_MATCHES
from dominoes_rl.evaluate.running.job import TIME_LIMIT
from dominoes_rl.evaluate.tournaments.round_robin import MAX_MATCHES

FORMAT_VERSION = 1


class TournamentConfig(Section):
    format_version: Integer = Field(FORMAT_VERSION, ge=1)
    agents: Any = Field(default_factory=list)  # a list, or a table that names them
    matches: Integer = Field(DEFAULT_MATCHES, ge=1, le=MAX_MATCHES)
    seed: Seed = 0
    time_limit: Number = Field(TIME_LIMIT, gt=0)
    rules: dict[str, Any] = Field(default_factory=dict)

    @field_validator("format_version")
    @classmethod
    def _readable(cls, version: int) -> int:
        return readable_version("the config", version, FORMAT_VERSION)

    @field_validator("agents")
    @classmethod
    def _all_text(cls, agents: Any) -> Any:
        if isinstance(agents, dict):
            for name, spec in agents.items():
                if not isinstance(spec, str):
                    fix = 'an agent is named like this: mine = "greedy"'
                    raise UnknownKeyError(f"unknown key {brief(name)}; {fix}", key=name)
        elif not isinstance(agents, list) or not all(isinstance(spec, str) for spec in agents):
            raise InputError(f'write a list such as ["greedy", "heuristic"], not {brief(agents)}')
        return agents

    @field_validator("rules", mode="before")
    @classmethod
    def _named(cls, rules: Any) -> Any:
        return preset(rules) if isinstance(rules, str) else rules

    @field_validator("rules")
    @classmethod
    def _possible(cls, rules: dict[str, Any]) -> dict[str, Any]:
        rules_from(rules)
        return rules
