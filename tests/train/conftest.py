import pytest

from dominoes_rl.train.runs import reports


@pytest.fixture(autouse=True)
def blank_curve(request, monkeypatch):
    """Drawing takes longer than a short run does, so only the tests marked `curve` have it done."""
    if not request.node.get_closest_marker("curve"):
        monkeypatch.setattr(reports, "_learning_curve", lambda *_: b"blank")
