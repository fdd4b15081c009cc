import subprocess
import sys

import pytest

# In a process of its own, as the other tests have loaded every kernel already.
SCRIPT = """
import gc, sys
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from gaitid.service.analysis.offline import Analysis, stored_gallery
from gaitid.workers.matching.settings import MatchSettings
from gaitid.workers.matching.templater import Templater
from gaitid.workers.vision.warm_up import warm_up

def loaded():
    kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

site, templater = Path(sys.argv[1]), Templater(MatchSettings())
warm_up(["thermal", "stereo"])
templater.warm_up(["silhouette", "head"])
before = loaded()
assert len(before) > 15
assert list(Analysis(site / "enroll/person-01/walk-1", {}).events(stored_gallery(site / "gaitid.db", templater)))
print(*(loaded() - before), end="")
"""


@pytest.mark.long
def test_the_first_walker_waits_for_no_kernel(site):
    result = subprocess.run([sys.executable, "-c", SCRIPT, site], capture_output=True, text=True)
    assert (result.stderr, result.stdout) == ("", "")
