"""Every ordinary kind of torch model trains, resumes and loads, and the rest are refused at once."""

import random
import signal

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from torch import nn
from torch.utils.checkpoint import checkpoint

from dominoes_rl import Rules
from dominoes_rl.agents import load_agent
from dominoes_rl.cli import main
from dominoes_rl.cli import training as command
from dominoes_rl.evaluate import evaluate
from dominoes_rl.train import load_config, train
from dominoes_rl.train.runs import reports
from tests.train.models.test_users import EXAMPLES, points_against
from tests.train.nets import Everything, Small
from tests.train.test_trainer import after_update

pytestmark = pytest.mark.filterwarnings("ignore:.*weight_norm", "ignore:None of the inputs", "ignore:Lazy")


@pytest.fixture(autouse=True)
def no_measurements(monkeypatch):
    monkeypatch.setattr(reports, "MEASURED_AGAINST", ())


def tiny(algorithm="ppo", steps=300, **settings):
    return load_config(
        algorithm=algorithm, steps=steps, threads=1, **{algorithm: {"games": 24, "turns": 4, **settings}}
    )


class Dense(nn.Module):
    def __init__(self, rules, middle=None, width=8):
        super().__init__()
        self.first, self.middle = nn.Linear(341, width), middle or nn.ReLU()
        self.last = nn.Linear(width, rules.num_actions)

    def forward(self, positions):
        return self.last(self.middle(self.first(positions.observation.to(self.last.weight.dtype))))


class Masked(Dense):
    def __init__(self, rules):
        super().__init__(rules)
        self.register_buffer("causal", nn.Transformer.generate_square_subsequent_mask(3))
        self.bias = nn.Parameter(torch.tensor([0, -torch.inf]))


class OddTensors(Dense):
    def __init__(self, rules):
        super().__init__(rules)
        self.register_buffer("table", torch.rand(51, dtype=torch.bfloat16))
        self.register_buffer("neighbours", torch.rand(51, 51).round().to_sparse())
        self.empty, self.phase = nn.Parameter(torch.empty(0)), nn.Parameter(torch.rand(51) * 1j)
        self.from_numpy = nn.Parameter(torch.tensor(np.random.rand(51) + random.random()))  # and float64

    def forward(self, positions):
        scores = super().forward(positions) + self.table + self.phase.imag
        return (self.neighbours @ scores.T).T + self.from_numpy


class Half(Dense):
    def __init__(self, rules):
        super().__init__(rules)
        self.first.half()
        self.last.bfloat16()

    def forward(self, positions):
        return self.last(self.first(positions.observation.half()).bfloat16())


class Lazy(Dense):
    def __init__(self, rules):
        super().__init__(rules, nn.LazyBatchNorm1d())
        self.first = nn.LazyLinear(8)


class Sparse(Dense):
    def __init__(self, rules):
        super().__init__(rules)
        self.embedding = nn.Embedding(rules.num_actions, rules.num_actions, sparse=True)

    def forward(self, positions):
        return super().forward(positions) + self.embedding(positions.moves[:, 0])


class Checkpointed(Dense):
    def forward(self, positions):
        hidden = checkpoint(self.first, positions.observation.float(), use_reentrant=False)
        return checkpoint(self.last, hidden, use_reentrant=True)


class Normed(Dense):
    def __init__(self, rules):
        super().__init__(rules, nn.utils.parametrizations.spectral_norm(nn.Linear(8, 8)))
        nn.utils.weight_norm(self.first)
        nn.utils.spectral_norm(self.last)


class Padded(Dense):
    """Its mean takes in the padding, which torch's shortcut for inference would set to zero."""

    def __init__(self, rules):
        super().__init__(
            rules, nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1)
        )
        self.first = nn.Embedding(rules.num_actions + 1, 8)

    def forward(self, positions):
        tokens = self.middle(self.first(positions.moves + 1), src_key_padding_mask=positions.moves < 0)
        return self.last(tokens.mean(1))


class Regularised(Dense):
    def __init__(self, rules, width=8):
        super().__init__(rules, nn.Sequential(nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.3)), width)


@pytest.mark.parametrize("model", [Masked, OddTensors, Half, Lazy, Sparse, Checkpointed, Normed])
@pytest.mark.parametrize(("algorithm", "optimizer"), [("ppo", "soap"), ("dqn", "adam")])
def test_it_trains_resumes_exactly_and_loads(model, algorithm, optimizer, tmp_path, monkeypatch):
    config = tiny(algorithm, optimizer=optimizer, **{"minibatches": 2} if algorithm == "dqn" else {})
    whole = load_agent(f"torch:{train(config, tmp_path / 'whole', model=model)}")
    assert evaluate([whole, "greedy"], hands=2).hands == 2

    after_update(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "broken", model=model)
    midway = dict(load_agent(f"torch:{tmp_path}/broken").model.named_parameters())
    unchanged = {name for name, weight in whole.model.named_parameters() if weight.equal(midway[name])}
    assert unchanged <= {"empty", "bias"}
    resumed = train(config, tmp_path / "broken", resume=True, model=model)
    assert resumed.read_bytes() == (tmp_path / "whole" / resumed.name).read_bytes()


@pytest.mark.parametrize("model", [Everything, Regularised, Padded, Normed])
@pytest.mark.parametrize(("algorithm", "divergence"), [("ppo", "approx_kl"), ("mmd", "kl")])
def test_until_the_weights_move_every_ratio_is_one(model, algorithm, divergence, tmp_path):
    rows = []
    train(tiny(algorithm, learning_rate=1e-12), tmp_path, model=model, callbacks=[rows.append])
    assert len(rows) > 3 and all(abs(row[divergence]) < 1e-6 for row in rows[1:])


@pytest.mark.parametrize("algorithm", ["dqn", "dmc", "nfsp", "imitation"])
def test_train_mode_is_only_for_statistics_and_never_gets_one_row(algorithm, tmp_path):
    config, calls = (
        tiny(algorithm, steps=60, games=8).model_copy(update={"variants": ({"reserve": 2},) * 7}),
        [],
    )

    def watch(layer, inputs):
        if isinstance(layer, nn.Dropout):
            calls.append((layer.training, torch.is_grad_enabled(), len(inputs[0])))

    model = Dense(Rules(), nn.Sequential(nn.BatchNorm1d(8), nn.Dropout()))
    with nn.modules.module.register_module_forward_pre_hook(watch):
        train(config, tmp_path, model=model, callbacks=[lambda row: row["steps"] or calls.clear()])
    assert (False, True, 1) in calls
    assert sum(training for training, *_ in calls) <= 4  # once for each network in an update
    assert not any(training and (learning or rows == 1) for training, learning, rows in calls)


class ByMove(Small):
    def __init__(self, rules, kind):
        super().__init__(rules)
        self.layers.insert(1, nn.Sequential(nn.Flatten(0, 1), nn.BatchNorm1d(16), nn.Dropout(0.3)))
        self.to(kind)

    def forward(self, positions):
        scores = self.layers(positions.move_features.to(self.layers[0].bias.dtype)).view(len(positions), -1)
        blank = scores.new_zeros(len(positions), positions.rules.num_actions)
        return blank.scatter_add(1, positions.moves.clamp(min=0), scores * (positions.moves >= 0))


@pytest.mark.parametrize("kind", [torch.float32, torch.float16])
def test_batch_norm_learns(kind, tmp_path):
    torch.manual_seed(0)
    model = ByMove(Rules(), kind)
    policy = train(
        load_config(steps=15_000, threads=1, ppo={"games": 128, "turns": 8}), tmp_path, model=model
    )
    assert points_against("greedy", policy) > 4


def test_an_instance_is_trained_as_it_is_and_resumes_from_its_folder(tmp_path, monkeypatch):
    model = Dense(Rules(), nn.Sequential(nn.BatchNorm1d(5), nn.LeakyReLU(0.3)), width=5)
    nn.utils.weight_norm(model.first)
    model.middle.requires_grad_(False)
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    whole = train(tiny(learning_rate=1e-3), tmp_path / "whole", model=model)
    loaded = load_agent(f"torch:{whole}").model
    assert loaded.middle[1].negative_slope == 0.3
    for name, tensor in loaded.state_dict().items():
        assert model.state_dict()[name].equal(before[name])
        assert tensor.equal(before[name]) == name.startswith("middle")
        assert tensor.allclose(before[name], atol=0.02)

    after_update(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(tiny(learning_rate=1e-3), tmp_path / "broken", model=model)
    monkeypatch.setattr(command, "_closing_evaluation", lambda *_: None)
    resume = ["train", "--resume", "--out"]
    # Naming one's own code doesn't make the folder's pickle trusted.
    refused = CliRunner().invoke(main, [*resume, f"{tmp_path}/broken", "--model", f"{__name__}:Dense"])
    assert "don't fit" in refused.stderr
    assert CliRunner().invoke(main, [*resume, f"torch:{tmp_path}/broken"]).exit_code == 0
    assert (tmp_path / "broken" / whole.name).read_bytes() == whole.read_bytes()


class Noisy(Dense):
    def forward(self, positions):
        return nn.functional.dropout(super().forward(positions))


class Projected(Dense):
    def __init__(self, rules):
        super().__init__(rules)
        self.projection = torch.randn(51, 51)

    def forward(self, positions):
        return super().forward(positions) @ self.projection


class Unstorable(Dense):
    def __init__(self, rules):
        super().__init__(rules)
        self.register_buffer("table", torch.ones(2, dtype=torch.complex128))


class InPlace(Dense):
    def forward(self, positions):
        return super().forward(positions).exp().add_(1)


@pytest.mark.parametrize(
    ("model", "says"),
    [
        (Noisy, "differently each time"),
        (Projected, "differently once it is saved"),
        (Unstorable, "can't be saved and loaded"),
        (InPlace, "can't be trained.*inplace"),
        (Dense(Rules(), nn.BatchNorm1d(8, track_running_stats=False)), "more than 1 value"),
        (Dense(Rules(), nn.utils.parametrizations.weight_norm(nn.Linear(8, 8))), "same arguments"),
    ],
)
def test_what_cannot_work_is_refused_before_the_first_step(model, says, tmp_path):
    with pytest.raises(ValueError, match=says):
        train(tiny(), tmp_path / "run", model=model)
    assert not list(tmp_path.iterdir())


def test_noise_is_allowed_where_there_is_no_ratio(tmp_path):
    assert train(tiny("dqn", steps=1), tmp_path, model=Noisy).exists()


@pytest.mark.slow
def test_a_seed_fixes_the_graph_model_on_two_threads(tmp_path):
    settings = {"start_from": None, "opponents": "self", "ppo": {"games": 1024, "turns": 4}}
    config = load_config(EXAMPLES / "graph.toml", steps=1, threads=2, **settings)
    seen = []
    callbacks = [lambda _: seen.append(torch.are_deterministic_algorithms_enabled())]
    assert len({train(config, tmp_path / name, callbacks=callbacks).read_bytes() for name in "ab"}) == 1
    assert all(seen) and not torch.are_deterministic_algorithms_enabled()
