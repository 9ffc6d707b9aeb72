"""Where torch computes: the CPU or a GPU."""

import contextlib
import os
from collections.abc import Iterator

import torch

from dominoes_rl._support.checks import InputError


def find_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    # Under torchrun, plain "cuda" gives each process a GPU of its own.
    index, found = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
    if index >= found:
        fix = f"choose one up to cuda:{found - 1}" if found else "install a CUDA build of torch"
        raise InputError(f"this torch finds no GPU cuda:{index}; {fix}, or use --device cpu")
    return torch.device("cuda", index)


@contextlib.contextmanager
def repeatable_sums(device: torch.device) -> Iterator[None]:
    """Left alone, a GPU adds in whatever order its threads finish, and a seed wouldn't fix the weights."""
    with contextlib.ExitStack() as stack:
        if device.type == "cuda" and not torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(True)
            stack.callback(torch.use_deterministic_algorithms, False)
        yield


def seed_torch(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` would also reseed GPUs that the run doesn't use."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
