"""Where torch computes: on the CPU or a GPU, in one process or in the ranks of `torchrun`."""

import contextlib
import os
import random
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
import torch
from torch import distributed

from dominoes_rl._support.checks import InputError

Value = TypeVar("Value")


def find_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    # Under torchrun, plain "cuda" gives each process a GPU of its own.
    index = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0"))
    found = torch.cuda.device_count()
    if index >= found:
        fix = f"choose one up to cuda:{found - 1}" if found else "install a CUDA build of torch"
        raise InputError(f"this torch finds no GPU cuda:{index}; {fix}, or use --device cpu")
    return torch.device("cuda", index)


@contextlib.contextmanager
def repeatable_sums(device: torch.device, users_model: bool) -> Iterator[None]:
    """Left alone, a GPU adds in whatever order its threads finish, and a seed wouldn't fix the weights.

    So does the CPU in some gradients that only a user's model needs, such as that of indexing. Some
    ordinary layers have no such version on a GPU, so for a user's model torch only warns of them.
    """
    on_gpu = device.type == "cuda"
    if on_gpu:  # without this, torch 2.8 and 2.9 refuse to multiply matrices deterministically
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with contextlib.ExitStack() as stack:
        if (on_gpu or users_model) and not torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(True, warn_only=users_model)
            stack.callback(torch.use_deterministic_algorithms, False)
        yield


@contextlib.contextmanager
def private_generators(device: torch.device) -> Iterator[None]:
    """Leave the global generators as they were found."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(random.setstate, random.getstate())
        yield


def seed_generators(seed: int, device: torch.device) -> None:
    """A user's model may draw from any of them. `torch.manual_seed` would also reseed unused GPUs."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)


class Ranks:
    def __init__(self) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", "1")) if "RANK" in os.environ else 1
        if self.size > 1 and not distributed.is_initialized():
            distributed.init_process_group("gloo")
        self.rank = distributed.get_rank() if self.size > 1 else 0
        self.leads = self.rank == 0

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, on every rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def average_gradients(self, model: torch.nn.Module) -> None:
        if self.size > 1:
            gradients = [parameter.grad for parameter in model.parameters() if parameter.grad is not None]
            joined = torch.cat([gradient.flatten() for gradient in gradients])
            distributed.all_reduce(joined)
            for gradient, total in zip(gradients, joined.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(total.view_as(gradient) / self.size)

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()
