"""What every result has in common: how it is stamped, stored and printed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import printable
from dominoes_rl.evaluate.provenance import versions
from dominoes_rl.render.words import counted

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class BaseResult:
    """A subclass adds its figures as fields, and says in `_paragraphs` how they read.

    Attributes:
        versions: The versions of dominoes-rl, Python, NumPy and Numba that played the games.
        weights_files: The SHA-256 of each weights file that played, by the file's name.
    """

    versions: dict[str, str] = field(default_factory=versions, compare=False, repr=False)
    weights_files: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The object that the command prints with `--json`."""
        return {"format_version": FORMAT_VERSION, **_as_json(self._stored())}

    def __str__(self) -> str:
        paragraphs = [*self._paragraphs(), made_with(self.versions, self.weights_files)]
        return printable("\n\n".join(filter(None, paragraphs)))

    def _stored(self) -> dict[str, Any]:
        return _fields_of(self)

    def _paragraphs(self) -> Iterator[str]:
        raise NotImplementedError


def made_with(versions: dict[str, str], weights_files: dict[str, str]) -> str:
    """What a result ends with, so that it can be cited. The files are listed as `sha256sum` lists them."""
    files = "".join(f"\n{sha256}  {name}" for name, sha256 in weights_files.items())
    ending = f" and these weights (SHA-256):{files}" if files else "."
    return f"Made with dominoes-rl {versions['dominoes-rl']}{ending}"


@dataclass(frozen=True, kw_only=True)
class Counts:
    """What an agent has reported of itself as it played. A count that it doesn't keep is None.

    Attributes:
        decisions: How many decisions it was asked about, if it has a fallback.
        fallbacks: How many of those it left to the fallback.
        retries: How many times it tried again.
        illegal_answers: How many of its tries gave a move that wasn't legal.
        reused_replies: How many of its tries were answered from an earlier job.
    """

    decisions: int | None = field(default=None, repr=False)
    fallbacks: int | None = field(default=None, repr=False)
    retries: int | None = field(default=None, repr=False)
    illegal_answers: int | None = field(default=None, repr=False)
    reused_replies: int | None = field(default=None, repr=False, compare=False)


def counts_in_words(name: str, counts: Iterable[Counts]) -> list[str]:
    """What an agent's counts add up to. Most agents keep none."""
    total: dict[str, int] = {}
    for each in counts:
        for count in fields(Counts):
            if getattr(each, count.name) is not None:
                total[count.name] = total.get(count.name, 0) + getattr(each, count.name)
    sentences = []
    if "fallbacks" in total:
        sentences.append(f"its fallback made {total['fallbacks']:,} of its {total['decisions']:,} decisions.")
    if "retries" in total:
        again = counted(total["retries"], "time")
        illegal = counted(total["illegal_answers"], "illegal answer")
        sentences.append(f"it was asked again {again}, and gave {illegal}.")
    if "reused_replies" in total:
        sentences.append(f"it reused {total['reused_replies']:,} of the replies in its log.")
    return [f"{name}: {sentence}" for sentence in sentences]


def _fields_of(value: Any) -> dict[str, Any]:
    """In the order of its arguments, so that its own fields come before those that it inherits."""
    ordered = sorted(fields(value), key=lambda each: each.kw_only is True)
    return {each.name: getattr(value, each.name) for each in ordered}


def _as_json(value: Any) -> Any:
    if isinstance(value, BaseResult):
        return value.to_dict()
    if is_dataclass(value):
        return _as_json(_fields_of(value))
    if isinstance(value, dict):
        return {key: _as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    return str(value) if isinstance(value, Path) else value
