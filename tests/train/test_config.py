from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dominoes_rl import Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.train import TrainConfig, load_config
from dominoes_rl.train.config import as_toml

CONFIGS = Path(__file__).parents[2] / "configs"
CLEAN = """# Réglages
steps = 1000000
objective = "points"
opponents = ["self", "greedy"]
[rules]
players = 3
lead = "winner"
[ppo]
policy_layers = [32, 32]
"""


@pytest.fixture
def load(tmp_path):
    def load(data, **overrides):
        (tmp_path / "run.toml").write_bytes(data.encode() if isinstance(data, str) else data)
        return load_config(tmp_path / "run.toml", **overrides)

    return load


@pytest.mark.parametrize(
    "path", [*CONFIGS.glob("*.toml"), *CONFIGS.glob("expert/*.toml")], ids=lambda p: p.name
)
def test_shipped_configs_load(path):
    assert load_config(path) != TrainConfig()


def test_rules_may_be_named_and_flags_still_change_them(load):
    assert load('rules = "latin"').rules == Rules.named("latin")
    assert load('rules = "Latin"', rules={"target": 200}).rules == Rules.named("latin", target=200)
    for overrides in ({}, {"rules": {}}):
        with pytest.raises(InputError, match=r"run\.toml, line 1.*did you mean 'latin'"):
            load('rules = "latn"', **overrides)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("points", "Points")
        .replace("winner", "WINNER")
        .replace('"self"', '"Self"')
        .replace("greedy", "Greedy"),
        CLEAN.replace("3\n", "3.0\n"),
    ],
    ids=range(8),
)
def test_reads_as_people_save_it(load, data):
    assert load(data) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("steps", "stesp", "line 2: .*did you mean 'steps'"),
        ("players", "player", "line 6: .*did you mean 'players'"),
        ("policy_layers", "policy_layer", "line 9: .*did you mean 'policy_layers'"),
        ("[32, 32]", "[32, 100000]", "line 9: .*1024"),
        ("1000000", "1.5", "line 2: steps"),
        ("1000000", "true", "line 2: steps"),
        ("= 3", "= 5", "line 6: .*2 to 4"),
        ('"points"', "points", "line 3"),
        ('"greedy"', '"gredy"', "line 4: .*did you mean 'greedy'"),
        ("[ppo]", "[ppo]\ngames = 65536\nturns = 1024", "line 9: .*at most"),
        ("steps", "format_version = 2\nsteps", "newer"),
    ],
)
def test_a_mistake_names_its_line(load, old, new, says):
    with pytest.raises(ValueError, match=says):
        load(CLEAN.replace(old, new))


def test_options_lie_over_the_file(load):
    config = load(CLEAN, seconds=5, rules={"target": 150})
    assert (config.steps, config.seconds) == (None, 5)
    assert config.rules == Rules(players=3, lead="winner", target=150)


VALUES = [
    "0",
    "-1",
    "1e400",
    "nan",
    "true",
    '""',
    "[]",
    "[[1]]",
    "{}",
    "{a = 1}",
    "[{}]",
    "[{x = 1}]",
    "2020-01-01",
]


@given(
    st.tuples(st.sampled_from(list(TrainConfig.model_fields)), st.sampled_from(VALUES)).map(" = ".join)
    | st.binary(max_size=30)
    | st.tuples(st.integers(0, len(CLEAN)), st.text(max_size=3)).map(
        lambda x: CLEAN[: x[0]] + x[1] + CLEAN[x[0] + 1 :]
    )
)
def test_nonsense_is_refused_briefly(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    try:
        assert load_config(path).rule_sets
    except InputError as error:
        assert "fuzzed.toml" in str(error)
        assert len(str(error)) < 500


@pytest.mark.parametrize(
    "text",
    [
        "[ppo]\npolicy_layers = [true, 64]",
        "[dqn]\npolicy_layers = [64, true]",
        "\nopponents = {greedy = true}",
    ],
)
def test_true_is_not_a_number_at_any_depth(load, text):
    with pytest.raises(InputError, match=r"line 2: .*takes a number, not true or false"):
        load(text)


def test_a_partner_is_any_agent_and_needs_teams(load):
    teams = 'rules = "latin"\n'
    assert load(teams + 'partner = "Greedy"').partner == "greedy"
    assert load(teams + 'partner = "greedy"', partner="self") == load(teams)
    assert "partner" not in as_toml(load(teams))
    for text, says in [
        ('\npartner = "greedy"', "line 2: .*needs teams"),
        (teams + 'partner = "greedy"\nvariants = [{teams = false}]', "line 2: .*needs teams"),
        (teams + 'partner = "gredy"', "line 2: .*did you mean 'greedy'"),
    ]:
        with pytest.raises(InputError, match=says):
            load(text)


def test_a_run_folder_starts_no_program_as_a_partner(tmp_path):
    (tmp_path / "config.toml").write_text('rules = "latin"\npartner = "cmd:./bot"')
    with pytest.raises(InputError, match="--partner"):
        load_config(tmp_path / "config.toml")
    assert load_config(tmp_path / "config.toml", partner="cmd:./bot").partner == "cmd:./bot"
