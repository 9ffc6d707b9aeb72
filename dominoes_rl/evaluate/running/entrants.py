"""An agent as it enters an evaluation: its name, and how it gets to wherever the games are played."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.agents.asking import class_name
from dominoes_rl.agents.compiled.agent import is_compiled
from dominoes_rl.agents.load import AgentSpec, load_agent
from dominoes_rl.agents.names import AgentName
from dominoes_rl.agents.networks.policy import UNNAMED
from dominoes_rl.agents.protocol import Agent, is_ours
from dominoes_rl.engine import Game, Rules

Agents = Iterable[AgentSpec] | Mapping[str, AgentSpec]


@dataclass(frozen=True)
class Entrant:
    name: str
    # A user's code stays text: only a worker runs it, in case it hangs or kills its process.
    agent: Agent | str
    spec: str | None = None  # what the user typed, unless they gave an object

    @classmethod
    def of(cls, spec: AgentSpec, name: str | None = None) -> Self:
        if not isinstance(spec, str | os.PathLike):
            agent = load_agent(spec)
            return cls(name or _name_of(agent), agent)
        text = os.fspath(spec).strip()
        parts = AgentName.of(text)
        text = text.lower() if parts.kind == "built-in" else text
        parts.literals()  # a mistake in the arguments is caught here, and not in a worker
        return cls(name or text, text if parts.is_users_code else load_agent(spec), text)

    @property
    def is_ours(self) -> bool:
        """Whether it is this package's code, which needs no watching."""
        return is_ours(self.agent)

    @property
    def is_users_object(self) -> bool:
        return not self.is_ours and not isinstance(self.agent, str)

    def check(self, rules: Rules) -> None:
        """Raise `InputError` if one of our agents can't play these rules."""
        if is_compiled(self.agent):
            self.agent.check_rules(rules)
        elif self.is_ours:  # asking it also compiles it once, rather than in every worker
            game = Game(rules, seed=0)
            while game.winner is None and len(game.legal_actions) == 1:
                game.play(game.legal_actions[0])
            if game.winner is None:
                load_agent(self.agent).act(game.view(game.seat), np.random.default_rng(0))


def entrants_of(agents: Agents, most: int) -> tuple[Entrant, ...]:
    if isinstance(agents, str | bytes) or not isinstance(agents, Iterable):
        raise InputError(f'agents must be a list, such as ["heuristic", "greedy"], not {brief(agents)}')
    named: list[tuple[Any, AgentSpec]] = (
        list(agents.items()) if isinstance(agents, Mapping) else [("", spec) for spec in agents]
    )
    if len(named) > most:
        raise InputError(f"{len(named):,} agents are more than the limit of {most}")
    return tuple(Entrant.of(spec, str(name)) for name, spec in named)


def _name_of(agent: Agent) -> str:
    name = getattr(agent, "name", None)
    return name if isinstance(name, str) and name != UNNAMED else class_name(agent)
