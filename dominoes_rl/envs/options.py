"""What the environments share on the outside: their keywords, and drawing."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any, TypeVar

import numpy as np

from dominoes_rl._support.checks import InputError, one_of
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.rules import checked_rules

Env = TypeVar("Env")
RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2
# Real options that are given in another way, and which would otherwise be taken for misspellings.
ELSEWHERE = {
    "autoreset_mode": 'it belongs to gymnasium.make_vec, which with vectorization_mode "sync" or "async" '
    'takes it as vector_kwargs={"autoreset_mode": "SameStep"}',
    "num_envs": "for many games at once, use gymnasium.make_vec or BatchEnv",
    "max_episode_steps": 'use gymnasium.make, or make_vec with vectorization_mode="sync"',
    "seed": "give it to reset(seed=...), or to the seed() of an SB3VecEnv",
}


def from_keywords(kind: Callable[..., Env], draw: bool, keywords: dict[str, Any], *inner: Any) -> Env:
    """An environment from the keywords of `make`: its own options, those of `inner`, and the rules."""
    keywords = dict(keywords)
    whole = keywords.pop("rules", None)
    if whole is not None:
        keywords = asdict(checked_rules(whole)) | keywords
    given = known_keywords(keywords, kind, Rules, *inner)
    if given.setdefault("draw", draw) != draw:
        other = "Block" if draw else "Draw"
        raise InputError(f"the environment's id fixes draw={draw}; use the {other} game's id instead")
    rules = Rules(**{field.name: given.pop(field.name) for field in fields(Rules) if field.name in given})
    return kind(rules=rules, **given)


def known_keywords(keywords: dict[str, Any], taker: Any, *others: Any) -> dict[str, Any]:
    """The keywords, if these callables take them all. A misspelt one gets a suggestion."""
    names = [
        name
        for each in (taker, *others)
        for name, parameter in inspect.signature(each).parameters.items()
        if parameter.kind == parameter.KEYWORD_ONLY or (each is taker and name == "num_envs")
    ]
    for name in keywords.keys() - names:
        if name in ELSEWHERE:
            raise InputError(f"this environment has no option {name}; {ELSEWHERE[name]}")
    known = {one_of("option", name, names): value for name, value in keywords.items()}
    if len(known) < len(keywords):
        raise InputError("an option is given in two spellings; keep the one in lower case")
    return known


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def draw_view(view: View, mode: str | None) -> str | np.ndarray | None:
    from dominoes_rl import render

    if mode is None:
        warnings.warn(f"To draw the table, give the env a render_mode from {RENDER_MODES}.", stacklevel=3)
    elif mode == "human":
        print(render.text(view), end="\n\n")
    else:
        return render.text(view) if mode == "ansi" else render.pixels(view)
    return None
