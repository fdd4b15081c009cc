"""Capture, vision and identification in three network namespaces, over CURVE, through a partition. Needs root."""

import json
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.common import GAITID, records
from benchmarks.load import copies
from benchmarks.site import enrolled_traffic

ROLES = ("capture", "vision", "identification")
PARTITION_S = 20


def ip(arguments: str) -> None:
    subprocess.run(["ip", *arguments.split()], check=True)


def drill(folder: Path, stack: ExitStack) -> None:
    hosts = {"identification": "tcp://10.77.2.2:5560", "vision": ["tcp://10.77.1.2:5561"]}
    config = {"cameras": copies(2, source=enrolled_traffic(folder, 6)), "keys": "keys", "hosts": hosts}
    (folder / "config.yaml").write_text(
        json.dumps(config | {"events": {"endpoint": "tcp://10.77.2.2:5556"}}, default=str)
    )
    for command in (["init"], ["add", "listed"], ["add", "unlisted"]):
        records("keys", *command, cwd=folder)
    (folder / "keys/subscribers/unlisted.key").unlink()
    for role in ROLES:
        ip(f"netns add gaitid-{role}")
        stack.callback(ip, f"netns del gaitid-{role}")
        ip(f"-n gaitid-{role} link set lo up")
    for net, pair in enumerate((ROLES[:2], ROLES[1:]), 1):
        ip(f"link add net{net} netns gaitid-{pair[0]} type veth peer net{net} netns gaitid-{pair[1]}")
        for host, role in enumerate(pair, 1):
            ip(f"-n gaitid-{role} address add 10.77.{net}.{host}/24 dev net{net}")
            ip(f"-n gaitid-{role} link set net{net} up")

    def start(role: str, name: str, *arguments: str) -> Path:
        output = stack.enter_context((folder / f"{name}.out").open("w"))
        process = subprocess.Popen(
            ["ip", "netns", "exec", f"gaitid-{role}", *GAITID, *arguments],
            cwd=folder,
            stdout=output,
            stderr=output,
        )
        stack.callback(process.wait)
        stack.callback(process.terminate)
        return Path(output.name)

    def until_named() -> float:
        started_s, before = time.monotonic(), listed.read_text().count("identified")
        while listed.read_text().count("identified") == before:
            if time.monotonic() - started_s > 60:
                raise RuntimeError("".join(path.read_text() for path in folder.glob("*.out")))
            time.sleep(0.1)
        return time.monotonic() - started_s

    for role in ROLES:
        start(role, role, "run", "--only", role)
    listed, unlisted = (start("vision", key, "watch", "--key", key) for key in ("listed", "unlisted"))
    until_named()
    for state in ("down", "up"):
        for net in (1, 2):
            ip(f"-n gaitid-vision link set net{net} {state}")
        time.sleep(PARTITION_S * (state == "down"))
    time.sleep(0.1)
    back_s, started_s = time.time(), time.monotonic()
    while not any(
        event["person"] and event["time"] > back_s for event in records("events", "--last", 9, cwd=folder)
    ):
        until_named()
    print(f"a new name {time.monotonic() - started_s:.1f} s after a partition of {PARTITION_S} s;", end=" ")
    until_named()
    print(
        f"the unlisted key heard {unlisted.read_text().count('identified')} names,",
        f"the listed one {listed.read_text().count('identified')}",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        drill(Path(scratch), cleanup)
