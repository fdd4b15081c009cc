"""The worker that backs the store up on a schedule, checks each copy, and deletes the oldest."""

import glob
import math
import time
from datetime import UTC, datetime
from pathlib import Path

from gaitid.service.config import BackupSettings
from gaitid.workers.bus import loop
from gaitid.workers.bus.reporter import Reporter
from gaitid.workers.bus.security import Link
from gaitid.workers.common.durations import seconds_of
from gaitid.workers.store.backup import DRAFT_SUFFIX, write_backup
from gaitid.workers.store.errors import StoreError, file_errors
from gaitid.workers.store.reader import read_store

_RETRY_S = 60.0


class BackupWorker(loop.Worker):
    def __init__(self, store_path: Path, settings: BackupSettings, requests: Link) -> None:
        self._store_path, self._folder, self._keep = store_path, Path(settings.folder), settings.keep
        self._pattern = f"{glob.escape(store_path.stem)}-{'[0-9]' * 8}T{'[0-9]' * 6}Z.db"
        self._every_s, self._reporter = seconds_of(settings.every), Reporter("backups", requests)
        # After this it counts on the monotonic clock, so that a clock step neither skips backups nor rotates them out.
        age_s = min((abs(time.time() - each.stat().st_mtime) for each in self._copies()), default=math.inf)
        self._due_s = time.monotonic() + self._every_s - age_s

    def step(self) -> None:
        if time.monotonic() < self._due_s:
            loop.stopping.wait(loop.TICK_S)
            return
        try:
            with loop.beating():
                loop.report("backed up", file=str(self._back_up()))
            self._reporter.problems, wait_s = {}, self._every_s
        except StoreError as error:
            self._reporter.problems = {"backups": f"the last one failed: {error}"}
            wait_s = min(self._every_s, _RETRY_S)
        self._due_s = time.monotonic() + wait_s

    def close(self) -> None:
        self._reporter.close()

    def _back_up(self) -> Path:
        """An old copy is deleted only once the new one is whole, checked and on the disk."""
        target = self._folder / f"{self._store_path.stem}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.db"
        with file_errors(self._folder):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for stale in self._folder.glob(f"{self._pattern}{DRAFT_SUFFIX}*"):
                stale.unlink()
            with read_store(self._store_path) as tables:
                write_backup(tables, target)
            older = [each for each in self._copies() if each != target]
            for each in older[: max(len(older) + 1 - self._keep, 0)]:
                each.unlink()
        return target

    def _copies(self) -> list[Path]:
        return sorted(self._folder.glob(self._pattern))
