"""One line for each thing that happened, as text or JSON."""

import contextlib
import logging
import os
import re
import sys
from datetime import datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import structlog
from structlog.typing import EventDict

from gaitid.service.config import LogSettings
from gaitid.service.runtime.log_names import as_word, log_lock, old_log_files
from gaitid.workers.common.durations import DAY_S
from gaitid.workers.common.errors import InputError

_MAX_OLD_FILES = 99


def set_up_logs(settings: LogSettings) -> None:
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stderr)]
    logging.raiseExceptions = False  # a full disk is reported once, by health, and not for every line
    if settings.file:
        try:
            os.umask(0o077)
            handlers.append(
                _LockedHandler(settings.file, "a", int(settings.max_mb * 2**20), _MAX_OLD_FILES, "utf-8")
            )
        except OSError as error:
            raise InputError(f"{settings.file}: cannot write the log: {error.strerror}") from error
    logging.basicConfig(format="%(message)s", level=logging.INFO, handlers=handlers, force=True)
    render: Any = (
        structlog.processors.JSONRenderer()
        if settings.format == "json"
        else lambda _, __, entry: text_line(entry)
    )
    structlog.configure(
        processors=[structlog.processors.add_log_level, _stamped, render],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def expire_logs(settings: LogSettings, now_s: float | None) -> None:
    """Start a new file each day, and delete those past their retention at a time that can be trusted."""
    for handler in logging.getLogger().handlers:
        if isinstance(handler, RotatingFileHandler):
            path = Path(handler.baseFilename)
            try:
                with log_lock(path):
                    _roll_over_daily(handler, path)
                    for old in old_log_files(path):
                        if now_s and old.stat().st_mtime < now_s - DAY_S * settings.retention_days:
                            old.unlink()
            except OSError as error:
                structlog.get_logger().warning("cannot tidy the log files", cause=str(error))


class _LockedHandler(RotatingFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError), log_lock(Path(self.baseFilename)):
            super().emit(record)


def _roll_over_daily(handler: RotatingFileHandler, path: Path) -> None:
    with path.open("rb") as file:
        first_day = re.search(rb"\d{4}-\d\d-\d\d", file.readline())
    if first_day and first_day[0].decode() != datetime.now().date().isoformat():
        handler.doRollover()


def _stamped(_: Any, __: str, entry: EventDict) -> EventDict:
    fields = {key: value for key, value in entry.items() if value is not None}
    return {"time": datetime.now().astimezone().isoformat(timespec="milliseconds"), **fields}


def text_line(entry: EventDict) -> str:
    start = f"{entry.pop('time')} {entry.pop('level'):<7} {entry.pop('event'):<18}"
    return " ".join([start, *(f"{key}={as_word(value)}" for key, value in entry.items())]).rstrip()
