import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gaitid.workers.common import kernels

CALLER = """
from gaitid.workers.callee import number
from gaitid.workers.common.kernels import kernel
@kernel()
def twice():
    return 2 * number()
"""
CALLEE = """
from gaitid.workers.common.kernels import kernel
@kernel()
def number():
    return {}
"""


@pytest.fixture
def install():
    """A little package round the real module. Returns a function that runs its kernel."""
    Path("gaitid/workers/common").mkdir(parents=True)
    Path("gaitid/workers/__init__.py").touch()
    Path("gaitid/__init__.py").touch()
    shutil.copy(kernels.__file__, "gaitid/workers/common")
    Path("gaitid/workers/caller.py").write_text(CALLER)

    def run(number, **environment):
        Path("gaitid/workers/callee.py").write_text(CALLEE.format(number))
        code = "from gaitid.workers.caller import twice; print(twice(), len(twice.stats.cache_hits))"
        command = [sys.executable, "-B", "-c", code]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)

    return run


def test_a_kernel_is_cached_until_one_that_it_calls_changes(install):
    assert [install(number, NUMBA_CACHE_DIR="cache").stdout for number in (1, 1, 2)] == [
        "2 0\n",
        "2 1\n",
        "4 0\n",
    ]


def test_kernels_run_where_no_cache_can_be_written(install):
    Path("gaitid/workers/__pycache__").touch()
    source = Path("gaitid/workers/common/kernels.py")
    source.write_text(source.read_text().replace("/var/cache/gaitid", "/dev/null"))
    result = install(1, NUMBA_CACHE_DIR="/dev/null", XDG_CACHE_HOME="/dev/null")
    assert result.stdout == "2 0\n" and "no cache folder" in result.stderr
