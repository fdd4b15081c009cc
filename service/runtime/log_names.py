"""Names in the service's own log files: how they are written, and changing or erasing them afterwards."""

import fcntl
import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from workers.common.errors import InputError

_VERDICT = re.compile(r'(?: verdict=|"verdict": ")(\w+)')
_SCORE = re.compile(r' score=[\d.e-]+|, "score": [\d.e-]+')


def as_word(value: Any) -> str:
    """Quoted and escaped unless plain, so that no value can forge a line or a field."""
    text = str(value)
    return text if re.fullmatch(r"[\w.:/@*,+-]+", text) else repr(text)


def old_log_files(path: Path) -> list[Path]:
    return [each for each in path.parent.glob(f"{glob.escape(path.name)}.*") if each.suffix[1:].isdecimal()]


@contextmanager
def log_lock(path: Path) -> Iterator[None]:
    """Held while a line is written or files are rewritten. It is on the folder, as the files are renamed."""
    descriptor = os.open(path.absolute().parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def change_name_in_logs(log_file: str | None, name: str, new_name: str | None) -> None:
    """With no new name, their lines become a stranger's."""
    if log_file is None or not Path(log_file).parent.is_dir():
        return
    path = Path(log_file)
    try:
        with log_lock(path):
            for each in filter(Path.exists, [path, *old_log_files(path)]):
                _rewrite(each, name, new_name)
    except OSError as error:
        raise InputError(
            f"the store is changed, but {error.filename} still holds the name: {error.strerror}"
        ) from error


def _rewrite(path: Path, name: str, new_name: str | None) -> None:
    """In place, so that the file keeps its owner and the service's handle on it stays good."""
    with path.open("r+", encoding="utf-8", errors="surrogateescape", newline="") as file:
        text = before = file.read()
        for old, new in zip(_answers(name), _answers(new_name), strict=True):
            text = text.replace(old, new)
        if text != before:
            lines = text.splitlines(keepends=True)
            file.seek(0)
            file.writelines(_SCORE.sub("", line) if _is_unknown(line) else line for line in lines)
            file.truncate()


def _answers(name: str | None) -> tuple[str, str]:
    """How a line of text, and one of JSON, gives this answer."""
    if name is None:
        return " verdict=unknown ", '"verdict": "unknown", '
    return (
        f" verdict=identified person={as_word(name)} ",
        f'"verdict": "identified", "person": {json.dumps(name)}, ',
    )


def _is_unknown(line: str) -> bool:
    """By its first verdict, as a name that follows may hold any text."""
    verdict = _VERDICT.search(line)
    return verdict is not None and verdict[1] == "unknown"
