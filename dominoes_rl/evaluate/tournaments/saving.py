"""Finished work in a JSON file with a checksum, so that a damaged file is noticed and its work done again."""

import hashlib
import json
from pathlib import Path
from typing import Any

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, read_bytes, write_atomically


def save_checked(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    document = {"format_version": version, "checksum": digest(content), kind: content}
    write_atomically(path, json.dumps(document) + "\n")


def load_checked(path: Path, kind: str, newest: int) -> dict[str, Any] | None:
    """None if the file is missing or damaged."""
    try:
        document = json.loads(read_bytes(path, MEGABYTE))
        version = document["format_version"]
        if not version > newest:
            return document[kind] if document["checksum"] == digest(document[kind]) else None
    except (KeyError, TypeError, ValueError, RecursionError):
        return None
    raise InputError(
        f"{path} is in {kind} format {version}, newer than the {newest} that this release "
        "reads; upgrade dominoes-rl"
    )


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
