"""Self-play PPO with TorchRL, through its own PettingZoo wrapper."""

import pettingzoo
import torch
from against_random import must_beat_random
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import DTypeCastTransform, PettingZooWrapper, TransformedEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import dominoes_rl  # noqa: F401  (registers the environments)

STEPS = 12_000
STEPS_A_BATCH = 600
MINIBATCH = 128
OBSERVATION = ("seats", "observation", "observation")
MASK = ("seats", "action_mask")


def main() -> None:
    torch.manual_seed(0)
    table = pettingzoo.make("aec", "dominoes/block-v0", episode="hand", reward="points", illegal="raise")
    env = TransformedEnv(
        PettingZooWrapper(table, use_mask=True, group_map={"seats": table.possible_agents}, seed=0),
        DTypeCastTransform(torch.int8, torch.float32, in_keys=[OBSERVATION]),
    )
    inputs = table.observation_space("player_0")["observation"].shape[0]
    actions = table.rules.num_actions
    net = MLP(inputs, actions, num_cells=[64])
    actor = ProbabilisticActor(
        TensorDictModule(net, [OBSERVATION], [("seats", "logits")]),
        in_keys={"logits": ("seats", "logits"), "mask": MASK},
        out_keys=[("seats", "action")],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(
        MLP(inputs, 1, num_cells=[64], activation_class=torch.nn.ReLU), [OBSERVATION], [("seats", "value")]
    )

    # TorchRL observes every seat at every step, so each seat's returns follow its own observations.
    keys = {name: ("seats", name) for name in ("value", "advantage", "value_target")}
    advantages = GAE(gamma=1.0, lmbda=0.9, value_network=critic, time_dim=0)
    advantages.set_keys(**keys, **{name: ("seats", name) for name in ("reward", "done", "terminated")})
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.1)
    ppo.set_keys(**keys, action=("seats", "action"))
    optimizer = torch.optim.Adam(ppo.parameters(), 2e-3)

    for batch in Collector(
        env, actor, frames_per_batch=STEPS_A_BATCH, total_frames=STEPS, auto_register_policy_transforms=False
    ):
        with torch.no_grad():
            seats = advantages(batch)["seats"]
        moves = seats[seats["mask"]]  # only the seat that was to move made a decision
        for _ in range(2):
            for rows in torch.randperm(len(moves)).split(MINIBATCH):
                losses = ppo(type(batch)(seats=moves[rows], batch_size=len(rows)))
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimizer.step()
    must_beat_random(net)


if __name__ == "__main__":
    main()
