"""From the name that a user gives to an agent."""

import functools
import hashlib
import importlib
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from dominoes_rl._support.checks import InputError, brief, suggest
from dominoes_rl.agents.networks.policy import Policy
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.agents.protocol import Agent
from dominoes_rl.agents.rule_bots import RULE_BOTS, RuleBot
from dominoes_rl.agents.search.searcher import HEURISTIC_SEARCH, NETWORK_SEARCH, Search

BUILT_IN = (*RULE_BOTS, "search", "expert", "master")
POLICY_FILE = "policy.safetensors"
SB3_PREFIX = "sb3:"
WEIGHTS = Path(__file__).parent / "weights"

AgentSpec = Agent | str | os.PathLike[str]


def load_agent(spec: AgentSpec) -> Agent:
    """The agent that a name stands for.

    Args:
        spec: One of these.
            - A built-in: "random", "greedy", "heuristic", "search", "expert" or "master".
            - The path of a policy file, or of a run folder.
            - A class of your own, as "my_bot.py:MyBot" or "package.module:MyBot".
            - "sb3:model.zip", a Stable-Baselines3 file. Opening one can run code.
            - An agent, which is returned as it is.
            After a built-in or a network, "@30" plays it at a temperature of 30.

    >>> import numpy as np
    >>> from dominoes_rl import Game
    >>> game = Game(seed=7)
    >>> load_agent("greedy").act(game.view(game.seat), np.random.default_rng(0)) in game.legal_actions
    True
    """
    if not isinstance(spec, str | os.PathLike):
        return _checked(spec() if isinstance(spec, type) else spec, brief(spec))
    text, temperature = split_temperature(os.fspath(spec).strip())
    if text.lower() in BUILT_IN:
        return _built_in(text.lower(), temperature)
    if text.startswith(SB3_PREFIX):
        from dominoes_rl.agents.networks.sb3 import SB3Agent

        return SB3Agent(text.removeprefix(SB3_PREFIX), temperature)
    if text.lower().endswith(".zip"):
        raise InputError(
            f"opening a Stable-Baselines3 zip can run code; if you trust it, write {SB3_PREFIX}{text}"
        )
    if text.lower().endswith(".onnx"):
        raise InputError(f"{text} is for other programs; name the policy that it was exported from")
    if path := weights_path(text):
        return Policy(Network.load(path), temperature, text)
    source, _, name = text.rpartition(":")
    if source and name.isidentifier():
        if temperature:
            raise InputError(f"{text} is your own code, so it has no temperature; leave out the @")
        return _user_class(source, name)
    if text.lower().partition("@")[0] in BUILT_IN:
        raise InputError(f"a temperature is a number, as in expert@30, not {brief(text.partition('@')[2])}")
    if text.endswith(".py"):
        raise InputError(f"name the class too, as in {text}:MyBot")
    raise InputError(
        f"unknown agent {brief(text)}: it is no file, and no built-in; {suggest(text, BUILT_IN)}"
    )


def split_temperature(text: str) -> tuple[str, float]:
    name, _, suffix = text.rpartition("@")
    try:
        return (name, float(suffix)) if name and not os.path.exists(text) else (text, 0.0)
    except ValueError:
        return text, 0.0


def weights_path(text: str) -> Path | None:
    """The weights file that a name points to, if it does."""
    path = Path(os.path.expanduser(text))
    if text and os.path.isdir(path):
        return path / POLICY_FILE
    return path if text.endswith(".safetensors") or (os.path.isfile(path) and path.suffix != ".py") else None


def _built_in(name: str, temperature: float) -> Agent:
    if name in RULE_BOTS:
        return RuleBot(name, temperature)
    if name == "search":
        return Search(RuleBot("heuristic"), HEURISTIC_SEARCH, temperature)
    if name == "expert":
        return Policy(_shipped_networks(), temperature, name)
    return Search(Policy(_shipped_networks(), name=name), NETWORK_SEARCH, temperature)


@functools.cache
def _shipped_networks() -> list[Network]:
    return [Network.load(path) for path in sorted(WEIGHTS.glob("*.safetensors"))]


def _user_class(source: str, name: str) -> Agent:
    try:
        module = _run_file(Path(source).expanduser()) if source.endswith(".py") else _import(source)
        if not hasattr(module, name):
            classes = [key for key, value in vars(module).items() if hasattr(value, "act")]
            fix = suggest(name, classes) if classes else "it needs a class with an act(view, rng) method"
            raise InputError(f"{source} has no {name}; {fix}")
        if not _takes(getattr(module, name)):
            raise InputError(f"{source}:{name} must be a class that takes no arguments, with act(view, rng)")
        agent = getattr(module, name)()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"loading {source}:{name} raised {type(error).__name__}: {error}") from error
    return _checked(agent, f"{source}:{name}")


def _import(name: str) -> ModuleType:
    if os.getcwd() not in sys.path:  # as under `python -m`, but last, so that it shadows nothing
        sys.path.append(os.getcwd())
    return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    path = path.resolve()
    source = path.read_bytes()
    name = f"_dominoes_agent_{hashlib.sha256(os.fsencode(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        _offer_neighbours(str(path.parent))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


_folders: list[str] = []  # those that agents' files have added to the import path


def _offer_neighbours(folder: str) -> None:
    """Let a file import its own neighbours, even if another agent has some with the same names."""
    if folder not in sys.path:
        sys.path.append(folder)
        _folders.append(folder)
    for other in [each for each in _folders if each != folder and each in sys.path]:
        sys.path.remove(other)
        sys.path.append(other)
        for name, module in list(sys.modules.items()):
            file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
            if str(file).startswith((os.path.join(other, top, ""), os.path.join(other, f"{top}.py"))):
                del sys.modules[name]


def _checked(agent: Any, name: str) -> Agent:
    if not _takes(getattr(agent, "act", None), "view", "rng"):
        raise InputError(f"{name} isn't an agent: it needs an act(view, rng) method")
    return agent


def _takes(function: Any, *arguments: str) -> bool:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature to read
        pass
    return True
