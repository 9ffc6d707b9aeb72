"""Agents with `act_batch` or `reset`, in the environments and the terminal."""

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner

from dominoes_rl.agents import load_agent
from dominoes_rl.agents.rule_bots import RuleBot
from dominoes_rl.cli import main
from dominoes_rl.envs import BatchEnv, SB3VecEnv
from dominoes_rl.evaluate import AgentError
from tests.agents.batched import Faulty, Last, LastInBatches, NoteKeeper, named


def test_ask_puts_the_real_decisions_in_one_batch():
    env, batched, rng = BatchEnv(64), LastInBatches(), np.random.default_rng(0)
    step = env.reset(0)
    for _ in range(20):
        actions = env.ask(batched, rng)
        assert actions.tolist() == env.ask(Last(), rng).tolist()
        assert batched.sizes.pop() == (step.action_mask.sum(1) > 1).sum() and not batched.sizes
        step = env.step(actions)


def observations(opponent, games=32, steps=80, **options):
    envs = gymnasium.make_vec("dominoes/Draw-v0", games, opponent=opponent, target=30, **options)
    seen, info = [], envs.reset(seed=0)[1]
    for _ in range(steps):
        observation, *_, info = envs.step(info["action_mask"].argmax(1))
        seen.append(observation)
    return np.array(seen)


def test_a_vector_environment_plays_the_same_games_in_batches():
    batched = LastInBatches()
    assert np.array_equal(
        observations([batched, "greedy"], players=3), observations([Last(), "greedy"], players=3)
    )
    assert max(batched.sizes) > 16


def test_a_subclass_that_overrides_act_is_not_asked_in_batches():
    class Mine(RuleBot):
        act = Last.act

    assert np.array_equal(observations(Mine("greedy"), steps=20), observations(Last(), steps=20))


@pytest.mark.parametrize(
    ("fault", "cause"), [("illegal", r"row \d+, action 50"), ("column", "shape"), ("floats", "integers")]
)
def test_a_bad_batch_is_an_agent_error_with_the_position(fault, cause):
    env = BatchEnv(8, skip_forced=True)
    env.reset(0)
    for ask in (
        lambda: env.ask(Faulty(fault), np.random.default_rng(0)),
        lambda: observations(Faulty(fault)),
    ):
        with pytest.raises(
            AgentError, match=f"(?s)Faulty broke the rules.*{cause}.*Position: seat"
        ) as caught:
            ask()
        assert len(caught.value.view.legal_actions) > 1


def test_a_class_that_keeps_notes_has_an_instance_for_each_seat_of_each_game():
    before = NoteKeeper.games
    observations(NoteKeeper, games=4, players=3)
    assert NoteKeeper.games - before > 2 * 4 * 3


def test_an_object_is_reset_once_an_episode():
    env, before = gymnasium.make("dominoes/Draw-v0", opponent=NoteKeeper()), NoteKeeper.games
    for seed in range(3):
        env.reset(seed=seed)
    assert NoteKeeper.games - before == 3


@pytest.mark.parametrize("name", ["LastInBatches", "NoteKeeper"])
def test_both_play_in_the_terminal(name):
    typed = "".join(f"{a}-{b} left\n{a}-{b} right\n" for a in range(7) for b in range(a + 1)) * 20
    result = CliRunner().invoke(main, ["play", named(name), "--seed", "1", "--target", "1"], input=typed)
    assert result.exit_code == 0 and "Match to" in result.stdout, result.output


def test_an_agent_with_only_act_batch_keeps_its_attributes():
    agent, view = load_agent(LastInBatches), BatchEnv(1, skip_forced=True)
    view.reset(0)
    assert agent.act(view.view(0), None) == Last().act(view.view(0), None) and agent.sizes == [1]


@pytest.mark.filterwarnings("ignore:.*forfeits")
def test_every_environment_of_many_games_counts_its_forfeits():
    batch, vector, sb3 = (
        BatchEnv(4, skip_forced=True),
        gymnasium.make_vec("dominoes/Draw-v0", 4),
        SB3VecEnv(4),
    )
    masks = (
        batch.reset(0).action_mask,
        vector.reset(seed=0)[1]["action_mask"],
        (sb3.reset(), sb3.action_masks())[1],
    )
    for env, mask in zip((batch, vector, sb3), masks, strict=True):
        assert env.forfeits == 0
        env.step(np.where([True, True, True, False], 50, mask.argmax(1)))
        assert env.forfeits == 3
