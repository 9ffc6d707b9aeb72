"""Finding the answer in a language model's reply. moves.py says what the move that is found means."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.engine.view import View
from dominoes_rl.notation.moves import parse_move

MAX_REPLY = 1_000_000  # characters. A longer reply has no answer.
MAX_PROSE = 100_000  # characters that are read outside the thinking, counted from the end
MAX_ANSWER = 1000  # characters that are read of one explicit answer, and of what follows it
MAX_MARKS = 200  # of thinking. With more, a reply has no answer.

# The marks of thinking, as Qwen and DeepSeek, Magistral and gpt-oss write them. Decoded without its special
# tokens, a reply of gpt-oss reads "analysis...assistantfinal...".
_OPENS = (
    r"(?i:<think(?:ing)?>|\[THINK\])|<\|channel\|>analysis(?:<\|message\|>)?"
    r"|(?:\A|assistant)analysis(?![ :])"
)
_CLOSES = r"(?i:</think(?:ing)?>|\[/THINK\])|<\|channel\|>final|assistantfinal|\Afinal(?![ a-z])"
_MARK = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}")
_SPECIAL_TOKEN = re.compile(r"<\|constrain\|>\w*|<\|[^<>|]{1,40}\|>|</s>|<end_of_turn>")
_MARKDOWN = re.compile(r"```[a-z]*(?=\n)|[*`$\r]")

_EXPLICIT = re.compile(
    r'(?P<json>(?:\[\s{0,99})?\{\s{0,99}")'
    r"|<(?:answer|move)>(?P<tagged>[^<:]{0,200}+)(?:(?=</)|(?<=[0-9])\Z)"  # a stop sequence may cut it
    r"|\\boxed ?\{(?P<boxed>(?:[^{}]|\{[^{}]{0,40}\}){0,99})\}"
    r"|^#{1,6} (?:final )?(?:move|answer)$"
    # A label starts a line or a sentence, so "Their last move:" is none.
    r"|(?:^[ \t>#_-]{0,9}|[.!?>] {0,3}|(?:,|\bis|\bso) (?-i:(?=Move))|\bhere(?: is|.s) )"
    r"(?:my )?(?:final )?(?:move|answer)_{0,2} ?:",
    re.IGNORECASE | re.MULTILINE,
)
_JSON_KEYS = ("move", "final_move", "best_move", "tile", "answer", "final_answer", "action", "choice")

_JOIN = r"[-|/_\u2010-\u2015\u2212]"  # with the dashes that typography has
_TILE = rf"[0-9] ?(?:{_JOIN}|[,:])? ?[0-9](?!(?:{_JOIN}|\.)?[0-9])"  # 6-3-2 and 6-3.5 are no tiles
_MOVE = re.compile(
    r"[\s_'\"(\[]*(?:I(?: will|.ll)? )?(?:play )?(?:the )?[(\[]?"
    rf"(?P<move>{_TILE}|draw\b|pass\b)"
    r"(?:[ _'\",()\[\]]{1,6}(?:(?:on|onto|at|to|against) (?:the )?(?:open )?(?P<number>[0-9])"
    rf"(?!{_JOIN}?[0-9])|(?:(?:on|onto|at|to) (?:the )?)?(?P<side>left|right)\b(?! (?!end|side)\w))"
    r"(?: end| side)?)?",
    re.IGNORECASE,
)
# The words after a move are never read for another move or an end. They can only cast doubt on it.
_REASON = r"(?:because|since|as|which|so|keeping|to keep|not|rather than|instead of)\b"
_NOT_CHOSEN = re.compile(
    rf"\A[^\w\n.]*(?:\?|(?:or|vs|but|if|no)\b|(?:and )?{_TILE})|\A\W*{_TILE}\W*$"  # one of several
    rf"|\A (?!{_REASON}|(?:on|onto|at|to|against|and|\w+ing)\b)\w"  # the subject of a sentence
    r"|(?:^|[.!?] )\W{0,4}(?:but |no, )?(?:wait|actually|correction|on second thought)",  # taken back
    re.IGNORECASE | re.MULTILINE,
)
_ABOUT_AN_END = re.compile(r"\b(?:left|right|ends?|side|match\w*|[0-9]s?)\b", re.IGNORECASE)
_END_LABEL = re.compile(r"^\W{0,9}(?:end|side) ?:", re.IGNORECASE | re.MULTILINE)


class NoAnswerError(InputError):
    pass


class Answer(NamedTuple):
    move: str  # as it is written: a tile, "draw" or "pass"
    end: str = ""  # "left", "right" or a number, if one is named
    unclear: bool = False  # whether other words may be about the end

    def __str__(self) -> str:
        return f"{self.move} {self.end}".strip()

    def check_end(self, legal_moves: Collection[str]) -> None:
        """Words about the end that aren't understood matter only if the tile can be laid either way."""
        numbers = re.findall("[0-9]", self.move)
        ways = {"-".join(numbers), "-".join(reversed(numbers))}
        if self.unclear and len(ways.intersection(legal_moves)) == 2:
            raise NoAnswerError("that tile fits both ends, and the words after it leave the end unclear")


def parse_reply(reply: str | None, view: View) -> int:
    """The legal action that a language model's `reply` gives as its answer, in the position of this `view`.

    The answer is a "Move:" line, JSON, `<answer>` or `\\boxed{}`, or a reply that is only a move. Prose
    isn't read, and nor is thinking that is marked as such.

    Raises:
        ValueError: If there is no answer, or it is unclear or illegal. It says why.

    >>> from dominoes_rl import Rules
    >>> view = View.from_line(Rules(hand_size=2), 0, ["6-3", "4-0"], ["6-4"], hand_sizes=[2, 1])
    >>> view.rules.describe(parse_reply("Move: 4-0, which keeps my 6-3.", view))
    '4-0'
    """
    answer = answer_in(reply)
    action = parse_move(str(answer), view)
    answer.check_end(list(map(view.rules.describe, view.legal_actions)))
    return action


def answer_in(reply: str | None) -> Answer:
    """The move that a reply answers with, whether it is legal or not.

    >>> str(answer_in("6-4 would make them draw. Move: **[3|6]** on the left."))
    '3|6 left'
    """
    if not isinstance(reply, str | None):
        raise InputError(f"a reply must be text or None, not {brief(reply)}")
    if len(reply or "") > MAX_REPLY:
        raise NoAnswerError(f"it is longer than the limit of {MAX_REPLY:,} characters")
    text = unicodedata.normalize("NFKC", _without_thoughts(reply or "")[-MAX_PROSE:])[-MAX_PROSE:]
    text = _MARKDOWN.sub("", _SPECIAL_TOKEN.sub("\n", text)).strip()
    *earlier, (given, after) = list(_explicit_answers(text)) or [(text, None)]
    if found := _MOVE.match(given):
        rest = given[found.end() :]
        # The prompt lists the moves with these words, and models copy them.
        opened = found["move"][-1]
        rest = re.sub(rf"\A\W*(?:which leaves|leaving) the ends {opened} and {opened}", "", rest)
        if after is None:
            chosen = re.fullmatch(r"(?:, which leaves the ends \d and \d)?[\s_'\".,!)\]]*", rest) is not None
        else:
            rest = (rest + after)[:MAX_ANSWER]
            # A reply may weigh several moves, each under a label, and then pick any of them in prose.
            others = {each["move"] for words, _ in earlier if (each := _MOVE.match(words))} - {found["move"]}
            goes_on = re.search(r"\w", rest.partition("\n")[2])
            chosen = not (_NOT_CHOSEN.search(rest) or (others and goes_on))
        if chosen:
            end = (found["number"] or found["side"] or "").lower()
            unclear = _may_name_an_end(rest) or (not end and bool(_END_LABEL.search(text)))
            return Answer(found["move"], end, unclear)
    raise NoAnswerError("it names no move as its answer")


def opens_thinking(prompt: str) -> bool:
    """Whether a reply to this prompt starts in the middle of thinking. To mention a mark opens nothing."""
    marks = list(_MARK.finditer(prompt))
    if not (marks and marks[-1]["opens"]):
        return False
    before = prompt[: marks[-1].start()]
    after = prompt[marks[-1].end() :]
    starts_a_turn = before[-1:] in ("", "\n", ">", "]") or before.endswith("assistant")
    return not after.strip() or (starts_a_turn and not _SPECIAL_TOKEN.search(after))


def starts_in_thought(reply: str) -> bool:
    """Whether it closes thinking that it didn't open, which shows that a chat template did."""
    first = _MARK.search(reply)
    return first is not None and not first["opens"] and "think" in first[0].lower()


def _without_thoughts(reply: str) -> str:
    first, *rest = _MARK.split(reply, MAX_MARKS)
    aloud = [first]
    thinking = False
    for opens, text in zip(rest[::2], rest[1::2], strict=True):
        if not opens:  # with no opening mark, the chat template has opened it before the reply
            aloud = [*aloud, text] if thinking else [text]
        thinking = bool(opens)
    return "" if thinking or len(rest) == 2 * MAX_MARKS else "\n".join(aloud)


def _explicit_answers(text: str) -> Iterator[tuple[str, str | None]]:
    """The words of each explicit answer, whether they hold a move or not, and some text that follows them."""
    place = 0
    whole = True  # after an object that is broken, the next may be only a part of it
    while found := _EXPLICIT.search(text, place):
        place = found.end()
        after = text[place : place + MAX_ANSWER]
        if found["boxed"] is not None:
            yield (
                re.sub(r"\\(?:[a-z]+|.)|[{}]|(?<=-)-", "", found["boxed"]).removeprefix("Move:"),
                f"\n{after}",
            )
        elif found["tagged"] is not None:
            yield found["tagged"], "\n" + after.partition(">")[2]
        elif not found["json"]:
            yield after.partition("</")[0], ""
        elif whole:
            try:
                fields, place = json.JSONDecoder().raw_decode(text, found.start())
                words = _json_answer(fields)
                if words is not None:
                    yield words, "\n" + text[place : place + MAX_ANSWER]
            except (ValueError, RecursionError):
                whole = False
                yield "", ""


def _json_answer(fields: Any) -> str | None:
    """An object's answer, as a "Move:" line would word it. A list of objects chooses nothing."""
    if not isinstance(fields, dict):
        return None
    fields = {key.lower(): value for key, value in fields.items()}
    if not (key := next((key for key in _JSON_KEYS if key in fields), None)):
        return None
    move = fields.pop(key)
    if isinstance(move, dict):
        return _json_answer(fields | move)
    end = fields.pop("end", fields.pop("side", None))
    # A short text may name the end under another key. A long one is the model's reasoning.
    remarks = [value for value in fields.values() if isinstance(value, str) and len(value.split()) <= 3]
    return "\nwith ".join([f"{move}" if end is None else f"{move} on {end}", *remarks])


def _may_name_an_end(rest: str) -> bool:
    """Words that run on from the move may, in any language, unless they start to give a reason."""
    runs_on = re.match(rf"[^\w\n.!]*+(?!{_REASON})\w", rest, re.IGNORECASE)
    return bool(runs_on or _ABOUT_AN_END.search(re.sub(_TILE, "", rest)))
