"""Finding a move among other words, as in a language model's reply. moves.py says what it means."""

import re
import unicodedata

MAX_PROSE = 100_000  # characters, counted from the end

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


def last_move_named(prose: str) -> str | None:
    """The last move in some text, with the end that it goes on if that is named too.

    >>> last_move_named("6-4 would make them draw, but I prefer **[3|6]** on the left.")
    '3|6 left'
    """
    if not (moves := list(_MOVE.finditer(unicodedata.normalize("NFKC", prose[-MAX_PROSE:])))):
        return None
    return " ".join(filter(None, moves[-1].group("tile", "bare", "end", "side"))).strip()
