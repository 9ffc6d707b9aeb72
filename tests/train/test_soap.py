import torch

from dominoes_rl.train.soap import Soap


def loss_after(optimizer_class, steps=300):
    """Least squares on inputs that are nearly copies of each other, as move features are."""
    torch.manual_seed(0)
    inputs = torch.randn(256, 1) + 0.05 * torch.randn(256, 12)
    targets, layer = inputs @ torch.randn(12, 3) + 1, torch.nn.Linear(12, 3)
    optimizer = optimizer_class(layer.parameters())
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.05 * (1 - step / steps)
        optimizer.zero_grad()
        loss = (layer(inputs) - targets).square().mean()
        loss.backward()
        optimizer.step()
    return loss.item()


def test_it_solves_correlated_inputs_far_sooner_than_adam():
    assert loss_after(Soap) < loss_after(torch.optim.Adam) / 100


def test_its_first_step_goes_down_the_gradient_at_the_warm_up_rate():
    weight, bias = torch.zeros(1, 1, requires_grad=True), torch.zeros(1, requires_grad=True)
    optimizer = Soap([weight, bias])
    optimizer.param_groups[0]["lr"] = 30
    weight.grad, bias.grad = torch.tensor([[3.0]]), torch.tensor([4.0])
    optimizer.step()
    # In its own basis the gradient is (5, 0). Momentum is a tenth of it, which is divided by its size.
    along = 0.6 * weight.item() + 0.8 * bias.item()
    assert abs(along + 0.1) < 1e-5
