"""`TextEnv`: a language model holds one seat, through the interface of TextArena's games for one player."""

import warnings
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl.engine import Rules, View
from dominoes_rl.envs.single_seat.seated import OpponentSpec, SeatedGames
from dominoes_rl.llm.agent import MAX_RETRIES
from dominoes_rl.llm.prompts import asking_again, prompt
from dominoes_rl.llm.replies import parse_reply

PLAYER = 0  # TextArena's number for the only player, whatever its seat


class TextEnv:
    """Whole hands or matches as text, for multi-turn RL. It has the methods of a TextArena environment.

    The model holds one seat, and agents hold the others. Its forced moves are made for it.

    Args:
        rules: Which game is played.
        opponent: An agent or its name, or several, as in the Gymnasium environment.
        seat: The model's seat, or "random".
        episode: "match", or "hand" for a single hand.
        reward: "win" pays 1 for winning the episode, and "points" pays each hand's net points.
        retries: How many replies in a row may lack a legal answer. The next that does forfeits the episode.

    >>> env, done = TextEnv(opponent="heuristic", episode="hand"), False
    >>> env.reset(seed=0)
    >>> while not done:
    ...     player, observation = env.get_observation()
    ...     done, info = env.step("I have no idea.")
    >>> env.close()[0]
    {0: -1.0}
    """

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        opponent: OpponentSpec = "greedy",
        seat: int | str = "random",
        episode: str = "match",
        reward: str = "win",
        retries: int = 2,
    ) -> None:
        self._games = SeatedGames(1, rules, opponent=opponent, seat=seat, episode=episode, reward=reward)
        self._retries = whole_number("retries", retries, 0, MAX_RETRIES)

    def reset(self, num_players: int = 1, seed: int | None = None) -> None:
        """Start an episode, whose deals, seating and opponents the `seed` fixes. `num_players` must be 1."""
        if num_players != 1:
            raise InputError(f"num_players must be 1, not {brief(num_players)}: agents hold the other seats")
        self._games.reset(self._games.all, [seed])
        self._failures: list[str] = []  # why each reply to this decision couldn't be played
        self._return = 0.0
        self._turns = 0

    def view(self) -> View:
        """What the model's seat knows, as an agent would be given it."""
        return self._games.view(0)

    def get_observation(self) -> tuple[int, str]:
        """The player's number, which is 0, and the whole prompt. After a failed reply, it ends with why."""
        view = self.view()
        if self._games.done[0] or not self._failures:
            return PLAYER, prompt(view)
        return PLAYER, f"{prompt(view)}\n\nYou have replied. {asking_again(self._failures[-1], view)}"

    def step(self, action: str | None) -> tuple[bool, dict[str, Any]]:
        """Play the answer in a reply, the `action`, and go on to the model's next decision.

        Returns:
            Whether the episode is over, and a dict with this step's "reward" and "invalid_move".
        """
        games = self._games
        view = self.view()
        if games.done[0]:
            raise InputError("the episode is over; call reset()")
        if not isinstance(action, str | None):
            raise InputError(f"the action must be the model's reply, as text, not {brief(action)}")
        try:
            move = parse_reply(action, view)
            self._failures = []
            self._turns = self._turns + 1
        except InputError as error:
            self._failures.append(str(error))
            if len(self._failures) <= self._retries:
                return False, {"reward": 0.0, "invalid_move": True}
            move = min(set(range(view.rules.num_actions)) - set(view.legal_actions))  # which forfeits
        with warnings.catch_warnings():  # its advice is about action masks
            warnings.filterwarnings("ignore", "The learner chose an illegal action")
            games.step(games.all, np.array([move]))
        reward = float(games.rewards[0])
        self._return += reward
        return bool(games.done[0]), {"reward": reward, "invalid_move": bool(self._failures)}

    def close(self) -> tuple[dict[int, float], dict[int, dict[str, Any]]]:
        """The sum of the episode's rewards, and how it went, each in a dict by the player's number."""
        seat = self.view().seat
        forfeited = len(self._failures) > self._retries
        info = {"role": f"Seat {seat}", "invalid_move": forfeited, "turn_count": self._turns}
        return {PLAYER: self._return}, {PLAYER: info}
