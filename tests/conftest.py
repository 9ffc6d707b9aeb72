import gc

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or every collection would walk all that the imports have made, torch's objects among it


@pytest.fixture(autouse=True, scope="session")
def one_worker_by_default():
    """Starting a worker takes longer than most tests do. Those that are about workers ask for several."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dominoes_rl.evaluate.running.pool.cores", lambda: 1)
        yield


@pytest.fixture(autouse=True)
def blank_curve(request, monkeypatch):
    """Drawing takes longer than a short run does, so only the tests marked `curve` have it done."""
    if not request.node.get_closest_marker("curve"):
        monkeypatch.setattr("dominoes_rl.train.runs.reports._learning_curve", lambda *_: b"blank")
