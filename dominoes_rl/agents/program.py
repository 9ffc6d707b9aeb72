"""`Program`: an agent in any language, which is asked for its moves on its standard input."""

import json
import shutil
import weakref
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.processes import Process
from dominoes_rl._support.workers import users_environment
from dominoes_rl.agents.errors import MAX_QUOTE, ProgramError
from dominoes_rl.agents.names import PROGRAM, command_words
from dominoes_rl.agents.protocol import choices
from dominoes_rl.engine import View
from dominoes_rl.notation.messages import MAX_LINE, read_message, request_of

MAX_SEED = 2**31  # which every language can hold
GRACE = 0.5  # seconds for a program to end by itself, once its input is closed
TWICE = "answered twice; it should print one line for each request"


class Program:
    """Every request holds the whole position, so one process serves all games. It runs without a shell."""

    def __init__(self, command: str) -> None:
        self.name = PROGRAM + command
        self._command = command
        self._start()

    def __reduce__(self) -> tuple:
        return Program, (self._command,)

    def act(self, view: View, rng: np.random.Generator) -> int:
        if len(choices(view)) == 1:
            return view.legal_actions[0]
        if not self._stop.alive:
            self._start()
        try:
            move = self._ask(request_of(view) | {"seed": int(rng.integers(MAX_SEED))})
            return self._action(move, view)
        except BaseException as error:
            self._stop()  # whatever it writes next would be taken for the answer to another request
            if isinstance(error, ProgramError):
                error.args = (f"{self.name} {error}",)
            raise

    def _start(self) -> None:
        program, *arguments = command_words(self._command)
        try:
            self._process = Process([find_program(program), *arguments], users_environment())
        except OSError as error:
            raise InputError(f"can't start {program}: {error.strerror}; {_interpreter(program)}") from None
        self._stop = weakref.finalize(self, _end, self._process)

    def _ask(self, request: dict[str, Any]) -> Any:
        _refuse_extra(self._process.read_waiting())
        self._process.send(json.dumps(request).encode() + b"\n")
        written = self._process.read_line(MAX_LINE)
        if not written:
            self._stop()
            raise ProgramError(
                f"ended its process ({self._process.how_it_ended()}) without answering", "exit"
            )
        line, _, extra = written.partition(b"\n")
        move = _move_in(line)
        _refuse_extra(extra)
        return move

    def _action(self, move: Any, view: View) -> int:
        try:
            return view.parse_move(move)
        except InputError as error:
            # If the real answer is still to come, this one was a late second answer to the request before.
            if b'"move"' in (self._stop() or b""):
                raise ProgramError(TWICE) from None
            raise ProgramError(f"broke the rules: {error}", "illegal") from None


def find_program(program: str) -> str:
    """Where a command's first word leads."""
    if found := shutil.which(program):
        return found
    if shutil.which(program, mode=0):
        raise InputError(f"{program} isn't executable; {_interpreter(program)}")
    nearby = (
        f"; for the file in this folder, write ./{program}" if shutil.which(f"./{program}", mode=0) else ""
    )
    raise InputError(f"there is no program {brief(program)}{nearby}")


def _interpreter(program: str) -> str:
    return f"if it is a script, name what runs it too, as in '{PROGRAM}node {program}'"


def _move_in(line: bytes) -> Any:
    try:
        reply = read_message(line)
    except InputError as error:
        raise ProgramError(f"answered badly: {error}; it should print anything else on stderr") from None
    if reply.get("move") is None:
        if "error" in reply:
            raise ProgramError(f"answered with the error {repr(reply['error'])[:MAX_QUOTE]}")
        raise ProgramError(f'answered {brief(reply)}, which has no "move"')
    return reply["move"]


def _refuse_extra(output: bytes) -> None:
    """Raise an error for whatever a program has written without being asked."""
    if b'"move"' in output:
        raise ProgramError(TWICE)
    if output.strip(b" \r"):
        _move_in(output.partition(b"\n")[0])


def _end(process: Process) -> bytes:
    """Stop a program, and return what it wrote last."""
    with process.output:
        process.stop(GRACE)
        return process.read_waiting()
