"""One line for each thing that happened, as text or JSON."""

import logging
import os
import re
import sys
from datetime import datetime
from typing import Any

import structlog
from structlog.typing import EventDict

from service.config import LogSettings
from workers.errors import InputError


def set_up_logs(settings: LogSettings, quiet: bool = False) -> None:
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stderr)]
    handlers[0].setLevel(logging.WARNING if quiet else logging.INFO)
    if settings.file:
        try:
            os.close(os.open(settings.file, os.O_CREAT | os.O_WRONLY, 0o600))
            handlers.append(logging.FileHandler(settings.file, encoding="utf-8"))
        except OSError as error:
            raise InputError(f"{settings.file}: cannot write the log: {error.strerror}") from error
    logging.basicConfig(format="%(message)s", level=logging.INFO, handlers=handlers, force=True)
    render: Any = structlog.processors.JSONRenderer() if settings.format == "json" else _as_text
    structlog.configure(
        processors=[structlog.processors.add_log_level, _stamped, render],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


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
