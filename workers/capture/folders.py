"""Finding recordings, and people's folders of them."""

import re
from pathlib import Path

from gaitid.workers.capture.stills import IMAGE_SUFFIXES, is_stack
from gaitid.workers.common.errors import InputError

SITE_FILE = "site.yaml"
_RECORDING_SUFFIXES = {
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
    ".ts",
    ".mts",
}
_NOTE_SUFFIXES = {
    ".txt",
    ".md",
    ".pdf",
    ".json",
    ".yaml",
    ".yml",
    ".xml",
    ".ini",
    ".db",
    ".log",
    ".srt",
    ".thm",
    ".idx",
}


def find_recordings(folder: Path) -> list[Path]:
    """Every recording in or below a folder. Recorders make up suffixes, so all but notes and pictures count."""
    if (folder / SITE_FILE).exists():
        return [folder]
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = [path for path in entries if not path.is_dir() and path.suffix.lower() not in _NOTE_SUFFIXES]
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    others = [path for path in files if path.suffix.lower() not in IMAGE_SUFFIXES]
    below = [path for entry in entries if entry.is_dir() for path in find_recordings(entry)]
    if images and is_stack(images[0]):
        return images + others + below
    is_of_frames = len(images) > len(others) and not any(
        path.suffix.lower() in _RECORDING_SUFFIXES for path in others
    )
    return [folder] if is_of_frames and not below else others + below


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
