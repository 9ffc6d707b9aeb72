"""Adam in a basis where the gradient's coordinates are uncorrelated (SOAP; Vyas et al., 2024).

Move features overlap heavily, and plain Adam crawls along the directions in which they differ. With layers
this small, finding the basis costs almost nothing.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, AVERAGING, STEPS_A_BASIS = 0.9, 0.99, 40


class Soap(torch.optim.Optimizer):
    """For linear layers: parameters come in (weight, bias) pairs, and each pair moves as one matrix."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 1e-3})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight, bias in zip(group["params"][::2], group["params"][1::2], strict=True):
            change = _direction(self.state[weight], torch.cat([weight.grad, bias.grad[:, None]], dim=1))
            weight.add_(change[:, :-1], alpha=-group["lr"])
            bias.add_(change[:, -1], alpha=-group["lr"])


def _direction(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    rows, columns = gradient @ gradient.T, gradient.T @ gradient
    if not state:
        zeros = torch.zeros_like(gradient)
        state.update(step=torch.zeros(()), mean=zeros, square=zeros.clone(), rows=rows, columns=columns)
    state["rows"].lerp_(rows, 1 - AVERAGING)
    state["columns"].lerp_(columns, 1 - AVERAGING)
    step = int(state["step"].add_(1))
    if step % STEPS_A_BASIS == 1 or step < 10:
        _find_basis(state)
    left, right = state["left"], state["right"]
    state["mean"].lerp_(gradient, 1 - MOMENTUM)
    state["square"].lerp_((left.T @ gradient @ right).square(), 1 - AVERAGING)
    spread = (state["square"] / (1 - AVERAGING**step)).sqrt() + 1e-8
    warm_up = min(step / 30, 1)
    return left @ ((left.T @ state["mean"] @ right) / spread).clamp(-1, 1) @ right.T * warm_up


def _find_basis(state: dict[str, Tensor]) -> None:
    left, right = (
        torch.linalg.eigh(state[side].double().nan_to_num(0, 0, 0))[1].float().contiguous()
        for side in ("rows", "columns")
    )
    if "left" in state:  # carry the variances over to the new basis
        state["square"] = (
            (left.T @ state["left"]).square() @ state["square"] @ (state["right"].T @ right).square()
        )
    state["left"], state["right"] = left, right
