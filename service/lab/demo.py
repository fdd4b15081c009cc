"""The demo: a simulated site, run through the real commands and processes, and held against the truth."""

import re
import socket
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from gaitid.service.config import load_config
from gaitid.service.runtime.layout import links_for
from gaitid.workers.bus.subscriber import Subscriber
from gaitid.workers.common.errors import InputError


def free_port() -> int:
    """With the next one free too, for catching up."""
    while True:
        with socket.socket() as probe, socket.socket() as second, suppress(OSError, OverflowError):
            probe.bind(("127.0.0.1", 0))
            second.bind(("127.0.0.1", probe.getsockname()[1] + 1))
            return int(probe.getsockname()[1])


def gaitid(config_path: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "gaitid", *arguments, "-c", str(config_path)]


@contextmanager
def compile_meanwhile() -> Iterator[None]:
    """On a first run numba has every kernel to compile, which can overlap the filming."""
    with ExitStack() as running:
        for part in ("warm_up_segmentation", "warm_up_analysis"):
            code = f"from gaitid.workers.vision.warm_up import {part}; {part}(['thermal', 'stereo'])"
            running.enter_context(subprocess.Popen([sys.executable, "-P", "-c", code]))
        yield


def enrol(folder: Path) -> None:
    command = gaitid(folder / "config.yaml", "enroll", "--folders", str(folder / "enroll"))
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise InputError("the demo's enrolment failed")


_CONSOLE_SECTIONS = """console_port: {port}
review: {{ keep: 1h }}
alerts:
  stranger: {{ verdicts: [unknown], zones: [exit], cooldown: 1m }}
"""


@contextmanager
def _set_up_to_play(config_path: Path, console_port: int | None) -> Iterator[None]:
    """With a console the site loops, and its config stays so. Without, it is hurried through, this once."""
    text = config_path.read_text()
    setting = "loop: true" if console_port else "replay: fast"
    changed = re.sub(r"(?m)^( +)source: .*\n", rf"\g<0>\1{setting}\n", text)
    config_path.write_text(changed + (_CONSOLE_SECTIONS.format(port=console_port) if console_port else ""))
    try:
        yield
    finally:
        if not console_port:
            config_path.write_text(text)


def play(folder: Path, console_port: int | None) -> Iterator[dict[str, Any]]:
    """Run the service until its recordings finish, and yield what a subscriber hears."""
    config_path = folder / "config.yaml"
    subscriber = Subscriber(links_for(load_config(config_path)), since=0)
    with (
        _set_up_to_play(config_path, console_port),
        closing(subscriber.socket),
        (folder / "service.log").open("w") as log,
        subprocess.Popen(gaitid(config_path, "run"), stderr=log) as service,
    ):
        try:
            while service.poll() is None or subscriber.socket.poll(0):
                yield from (
                    event for topic, event in subscriber.messages(0.1) if topic.startswith("identity.")
                )
        finally:
            service.terminate()
    if service.returncode:
        raise InputError(f"the demo's service failed; see {folder / 'service.log'}")


class Referee:
    """Pairs each track with the pass that it follows. The order of leaving alone decides, never the name given."""

    def __init__(self, truth: list[dict[str, Any]]) -> None:
        ordered = sorted(truth, key=lambda each: each["end_s"])
        self._passes: dict[str, Iterator[dict[str, Any]]] = defaultdict(lambda: iter(ordered))  # by zone

    def truth_of(self, event: dict[str, Any]) -> dict[str, Any] | None:
        """The pass that an `end` event belongs to."""
        return next(self._passes[event["zone"]], None) if event["phase"] == "end" else None
