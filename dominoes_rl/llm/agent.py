"""`TextAgent`: a player made from a function from text to text, such as a call to a language model."""

import concurrent.futures
import functools
import os
import threading
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl._support.shell import notice
from dominoes_rl.agents.hooks import counting, report
from dominoes_rl.agents.load import AgentSpec, load_agent
from dominoes_rl.agents.protocol import PackageAgent, choices, takes
from dominoes_rl.engine import View
from dominoes_rl.llm import prompts
from dominoes_rl.llm.calls import Threads, call_patiently, result_of
from dominoes_rl.llm.prompts import asking_again
from dominoes_rl.llm.replies import NoAnswerError, opens_thinking, parse_reply
from dominoes_rl.llm.reply_log import WAITING, ReplyLog
from dominoes_rl.render.words import counted

MAX_RETRIES = 100
MAX_CONCURRENCY = 1024
QUOTED_BACK = 500  # how many characters from the end of a failed reply are shown to the model again
QUOTED_IN_ERROR = 60


class _Exchange(NamedTuple):
    """What came of asking about one decision."""

    action: int | None
    retries: int
    illegal_answers: int
    reused_replies: int
    failure: str = ""


class TextAgent(PackageAgent):
    """An agent that sends each decision to a function as a prompt, and plays the answer in the reply.

    Forced moves are played without asking, and replies are read by `parse_reply`. If one has no legal
    answer, the function is asked again, with the reason added to the prompt.

    Args:
        function: Takes a prompt, and returns the reply as text, or None. It may be async.
        retries: How many more times to ask after the first reply fails.
        fallback: An agent, or its name, that moves when every reply has failed. Results say how often it
            did. With None, `act` raises a `ValueError` instead.
        prompt: A function that makes the text for a view. None is `render.prompt`.
        concurrency: How many calls may be in flight at once, each for a different game or position.
        attempts: How many times a call is made, with growing waits, while it raises an error that may pass,
            such as a 429. Such a call is no reply, so it never leads to the fallback.
        log: A file that keeps every prompt and reply. One that already has replies is refused.
        resume: Whether to go on with such a log, and reuse its replies. They must be this model's.

    Attributes:
        fallbacks: How many moves the fallback has made for this object, or None if it has no fallback.
        retries_made: How many times it has asked again.
        illegal_answers: How many replies have answered with a move that wasn't legal.
        reused_replies: How many replies have come from the log.

    >>> from dominoes_rl import Rules, View
    >>> view = View.from_line(Rules(hand_size=2), 0, ["6-3", "4-0"], ["6-4"], hand_sizes=[2, 1])
    >>> agent = TextAgent(lambda prompt: "4-0 is light. Move: 6-3")
    >>> view.rules.describe(agent.act(view, np.random.default_rng(0)))
    '6-3'
    """

    runs_users_code = True
    own_fingerprint = None  # its function pickles by name, which says nothing of the model

    def __init__(
        self,
        function: Callable[[str], str | Awaitable[str | None] | None],
        *,
        retries: int = 2,
        fallback: AgentSpec | None = None,
        prompt: Callable[[View], str] | None = None,
        concurrency: int = 1,
        attempts: int = 10,
        log: str | os.PathLike[str] | None = None,
        resume: bool = False,
    ) -> None:
        if not takes(function, "prompt"):
            raise InputError(f"give a function that takes a prompt and returns text, not {brief(function)}")
        if prompt is not None and not takes(prompt, "view"):
            raise InputError(f"prompt must be a function from a view to text, not {brief(prompt)}")
        if not isinstance(log, str | os.PathLike | None):
            raise InputError(f"log must be the name of a file, not {brief(log)}")
        if not isinstance(resume, bool) or (resume and log is None):
            raise InputError("resume must be True or False, and True needs a log to go on from")
        self._function = function
        self._prompt = prompt or prompts.prompt
        self._retries = whole_number("retries", retries, 0, MAX_RETRIES)
        self._attempts = whole_number("attempts", attempts, 1, MAX_RETRIES)
        self._fallback = None if fallback is None else load_agent(fallback)
        self.concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self._log = None if log is None else ReplyLog(log, resume)
        self._threads: Threads | None = None  # from `prefetch` until `cancel_prefetches`
        self._prefetched: dict[
            int, tuple[View, concurrent.futures.Future[_Exchange]]
        ] = {}  # by the view's id
        self.fallbacks = None if fallback is None else 0
        self.retries_made = 0
        self.illegal_answers = 0
        self.reused_replies = 0

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of the legal actions in this `view`. Only the fallback uses `rng`."""
        if len(choices(view)) == 1:
            return view.legal_actions[0]
        prefetched = self._prefetched.get(id(view))
        if prefetched:
            exchange = prefetched[1].result()
        else:
            exchange = self._exchange(self._prompt(view), view, threading.Event())
        self._prefetched.pop(id(view), None)
        self._count(exchange)
        if exchange.action is not None:
            return exchange.action
        if self._fallback is None:
            raise InputError(
                f"no legal move in {counted(1 + self._retries, 'attempt')}; give it retries or a fallback. "
                + exchange.failure
            )
        counts = Counter[str]()
        with counting(counts):  # a fallback may be a model too, and this decision is counted already
            action = self._fallback.act(view, rng)
        if "reused_replies" in counts:
            report(reused_replies=counts["reused_replies"])
        return action

    def prefetch(self, view: View) -> None:
        """Start the calls for a `view` that `act` will soon be given. This is for `Seats`."""
        if self.concurrency > 1 and len(view.legal_actions) > 1:
            self._threads = self._threads or Threads(self.concurrency)
            exchange = functools.partial(self._exchange, self._prompt(view), view, self._threads.stopped)
            self._prefetched[id(view)] = view, self._threads.submit(exchange)

    def cancel_prefetches(self) -> None:
        """Drop the calls that `act` won't need, once those in flight reach the log. This is for `Seats`."""
        if self._threads:
            self._threads.stopped.set()
        self._threads = None
        futures = [future for _, future in self._prefetched.values()]
        self._prefetched.clear()
        if self._log and concurrent.futures.wait(futures, 0.1).not_done:
            notice(WAITING)
            concurrent.futures.wait(futures)

    def _count(self, exchange: _Exchange) -> None:
        self.retries_made += exchange.retries
        self.illegal_answers += exchange.illegal_answers
        self.reused_replies += exchange.reused_replies
        report(retries=exchange.retries, illegal_answers=exchange.illegal_answers)
        if self._log:
            report(reused_replies=exchange.reused_replies)
        if self.fallbacks is not None:
            self.fallbacks += exchange.action is None
            report(decisions=1, fallbacks=exchange.action is None)

    def _exchange(self, prompt: str, view: View, stopped: threading.Event) -> _Exchange:
        """Threads run this, so it changes nothing but the log."""
        illegal = 0
        reused = 0
        opening = "<think>" if opens_thinking(prompt) else ""
        for retries in range(1 + self._retries):
            reply = self._log.stored_reply(prompt) if self._log else ""
            if reply:
                reused += 1
            else:
                reply = call_patiently(functools.partial(self._ask, prompt), self._attempts, stopped) or ""
            # Some libraries start a reply with the prompt, whose moves aren't the model's choice.
            reply = reply.rpartition(prompt)[2].strip() if prompt else reply
            try:
                return _Exchange(parse_reply(opening + reply, view), retries, illegal, reused)
            except InputError as error:
                reason = str(error)
                illegal += not isinstance(error, NoAnswerError)
            prompt += f"\n\nYour reply ended:\n{reply[-QUOTED_BACK:]}\n\n{asking_again(reason, view)}"
        failure = f"The last reply ended {reply[-QUOTED_IN_ERROR:]!r}, but {reason}"
        return _Exchange(None, self._retries, illegal, reused, failure)

    def _ask(self, prompt: str) -> str | None:
        def call() -> str | None:
            reply = result_of(self._function, prompt)
            if not isinstance(reply, str | None):
                raise InputError(f"the function must return the reply as text, not {brief(reply)}")
            return reply

        return self._log.ask(prompt, call) if self._log else call()
