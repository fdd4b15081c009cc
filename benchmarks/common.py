"""The real data, and the gaitid command as users call it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from gaitid.workers.capture.recordings import open_recording
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common import strict_yaml
from gaitid.workers.vision.head.rig import Rig
from gaitid.workers.vision.silhouette.floor import FloorMap
from gaitid.workers.vision.stage import Stage
from gaitid.workers.vision.stages import stage_for

GAITID = [sys.executable, "-P", "-m", "gaitid"]


def data_dir() -> Path | None:
    folder = Path(os.environ.get("GAITID_DATA", "/nonexistent"))
    return folder.resolve() if folder.is_dir() else None


def require_data() -> Path:
    return data_dir() or sys.exit("skipped: GAITID_DATA does not name the folder of real data")


def gaitid(*arguments: Any, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*GAITID, *map(str, arguments)], capture_output=True, text=True, **options)


def records(*arguments: Any, **options: Any) -> list[dict[str, Any]]:
    """What a command that must succeed prints with --json."""
    result = gaitid(*arguments, "--json", **options)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return [json.loads(line) for line in result.stdout.splitlines()]


def frames_of(path: Path) -> list[np.ndarray]:
    return [pixels for _, pixels in open_recording(path).frames]


def enrol(store: Path, recordings: dict[str, list[Path]], *options: Any) -> list[dict[str, Any]]:
    folder = store.with_suffix(".people")
    for person, paths in recordings.items():
        (folder / person).mkdir(parents=True)
        for index, path in enumerate(paths):
            (folder / person / f"{index:03}-{path.name}").symlink_to(path)
    result = gaitid("enroll", "--folders", folder, "--store", store, "--json", *options)
    if result.returncode not in (0, 1):  # 1 if somebody could not be enrolled
        raise RuntimeError(result.stderr)
    return [json.loads(line) for line in result.stdout.splitlines()]


def a_stage(name: str = "a", rig: Rig | None = None, floor: FloorMap | None = None, **settings: Any) -> Stage:
    """A camera's stage, from a calibration that is not in a file."""
    with tempfile.TemporaryDirectory() as folder:
        for key, calibration in (("rig", rig), ("floor", floor)):
            if calibration:
                strict_yaml.save(Path(folder, key), calibration)
                settings[key] = f"{folder}/{key}"
        return stage_for(name, CameraSettings(source=name, **settings))
