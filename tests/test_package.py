"""What is installed."""

import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

from benchmarks.common import gaitid

ROOT = Path(__file__).parents[1]


def test_the_version():
    assert gaitid("--version").stdout == f"gaitid {version('gaitid')}\n"


def test_the_wheel_installs_one_name_with_all_of_its_files(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    sources = (path for folder in ("service", "workers") for path in (ROOT / folder).rglob("*.*"))
    wanted = {f"gaitid/{path.relative_to(ROOT)}" for path in sources if "__pycache__" not in path.parts}
    assert packed >= wanted | {"gaitid/py.typed"} and all(name.startswith("gaitid/") for name in packed)
