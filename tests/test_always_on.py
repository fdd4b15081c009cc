"""Crashes, catching up, health, metrics and keys, on the real processes."""

import os
import signal
import urllib.request
from pathlib import Path

import pytest
import zmq

from benchmarks.common import gaitid, records
from gaitid.service.config import load_config
from gaitid.service.lab.demo import free_port
from gaitid.service.runtime.layout import links_for
from gaitid.workers.bus.endpoints import open_socket
from gaitid.workers.bus.security import Link
from gaitid.workers.bus.subscriber import Subscriber, ask
from tests.harness import wait_for


@pytest.mark.long
def test_crashes_lose_no_event_and_leave_no_orphan(site, store, start_service):
    port = free_port()
    camera = {"source": site / "enroll/person-01/walk-1/thermal.mp4", "loop": True}
    service = start_service({"a": camera}, metrics_port=port).ready()
    (first,) = wait_for(lambda: service.events(phase="new"))
    os.kill(service.pid("identification"), signal.SIGKILL)
    wait_for(
        lambda: (
            len([entry for entry in service.log("worker ready") if entry["worker"] == "identification"]) > 1
        )
    )
    wait_for(lambda: service.health()["state"] == "ok" and service.health()["cameras"]["a"]["state"] == "ok")
    assert (
        'gaitid_camera_state{camera="a",state="ok"} 1.0'
        in urllib.request.urlopen(f"http://127.0.0.1:{port}").read().decode()
    )

    late, heard = Subscriber(links_for(load_config(None)), since=0), []
    messages = (message for topic, message in late.messages(10) if topic != "health")
    while not heard or not heard[-1].get("change"):
        heard.append(next(messages))
        if heard[-1]["seq"] == first["seq"]:
            records("people", "remove", "person-03")
    late.socket.close()
    assert [message["seq"] for message in heard] == list(range(1, len(heard) + 1))
    assert [event["phase"] for event in heard if event.get("track") == first["track"]][-1] == "end"

    pids = [entry["pid"] for entry in service.log("worker ready")]
    service.process.kill()

    def is_alive(pid):
        return Path(f"/proc/{pid}/cmdline").exists() and Path(f"/proc/{pid}/cmdline").read_bytes()

    wait_for(lambda: not any(map(is_alive, pids)), 15)
    assert gaitid("status").returncode == 3


def test_only_listed_keys_are_admitted(site, store, start_service):
    for command in (["init"], ["add", "listed"], ["add", "revoked"]):
        records("keys", *command)
    Path("keys/subscribers/revoked.key").unlink()
    assert not any(path.stat().st_mode & 0o077 for path in Path("keys").rglob("*"))
    hosts = {"identification": f"tcp://127.0.0.1:{free_port()}", "vision": [f"tcp://127.0.0.1:{free_port()}"]}
    catch_up = free_port() + 1
    camera = {"source": site / "enroll/person-01/walk-1/thermal.mp4", "loop": True, "replay": "fast"}
    events = {"endpoint": f"tcp://127.0.0.1:{catch_up - 1}"}
    service = start_service({"a": camera}, keys="keys", hosts=hosts, events=events).ready()
    wait_for(lambda: service.log("walker left"))
    assert not service.events()

    def answer(client):
        link = Link(f"tcp://127.0.0.1:{catch_up}", client and "keys", "identification", client)
        return ask(link, {"since": 0}, 5 if client == "subscribers/listed" else 0.5)

    assert answer("subscribers/listed")["events"]
    assert answer("subscribers/revoked") is None and answer("vision") is None and answer(None) is None

    with open_socket(
        zmq.DEALER, Link(hosts["vision"][0], "keys", "vision", "subscribers/listed"), False
    ) as intruder:
        intruder.linger = 0
        with intruder.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_SUCCEEDED
        ) as monitor:
            intruder.connect(hosts["vision"][0].replace("127.0.0.1", "localhost"))
            assert monitor.poll(5000)
            assert (
                int.from_bytes(monitor.recv_multipart()[0][:2], "little") == zmq.EVENT_HANDSHAKE_FAILED_AUTH
            )
            intruder.disable_monitor()
