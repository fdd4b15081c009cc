"""Finding recordings, and people's folders of them."""

import re
from pathlib import Path

from gaitid.workers.capture.stills import IMAGE_SUFFIXES, in_natural_order, is_stack
from gaitid.workers.common.errors import InputError

SITE_FILE = "site.yaml"
_THUMBNAILS_EACH = 2  # a recorder may keep so many pictures beside each video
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
    images, others, folders = _contents(folder)
    below = [path for each in folders for path in find_recordings(each)]
    if images and is_stack(images[0]):
        return images + others + below
    return [folder] if _are_frames(images, others) and not below else others + below


def segments_in(folder: Path) -> list[Path]:
    """The videos of a folder that is not one of frames, in order."""
    images, others, _ = _contents(folder)
    videos = [each for each in others if each.suffix.lower() not in (".csv", ".npy", ".npz")]
    return in_natural_order(videos) if len(images) <= _THUMBNAILS_EACH * len(videos) else []


def _contents(folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """Its pictures, its other files but for notes, and its folders."""
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = [path for path in entries if not path.is_dir() and path.suffix.lower() not in _NOTE_SUFFIXES]
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    others = [path for path in files if path.suffix.lower() not in IMAGE_SUFFIXES]
    return images, others, [path for path in entries if path.is_dir()]


def _are_frames(images: list[Path], others: list[Path]) -> bool:
    return len(images) > len(others) and not any(
        path.suffix.lower() in _RECORDING_SUFFIXES for path in others
    )


def recordings_at(path: Path) -> list[Path]:
    """A file, or the recordings in a folder."""
    found = find_recordings(path) if path.is_dir() else [path]
    if not found:
        raise InputError(f"{path}: holds no recordings")
    return found


def is_selected(name: str, selection: str | None) -> bool:
    """`selection` is like 1-50,60, and goes by the last number in a name."""
    if selection is None:
        return True
    if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", selection):
        raise InputError(f"--people takes numbers and ranges like 1-50,60, not {selection!r}")
    ranges = [range(int(part.split("-")[0]), int(part.split("-")[-1]) + 1) for part in selection.split(",")]
    return any(int(number) in each for number in re.findall(r"\d+", name)[-1:] for each in ranges)


def people_in(folder: Path, selection: str | None = None) -> list[Path]:
    """A folder for each person."""
    people = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    people = [path for path in people if is_selected(path.name, selection)]
    if not people:
        raise InputError(
            f"{folder}: holds no {'such ' if selection else ''}folders; it needs one for each person"
        )
    return people
