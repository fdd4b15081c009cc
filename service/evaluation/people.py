"""Choosing people's folders from a data set."""

import re
from pathlib import Path

from workers.common.errors import InputError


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
