"""`Positions`: many decisions at once, as arrays."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl._support.compiler.bits import scratch_words
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.feature_names import move_features, num_features
from dominoes_rl.agents.compiled.features import describe_move
from dominoes_rl.agents.compiled.hand_estimates import estimate_hands
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.agents.errors import IllegalAnswerError
from dominoes_rl.agents.protocol import choices
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.batch import GameBatch, first_illegal
from dominoes_rl.engine.match import why_illegal
from dominoes_rl.engine.observation import observation_size, observe, write_mask
from dominoes_rl.engine.play import MAX_CHOICES, legal_actions
from dominoes_rl.engine.rebuild import history_array, table_from_view
from dominoes_rl.engine.table import NOTHING, Table, draw_action
from dominoes_rl.engine.view import game_id_of, new_game_id


class Positions:
    """Many decisions at once, each as its mover knows it. `act_batch` and a model's `forward` are given one.

    Get one from `BatchEnv.positions()` or `Positions.of(views)`. Every array has a row for each of the B
    decisions, and is computed when it is first read. Nothing in it tells a hidden tile.

    Attributes:
        rules: The rules of all the games.

    >>> from dominoes_rl.envs import BatchEnv
    >>> env = BatchEnv(100, skip_forced=True)
    >>> _ = env.reset(seed=0)
    >>> positions = env.positions()
    >>> len(positions), positions.observation.shape, positions.move_features.shape[2]
    (100, (100, 341), 143)
    >>> _ = env.step(positions.moves[:, 0])
    """

    rules: Rules

    def __init__(
        self, rules: Rules, known: GameBatch, game_ids: Any = None, views: Sequence[View] = ()
    ) -> None:
        self.rules = rules
        self._known = known
        self._views = views
        if game_ids is None:
            game_ids = [new_game_id() for _ in range(len(self))]
        self._game_ids = np.array(game_ids, np.int64)

    @staticmethod
    def of(views: Iterable[View]) -> "Positions":
        """The positions of one or more `views`, each of a seat that is to move, under the same rules."""
        if isinstance(views, Iterable):
            views = list(views)
        if not (isinstance(views, list) and views):
            raise InputError(f"give a list of one or more views, not {brief(views)}")
        for view in views:
            if choices(view) and view.rules != views[0].rules:
                raise InputError(f"these views mix {views[0].rules} and {view.rules}; give them apart")
        tables = np.frombuffer(bytearray(b"".join(table_from_view(view).data for view in views)), Table.dtype)
        histories = np.full((len(views), max(len(view.history) for view in views), 2), NOTHING, np.int8)
        for history, view in zip(histories, views, strict=True):
            history[: len(view.history)] = history_array(view)
        return Positions(views[0].rules, GameBatch(tables, histories), list(map(game_id_of, views)), views)

    def __len__(self) -> int:
        return len(self._known.tables)

    def view(self, i: int) -> View:
        """The `View` of row `i`."""
        i = whole_number("the row", i, -len(self), len(self) - 1)
        game_id = int(self._game_ids[i])
        return self._views[i] if self._views else self._known.view(self.rules, i, game_id=game_id)

    @cached_property
    def ids(self) -> np.ndarray:
        """(B,) int64: the same number for one seat of one game, and never used again. It keys a memory."""
        return self._game_ids + self._known.tables["seat"]

    @cached_property
    def observation(self) -> np.ndarray:
        """(B, size) int8: the observation that the environments give."""
        observation = np.empty((len(self), observation_size(self.rules)), np.int8)
        _observe_all(self._known.tables, observation)
        return observation

    @cached_property
    def action_mask(self) -> np.ndarray:
        """(B, num_actions) int8: 1 for each legal action."""
        mask = np.empty((len(self), self.rules.num_actions), np.int8)
        _mask_all(self._known.tables, mask)
        return mask

    @cached_property
    def history(self) -> np.ndarray:
        """(B, longest, 2) int64: each turn's seat, counted from the mover, and action. -1 pads the end."""
        history = self._known.histories.astype(np.int64)
        seats = history[:, :, 0]
        movers = self._known.tables["seat"][:, None]
        seats[:] = np.where(seats == NOTHING, NOTHING, (seats - movers) % self.rules.players)
        return history

    @cached_property
    def moves(self) -> np.ndarray:
        """(B, most) int64: the legal actions in ascending order. -1 pads the end."""
        moves = np.full((len(self), MAX_CHOICES), NOTHING)
        return moves[:, : _list_moves(self._known.tables, moves)].copy()

    @cached_property
    def move_features(self) -> np.ndarray:
        """(B, most, F) float32: the features of each of `moves`. They are 0 for padding, draws and passes."""
        features = np.zeros((*self.moves.shape, num_features(self.rules.players)), np.float32)
        _describe_all(self._known.tables, AgentState.zeros(), features)
        return features

    @property
    def feature_names(self) -> dict[str, str]:
        """The name of each of the F move features, in order, with its meaning."""
        return move_features(self.rules.players)

    def __repr__(self) -> str:
        return f"<Positions: {len(self)} of {self.rules}>"


def known_of(positions: Positions) -> GameBatch:
    """The games behind some positions, with only the movers' hands in them, for the package's own kernels."""
    return positions._known  # noqa: SLF001


def ids_were_read(positions: Positions) -> bool:
    """Whether an agent that was shown these positions may have a memory of their games."""
    return "ids" in vars(positions)


def checked_batch(answer: Any, positions: Positions, name: str) -> np.ndarray:
    """What the `act_batch` of the agent with this name returned, as a private array of legal actions."""
    try:
        actions = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
    except (TypeError, ValueError):
        actions = np.array(None)
    row = 0
    if actions.shape != (len(positions),):
        found = f"shape {actions.shape}" if actions.ndim else brief(answer)
        fault = f"act_batch must return an action for each row, in shape ({len(positions)},), not {found}"
    elif actions.dtype.kind not in "iu":
        fault = f"act_batch must return integers, not {actions.dtype}"
    else:
        actions = actions.astype(np.int64)
        row = first_illegal(known_of(positions).tables, actions)
        if row == NOTHING:
            return actions
        view = positions.view(row)
        fault = f"in row {row}, {why_illegal(int(actions[row]), view.seat, view.legal_actions, view.rules)}"
    raise IllegalAnswerError(name, fault, positions.view(row), row)


def best_legal(
    scores: np.ndarray, positions: Positions, temperature: float, rng: np.random.Generator
) -> np.ndarray:
    """From a score for every action, each row's best legal one, or a sample at a temperature above 0."""
    if temperature:  # the best after Gumbel noise is a sample of the softmax
        scores = scores + temperature * rng.gumbel(size=scores.shape)
    return np.where(positions.action_mask, np.nan_to_num(scores), -np.inf).argmax(axis=1)


def legal_probabilities(scores: np.ndarray, positions: Positions, temperature: float) -> np.ndarray:
    """(B, num_actions): the probability that `best_legal` returns each action."""
    scores = np.where(positions.action_mask, np.nan_to_num(scores).astype(float), -np.inf)
    if not temperature:
        return np.eye(scores.shape[1])[scores.argmax(axis=1)]
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=1, keepdims=True)


@kernel
def _observe_all(tables: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(tables)):
        observe(tables[row], tables[row].seat, out[row])


@kernel
def _mask_all(tables: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(tables)):
        write_mask(tables[row], tables[row].seat, out[row])


@kernel
def _list_moves(tables: np.ndarray, out: np.ndarray) -> int:
    """Returns the most moves that a row has."""
    most = 0
    for row in range(len(tables)):
        most = max(most, legal_actions(tables[row], out[row]))
    return most


@kernel
def _describe_all(tables: np.ndarray, states: np.ndarray, out: np.ndarray) -> None:
    actions = scratch_words(MAX_CHOICES)
    for row in range(len(tables)):
        table = tables[row]
        moves = legal_actions(table, actions)
        if actions[0] < draw_action(table):
            estimate_hands(table, states[0])
            for move in range(moves):
                describe_move(table, states[0], actions[move], out[row, move])
