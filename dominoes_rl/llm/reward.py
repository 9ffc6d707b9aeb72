"""`move_reward`: what a completion earns, for a row of a data set."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine import Rules
from dominoes_rl.llm.replies import answer_in, opens_thinking, starts_in_thought
from dominoes_rl.notation.moves import WrittenTile, read_tile

PENALTY = 5.0  # points below the worst move, for a completion with no legal answer
_EVERY_TILE = Rules(max_pip=9)


def move_reward(
    prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
) -> list[float]:
    """Score a language model's completions for rows of `dominoes-rl dataset`, as TRL's `GRPOTrainer` asks.

    The best move scores 0, and any other the negative of the points that it loses. A completion with no
    answer, or an illegal one, scores 5 less than the worst move. They are read as by `parse_reply`.

    Args:
        prompts: They are read only for whether they open the model's thinking, so you may reword them.
        completions: Each is text, or a list of chat messages of which the assistant's last is the reply.
        columns: The data set's `moves`, `values` and `ends`, each with an entry for every completion. Without
            `ends`, no end that a reply names is understood. Other keywords are ignored.

    >>> move_reward(completions=["Move: 6-3", "4-2", "5-5"], moves=[["4-2", "6-3"]] * 3, values=[[1, 3]] * 3)
    [0.0, -2.0, -7.0]
    """
    rows = [columns.get("moves", ()), columns.get("values", ()), columns.get("ends", [()] * len(completions))]
    if any(len(column) != len(completions) for column in rows):
        raise InputError("give the data set's columns moves and values, with an entry for each completion")
    if prompts and len(prompts) != len(completions):
        raise InputError("give a prompt for each completion, or none")
    rewards = []
    for reply, moves, values, ends in zip(_replies(prompts, completions), *rows, strict=True):
        worth = dict(zip(moves, values, strict=True))
        meant = (worth[move] for move in _moves_meant(reply, moves, ends) if move in worth)
        rewards.append(float(next(meant, min(values) - PENALTY) - max(values)))
    return rewards


def _replies(prompts: Sequence[Any] | None, completions: Sequence[Any]) -> list[str]:
    """The text of each completion, with the mark that opens its thinking if that came before it."""
    replies = [_last_said(completion, "assistant") for completion in completions]
    if not prompts:
        return replies
    pairs = list(zip(prompts, replies, strict=True))
    # Messages don't show what the chat template adds to them, but any completion that finishes thinking does.
    opened = [asked for asked, reply in pairs if isinstance(asked, list) and starts_in_thought(reply)]
    return [
        f"<think>{reply}" if asked in opened or opens_thinking(_last_said(asked)) else reply
        for asked, reply in pairs
    ]


def _last_said(chat: Any, role: str | None = None) -> str:
    if isinstance(chat, str | None):
        return chat or ""
    if not (isinstance(chat, list) and all(isinstance(message, dict) for message in chat)):
        raise InputError(
            f"a prompt or a completion must be text or a list of chat messages, not {brief(chat)}"
        )
    said = [each.get("content") for each in chat if role in (None, each.get("role", role))]
    content = said[-1] if said else None
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return _last_said(content)


def _moves_meant(reply: str, moves: Sequence[str], ends: Sequence[int]) -> Iterator[str]:
    """Each way to lay the tile that a reply answers with, starting with the one that `parse_move` picks."""
    with contextlib.suppress(InputError):
        answer = answer_in(reply)
        if answer.end and not len(ends):
            answer = answer._replace(unclear=True)
        answer.check_end(moves)
        tile: WrittenTile = read_tile(str(answer), _EVERY_TILE)
        fitting = [ends[side] for side in tile.sides(ends)] if len(ends) else [tile.first, tile.second]
        for matched in fitting:
            yield _EVERY_TILE.describe(tile.action(matched, _EVERY_TILE))
