"""What `dominoes-rl move` does: a reply to each line of JSON, whatever is on it."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, flag, known_key
from dominoes_rl.agents.beliefs import Beliefs
from dominoes_rl.agents.errors import IllegalAnswerError
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.seats import Seats
from dominoes_rl.engine import View
from dominoes_rl.engine.chance import checked_seed
from dominoes_rl.notation.messages import MAX_LINE, POSITION_KEYS, read_message, tile_name, view_in

# The legal moves are let through unread, so that this can itself be a `cmd:` agent.
KEYS = (*POSITION_KEYS, "id", "seed", "values", "beliefs", "legal_moves")


def lines_of(stream: IO[bytes]) -> Iterator[bytes]:
    """Each line as soon as it arrives. One that is too long is cut short, and the rest of it is dropped."""
    while line := stream.readline(MAX_LINE + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = stream.readline(MAX_LINE)


class Answerer:
    """`rules` and `extras` hold what a request may leave out: fields of `Rules`, "values" and "beliefs"."""

    def __init__(self, agent: AgentSpec, rules: dict[str, Any], extras: dict[str, bool], seed: int) -> None:
        self._seats = Seats(agent)
        self._rules = rules
        self._extras = extras
        self._seats.one_at_a_time()
        self._rng = np.random.default_rng(seed)
        if extras["values"]:
            self._check_explains()

    def reply(self, line: bytes) -> dict[str, Any]:
        echo = {}
        try:
            request = {key: value for key, value in read_message(line).items() if value is not None}
            if "id" in request:
                echo["id"] = _checked_id(request["id"])
            return echo | self._answer({known_key("key", key, KEYS): value for key, value in request.items()})
        except IllegalAnswerError as error:
            return echo | {"error": f"the agent {error.fault}"}
        except InputError as error:
            return echo | {"error": str(error)}
        except (Exception, SystemExit) as error:
            return echo | {"error": f"the agent raised {type(error).__name__}: {error}"}

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        view = view_in(request, self._rules)
        if view.to_move is None:
            raise InputError("these moves end the hand, so there is no move to make")
        if view.to_move != view.seat:
            raise InputError(f"after these moves it is seat {view.to_move}'s turn, not seat {view.seat}'s")
        wanted = {name: flag(name, request.get(name, default)) for name, default in self._extras.items()}
        rng = np.random.default_rng(checked_seed(request["seed"])) if "seed" in request else self._rng
        self._seats.start(0, [view.seat])  # each request stands alone, so earlier notes mean nothing
        if wanted["values"]:
            reply = self._with_values(view, rng)
        else:
            reply = {"move": view.rules.describe(self._seats.ask(view, rng))}
        if wanted["beliefs"]:
            reply["beliefs"] = {
                tile_name(tile): [round(chance, 4) for chance in chances]
                for tile, chances in Beliefs(view).probabilities().items()
            }
        return reply

    def _with_values(self, view: View, rng: np.random.Generator) -> dict[str, Any]:
        self._check_explains()
        explanation = self._seats.explain(view, rng)
        describe = view.rules.describe
        values = {describe(action): round(float(value), 2) for action, value in explanation.values.items()}
        return {"move": describe(explanation.action), "values": values}

    def _check_explains(self) -> None:
        if not callable(getattr(self._seats.agent, "explain", None)):
            raise InputError("this agent has no values for its moves; search, expert and master do")


def _checked_id(value: Any) -> int | str:
    if not isinstance(value, int | str):
        raise InputError(f"id must be a whole number or a string, not {brief(value)}")
    return value
