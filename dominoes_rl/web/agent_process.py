"""`AgentProcess`: a user's agent in a process of its own, which can be stopped if it hangs."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections import OrderedDict
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.processes import exit_with_group, kill_group
from dominoes_rl.agents import load_agent
from dominoes_rl.agents.program import ProgramError
from dominoes_rl.agents.protocol import Agent, is_ours, keeps_notes, start_game
from dominoes_rl.engine import View
from dominoes_rl.engine.match import as_action
from dominoes_rl.evaluate.running.job import LOADING_LIMIT

MAX_INSTANCES = 100  # of an agent that keeps notes
LONGEST_WAIT = 1e6  # seconds, which is as long as every system can wait


class FailedMoveError(Exception):
    """Its text may name the agent's tiles, so it is only for the server's terminal."""


class LateMoveError(FailedMoveError):
    pass


class AgentProcess:
    """It answers one question at a time. If it has to be stopped, the next question starts it again."""

    def __init__(self, spec: str, time_limit: float) -> None:
        self._spec, self._time_limit = spec, time_limit
        self._process: Any = None
        self._closed = False
        try:
            self.is_ours = self._start()
        except FailedMoveError as error:
            raise InputError(str(error)) from None

    def act(self, view: View, rng: np.random.Generator, game: str) -> int:
        if self._closed:
            raise FailedMoveError(f"{self._spec} has been stopped with the server")
        if not (self._process and self._process.is_alive()):
            self._start()
        return self._exchange((game, view, int(rng.integers(2**63))), self._time_limit)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            kill_group(process.pid)
            process.kill()
            process.join()

    def _start(self) -> bool:
        context = multiprocessing.get_context("spawn")  # forking a process with threads isn't safe
        self._pipe, far_end = context.Pipe()
        with far_end:
            self._process = context.Process(target=_answer_questions, args=(far_end,))
            self._process.start()
        try:
            return self._exchange(self._spec, max(self._time_limit, LOADING_LIMIT))
        except BaseException:
            self._stop()
            raise

    def _exchange(self, question: object, seconds: float) -> Any:
        try:
            self._pipe.send(question)
            if not self._pipe.poll(min(seconds, LONGEST_WAIT)):
                self._stop()
                raise LateMoveError(f"{self._spec} took longer than the time limit of {seconds:g} seconds")
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self._stop()
            raise FailedMoveError(f"{self._spec} ended its process") from None
        if isinstance(answer, FailedMoveError):
            raise answer
        return answer


class Instances:
    """An agent with a `reset` keeps notes, so each seat of a game has its own. Otherwise one serves all."""

    def __init__(self, spec: str) -> None:
        self._spec, self.first = spec, load_agent(spec)
        self._spare = [self.first]
        self._seated: OrderedDict[tuple[str, int], Agent] = OrderedDict()  # longest idle first

    def at(self, game: str, seat: int) -> Agent:
        if not keeps_notes(self.first):
            return self.first
        if (game, seat) not in self._seated:
            if len(self._seated) == MAX_INSTANCES:
                self._spare.append(self._seated.popitem(last=False)[1])
            agent = self._spare.pop() if self._spare else load_agent(self._spec)
            start_game(agent)
            self._seated[game, seat] = agent
        self._seated.move_to_end((game, seat))
        return self._seated[game, seat]


def _answer_questions(pipe: Any) -> None:
    """The whole life of the agent's process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then stops this
    if hasattr(os, "setsid"):
        os.setsid()  # so that any program that it starts is stopped with it
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        spec = pipe.recv()
        try:
            instances = Instances(spec)
        except InputError as error:
            return pipe.send(FailedMoveError(str(error)))
        pipe.send(is_ours(instances.first))
        while True:
            pipe.send(_answer(spec, instances, *pipe.recv()))
    except (EOFError, OSError):
        return None  # the server has gone


def _answer(spec: str, instances: Instances, game: str, view: View, seed: int) -> int | FailedMoveError:
    legal = view.legal_actions
    try:
        action = instances.at(game, view.seat).act(view, np.random.default_rng(seed))
    except ProgramError as error:
        return FailedMoveError(str(error))
    except BaseException:
        return FailedMoveError(f"{spec} raised an exception:\n{traceback.format_exc().strip()}")
    if as_action(action) not in legal:
        return FailedMoveError(f"{spec} returned {brief(action)}, which isn't one of {legal}")
    return as_action(action)


def _end_with_the_server() -> None:
    """A server that is killed can't stop an agent that hangs."""
    if server := multiprocessing.parent_process():
        server.join()
        exit_with_group()
