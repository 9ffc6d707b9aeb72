"""`exploit`, from Python and from the command line."""

import json

import pytest
from click.testing import CliRunner

from dominoes_rl import Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.cli import main
from dominoes_rl.evaluate import SmallGame
from dominoes_rl.train import best_response, exploit, load_config
from dominoes_rl.train.best_response import _config
from tests.agents.batched import LastInBatches, named

BLOCK = Rules(max_pip=3, hand_size=3, draw=False)
QUICK = {"threads": 1, "ppo": {"games": 256}}


def test_the_response_finds_most_of_what_there_is_and_claims_no_more(tmp_path):
    found = exploit("random", tmp_path, rules=BLOCK, objective="points", steps=30_000, **QUICK)
    exact = SmallGame(BLOCK).exploitability("random")
    assert 0.7 * exact < found.lower_bound < exact
    assert f"at least {found.lower_bound:+.2f} net points" in str(found) and "no weakness" not in str(found)
    assert found.warning is None


def test_the_command_reports_a_lower_bound_and_keeps_its_folder(tmp_path):
    command = ["exploit", "Expert", "--steps", "1", "--matches", "20", "--out", str(tmp_path)]
    found = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    response, target = found["evaluation"]["agents"]
    assert (found["format_version"], found["start_from"], target["name"]) == (1, "Expert", "Expert")
    assert found["lower_bound"] == response["match_win_rate_ci"][0] and found["evaluation"]["seed"] != 0
    assert "--resume" in CliRunner().invoke(main, command).stderr
    again = CliRunner().invoke(main, [*command, "--resume"]).stdout
    assert f"at least {found['lower_bound']:.1%} of matches" in again and "found no weakness" in again
    assert "This bound is weak" in again


@pytest.mark.parametrize(
    ("agent", "settings", "start"),
    [
        ("greedy", {}, "expert"),
        ("expert@0.5", {}, "expert@0.5"),
        ("greedy", {"start_from": "Scratch"}, None),
        ("greedy", {"rules": BLOCK}, None),
    ],
    ids=str,
)
def test_where_the_response_starts(agent, settings, start):
    config = _config(agent, settings)
    assert (config.start_from, config.opponents) == (start, {agent: 1.0})


def test_a_response_that_began_from_scratch_resumes_without_being_told_so(tmp_path):
    options = {"rules": {"hand_size": 6}, "steps": 1, "matches": 2, **QUICK}
    exploit("greedy", tmp_path, start_from="scratch", **options)
    assert exploit("greedy", tmp_path, resume=True, **options).start_from is None


def test_a_response_takes_no_partner():
    with pytest.raises(ValueError, match="leave out partner"):
        _config("greedy", {"rules": {"players": 4, "teams": True}, "partner": "heuristic"})


def test_a_setting_that_is_given_beats_the_fine_tuning_defaults():
    assert _config("expert", {"ppo": {"learning_rate": 0.5}}).ppo.learning_rate == 0.5


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["gredy"], "did you mean 'greedy'"),
        (["self"], "unknown agent"),
        (["expert", "--max-pip", "4"], "doesn't suit"),
        (["greedy", "--objective", "wins"], "objective"),
        (["greedy", "--start-from", "random"], "start_from needs"),
        (["greedy", "--start-from", "expert", "--max-pip", "4"], "doesn't suit"),
        (["greedy", "--seconds", "-1"], "seconds"),
    ],
    ids=str,
)
def test_a_mistake_is_named_before_a_folder_is_made(arguments, reason, tmp_path):
    result = CliRunner().invoke(main, ["exploit", *arguments, "--out", str(tmp_path / "run")])
    assert result.exit_code == 1 and reason in result.stderr and not (tmp_path / "run").exists()


def test_an_object_is_exploited_as_its_name_is(tmp_path):
    options = {"rules": BLOCK, "steps": 3000, "hands": 200, **QUICK}
    agent = LastInBatches()
    given, by_name = (
        exploit(agent, tmp_path / "a", **options),
        exploit(named("Last"), tmp_path / "b", **options),
    )
    assert (given.agent, given.lower_bound) == ("LastInBatches", by_name.lower_bound) and max(
        agent.sizes
    ) > 50
    with pytest.raises(InputError, match="isn't an agent"):
        exploit(object(), tmp_path)


def test_a_response_that_has_not_left_its_start_says_so(tmp_path):
    found = exploit("greedy", tmp_path, steps=1, matches=10, **QUICK)
    assert found.decisions == 0 and found.to_dict()["warning"] == found.warning
    assert "only 0 decisions" in str(found) and "mostly measures `expert`" in str(found)


def test_a_slow_agent_gets_small_updates_and_a_small_sample_to_keep_the_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(best_response, "_time_of", lambda *_: 0.01)
    found = exploit(named("Last"), tmp_path, seconds=1)
    assert (load_config(tmp_path / "config.toml").ppo.games, found.evaluation.matches) == (8, 10)
    monkeypatch.setattr(best_response, "_time_of", lambda *_: 0.0)
    assert exploit(named("Last"), tmp_path, seconds=1, matches=2, resume=True).decisions == found.decisions
