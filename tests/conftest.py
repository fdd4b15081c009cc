import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

# Every kernel runs with its indexes checked. numba's cache ignores that switch, so the tests have their own.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parent / "__pycache__" / "numba")
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from benchmarks.common import data_dir, records
from tests.harness import Service

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that need the demo's site share one process, so that it is made once."""
    for item in items:
        if "demo" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("site"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    return DATA or pytest.skip("GAITID_DATA does not name the folder of real data")


DATA = data_dir()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    return folder, records("demo", "--dir", folder, cwd=folder)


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
