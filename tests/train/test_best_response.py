"""`exploit`, from Python and from the command line."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from dominoes_rl import Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import load_agent
from dominoes_rl.cli import main
from dominoes_rl.evaluate import SmallGame
from dominoes_rl.train import best_response, exploit, load_config
from dominoes_rl.train.exploiting.responses import _config
from tests.agents.batched import LastInBatches, named

BLOCK = Rules(max_pip=3, hand_size=3, draw=False)
QUICK = {"threads": 1, "ppo": {"games": 256}}
SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLES_SETTINGS = {
    "rules": BLOCK,
    "threads": 1,
    "ppo": {"policy_layers": [4], "critic_layers": [4], "optimizer": "adam"},
}


@pytest.fixture(autouse=True)
def short_learning_curves(monkeypatch):
    monkeypatch.setattr("dominoes_rl.train.runs.reports.MEASURED_HANDS", 20)


class Heaviest:
    def act(self, view, rng):
        return max(view.legal_actions, key=lambda action: sum(view.rules.placement(action) or ()))


def test_the_response_finds_most_of_what_there_is_and_claims_no_more(tmp_path):
    found = exploit("random", tmp_path, rules=BLOCK, objective="points", steps=30_000, hands=3000, **QUICK)
    game = SmallGame(BLOCK)
    exact = game.exploitability("random")
    assert game.points_per_hand(found.policy, "random") > 0.7 * exact
    assert 0.5 * exact < found.lower_bound < exact
    assert f"at least {found.lower_bound:+.2f} net points" in str(found) and "no weakness" not in str(found)
    assert found.warning is None and found.copy is None


@pytest.mark.parametrize("agent", ["greedy", Heaviest()], ids=["built-in", "a user's object"])
def test_search_finds_what_an_untrained_response_misses(agent, tmp_path):
    rules, still = Rules(max_pip=4, hand_size=4), {"games": 256, "learning_rate": 1e-9}
    found = exploit(agent, tmp_path, rules=rules, steps=10_000, hands=600, threads=1, ppo=still)
    assert found.response == "searching" and "from the searching response" in str(found)
    assert found.lower_bound > found.trials["trained"].agents[0].points_per_hand + 1
    assert found.trials["trained"].seed == found.trials["searching"].seed != found.evaluation.seed
    stored = json.loads(json.dumps(found.to_dict()))
    assert stored["response"] == "searching" and stored["trials"]["searching"]["hands"] == 100
    if agent != "greedy":
        assert found.agreement > 0.85 and load_agent(stored["copy"])


def test_the_command_reports_a_lower_bound_and_keeps_its_folder(tmp_path):
    command = ["exploit", "Expert", "--hands", "6", "--out", str(tmp_path)]
    found = json.loads(CliRunner().invoke(main, [*command, "--steps", "1", "--json"]).stdout)
    response, target = found["evaluation"]["agents"]
    assert (found["format_version"], found["start_from"], target["name"]) == (1, "Expert", "Expert")
    assert found["lower_bound"] == response["points_per_hand_ci"][0] and found["evaluation"]["seed"] != 0
    assert found.keys() >= json.loads((SAMPLES / "exploit-v1.json").read_text()).keys()
    assert "--resume" in CliRunner().invoke(main, command).stderr
    again = CliRunner().invoke(main, [*command, "--resume"]).stdout  # which keeps the budget
    assert f"at least {found['lower_bound']:+.2f} net points" in again and "found no weakness" in again


def test_a_stored_run_with_only_a_trained_response_resumes(tmp_path):
    shutil.copytree(SAMPLES / "run-exploit-v1", tmp_path / "run")
    stored = json.loads((SAMPLES / "exploit-v1.json").read_text())
    found = exploit("greedy", tmp_path / "run", resume=True, matches=2, **SAMPLES_SETTINGS)
    assert found.decisions == stored["decisions"] > 0 and found.trials.keys() == {"trained", "searching"}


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
    options = {"rules": {"hand_size": 6}, "steps": 1, "hands": 2, **QUICK}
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
    found = exploit("greedy", tmp_path, steps=1, hands=2, **QUICK)
    trained = replace(found, response="trained")
    assert found.decisions == 0 and trained.to_dict()["warning"] == trained.warning
    assert "only 0 decisions" in str(trained) and "mostly measures `expert`" in str(trained)
    assert replace(found, response="searching").warning is None


def test_a_slow_agent_gets_low_counts_and_a_copy_that_starts_from_expert(tmp_path, monkeypatch):
    monkeypatch.setattr(best_response, "_seconds_a_decision", lambda *_: 0.5)
    found = exploit(named("Last"), tmp_path, objective="points")
    response, copy = (load_config(tmp_path / each / "config.toml") for each in ("", "copy"))
    assert (response.steps, response.ppo.games, found.evaluation.hands) == (120, 8, 24)
    assert (copy.steps, copy.imitation.games, copy.start_from) == (120, 8, "expert")
    monkeypatch.setattr(best_response, "_seconds_a_decision", lambda *_: 0.0)
    again = exploit(named("Last"), tmp_path, objective="points", hands=24, resume=True)
    assert again == found


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": {"players": 4, "teams": True}},
        {"rules": {"players": 3, "max_pip": 4, "hand_size": 3, "draw_limit": 1}},
        {"rules": BLOCK, "model": f"{Path(__file__).parents[2]}/examples/models/plain.py:Plain"},
    ],
    ids=["teams", "three players", "a user's model"],
)
def test_both_responses_play_at_other_tables(settings, tmp_path):
    found = exploit("heuristic", tmp_path, steps=1, hands=3, **settings, **QUICK)
    assert found.evaluation.hands == 3 and found.trials["searching"].hands == 2
