"""A match in the terminal."""

import contextlib
import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from dominoes_rl._support.checks import InputError, brief, printable
from dominoes_rl.agents.errors import IllegalAnswerError, ProgramError, what_it_raised
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import Game, HandResult, View
from dominoes_rl.engine.game import state_of
from dominoes_rl.engine.scoring import terms_of
from dominoes_rl.evaluate.coach import (
    ask_coach,
    looks_worse,
    move_in_words,
    review_record,
    severity,
    verdict_in_words,
)
from dominoes_rl.notation.moves import NotATileError, WrittenTile, read_tile, tidy, ways_to_lay
from dominoes_rl.play.advice import Losses, hint_in_words, holdings
from dominoes_rl.play.session import PERSON, QUIT_WORDS, Opponents, forced_move, play_hand_on
from dominoes_rl.records.file import RecordSaver
from dominoes_rl.records.record import Record
from dominoes_rl.render.words import (
    WIDTH,
    bracketed,
    counted,
    earned_capicua,
    seat_names,
    text,
    turn_in_words,
)

HELP = """\
Type a tile in either order: 6-3, 3-6, 6|3, 6 3 or 63. If it fits both ends, add
the end (6-3 on 3, 6-3 left) or wait to be asked. Enter plays an only move.
Draws and passes are made for you. Other words: hint, help, quit."""


class TerminalMatch:
    def __init__(
        self,
        game: Game,
        seed: int,
        opponents: Sequence[str],
        agents: Mapping[str, Seats],
        coach: Seats,
        hints: bool,
        saver: RecordSaver | None,
    ) -> None:
        self.game = game
        self.rules = game.rules
        self.seed = seed
        self.opponents = Opponents([agents[name] for name in opponents], seed)
        self.coach = coach
        self.hints = hints
        self.saver = saver
        self.losses = Losses([game.rules])
        self.recorded_names = ["you", *opponents]
        self.names = seat_names(self.rules, ["You", *opponents])
        if self.rules.players > 2:
            for seat in range(1, self.rules.players):
                self.names[seat] += " (partner)" if self.rules.side(seat) == PERSON else f" (seat {seat})"

    def play_match(self) -> None:
        click.echo(f"{self.rules}. Seed {self.seed}.\n{HELP}")
        for seat in range(1, self.rules.players):
            with self._blaming(seat):
                self.opponents.sit_down(seat)
        self.coach.start("hint", [PERSON])
        try:
            self._play_hand()
            while self.game.winner is None:
                self._ask("Press Enter for the next hand:")
                self._play_hand()
            _say(f"\nMatch to {self._side(self.game.winner)}.", bold=True)
        except click.Abort:  # quit, Ctrl-C or the end of the input
            _say(f"\nStopped after {counted(len(self.game.results), 'hand')}.")
        if self.losses.decisions:
            others = ", ".join(f"{name} {loss:.1f}" for name, loss in self.losses.built_in.items())
            _say(
                f"You lost {self.losses.own:.1f} points a decision. In the same positions: {others}.",
                fg="cyan",
            )
        if self.saver and self.saver.saved:
            _say(f"Saved in {self.saver.path}; dominoes-rl review lists its costliest moves.")

    def _play_hand(self) -> None:
        game = self.game
        finished = len(self.game.results)
        _say(f"\nHand {finished + 1}", bold=True)
        for seat, action in game.history:
            _say(f"{self.names[seat]} opened with {self.rules.describe(action)}.")
        for move in play_hand_on(game, self._your_move, self._their_move):
            if move.ends_turn:
                turn = move.turn[-1:] if move.seat == PERSON else move.turn  # their draws have been told
                _say(f"{self.names[move.seat]} {turn_in_words(turn, self.rules)}.")
        record = Record.of(game, self.recorded_names)
        self._show_result(game.results[-1])
        try:
            if self.saver:
                self.saver.save(record)
        except InputError as error:  # no reason to end the game: the next save has this hand too
            _say(f"Not saved: {error}", fg="red")
        self._review(record, finished)

    def _review(self, record: Record, hand: int) -> None:
        verdicts = review_record(record, self.coach, seats=[PERSON], hand=hand)
        this_hand = Losses([self.rules])
        for verdict in verdicts:
            self.losses.add(verdict)
            this_hand.add(verdict)
        if verdicts:
            _say(str(this_hand), fg="cyan")
        if costly := list(filter(looks_worse, verdicts)):
            _say(f"Your costliest move: {verdict_in_words(max(costly, key=severity))}.", fg="cyan")

    def _their_move(self, view: View) -> int:
        with self._blaming(view.seat):
            return self.opponents.ask(view)

    @contextlib.contextmanager
    def _blaming(self, seat: int) -> Iterator[None]:
        try:
            yield
        except ProgramError:
            raise  # it names the program
        except IllegalAnswerError as error:  # its message would show the agent's tiles
            raise InputError(f"{self.names[seat]} {error.fault}") from error
        except InputError as error:
            raise InputError(f"{self.names[seat]} failed: {error}") from error
        except Exception as error:
            raise InputError(f"{self.names[seat]} {what_it_raised(error)}") from error

    def _your_move(self, view: View) -> int:
        forced = forced_move(view)
        if forced != self.rules.draw_action:
            just_drawn = itertools.takewhile(
                lambda turn: turn == (PERSON, self.rules.draw_action), reversed(view.history)
            )
            if draws := len(list(just_drawn)):
                _say(f"Nothing fits, so you draw {bracketed(view.drawn[-draws:])}.")
        return self._choose(view) if forced is None else forced

    def _choose(self, view: View) -> int:
        click.echo(f"\n{text(view, self.names)}")
        only = len(view.legal_actions) == 1
        if self.hints and not only:
            self._hint(view)
        prompt = "Your move:"
        if only:
            prompt = f"Your move (Enter for {self.rules.describe(view.legal_actions[0])}):"
        while True:
            typed = self._ask(prompt, view)
            if only and not typed:
                return view.legal_actions[0]
            try:
                actions = actions_meant(typed, view)
                while len(actions) > 1:
                    end = self._ask("On which end, {} (left) or {} (right)?".format(*view.ends), view)
                    actions = self._end_or_other_tile(end, actions, view)
                return actions[0]
            except InputError as error:
                _say(str(error), fg="yellow")

    @staticmethod
    def _end_or_other_tile(typed: str, actions: list[int], view: View) -> list[int]:
        try:
            if sum(map(str.isdigit, typed)) > 1:
                return actions_meant(typed, view)
            return [on_end(typed, actions, view)]
        except InputError as error:
            _say(str(error), fg="yellow")
            return actions

    def _ask(self, prompt: str, view: View | None = None) -> str:
        """The next line that isn't a request for help."""
        while True:
            try:
                typed = tidy(click.prompt(prompt, "", show_default=False, prompt_suffix=" "))
            except UnicodeDecodeError:
                typed = "help"
            if typed in QUIT_WORDS:
                raise click.Abort
            if typed in ("help", "?"):
                click.echo(HELP)
            elif typed in ("h", "hint") and view:
                self._hint(view)
            else:
                return typed

    def _hint(self, view: View) -> None:
        verdicts, explanation = ask_coach(self.coach, view)
        _say(" ".join(hint_in_words(verdicts)), fg="cyan")
        for verdict in verdicts:
            action = verdict.played
            chances = verdict.chances
            points = f"{verdict.points[action]:+z5.1f} points in this hand"
            chance = f", {chances[action]:5.1%} to win the match" if chances else ""
            _say(f"  {move_in_words(action, view)}  {points}{chance}", fg="cyan")
        for holding in holdings(view, explanation.beliefs):
            _say(f"{self.names[holding.seat]} {holding}", fg="cyan")

    def _show_result(self, result: HandResult) -> None:
        click.echo()
        for name, hand in zip(self.names, result.hands, strict=True):
            held = f"{bracketed(hand)} = {counted(sum(map(sum, hand)), 'dot')}" if hand else "went out"
            _say(f"  {name:<{max(map(len, self.names))}}  {held}")
        if result.winner is None:
            _say("Blocked, and the fewest dots are shared: nobody scores.", bold=True)
        else:
            how = "Blocked, and the fewest dots win: " if result.blocked else ""
            if earned_capicua(result, terms_of(state_of(self.game).ended)):
                how = f"Capicua, which adds {self.rules.capicua}: "
            _say(f"{how}{counted(result.points, 'point')} to {self._side(result.winner)}.", bold=True)
        sides = sorted(set(map(self.rules.side, range(self.rules.players))))
        _say("Scores: " + ", ".join(f"{self._side(side)} {self.game.scores[side]}" for side in sides) + ".")

    def _side(self, seat: int) -> str:
        if self.rules.teams:
            return "your team" if self.rules.side(seat) == PERSON else "the other team"
        return "you" if seat == PERSON else self.names[seat]


def _say(words: str, **style: Any) -> None:
    for line in printable(words).split("\n"):
        wrapped = textwrap.fill(line, WIDTH, subsequent_indent="    ", break_on_hyphens=False)
        click.secho(wrapped, **style)


def actions_meant(typed: str, view: View) -> list[int]:
    """The legal ways to lay a tile typed as "6-3", "3|6", "63" or "6 3 left": two if it fits both ends."""
    try:
        written = read_tile(typed, view.rules)
    except NotATileError:
        raise InputError(f"{brief(typed)} isn't a tile. Type one like 6-3, or hint, help or quit.") from None
    except InputError as error:
        raise _as_sentence(error) from None
    if written.tile not in view.hand:
        raise InputError(f"You don't hold {written}.")
    return _ways(written, view)


def on_end(typed: str, actions: list[int], view: View) -> int:
    """The one of a tile's actions that goes on the end named by its number, "left" or "right"."""
    first, second = divmod(actions[0], view.rules.max_pip + 1)
    return _ways(WrittenTile(first, second, typed or "neither"), view)[0]


def _ways(written: WrittenTile, view: View) -> list[int]:
    try:
        return sorted(ways_to_lay(written, view))
    except InputError as error:
        raise _as_sentence(error) from None


def _as_sentence(error: InputError) -> InputError:
    return InputError(f"{str(error).capitalize()}.")
