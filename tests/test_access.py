"""Who can read events and history."""

import os
import socket
import tempfile
from pathlib import Path

import pytest
import zmq

from gaitid.service.config import Config
from gaitid.service.runtime.layout import named_event_links
from gaitid.workers.bus.endpoints import open_socket
from gaitid.workers.bus.security import Link
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.settings import EventSettings
from tests.harness import NOBODY, needs_root

TCP = "tcp://127.0.0.1:7000"


def links(keys=None, **events):
    return named_event_links(Config(keys=keys, events=EventSettings(**events)))


def test_history_is_on_tcp_only_with_keys_or_when_named():
    assert all(link.endpoint.startswith("ipc:///") for link in links())
    assert links(endpoint=TCP).events.endpoint == TCP and links(endpoint=TCP).catch_up == links().catch_up
    assert links(endpoint=TCP, catch_up="tcp://127.0.0.1:9").catch_up.endpoint == "tcp://127.0.0.1:9"
    guarded = links("keys", endpoint=TCP)
    assert guarded.catch_up.endpoint == "tcp://127.0.0.1:7001" and {link.keys for link in guarded} == {"keys"}


def test_an_abstract_socket_needs_keys():
    with pytest.raises(ValueError, match="needs keys"):
        links(endpoint="ipc://@events")
    assert {link.keys for link in links("keys", endpoint="ipc://@events")} == {"keys"}


@needs_root
@pytest.mark.parametrize(("group", "is_admitted"), [(0, True), (NOBODY, False)])
def test_only_the_services_user_and_group_can_connect(group, is_admitted):
    with tempfile.TemporaryDirectory() as folder, open_socket(zmq.PUB, Link(f"ipc://{folder}/events"), True):
        os.chmod(folder, 0o755)
        if (child := os.fork()) == 0:
            os.setgroups([])
            os.setgid(group)
            os.setuid(NOBODY)
            os._exit(socket.socket(socket.AF_UNIX).connect_ex(f"{folder}/events"))
        assert (os.waitpid(child, 0)[1] == 0) == is_admitted


def test_a_bind_replaces_only_a_dead_socket():
    Path("notes").write_text("mine")
    with pytest.raises(InputError, match="not a socket"):
        open_socket(zmq.PUB, Link("ipc://notes"), True)
    assert Path("notes").read_text() == "mine"
    with socket.socket(socket.AF_UNIX) as other:
        other.bind("events")
        other.listen()
        with pytest.raises(InputError, match="another program"):
            open_socket(zmq.PUB, Link("ipc://events"), True)
    open_socket(zmq.PUB, Link("ipc://events"), True).close()


def test_a_socket_works_in_a_deep_folder():
    (folder := Path("deep" * 40).absolute()).mkdir()
    link = Link(f"ipc://{folder}/events")
    with open_socket(zmq.PULL, link, True) as inbox, open_socket(zmq.PUSH, link, False) as outbox:
        outbox.send(b"hello")
        assert inbox.poll(5000)


def test_a_connection_that_nobody_answers_is_begun_afresh():
    """As when a pod has gone, and its name now stands for another address."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server:
        address = server.getsockname()
        with (
            socket.create_connection(address),  # it fills the backlog, so that the next gets no answer
            open_socket(zmq.PUSH, Link("tcp://{}:{}".format(*address)), False) as pusher,
            pusher.get_monitor_socket(zmq.EVENT_CONNECT_RETRIED) as retries,
        ):
            assert retries.poll(20_000)
