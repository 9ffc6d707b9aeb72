"""Writing hand-ins and downloads, and reading what grading makes of them."""

import contextlib
import csv
import io
import json
import zipfile

import numpy as np

from dominoes_rl import Rules, View
from dominoes_rl.grading.confinement import can_confine
from dominoes_rl.grading.downloads import hand_ins_of
from dominoes_rl.grading.remote import HandInProcess, Limits

SHORT = Rules(target=20)
UNCONFINED = not can_confine()  # so that only the tests of confinement need Landlock
DECISION = View.from_line(Rules(), 0, ["6-3", "4-2", "6-1", "1-0", "2-0", "3-0", "5-0"], ["6-4"], [7, 6])


def bot(place=0, name="Bot"):
    return f"class {name}:\n    def act(self, view, rng):\n        return view.legal_actions[{place}]\n"


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# def act"}, *code], "nbformat": 4})


def zipped(files, entry=zipfile.ZipInfo):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(entry(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def under(prefix, files):
    return {prefix + name: content for name, content in files.items()}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def found(tmp_path, files, *named, **options):
    (tmp_path / "scratch").mkdir()
    return hand_ins_of(write(tmp_path / "class", files), tmp_path / "scratch", named, **options)[0]


def rows_of(out):
    with open(out / "grades.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@contextlib.contextmanager
def running(tmp_path, files, *named, **limits):
    """The process of one hand-in, loaded. This spares the worker, the matches and the review."""
    (hand_in,) = found(tmp_path, files, *named, single=True)
    usual = {"action": 10, "loading": 120, "minutes": 10, "memory": 4096, "confined": not UNCONFINED}
    process = HandInProcess(hand_in, Rules(), Limits(**usual | limits))
    try:
        process.load()
        yield process
    finally:
        process.stop()


def place_of_its_move(process):
    return DECISION.legal_actions.index(process.ask(DECISION, np.random.default_rng(0)))
