"""A trainer's moving parts as named arrays, so that checkpoints hold no pickle.

A part is a torch module, a torch optimizer, or an object with `snapshot()` and `restore(snapshot)`. Each
rank has its own of the last kind.
"""

from typing import Any

import numpy as np
import torch

from dominoes_rl._support.checks import InputError
from dominoes_rl.train.runs.ranks import Ranks


def snapshot_parts(parts: dict[str, Any], ranks: Ranks) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, part in parts.items():
        if isinstance(part, torch.nn.Module):
            arrays |= {f"{name}/{key}": tensor.numpy(force=True) for key, tensor in part.state_dict().items()}
        elif isinstance(part, torch.optim.Optimizer):
            for index, state in part.state_dict()["state"].items():
                arrays |= {f"{name}/{index}/{key}": tensor.numpy(force=True) for key, tensor in state.items()}
        else:
            for rank, snapshot in enumerate(ranks.gather(part.snapshot())):
                arrays |= {f"{name}/{rank}of{ranks.size}/{key}": array for key, array in snapshot.items()}
    return {key: np.array(array, order="C") for key, array in arrays.items()}


def restore_parts(parts: dict[str, Any], arrays: dict[str, np.ndarray], ranks: Ranks) -> None:
    def under(prefix: str) -> dict[str, np.ndarray]:
        return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

    try:
        for name, part in parts.items():
            if isinstance(part, torch.nn.Module):
                part.load_state_dict({key: torch.tensor(array) for key, array in under(f"{name}/").items()})
            elif isinstance(part, torch.optim.Optimizer):
                state: dict[int, dict[str, torch.Tensor]] = {}
                for path, array in under(f"{name}/").items():
                    index, key = path.split("/")
                    state.setdefault(int(index), {})[key] = torch.tensor(array)
                part.load_state_dict({**part.state_dict(), "state": state})
            elif snapshot := under(f"{name}/{ranks.rank}of{ranks.size}/"):  # other ranks start new games
                part.restore(snapshot)
    except (KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            "the latest checkpoint doesn't fit this run's config; remove it, or start a new run"
        ) from error
