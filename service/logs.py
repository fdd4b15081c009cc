"""One line for each thing that happened, as text or JSON."""

import contextlib
import glob
import logging
import os
import re
import sys
import time
from datetime import datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import structlog
from structlog.typing import EventDict

from service.config import LogSettings
from workers.errors import InputError

_MAX_OLD_FILES = 99


def set_up_logs(settings: LogSettings) -> None:
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stderr)]
    logging.raiseExceptions = False  # a full disk is reported once, by health, and not for every line
    if settings.file:
        try:
            os.umask(0o077)
            handlers.append(
                RotatingFileHandler(settings.file, "a", int(settings.max_mb * 2**20), _MAX_OLD_FILES, "utf-8")
            )
        except OSError as error:
            raise InputError(f"{settings.file}: cannot write the log: {error.strerror}") from error
    logging.basicConfig(format="%(message)s", level=logging.INFO, handlers=handlers, force=True)
    render: Any = structlog.processors.JSONRenderer() if settings.format == "json" else _as_text
    structlog.configure(
        processors=[structlog.processors.add_log_level, _stamped, render],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def expire_logs(settings: LogSettings) -> None:
    """Start a new file each day, and delete those past their retention."""
    for handler in logging.getLogger().handlers:
        if isinstance(handler, RotatingFileHandler):
            with contextlib.suppress(OSError, ValueError):
                path = Path(handler.baseFilename)
                with path.open("rb") as file:
                    first_day = re.search(rb"\d{4}-\d\d-\d\d", file.read(4096))
                if first_day and first_day[0].decode() != datetime.now().date().isoformat():
                    handler.doRollover()
                for old in path.parent.glob(f"{glob.escape(path.name)}.[0-9]*"):
                    if (
                        old.suffix[1:].isdecimal()
                        and old.stat().st_mtime < time.time() - 86_400 * settings.retention_days
                    ):
                        old.unlink()


def as_word(value: Any) -> str:
    """Quoted and escaped unless plain, so that no value can forge a line or a field."""
    text = str(value)
    return text if re.fullmatch(r"[\w.:/@*,+-]+", text) else repr(text)


def _stamped(_: Any, __: str, entry: EventDict) -> EventDict:
    fields = {key: value for key, value in entry.items() if value is not None}
    return {"time": datetime.now().astimezone().isoformat(timespec="milliseconds"), **fields}


def _as_text(_: Any, __: str, entry: EventDict) -> str:
    start = f"{entry.pop('time')} {entry.pop('level'):<7} {entry.pop('event'):<18}"
    return " ".join([start, *(f"{key}={as_word(value)}" for key, value in entry.items())]).rstrip()
