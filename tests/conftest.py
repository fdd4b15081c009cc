import fcntl
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["GAITID_CHECK_INDEXES"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parent / "__pycache__" / "numba")
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from benchmarks.common import data_dir, records
from tests.harness import Service

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames or item.path.stem in ("test_training", "test_console"):
            item.add_marker(pytest.mark.long)
    # The longest first, so that no process is left alone with one at the end.
    items.sort(key=lambda item: item.path.stem not in ("test_console", "test_service"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    return DATA or pytest.skip("GAITID_DATA does not name the folder of real data")


DATA = data_dir()


@pytest.fixture(scope="session")
def demo(tmp_path_factory, worker_id):
    """The processes of one run share it, so that it is filmed once."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared if worker_id == "master" else shared.parent
    with (shared / "demo.json").open("a+") as events:
        fcntl.flock(events, fcntl.LOCK_EX)
        if not os.fstat(events.fileno()).st_size:
            print(json.dumps(records("demo", "--dir", shared / "site", cwd=shared)), file=events, flush=True)
        events.seek(0)
        return shared / "site", json.load(events)


@pytest.fixture(scope="session", autouse=True)
def compiled(request):
    """The demo compiles every kernel, so in a long run all wait for it, and none compiles them again."""
    if sum("demo" in item.fixturenames for item in request.session.items) > 20:
        request.getfixturevalue("demo")


@pytest.fixture(scope="session")
def site(demo):
    """The demo's simulated site, with its three people enrolled. Read only."""
    return demo[0]


@pytest.fixture
def store(site, tmp_path):
    """A copy of the site's store, under the default name."""
    return Path(shutil.copy(site / "gaitid.db", tmp_path))


@pytest.fixture
def start_service(tmp_path):
    services = []

    def start(cameras, env=None, **sections):
        services.append(Service(tmp_path, cameras, sections, env=env))
        return services[-1]

    yield start
    for service in services:
        service.close()
