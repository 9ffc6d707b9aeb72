"""`master(guide=...)`."""

import itertools
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from dominoes_rl import Game, Rules
from dominoes_rl._support.checks import InputError
from dominoes_rl.agents import load_agent, save_policy
from dominoes_rl.agents.compiled.feature_names import num_features
from dominoes_rl.agents.networks.weights_file import Network
from dominoes_rl.agents.search.guides import as_guide
from dominoes_rl.agents.user_code.files import anchored
from dominoes_rl.cluster.nodes import AgentFiles
from dominoes_rl.engine.observation import observation_size
from dominoes_rl.evaluate import evaluate, review_record
from dominoes_rl.evaluate.provenance import fingerprint
from dominoes_rl.evaluate.running.job import Entrant
from dominoes_rl.play.web.roster import Roster
from dominoes_rl.records.record import Record
from tests.agents.playing import decisions

SAMPLES = Path(__file__).parents[2] / "samples"
NINE = Rules(max_pip=9)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def untrained(architecture, rules, path="mine.safetensors"):
    rng = np.random.default_rng(0)
    if architecture == "flat":
        save_policy(path, [(rng.normal(size=(rules.num_actions, observation_size(rules))), None)], rules)
    else:
        layer = rng.normal(size=(2, num_features(rules.players))), np.zeros(2)
        Network("per-move", "relu", [layer], [rules]).save(path)
    return path


def expert_with(score, value):
    """`expert`'s network, whose two outputs are these mixes of its own two."""
    network, mix = load_agent("expert").network_for(Rules()), np.float32([score, value])
    weight, bias = network.layers[-1]
    return replace(network, layers=[*network.layers[:-1], (mix @ weight, mix @ bias)])


def some_views(rules, how_many, agent=None):
    views = (game.view(game.seat) for seed in itertools.count() for game in decisions(rules, seed, agent))
    return list(itertools.islice(views, how_many))


@pytest.mark.parametrize(
    ("architecture", "rules"),
    [("flat", Rules()), ("per-move", NINE), ("flat", Rules(max_pip=4, hand_size=3, players=4, teams=True))],
    ids=str,
)
def test_searching_beats_the_guide_under_the_guides_own_rules(architecture, rules):
    guide = untrained(architecture, rules)
    hands = 600 if rules.teams else 80
    result = evaluate([f"master(guide={guide!r}, samples=100)", guide], rules, hands=hands, workers=1)
    assert result.agents[0].points_per_hand_ci[0] > 0
    assert guide in result.weights_files and len(result.weights_files) == 1


def test_the_scale_of_a_guides_scores_makes_no_difference():
    """Q-values are some forty times closer together than logits."""
    searchers = []
    for scale in (1, 1 / 32):
        expert_with((scale, 0), (0, 1)).save("mine.safetensors")
        searchers.append(load_agent("master(guide='mine.safetensors', samples=200)"))
    for view in some_views(Rules(), 10):
        logits, q_values = (each.explain(view).values for each in searchers)
        assert logits == pytest.approx(q_values)


def test_values_are_used_only_where_they_foretell_the_result():
    def kept(network, rival=None):
        return as_guide(network, "mine", rival and load_agent(rival)).network_for(Rules()).has_values

    trained = expert_with((1, 0), (0, 1))
    assert kept(trained) and not kept(trained, "random")
    assert not kept(expert_with((1, 0), (0.01, 0)))  # as after imitation, which leaves them near 0
    assert not kept(expert_with((1, 0), (0, -1)))


def test_a_guide_without_values_is_played_to_the_end_of_the_hand():
    expert_with((1, 0), (0, 0)).save("mine.safetensors")
    searcher, expert = load_agent("master(guide='mine.safetensors', samples=300)"), load_agent("expert")
    views = some_views(Rules(target=250), 40, expert)
    ours, experts = (
        [max(each.explain(view).values.values()) for view in views] for each in (searcher, expert)
    )
    assert np.corrcoef(ours, experts)[0, 1] > 0.7 and np.std(ours) > 0.7 * np.std(experts)


def test_it_plays_wherever_an_agent_is_named():
    name = f"master(guide={untrained('flat', Rules())!r}, samples=20)"
    assert evaluate([name, "greedy"], hands=8, workers=2) == evaluate([name, "greedy"], hands=8, workers=1)

    env = gymnasium.make("dominoes/Draw-v0", opponent=name, episode="hand")
    _, info = env.reset(seed=0)
    ended = False
    while not ended:
        _, _, ended, _, info = env.step(info["action_mask"].argmax())

    game, roster, rng = Game(seed=7), Roster([name]), np.random.default_rng(0)
    assert roster.suits(name, Rules()) and not roster.suits(name, NINE)
    while not game.results:
        game.play(roster.act(name, game.view(game.seat), rng, "game", [0, 1]))
    verdicts = review_record(Record.of(game), name)
    assert verdicts and all(verdict.best in verdict.view.legal_actions for verdict in verdicts)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("guide='runs/lost'", "no run folder or policy 'runs/lost'"),
        ("guide='nine.safetensors'", "trained for .*double-9"),
        ("guide='cut.safetensors'", "cut short"),
        ("guide='nine.safetensors@1'", "takes no options"),
        ("guide='heuristic'", "isn't a network"),
        ("guide='master'", "isn't a network"),
        ("guide='bot.py:Bot'", "imitation"),
        ("guide='cmd:./engine'", "imitation"),
        ("guide='sb3:model.zip'", "imitation"),
        (f"guide={(SAMPLES / 'run-model-v1').as_posix()!r}", "imitation"),
        (f"guide={'torch:' + (SAMPLES / 'run-model-v1').as_posix()!r}", "imitation"),
        ("guide=''", "quoted name"),
        ("guide=3", "quoted name"),
        ("guide=runs/mine", "quoted text"),
        ("'runs/mine'", r"master\(guide='runs/mine'\)"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_guide_that_cant_be_used_is_refused_with_the_reason(arguments, reason):
    untrained("per-move", NINE, "nine.safetensors")
    Path("cut.safetensors").write_bytes(Path("nine.safetensors").read_bytes()[:100])
    Path("bot.py").write_text("open('ran', 'w')")
    with pytest.raises(InputError, match=reason):
        evaluate([f"master({arguments})", "greedy"], hands=2, workers=1)
    assert not Path("ran").exists()


def test_a_loaded_guide_keeps_its_hash_when_its_file_is_replaced():
    untrained("flat", Rules(), "Mine.safetensors")
    entrant = Entrant.of("master(guide='Mine.safetensors')")
    before = fingerprint(entrant)
    untrained("per-move", Rules(), "Mine.safetensors")
    assert fingerprint(entrant) == before


def test_a_guide_is_part_of_its_agent_in_stored_results_and_on_a_cluster(tmp_path):
    name, hashes = "master(guide='Mine.safetensors')", set()
    for architecture in ("flat", "per-move"):
        untrained(architecture, Rules(), "Mine.safetensors")
        hashes.add(fingerprint(Entrant.of(name)))
    assert len(hashes) == 2 and Entrant.of(name).name == name
    assert list(AgentFiles.of([name]).files) == [str(tmp_path / "Mine.safetensors")]
    assert anchored(f"master(guide={str(tmp_path / 'Mine.safetensors')!r})") == name
