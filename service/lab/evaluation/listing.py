"""Whose each recording in a data set is: by its place in a folder, or by its row in a CSV file."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gaitid.workers.capture.folders import find_recordings, is_selected, people_in
from gaitid.workers.common.errors import InputError
from gaitid.workers.common.spreadsheets import table_in

MAX_LIST_MB = 64
_FULL_CIRCLE_DEG = 360


class Entry(NamedTuple):
    path: Path
    person: str
    walk: str  # the same for one walk's views
    view_deg: float  # NaN if it has none


def entries_of(source: Path, people: str | None) -> list[Entry]:
    if not source.is_file():
        return [
            _in_folder(person, path)
            for person in people_in(source, people)
            for path in find_recordings(person)
        ]
    if source.stat().st_size > MAX_LIST_MB << 20:
        raise InputError(f"{source}: a list may be {MAX_LIST_MB} MB at most")
    try:
        return [each for each in _in_list(source) if is_selected(each.person, people)]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{source}: not CSV text in UTF-8: {error}") from error


def _in_folder(person: Path, path: Path) -> Entry:
    if path.parent != person and _is_named_for_its_view(path):
        return Entry(path, person.name, str(path.parent.relative_to(person)), float(path.stem))
    return Entry(path, person.name, str(path.relative_to(person).with_suffix("")), math.nan)


def _is_named_for_its_view(path: Path) -> bool:
    return bool(re.fullmatch(r"\d{1,3}", path.stem)) and int(path.stem) < _FULL_CIRCLE_DEG


def _in_list(source: Path) -> Iterator[Entry]:
    with source.open(encoding="utf-8-sig", newline="") as file:
        names, rows = table_in(file, source, ["path", "person"])
        for where, cells in rows:
            yield _entry_from(dict(zip(names, cells, strict=True)), source.parent, where)


def _entry_from(cells: dict[str, str], folder: Path, where: str) -> Entry:
    if not (cells.get("path") and cells.get("person")):
        raise InputError(f"{where}: needs both a path and a person")
    path, view = folder / cells["path"], cells.get("view", "").replace(",", ".")
    if not path.exists():
        raise InputError(f"{where}: {path}: no such file or folder")
    if view and not re.fullmatch(r"-?\d{1,3}(\.\d*)?([eE][-+]?0?\d)?", view):
        raise InputError(f"{where}: the view must be in degrees, not {view[:40]!r}")
    view_deg = float(view) % _FULL_CIRCLE_DEG if view else math.nan
    is_in_walks_folder = _is_named_for_its_view(path) and float(path.stem) == view_deg
    return Entry(
        path,
        " ".join(cells["person"].split()),  # or a no-break space would make another person
        cells.get("walk") or (path.parent.name if is_in_walks_folder else path.stem),
        view_deg,
    )
