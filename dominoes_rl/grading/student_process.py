"""A hand-in's own process. It loads the agent, asks it what the referee asks, and finds the lines at fault.

The student's code can change anything in here, so nothing that it reports decides a game.
"""

import contextlib
import functools
import inspect
import io
import math
import operator
import os
import re
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from dominoes_rl import agents
from dominoes_rl._support.alarm import Interruption, alarm
from dominoes_rl._support.checks import InputError, printable
from dominoes_rl._support.files import MEGABYTE
from dominoes_rl._support.shell import plural
from dominoes_rl._support.workers import disconnect
from dominoes_rl.agents import Beliefs, Positions, load
from dominoes_rl.agents.errors import MAX_QUOTE, IllegalAnswerError, position_in_words
from dominoes_rl.agents.names import BUILT_IN, POLICY_FILE, AgentName, is_python
from dominoes_rl.agents.networks.policy import WEIGHTS, Expert
from dominoes_rl.agents.protocol import acts_in_batches, takes
from dominoes_rl.agents.seats import Seats, seed_globals
from dominoes_rl.engine import Game, Rules, View
from dominoes_rl.engine.batch import GameBatch
from dominoes_rl.engine.match import as_action
from dominoes_rl.grading.confinement import confine
from dominoes_rl.grading.hand_ins import Fault, HandInError
from dominoes_rl.grading.notebooks import is_notebook
from dominoes_rl.grading.student_code import Contender, Notebook, agent_left_by, run_script

AGENT = "The agent"  # in messages, which go on its own page
STRONG = frozenset(BUILT_IN) - {"random", "greedy", "easy", "medium"}
MAX_WARNINGS = 10
CELL = re.compile(r"<ipython-input-(\d+)-")  # how a traceback names one
STATUSES = {
    "endless output",
    "error",
    "exited",
    "illegal move",
    "no agent",
    "out of memory",
    "several agents",
    "timed out",
}
RAISED = {SystemExit: "exited", MemoryError: "out of memory"}

# What is sent of a view. A whole one takes several times as long to pickle.
fields_of = operator.attrgetter(*(each.name for each in fields(View) if each.name != "rules"))


@dataclass
class News:
    """What the process has to tell, besides its answer."""

    fault: Fault | None = None
    agent: str = ""  # the file, and the class or the variable
    in_batches: bool = False
    warnings: list[str] = field(default_factory=list)
    loads: list[str] = field(default_factory=list)  # the `STRONG` agents


@functools.cache
def load_kernels(rules: Rules) -> None:
    """Those that agents commonly call. They are compiled, if that is still to do."""
    game = Game(rules, seed=0)
    rng = np.random.default_rng(0)
    while len(game.legal_actions) == 1:
        game.play(game.legal_actions[0])
    if game.winner is None:
        view = game.view(game.seat)
        beliefs = Beliefs(view)
        beliefs.probabilities()
        Game.from_view(view, beliefs.sample(rng), seed=0)
        heuristic = Seats("heuristic")
        heuristic.ask(view, rng)
        positions = Positions.of([view])
        heuristic.ask_batch(positions, rng)
        for name in ("observation", "action_mask", "history", "moves", "move_features"):
            getattr(positions, name)


def too_late(subject: str, seconds: float) -> str:
    return f"{subject} took longer than the time limit of {seconds:.3g} {plural(seconds, 'second')}."


class _Output(io.RawIOBase):
    """Throws away what is printed, and counts it."""

    size = 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        self.size += len(data)
        return len(data)


class Server:
    """Each request names one of the public methods. Its reply is the answer, and a `News` or None.

    Args:
        folder: The copy of the hand-in.
        file: What to run there.
        rules: Those of its games.
        time_limit: The seconds that the agent may take over one action.
        readable: What it may read besides the folder around `folder`, or None if it isn't to be confined.
    """

    def __init__(
        self, folder: Path, file: str, rules: Rules, time_limit: float, readable: list[Path] | None
    ) -> None:
        if readable is not None:
            confine(folder.parent, readable)
        self._folder = folder
        self._file = file
        self._rules = rules
        self._time_limit = time_limit
        self._report: News | None = None
        self._notebook: Notebook | None = None
        self._rngs: dict[int, np.random.Generator] = {}  # by the id of each seat in play
        self._view: View | None = None  # the one that the agent is being asked about
        self._warned: set[str] = set()
        self._limit = time_limit  # of the call in progress
        self._deadline = math.inf
        self._alarm = alarm(self._overdue)  # it shows where a late agent was; on Windows, one is only killed
        self._alarm.__enter__()
        self._output = _Output()
        disconnect(1, 2)
        sys.stdout = sys.stderr = io.TextIOWrapper(self._output, "utf-8", "replace")
        warnings.showwarning = self._note_warning
        warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
        self._note_strong_agents()
        seed_globals(0)

    def __call__(self, subject: str, method: str, *arguments: Any) -> tuple[Any, dict[str, Any] | None]:
        answer = None
        try:
            answer = getattr(self, method)(*arguments)
        except BaseException as error:
            self._news.fault = self._explained(error, subject)
        report = self._report
        self._report = None
        return answer, asdict(report) if report else None

    def start(self) -> None:
        if "/" in self._file:  # the student may have run it from the top of their folder
            sys.path.append(str(self._folder))
        if is_notebook(self._file):
            self._notebook = Notebook(self._folder / self._file)

    def run_cell(self, number: int, cell: str, seconds: float) -> None:
        assert self._notebook
        self._timed(seconds, self._notebook.run, number, cell)

    def load(self, named: tuple[str, ...], seconds: float) -> None:
        self._timed(seconds, self._load, named)

    def warm_up(self) -> None:
        """The first kernel takes far longer to load than a move may."""
        load_kernels(self._rules)

    def show(self, views: list[tuple[int, int | None, tuple]], is_over: bool) -> int | None:
        """Ask about each, and answer the last. Each has its game's id, and a seed if its seat is new."""
        action = None
        for game, seed, parts in views:
            view = View(self._rules, *parts)
            self._view = view
            object.__setattr__(view, "_from_a_game", True)  # it is, so what uses it needn't check it
            if seed is not None:
                self._timed(self._time_limit, self._join, game, view.seat, seed)
            action = self._timed(self._time_limit, self._seats.ask, view, self._rngs[game + view.seat], game)
        self._view = None
        if is_over:
            self._timed(self._time_limit, self._end_games)
        return action

    def show_batch(self, known: GameBatch, games: np.ndarray, seed: int) -> list[int]:
        def ask() -> list[int]:
            for game, seat in zip(games.tolist(), known.tables["seat"].tolist(), strict=True):
                self._batch_seats.join(game, seat, game)
            return self._batch_seats.ask_batch(positions, np.random.default_rng(seed)).tolist()

        positions = Positions(self._rules, known, games)
        seed_globals(seed)
        return self._timed(self._time_limit, ask)

    def _load(self, named: tuple[str, ...]) -> None:
        choice = self._choice(named)
        self._news.agent = str(choice) if choice.names else choice.file
        if isinstance(choice.thing, type) and not takes(choice.thing):
            fix = "give them defaults, or leave an instance at the top level"
            raise InputError(f"{choice} needs arguments; {fix}")
        self._batch_seats = Seats(choice.thing, self._rules)
        self._seats = Seats(choice.thing, loaded=self._batch_seats.agent)
        self._news.in_batches = acts_in_batches(self._seats.agent)
        most_seats = 2 if self._rules.teams else self._rules.players - 1
        self._seats.one_at_a_time(1 if self._news.in_batches else most_seats)

    def _choice(self, named: tuple[str, ...]) -> Contender:
        path = self._folder / self._file
        if self._notebook:
            saved = list(self._notebook.saved)
            return agent_left_by(self._notebook.module, self._file, self._folder, named, saved)
        if is_python(path):
            return agent_left_by(run_script(path), self._file, self._folder, named)
        sys.path.insert(0, str(path.parent))  # a model may name classes that lie beside it
        return Contender(
            self._file, (), f"torch:{path.parent}" if path.name == POLICY_FILE else f"sb3:{path}"
        )

    def _join(self, game: int, seat: int, seed: int) -> None:
        if game not in self._seats.game_ids:
            self._end_games()  # one is left over if the other agent forfeited it
            seed_globals(seed)
        self._rngs[game + seat] = np.random.default_rng(seed)
        self._seats.join(game, seat, game)

    def _end_games(self) -> None:
        self._rngs.clear()
        for seats in (self._seats, self._batch_seats):
            seats.end(*seats.game_ids)

    # The time limit

    def _timed(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        began = time.monotonic()
        self._limit = seconds
        self._output.size = 0
        self._deadline = began + seconds
        try:
            answer = function(*arguments)
        finally:
            self._deadline = math.inf
        if time.monotonic() > began + seconds:  # a bare `except` may have swallowed the interruption
            raise Interruption
        return answer

    def _overdue(self) -> BaseException | None:
        if time.monotonic() <= self._deadline:
            return None
        self._deadline = time.monotonic() + 1  # so that the next doesn't cut its tidying up short
        return TimeoutError()

    # What is reported

    @property
    def _news(self) -> News:
        self._report = self._report or News()
        return self._report

    def _explained(self, error: BaseException, subject: str) -> Fault:
        if isinstance(error, HandInError):
            return error.fault
        # Go back through the package's own wrapping, to what was raised in the student's code.
        cause = error
        while not self._own_frames(cause) and cause.__cause__:
            cause = cause.__cause__
        frames = self._own_frames(cause)
        if isinstance(cause, Interruption) and self._output.size > MEGABYTE // 4:
            fault = Fault("endless output", f"{subject} printed without end.")
        elif isinstance(cause, Interruption):
            fault = Fault("timed out", too_late(subject, self._limit))
        elif isinstance(error, IllegalAnswerError) and not frames:
            self._view = error.view
            fault = Fault("illegal move", f"{subject} {error.fault}.")
            frames = self._illegal_return()
        elif isinstance(error, InputError) and not frames:
            fault = Fault("error", f"{subject} failed: {error}.")
        else:
            status = next((name for kind, name in RAISED.items() if isinstance(cause, kind)), "error")
            raised = f"{type(cause).__name__}: {_text_of(cause)}".removesuffix(": ")
            fault = Fault(status, f"{subject} {'exited with' if status == 'exited' else 'raised'} {raised}")
        reason = self._plain(fault.reason)
        if frames:
            place = self._place_of(frames[-1].filename)
            if place not in (self._file, subject.lower()):
                reason += f" (in {place})"
            fault = replace(fault, line=frames[-1].lineno, code=self._plain(frames[-1].line or ""))
        where = position_in_words(self._view) if self._view else ""
        return replace(fault, reason=reason, where=where, may_pass=_lacks_a_library(error))

    def _own_frames(self, error: BaseException) -> list[traceback.FrameSummary]:
        return [
            frame for frame in traceback.extract_tb(error.__traceback__) if self._place_of(frame.filename)
        ]

    def _place_of(self, file: str) -> str:
        """What the student calls this file or cell, or "" if it isn't theirs."""
        if cell := CELL.match(file):
            return f"cell {cell[1]}"
        path = Path(file)
        return path.relative_to(self._folder).as_posix() if path.is_relative_to(self._folder) else ""

    def _plain(self, text: str) -> str:
        """Short, and without the teacher's folders, since it goes on the student's page."""
        for folder in (self._folder, self._folder.parent):
            text = text.replace(f"{folder}{os.sep}", "")
        return printable(" ".join(text.split())[: 2 * MAX_QUOTE])

    def _illegal_return(self) -> list[traceback.FrameSummary]:
        """Ask about the position again, to see which line answers. Failing that, the method's first line."""
        agent = load.unwrapped(self._seats.agent)
        method = getattr(inspect.unwrap(getattr(agent, "act", None) or agent.act_batch), "__code__", None)
        if not (self._view and method and self._place_of(method.co_filename)):
            return []
        legal = self._view.legal_actions
        lines = [method.co_firstlineno]

        def note(frame: FrameType, event: str, answer: Any) -> None:
            if event == "return" and frame.f_code is method and as_action(answer) not in legal:
                lines.append(frame.f_lineno)

        with contextlib.suppress(BaseException):
            sys.setprofile(note)
            self._timed(min(self._time_limit, 1), self._seats.agent.act, self._view, np.random.default_rng(0))
        sys.setprofile(None)
        return [traceback.FrameSummary(method.co_filename, lines[-1], "")]

    def _note_warning(
        self, message: Any, category: Any, filename: str, lineno: int, *_: Any, **__: Any
    ) -> None:
        place = self._place_of(filename)
        text = self._plain(f"{category.__name__}{f' in {place}, line {lineno}' if place else ''}: {message}")
        if text not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(text)
            self._news.warnings.append(text)

    def _note_strong_agents(self) -> None:
        """Only the student's own calls count. Training and evaluations load such agents as opponents."""

        def noting(function: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(function)
            def noted(*arguments: Any, **keywords: Any) -> Any:
                caller = inspect.currentframe().f_back.f_globals.get("__name__", "")  # type: ignore[union-attr]
                name = _strong_name(next(iter((*arguments, *keywords.values())), None))
                if name and not caller.startswith("dominoes_rl.") and name not in self._news.loads:
                    self._news.loads.append(name)
                return function(*arguments, **keywords)

            return noted

        agents.load_agent = load.load_agent = noting(load.load_agent)
        Expert.__init__ = noting(Expert.__init__)  # type: ignore[method-assign]


def _strong_name(spec: object) -> str:
    if not isinstance(spec, str | os.PathLike):
        return "expert" if isinstance(spec, Expert) else ""
    name = AgentName.of(os.fspath(spec))
    if name.kind == "built-in":
        return name.source if name.source in STRONG else ""
    return "expert" if Path(name.source).resolve().parent == WEIGHTS.resolve() else ""


def _text_of(error: BaseException) -> str:
    try:
        return error.msg if isinstance(error, SyntaxError) else str(error)
    except Exception:  # it runs the student's own `__str__`
        return ""


def _lacks_a_library(error: BaseException | None) -> bool:
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__ or error.__context__
    return error is not None
