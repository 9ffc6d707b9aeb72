"""The public surface, a line a name. `python -m tests.surface` adds new lines to surface.txt."""

import dataclasses
import functools
import importlib
import inspect
from pathlib import Path

import click
import gymnasium
import pettingzoo
import pydantic

from dominoes_rl.cli import COMMANDS, main

RECORDED = Path(__file__).with_name("surface.txt")
PACKAGES = [
    "dominoes_rl",
    *(f"dominoes_rl.{name}" for name in ("agents", "envs", "evaluate", "notebook", "render", "train")),
]
# Classes that users are handed, and never import.
RETURNED = [
    "engine.match:HandResult",
    "engine.match:Incident",
    "agents.explanation:Explanation",
    "agents.search.searcher:Search",
    "agents.networks.policy:Policy",
    "envs.batch:Step",
    "envs.self_play:Turn",
    "envs.self_play:Result",
    "envs.self_play:Links",
    "envs.aec:DominoesAEC",
    "envs.single_seat.gymnasium:DominoesEnv",
    "envs.single_seat.vector:DominoesVectorEnv",
    "grading.gradebook:Grade",
    "grading.gradebook:Gradebook",
    "evaluate.quizzes:Phase",
    "evaluate.coach:Verdict",
    "records.record:Position",
    "records.file:Reading",
]
# What the package's own modules ask of each other's objects. None of it is promised to users.
INTERNAL = {
    "cancel_prefetches",
    "check_rules",
    "compile",
    "decide",
    "first_verdict",
    "keeps_time_itself",
    "move_scores",
    "move_values",
    "network_for",
    "own_fingerprint",
    "prefetch",
    "refusal",
    "runs_users_code",
    "scored",
}


def signature(function):
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([p for p in parameters if p.name not in ("self", "cls")]))


def describe(name, thing, built_by_users=True):
    if not inspect.isclass(thing):
        yield name + signature(thing)
    elif issubclass(thing, pydantic.BaseModel):
        for key, field in thing.model_fields.items():
            nested = isinstance(field.default, pydantic.BaseModel)
            yield from describe(f"{name}.{key}", field.annotation) if nested else [f"{name}.{key}"]
    else:
        plain = built_by_users and not dataclasses.is_dataclass(thing) and "__init__" in vars(thing)
        yield name + (signature(thing.__init__) if plain else "")
        for key in members_of(thing):
            member = getattr(thing, key, None)
            is_method = inspect.isroutine(member) and not isinstance(member, functools.cached_property)
            yield f"{name}.{key}{signature(member) if is_method else ''}"


def members_of(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("dominoes_rl")]
    members = {key for each in ours for key in [*vars(each), *inspect.get_annotations(each)]}
    return sorted(key for key in members - INTERNAL if not key.startswith("_"))


def public_things():
    """Each name, what it stands for, and whether users build one themselves."""
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield f"{package.__name__}.{name}", getattr(package, name), name != "Positions"
    for module, name in (each.split(":") for each in RETURNED):
        yield name, getattr(importlib.import_module(f"dominoes_rl.{module}"), name), False


def surface():
    for each in public_things():
        yield from describe(*each)
    yield from sorted(
        key for key in [*gymnasium.registry, *pettingzoo.aec_registry] if key.startswith("dominoes/")
    )
    for name in COMMANDS:
        for parameter in main.get_command(click.Context(main), name).params:
            yield f"dominoes-rl {name} {'/'.join(parameter.opts + parameter.secondary_opts)}"


if __name__ == "__main__":
    recorded, present = RECORDED.read_text().splitlines(), list(surface())
    RECORDED.write_text("".join(f"{line}\n" for line in dict.fromkeys([*recorded, *present])))
