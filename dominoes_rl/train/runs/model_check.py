"""Refusing a user's model that can't work before a run starts, and not in the middle of it."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.output import OutputFolder
from dominoes_rl.agents.compiled.positions import Positions
from dominoes_rl.agents.names import POLICY_FILE
from dominoes_rl.agents.networks.torch_model import TorchAgent, scores_of
from dominoes_rl.envs import BatchEnv
from dominoes_rl.train.config import TrainConfig, settings_of
from dominoes_rl.train.models.users import UserModel, copy_of, update_statistics
from dominoes_rl.train.runs.folder import write_files
from dominoes_rl.train.settings import WithCritic


def check_model(module: nn.Module, model: UserModel, config: TrainConfig) -> None:
    """Have a copy of the module play, learn, and be saved and loaded."""
    name = type(module).__name__
    has_ratio = isinstance(settings_of(config), WithCritic)
    with _refusing(f"{name} can't be copied"):
        module = copy_of(module)
    for rules in reversed(config.rule_sets):
        env = BatchEnv(5, rules, skip_forced=True)
        env.reset(0)
        for games in (5, 3, 1):  # several sizes, so that no fixed shape passes by chance
            positions = env.positions(np.arange(5) < games)
            legal = _legal_scores(module, positions)
            if not legal.requires_grad:
                raise InputError(f"the scores of {name} have no gradient; don't detach them")
            if not legal.isfinite().all():
                raise InputError(f"{name} scores a legal action as NaN or infinity")
            with _refusing(f"{name} can't be trained"):
                legal.sum().backward()
            if has_ratio and not legal.allclose(_legal_scores(module, positions), atol=1e-5):
                raise InputError(
                    f"{name} scores the same positions differently each time, which corrupts the ratio of "
                    "new probabilities to old. In eval mode, it must use no noise and no memory of its calls"
                )
            update_statistics(module, positions)
            env.step(env.positions().moves[:, 0])

    with _scratch_folder() as folder, _refusing(f"{name} can't be saved and loaded again"):
        write_files(model.files, OutputFolder(folder))
        TorchAgent(module, str(model.code), [rules]).save(folder / POLICY_FILE)
        loaded = TorchAgent.load(folder / POLICY_FILE, 0, name, None if model.files else model.kind).model
    with torch.random.fork_rng(devices=[]):  # any noise is the same for both
        legal = _legal_scores(module, env.positions())
    if not legal.allclose(_legal_scores(loaded, env.positions()), atol=1e-5):
        raise InputError(
            f"{name} scores differently once it is saved and loaded. Keep all that it depends on in its "
            'state_dict, and name it with any arguments, as in model="my_net.py:MyNet(width=256)"'
        )


def _legal_scores(module: nn.Module, positions: Positions) -> Tensor:
    return scores_of(module, positions)[torch.as_tensor(positions.action_mask == 1)]


@contextlib.contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{what}: {error}") from error


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    """A folder whose code, once loaded, doesn't stay in the place of the user's own modules."""
    path = list(sys.path)
    modules = dict(sys.modules)
    with tempfile.TemporaryDirectory() as name:
        try:
            folder = Path(name).resolve()
            yield folder
        finally:
            for key in sys.modules.keys() - modules.keys():
                if str(getattr(sys.modules[key], "__file__", "")).startswith(str(folder)):
                    del sys.modules[key]
            sys.path[:] = path
            sys.modules.update(modules)
