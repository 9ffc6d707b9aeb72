"""The public surface, a line a name. `python -m tests.surface > tests/surface.txt` records additions."""

import dataclasses
import functools
import importlib
import inspect

import click
import gymnasium
import pettingzoo
import pydantic

from dominoes_rl.cli import COMMANDS, main

PACKAGES = [
    "dominoes_rl",
    *(f"dominoes_rl.{name}" for name in ("agents", "envs", "evaluate", "render", "train")),
]
# Classes that users are handed, and never import.
RETURNED = [
    "engine.match:HandResult",
    "engine.match:Incident",
    "agents.explanation:Explanation",
    "agents.search.searcher:Search",
    "agents.networks.policy:Policy",
    "envs.batch.step:Step",
    "envs.aec:DominoesAEC",
    "envs.single_seat.gymnasium:DominoesEnv",
    "envs.single_seat.vector:DominoesVectorEnv",
    "evaluate.review.coach:Verdict",
    "records.record:Position",
    "records.file:Reading",
]
# What the package's own modules ask of each other's objects. None of it is promised to users.
INTERNAL = {"check_rules", "compile", "first_verdict", "move_values", "network_for", "networks"}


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
        plain = built_by_users and not dataclasses.is_dataclass(thing) and inspect.isfunction(thing.__init__)
        yield name + (signature(thing.__init__) if plain else "")
        ours = [vars(base) for base in thing.__mro__ if base.__module__.startswith("dominoes_rl")]
        members = {key for each in ours for key in [*each, *each.get("__annotations__", ())]}
        for key in sorted(key for key in members if not key.startswith("_") and key not in INTERNAL):
            member = getattr(thing, key, None)
            is_method = inspect.isroutine(member) and not isinstance(member, functools.cached_property)
            yield f"{name}.{key}{signature(member) if is_method else ''}"


def surface():
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield from describe(f"{package.__name__}.{name}", getattr(package, name))
    for module, name in (each.split(":") for each in RETURNED):
        yield from describe(name, getattr(importlib.import_module(f"dominoes_rl.{module}"), name), False)
    yield from sorted(
        key for key in [*gymnasium.registry, *pettingzoo.aec_registry] if key.startswith("dominoes/")
    )
    for name in COMMANDS:
        for parameter in main.get_command(click.Context(main), name).params:
            yield f"dominoes-rl {name} {'/'.join(parameter.opts + parameter.secondary_opts)}"


if __name__ == "__main__":
    print("\n".join(surface()))
