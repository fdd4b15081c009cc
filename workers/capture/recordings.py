"""Videos, image folders and numpy files, read one grey frame at a time."""

import itertools
import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from workers.bus.validation import MAX_SIDE_PX, MIN_SIDE_PX
from workers.common.errors import InputError

# FFmpeg and OpenCV would print their own lines beside our one-line errors, stream passwords included.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp"}
SITE_FILE = "site.yaml"
FILE_SUFFIXES = {
    ".csv",
    ".npy",
    ".npz",
    ".mp4",
    ".m4v",
    ".mkv",
    ".avi",
    ".mov",
    ".webm",
    ".mpg",
    ".mpeg",
    ".ts",
    ".wmv",
}
DEFAULT_FPS = 30.0
_GREY_16_FORMATS = {cv2.VideoWriter.fourcc("Y", "1", "\0", "\x10")}
_TEXT_AS_VIDEO = cv2.VideoWriter.fourcc(*"ansi")  # FFmpeg plays any .txt file as terminal art


@dataclass
class Recording:
    fps: float
    frame_count: int  # 0 where the file does not say
    frames: Iterator[tuple[float, np.ndarray]]  # seconds since the first frame, (H, W) pixels
    numbered_from_s: float = 0.0  # where its first frame stands, if its files are numbered


def exact_time(time_s: float) -> float:
    """Round so that adding a Unix time loses nothing, and a replay decides exactly as `identify` does."""
    return round(time_s * 2**20) / 2**20


def open_recording(path: Path, fps: float | None = None) -> Recording:
    """Open any form of recording. `fps` overrides the file's own rate, or stands in for a missing one."""
    if fps is not None and not 1 <= fps <= 1000:
        raise InputError(f"the frame rate must be between 1 and 1000, not {fps:g}")
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        recording = _open_folder(path, fps or DEFAULT_FPS)
    elif path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")
    elif path.suffix.lower() in (".npy", ".npz"):
        rate = fps or DEFAULT_FPS
        recording = Recording(
            rate, 0, ((index / rate, pixels) for index, pixels in enumerate(_array_frames(path)))
        )
    else:
        recording = _open_video(path, fps)
    frames = _checked(recording.frames, path)
    recording.frames = itertools.chain([next(frames)], frames)  # fail now, not at first use
    return recording


def find_recordings(folder: Path) -> list[Path]:
    """Every recording in or below a folder. Notes and hidden files are passed over."""
    if (folder / SITE_FILE).exists():
        return [folder]
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    found = [path for path in entries if path.suffix.lower() in FILE_SUFFIXES and not path.is_dir()]
    found += [path for entry in entries if entry.is_dir() for path in find_recordings(entry)]
    holds_frames = any(path.suffix.lower() in IMAGE_SUFFIXES for path in entries)
    return found or ([folder] if holds_frames else [])


def recordings_at(path: Path) -> list[Path]:
    """A file, or the recordings in a folder."""
    found = find_recordings(path) if path.is_dir() else [path]
    if not found:
        raise InputError(f"{path}: holds no recordings")
    return found


def people_in(folder: Path, selection: str | None = None) -> list[Path]:
    """A folder for each person. `selection` is like 1-50,60, and goes by the number in a folder's name."""
    people = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    if selection is not None:
        if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", selection):
            raise InputError(f"--people takes numbers and ranges like 1-50,60, not {selection!r}")
        ranges = [
            range(int(part.split("-")[0]), int(part.split("-")[-1]) + 1) for part in selection.split(",")
        ]
        numbers = {path: re.findall(r"\d+", path.name) for path in people}
        people = [
            path
            for path in people
            if numbers[path] and any(int(numbers[path][-1]) in each for each in ranges)
        ]
    if not people:
        raise InputError(
            f"{folder}: holds no {'such ' if selection else ''}folders; it needs one for each person"
        )
    return people


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


def image_files(folder: Path) -> list[Path]:
    """A folder's images in natural order: 2.png before 10.png."""
    files = [f for f in folder.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.name[0] != "."]
    if not files:
        raise InputError(f"{folder}: the folder holds no images")
    return sorted(files, key=lambda f: re.sub(r"\d+", lambda digits: digits[0].zfill(20), f.name.lower()))


def read_image(path: Path) -> np.ndarray:
    data = np.fromfile(path, np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH) if data.size else None
    if pixels is None:
        raise InputError(f"{path}: not a readable image")
    return pixels


def _open_folder(folder: Path, fps: float) -> Recording:
    files = image_files(folder)
    # Files that are numbered evenly keep their places in time when some are missing.
    numbers = np.array([float(re.findall(r"\d+", "0 " + file.stem)[-1][-20:]) for file in files])
    steps = np.diff(numbers)
    step = float(np.median(steps)) if len(steps) else 0.0
    if step > 0 and steps.min() > 0.5 * step and np.mean(steps < 1.5 * step) > 0.6:
        places = numbers / step
    else:
        places = np.arange(len(files), dtype=float)
    times_s = ((places - places[0]) / fps).tolist()
    return Recording(fps, len(files), zip(times_s, map(read_image, files), strict=True), places[0] / fps)


def _checked(frames: Iterator[tuple[float, np.ndarray]], path: Path) -> Iterator[tuple[float, np.ndarray]]:
    first = None
    for index, (time_s, pixels) in enumerate(frames):
        if first is None:
            first = pixels
            _check_format(pixels.shape, pixels.dtype, path)
        elif (pixels.shape, pixels.dtype) != (first.shape, first.dtype):
            raise InputError(f"{path}: frame {index + 1} differs in size or depth from the first")
        yield exact_time(time_s), pixels
    if first is None:
        raise InputError(f"{path}: holds no frames that can be read")


def _check_format(shape: tuple[int, ...], dtype: np.dtype, path: Path) -> None:
    if dtype.kind not in "ub" or dtype.itemsize > 2:
        raise InputError(f"{path}: pixels must be 8-bit or 16-bit unsigned integers, not {dtype}")
    if not all(MIN_SIDE_PX <= side <= MAX_SIDE_PX for side in shape):
        raise InputError(
            f"{path}: frames are {shape[1]}x{shape[0]}; each side must be {MIN_SIDE_PX} to {MAX_SIDE_PX} px"
        )


def _open_video(path: Path, fps: float | None) -> Recording:
    # An absolute path, so that FFmpeg never takes a file's name for a protocol.
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    if not video.isOpened() or video.get(cv2.CAP_PROP_FOURCC) == _TEXT_AS_VIDEO:
        raise InputError(f"{path}: not a video, or truncated")
    if video.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) in _GREY_16_FORMATS:
        video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    own_fps = video.get(cv2.CAP_PROP_FPS)
    own_fps = own_fps if own_fps > 0 else DEFAULT_FPS
    frame_count = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0)

    def frames() -> Iterator[tuple[float, np.ndarray]]:
        count, time_s = 0, -1 / own_fps
        while (read := video.read())[0]:
            stamp_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stamp_s if stamp_s > time_s else time_s + 1 / own_fps
            yield count / fps if fps else time_s, to_grey(read[1])
            count += 1
        # Some containers only estimate the count from the duration, so the times must fall short too.
        if max(count, time_s * own_fps + 1) < frame_count - max(3, 0.02 * frame_count):
            raise InputError(f"{path}: truncated: only {count} of {frame_count} frames can be read")

    return Recording(fps or own_fps, frame_count, frames())


def _array_frames(path: Path) -> Iterator[np.ndarray]:
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as stream:
                yield from _stream_array(stream, path)
            return
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if len(names) != 1 and "frames.npy" not in names:
                raise InputError(f"{path}: holds {len(names)} arrays; expected one, or one named 'frames'")
            with archive.open(names[0] if len(names) == 1 else "frames.npy") as member:
                yield from _stream_array(cast(BufferedIOBase, member), path)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a numpy file, or truncated") from error


def _stream_array(stream: BufferedIOBase, path: Path) -> Iterator[np.ndarray]:
    """np.load would unpack the whole array; this holds one frame."""
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(stream)
    if len(shape) != 3:
        raise InputError(f"{path}: the array's shape is {shape}; expected (frames, height, width)")
    _check_format(shape[1:], dtype, path)
    if fortran_order and math.prod(shape) > 2**28:
        raise InputError(f"{path}: too large to read in column order; save np.ascontiguousarray(frames)")
    per_read = max(shape[0], 1) if fortran_order else 1
    for _ in range(shape[0] // per_read):
        block = np.empty(per_read * shape[1] * shape[2], dtype)
        if stream.readinto(block.view(np.uint8).data) < block.nbytes:
            raise EOFError
        for pixels in block.reshape((per_read, *shape[1:]), order="F" if fortran_order else "C"):
            yield (
                pixels * np.uint8(255)
                if dtype.kind == "b"
                else np.ascontiguousarray(pixels, dtype.newbyteorder("="))
            )
