import os
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dominoes_rl._support.checks import InputError
from dominoes_rl._support.files import MEGABYTE, read_text, read_toml, write_atomically

# A zero after UTF-16's byte-order mark makes UTF-32's, and none of our formats allows a zero.
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "file.toml"

    def saved(data):
        path.write_bytes(data)
        return path

    return saved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@settings(max_examples=200)
@given(text=TEXT)
@example(text='start_from = "runs/PPO_\u03b30.99"\n')
@example(text="# \u0442\u0435\u0441\u0442\nseed = 1\n")
@example(text="# coding: cp1252\nname = 'é'\n")
@example(text="# coding: utf-16\nseed = 12\n")
@example(text="GIF89a = 'é'")
def test_any_unicode_text_reads_as_it_was_written(saved, encoding, text):
    assert read_text(saved(text.encode(encoding)), MEGABYTE) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_whole_file_decides(saved, encoding):
    assert read_toml(saved(("# padding\n" * 90_000 + "name = 'Zoë'").encode(encoding))) == {"name": "Zoë"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["é", "Zoë", "“quoted” €5", "Größe", "año"])
@pytest.mark.parametrize("end", ["", "\r\n", "\r", " # café"])
def test_configs_from_windows(saved, encoding, name, end):
    assert read_toml(saved(f'start_from = "runs/{name}"{end}'.encode(encoding))) == {
        "start_from": f"runs/{name}"
    }


@pytest.mark.parametrize(
    ("data", "fix"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", "isn't valid TOML"),
        ("a=1".encode("utf-16-le"), "save the file as UTF-8"),
        ("a=1".encode("utf-16")[:-1], "save the file as UTF-8"),
        ("\nseed =\xa01".encode(), "is no-break space"),
        ("model = \u201cnet.py:Net\u201d".encode(), "is left double quotation mark"),
        (b"seed =\n", r"column 7\)$"),
        (rb'start_from = "C:\Users\me"', "single quotes"),
        (rb'start_from = "runs\mine"', "single quotes"),
    ],
)
def test_an_unreadable_config_gets_a_fix(saved, data, fix):
    with pytest.raises(InputError, match=fix):
        read_toml(saved(data))


def test_a_file_that_windows_holds_open_stays_whole(saved, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    path = saved(b"old")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="another program has it open"):
        patch.setattr(os, "replace", refuse)
        patch.setattr(sys, "platform", "win32")
        write_atomically(path, "new")
    assert (path.read_bytes(), os.listdir(path.parent)) == (b"old", [path.name])
