import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.caching.CompileResultCacheImpl",
        "del numba.core.compiler.Compiler",
        "del numba.extending.intrinsic",
        "del numba.core.dispatcher._DispatcherBase.get_call_template",
    ],
)
def test_a_numba_whose_internals_have_changed_is_named_with_the_fix(change):
    code = f"import numba, numba.core.caching, numba.extending; {change}; from dominoes_rl import Game"
    last_line = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stderr.splitlines()[-1]
    assert "doesn't work with Numba" in last_line and 'pip install "numba==' in last_line
