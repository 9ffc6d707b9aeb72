import gymnasium
import pytest

from dominoes_rl import Rules
from dominoes_rl.envs import TextEnv
from dominoes_rl.render import prompt


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"episode": "hand", "seat": 1},
        {"rules": Rules(players=3), "reward": "points", "opponent": "random"},
    ],
    ids=str,
)
def test_it_plays_and_pays_as_the_gymnasium_environment_does(options):
    env, twin = TextEnv(**options), gymnasium.make("dominoes/Draw-v0", **options).unwrapped
    for seed in (1, None):
        env.reset(num_players=1, seed=seed)
        twin.reset(seed=seed)
        done, rewards = False, []
        while not done:
            view = twin.view()
            assert env.get_observation() == (0, prompt(view))
            assert env.step("Hmm.") == (False, {"reward": 0.0, "invalid_move": True})
            assert "because it names no move" in env.get_observation()[1]
            done, info = env.step(f"Move: {view.rules.describe(view.legal_actions[-1])}, not 0-0")
            _, reward, terminated, _, _ = twin.step(view.legal_actions[-1])
            assert (done, info) == (terminated, {"reward": reward, "invalid_move": False})
            rewards.append(reward)
        about = {"role": f"Seat {view.seat}", "invalid_move": False, "turn_count": len(rewards)}
        assert env.close() == ({0: sum(rewards)}, {0: about}) and sum(rewards)


@pytest.mark.filterwarnings("error")
def test_a_model_that_runs_out_of_retries_forfeits():
    env = TextEnv(retries=1)
    env.reset(seed=0)
    assert [env.step(reply)[0] for reply in (None, "Move: 9-9")] == [False, True]
    rewards, info = env.close()
    assert rewards == {0: -1.0} and info[0]["invalid_move"]
    with pytest.raises(ValueError, match="the episode is over"):
        env.step("6-3")


def test_mistakes_are_named():
    env = TextEnv()
    for slip in (env.get_observation, env.close, lambda: env.step("6-3")):
        with pytest.raises(ValueError, match=r"call reset\(\) first"):
            slip()
    with pytest.raises(ValueError, match="num_players must be 1"):
        env.reset(num_players=2)
    env.reset()
    with pytest.raises(ValueError, match="the model's reply, as text"):
        env.step(45)
