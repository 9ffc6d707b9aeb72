"""One spy, run through every way in. These tests hold "How agents are asked" in docs/players.md."""

import contextlib
import itertools
import json
import pickle
from unittest import mock

import gymnasium
import numpy as np
import pytest
import torch
from click.testing import CliRunner

from dominoes_rl import Game, Rules
from dominoes_rl.cli import main
from dominoes_rl.envs import BatchEnv, SB3VecEnv, SelfPlay, TextEnv
from dominoes_rl.evaluate import AgentError, Record, evaluate, quiz, review_record, tournament
from dominoes_rl.evaluate.coach import move_in_words
from dominoes_rl.notation.messages import request_of
from dominoes_rl.notebook import play_hand
from dominoes_rl.play.web.hosted import HostedGame
from dominoes_rl.play.web.roster import Roster
from dominoes_rl.train import load_config
from dominoes_rl.train.experience.rollouts import TrainingGames
from tests.agents.spy import BatchSpy, Quiet, Spy, TwoWaySpy, lives, named
from tests.evaluate import bots

LATIN = Rules.named("latin", target=40)


def in_evaluate(kind):
    evaluate([kind, "greedy"], LATIN, matches=4)


def in_a_worker(kind):
    evaluate([named(kind), "greedy"], LATIN, matches=4, workers=1)


def in_a_tournament(kind):
    tournament([kind], LATIN, matches=4)


def in_the_quiz(kind):
    quiz(kind, fraction=0.005)


def in_gymnasium(kind):
    env = gymnasium.make("dominoes/Block-v0", rules=LATIN, opponent=kind)
    env.reset(seed=0)
    for _ in range(40):
        if env.step(env.action_masks().argmax())[2]:
            env.reset()


def in_a_vector_env(kind):
    env = gymnasium.make_vec("dominoes/Block-v0", 3, rules=LATIN, opponent=kind)
    env.reset(seed=0)
    for _ in range(20):
        env.step(env.action_masks().argmax(1))


def in_an_sb3_env(kind):
    env = SB3VecEnv(3, LATIN, opponent=kind)
    env.seed(0)
    env.reset()
    for _ in range(20):
        env.step(env.action_masks().argmax(1))


def in_self_play(kind):
    games = SelfPlay(3, LATIN, kind)
    for _ in range(30):
        games.step(games.turn().positions.moves[:, 0])


def in_a_batch_env(kind):
    env, rng = BatchEnv(3, LATIN), np.random.default_rng(0)
    env.reset(0)
    for _ in range(200):
        env.step(env.ask(kind, rng))


def in_a_text_env(kind):
    env = TextEnv(LATIN, opponent=kind)
    for seed in range(4):
        env.reset(seed=seed)
        while not env.step(move_in_words(env.view().legal_actions[0], env.view()))[0]:
            pass


def in_training(kind):
    rng = np.random.default_rng(0)
    games = TrainingGames(load_config(rules=LATIN, opponents=[named(kind)]), 3, rng, torch.device("cpu"))
    for _ in range(60):
        decisions = games.decisions()
        games.step(decisions, decisions.argmax(decisions.decision), rng)


def as_a_teacher(kind):
    rng = np.random.default_rng(0)
    games = TrainingGames(load_config(rules=LATIN), 3, rng, torch.device("cpu"))
    teacher = games.teacher(named(kind))
    for _ in range(60):
        decisions = games.decisions()
        games.step(decisions, games.ask(teacher, decisions, rng), rng)


def in_a_review(kind):
    game = Game(LATIN, seed=0)
    while game.winner is None:
        game.play(game.legal_actions[0])
    review_record(Record.of(game), kind)


def at_the_table(kind):
    with contextlib.closing(Roster([named(kind)])) as roster:
        first, _ = (
            HostedGame.started(Game(Rules.named("latin"), n), [named(kind)] * 4, roster) for n in (0, 1)
        )
        first.deal(roster)


def in_the_terminal(kind):
    typed = "".join(f"{a}-{b} left\n{a}-{b} right\n" for a in range(7) for b in range(a + 1)) * 20
    flags = ["--players", "4", "--teams", "--seed", "1", "--target", "1", "--coach", "expert"]
    assert "Match to" in CliRunner().invoke(main, ["play", named(kind), *flags], input=typed).stdout


def in_a_notebook(kind):
    tiles = itertools.cycle(f"{a}-{b}" for a in range(7) for b in range(a + 1))
    with mock.patch("builtins.input", lambda _: next(tiles)):
        play_hand(kind, LATIN, seed=1)


def in_the_move_command(kind):
    game, lines = Game(LATIN, seed=0), []
    while not game.results:
        lines.append(json.dumps(request_of(game.view(game.seat))))
        game.play(game.legal_actions[0])
    assert "error" not in CliRunner().invoke(main, ["move", named(kind)], input="\n".join(lines)).stdout


ENVIRONMENTS = [in_gymnasium, in_a_vector_env, in_an_sb3_env, in_a_text_env, in_self_play, in_training]
ONLY_DECISIONS = [in_the_quiz, in_a_review, as_a_teacher]
WHOLE_GAMES = [in_evaluate, in_a_worker, in_a_tournament, at_the_table, in_the_terminal, in_a_notebook]
EVERY_WAY = [*WHOLE_GAMES, *ENVIRONMENTS, *ONLY_DECISIONS, in_a_batch_env, in_the_move_command]


@pytest.fixture
def spied(tmp_path, monkeypatch):
    monkeypatch.setenv("SPY_LOG", str(log := tmp_path / "log"))
    return lambda way, kind: (way(kind), lives(log))[1]


def shown(life):
    return [event for event in life if event["event"] == "shown"]


def games_of(life):
    """What it was shown between one reset and the next."""
    runs = itertools.groupby(life, lambda event: event["event"])
    return [list(run) for event, run in runs if event == "shown"]


def was_shown_a_forced_move(found):
    return any(event["moves"] == 1 for life in found for event in shown(life))


@pytest.mark.parametrize("way", EVERY_WAY)
def test_a_class_that_keeps_notes_is_reset_and_then_shown_one_seat_of_one_game(way, spied):
    found = spied(way, Spy)
    assert any(map(shown, found))
    for built, *life in found:
        assert built["arguments"] == [[], {}] and (not life or life[0]["event"] == "reset")
        for game in games_of(life):
            assert len({event["seat"] for event in game}) == 1
            assert (np.diff([event["scores"] for event in game], axis=0) >= 0).all()
    assert was_shown_a_forced_move(found) == (way not in ONLY_DECISIONS)


@pytest.mark.parametrize("way", [each for each in EVERY_WAY if each not in (in_a_review, in_a_worker)])
def test_an_agent_with_only_act_batch_is_reset_first_and_shown_only_decisions(way, spied):
    found = [life for life in spied(way, BatchSpy) if shown(life)]
    assert found and all(life[1]["event"] == "reset" for life in found)
    assert not was_shown_a_forced_move(found)
    check_ids(found, way)


@pytest.mark.parametrize("way", [in_evaluate, in_gymnasium, at_the_table, in_the_terminal])
def test_an_act_that_builds_positions_gets_the_same_ids(way, spied):
    check_ids(spied(way, TwoWaySpy), way)


def check_ids(found, way):
    """An id is one seat of one game, and is forgotten only when that game is over."""
    decisions, forgotten = {}, set()
    for event in itertools.chain(*found):
        forgotten.update(event.get("ids", ()))
        if event["event"] == "shown":
            assert event["id"] not in forgotten
            decisions.setdefault(event["id"], []).append(event)
    for events in decisions.values():
        assert len({event["seat"] for event in events}) == 1
        assert (np.diff([event["scores"] for event in events], axis=0) >= 0).all()
    each = np.mean(list(map(len, decisions.values())))
    assert each == 1 if way in (in_the_quiz, in_the_move_command) else each > 1.5
    if way in (in_evaluate, in_a_tournament, in_the_quiz):
        assert forgotten >= decisions.keys()
    elif way in ENVIRONMENTS:
        assert 0 < len(decisions.keys() - forgotten) <= 9 < len(decisions)


@pytest.mark.parametrize("way", [in_evaluate, in_gymnasium, in_training, in_the_terminal])
def test_a_class_without_reset_still_has_an_instance_for_each_of_its_seats(way, spied):
    found = [life for life in spied(way, Quiet) if shown(life)]
    assert len(found) == (2 if way in (in_evaluate, in_training) else 3)
    assert was_shown_a_forced_move(found) == (way not in ENVIRONMENTS)


def test_showing_forced_moves_changes_no_game_of_an_environment():
    class KeepsNotes(bots.Chancer):
        def reset(self):
            pass

    def rewards(opponent):
        env = gymnasium.make_vec("dominoes/Draw-v0", 4, opponent=opponent, reward="points")
        env.reset(seed=0)
        return [env.step(env.action_masks().argmax(1))[1].tolist() for _ in range(60)]

    assert rewards(KeepsNotes) == rewards(bots.Chancer) and np.any(rewards(bots.Chancer))


@pytest.mark.parametrize(
    "seat",
    [
        lambda rules: evaluate(["greedy", "master"], rules),
        lambda rules: gymnasium.make("dominoes/Draw-v0", rules=rules, opponent="master"),
        lambda rules: gymnasium.make_vec("dominoes/Draw-v0", 2, rules=rules, opponent={"master": 1}),
        lambda rules: SB3VecEnv(2, rules).set_opponent("master"),
        lambda rules: TrainingGames(
            load_config(rules=rules, opponents=["master"]), 8, np.random.default_rng(0), torch.device("cpu")
        ),
        lambda rules: play_hand("master", rules),
    ],
)
def test_rules_that_an_agent_cannot_play_are_refused_before_any_move(seat):
    with pytest.raises(ValueError, match="master doesn't suit the rules"):
        seat(Rules(max_pip=9))


@pytest.mark.parametrize(
    ("agent", "kind"),
    [(bots.Raises, "error"), (bots.Illegal, "illegal"), (bots.Hangs, "timeout"), (bots.Exits, "exit")],
)
def test_an_error_has_a_kind_that_survives_a_pipe(agent, kind):
    with pytest.raises(AgentError) as caught:
        evaluate([agent, "greedy"], matches=50, time_limit=0.3 if kind == "timeout" else 60)
    error, copy = caught.value, pickle.loads(pickle.dumps(caught.value))
    assert (copy.kind, str(copy), copy.seed, copy.view) == (kind, str(error), error.seed, error.view)
