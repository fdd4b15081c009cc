"""Recordings that are a folder of pictures, or the pages of one TIFF file."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gaitid.workers.common.errors import InputError

# OpenCV would print its own lines beside our one-line errors.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

TIFF_SUFFIXES = {".tif", ".tiff"}
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".webp", *TIFF_SUFFIXES}
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
_BYTES_AT_ONCE = 32 << 20  # of pages: each read has to seek from the first
_UNIX_TIME = re.compile(r"(?<!\d)([1-3]\d{9})([._,-]?)(\d{1,9})(?!\d)")
_TIME_OF_DAY = re.compile(r"([0-2]\d)[-_:.]?([0-5]\d)[-_:.]?([0-5]\d)([._,-])(\d{1,9})\D*$")
_LEAST_FPS, _MOST_FPS = 2, 250


def image_files(folder: Path) -> list[Path]:
    files = [f for f in folder.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.name[0] != "."]
    if not files:
        raise InputError(f"{folder}: the folder holds no images or videos")
    return in_natural_order(files)


def in_natural_order(files: list[Path]) -> list[Path]:
    """2.png comes before 10.png."""
    return sorted(files, key=lambda f: re.sub(r"\d+", lambda digits: digits[0].zfill(20), f.name.lower()))


def read_image(path: Path, flags: int = _AS_STORED) -> np.ndarray:
    data = np.fromfile(path, np.uint8)
    pixels = cv2.imdecode(data, flags) if data.size else None
    if pixels is None:
        raise InputError(f"{path}: not a readable image")
    return pixels


def is_stack(path: Path) -> bool:
    """A single picture may have a thumbnail for its second page."""
    return path.suffix.lower() in TIFF_SUFFIXES and cv2.imcount(str(path)) > 2


def pages_of(path: Path) -> Iterator[np.ndarray]:
    first_page = cv2.imread(str(path), _AS_STORED)
    if first_page is None:
        raise InputError(f"{path}: not a readable image")
    count = max(1, _BYTES_AT_ONCE // first_page.nbytes)
    for first in itertools.count(0, count):
        _, pages = cv2.imreadmulti(str(path), first, count, flags=_AS_STORED)
        yield from pages
        if len(pages) < count:
            return


def named_times_s(files: list[Path]) -> np.ndarray | None:
    """Where their names hold a Unix time or a time of day: a second, then its fraction or the shot within it."""
    for pattern in (_UNIX_TIME, _TIME_OF_DAY):
        found = [match.groups() for file in files if (match := pattern.search(file.stem))]
        if len(found) < len(files):
            continue
        seconds = np.array([sum(int(part) * 60**n for n, part in enumerate(each[-3::-1])) for each in found])
        rests = [each[-1] for each in found]
        most_shots = max(Counter(seconds.tolist()).values())
        if len(set(seconds)) < 2 or not _LEAST_FPS <= most_shots <= _MOST_FPS:
            continue
        shots = np.array(list(map(int, rests)))
        if found[0][-2] and max(map(len, rests)) <= 2 and shots.max() <= most_shots + 1:
            return seconds + (shots - shots.min()) / (np.ptp(shots) + 1)
        # After a point, it is zeros at the end that go.
        width = 0 if found[0][-2] == "." else max(map(len, rests))
        times_s = seconds + np.array([float(f"0.{rest.zfill(width)}") for rest in rests])
        if np.median(np.diff(np.sort(times_s))) > 1 / _MOST_FPS:
            return times_s
        # A running number follows the second, so that only the seconds tell the rate.
        inner = (seconds > seconds.min()) & (seconds < seconds.max())
        return np.arange(len(files)) / (inner.sum() / (np.ptp(seconds) - 1) if inner.any() else most_shots)
    return None


def numbered_places(files: list[Path]) -> np.ndarray:
    """In frames. Files that are numbered evenly keep their places when some are missing."""
    numbers = np.array([float(re.findall(r"\d+", "0 " + file.stem)[-1][-20:]) for file in files])
    steps = np.diff(numbers)
    step = float(np.median(steps)) if len(steps) else 0.0
    if step > 0 and steps.min() > 0.5 * step and np.mean(steps < 1.5 * step) > 0.6:
        return numbers / step
    return np.arange(len(files), dtype=float)
