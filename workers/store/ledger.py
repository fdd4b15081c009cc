"""What no restored backup may undo: who and what was removed, and each person's latest expiry.

Each is a text file beside the store that only grows. They hold random ids, which say nothing of anybody.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gaitid.workers.store.errors import file_errors
from gaitid.workers.store.files import beside, open_owned

_EXPIRY_LINE = re.compile(r"^(\w+) (\d+) ([\d.]+|never);$", re.MULTILINE)


class Expiry(NamedTuple):
    revision: int
    expires_s: float | None


class Ledger:
    def __init__(self, store_path: Path) -> None:
        self._store_path = store_path
        self._removed_path, self._expiries_path = beside(store_path, "erased"), beside(store_path, "expiries")

    def removed_ids(self) -> list[str]:
        return self._read(self._removed_path).split()

    def record_removals(self, uids: list[str]) -> None:
        """Of people, walks and lessons."""
        if uids:
            self._append(self._removed_path, uids)

    def expiries(self) -> dict[str, Expiry]:
        """By person. Lines are added in order of revision, so the last one counts."""
        return {
            uid: Expiry(int(revision), None if moment == "never" else float(moment))
            for uid, revision, moment in _EXPIRY_LINE.findall(self._read(self._expiries_path))
        }

    def record_expiries(self, expiries: dict[str, Expiry]) -> None:
        """With none, it only makes the file, by which a store that has gone missing is noticed."""
        lines = (f"{uid} {each.revision} {each.expires_s or 'never'};" for uid, each in expiries.items())
        if expiries or not self._expiries_path.exists():
            self._append(self._expiries_path, lines)

    def _read(self, path: Path) -> str:
        with file_errors(path):
            return path.read_text(errors="replace") if path.exists() else ""

    def _append(self, path: Path, lines: Iterable[str]) -> None:
        with (
            file_errors(path),
            os.fdopen(open_owned(self._store_path, path, os.O_APPEND | os.O_WRONLY), "w") as file,
        ):
            # The first break ends a line that a full disk cut short.
            file.writelines(f"\n{line}\n" for line in lines)
            file.flush()
            os.fsync(file)
