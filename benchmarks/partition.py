"""The Kubernetes manifests' own commands, config and keys, each pod in a network namespace, through a partition.

It needs root. A recording stands in for the camera, and each namespace's hosts file for the cluster's DNS.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from benchmarks.common import records
from benchmarks.site import enrolled_traffic

MANIFESTS = Path(__file__).parents[1] / "deploy/kubernetes"
PODS = {  # by DNS name: its manifest, and its index
    "identification": ("identification", 0),
    "vision-0.vision": ("vision", 0),
    "vision-1.vision": ("vision", 1),
    "capture": ("capture", 0),
}
ADDRESSES = {name: f"10.77.0.{number}" for number, name in enumerate(PODS, 1)}
PARTITION_S = 20


def ip(arguments: str) -> None:
    subprocess.run(["ip", *arguments.split()], check=True)


def join_namespaces(stack: ExitStack) -> None:
    for name in ("switch", *PODS):
        ip(f"netns add gaitid-{name}")
        stack.callback(ip, f"netns del gaitid-{name}")
    ip("-n gaitid-switch link add name switch up type bridge")
    for port, (name, address) in enumerate(ADDRESSES.items()):
        ip(f"link add eth0 netns gaitid-{name} type veth peer port{port} netns gaitid-switch")
        ip(f"-n gaitid-switch link set port{port} up master switch")
        ip(f"-n gaitid-{name} address add {address}/24 dev eth0")
        for device in ("lo", "eth0"):
            ip(f"-n gaitid-{name} link set {device} up")
        (etc := Path(f"/etc/netns/gaitid-{name}")).mkdir(parents=True)
        stack.callback(shutil.rmtree, etc)
        (etc / "hosts").write_text("".join(f"{address} {name}\n" for name, address in ADDRESSES.items()))


def start_pod(name: str, folder: Path, config: dict[str, Any], stack: ExitStack) -> None:
    (manifest, index), own = PODS[name], folder / name
    pod = list(yaml.safe_load_all((MANIFESTS / f"{manifest}.yaml").read_text()))[-1]["spec"]["template"][
        "spec"
    ]
    (own / "keys").mkdir(parents=True)
    for item in pod["volumes"][-1]["secret"]["items"]:
        shutil.copy(folder / "keys" / item["key"], own / "keys" / item["path"])
    (own / "config.yaml").write_text(json.dumps(config | {"keys": "keys"}))
    environment = os.environ | {
        "POD_INDEX": str(index),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    command = ["ip", "netns", "exec", f"gaitid-{name}", *pod["containers"][0]["command"]]
    process = subprocess.Popen(
        command, cwd=own, env=environment, stderr=stack.enter_context((own / "log").open("w"))
    )
    stack.callback(process.wait)
    stack.callback(process.terminate)


def seconds_until_named(folder: Path) -> float:
    started_s = time.time()
    while not records(
        "events", "--from", started_s, "--verdict", "identified", cwd=folder / "identification"
    ):
        if time.time() - started_s > 120:
            raise RuntimeError("".join(path.read_text() for path in folder.glob("*/log")))
    return time.time() - started_s


def drill(folder: Path, stack: ExitStack) -> None:
    config = yaml.safe_load((MANIFESTS / "config.yaml").read_text())
    (folder / "identification").mkdir()
    config["cameras"]["lobby"] |= {
        "source": str(enrolled_traffic(folder / "identification", 6)),
        "loop": True,
    }
    records("keys", "init", cwd=folder)
    join_namespaces(stack)
    for name in PODS:
        start_pod(name, folder, config, stack)
    seconds_until_named(folder)
    print("probes:", [each["worker"] for name in PODS for each in records("workers", cwd=folder / name)])
    ip("-n gaitid-switch link set port1 nomaster")
    time.sleep(PARTITION_S)
    ip("-n gaitid-switch link set port1 master switch")
    print(f"a new name {seconds_until_named(folder):.1f} s after a partition of {PARTITION_S} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        drill(Path(scratch), cleanup)
