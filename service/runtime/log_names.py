"""Names in the service's own log files: how they are written, and changing or erasing them afterwards."""

import ast
import fcntl
import glob
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gaitid.workers.common.errors import InputError

NewName = Callable[[str], str | None]

_PLAIN = r"[\w.:/@*,+-]+"
_IN_SINGLE_QUOTES, _IN_DOUBLE_QUOTES = r"'(?:[^'\\]|\\.)*'", r'"(?:[^"\\]|\\.)*"'
_TEXT_ANSWER = re.compile(
    rf" verdict=identified person=(?P<name>{_PLAIN}|{_IN_SINGLE_QUOTES}|{_IN_DOUBLE_QUOTES})(?P<score> score=\S+)?"
)
_JSON_ANSWER = re.compile(
    rf'"verdict": "identified", "person": (?P<name>{_IN_DOUBLE_QUOTES})(?P<score>, "score": [\d.e-]+)?'
)


def as_word(value: Any) -> str:
    """Quoted and escaped unless plain, so that no value can forge a line or a field."""
    text = str(value)
    return text if re.fullmatch(_PLAIN, text) else repr(text)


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


def change_names_in_logs(log_file: str | None, new_name_of: NewName) -> None:
    """The lines of whoever gets no new name become a stranger's."""
    if log_file is None or not Path(log_file).parent.is_dir():
        return
    path = Path(log_file)
    try:
        with log_lock(path):
            for each in filter(Path.exists, [path, *old_log_files(path)]):
                _rewrite(each, new_name_of)
    except OSError as error:
        raise InputError(
            f"the store is changed, but {error.filename} still holds the name: {error.strerror}"
        ) from error


def change_name_in_logs(log_file: str | None, name: str, new_name: str | None) -> None:
    change_names_in_logs(log_file, lambda each: new_name if each == name else each)


def _rewrite(path: Path, new_name_of: NewName) -> None:
    """In place, so that the file keeps its owner and the service's handle on it stays good."""

    def in_text(answer: re.Match[str]) -> str:
        word = answer["name"]
        name = new_name_of(ast.literal_eval(word) if word[0] in "'\"" else word)
        if name is None:
            return " verdict=unknown"
        return f" verdict=identified person={as_word(name)}{answer['score'] or ''}"

    def in_json(answer: re.Match[str]) -> str:
        name = new_name_of(json.loads(answer["name"]))
        if name is None:
            return '"verdict": "unknown"'
        return f'"verdict": "identified", "person": {json.dumps(name)}{answer["score"] or ""}'

    with path.open("r+", encoding="utf-8", errors="surrogateescape", newline="") as file:
        before = file.readlines()
        lines = [
            _JSON_ANSWER.sub(in_json, line, 1) if line[0] == "{" else _TEXT_ANSWER.sub(in_text, line, 1)
            for line in before
        ]
        if lines != before:
            file.seek(0)
            file.writelines(lines)
            file.truncate()
