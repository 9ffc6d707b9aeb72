"""From the name that a user gives to an agent."""

import os
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, one_of, suggest, whole_number
from dominoes_rl._support.shell import command_line
from dominoes_rl.agents.beliefs import MAX_SAMPLES
from dominoes_rl.agents.compiled.positions import Positions, checked_batch
from dominoes_rl.agents.names import BUILT_IN, AgentName, is_python, weights_path
from dominoes_rl.agents.networks.policy import Expert, Policy
from dominoes_rl.agents.networks.sb3 import SB3Agent
from dominoes_rl.agents.networks.weights_file import Network, holds_torch_model
from dominoes_rl.agents.program import Program
from dominoes_rl.agents.protocol import Agent, choices, takes
from dominoes_rl.agents.rule_bots import RULE_BOTS, Easy, RuleBot
from dominoes_rl.agents.search.guides import as_guide
from dominoes_rl.agents.search.searcher import HEURISTIC_SEARCH, NETWORK_SEARCH, TWO_PLAYER_SEARCH, Search
from dominoes_rl.agents.user_code.loader import construct, find_class
from dominoes_rl.engine import View

METHODS = "an act(view, rng) method, or act_batch(positions, rng)"
SEARCH_OPTIONS = {"search": ("samples",), "master": ("samples", "guide")}

AgentSpec = Agent | str | os.PathLike[str]


def load_agent(spec: AgentSpec) -> Agent:
    """The agent that a name stands for.

    Args:
        spec: One of these.
            - A built-in: "easy", "medium", "hard", "random", "greedy", "heuristic", "search", "expert"
              or "master". The two that search take a budget, as in "master(samples=20000)".
              "master(guide='runs/mine')" searches with a policy of yours, under that policy's rules.
            - The path of a policy file, or of a run folder.
            - A class of your own, as "my_bot.py:MyBot" or "package.module:MyBot". It may have literal
              arguments, as in "my_bot.py:MyBot(depth=3)".
            - "torch:runs/mine", a run that trained a model of your own. This runs the model's code.
            - "sb3:model.zip", a Stable-Baselines3 file. Opening one can run code. If it was trained under
              `VecNormalize`, name that too, as in "sb3:model.zip(vecnormalize='stats.pkl')".
            - "cmd:./my_engine", a program in any language, with any arguments. This starts it.
            - An agent, which is returned as it is. One that has only `act_batch` is wrapped to give it `act`.
            After a built-in or a network, "@30" plays it at a temperature of 30.

    >>> import numpy as np
    >>> from dominoes_rl import Game
    >>> game = Game(seed=7)
    >>> load_agent("greedy").act(game.view(game.seat), np.random.default_rng(0)) in game.legal_actions
    True
    """
    if not isinstance(spec, str | os.PathLike):
        return _checked(spec() if isinstance(spec, type) else spec, brief(spec))
    name = AgentName.of(os.fspath(spec))
    if name.kind == "built-in":
        return _built_in(name)
    if name.kind == "sb3":
        return SB3Agent(name)
    if name.kind == "program":
        return Program(name.source)
    if name.kind == "class":
        return _users_class(name)
    if name.source.lower().endswith(".zip"):
        raise InputError(
            "opening a Stable-Baselines3 zip can run code; if you trust it, write "
            + command_line(f"sb3:{name.source}")
        )
    if name.source.lower().endswith(".onnx"):
        raise InputError(f"{name.source} is for other programs; name the policy that it was exported from")
    if name.kind == "unknown":
        raise _unknown(name.source)
    return _policy(name)


def _built_in(name: AgentName) -> Agent:
    arguments, keywords = name.literals()
    known = (*SEARCH_OPTIONS.get(name.source, ()), "temperature")
    if arguments:
        meant = "guide" if "guide" in known and isinstance(arguments[0], str) else known[0]
        raise InputError(f"name the argument, as in {name.source}({meant}={arguments[0]!r})")
    options = {one_of(f"argument of {name.source}", key, known): value for key, value in keywords.items()}
    temperature = options.get("temperature", name.temperature)
    if name.source in RULE_BOTS:
        return RuleBot(name.source, temperature)
    if name.source == "easy":
        return Easy(Expert(), temperature)
    if name.source == "expert":
        return Expert(temperature)
    if name.source == "search":
        searcher = Search(RuleBot("heuristic"), HEURISTIC_SEARCH, temperature)
    elif name.guide:
        searcher = Search(_guide(name.guide), NETWORK_SEARCH, temperature, for_two=TWO_PLAYER_SEARCH)
    else:
        guide = Expert()
        guide.name = name.source  # for its error, under rules that it can't play
        searcher = Search(guide, NETWORK_SEARCH, temperature, for_two=TWO_PLAYER_SEARCH)
    searcher.samples = whole_number("samples", options.get("samples", searcher.samples), 1, MAX_SAMPLES)
    return searcher


def _guide(text: str) -> Policy:
    """Nobody's code runs here, so a name that begins with `master` is as safe to load as any built-in."""
    name = AgentName.of(text)
    path = weights_path(name.source) if name.kind in ("policy", "torch") else None
    if name.kind in ("class", "program", "sb3") or (path and holds_torch_model(path)):
        raise InputError(
            f"{brief(text)} can't be a guide: play-outs are compiled, and can't call its code. Train a copy "
            'of it, with algorithm = "imitation" and it as the teacher, and name that run'
        )
    if name.temperature or name.arguments:
        raise InputError(f"a guide plays its best move and takes no options; name it as {brief(name.source)}")
    if path:
        return as_guide(Network.load(path), name.source)
    if name.kind != "built-in":
        raise InputError(f"there is no run folder or policy {brief(name.source)} to be the guide")
    guide = _built_in(name)
    if not isinstance(guide, Policy):
        raise InputError(f"{name.source} can't be a guide: it isn't a network; name a run folder or a policy")
    return guide


def _policy(name: AgentName) -> Agent:
    if not (path := weights_path(name.source)):
        raise InputError(f"there is no run folder or policy {brief(name.source)}")
    if name.kind == "torch" and holds_torch_model(path):
        from dominoes_rl.agents.networks.torch_model import TorchAgent

        return TorchAgent.load(path, name.temperature, str(name))
    return Policy(Network.load(path), name.temperature, name.source)


def _users_class(name: AgentName) -> Agent:
    if name.temperature:
        plain = name._replace(temperature=0)
        raise InputError(f"{plain} is your own code, so it has no temperature; leave out the @")
    kind = find_class(name, ("act", "act_batch"), f"a class with {METHODS}")
    fix = f"it must be a class that takes no arguments, or is given them, as in {name.class_name}(depth=3)"
    return _checked(construct(kind, name, fix), str(name))


def _unknown(text: str) -> InputError:
    if text.lower().partition("@")[0] in BUILT_IN:
        return InputError(f"a temperature is a number, as in expert@30, not {brief(text.partition('@')[2])}")
    if is_python(text):
        return InputError(f"name the class too, as in {text}:MyBot")
    if text.count("(") > text.count(")"):
        return InputError(f"{brief(text)} lacks a closing bracket; in a shell, put the whole name in quotes")
    return InputError(
        f"unknown agent {brief(text)}: it is no file, and no built-in; {suggest(text, BUILT_IN)}"
    )


def _checked(agent: Any, name: str) -> Agent:
    acts, in_batches = (takes(getattr(agent, method, None), "view", "rng") for method in ("act", "act_batch"))
    if not (acts or in_batches):
        raise InputError(f"{name} isn't an agent: it needs {METHODS}")
    return agent if acts else BatchOnlyAgent(agent)


class BatchOnlyAgent:
    """Gives `act` to an agent that has only `act_batch`. All else is passed on to that agent."""

    def __init__(self, agent: Any) -> None:
        self.__wrapped__ = agent

    def act(self, view: View, rng: np.random.Generator) -> int:
        if len(choices(view)) == 1:
            return view.legal_actions[0]
        positions = Positions.of([view])
        return int(checked_batch(self.act_batch(positions, rng), positions, class_name(self))[0])

    def act_batch(self, positions: Positions, rng: np.random.Generator) -> Any:
        return self.__wrapped__.act_batch(positions, rng)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # such as what pickle looks for, before there is an agent to ask
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)


def unwrapped(agent: Any) -> Any:
    return agent.__wrapped__ if isinstance(agent, BatchOnlyAgent) else agent


def class_name(agent: object) -> str:
    return type(unwrapped(agent)).__name__
