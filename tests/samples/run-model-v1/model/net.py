from torch import nn


class Net(nn.Module):
    def __init__(self, rules, width):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(28, width), nn.Tanh(), nn.Linear(width, rules.num_actions))

    def forward(self, positions):
        return self.layers(positions.observation[:, :28].float())
