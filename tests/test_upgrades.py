"""What older stored data may hold, beyond the samples that test_promises.py opens."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from dominoes_rl import Rules, upgrades
from dominoes_rl._support.output import claim_lines
from dominoes_rl.agents import load_agent
from dominoes_rl.cli import main
from dominoes_rl.train import load_config, train
from dominoes_rl.train.sweep import trials_of

SAMPLES = Path(__file__).with_name("samples")


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        ("expert-v2", "expert"),
        ("Expert-V2@3", "expert@3"),
        ("expert-v2(temperature=2)", "expert(temperature=2)"),
        ("master(guide='expert-v2')", "master(guide='expert')"),
        ("runs/expert-v2", "runs/expert-v2"),
        ("expert-v2.py:Bot", "expert-v2.py:Bot"),
    ],
)
def test_only_the_built_in_is_renamed(stored, name):
    assert upgrades.agent_name(stored) == name


def test_a_users_run_of_that_name_keeps_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("expert-v2").mkdir()
    assert upgrades.agent_name("expert-v2") == "expert-v2"


def test_a_program_is_told_the_new_name():
    with pytest.raises(ValueError, match="did you mean 'expert'"):
        load_agent("expert-v2")


def test_a_config_keeps_each_opponents_place_and_share(tmp_path):
    path = tmp_path / "run.toml"
    path.write_text(
        'rules = "latin"\npartner = "expert-v2"\nopponents = {expert-v2 = 3, expert = 1}\n'
        'imitation.teacher = "expert-v2"\nsweep.start_from = ["expert-v2"]'
    )
    [trial] = trials_of(load_config(path))
    config = trial.config
    assert list(config.opponents.items()) == [("expert()", 3), ("expert", 1)]
    assert config.partner == config.start_from == config.imitation.teacher == "expert"
    assert trial.folder.parent.name == "1-start_from=expert-v2"


def test_a_tournaments_config_plays(tmp_path):
    (tmp_path / "t.toml").write_text('agents = ["expert-v2"]\nmatches = 2')
    command = ["tournament", str(tmp_path / "t.toml"), "--out", str(tmp_path / "out"), "--json"]
    standings = json.loads(CliRunner().invoke(main, command).stdout)
    assert {agent["name"] for agent in standings["agents"]} == {"expert", "random"}


def test_a_run_resumes_though_the_network_that_it_started_from_no_longer_fits_it(tmp_path):
    folder = Path(shutil.copytree(SAMPLES / "run-v1", tmp_path / "run"))
    config = folder / "config.toml"
    config.write_text('start_from = "expert-v2"\n' + config.read_text())
    settings = load_config(config)
    with pytest.raises(ValueError, match="policy_layers"):
        train(settings, tmp_path / "new")
    assert load_agent(train(settings, folder, resume=True))


def test_an_unfinished_file_whose_rules_leave_fields_out_resumes_under_those_rules_alone(tmp_path):
    def claim(rules, resume):
        return claim_lines(tmp_path / "games", {"rules": rules}, resume, "game", upgrades.journal_settings)

    with pytest.raises(KeyboardInterrupt), claim({"players": 3}, resume=False) as output:
        output.write(["a game"], {})
        raise KeyboardInterrupt
    with (
        pytest.raises(ValueError, match="other rules"),
        claim(vars(Rules(players=3, capicua=25)), resume=True),
    ):
        pass
    with claim(vars(Rules(players=3)), resume=True) as output:
        assert output.lines == 1
