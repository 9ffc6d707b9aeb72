"""Data-parallel training under `torchrun`. Without it there is one rank, and all of this does nothing."""

import os
from typing import Any, TypeVar

import torch
from torch import distributed

Value = TypeVar("Value")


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
