"""`Program`: an agent in any language, which is asked for its moves on its standard input."""

import contextlib
import json
import os
import select
import shutil
import subprocess
import sys
import weakref
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.processes import descendants, exit_in_words, kill_all, users_environment
from dominoes_rl.agents.names import PROGRAM, command_words
from dominoes_rl.agents.protocol import FaultKind, choices
from dominoes_rl.engine import View
from dominoes_rl.notation.messages import MAX_LINE, read_message, request_of

MAX_SEED = 2**31  # which every language can hold
MAX_QUOTE = 300  # characters of an error that a program reports
GRACE = 0.5  # seconds for a program to end by itself, once its input is closed
TWICE = "answered twice; it should print one line for each request"


class ProgramError(InputError):
    """A program didn't answer with a legal move."""

    def __init__(self, fault: str, kind: FaultKind = "error") -> None:
        super().__init__(fault)
        self.fault, self.kind = fault, kind  # the message will start with the program's name


class Program:
    """Every request holds the whole position, so one process serves all games. It runs without a shell."""

    runs_users_code = True

    def __init__(self, command: str) -> None:
        self.name, self._command = PROGRAM + command, command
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
            command, pipe = [find_program(program), *arguments], subprocess.PIPE
            self._process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=users_environment())
        except OSError as error:
            raise InputError(f"can't start {program}: {error.strerror}; {_interpreter(program)}") from None
        self._stop = weakref.finalize(self, _end, self._process)

    def _ask(self, request: dict[str, Any]) -> Any:
        output = self._process.stdout.fileno()
        _refuse_extra(_waiting(output))
        with contextlib.suppress(OSError):  # a program that has ended is reported below
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        written = b""
        while b"\n" not in written and len(written) <= MAX_LINE and (more := os.read(output, MAX_LINE)):
            written += more
        if not written:
            self._stop()
            how = exit_in_words(self._process.returncode)
            raise ProgramError(f"ended its process ({how}) without answering", "exit")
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


def _waiting(pipe: int) -> bytes:
    """What can be read from a pipe at once."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        try:
            ready = _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0]
        except BrokenPipeError:
            return b""
    else:
        watch = select.poll()
        watch.register(pipe, select.POLLIN)
        ready = watch.poll(0)
    return os.read(pipe, MAX_LINE) if ready else b""


def _end(process: Any) -> bytes:
    """End a program and its children, and return what it wrote last."""
    children = []
    try:
        children = descendants(process)
        with contextlib.suppress(OSError):
            process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE)
    finally:  # the time limit or Ctrl-C may cut the wait short
        process.kill()
        kill_all(children)
        with process.stdout:
            unread = _waiting(process.stdout.fileno())
        process.wait()
    return unread
