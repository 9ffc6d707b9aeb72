"""Adam in a basis where the gradient's coordinates are uncorrelated (SOAP; Vyas et al., 2024).

Move features overlap heavily, and plain Adam crawls along the directions in which they differ. With layers
this small, finding the basis costs almost nothing.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
AVERAGING = 0.99
STEPS_A_BASIS = 40
MAX_SIDE = 1024  # a longer side of a matrix keeps its own basis, as in Adam: a better one would cost too much

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    """Each parameter moves as a matrix. A weight and the bias that follows it move as one."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 1e-3})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for parts in _layers(group["params"]):
            gradients = [_as_matrix(_as_real(part.grad)) for part in parts]
            direction = _direction(self.state[parts[0]], torch.cat(gradients, dim=1))
            changes = direction.split([gradient.shape[1] for gradient in gradients], dim=1)
            for part, change in zip(parts, changes, strict=True):
                _as_real(part).add_(change.reshape(_as_real(part).shape), alpha=-group["lr"])


def _layers(parameters: list[Tensor]) -> list[list[Any]]:
    layers: list[list[Tensor]] = []
    for parameter in filter(Tensor.numel, parameters):
        before = layers[-1][-1] if layers else parameter
        if before.ndim > 1 and parameter.shape == before.shape[:1]:
            layers[-1].append(parameter)
        else:
            layers.append([parameter])
    return layers


def _as_real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(len(tensor) if tensor.ndim else 1, -1)


def _direction(state: State, gradient: Tensor) -> Tensor:
    if not state:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    for side, matrix in (("rows", gradient), ("columns", gradient.T)):
        if len(matrix) <= MAX_SIDE:
            covariance = matrix @ matrix.T
            state.setdefault(side, covariance).lerp_(covariance, 1 - AVERAGING)
    step = int(state["step"].add_(1))
    if step % STEPS_A_BASIS == 1 or step < 10:
        _find_basis(state)
    left = state.get("left")
    right = state.get("right")
    state["mean"].lerp_(gradient, 1 - MOMENTUM)
    state["square"].lerp_(_product(_transposed(left), gradient, right).square(), 1 - AVERAGING)
    spread = (state["square"] / (1 - AVERAGING**step)).sqrt() + 1e-8
    adams_step = (_product(_transposed(left), state["mean"], right) / spread).clamp(-1, 1)
    warm_up = min(step / 30, 1)
    return _product(left, adams_step, _transposed(right)) * warm_up


def _find_basis(state: State) -> None:
    """Take the eigenvectors of each side's covariance, and carry the variances over to them."""
    for side, name in (("rows", "left"), ("columns", "right")):
        if side in state:
            basis = (
                torch.linalg.eigh(state[side].double().nan_to_num(0, 0, 0))[1]
                .to(state[side].dtype)
                .contiguous()
            )
            if name == "left" and name in state:
                state["square"] = (basis.T @ state[name]).square() @ state["square"]
            elif name in state:
                state["square"] = state["square"] @ (state[name].T @ basis).square()
            state[name] = basis


def _product(left: Tensor | None, matrix: Tensor, right: Tensor | None) -> Tensor:
    """None stands for the identity."""
    matrix = matrix if left is None else left @ matrix
    return matrix if right is None else matrix @ right


def _transposed(basis: Tensor | None) -> Tensor | None:
    return None if basis is None else basis.T
