"""Webhooks against a real web server. test_outputs.py has them in the whole service."""

import socket
import threading

import pytest

from gaitid.workers.outputs import delivery, webhook
from tests import harness
from tests.deliveries import Outputs
from tests.receivers import Hooks, make_certificates

TOO_SLOW = "it did not answer in time"


@pytest.fixture
def outputs():
    with Outputs() as outputs:
        yield outputs


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_S", 1.0)


def wait_for(condition):
    return harness.wait_for(condition, 20)


@pytest.mark.parametrize("has_tls", [False, True])
def test_an_answer_that_trickles_is_a_problem_and_is_tried_again(outputs, short_limit, has_tls):
    make_certificates()
    with Hooks(has_tls) as hooks:
        hooks.is_trickling = True
        thread = outputs.to_webhook(hooks.url, certificate="ca.pem" if has_tls else None)
        outputs.walk("hall")
        assert (wait_for(lambda: thread.problem), thread.seq) == (TOO_SLOW, 0)
        hooks.is_trickling = False
        wait_for(lambda: thread.seq == 1 and not thread.problem)


def test_the_limit_covers_looking_up_the_host(outputs, short_limit, monkeypatch):
    may_answer, look_up = threading.Event(), socket.getaddrinfo

    def slow_look_up(*arguments, **options):
        may_answer.wait(30)
        return look_up(*arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", slow_look_up)
    with Hooks() as hooks:
        thread = outputs.to_webhook(hooks.url)
        outputs.walk("hall")
        assert wait_for(lambda: thread.problem) == TOO_SLOW
        may_answer.set()
        wait_for(lambda: thread.seq)
        assert len(hooks.requests) == 1  # the request that was given up is not sent late


def test_each_of_a_hosts_addresses_is_tried(outputs, monkeypatch):
    with Hooks() as hooks, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        addresses = [
            socket.getaddrinfo(*each, type=socket.SOCK_STREAM)[0]
            for each in (deaf.getsockname(), hooks.server_address)
        ]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: addresses)
        thread = outputs.to_webhook(hooks.url)
        outputs.walk("hall")
        wait_for(lambda: thread.seq)


def test_a_destination_that_succeeds_but_stays_behind_is_a_problem(outputs, monkeypatch):
    monkeypatch.setattr(delivery, "_MAX_BEHIND_S", 1.0)
    with Hooks() as hooks:
        hooks.delay_s = 0.2
        thread = outputs.to_webhook(hooks.url)
        last = outputs.walk(*["hall"] * 100)
        assert "has not caught up" in wait_for(lambda: thread.seq and thread.problem)
        hooks.delay_s = 0
        wait_for(lambda: thread.seq == last.seq and not thread.problem)
        assert len(hooks.requests) == last.seq


@pytest.mark.parametrize("certificate", ["ca.pem", None])
def test_a_home_made_authority_is_trusted_only_if_named(outputs, certificate):
    make_certificates()
    with Hooks(has_tls=True) as hooks:
        thread = outputs.to_webhook(hooks.url, certificate=certificate)
        outputs.walk("hall")
        wait_for(lambda: thread.seq or thread.problem)
        assert thread.problem is None if certificate else "not trusted" in thread.problem
