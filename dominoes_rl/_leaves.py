"""The one place where the core names its leaves, which it never imports.

A leaf is a folder that could be deleted, with its command and its tests. Some public names and arguments
lead to one, and load it on first use.
"""

import importlib
from collections.abc import Callable
from typing import Any

# The module of each name.
LEAVES = {
    "RayPool": "cluster.pool",
    "train_on_cluster": "cluster.sweeps",
    "grade": "grading.folder",
    "is_a_download": "grading.class_tournament",
    "play_class_tournament": "grading.class_tournament",
    "TextAgent": "llm.agent",
    "TextEnv": "llm.env",
    "move_reward": "llm.reward",
    "parse_reply": "llm.replies",
    "prompt": "llm.prompts",
    "play_hand": "play.notebook",
}


def from_leaf(name: str) -> Any:
    return getattr(importlib.import_module(f"dominoes_rl.{LEAVES[name]}"), name)


def leaf_loader(package: str, public: list[str]) -> Callable[[str], Any]:
    """A `__getattr__` for a package, which loads those of its `public` names that are a leaf's."""

    def load(name: str) -> Any:
        if name in public and name in LEAVES:
            return from_leaf(name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
