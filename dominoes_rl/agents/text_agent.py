"""`TextAgent`: a player made from a function from text to text, such as a call to a language model."""

from collections.abc import Callable

import numpy as np

from dominoes_rl import render
from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl.agents.load import AgentSpec, load_agent
from dominoes_rl.agents.protocol import choices, takes
from dominoes_rl.engine import View
from dominoes_rl.notation.prose import last_move_named
from dominoes_rl.render.words import counted

MAX_RETRIES = 100
QUOTED_BACK = 500  # how many characters from the end of a failed reply are shown to the model again
QUOTED_IN_ERROR = 60


class TextAgent:
    """An agent that sends each decision to a function as a prompt, and plays the last move in the reply.

    Forced moves are played without asking. If a reply names no legal move, the function is asked again, with
    the reason added to the prompt. Whatever the function raises is passed on.

    Args:
        function: Takes a prompt, and returns the reply as text.
        retries: How many more times to ask after the first reply fails.
        fallback: An agent, or its name, that moves when every reply has failed. Results say how often it
            did. With None, `act` raises a `ValueError` instead.
        prompt: A function that makes the text for a view. None is `render.prompt`.

    Attributes:
        fallbacks: How many moves the fallback has made for this object, or None if it has no fallback.

    >>> from dominoes_rl import Rules, View
    >>> view = View.from_line(Rules(hand_size=2), 0, ["6-3", "4-0"], ["6-4"], hand_sizes=[2, 1])
    >>> agent = TextAgent(lambda prompt: "4-0 is light, so I play 6-3.")
    >>> view.rules.describe(agent.act(view, np.random.default_rng(0)))
    '6-3'
    """

    runs_users_code = True

    def __init__(
        self,
        function: Callable[[str], str],
        *,
        retries: int = 2,
        fallback: AgentSpec | None = None,
        prompt: Callable[[View], str] | None = None,
    ) -> None:
        if not takes(function, "prompt"):
            raise InputError(f"give a function that takes a prompt and returns text, not {brief(function)}")
        if prompt is not None and not takes(prompt, "view"):
            raise InputError(f"prompt must be a function from a view to text, not {brief(prompt)}")
        self._function, self._prompt = function, prompt or render.prompt
        self._retries = whole_number("retries", retries, 0, MAX_RETRIES)
        self._fallback = None if fallback is None else load_agent(fallback)
        self.fallbacks = None if fallback is None else 0

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of the legal actions in this `view`. Only the fallback uses `rng`."""
        if len(choices(view)) == 1:
            return view.legal_actions[0]
        prompt = self._prompt(view)
        for _ in range(1 + self._retries):
            reply = self._ask(prompt)
            try:
                return _action_in(reply, view)
            except InputError as error:
                reason = str(error)
            prompt += _asking_again(reply, reason, view)
        if self._fallback is None:
            raise InputError(
                f"no legal move in {counted(1 + self._retries, 'attempt')}; give it retries or a fallback. "
                f"The last reply ended {reply[-QUOTED_IN_ERROR:]!r}, but {reason}"
            )
        self.fallbacks = (self.fallbacks or 0) + 1
        return self._fallback.act(view, rng)

    def _ask(self, prompt: str) -> str:
        if not isinstance(reply := self._function(prompt), str):
            raise InputError(f"the function must return the reply as text, not {brief(reply)}")
        # Some libraries start a reply with the prompt, whose moves aren't the model's choice.
        return reply.rpartition(prompt)[2].strip() if prompt else reply


def _action_in(reply: str, view: View) -> int:
    if (move := last_move_named(reply)) is None:
        raise InputError("it names no move")
    return view.parse_move(move)


def _asking_again(reply: str, reason: str, view: View) -> str:
    legal = ", ".join(map(view.rules.describe, view.legal_actions))
    return (
        f"\n\nYour reply ended:\n{reply[-QUOTED_BACK:]}\n\n"
        f'That can\'t be played, because {reason}. End your reply with "Move:" and one of these: {legal}.'
    )
