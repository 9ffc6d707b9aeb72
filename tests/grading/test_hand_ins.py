import pytest

from tests.grading.classes import found

ACT = "    def act(self, view, rng): ...\n"
BOT = f"class Zoë:  # café\n{ACT}"


def read(tmp_path, code):
    return found(tmp_path, {"a.py": code})[0]


@pytest.mark.parametrize(
    "code",
    [
        BOT,
        BOT.replace("\n", "\r\n").encode("utf-8-sig"),
        f"# coding: cp1252\n{BOT}".encode("cp1252"),
        BOT + BOT,
        BOT.replace("act(", "act_batch("),
        f"class Helper: ...\nclass Base:\n{ACT}class Zoë(Base): ...",
        f"{BOT}if __name__ == '__main__':\n  class Sparring:\n{ACT}",
        f"{BOT}def test():\n  class Sparring:\n{ACT}",
        "from helpers import Base\nclass Zoë(Base): ...",
        "class Zoë:\n    act = choose",
    ],
)
def test_the_agent_is_found_whatever_it_is_called(tmp_path, code):
    assert read(tmp_path, code).agent == "a.py:Zoë"


@pytest.mark.parametrize(
    ("code", "status", "line"),
    [
        ("\n# to do\n", "empty", None),
        ("x = 1\ndef act(view, rng): ...", "no agent", None),
        (f"{BOT}class Other:\n{ACT}", "several agents", 3),
        (f"{BOT}class Broken\n", "syntax error", 3),
        (f"{BOT}return 3\n", "syntax error", 3),
        (f"{BOT}%matplotlib inline\n", "syntax error", 3),
        (BOT.encode("utf-16"), "syntax error", 1),
        ("x = " + "-" * 100_000 + "1", "unreadable", None),
    ],
    ids=range(8),
)
def test_a_file_without_one_agent_is_explained(tmp_path, code, status, line):
    fault = read(tmp_path, code).fault
    assert (fault.status, fault.line) == (status, line) and fault.reason
