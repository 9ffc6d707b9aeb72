"""Finding the answer in a language model's reply. moves.py says what the move that is found means."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine.view import View
from dominoes_rl.notation.moves import parse_move

MAX_PROSE = 100_000  # characters, counted from the end
MAX_ANSWER = 200  # characters that are read of one explicit answer
MAX_PARTS = 200  # JSON objects, or <think> tags. With more, a reply has no answer.

_JOIN = r"[-|/_\u2010-\u2015\u2212]"  # with the dashes that typography has
_SPACE = r"[ \t]{0,3}"
_MARKUP = r"[ \t*_`'\"$.!()\[\]{}]{0,12}"

# Longer numbers, decimals and chains such as 6-3-2 are no tiles.
_JOINED = rf"(?<![0-9])(?<![0-9]{_JOIN})(?<![0-9]\.)[0-9]{_SPACE}{_JOIN}{_SPACE}[0-9](?!(?:{_JOIN}|\.)?[0-9])"
_BRACKETED = rf"(?<=[(\[]){_SPACE}[0-9]{_SPACE}[,: ]{_SPACE}[0-9](?={_SPACE}[)\]])"
# In a sentence, "63", "draw" and "pass" usually mean something else. They count where they are the answer.
_BARE = (
    rf"(?:^|\b(?:move|answer){_MARKUP}(?::|is)|\bI(?: will|.ll)?(?: play)?){_MARKUP}"
    rf"(?P<bare>[0-9][ ,:]{{0,2}}[0-9]|draw|pass)"
)
_END = (
    r"[ *_`'\",()\[\]]{1,6}(?:"
    rf"(?:on|onto|at|to|against) (?:the )?(?:open )?(?P<end>left\b|right\b|[0-9](?![0-9]|{_JOIN}[0-9]))"
    r"|(?P<side>left|right)(?= end| side|[ \t]*(?:[^\w \t]|$)))"
)
_MOVE = re.compile(
    rf"(?:(?P<tile>{_JOINED}|{_BRACKETED})|{_BARE})(?:{_END}|(?(bare)(?={_MARKUP}\r?$)))",
    re.IGNORECASE | re.MULTILINE,
)
# What an explicit answer starts with, if it goes straight to its move.
_STRAIGHT = re.compile(
    r"\W*(?:I(?: will|.ll)? )?(?:play |lay )?(?:the )?(?:tile )?\W*"
    rf"(?P<tile>{_JOINED}|[0-9][ ,:]{{0,3}}[0-9](?!{_JOIN}?[0-9])|draw\b|pass\b)(?:{_END})?",
    re.IGNORECASE,
)

_THINK = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_EXPLICIT = re.compile(
    r"(?P<json>\{\s{0,99}\")|<(?P<tag>answer|move)>|\\boxed\s?\{(?P<boxed>(?:[^{}]|\{[^{}]{0,40}\}){0,99})"
    r"|(?<![a-z])(?P<label>move|answer)[ *_`'\"]{0,4}:|^#{1,6} (?:final )?(?:move|answer)\r?$",
    re.IGNORECASE | re.MULTILINE,
)
_JSON_KEYS = ("move", "final_move", "best_move", "tile", "answer", "final_answer", "action", "choice")
# The words before a label tell "my final move:" from "their last move:".
_OWN = re.compile(r"\b(?:my|the|this|final|best|better|chosen|selected|correct|corrected|following|so)$")
_ANOTHER = re.compile(
    r"\b(?:their|his|her|opponent|rival|partner|last|previous|next|other|another|alternative|second|worst|"
    r"possible|candidate)\b"
)


def parse_reply(reply: str | None, view: View) -> int:
    """The legal action that a language model's `reply` gives as its answer, in the position of this `view`.

    An explicit answer wins: a "Move:" line, JSON, `<answer>` or `\\boxed{}`. Of several, the last counts.
    Without one, the answer is the last move that is named. Nothing inside `<think>` is read.

    Raises:
        ValueError: If there is no answer, or it isn't legal. It says why.

    >>> from dominoes_rl import Rules
    >>> view = View.from_line(Rules(hand_size=2), 0, ["6-3", "4-0"], ["6-4"], hand_sizes=[2, 1])
    >>> view.rules.describe(parse_reply("Move: 4-0, which keeps my 6-3.", view))
    '4-0'
    """
    if (move := answer_in(reply)) is None:
        raise NoAnswerError("it names no move as its answer")
    return parse_move(move, view)


class NoAnswerError(InputError):
    pass


def answer_in(reply: str | None) -> str | None:
    """The move that a reply answers with, and the end that it goes on if that is named too.

    >>> answer_in("6-4 would make them draw, but I prefer **[3|6]** on the left.")
    '3|6 left'
    """
    if not isinstance(reply, str | None):
        raise InputError(f"a reply must be text or None, not {brief(reply)}")
    aloud = _without_thoughts(reply or "")
    text = unicodedata.normalize("NFKC", aloud[-MAX_PROSE:])[-MAX_PROSE:]
    if answers := list(_explicit_answers(text)):
        return _move_given(answers[-1])
    start = aloud[: -MAX_PROSE // 20].lower() if len(aloud) > MAX_PROSE or len(text) == MAX_PROSE else ""
    if any(word in start for word in ("move", "answer", "boxed", "{")):
        return None  # an explicit answer may lie in the part that wasn't read
    moves = list(_MOVE.finditer(text))
    return _written(moves[-1]) if moves else None


def _without_thoughts(reply: str) -> str:
    first, *rest = _THINK.split(reply, MAX_PARTS)
    aloud, thinking = [first], False
    for closes, text in zip(rest[::2], rest[1::2], strict=True):
        if closes:  # with no opening tag, the chat template has opened it before the reply
            aloud = [*aloud, text] if thinking else [text]
        thinking = not closes
    return "" if thinking or len(rest) == 2 * MAX_PARTS else "\n".join(aloud)


def _explicit_answers(text: str) -> Iterator[str]:
    """The text of each explicit answer, in order, whether it holds a move or not."""
    place = objects = 0
    while found := _EXPLICIT.search(text, place):
        place = found.end()
        after = text[place : place + MAX_ANSWER]
        if found["json"]:
            if (objects := objects + 1) > MAX_PARTS:
                yield ""
                return
            answer, length = _json_answer(text[found.start() :])
            place = found.start() + length
        elif found["boxed"] is not None:
            answer = re.sub(r"\\(?:[a-z]+|.)|[{}]|(?<=-)-", "", found["boxed"])
        elif found["tag"]:
            answer, closed, _ = after.partition("</")
            # A stop sequence cuts off the closing tag, but prose may also just mention the opening one.
            answer = answer if closed or _STRAIGHT.match(answer) else None
        else:
            answer = _labelled(text[max(found.start() - 40, 0) : found.start()], found["label"] or "", after)
        if answer is not None:
            yield answer


def _json_answer(text: str) -> tuple[str | None, int]:
    """The answer of the JSON object that the text starts with, and how much of the text that settles."""
    try:
        fields, length = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None, 1
    fields = {key.lower(): value for key, value in fields.items()}
    move: Any = next((fields[key] for key in _JSON_KEYS if key in fields), {})
    if isinstance(move, dict):
        return None, 1  # an inner object may have it
    end = fields.get("end", fields.get("side"))
    move, end = (each if isinstance(each, str) else brief(each) for each in (move, end))
    return f"{move[:MAX_ANSWER]} on {end[:MAX_ANSWER]}", length


def _labelled(before: str, label: str, after: str) -> str | None:
    """What follows a label such as "Move:", unless the label is only part of a sentence."""
    clause = re.split(r"[\n.,;:!?({>]", before.lower())[-1]
    words = " ".join(re.findall(r"[a-z]{2,}", clause)[-3:])
    first, *later = re.sub(r"```[a-z]*\n", "\n", after).split("\n")
    line = next((each for each in (first, *later) if re.search(r"\w", each)), "")
    if _ANOTHER.search(words):
        return None
    if label.lower() == "move" and not words and not re.match(r'"[\s.,]', after):
        return line
    # Any other label counts only if a move comes straight after it, or alone on the next line.
    move = _STRAIGHT.match(line)
    stands_out = move and (line == first or not re.search(r"\w", line[move.end() :]))
    return line if stands_out and (not words or label[0].isupper() or _OWN.search(words)) else None


def _move_given(answer: str) -> str | None:
    """The move that an explicit answer starts with, or else the only one that it names."""
    if straight := _STRAIGHT.match(answer):
        return _written(straight)
    moves = set(map(_written, _MOVE.finditer(answer)))
    return moves.pop() if len(moves) == 1 else None


def _written(move: re.Match[str]) -> str:
    return " ".join(filter(None, move.groupdict().values())).strip()
